// Package imager holds the loss and the analyses of unidirectional imagers.
package imager

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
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

// A Loss computes an imager's loss and its slope with respect to each pixel of the image. It belongs to one goroutine.
type Loss struct {
	recipe        design.Training
	input         design.Input
	target, slope *mat.Dense
}

// NewLoss returns the loss of a design's recipe.
func NewLoss(d design.Design) *Loss {
	n := d.Output.Pixels
	return &Loss{d.Training, d.Input, mat.NewDense(n, n, nil), mat.NewDense(n, n, nil)}
}

// Passing is 1 - PCC - EfficiencyWeight log(efficiency), for an image whose sum times perLevel is its efficiency.
func (l *Loss) Passing(object, image *mat.Dense, perLevel float64) (loss float64, slope *mat.Dense) {
	target, pixels, slopes := metric.Pixels(l.input.Ideal(l.target, object)), metric.Pixels(image), metric.Pixels(l.slope)
	floats.AddConst(-stat.Mean(target, nil), target)
	sum := floats.Sum(pixels) + 1e-30
	copy(slopes, pixels)
	floats.AddConst(-sum/float64(len(pixels)), slopes)
	targetNorm, imageNorm := floats.Norm(target, 2), floats.Norm(slopes, 2)
	pcc := 0.0
	if targetNorm > 1e-9 && imageNorm > 0 { // a uniform object has no correlation to improve
		pcc = floats.Dot(target, slopes) / (targetNorm * imageNorm)
		floats.Scale(pcc/(imageNorm*imageNorm), slopes)
		floats.AddScaled(slopes, -1/(targetNorm*imageNorm), target)
	} else {
		clear(slopes)
	}
	floats.AddConst(-l.recipe.EfficiencyWeight/sum, slopes)
	return 1 - pcc - l.recipe.EfficiencyWeight*math.Log(sum*perLevel), l.slope
}

// Blocking is BlockingWeight times the efficiency.
func (l *Loss) Blocking(image *mat.Dense, perLevel float64) (loss float64, slope *mat.Dense) {
	l.slope.Zero()
	floats.AddConst(l.recipe.BlockingWeight*perLevel, metric.Pixels(l.slope))
	return l.recipe.BlockingWeight * perLevel * mat.Sum(image), l.slope
}
