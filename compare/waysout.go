package compare

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/tasks"
	"github.com/thzlab/thzlab/design/train"
)

// WaysOut predicts what an as-built stack does after each way to mend it.
type WaysOut struct {
	AsBuilt string       `json:"as_built"` // its model file
	Now     tasks.Brief  `json:"now"`
	Moved   *tasks.Brief `json:"moved"` // after the diagnosis's Moves; nil if there are none
	// Reprinted is after a short trial training of Layer, the one that gained most in such a trial.
	Reprinted tasks.Brief `json:"reprinted"`
	Layer     int         `json:"layer"`
}

// trialSamples is the length of a trial training, which is enough to tell the layers apart.
const trialSamples = 640

// SaveAsBuilt writes the stack as it stands to a new model file. It then weighs moving parts against reprinting one layer,
// which takes a short training of each layer, and sets WaysOut.
func (r *Diagnosis) SaveAsBuilt(ctx context.Context, path string) error {
	built, err := r.AsBuilt()
	if err != nil {
		return fmt.Errorf("there is no as-built model, as %w", err)
	}
	if err := built.Save(path); err != nil {
		return err
	}
	w := &WaysOut{AsBuilt: path}
	if err := w.weigh(ctx, built, *r.Moves); err != nil {
		return fmt.Errorf("%s is written, but the ways to mend it were not weighed: %w", path, err)
	}
	r.WaysOut = w
	return nil
}

// Lines words the ways out. It is empty for nil.
func (w *WaysOut) Lines() []string {
	if w == nil {
		return nil
	}
	lines := []string{fmt.Sprintf("As it stands, the stack has: %s.", w.Now)}
	if w.Moved != nil {
		lines = append(lines, fmt.Sprintf("If you make the moves above, expect: %s. `thzlab design stl %s --out parts` writes a holder with corrected slots.",
			w.Moved, w.AsBuilt))
	}
	return append(lines, fmt.Sprintf("If you move nothing and reprint layer %d, a short trial gives: %s. "+
		"`thzlab design train %s --only-layers %[1]d -o mended.npz` trains it in full.", w.Layer, w.Reprinted, w.AsBuilt))
}

func (w *WaysOut) weigh(ctx context.Context, built *design.Model, moves design.Misalignment) (err error) {
	if w.Now, err = tasks.Briefly(ctx, built); err != nil {
		return err
	}
	if d := built.Design; floats.Norm(slices.Concat(moves.ShiftXMM, moves.ShiftYMM, moves.GapErrorMM), 1) > 0 {
		moved, err := tasks.Briefly(ctx, &design.Model{Design: d.Built(moves, d.Layers.Index, d.Layers.Extinction), ThicknessMM: built.ThicknessMM})
		if err != nil {
			return err
		}
		w.Moved = &moved
	}
	reprinted, err := w.tryLayers(ctx, built)
	if err != nil {
		return err
	}
	w.Reprinted, err = tasks.Briefly(ctx, reprinted)
	return err
}

// tryLayers trains each layer alone, on the same samples, and keeps the one that ends with the lowest loss.
func (w *WaysOut) tryLayers(ctx context.Context, built *design.Model) (best *design.Model, err error) {
	trial := train.From(built)
	trial.Design.Training.Samples = min(trial.Design.Training.Samples, trialSamples)
	purpose, err := tasks.Of(built.Design)
	if err != nil {
		return nil, err
	}
	if trial.Data, err = purpose.Data(built.Design, "", dataset.Train); err != nil {
		return nil, err
	}
	lowest := math.Inf(1)
	for layer := 1; layer <= built.Design.Layers.Count; layer++ {
		trial.OnlyLayers = []int{layer}
		result, err := train.Run(ctx, trial)
		if err != nil {
			return nil, err
		}
		if loss := stat.Mean(result.Loss[len(result.Loss)*2/3:], nil); loss < lowest {
			best, lowest, w.Layer = result.Model, loss, layer
		}
	}
	return best, nil
}
