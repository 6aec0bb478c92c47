package design

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A Reading is what became of one object's light.
type Reading struct {
	// Image is the mean intensity in each output pixel or, through a probe, the mean of its readings across the pixel.
	Image *mat.Dense
	// InputPower is the power that left the object.
	InputPower float64
	// EfficiencyPerLevel turns a sum over the image's pixels into a share of InputPower. It is 0 for an opaque object.
	EfficiencyPerLevel float64
}

// Efficiency is the power in the output's field of view over the power that left the object.
func (r Reading) Efficiency() float64 { return mat.Sum(r.Image) * r.EfficiencyPerLevel }

// A Readout turns an Engine's readings into an image on the design's grid. It belongs to one goroutine.
type Readout struct {
	// Raster and WindowMM are for the Pass and its Setup.
	Raster   *Raster
	WindowMM float64

	design       Design
	perPixel     int       // readings along a pixel's side
	lit          []float64 // the beam's intensity along one axis, summed over each input pixel
	object       []float32
	image, slope *mat.Dense
}

// NewReadout returns a readout through a probe that has passed its Check, or of the true image for nil.
func NewReadout(d Design, light Illumination, probe *Probe) *Readout {
	input := d.pixelsOf(d.Input.Grid)
	r := &Readout{design: d, lit: make([]float64, input.Count), object: make([]float32, input.Count*input.Count)}
	for i := range input.Side() {
		r.lit[i/input.Samples] += math.Pow(light.amplitude(positionOf(i, input.Side(), d.SamplingMM)), 2)
	}
	if probe != nil {
		r.readThrough(*probe, int(math.Ceil(d.Output.PixelMM/max(probe.SizeMM, 2*d.SamplingMM))))
		r.WindowMM = d.Output.SideMM() + 2*probe.ReachMM(d.SamplingMM)
	}
	return r
}

func (r *Readout) readThrough(probe Probe, perPixel int) {
	out := r.design.Output
	r.perPixel, r.image = perPixel, mat.NewDense(out.Pixels, out.Pixels, nil)
	r.Raster = evenRaster(probe, out.Pixels*perPixel, out.SideMM())
}

// InputPower is the power that leaves an object, in the units of a Field's.
func (r *Readout) InputPower(object *mat.Dense) (power float64) {
	if r.design.Input.Encoding == EncodingPhase {
		return math.Pow(floats.Sum(r.lit), 2)
	}
	r.design.Input.encode(r.object, object)
	for y, row := range r.lit {
		for x, amplitude := range r.object[y*len(r.lit):][:len(r.lit)] {
			power += row * r.lit[x] * float64(amplitude*amplitude)
		}
	}
	return power
}

// Read takes the readings of an object that gave so much power. The image lasts until the next call, and no longer than the readings.
func (r *Readout) Read(readings *mat.Dense, inputPower float64) Reading {
	reading := Reading{readings, inputPower, efficiencyPerLevel(r.design.pixelsOf(r.design.Output), inputPower)}
	if r.Raster == nil {
		return reading
	}
	reading.Image = r.image
	r.image.Zero()
	for y := range r.Raster.yMM {
		row := r.image.RawRowView(y / r.perPixel)
		for x, value := range readings.RawRowView(y) {
			row[x/r.perPixel] += value / float64(r.perPixel*r.perPixel)
		}
	}
	return reading
}

// Slope turns the slope of a loss with respect to each pixel of an image into that with respect to each reading.
func (r *Readout) Slope(slope *mat.Dense) *mat.Dense {
	if r.Raster == nil {
		return slope
	}
	if r.slope == nil {
		r.slope = mat.NewDense(len(r.Raster.yMM), len(r.Raster.xMM), nil)
	}
	for y := range r.Raster.yMM {
		row := r.slope.RawRowView(y)
		for x := range row {
			row[x] = slope.At(y/r.perPixel, x/r.perPixel) / float64(r.perPixel*r.perPixel)
		}
	}
	return r.slope
}
