package design

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/study"
)

// againstMaxwell simulates imager-bench as in full_wave.npz, whose rasters come from an independent solver with cells of 0.08 mm.
func againstMaxwell(t *testing.T, layers LayerModel, name string, digit int, direction Direction) (pcc, power float64) {
	model := must(must(LoadModel("imager-bench")).As(layers))
	reference := must(ndarray.DecodeNPZ(must(os.ReadFile("testdata/full_wave.npz")))).Arrays
	shifts := must(reference[name+"_shifts_mm"].Planes())[0]
	setup := Setup{WindowMM: 40, Misalignment: Misalignment{mat.Col(nil, 0, shifts), mat.Col(nil, 1, shifts), reference[name+"_gap_error_mm"].Data}}
	start, axis := time.Now(), floats.Span(make([]float64, 37), -18, 18)
	out := must(Simulate(t.Context(), model, setup, must(LoadObject(fmt.Sprint("digit:", digit), model.Design)), direction))
	key := fmt.Sprintf("%s_%d_%s_raster", name, digit, direction)
	got, want := NewRaster(Probe{}, axis, axis).Read(&out.Field).RawMatrix().Data, reference[key].Data
	pcc, power = stat.Correlation(got, want, nil), floats.Sum(got)/floats.Sum(want)
	t.Logf("%s: PCC %.4f, power %.3f, in %.1f s", key, pcc, power, time.Since(start).Seconds())
	return pcc, power
}

func TestSolidLayersComeCloseToMaxwell(t *testing.T) {
	for _, digit := range []int{3, 7, 2, 5} {
		for direction, least := range map[Direction]float64{Forward: 0.965, Backward: 0.91} {
			if pcc, power := againstMaxwell(t, Solid, "aligned", digit, direction); !(pcc >= least) || math.Abs(power-1) > 0.1 {
				t.Errorf("want a PCC of %g, and the power within 10%%", least)
			}
		}
	}
}

// Each image takes twenty seconds of one core. CI runs one of them.
func TestFullWaveLayersMatchMaxwell(t *testing.T) {
	study.Only(t)
	for _, name := range []string{"aligned", "far"} {
		for _, digit := range []int{3, 7, 2, 5} {
			for _, direction := range []Direction{Forward, Backward} {
				t.Run(fmt.Sprintf("%s-%d-%s", name, digit, direction), func(t *testing.T) {
					if pcc, power := againstMaxwell(t, FullWave, name, digit, direction); !(pcc >= 0.98) || math.Abs(power-1) > 0.1 {
						t.Error("want a PCC of 0.98, and the power within 10%")
					}
				})
			}
		}
	}
}

// A stack whose layers are all turned over and in reverse order is the same stack seen from B.
func TestATurnedOverStackIsTheStackBackward(t *testing.T) {
	for _, layers := range []LayerModel{Solid, FullWave} {
		rng := rand.New(rand.NewPCG(4, 4))
		model, object := must(smallModel(rng).As(layers)), randomMatrix(5, 0, 1, rng)
		turned := *model
		turned.Design.GapsMM, turned.ThicknessMM, turned.TurnedOver = []float64{7, 5, 6}, []*mat.Dense{model.ThicknessMM[1], model.ThicknessMM[0]}, []int{0, 1}
		image := func(m *Model, d Direction) []float64 {
			return must(Simulate(t.Context(), m, Setup{}, object, d)).Intensity().RawMatrix().Data
		}
		// The hops cut their kernels off a little differently in the two, which shows on planes as small as these.
		want := image(model, Backward)
		if e := relativeError(image(&turned, Forward), want); !(e < 0.02) {
			t.Errorf("%s: off by %.2g", layers, e)
		}
		if turned.TurnedOver = nil; relativeError(image(&turned, Forward), want) < 0.1 {
			t.Errorf("%s: it makes no difference which way the relief faces", layers)
		}
	}
}

