package fabricate

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/design/tasks"
)

// StepCost is what the printed stack does with the ten digits or a mapping's cases, on average, at a printer's step height.
// The PCCs are of the forward images. A classifier has instead its accuracy on test digits, and the efficiency onto its detectors.
type StepCost struct {
	StepMM        float64  `json:"step_mm"` // 0 for the model as it is
	PCCSimulation float64  `json:"pcc_simulation,omitzero"`
	PCCObject     float64  `json:"pcc_object,omitzero"`
	Efficiency    float64  `json:"efficiency"`
	Suppression   float64  `json:"suppression,omitzero"` // forward over backward power
	Accuracy      *float64 `json:"accuracy,omitempty"`
}

// StepCosts simulates the printed layers as solid ones, however they were trained: first as they are, and then rounded to each step height.
func (k *Kit) StepCosts(ctx context.Context, stepsMM []float64) (costs []StepCost, err error) {
	d := k.model.Design
	printed := &design.Model{Design: d}
	for i := range k.model.ThicknessMM {
		printed.ThicknessMM = append(printed.ThicknessMM, k.LayerHeights(i))
	}
	printed.Design.Layers.Model = design.Solid
	stepsMM = slices.Concat([]float64{0}, stepsMM)
	if d.Task == design.TaskClassifier {
		return k.classifierCosts(ctx, printed, stepsMM)
	}
	simulator, err := design.NewSimulator(printed, design.Setup{})
	if err != nil {
		return nil, err
	}
	pairs, err := samplePairs(d)
	if err != nil {
		return nil, err
	}
	exact, count := make([][]float64, len(pairs)), float64(len(pairs))
	for _, step := range stepsMM {
		for i := range k.model.ThicknessMM {
			simulator.SetThickness(i, design.Printer{LayerHeightMM: step}.Round(k.LayerHeights(i)))
		}
		cost, backward := StepCost{StepMM: step}, math.SmallestNonzeroFloat32
		for i, pair := range pairs {
			if err := simulator.Set(design.Setup{WavelengthMM: pair.WavelengthMM}); err != nil {
				return nil, err
			}
			object := mat.NewDense(d.Input.Pixels, d.Input.Pixels, pair.Object)
			out := simulator.Run(object, design.Forward)
			image := metric.Pixels(out.Image())
			if exact[i] == nil {
				exact[i] = slices.Clone(image)
			}
			cost.PCCSimulation += metric.PCC(exact[i], image) / count
			cost.PCCObject += metric.PCC(pair.Target, image) / count
			cost.Efficiency += out.Efficiency() / count
			backward += simulator.Run(object, design.Backward).Efficiency() / count
		}
		cost.Suppression = cost.Efficiency / backward
		costs = append(costs, cost)
	}
	return costs, nil
}

func (k *Kit) classifierCosts(ctx context.Context, printed *design.Model, stepsMM []float64) (costs []StepCost, err error) {
	for _, step := range stepsMM {
		for i := range printed.ThicknessMM {
			printed.ThicknessMM[i] = design.Printer{LayerHeightMM: step}.Round(k.LayerHeights(i))
		}
		brief, err := tasks.Briefly(ctx, printed)
		if err != nil {
			return nil, err
		}
		costs = append(costs, StepCost{StepMM: step, Accuracy: brief.Accuracy, Efficiency: brief.Efficiency})
	}
	return costs, nil
}

// samplePairs gives a mapping's first ten cases, and for any other design the ten digits with their ideal images.
func samplePairs(d design.Design) (pairs []design.Pair, err error) {
	const count = 10
	if d.Task == design.TaskMapping {
		return d.Pairs[:min(count, len(d.Pairs))], nil
	}
	for digit := range count {
		object, err := design.LoadObject(fmt.Sprint("digit:", digit), d)
		if err != nil {
			return nil, err
		}
		ideal := d.Input.Ideal(mat.NewDense(d.Output.Pixels, d.Output.Pixels, nil), object)
		pairs = append(pairs, design.Pair{Object: metric.Pixels(object), Target: metric.Pixels(ideal)})
	}
	return pairs, nil
}
