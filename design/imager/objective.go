// Package imager holds the training objective and the analyses of unidirectional imagers.
package imager

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/design/task"
)

// A Channel is a wavelength and the direction in which it is imaged. The other direction is blocked.
type Channel struct {
	WavelengthMM float64
	Passes       design.Direction
}

// Channels lists the one or two channels of a design.
func Channels(d design.Design) []Channel {
	channels := []Channel{{d.WavelengthMM, design.Forward}}
	if d.ReverseWavelengthMM != 0 {
		channels = append(channels, Channel{d.ReverseWavelengthMM, design.Backward})
	}
	return channels
}

type objective struct {
	design         design.Design
	channels       []Channel
	data           *dataset.Set
	objects        *dataset.Augmenter
	ideal, mixture *mat.Dense
	centred, slope *mat.Dense
}

// NewObjective returns an imager's objective. In the passing direction a sample's Target is its object's ideal image, and the
// loss is 1 - PCC - EfficiencyWeight log(efficiency). The blocked direction is a Penalty of BlockingWeight times the efficiency.
func NewObjective(d design.Design, data *dataset.Set) (task.Objective, error) {
	if data == nil {
		return nil, errors.New("an imager needs pictures to train on")
	}
	n := d.Output.Pixels
	return &objective{
		design: d, channels: Channels(d), data: data, objects: data.Augmenter(d),
		ideal: mat.NewDense(n, n, nil), mixture: mat.NewDense(n, n, nil),
		centred: mat.NewDense(n, n, nil), slope: mat.NewDense(n, n, nil),
	}, nil
}

// Draw images each object of a group, and then sends the whole group through the blocked direction at once.
// The loss there is a power, and with random signs the expected power of a sum of fields is the sum of their powers.
// So the gradient is unbiased, and a group of four takes five passes instead of eight.
func (o *objective) Draw(group task.Group, count int) {
	rng := group.Rand()
	for _, channel := range o.channels {
		group.SetWavelength(channel.WavelengthMM)
		o.mixture.Zero()
		for range count {
			object := o.objects.Object(rng, rng.IntN(o.data.Len()))
			power := group.Add(task.Sample{Object: object, Direction: channel.Passes, Target: o.design.Input.Ideal(o.ideal, object)})
			if power > 0 {
				sign := float64(2*rng.IntN(2) - 1)
				floats.AddScaled(metric.Pixels(o.mixture), sign/math.Sqrt(power), metric.Pixels(object))
			}
		}
		group.Add(task.Sample{Object: o.mixture, Direction: channel.Passes.Opposite(), Penalty: true})
	}
}

func (o *objective) Loss(sample task.Sample, result task.Result) (loss float64, slope *mat.Dense) {
	if !sample.Penalty {
		return o.passingLoss(sample.Target, result)
	}
	// Each object of the mixture has unit power, so the power that arrives is the sum of their efficiencies.
	perLevel := o.design.Training.BlockingWeight * result.EfficiencyPerLevel * result.InputPower
	o.slope.Zero()
	floats.AddConst(perLevel, metric.Pixels(o.slope))
	return perLevel * mat.Sum(result.Image), o.slope
}

func (o *objective) passingLoss(ideal *mat.Dense, result task.Result) (loss float64, slope *mat.Dense) {
	const leastLight = 1e-30 // keeps the logarithm of a dark image finite
	o.centred.Copy(ideal)
	image, slopes := metric.Pixels(result.Image), metric.Pixels(o.slope)
	loss = metric.PCCLoss(slopes, metric.Pixels(o.centred), image)
	weight, sum := o.design.Training.EfficiencyWeight, floats.Sum(image)+leastLight
	floats.AddConst(-weight/sum, slopes)
	return loss - weight*math.Log(sum*result.EfficiencyPerLevel), o.slope
}