func TestTheOtherPolarizationIsTheTransposedStack(t *testing.T) {
	for _, layers := range []LayerModel{Solid, FullWave} {
		rng := rand.New(rand.NewPCG(8, 8))
		model, object := must(smallModel(rng).As(layers)), randomMatrix(5, 0, 1, rng)
		crossed := *model
		crossed.Design.Polarization, crossed.ThicknessMM = AlongY, []*mat.Dense{mat.DenseCopyOf(model.ThicknessMM[0].T()), mat.DenseCopyOf(model.ThicknessMM[1].T())}
		want := must(Simulate(t.Context(), model, Setup{}, object, Forward)).Intensity()
		got := mat.DenseCopyOf(must(Simulate(t.Context(), &crossed, Setup{}, mat.DenseCopyOf(object.T()), Forward)).Intensity().T())
		if e := relativeError(got.RawMatrix().Data, want.RawMatrix().Data); !(e < 1e-3) {
			t.Errorf("%s: off by %.2g", layers, e)
		}
	}
}

// Features of 7 samples suit no transform, wide ones get coarse cells, and heights may lie outside the design's relief.
func TestSolidFollowsFullWaveInOtherGeometries(t *testing.T) {
	for _, changes := range [][]string{
		{"layers.features=6", "layers.feature_mm=1.75"},
		{"layers.features=8", "layers.feature_mm=1.25", "layers.base_mm=2", "layers.relief_mm=0.3"},
		{"layers.index=1.5", "layers.extinction=0", "layers.cells=3"},
	} {
		rng := rand.New(rand.NewPCG(5, 5))
		d := must(Parse("small", []byte(smallDesign), changes...))
		model := &Model{Design: d, ThicknessMM: []*mat.Dense{randomMatrix(d.Layers.Features, 0.5, 1.5, rng), randomMatrix(d.Layers.Features, 0.7, 1.2, rng)}}
		object := randomMatrix(5, 0.5, 1, rng)
		image := func(layers LayerModel) []float64 {
			return must(Simulate(t.Context(), must(model.As(layers)), Setup{}, object, Forward)).Intensity().RawMatrix().Data
		}
		want := image(FullWave)
		solid, thin := relativeError(image(Solid), want), relativeError(image(Thin), want)
		if t.Logf("%v: solid is off by %.2f, thin by %.2f", changes, solid, thin); !(solid < 0.3 && solid < thin/2) {
			t.Error("that is too far")
		}
	}
}

func TestAFullWaveSolutionThatCannotFitIsRefused(t *testing.T) {
	model := must(smallModel(rand.New(rand.NewPCG(6, 6)), "wavelength_mm=0.01").As(FullWave))
	if _, err := Simulate(t.Context(), model, Setup{}, mat.NewDense(5, 5, nil), Forward); err == nil || !strings.Contains(err.Error(), "GB of memory") {
		t.Errorf("got %v", err)
	}
	if _, err := NewSimulator(model, Setup{}); err == nil {
		t.Error("a Simulator took full-wave layers")
	}
}

func TestWhichLayersAreSolid(t *testing.T) {
	var stored bytes.Buffer
	if err := smallModel(rand.New(rand.NewPCG(7, 7))).Write(&stored); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ got, want LayerModel }{
		"a design that does not say": {must(Parse("small", []byte(smallDesign))).Layers.Model, Solid},
		"its model":                  {must(DecodeModel("stored", stored.Bytes())).Design.Layers.Model, Solid},
		"a paper's design":           {must(Load("imager")).Layers.Model, Thin},
		"a model of format 1":        {must(LoadModel("imager-bench")).Design.Layers.Model, Thin},
	} {
		if c.got != c.want {
			t.Errorf("%s is %s", name, c.got)
		}
	}
	if _, err := Parse("small", []byte(smallDesign), "layers.model=full-wave"); err == nil {
		t.Error("a design file took full-wave layers, through which nothing can be trained")
	}
}
