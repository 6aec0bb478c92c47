// Package mapping holds the training objective and the scores of a stack that turns given objects into wanted intensities,
// as a lens, a hologram or a demultiplexer does.
package mapping

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/design/task"
)

// Lit is the share of a target's peak from which a pixel counts as on target.
const Lit = 0.05

var errNoPairs = errors.New("the design's cases have not been read; load it from its file, or call its ReadCases")

// onTarget sums an image over the lit pixels of a target.
func onTarget(image, target []float64) (sum float64) {
	for i, wanted := range target {
		if wanted >= Lit {
			sum += image[i]
		}
	}
	return sum
}

type objective struct {
	design           design.Design
	objects, targets []*mat.Dense
	centred, slope   *mat.Dense
}

// NewObjective returns a mapping's objective, which takes no data. A sample is one of the design's pairs, drawn at random.
// The loss is 1 - PCC - EfficiencyWeight log(the share of the light that is on target).
func NewObjective(d design.Design, _ *dataset.Set) (task.Objective, error) {
	if len(d.Pairs) == 0 {
		return nil, errNoPairs
	}
	in, out := d.Input.Pixels, d.Output.Pixels
	o := &objective{design: d, centred: mat.NewDense(out, out, nil), slope: mat.NewDense(out, out, nil)}
	for _, pair := range d.Pairs {
		o.objects, o.targets = append(o.objects, mat.NewDense(in, in, pair.Object)), append(o.targets, mat.NewDense(out, out, pair.Target))
	}
	return o, nil
}

func (o *objective) Draw(group task.Group, count int) {
	for range count {
		i := group.Rand().IntN(len(o.objects))
		group.SetWavelength(o.design.Pairs[i].WavelengthMM)
		group.Add(task.Sample{Object: o.objects[i], Direction: design.Forward, Target: o.targets[i]})
	}
}

func (o *objective) Loss(sample task.Sample, result task.Result) (loss float64, slope *mat.Dense) {
	const leastLight = 1e-30 // keeps the logarithm of a dark image finite
	o.centred.Copy(sample.Target)
	target, image, slopes := metric.Pixels(sample.Target), metric.Pixels(result.Image), metric.Pixels(o.slope)
	loss = metric.PCCLoss(slopes, metric.Pixels(o.centred), image)
	weight, arrived := o.design.Training.EfficiencyWeight, onTarget(image, target)+leastLight
	for i, wanted := range target {
		if wanted >= Lit {
			slopes[i] -= weight / arrived
		}
	}
	return loss - weight*math.Log(arrived*result.EfficiencyPerLevel), o.slope
}
