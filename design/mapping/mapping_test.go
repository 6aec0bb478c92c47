package mapping_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/mapping"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/design/task"
	"github.com/thzlab/thzlab/design/train"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestLossSlopeMatchesFiniteDifferences(t *testing.T) {
	d := must(design.Load("lens", "output.pixels=8"))
	objective, rng := must(mapping.NewObjective(d, nil)), rand.New(rand.NewPCG(1, 1))
	image := mat.NewDense(8, 8, nil)
	image.Apply(func(int, int, float64) float64 { return rng.Float64() }, image)
	of := func(pixels []float64) (float64, *mat.Dense) {
		sample := task.Sample{Target: mat.NewDense(8, 8, d.Pairs[0].Target)}
		return objective.Loss(sample, task.Result{Image: mat.NewDense(8, 8, pixels), EfficiencyPerLevel: 0.01})
	}
	want := fd.Gradient(nil, func(pixels []float64) float64 {
		loss, _ := of(pixels)
		return loss
	}, metric.Pixels(image), nil)
	if _, got := of(metric.Pixels(image)); !floats.EqualApprox(metric.Pixels(got), want, 1e-5) {
		t.Errorf("got %v, want %v", metric.Pixels(got), want)
	}
}

// A thin, clear layer with no gaps passes each object unchanged, so every score is known.
func TestScoresOfAPlainWindow(t *testing.T) {
	d := must(design.Load("lens", "layers.model=thin", "layers.extinction=0", "gaps_mm=[0,0]", "input.pixels=2", "output.pixels=2", "output.pixel_mm=2.4",
		`cases=[{object="none", target="spot:0,0,2.4"}]`))
	d.Pairs = []design.Pair{
		{Object: []float64{1, 0.1, 0, 0}, Target: []float64{1, 0, 0, 0}, WavelengthMM: 0.7},
		{Object: []float64{0.5, 1, 0, 0}, Target: []float64{0, 1, 0, 0}, WavelengthMM: 0.8},
	}
	p := must(mapping.Test{Model: &design.Model{Design: d, ThicknessMM: []*mat.Dense{mat.NewDense(60, 60, nil)}}}.Score(t.Context()))
	for name, c := range map[string][2]float64{
		"efficiency": {p.Efficiency, 1},
		"on target":  {p.OnTarget, (1/1.01 + 1/1.25) / 2},
		"separation": {*p.Cases[0].SeparationDB, 10 * math.Log10(1/1.01/(0.25/1.25))},
		"the other":  {*p.Cases[1].SeparationDB, 10 * math.Log10(1/1.25/(0.01/1.01))},
	} {
		if math.Abs(c[0]-c[1]) > 1e-3 {
			t.Errorf("%s: got %v, want %v", name, c[0], c[1])
		}
	}
}

func trained(t *testing.T, name string, changes ...string) mapping.Test {
	return mapping.Test{Model: must(train.Run(t.Context(), train.Options{Design: must(design.Load(name, changes...))})).Model}
}

func TestTheHologramShowsItsDigit(t *testing.T) {
	test := trained(t, "hologram")
	aligned := must(test.Score(t.Context()))
	test.Errors = design.Vaccination{LateralMM: 1}
	if shifted := must(test.Score(t.Context())); aligned.PCC < 0.98 || aligned.OnTarget < 0.35 || shifted.PCC > aligned.PCC-0.05 {
		t.Errorf("aligned %+v, shifted %+v", aligned.Scores, shifted.Scores)
	}
}

func TestTheLensBeatsTheTextbook(t *testing.T) {
	test := trained(t, "lens", "training.samples=300")
	d, textbook := test.Model.Design, mat.NewDense(60, 60, nil)
	textbook.Apply(func(y, x int, _ float64) float64 {
		waves := -math.Hypot(d.Layers.FeatureMM*math.Hypot(float64(x)-29.5, float64(y)-29.5), d.GapsMM[1]) / d.WavelengthMM
		return d.Layers.BaseMM + (waves-math.Floor(waves))*d.WaveMM()
	}, textbook)
	theirs := must(mapping.Test{Model: &design.Model{Design: d, ThicknessMM: []*mat.Dense{textbook}}}.Score(t.Context()))
	if ours := must(test.Score(t.Context())); theirs.PCC < 0.98 || ours.OnTarget < 1.05*theirs.OnTarget {
		t.Errorf("trained %+v, textbook %+v", ours.Scores, theirs.Scores)
	}
}

func TestTheDemultiplexerSeparatesItsFrequencies(t *testing.T) {
	for _, c := range must(trained(t, "demultiplexer", "layers.model=thin").Score(t.Context())).Cases {
		if *c.SeparationDB < 10 {
			t.Errorf("%s: %.1f dB", c.Name, *c.SeparationDB)
		}
	}
}
