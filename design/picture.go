package design

import (
	"bytes"
	"fmt"
	"image/color"
	"image/png"
	"math"

	"gonum.org/v1/gonum/mat"
)

// MaxPicturePixels is the most pixels on a side of a PNG.
const MaxPicturePixels = 8192

// DecodePNG returns a picture's brightness from 0 to 1. Transparent pixels are dark.
func DecodePNG(data []byte) (*mat.Dense, error) {
	config, err := png.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if max(config.Width, config.Height) > MaxPicturePixels {
		return nil, fmt.Errorf("the picture is %d x %d; the limit is %d pixels a side", config.Width, config.Height, MaxPicturePixels)
	}
	picture, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	m := mat.NewDense(config.Height, config.Width, nil)
	m.Apply(func(y, x int, _ float64) float64 {
		return float64(color.Gray16Model.Convert(picture.At(x, y)).(color.Gray16).Y) / math.MaxUint16
	}, m)
	return m, nil
}

// A Resizer fits pictures of one size to a square: it shrinks by the mean of the pixels that each new one touches,
// and enlarges bilinearly, as PyTorch's "area" and "bilinear" modes do. A picture that is not square is centred on black.
type Resizer struct {
	rows, columns []taps
	line          []float64
}

// NewResizer returns a resizer from rows x columns to size x size. It belongs to one goroutine.
func NewResizer(rows, columns, size int) *Resizer {
	side := max(rows, columns)
	return &Resizer{resizeTaps(rows, side, size), resizeTaps(columns, side, size), make([]float64, columns)}
}

// resizeTaps serves an axis of n pixels, centred in side.
func resizeTaps(n, side, size int) []taps {
	all, margin := make([]taps, size), (side-n)/2
	for i := range all {
		add := func(pixel int, weight float64) {
			if pixel -= margin; pixel >= 0 && pixel < n {
				if all[i].weights == nil {
					all[i].first = pixel
				}
				all[i].weights = append(all[i].weights, weight)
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
	for y, along := range r.rows {
		clear(r.line)
		for j, w := range along.weights {
			for x, v := range picture.RawRowView(along.first + j) {
				r.line[x] += w * v
			}
		}
		row := dst.RawRowView(y)
		for x, across := range r.columns {
			sum := 0.0
			for i, w := range across.weights {
				sum += w * r.line[across.first+i]
			}
			row[x] = sum
		}
	}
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
