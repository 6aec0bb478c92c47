package compare

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments/twin"
	"github.com/thzlab/thzlab/internal/ndarray"
)

var (
	aperture = design.Probe{Kind: design.ProbeAperture, SizeMM: 1}
	point    = design.Probe{}
	cacheDir string // shared by all tests
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "envelopes")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	cacheDir = filepath.Join(dir, "cache")
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func smallModel() *design.Model { return must(design.LoadModel("testdata/small.npz")) }

func filamentModel() *design.Model { return must(design.LoadModel("testdata/filament.npz")) }

func referenceModel() *design.Model { return must(design.LoadModel("imager-bench-reference")) }

// bench is the twin's hidden stack, read directly with the twin's noise: a scan without the wire.
type bench struct {
	model  *design.Model
	seed   uint64
	stack  twin.Stack
	setup  design.Setup // the beam and origins
	probe  design.Probe
	digits []int
	tamper func([]Scan) // a mistake in the scans' records
	t      testing.TB
}

// newBench has a stack within tolerance and scans four digits both ways.
func newBench(t testing.TB, model *design.Model, layers design.LayerModel, seed uint64, probe design.Probe) *bench {
	b := &bench{t: t, model: model, seed: seed, probe: probe, stack: twin.Stack{Layers: layers, Tolerance: 1}, digits: []int{2, 3, 5, 7}}
	b.stack.Misalignment = must(b.stack.Build(model, seed)).Setup.Misalignment
	return b
}

// options are the default ones, unless the truth is thin.
func (b *bench) options() Options {
	if b.stack.Layers == design.Thin {
		return Options{Layers: design.Thin, CacheDir: cacheDir}
	}
	return Options{CacheDir: cacheDir}
}

func (b *bench) random(purpose uint64) *rand.Rand { return rand.New(rand.NewPCG(b.seed, 100+purpose)) }

// realistic adds the effects that the fit lacks.
func (b *bench) realistic() {
	b.stack.RoughnessMM, b.stack.RotationDeg, b.stack.Ripple, b.setup.Illumination.RadiusMM = 0.03, 0.5, 0.05, 600
}

// shifted puts one layer that far out, in any direction.
func (b *bench) shifted(mm float64) *bench {
	rng := b.random(1)
	layer := rng.IntN(b.model.Design.Layers.Count)
	sin, cos := math.Sincos(2 * math.Pi * rng.Float64())
	b.stack.ShiftXMM[layer], b.stack.ShiftYMM[layer] = mm*cos, mm*sin
	return b
}

// blunder makes the nth kind of gross mistake, and returns it as it should be named.
func (b *bench) blunder(n int) Mistake {
	rng := b.random(2)
	layer, pair := 1+rng.IntN(3), 2*rng.IntN(len(b.digits))
	switch n % 6 {
	case 0:
		b.stack.FlippedLayer = layer
		return Mistake{Kind: LayerFlipped, Layers: []int{layer}}
	case 1:
		b.stack.TurnedLayer, b.stack.QuarterTurns = layer, 1+rng.IntN(3)
		return Mistake{Kind: LayerRotated, Layers: []int{layer}}
	case 2:
		b.stack.MissingLayer = layer
		return Mistake{Kind: LayerMissing, Layers: []int{layer}}
	case 3:
		b.stack.SwappedLayers = [][]int{{1, 2}, {2, 3}, {1, 3}}[layer-1]
		if layer == 3 && b.stack.Layers == design.Thin {
			return Mistake{Kind: WrongDirection} // which it cannot be told from; the text names both
		}
		return Mistake{Kind: LayersOutOfOrder, Layers: b.stack.SwappedLayers}
	case 4:
		declared := []string{"digit:0", "digit:1", "digit:4", "digit:6", "digit:8", "digit:9"}[rng.IntN(6)]
		b.tamper = func(scans []Scan) {
			for i := range scans[pair : pair+2] {
				scans[pair+i].ObjectName, scans[pair+i].Object = declared, must(design.LoadObject(declared, b.model.Design))
			}
		}
		return Mistake{Kind: WrongObject}
	}
	// Nobody turned the assembly round, so the probe saw the forward image, mirrored and about the other origin.
	b.tamper = func(scans []Scan) {
		n := len(scans[pair].XMM)
		scans[pair+1].Power = mat.NewDense(n, n, nil)
		scans[pair+1].Power.Apply(func(y, x int, _ float64) float64 { return scans[pair].Power.At(y, min(n-x, n-1)) }, scans[pair+1].Power)
	}
	return Mistake{Kind: WrongDirection}
}

