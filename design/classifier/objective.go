package classifier

import (
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/task"
)

type objective struct {
	head              *Head
	data              *dataset.Set
	objects           *dataset.Augmenter
	pictures, classes []int
}

// NewObjective returns a classifier's objective. A sample's Classes are those of the pictures that lie on top of one another
// in its object. The loss is the recipe's, less EfficiencyWeight log(the share of the light that the detectors receive).
func NewObjective(d design.Design, data *dataset.Set) (task.Objective, error) {
	if data == nil {
		return nil, errors.New("a classifier needs labelled pictures to train on")
	}
	if err := CheckLabels(d, data); err != nil {
		return nil, err
	}
	return &objective{NewHead(d), data, data.Augmenter(d), make([]int, d.Input.Objects), make([]int, d.Input.Objects)}, nil
}

func (o *objective) Draw(group task.Group, count int) {
	rng := group.Rand()
	group.SetWavelength(o.head.design.WavelengthMM)
	for range count {
		for i := range o.pictures {
			o.pictures[i] = rng.IntN(o.data.Len())
			o.classes[i] = int(o.data.Labels[o.pictures[i]])
		}
		group.Add(task.Sample{Object: o.objects.Object(rng, o.pictures...), Direction: design.Forward, Classes: o.classes})
	}
}

func (o *objective) Loss(sample task.Sample, result task.Result) (loss float64, slope *mat.Dense) {
	recipe := &o.head.design.Training
	powers := o.head.Powers(result.Image)
	loss, slopes := o.head.loss(powers, sample.Classes)
	detected := floats.Sum(powers)
	if weight := rouletteWeight(loss, recipe.SkipBelow, result.Rand); weight > 0 {
		floats.AddConst(-recipe.EfficiencyWeight/detected, slopes)
		floats.Scale(weight, slopes)
		slope = o.head.imageSlope(slopes)
	}
	return loss - recipe.EfficiencyWeight*math.Log(detected*result.EfficiencyPerLevel), slope
}

// rouletteWeight is 0 for most samples whose loss is far below the threshold, as they teach little. Its mean is always 1,
// so the gradient stays unbiased.
func rouletteWeight(loss, threshold float64, rng *rand.Rand) float64 {
	if loss >= threshold {
		return 1
	}
	const rarest = 0.05
	if chance := max(loss/threshold, rarest); rng.Float64() < chance {
		return 1 / chance
	}
	return 0
}
