package fabricate

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
)

// StepCost is what the printed stack does with the ten digits, on average, at a printer's step height. The PCCs are of the forward images.
type StepCost struct {
	StepMM        float64 `json:"step_mm"` // 0 for the model as it is
	PCCSimulation float64 `json:"pcc_simulation"`
	PCCObject     float64 `json:"pcc_object"`
	Efficiency    float64 `json:"efficiency"`
	Suppression   float64 `json:"suppression"` // forward over backward power
}

// StepCosts simulates the printed layers as solid ones, however they were trained: first as they are, and then rounded to each step height.
func (k *Kit) StepCosts(stepsMM []float64) (costs []StepCost, err error) {
	d := k.model.Design
	printed := &design.Model{Design: d}
	for i := range k.model.ThicknessMM {
		printed.ThicknessMM = append(printed.ThicknessMM, k.LayerHeights(i))
	}
	printed.Design.Layers.Model = design.Solid
	simulator, err := design.NewSimulator(printed, design.Setup{})
	if err != nil {
		return nil, err
	}
	const digits = 10
	var objects, ideals [digits]*mat.Dense
	var exact [digits][]float64
	for digit := range digits {
		if objects[digit], err = design.LoadObject(fmt.Sprint("digit:", digit), d); err != nil {
			return nil, err
		}
		ideals[digit] = d.Input.Ideal(mat.NewDense(d.Output.Pixels, d.Output.Pixels, nil), objects[digit])
	}
	for _, step := range slices.Concat([]float64{0}, stepsMM) {
		for i := range k.model.ThicknessMM {
			heights := k.LayerHeights(i)
			if step > 0 {
				heights.Apply(func(_, _ int, mm float64) float64 { return step * math.Round(mm/step) }, heights)
			}
			simulator.SetThickness(i, heights)
		}
		cost, backward := StepCost{StepMM: step}, math.SmallestNonzeroFloat32
		for digit, object := range objects {
			out := simulator.Run(object, design.Forward)
			image := metric.Pixels(out.Image())
			if exact[digit] == nil {
				exact[digit] = slices.Clone(image)
			}
			cost.PCCSimulation += metric.PCC(exact[digit], image) / digits
			cost.PCCObject += metric.PCC(metric.Pixels(ideals[digit]), image) / digits
			cost.Efficiency += out.Efficiency() / digits
			backward += simulator.Run(object, design.Backward).Efficiency() / digits
		}
		cost.Suppression = cost.Efficiency / backward
		costs = append(costs, cost)
	}
	return costs, nil
}
