package decoder

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/classifier"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/internal/wave"
)

// MaxSamples limits the pairs that a decoder trains on.
const MaxSamples = 1_000_000_000

const (
	batchSize = 64
	chunkSize = 100 * batchSize // pairs that are simulated at a time
	rate      = 0.004
)

// Train gives the model a decoder, trained on that many random pairs. Progress, if not nil, is told how many are done.
func Train(ctx context.Context, m *design.Model, set *dataset.Set, samples int, progress func(samples int)) error {
	if m.Design.Task != design.TaskClassifier || m.Design.Input.Objects != 2 {
		return errors.New("a decoder is for a classifier of two overlapping objects")
	}
	if samples < batchSize || samples > MaxSamples {
		return fmt.Errorf("a decoder needs from %d to %d samples", batchSize, MaxSamples)
	}
	rng := rand.New(rand.NewPCG(m.Design.Training.Seed, 0))
	n := newNetwork(len(m.Design.DetectorPixels()), widths, rng)
	last := n.layers[len(n.layers)-1]
	blas32.Scal(0.1, blas32.Vector{N: last.out, Inc: 1, Data: last.row(last.values, rowScale)}) // about a picture's contrast
	t := newTrainer(n, set)
	for steps := samples / batchSize; t.step < steps; {
		trials := make([]classifier.Trial, min(chunkSize, (steps-t.step)*batchSize))
		for i := range trials {
			trials[i].Pictures = []int{rng.IntN(set.Len()), rng.IntN(set.Len())}
		}
		if err := (classifier.Test{Model: m, Set: set}).Measure(ctx, trials); err != nil {
			return err
		}
		for batch := range slices.Chunk(trials, batchSize) {
			t.differentiate(batch)
			t.update(rate * (1 + math.Cos(math.Pi*float64(t.step)/float64(steps))) / 2)
			if progress != nil {
				progress(t.step * batchSize)
			}
		}
	}
	m.Decoder = n.weights()
	return nil
}

type trainer struct {
	*Network
	loader    *dataset.Loader
	gradients [][]float32
	adams     []*wave.Adam
	step      int
}

func pictureLoader(set *dataset.Set) *dataset.Loader {
	return set.Loader(design.Input{Grid: design.Grid{Pixels: Side}})
}

func newTrainer(n *Network, set *dataset.Set) *trainer {
	t := &trainer{Network: n, loader: pictureLoader(set)}
	for _, l := range n.layers {
		t.gradients, t.adams = append(t.gradients, make([]float32, len(l.values))), append(t.adams, wave.NewAdam(len(l.values)))
	}
	return t
}

func (t *trainer) differentiate(batch []classifier.Trial) (loss float64) {
	powers := make([][]float64, len(batch))
	for i, trial := range batch {
		powers[i] = trial.Powers
	}
	slope := t.forward(powers, true)
	for i, trial := range batch {
		loss += pairLoss(slope.Data[i*slope.Cols:][:slope.Cols], truths(t.loader, trial))
	}
	for i, l := range slices.Backward(t.layers) {
		slope = l.backward(slope, t.gradients[i])
	}
	return loss
}

func (t *trainer) update(rate float64) {
	t.step++
	for i, l := range t.layers {
		t.adams[i].Update(l.values, t.gradients[i], wave.AdamStep{Number: t.step, Rate: rate, Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8})
	}
}

func truths(loader *dataset.Loader, pair classifier.Trial) [2]*mat.Dense {
	return [2]*mat.Dense{mat.DenseCopyOf(loader.Object(pair.Pictures[0])), mat.DenseCopyOf(loader.Object(pair.Pictures[1]))}
}

// pairLoss is Eq. 16: BerHu in the order that fits better. It replaces the output by the loss's slope.
func pairLoss(output []float32, truth [2]*mat.Dense) float64 {
	first, second := output[:pictureSize], output[pictureSize:]
	straight, crossed := berHu(first, truth[0], false)+berHu(second, truth[1], false), berHu(first, truth[1], false)+berHu(second, truth[0], false)
	if crossed < straight {
		first, second = second, first
	}
	return berHu(first, truth[0], true) + berHu(second, truth[1], true)
}

// berHu is Eq. 15: the absolute error up to a fifth of the truth's deviation, and the squared error beyond.
func berHu(output []float32, truth *mat.Dense, replaceBySlope bool) (loss float64) {
	pixels := metric.Pixels(truth)
	knee := max(0.2*stat.PopStdDev(pixels, nil), 1e-3)
	for i, want := range pixels {
		e := float64(output[i]) - want
		value, slope := math.Abs(e), math.Copysign(1, e)
		if value > knee {
			value, slope = (e*e+knee*knee)/(2*knee), e/knee
		}
		if loss += value; replaceBySlope {
			output[i] = float32(slope)
		}
	}
	return loss
}
