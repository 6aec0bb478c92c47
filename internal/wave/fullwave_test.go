package wave

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/thzlab/thzlab/internal/ndarray"
)

// resinPart is in the resin and feature size of the built-in printable designs.
func resinPart(features int, base, top float64) Part {
	return Part{Features: Pixels{features, 2}, Wavelength: 0.75, Pitch: 0.24, Index: 1.7227 + 0.031i, Base: base, Top: top}
}

func periodicSolver(p Part) *FullWave {
	return &FullWave{Part: p, lattice: periodic(p, p.cellsFor(fullWaveAcross)), planes: p.slicesFor(fullWaveAlong)}
}

// airy is the textbook transmission of a slab at an angle, less the phase of as much air.
func airy(index complex128, waves, sine float64, inPlane bool) complex128 {
	outside, inside := complex(math.Sqrt(1-sine*sine), 0), cmplx.Sqrt(1-complex(sine*sine, 0)/(index*index))
	r := (outside - index*inside) / (outside + index*inside)
	if inPlane {
		r = (index*outside - inside) / (index*outside + inside)
	}
	turn := complex(0, 2*math.Pi*waves)
	across := cmplx.Exp(turn * index * inside)
	return (1 - r*r) * across / (1 - r*r*across*across) / cmplx.Exp(turn*outside)
}

// The slab's surface lies inside the planes of cells, so the series has to find it.
func TestFullWaveMatchesFresnel(t *testing.T) {
	const features, height = 20, 1.25
	part := resinPart(features, 0.495, 1.533)
	n, heights := part.Features.Side(), slices.Repeat([]float32{height}, features*features)
	// The error grows with the angle, and falls with thinner planes.
	for _, limit := range []struct {
		harmonic, finer int
		miss            float64
	}{{0, 1, 0.01}, {6, 1, 0.015}, {10, 1, 0.035}, {10, 3, 0.005}} {
		harmonic, solver := limit.harmonic, periodicSolver(part)
		solver.planes *= limit.finer
		sine := float64(harmonic) * part.Wavelength / (float64(n) * part.Pitch)
		for _, c := range []struct{ inPlane, backward bool }{{true, false}, {false, true}} {
			in := fieldOf(n, func(y, x int) complex128 {
				if c.inPlane {
					y = x
				}
				return cmplx.Rect(1, 2*math.Pi*float64(harmonic*y)/float64(n))
			})
			light := Polarized{in.Clone(), NewField(n)}
			if err := solver.Cross(t.Context(), light, heights, c.backward); err != nil {
				t.Fatal(err)
			}
			got, want := light[0].At(3, 7)/in.At(3, 7), airy(part.Index, height/part.Wavelength, sine, c.inPlane)
			if miss := cmplx.Abs(got/want - 1); !(miss < limit.miss) || light[1].Power() > 1e-6 {
				t.Errorf("sine %.2f, %+v: got %.4f, want %.4f, which is %.3f off", sine, c, got, want, miss)
			} else {
				t.Logf("sine %.2f, %+v: %.4f off", sine, c, miss)
			}
		}
	}
}

// The patch is 5 x 5 features, periodic, lit along the axis from the flat side. Its diffraction orders come from Meep's FDTD at 0.03 mm.
func TestFullWaveMatchesMeep(t *testing.T) {
	data, err := os.ReadFile("testdata/meep_patch.npz")
	if err != nil {
		t.Fatal(err)
	}
	archive, err := ndarray.DecodeNPZ(data)
	if err != nil {
		t.Fatal(err)
	}
	const period, features = 5, 20
	meep, heights := archive.Arrays, make([]float32, features*features)
	patch, numbers := meep["thickness_mm"].Data, meep["order_numbers"].Data
	for i := range heights {
		heights[i] = float32(patch[i/features%period*period+i%period])
	}
	part := resinPart(features, slices.Min(patch), slices.Max(patch))
	eachKernelSet(t, func(t *testing.T) {
		if kernels.name == "go" && testing.Short() {
			t.Skip("the portable kernels are slow under the race detector")
		}
		light := Polarized{fieldOf(2*features, func(int, int) complex128 { return 1 }), NewField(2 * features)}
		if err := periodicSolver(part).Cross(t.Context(), light, heights, false); err != nil {
			t.Fatal(err)
		}
		var overlap complex128
		var gotPower, wantPower float64
		for i, re := range meep["orders_real"].Data {
			got, want := complex128(0), complex(re, meep["orders_imag"].Data[i])
			if want == 0 {
				continue
			}
			const side = 2 * period
			orderX, orderY := numbers[i%len(numbers)], numbers[i/len(numbers)]
			for j := range side * side {
				x, y := float64(j%side)+0.5, float64(j/side)+0.5
				got += light[0].At(j/side, j%side) * cmplx.Rect(1.0/(side*side), -2*math.Pi*(orderX*x+orderY*y)/side)
			}
			sine := math.Hypot(orderX, orderY) * part.Wavelength / (side * part.Pitch)
			got *= phase(axial(1, sine*sine), (part.Top-part.Middle())/part.Wavelength) // Meep's plane is the top
			overlap, gotPower, wantPower = overlap+got*cmplx.Conj(want), gotPower+real(got*cmplx.Conj(got)), wantPower+real(want*cmplx.Conj(want))
		}
		correlation := cmplx.Abs(overlap) / math.Sqrt(gotPower*wantPower)
		t.Logf("correlation %.4f, power %.3f of Meep's", correlation, gotPower/wantPower)
		if !(correlation > 0.999) || math.Abs(gotPower/wantPower-1) > 0.03 {
			t.Error("that is too far off")
		}
	})
}

func randomHeights(p Part, seed uint64) []float32 {
	rng, heights := rand.New(rand.NewPCG(seed, 0)), make([]float32, p.Features.Count*p.Features.Count)
	for i := range heights {
		heights[i] = float32(p.Base + (p.Top-p.Base)*rng.Float64())
	}
	return heights
}

func BenchmarkFullWaveLayer(b *testing.B) {
	part := resinPart(100, 0.495, 1.533)
	heights := randomHeights(part, 1)
	solver, _ := NewFullWave(part, 1<<30)
	for b.Loop() {
		light := Polarized{fieldOf(200, func(int, int) complex128 { return 1 }), NewField(200)}
		if err := solver.Cross(b.Context(), light, heights, false); err != nil {
			b.Fatal(err)
		}
	}
}
