package design

import (
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/wave"
)

// A Field is the complex light on a square plane, sampled every PitchMM and centred on (0, 0).
type Field struct {
	PitchMM float64
	samples *wave.Field
}

// NewField returns a dark field of size samples a side.
func NewField(size int, pitchMM float64) *Field { return &Field{pitchMM, wave.NewField(size)} }

// Size is the number of samples on a side.
func (f *Field) Size() int { return f.samples.Size() }

// PositionMM is the x of a column or the y of a row.
func (f *Field) PositionMM(index int) float64 { return positionOf(index, f.Size(), f.PitchMM) }

// positionOf is that of one of so many points, which lie evenly round 0.
func positionOf(index, count int, pitchMM float64) float64 {
	return (float64(index) - float64(count-1)/2) * pitchMM
}

// At returns one sample.
func (f *Field) At(y, x int) complex128 { return f.samples.At(y, x) }

// Set changes one sample.
func (f *Field) Set(y, x int, v complex128) { f.samples.Set(y, x, v) }

// Clone returns a copy, which outlives the Simulator's next run.
func (f *Field) Clone() *Field { return &Field{f.PitchMM, f.samples.Clone()} }

// Power is the sum of the intensity over the samples.
func (f *Field) Power() float64 { return f.samples.Power() }

// Intensity returns the squared magnitude of each sample.
func (f *Field) Intensity() *mat.Dense {
	values := make([]float32, f.Size()*f.Size())
	f.samples.SumPower(wave.Pixels{Count: f.Size(), Samples: 1}, values)
	m := mat.NewDense(f.Size(), f.Size(), nil)
	widen(m, values, 1)
	return m
}

// widen fills a matrix with scaled row-major values, and narrow does the reverse.
func widen(dst *mat.Dense, src []float32, scale float64) {
	rows, cols := dst.Dims()
	for y := range rows {
		row := dst.RawRowView(y)
		for x, v := range src[y*cols : (y+1)*cols] {
			row[x] = scale * float64(v)
		}
	}
}

func narrow(dst []float32, src *mat.Dense, scale float64) {
	rows, cols := src.Dims()
	if rows*cols != len(dst) {
		panic("design: the array does not have the design's size")
	}
	for y := range rows {
		row := dst[y*cols : (y+1)*cols]
		for x, v := range src.RawRowView(y) {
			row[x] = float32(scale * v)
		}
	}
}

// An Output is the light at the output plane. It belongs to its Simulator, and lasts until that runs again.
type Output struct {
	Field
	// InputPower is the power that left the object, in the units of Power.
	InputPower float64
	pixels     wave.Pixels
	values     []float32
	image      *mat.Dense
	imaged     bool
	seed       *Field
}

func newOutput(size int, d Design) *Output {
	n := d.Output.Pixels
	return &Output{
		Field: *NewField(size, d.SamplingMM), seed: NewField(size, d.SamplingMM),
		pixels: d.pixelsOf(d.Output), values: make([]float32, n*n), image: mat.NewDense(n, n, nil),
	}
}

func (o *Output) samplesPerPixel() float64 { return float64(o.pixels.Samples * o.pixels.Samples) }

// Image is the mean intensity in each pixel of the output's field of view.
func (o *Output) Image() *mat.Dense {
	if !o.imaged {
		o.samples.SumPower(o.pixels, o.values)
		widen(o.image, o.values, 1/o.samplesPerPixel())
		o.imaged = true
	}
	return o.image
}

// EfficiencyPerLevel turns the sum of an image's pixels into an efficiency. It is 0 for an opaque object.
func (o *Output) EfficiencyPerLevel() float64 { return efficiencyPerLevel(o.pixels, o.InputPower) }

func efficiencyPerLevel(output wave.Pixels, inputPower float64) float64 {
	if inputPower == 0 {
		return 0
	}
	return float64(output.Samples*output.Samples) / inputPower
}

// Efficiency is the power in the output's field of view over the power that left the object.
func (o *Output) Efficiency() float64 { return mat.Sum(o.Image()) * o.EfficiencyPerLevel() }

// ImageSeed turns the slope of a loss with respect to each pixel of Image into the seed for backpropagation.
func (o *Output) ImageSeed(slope *mat.Dense) *Field {
	narrow(o.values, slope, 2/o.samplesPerPixel())
	o.seed.samples.SetScaled(o.samples, o.pixels, o.values)
	return o.seed
}
