package wave

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/configs"
	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/study"
)

// A patch is a periodic piece of a layer, some speckle, and what Maxwell's equations make of that.
type patch struct {
	part     Part
	lattice  *lattice
	heights  []float32
	backward bool
	in       *Field
	want     []complex128
}

// periodic is a lattice without a margin.
func periodic(p Part, cells int) *lattice {
	for extra := range 4 {
		if l := latticeOf(p.Features, max(cells, p.Features.Samples)+extra, p.Features.Side()); l != nil {
			return l.indexed()
		}
	}
	panic("no transform has that size")
}

type planeWave struct{ kx, ky float64 }

// reach is about the share of a plane wave's amplitude that meets the next layer, when that is half as far away as it is wide.
func reach(w planeWave) float64 {
	across := w.kx*w.kx + w.ky*w.ky
	if across >= 1 {
		return 0
	}
	along := math.Sqrt(1 - across)
	return math.Sqrt(max(0, 1-0.45*math.Abs(w.kx)/along) * max(0, 1-0.45*math.Abs(w.ky)/along))
}

// eachWave visits the entries of a spectrum that reach the next layer.
func (p patch) eachWave(visit func(row, column int, w planeWave)) {
	for row := range p.lattice.size() {
		for column := range p.lattice.size() {
			kx, ky := p.lattice.wavenumbers(row, column, p.part.Pitch/p.part.Wavelength)
			if w := (planeWave{kx, ky}); reach(w) > 0 {
				visit(row, column, w)
			}
		}
	}
}

func (p patch) spectrum(f *Field) sheet {
	var t transformer
	t.use(p.lattice)
	spectrum := p.lattice.newSheet()
	t.toSpectrum(spectrum, f)
	return spectrum
}

// field sums the plane waves that reach the next layer.
func (p patch) field(amplitude func(row, column int, w planeWave) complex128) *Field {
	var t transformer
	t.use(p.lattice)
	spectrum, f := p.lattice.newSheet(), NewField(p.lattice.samples)
	p.eachWave(func(row, column int, w planeWave) { spectrum.Set(row, column, amplitude(row, column, w)) })
	t.toField(f, spectrum)
	return f
}

// waves lists a field's plane waves, each weighted by its reach.
func (p patch) waves(f *Field) (all []complex128) {
	spectrum := p.spectrum(f)
	p.eachWave(func(row, column int, w planeWave) { all = append(all, spectrum.At(row, column)*complex(reach(w), 0)) })
	return all
}

// through applies a layer's face periodically, which a hop would not.
func (p patch) through(faces Faces, c *corrections, f *Field) *Field {
	spectrum := p.spectrum(f)
	gain := complex(float64(p.lattice.size()*p.lattice.size()), 0)
	return p.field(func(row, column int, w planeWave) complex128 {
		return gain * spectrum.At(row, column) * faces.factor(c, w.kx*w.kx, w.ky*w.ky)
	})
}

// trainedPatterns are the middles of trained layers, from 0 to 1. They leave out imager-bench, on which the model is checked.
func trainedPatterns(t *testing.T) (patterns []mat.Matrix) {
	for _, name := range []string{"imager-bench-reference", "imager"} {
		data, err := configs.Models.Read(name)
		if err != nil {
			t.Fatal(err)
		}
		archive, _ := ndarray.DecodeNPZ(data)
		layers, _ := archive.Arrays["thickness_mm"].Planes()
		for _, layer := range layers[:3] {
			low, high, edge := mat.Min(layer), mat.Max(layer), layer.RawMatrix().Rows/2-35
			layer.Apply(func(_, _ int, v float64) float64 { return (v - low) / (high - low) }, layer)
			patterns = append(patterns, layer.Slice(edge, edge+70, edge, edge+70))
		}
	}
	return patterns
}

// drawPatches makes a few patches of a part, half of them backward, and half of each in a narrow beam.
func drawPatches(t *testing.T, part Part, patterns []mat.Matrix, count int, rng *rand.Rand) (patches []patch) {
	n := part.Features.Count
	solver := periodicSolver(part)
	cells, _ := part.SolidResolution()
	for i := range count {
		p := patch{part: part, lattice: periodic(part, cells), backward: i%2 == 1}
		pattern, top, left := patterns[rng.IntN(len(patterns))], rng.IntN(70-n), rng.IntN(70-n)
		for j := range n * n {
			p.heights = append(p.heights, float32(part.Base+(part.Top-part.Base)*pattern.At(top+j/n, left+j%n)))
		}
		width := [2]float64{0.25, 1}[i/2%2]
		p.in = p.field(func(_, _ int, w planeWave) complex128 {
			size := reach(w) * reach(w) * math.Exp(-(w.kx*w.kx+w.ky*w.ky)/(2*width*width))
			return complex(size*rng.NormFloat64(), size*rng.NormFloat64())
		})
		light := Polarized{p.in.Clone(), NewField(p.in.Size())}
		if err := solver.Cross(t.Context(), light, p.heights, p.backward); err != nil {
			t.Fatal(err)
		}
		p.want = p.waves(light[0])
		patches = append(patches, p)
	}
	return patches
}

// drawPart spans the resins and printers that terahertz labs use, in wavelengths.
func drawPart(rng *rand.Rand) Part {
	between := func(low, high float64) float64 { return low + (high-low)*rng.Float64() }
	index, feature, base := between(1.5, 1.75), 0.5*math.Exp2(2*math.Pow(rng.Float64(), 2)), between(0.4, 2)
	samples, features := int(math.Ceil(feature/0.36)), 24
	if feature > 0.9 {
		features = 12
	}
	return Part{Features: Pixels{features, samples}, Wavelength: 1, Pitch: feature / float64(samples), Index: complex(index, between(0.005, 0.04)),
		Base: base, Top: base + 1/(index-1)}
}

