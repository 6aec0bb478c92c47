package design

import (
	"slices"

	"gonum.org/v1/gonum/mat"
)

// A Raster reads fields through a probe at every pair of an x and a y. It belongs to one goroutine.
type Raster struct {
	probe         Probe
	xMM, yMM      []float64
	size          int
	pitchMM       float64
	columns, rows []taps
	from, to      int       // the columns of samples in reach
	re, im        []float32 // one row's worth, summed along y
	coupled       []complex128
	readings      *mat.Dense
}

// NewRaster returns a raster on axes that are not empty. The probe must have passed its Check.
func NewRaster(probe Probe, xMM, yMM []float64) *Raster {
	return &Raster{
		probe: probe, xMM: slices.Clone(xMM), yMM: slices.Clone(yMM),
		columns: make([]taps, len(xMM)), rows: make([]taps, len(yMM)),
		coupled: make([]complex128, len(xMM)*len(yMM)), readings: mat.NewDense(len(yMM), len(xMM), nil),
	}
}

func (r *Raster) coherent() bool { return r.probe.Kind != ProbeAperture }

func (r *Raster) fit(f *Field) {
	if r.size == f.Size() && r.pitchMM == f.PitchMM {
		return
	}
	if r.size, r.pitchMM = f.Size(), f.PitchMM; len(r.re) != r.size {
		r.re, r.im = make([]float32, r.size), make([]float32, r.size)
	}
	r.from, r.to = r.size, 0
	for i, x := range r.xMM {
		r.columns[i].place(r.probe, x, r.size, r.pitchMM)
		r.from, r.to = min(r.from, r.columns[i].first), max(r.to, r.columns[i].end())
	}
	for i, y := range r.yMM {
		r.rows[i].place(r.probe, y, r.size, r.pitchMM)
	}
}

// Read returns the probe's readings, [y, x]. They last until the next Read.
func (r *Raster) Read(f *Field) *mat.Dense {
	r.fit(f)
	for row, along := range r.rows {
		r.sumRows(f, along)
		readings := r.readings.RawRowView(row)
		for column, across := range r.columns {
			var re, im float64
			for i, w := range across.weights {
				re, im = re+w*float64(r.re[across.first+i]), im+w*float64(r.im[across.first+i])
			}
			if readings[column] = re; r.coherent() {
				readings[column], r.coupled[row*len(r.columns)+column] = re*re+im*im, complex(re, im)
			}
		}
	}
	return r.readings
}

// sumRows leaves the weighted sum of the field's rows in re and im or, for an aperture, of its intensity in re.
func (r *Raster) sumRows(f *Field, along taps) {
	clear(r.re[r.from:r.to])
	clear(r.im[r.from:r.to])
	for j, weight := range along.weights {
		w := float32(weight)
		for x := r.from; x < r.to && w != 0; {
			re, im := f.samples.Run(along.first+j, x, r.to)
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
			for i, w := range across.weights {
				r.re[across.first+i] += float32(w * real(share))
				r.im[across.first+i] += float32(w * imag(share))
			}
		}
		r.spreadRows(out, along)
	}
	return out.seed
}

// spreadRows is the adjoint of sumRows.
func (r *Raster) spreadRows(out *Output, along taps) {
	for j, weight := range along.weights {
		w := float32(weight)
		for x := r.from; x < r.to && w != 0; {
			re, im := out.seed.samples.Run(along.first+j, x, r.to)
			shareRe, shareIm, im := r.re[x:][:len(re)], r.im[x:][:len(re)], im[:len(re)]
			if r.coherent() {
				for i := range re {
					re[i] += w * shareRe[i]
					im[i] += w * shareIm[i]
				}
			} else {
				fieldRe, fieldIm := out.samples.Run(along.first+j, x, r.to)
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
