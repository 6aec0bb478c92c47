package imager

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/design/task"
)

func TestLossSlopeMatchesFiniteDifferences(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	random := func(int, int, float64) float64 { return rng.Float64() }
	object, image := mat.NewDense(4, 4, nil), mat.NewDense(4, 4, nil)
	object.Apply(random, object)
	image.Apply(random, image)
	grid := design.Grid{Pixels: 4}
	d := design.Design{Input: design.Input{Grid: grid}, Output: grid, Training: design.Training{EfficiencyWeight: 0.3, BlockingWeight: 2}}
	objective, err := NewObjective(d, &dataset.Set{Rows: 4, Columns: 4})
	if err != nil {
		t.Fatal(err)
	}
	for name, sample := range map[string]task.Sample{"passing": {Target: object}, "blocking": {Penalty: true}} {
		of := func(image *mat.Dense) (float64, *mat.Dense) {
			return objective.Loss(sample, task.Result{Image: image, InputPower: 2, EfficiencyPerLevel: 0.05})
		}
		want := fd.Gradient(nil, func(x []float64) float64 {
			value, _ := of(mat.NewDense(4, 4, x))
			return value
		}, metric.Pixels(image), nil)
		if _, got := of(image); !floats.EqualApprox(metric.Pixels(got), want, 1e-5) {
			t.Errorf("%s: got %v, want %v", name, metric.Pixels(got), want)
		}
	}
}

// Flat layers with no gaps between them pass the object unchanged, less what they absorb, so every figure is known.
func TestAnalysisOfAPlainWindow(t *testing.T) {
	d, err := design.Load("imager-bench", "gaps_mm=[0,0,0,0]", "sampling_mm=1.2", "layers.features=32", "layers.feature_mm=1.2")
	if err != nil {
		t.Fatal(err)
	}
	flat := mat.NewDense(32, 32, nil)
	floats.AddConst(0.8, metric.Pixels(flat))
	set, _ := dataset.Load(dataset.Sample, dataset.Test, 0)
	test := Test{Model: &design.Model{Design: d, ThicknessMM: []*mat.Dense{flat, flat, flat}}, Set: set.First(4)}
	a, err := test.Analyze(t.Context(), Channels(d)[0], d.Vaccination)
	if err != nil {
		t.Fatal(err)
	}
	passed := func(wavelengthMM float64) float64 { return math.Exp(-4 * math.Pi * 0.031 * 2.4 / wavelengthMM) }
	for name, c := range map[string][2]float64{
		"in view":     {a.Budgets[1].InView, passed(0.75)},
		"absorbed":    {a.Budgets[1].Absorbed, 1 - passed(0.75)},
		"outside":     {a.Budgets[0].Outside, 0},
		"unbound":     {a.Budgets[0].Unbound, 0},
		"efficiency":  {a.Spectrum[0].Forward.Efficiency, passed(0.85 * 0.75)},
		"pcc":         {a.Spectrum[30].Backward.PCC, 1},
		"suppression": {a.Misalignment[0].Suppression, 1},
		"contrast":    {a.Gratings[0].Contrast, 1},
	} {
		if math.Abs(c[0]-c[1]) > 1e-4 {
			t.Errorf("%s: got %v, want %v", name, c[0], c[1])
		}
	}
	if last := a.Misalignment[len(a.Misalignment)-1]; last.Forward.PCC > 0.995 {
		t.Errorf("errors in the gaps cost nothing: %+v", last)
	}
}
