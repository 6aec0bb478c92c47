package train

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/parallel"
	"github.com/thzlab/thzlab/internal/wave"
)

// start chooses the device, and draws the first samples.
func (t *trainer) start(ctx context.Context) error {
	model, batch := t.model(), t.recipe.Batch
	setup := design.Setup{Illumination: t.Illumination, WindowMM: design.NewReadout(t.Design, t.Illumination, t.Probe).WindowMM}
	hardware, err := design.Choose(ctx, design.Workload{
		Model: model, Setup: setup, Passes: t.recipe.Samples - t.samplesDone(), AtOnce: batch, Slopes: design.ThicknessSlopes,
	})
	if err != nil {
		return err
	}
	const mostPixels = 1 << 24 // of the samples that are held at once
	in, out := t.Design.Input.Pixels, t.Design.Output.Pixels
	workers := min(t.Design.Workers(), batch)
	t.groupsAtOnce, t.queues = max(mostPixels/(in*in+out*out)/t.recipe.Group, (workers-1)/t.recipe.Group+1), make([]design.Queue, workers)
	for range workers {
		w, err := newWorker(t)
		if err != nil {
			return err
		}
		t.workers = append(t.workers, w)
	}
	if err := t.draw(t.samplesDone()); err != nil {
		return err
	}
	t.engine, err = hardware.NewEngine(model, workers)
	return err
}

// draw fills the queues with the samples from the first on, to the end of its batch or as many as may be held.
// Groups are drawn whole and their passes dealt out evenly, so the samples do not depend on the number of cores.
func (t *trainer) draw(first int) error {
	batch, group, workers := t.recipe.Batch, t.recipe.Group, len(t.workers)
	t.drawn = min(first+t.groupsAtOnce*group, (first/batch+1)*batch, t.recipe.Samples)
	groups := (t.drawn - first + group - 1) / group
	err := parallel.Each(workers, func(i int) error {
		return t.workers[i].draw(first+i*groups/workers*group, min(first+(i+1)*groups/workers*group, t.drawn))
	})
	t.samples = t.samples[:0]
	for _, w := range t.workers {
		t.samples = append(t.samples, w.samples.all[:w.samples.used]...)
	}
	for i, w := range t.workers {
		q := &t.queues[i]
		w.dealt, q.Passes, q.ThicknessMM = t.samples[i*len(t.samples)/workers:(i+1)*len(t.samples)/workers], q.Passes[:0], nil
		if first%batch == 0 {
			q.ThicknessMM = t.thickness
		}
		for _, s := range w.dealt {
			q.Passes = append(q.Passes, design.Pass{Setup: s.setup, Object: s.Object, Direction: s.Direction, Raster: w.readout.Raster})
		}
	}
	return err
}

// differentiate returns the parts of a batch's gradient. It draws the next samples while a device still carries the slopes back.
func (t *trainer) differentiate() (parts [][][]float32, err error) {
	take := func(queue, pass int, readings *mat.Dense) (*mat.Dense, error) {
		return t.workers[queue].take(pass, readings)
	}
	for whole := false; !whole; {
		// A step is never cut short, so that a checkpoint lies between two.
		if err := t.engine.Run(context.Background(), t.queues, design.ThicknessSlopes, take); err != nil {
			return nil, err
		}
		whole = t.drawn%t.recipe.Batch == 0 || t.drawn == t.recipe.Samples
		if err := t.draw(t.drawn); err != nil {
			return nil, err
		}
	}
	return t.engine.DrainThickness()
}

func (t *trainer) step() error {
	gradient, err := t.differentiate()
	if err != nil {
		return err
	}
	for _, w := range t.workers {
		t.state.LossSum, t.state.LossCount = t.state.LossSum+w.loss, t.state.LossCount+w.count
		w.loss, w.count = 0, 0
	}
	if math.IsNaN(t.state.LossSum) || math.IsInf(t.state.LossSum, 0) {
		return fmt.Errorf("the loss is not finite after %d samples; check that light reaches the output", t.samplesDone())
	}
	t.update(gradient)
	t.state.Step++
	if t.state.LossCount > 0 && t.state.Step*curvePoints/t.steps > (t.state.Step-1)*curvePoints/t.steps {
		t.state.Samples = append(t.state.Samples, float64(t.samplesDone()))
		t.state.Loss = append(t.state.Loss, t.state.LossSum/float64(t.state.LossCount))
		t.state.LossSum, t.state.LossCount = 0, 0
	}
	if t.state.Step == t.steps && len(t.state.Loss) == 0 {
		return errors.New("every picture made an opaque object; objects are bright on a dark ground")
	}
	return nil
}

// update needs no mean over the batch, and no mm per radian, as Adam does not depend on the gradient's scale.
func (t *trainer) update(gradient [][][]float32) {
	step, relief, cores := t.adamStep(), t.reliefAfter(t.state.Step+1), min(len(t.parts), t.Design.Workers())
	_ = parallel.Each(cores, func(core int) error { // none fails
		for _, p := range t.parts[core*len(t.parts)/cores : (core+1)*len(t.parts)/cores] {
			sum := blas32.Vector{N: p.end - p.first, Inc: 1, Data: noSlopes[:p.end-p.first]}
			for i, of := range gradient {
				if share := (blas32.Vector{N: sum.N, Inc: 1, Data: of[p.layer][p.first:p.end]}); i == 0 {
					sum = share
				} else {
					blas32.Axpy(1, share, sum)
				}
			}
			phases := t.state.Phases[p.layer][p.first:p.end]
			p.adam.Update(phases, sum.Data, step)
			relief.shape(t.thickness[p.layer][p.first:p.end], phases)
		}
		return nil
	})
}

// noSlopes is the gradient of a batch in which no sample was carried back.
var noSlopes [partSize]float32

func (t *trainer) adamStep() wave.AdamStep {
	rate := t.recipe.Rate
	switch p := float64(t.state.Step) / float64(t.steps); t.recipe.Schedule {
	case "cosine":
		rate *= (1 + math.Cos(math.Pi*p)) / 2
	case "linear":
		rate *= 1 - p
	case "step": // the paper's: halved after each fifth
		rate *= math.Exp2(-math.Floor(5 * p))
	}
	return wave.AdamStep{
		Number: t.state.Step + 1, Rate: rate, Beta1: t.recipe.Momentum, Beta2: adamBeta2, Epsilon: adamEpsilon, WeightDecay: t.recipe.WeightDecay,
	}
}
