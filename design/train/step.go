package train

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/parallel"
	"github.com/thzlab/thzlab/internal/wave"
)

// start chooses the device, shares the batch among workers, and draws the first samples.
func (t *trainer) start(ctx context.Context) error {
	model, batch := t.model(), t.recipe.Batch
	setup := design.Setup{Illumination: t.Illumination, WindowMM: design.NewReadout(t.Design, t.Illumination, t.Probe).WindowMM}
	hardware, err := design.Choose(ctx, design.Workload{
		Model: model, Setup: setup, Passes: t.recipe.Samples - t.samplesDone(), AtOnce: batch, Slopes: design.ThicknessSlopes,
	})
	if err != nil {
		return err
	}
	// On the CPU groups shrink until each core has one. A device needs no such help, so there each worker takes whole groups.
	workers := min(t.Design.Workers(), batch)
	for groups := max(1, batch/t.recipe.Group); hardware != (design.Hardware{}) && groups%workers != 0; {
		workers--
	}
	const mostPixels = 1 << 24 // of the samples that are drawn at once
	t.groupSize = min(t.recipe.Group, (batch+workers-1)/workers)
	t.samplesAtOnce = max(1, mostPixels/workers/(t.Design.Input.Pixels*t.Design.Input.Pixels+t.Design.Output.Pixels*t.Design.Output.Pixels))
	t.queues = make([]design.Queue, workers)
	for i := range t.queues {
		w, err := newWorker(t, &t.queues[i])
		if err != nil {
			return err
		}
		t.workers = append(t.workers, w)
	}
	if err := t.drawBatch(t.state.Step); err != nil {
		return err
	}
	t.engine, err = hardware.NewEngine(model, workers)
	return err
}

// drawBatch gives each worker its share of a step's samples, and has it draw the first of them.
func (t *trainer) drawBatch(step int) error {
	first := step * t.recipe.Batch
	batch := max(0, min(t.recipe.Batch, t.recipe.Samples-first))
	for i, w := range t.workers {
		w.next, w.end, w.queue.ThicknessMM = first+i*batch/len(t.workers), first+(i+1)*batch/len(t.workers), t.thickness
	}
	return t.draw()
}

func (t *trainer) draw() error {
	return parallel.Each(len(t.workers), func(i int) error { return t.workers[i].draw() })
}

// differentiate returns the parts of a batch's gradient. It draws the next batch while a device still carries the slopes back.
func (t *trainer) differentiate() (parts [][][]float32, err error) {
	take := func(queue, pass int, readings *mat.Dense) (*mat.Dense, error) {
		return t.workers[queue].take(pass, readings)
	}
	for {
		// A step is never cut short, so that a checkpoint lies between two.
		if err := t.engine.Run(context.Background(), t.queues, design.ThicknessSlopes, take); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(t.workers, func(w *worker) bool { return w.next < w.end }) {
			break
		}
		for i := range t.queues {
			t.queues[i].ThicknessMM = nil
		}
		if err := t.draw(); err != nil {
			return nil, err
		}
	}
	if err := t.drawBatch(t.state.Step + 1); err != nil {
		return nil, err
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
