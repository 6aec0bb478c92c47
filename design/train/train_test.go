package train

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/classifier"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/imager"
	"github.com/thzlab/thzlab/design/task"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

const smallImager = `
wavelength_mm = 0.75
sampling_mm = 0.3
gaps_mm = [4, 4, 4, 4]
layers = {model = "thin", count = 3, features = 32, feature_mm = 0.3, index = 1.72, base_mm = 0.5, relief_mm = 1.04}
input = {pixels = 6, pixel_mm = 1.2}
output = {pixels = 6, pixel_mm = 1.2}
training = {samples = 1600}
`

func options(changes ...string) Options {
	return Options{Design: must(design.Parse("small", []byte(smallImager), changes...)), Data: must(dataset.Load(dataset.Sample, dataset.Train, 0))}
}

func started(t *testing.T, o Options) *trainer {
	trainer := must(newTrainer(o))
	if err := trainer.start(t.Context()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(trainer.engine.Close)
	return trainer
}

func testSet() *dataset.Set { return must(dataset.Load(dataset.Sample, dataset.Test, 0)).First(200) }

func TestImagersLearn(t *testing.T) {
	for name, o := range map[string]Options{
		"plain":       options(),
		"solid":       options("layers.model=solid"),
		"multiplexed": options("reverse_wavelength_mm=0.9", "training.blocking_weight=5", "training.samples=2400"),
		"vaccinated": options("vaccination.lateral_mm=0.1", "vaccination.axial_mm=0.3", "training.wavelengths=[1,1.02]",
			"training.schedule=step", "training.weight_decay=0.01"),
	} {
		test := imager.Test{Model: must(Run(t.Context(), o)).Model, Set: testSet()}
		for _, channel := range imager.Channels(o.Design) {
			if p := must(test.Score(t.Context(), channel)); p.In(channel.Passes).PCC < 0.8 || p.Suppression < 1.5 {
				t.Errorf("%s: %+v", name, p)
			}
		}
	}
}

func TestTrainingThroughAProbeSuitsThatProbe(t *testing.T) {
	plain, through := options(), options()
	through.Probe, through.Illumination = &design.Probe{Kind: design.ProbeMode, SizeMM: 0.6}, design.Illumination{RadiusMM: 30}
	pcc := func(o Options) float64 {
		test := imager.Test{Model: must(Run(t.Context(), o)).Model, Set: testSet(), Probe: through.Probe, Illumination: through.Illumination}
		return must(test.Score(t.Context(), imager.Channels(o.Design)[0])).Forward.PCC
	}
	if without, with := pcc(plain), pcc(through); with < without+0.05 {
		t.Errorf("the probe sees a PCC of %.3f, and %.3f if training knew it", without, with)
	}
}

func TestQuantizedClassifierLearns(t *testing.T) {
	o := options("task=classifier", "input.encoding=phase", "input.pixels=24", "input.pixel_mm=0.3", "output.pixels=30", "output.pixel_mm=0.3",
		"layers.bits=3", "detectors.layout=sets", "detectors.classes=10", "detectors.size_mm=1.2", "detectors.differential=true", "training.samples=6000")
	model := must(Run(t.Context(), o)).Model
	if p := must(classifier.Test{Model: model, Set: testSet()}.Score(t.Context())); p.Accuracy < 0.7 {
		t.Errorf("accuracy %.3f", p.Accuracy)
	}
	for _, h := range model.ThicknessMM[1].RawMatrix().Data {
		if level := (h - 0.5) / 1.04 * 7; math.Abs(level-math.Round(level)) > 1e-4 || level < -0.1 || level > 7.1 {
			t.Fatalf("%v mm is not one of the 8 heights", h)
		}
	}
}

// One pass of a mixture stands in for the blocked passes of a group. Over many draws it must give their gradient.
func TestGroupedGradientIsUnbiased(t *testing.T) {
	gradient := func(changes ...string) (sum []float64) {
		trainer := started(t, options(append(changes, "training.samples=8000", "training.blocking_weight=1000")...))
		sum = make([]float64, 32*32)
		for ; trainer.state.Step < trainer.steps; trainer.state.Step++ {
			floats.Add(sum, firstLayer(must(trainer.differentiate())))
		}
		return sum
	}
	grouped, single := gradient("training.group=4"), gradient("training.group=1")
	if e := floats.Distance(grouped, single, 2) / floats.Norm(single, 2); e > 0.1 {
		t.Errorf("the gradients differ by %.3f", e)
	}
}

func TestAnInterruptedRunEndsWithTheSameLayers(t *testing.T) {
	o := options("training.samples=200", "vaccination.lateral_mm=0.1")
	want := must(Run(t.Context(), o))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o.Checkpoint, o.Progress = filepath.Join(t.TempDir(), "checkpoint"), func(samples int) {
		if samples == 96 {
			cancel()
		}
	}
	if _, err := Run(ctx, o); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	other := options("training.samples=200", "vaccination.lateral_mm=0.1", "training.seed=2")
	if seeded := must(Run(t.Context(), other)); mat.Equal(seeded.Model.ThicknessMM[0], want.Model.ThicknessMM[0]) {
		t.Error("another seed gave the same layers")
	}
	other.Checkpoint = o.Checkpoint
	if _, err := Run(t.Context(), other); err == nil || !strings.Contains(err.Error(), "another design") {
		t.Errorf("another job's checkpoint: %v", err)
	}
	got := must(Run(t.Context(), o))
	same := slices.EqualFunc(got.Model.ThicknessMM, want.Model.ThicknessMM, func(a, b *mat.Dense) bool { return mat.Equal(a, b) })
	if got.ResumedAt != 96 || !same || !slices.Equal(got.Loss, want.Loss) {
		t.Errorf("resumed at %d; same layers: %v", got.ResumedAt, same)
	}
}

func TestAllocationsDoNotGrowWithTheBatch(t *testing.T) {
	allocations := func(batch string) float64 {
		trainer := started(t, options("vaccination.lateral_mm=0.1", "training.samples=1000000", "training.batch="+batch))
		return testing.AllocsPerRun(10, func() { _ = trainer.step() })
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if small, large := allocations("4"), allocations("64"); large > small || small > 8 {
		t.Errorf("%v allocations in a step of 4 samples, and %v in one of 64", small, large)
	}
}

func TestTheGradientDependsNeitherOnTheCoresNorOnHowMuchIsHeldAtOnce(t *testing.T) {
	gradient := func(cores, groupsAtOnce int) []float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		trainer := started(t, options("training.batch=30", "vaccination.lateral_mm=0.1", "training.wavelengths=[1,1.02]"))
		trainer.groupsAtOnce = groupsAtOnce
		if err := trainer.draw(0); err != nil {
			t.Fatal(err)
		}
		return firstLayer(must(trainer.differentiate()))
	}
	want := gradient(1, 8)
	for _, c := range [][2]int{{1, 3}, {7, 8}, {16, 8}, {16, 5}} {
		if e := floats.Distance(gradient(c[0], c[1]), want, 2) / floats.Norm(want, 2); !(e < 1e-5) {
			t.Errorf("%d cores and %d groups at once: off by %.2g", c[0], c[1], e)
		}
	}
}

func firstLayer(parts [][][]float32) []float64 {
	sum := make([]float64, len(parts[0][0]))
	for _, part := range parts {
		for i, slope := range part[0] {
			sum[i] += float64(slope)
		}
	}
	return sum
}

func TestRoundingLateStillGivesPrintableLevels(t *testing.T) {
	m := must(Run(t.Context(), options("layers.bits=2", "training.round_from=1", "training.samples=160"))).Model
	levels := slices.Compact(slices.Sorted(slices.Values(m.ThicknessMM[1].RawMatrix().Data)))
	if len(levels) < 2 || len(levels) > 4 {
		t.Errorf("got %d levels", len(levels))
	}
}

// BenchmarkTrain is for profiles; BenchmarkBesidePeers in cmd/thzlab times whole commands.
func BenchmarkTrain(b *testing.B) {
	for _, name := range []string{"imager", "imager-bench", "overlap-d1d"} {
		b.Run(name, func(b *testing.B) {
			o := options()
			o.Design = must(design.Load(name, "training.samples=2560"))
			for b.Loop() {
				must(Run(b.Context(), o))
			}
		})
	}
}

// faulty is an imager's objective with one mistake.
type faulty struct {
	task.Objective
	sample *task.Sample
	slope  *mat.Dense
}

func (f faulty) Draw(group task.Group, count int) {
	if f.sample != nil {
		group.Add(*f.sample)
	}
	f.Objective.Draw(group, count)
}

func (f faulty) Loss(task.Sample, task.Result) (float64, *mat.Dense) { return math.Inf(1), f.slope }

func TestAFaultyObjectiveGetsAnError(t *testing.T) {
	for want, f := range map[string]faulty{
		"gave no object":    {sample: &task.Sample{}},
		"object is 2 x 2":   {sample: &task.Sample{Object: mat.NewDense(2, 2, nil)}},
		"unknown direction": {sample: &task.Sample{Object: mat.NewDense(6, 6, nil)}},
		"slope is 2 x 2":    {slope: mat.NewDense(2, 2, nil)},
		"not finite":        {},
	} {
		o := options()
		o.NewObjective = func(d design.Design, data *dataset.Set) (task.Objective, error) {
			return faulty{must(imager.NewObjective(d, data)), f.sample, f.slope}, nil
		}
		if _, err := Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
