package train

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/classifier"
	"github.com/thzlab/thzlab/design/imager"
	"github.com/thzlab/thzlab/design/metric"
)

// imagerTask images each object of a group, and then sends the whole group through the blocked direction at once.
// The loss there is a power, and with random signs the expected power of a sum of fields is the sum of their powers.
// So the gradient is unbiased, and a group of four takes five passes instead of eight.
func (w *worker) imagerTask() func(samples int) {
	d, channels := w.Design, imager.Channels(w.Design)
	loss, mixture := imager.NewLoss(d), mat.NewDense(d.Input.Pixels, d.Input.Pixels, nil)
	views := make([][]*view, len(channels))
	for i, channel := range channels {
		views[i] = w.viewsAround(channel.WavelengthMM)
	}
	return func(samples int) {
		for i, channel := range channels {
			simulator := w.pick(views[i])
			mixture.Zero()
			perLevel := 0.0 // of an object of unit power
			for range samples {
				object := w.object(w.rng.IntN(w.Data.Len()))
				out := simulator.Trace(object, channel.Passes)
				if out.InputPower == 0 {
					continue
				}
				value, slope := loss.Passing(object, w.readout.Image(out), out.EfficiencyPerLevel())
				simulator.BackpropagateThickness(w.readout.Seed(out, slope))
				w.loss, w.count, perLevel = w.loss+value, w.count+1, out.EfficiencyPerLevel()*out.InputPower
				sign := float64(2*w.rng.IntN(2) - 1)
				floats.AddScaled(metric.Pixels(mixture), sign/math.Sqrt(out.InputPower), metric.Pixels(object))
			}
			out := simulator.Trace(mixture, channel.Passes.Opposite())
			value, slope := loss.Blocking(w.readout.Image(out), perLevel)
			simulator.BackpropagateThickness(w.readout.Seed(out, slope))
			w.loss += value
		}
	}
}

func (w *worker) classifierTask() func(samples int) {
	d := w.Design
	head, views := classifier.NewHead(d), w.viewsAround(d.WavelengthMM)
	pictures, classes := make([]int, d.Input.Objects), make([]int, d.Input.Objects)
	return func(samples int) {
		simulator := w.pick(views)
		for range samples {
			for i := range pictures {
				pictures[i] = w.rng.IntN(w.Data.Len())
				classes[i] = int(w.Data.Labels[pictures[i]])
			}
			out := simulator.Trace(w.object(pictures...), design.Forward)
			if out.InputPower == 0 {
				continue
			}
			powers := head.Powers(w.readout.Image(out))
			value, slopes := head.Loss(powers, classes)
			detected := floats.Sum(powers)
			w.loss, w.count = w.loss+value-w.recipe.EfficiencyWeight*math.Log(detected*out.EfficiencyPerLevel()), w.count+1
			if weight := rouletteWeight(value, w.recipe.SkipBelow, w.rng); weight > 0 {
				floats.AddConst(-w.recipe.EfficiencyWeight/detected, slopes)
				floats.Scale(weight, slopes)
				simulator.BackpropagateThickness(w.readout.Seed(out, head.ImageSlope(slopes)))
			}
		}
	}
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
