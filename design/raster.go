package design

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/wave"
)

// A Raster reads fields through a probe at every pair of an x and a y. It belongs to one goroutine.
type Raster struct {
	probe         Probe
	xMM, yMM      []float64
	size          int
	pitchMM       float64
	columns, rows []wave.Taps
	from, to      int       // the columns of samples in reach
	re, im        []float32 // one row's worth, summed along y
	coupled       []complex128
	readings      *mat.Dense
	sensor        *wave.Sensor // nil until a device needs it
}

// NewRaster returns a raster on axes that are not empty. The probe must have passed its Check.
func NewRaster(probe Probe, xMM, yMM []float64) *Raster {
	r := &Raster{
		probe: probe, xMM: slices.Clone(xMM), yMM: slices.Clone(yMM),
		columns: make([]wave.Taps, len(xMM)), rows: make([]wave.Taps, len(yMM)),
		readings: mat.NewDense(len(yMM), len(xMM), nil),
	}
	if r.coherent() {
		r.coupled = make([]complex128, len(xMM)*len(yMM))
	}
	return r
}

// evenRaster reads at the centres of so many rows and columns of cells, which fill a centred square.
func evenRaster(probe Probe, count int, sideMM float64) *Raster {
	axis := make([]float64, count)
	for i := range axis {
		axis[i] = positionOf(i, count, sideMM/float64(count))
	}
	return NewRaster(probe, axis, axis)
}

func (r *Raster) coherent() bool { return r.probe.Kind != ProbeAperture }

func (r *Raster) fit(size int, pitchMM float64) {
	if r.size == size && r.pitchMM == pitchMM {
		return
	}
	if r.size, r.pitchMM, r.sensor = size, pitchMM, nil; len(r.re) != r.size {
		r.re, r.im = make([]float32, r.size), make([]float32, r.size)
	}
	r.from, r.to = r.size, 0
	for i, x := range r.xMM {
		r.probe.place(&r.columns[i], x, r.size, r.pitchMM)
		r.from, r.to = min(r.from, r.columns[i].First), max(r.to, r.columns[i].End())
	}
	for i, y := range r.yMM {
		r.probe.place(&r.rows[i], y, r.size, r.pitchMM)
	}
}

func (r *Raster) sensorFor(size int, pitchMM float64) *wave.Sensor {
	if r.fit(size, pitchMM); r.sensor == nil {
		r.sensor = wave.NewSensor(size, r.columns, r.rows, r.coherent())
	}
	return r.sensor
}

// of and seedOf are Read and Seed, but take a nil raster for the pixels of the image.
func (r *Raster) of(out *Output) *mat.Dense {
	if r == nil {
		return out.Image()
	}
	return r.Read(&out.Field)
}

func (r *Raster) seedOf(out *Output, slope *mat.Dense) *Field {
	if r == nil {
		return out.ImageSeed(slope)
	}
	return r.Seed(out, slope)
}

// Read returns the probe's readings, [y, x]. They last until the next Read.
func (r *Raster) Read(f *Field) *mat.Dense {
	r.fit(f.Size(), f.PitchMM)
	for row, along := range r.rows {
		r.sumRows(f, along)
		readings := r.readings.RawRowView(row)
		for column, across := range r.columns {
			var re, im float64
			for i, w := range across.Weights {
				re, im = re+w*float64(r.re[across.First+i]), im+w*float64(r.im[across.First+i])
			}
			if readings[column] = re; r.coherent() {
				readings[column], r.coupled[row*len(r.columns)+column] = re*re+im*im, complex(re, im)
			}
		}
	}
	return r.readings
}

// sumRows leaves the weighted sum of the field's rows in re and im or, for an aperture, of its intensity in re.
func (r *Raster) sumRows(f *Field, along wave.Taps) {
	clear(r.re[r.from:r.to])
	clear(r.im[r.from:r.to])
	for j, weight := range along.Weights {
		w := float32(weight)
		for x := r.from; x < r.to && w != 0; {
			re, im := f.samples.Run(along.First+j, x, r.to)
			sumRe, sumIm, im := r.re[x:][:len(re)], r.im[x:][:len(re)], im[:len(re)]
			if r.coherent() {
				for i := range re {
					sumRe[i] += w * re[i]
					sumIm[i] += w * im[i]
				}
			} else {
				for i := range re {
					sumRe[i] += w * (re[i]*re[i] + im[i]*im[i])
				}
			}
			x += len(re)
		}
	}
}

// Seed turns the slope of a loss with respect to each reading of the latest Read, which was of out,
// into the seed for backpropagation.
func (r *Raster) Seed(out *Output, slope *mat.Dense) *Field {
	out.seed.samples.Clear()
	for row, along := range r.rows {
		clear(r.re)
		clear(r.im)
		for column, across := range r.columns {
			share := complex(2*slope.At(row, column), 0)
			if r.coherent() {
				share *= r.coupled[row*len(r.columns)+column]
			}
			for i, w := range across.Weights {
				r.re[across.First+i] += float32(w * real(share))
				r.im[across.First+i] += float32(w * imag(share))
			}
		}
		r.spreadRows(out, along)
	}
	return out.seed
}

// spreadRows is the adjoint of sumRows.
func (r *Raster) spreadRows(out *Output, along wave.Taps) {
	for j, weight := range along.Weights {
		w := float32(weight)
		for x := r.from; x < r.to && w != 0; {
			re, im := out.seed.samples.Run(along.First+j, x, r.to)
			shareRe, shareIm, im := r.re[x:][:len(re)], r.im[x:][:len(re)], im[:len(re)]
			if r.coherent() {
				for i := range re {
					re[i] += w * shareRe[i]
					im[i] += w * shareIm[i]
				}
			} else {
				fieldRe, fieldIm := out.samples.Run(along.First+j, x, r.to)
				for i := range re {
					re[i] += w * shareRe[i] * fieldRe[i]
					im[i] += w * shareRe[i] * fieldIm[i]
				}
			}
			x += len(re)
		}
	}
}

// A Reader reads fields through a probe at one point at a time. It belongs to one goroutine.
type Reader struct{ raster *Raster }

// NewReader returns a reader for a probe that has passed its Check.
func NewReader(probe Probe) Reader { return Reader{NewRaster(probe, []float64{0}, []float64{0})} }

// At returns the probe's reading at a point, and 0 beyond the field.
func (r Reader) At(f *Field, xMM, yMM float64) float64 {
	r.raster.xMM[0], r.raster.yMM[0], r.raster.size = xMM, yMM, 0
	return r.raster.Read(f).At(0, 0)
}
