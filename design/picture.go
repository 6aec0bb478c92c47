package design

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/wave"
)

// A Resizer fits pictures of one size to a square: it shrinks by the mean of the pixels that each new one touches,
// and enlarges bilinearly, as PyTorch's "area" and "bilinear" modes do. A picture that is not square is centred on black.
type Resizer struct {
	rows, columns []wave.Taps
	across        *mat.Dense // the picture, resized along its rows only
}

// NewResizer returns a resizer from rows x columns to size x size. It belongs to one goroutine.
func NewResizer(rows, columns, size int) *Resizer {
	side := max(rows, columns)
	return &Resizer{resizeTaps(rows, side, size), resizeTaps(columns, side, size), mat.NewDense(rows, size, nil)}
}

// resizeTaps serves an axis of n pixels, centred in side.
func resizeTaps(n, side, size int) []wave.Taps {
	all, margin := make([]wave.Taps, size), (side-n)/2
	for i := range all {
		add := func(pixel int, weight float64) {
			if pixel -= margin; pixel >= 0 && pixel < n {
				if all[i].Weights == nil {
					all[i].First = pixel
				}
				all[i].Weights = append(all[i].Weights, weight)
			}
		}
		if size <= side {
			first, end := i*side/size, ((i+1)*side+size-1)/size
			for pixel := first; pixel < end; pixel++ {
				add(pixel, 1/float64(end-first))
			}
			continue
		}
		at := min(max((float64(i)+0.5)*float64(side)/float64(size)-0.5, 0), float64(side-1))
		add(int(at), 1-(at-math.Floor(at)))
		add(int(at)+1, at-math.Floor(at))
	}
	return all
}

// Resize fills dst from a picture.
func (r *Resizer) Resize(dst, picture *mat.Dense) {
	for y := range r.across.RawMatrix().Rows {
		from, to := picture.RawRowView(y), r.across.RawRowView(y)
		for x, t := range r.columns {
			sum := 0.0
			for i, w := range t.Weights {
				sum += w * from[t.First+i]
			}
			to[x] = sum
		}
	}
	for y, t := range r.rows {
		row := dst.RawRowView(y)
		clear(row)
		for i, w := range t.Weights {
			floats.AddScaled(row, w, r.across.RawRowView(t.First+i))
		}
	}
}

// Ideal fills the square dst with what a perfect imager makes of an object: an amplitude object's square, or a phase
// object itself. It allocates only if the two differ in size.
func (in Input) Ideal(dst, object *mat.Dense) *mat.Dense {
	n, _ := object.Dims()
	switch size, _ := dst.Dims(); {
	case size != n:
		NewResizer(n, n, size).Resize(dst, in.Ideal(mat.NewDense(n, n, nil), object))
	case in.Encoding == EncodingPhase:
		dst.Copy(object)
	default:
		dst.MulElem(object, object)
	}
	return dst
}

// Binarize applies the input's threshold, if it has one, to a resized picture.
func (in Input) Binarize(object *mat.Dense) {
	if in.Threshold == 0 {
		return
	}
	for y := range in.Pixels {
		row := object.RawRowView(y)
		for x, v := range row {
			if row[x] = 0; v > in.Threshold+1e-9 { // the margin keeps rounding from deciding a tie
				row[x] = 1
			}
		}
	}
}

// Prepare makes an object from a picture of any size with values from 0 to 1.
func (in Input) Prepare(picture *mat.Dense) *mat.Dense {
	rows, columns := picture.Dims()
	object := mat.NewDense(in.Pixels, in.Pixels, nil)
	NewResizer(rows, columns, in.Pixels).Resize(object, picture)
	in.Binarize(object)
	return object
}
