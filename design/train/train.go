// Package train finds the layers for a design by gradient descent, on all cores or on a GPU.
package train

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/design/task"
	"github.com/thzlab/thzlab/design/tasks"
	"github.com/thzlab/thzlab/internal/wave"
)

// Options says what to train. The recipe is the design's.
type Options struct {
	Design design.Design
	Data   *dataset.Set // nil for an objective that needs none
	// Start, if not nil, holds the heights to go on from; see From. OnlyLayers, counted from 1, then freezes the others.
	Start      []*mat.Dense
	OnlyLayers []int
	// NewObjective gives the samples and their loss. Nil is the objective of the design's task.
	NewObjective task.NewObjective
	// Probe and Illumination are those of a bench to train through, if any.
	Probe        *design.Probe
	Illumination design.Illumination
	// Checkpoint is a file that is written every half minute and on cancel, and continued from if it exists.
	Checkpoint string
	// Progress, if not nil, is told the number of samples done after each batch.
	Progress func(samples int)
}

// A Result is a trained model with the course of its training.
type Result struct {
	Model *design.Model
	// Loss is the mean over the batches since the previous entry, at each number of Samples.
	Samples, Loss []float64
	// ResumedAt is the number of samples that a checkpoint had done.
	ResumedAt int
}

const (
	checkpointEvery = 30 * time.Second
	partSize        = 4096
	curvePoints     = 200
	adamBeta2       = 0.999
	adamEpsilon     = 1e-12 // single features have tiny gradients, which the usual 1e-8 would swamp
)

// Run trains a model, on the device that the context wishes; see design.WithDevice.
// The same options give the same layers on the same machine and device, also across checkpoints.
func Run(ctx context.Context, o Options) (*Result, error) {
	t, err := newTrainer(o)
	if err != nil {
		return nil, err
	}
	if err := t.restore(); err != nil {
		return nil, err
	}
	resumedAt := t.samplesDone()
	if err := t.start(ctx); err != nil {
		return nil, err
	}
	defer t.engine.Close()
	for saved, last := time.Now(), time.Now(); t.state.Step < t.steps; {
		if err := t.step(); err != nil {
			return nil, err
		}
		t.state.Seconds, last = t.state.Seconds+time.Since(last).Seconds(), time.Now()
		if o.Progress != nil {
			o.Progress(t.samplesDone())
		}
		if stopped := ctx.Err(); stopped != nil || time.Since(saved) > checkpointEvery {
			if err := errors.Join(t.save(), stopped); err != nil {
				return nil, err
			}
			saved = time.Now()
		}
	}
	return &Result{t.model(), t.state.Samples, t.state.Loss, resumedAt}, nil
}

type trainer struct {
	Options
	recipe    design.Training
	steps     int
	state     state
	thickness [][]float32 // by layer, shared by all simulators
	parts     []part

	engine       design.Engine
	queues       []design.Queue
	workers      []*worker // one for each queue
	samples      []*sample // that are in the queues
	drawn        int       // the number after the last of those
	groupsAtOnce int
}

// A part is a run of one layer's phases, which one core updates.
type part struct {
	layer, first, end int
	adam              *wave.Adam
}

func newTrainer(o Options) (*trainer, error) {
	d := o.Design
	if err := cmp.Or(d.Check(), o.checkStart()); err != nil {
		return nil, err
	}
	if o.NewObjective == nil {
		purpose, err := tasks.Of(d)
		if err != nil {
			return nil, err
		}
		o.NewObjective = purpose.NewObjective
	}
	t := &trainer{Options: o, recipe: d.Training}
	t.steps = (t.recipe.Samples + t.recipe.Batch - 1) / t.recipe.Batch
	features := d.Layers.Features * d.Layers.Features
	for layer := range d.Layers.Count {
		t.state.Phases = append(t.state.Phases, make([]float32, features))
		t.thickness = append(t.thickness, make([]float32, features))
		if o.Start != nil {
			t.reliefAfter(0).read(t.thickness[layer], t.state.Phases[layer], metric.Pixels(o.Start[layer]))
		}
		if !o.trains(layer) {
			continue
		}
		t.reliefAfter(0).shape(t.thickness[layer], t.state.Phases[layer])
		for first := 0; first < features; first += partSize {
			end := min(first+partSize, features)
			t.parts = append(t.parts, part{layer, first, end, wave.NewAdam(end - first)})
		}
	}
	return t, nil
}

func (t *trainer) samplesDone() int { return min(t.state.Step*t.recipe.Batch, t.recipe.Samples) }

func (t *trainer) reliefAfter(steps int) relief {
	return reliefAt(t.Design, float64(steps)/float64(t.steps))
}

func (t *trainer) model() *design.Model {
	m := &design.Model{Design: t.Design, Provenance: design.Provenance{
		Source: "trained", Samples: t.samplesDone(), Seconds: math.Round(t.state.Seconds), Probe: t.Probe, Retrained: t.OnlyLayers,
	}}
	if t.Data != nil {
		m.Provenance.Data = t.Data.Name
	}
	if t.Illumination != (design.Illumination{}) {
		m.Provenance.Illumination = &t.Illumination
	}
	n := t.Design.Layers.Features
	for layer, thickness := range t.thickness {
		if !t.trains(layer) {
			m.ThicknessMM = append(m.ThicknessMM, mat.DenseCopyOf(t.Start[layer]))
			continue
		}
		values := make([]float64, n*n)
		for i, h := range thickness {
			values[i] = float64(h)
		}
		m.ThicknessMM = append(m.ThicknessMM, t.Design.Printer.Round(mat.NewDense(n, n, values)))
	}
	return m
}
