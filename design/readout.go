package design

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// A Readout turns the output into an image on the design's grid: the true mean intensity of each pixel or,
// with a probe, the mean of its readings across the pixel. It belongs to one goroutine.
type Readout struct {
	raster       *Raster // nil for the true intensity
	perPixel     int     // readings along a pixel's side
	image, slope *mat.Dense
	// WindowMM is the Setup.WindowMM that the probe needs.
	WindowMM float64
}

// NewReadout returns a readout through a probe that has passed its Check, or the true one for nil.
func NewReadout(d Design, probe *Probe) *Readout {
	if probe == nil {
		return &Readout{}
	}
	n := d.Output.Pixels
	r := &Readout{
		perPixel: int(math.Ceil(d.Output.PixelMM / max(probe.SizeMM, 2*d.SamplingMM))),
		image:    mat.NewDense(n, n, nil),
		WindowMM: d.Output.SideMM() + 2*probe.ReachMM(d.SamplingMM),
	}
	axis := make([]float64, n*r.perPixel)
	for i := range axis {
		axis[i] = ((float64(i)+0.5)/float64(len(axis)) - 0.5) * d.Output.SideMM()
	}
	r.raster, r.slope = NewRaster(*probe, axis, axis), mat.NewDense(len(axis), len(axis), nil)
	return r
}

// Image lasts until the next call or the Simulator's next run. Output.EfficiencyPerLevel applies to it.
func (r *Readout) Image(out *Output) *mat.Dense {
	if r.raster == nil {
		return out.Image()
	}
	readings := r.raster.Read(&out.Field)
	r.image.Zero()
	for y := range r.raster.yMM {
		row := r.image.RawRowView(y / r.perPixel)
		for x, reading := range readings.RawRowView(y) {
			row[x/r.perPixel] += reading / float64(r.perPixel*r.perPixel)
		}
	}
	return r.image
}

// Seed turns the slope of a loss with respect to each pixel of the latest Image into the seed for backpropagation.
func (r *Readout) Seed(out *Output, slope *mat.Dense) *Field {
	if r.raster == nil {
		return out.ImageSeed(slope)
	}
	for y := range r.raster.yMM {
		row := r.slope.RawRowView(y)
		for x := range row {
			row[x] = slope.At(y/r.perPixel, x/r.perPixel) / float64(r.perPixel*r.perPixel)
		}
	}
	return r.raster.Seed(out, r.slope)
}