// misfit compares the solid model with Maxwell's equations on patches of one part. The squares of the residuals
// sum to the share of the power that is wrong, up to one phase and scale. The scale is the ratio of the powers.
func misfit(patches []patch, c corrections) (residuals []float64, scale float64) {
	part := patches[0].part
	var layer Solid
	layer.use(part, patches[0].lattice, &c, c.stepTable(part, patches[0].lattice))
	n := part.Features.Side()
	touching := NewHop(n, n, Geometry{Wavelength: part.Wavelength, Pitch: part.Pitch})
	var got, want []complex128
	for _, p := range patches {
		layer.Shape(part, p.heights, 0)
		entry, exit := FacesOf(Part{}, part, p.backward), FacesOf(part, Part{}, p.backward)
		if p.backward {
			entry, exit = exit, entry
		}
		out := propagate(Stack{[]*Hop{touching, touching}, []Layer{&layer}}, p.backward, p.through(entry, &c, p.in))
		got = append(got, p.waves(p.through(exit, &c, out))...)
		want = append(want, p.want...)
	}
	var overlap complex128
	var gotPower, wantPower float64
	for i, g := range got {
		overlap += want[i] * cmplx.Conj(g)
		gotPower, wantPower = gotPower+real(g*cmplx.Conj(g)), wantPower+real(want[i]*cmplx.Conj(want[i]))
	}
	for i, g := range got {
		r := g*cmplx.Rect(1/math.Sqrt(gotPower), cmplx.Phase(overlap)) - want[i]/complex(math.Sqrt(wantPower), 0)
		residuals = append(residuals, real(r), imag(r))
	}
	return residuals, gotPower / wantPower
}

// The parts here are not those of the fit.
func TestCorrectionsBringSolidCloserToMaxwell(t *testing.T) {
	rng, patterns := rand.New(rand.NewPCG(2, 0)), trainedPatterns(t)
	for range 3 {
		patches := drawPatches(t, drawPart(rng), patterns, 2, rng)
		plain, _ := misfit(patches, corrections{})
		corrected, scale := misfit(patches, fittedCorrections)
		before, after := floats.Dot(plain, plain), floats.Dot(corrected, corrected)
		t.Logf("%+v: error %.3f, from %.3f; power %.3f", patches[0].part, after, before, scale)
		if after > 0.05 || after > 0.75*before || math.Abs(scale-1) > 0.08 {
			t.Error("that is too far from Maxwell's equations")
		}
	}
}

func (c *corrections) entries() []*complex128 {
	all := []*complex128{&c.walls[0][0], &c.walls[0][1], &c.walls[1][0], &c.walls[1][1], &c.guiding, &c.aliasing, &c.flat[0], &c.flat[1], &c.top[0], &c.top[1]}
	for i := range c.spreading {
		all = append(all, &c.spreading[i])
	}
	return all
}

// TestStudyFitCorrections prints fittedCorrections anew, from damped Gauss-Newton steps.
func TestStudyFitCorrections(t *testing.T) {
	study.Only(t)
	rng, patterns := rand.New(rand.NewPCG(1, 0)), trainedPatterns(t)
	// The resin and features of the built-in printable designs count as three parts.
	paper := resinPart(20, 0.495, 1.533)
	parts := []Part{paper, paper, paper}
	for range 9 {
		parts = append(parts, drawPart(rng))
	}
	var groups [][]patch
	for _, part := range parts {
		groups = append(groups, drawPatches(t, part, patterns, 8, rng))
	}
	unpack := func(x []float64) (c corrections) {
		for i, entry := range c.entries() {
			*entry = complex(x[2*i], x[2*i+1])
		}
		return c
	}
	residuals := func(x []float64) (all []float64) {
		for _, patches := range groups {
			r, scale := misfit(patches, unpack(x))
			all = append(append(all, r...), math.Log(scale))
		}
		for _, v := range x { // a weak preference for small corrections
			all = append(all, 0.03*v)
		}
		return all
	}
	x := make([]float64, 2*len(new(corrections).entries()))
	for round := range 5 {
		r := residuals(x)
		t.Logf("round %d: mean error %.4f", round, floats.Dot(r, r)/float64(len(groups)))
		jacobian := mat.NewDense(len(r), len(x), nil)
		fd.Jacobian(jacobian, func(r, x []float64) { copy(r, residuals(x)) }, x, &fd.JacobianSettings{Formula: fd.Backward, Step: 2e-3, OriginValue: r})
		var normal mat.Dense
		var slope, step mat.VecDense
		normal.Mul(jacobian.T(), jacobian)
		slope.MulVec(jacobian.T(), mat.NewVecDense(len(r), r))
		if err := step.SolveVec(&normal, &slope); err != nil {
			t.Fatal(err)
		}
		for length := 1.0; length > 0.01; length /= 2 {
			next := floats.AddScaledTo(make([]float64, len(x)), x, -length, step.RawVector().Data)
			if floats.Norm(residuals(next), 2) < floats.Norm(r, 2) {
				x = next
				break
			}
		}
	}
	for _, patches := range groups {
		plain, _ := misfit(patches, corrections{})
		r, scale := misfit(patches, unpack(x))
		part := patches[0].part
		t.Logf("index %.3f, feature %.2f wavelengths: error %.3f, from %.3f; power %.3f",
			real(part.Index), part.featureWidth()/part.Wavelength, floats.Dot(r, r), floats.Dot(plain, plain), scale)
	}
	fmt.Printf("%+.3f\n", unpack(x))
}