func (b *bench) scans() (scans []Scan) {
	side := b.model.Design.Output.SideMM()
	truth, rng, axis := must(b.stack.Build(b.model, b.seed)), b.random(3), floats.Span(make([]float64, int(math.Round(side))+1), -side/2, side/2)
	setup := b.setup
	setup.Misalignment, setup.WindowMM = truth.Setup.Misalignment, side+4
	for _, digit := range b.digits {
		for _, direction := range []design.Direction{design.Forward, design.Backward} {
			s := Scan{ObjectName: fmt.Sprint("digit:", digit), Direction: direction, XMM: axis, YMM: axis, Probe: b.probe, Power: new(mat.Dense), Absolute: true}
			s.Name, s.Object = fmt.Sprint(digit, "-", direction), must(design.LoadObject(s.ObjectName, b.model.Design))
			s.Power.Apply(func(y, x int, p float64) float64 {
				return p * truth.Ripple(axis[x], axis[y]) * (1 + twin.DefaultSettings().Detector.Noise*rng.NormFloat64())
			}, b.read(truth.Model, setup, s))
			scans = append(scans, s)
		}
	}
	if b.tamper != nil {
		b.tamper(scans)
	}
	return scans
}

// read simulates a scan without noise. Full-wave ones take seconds, so they are kept in the folder THZLAB_STUDY_CACHE, if that is set.
func (b *bench) read(truth *design.Model, setup design.Setup, s Scan) *mat.Dense {
	readings, path := new(mat.Dense), os.Getenv("THZLAB_STUDY_CACHE")
	if path != "" && truth.Design.Layers.Model == design.FullWave {
		key := sha256.Sum256(fmt.Append(nil, truth.Design.Layers, truth.Design.GapsMM, ndarray.Stack(truth.ThicknessMM), truth.TurnedOver, setup, s.Name, s.Probe))
		path = filepath.Join(path, fmt.Sprintf("%x", key[:12]))
		if data, err := os.ReadFile(path); err == nil && readings.UnmarshalBinary(data) == nil {
			return readings
		}
		defer func() { _ = os.WriteFile(path, must(readings.MarshalBinary()), 0o666) }()
	}
	readings.CloneFrom(design.NewRaster(s.Probe, s.XMM, s.YMM).Read(&must(design.Simulate(b.t.Context(), truth, setup, s.Object, s.Direction)).Field))
	return readings
}

// errors returns the largest differences between a diagnosis and the truth.
func (b *bench) errors(d *Diagnosis) (lateralMM, axialMM float64) {
	if !d.Explained {
		return math.Inf(1), math.Inf(1)
	}
	return floats.Distance(slices.Concat(d.ShiftXMM, d.ShiftYMM), slices.Concat(b.stack.ShiftXMM, b.stack.ShiftYMM), math.Inf(1)),
		floats.Distance(d.GapErrorMM, b.stack.GapErrorMM, math.Inf(1))
}

// follow moves the layers as advised.
func (b *bench) follow(d *Diagnosis) {
	floats.Add(b.stack.ShiftXMM, d.Moves.ShiftXMM)
	floats.Add(b.stack.ShiftYMM, d.Moves.ShiftYMM)
	floats.Add(b.stack.GapErrorMM, d.Moves.GapErrorMM)
}

func names(d *Diagnosis, want Mistake) bool {
	return d.Explained && len(d.Mistakes) == 1 && d.Mistakes[0].Kind == want.Kind && slices.Equal(d.Mistakes[0].Layers, want.Layers)
}
