package calibrate

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/mat"
)

// A pixel with less of its area measured than this has no value.
const minCoverage = 0.5

// Resampler takes a raster onto a square grid of design pixels centred on the axis. It interpolates
// linearly and averages over each pixel: the output plane is speckled more finely than a raster,
// so the value at a pixel's centre is a poor guess at its mean. It is safe for concurrent use.
type Resampler struct {
	x, y [][]share // for each pixel along the axis
}

// share is the weight of one row or column of the raster in a pixel.
type share struct {
	index  int
	weight float64
}

// NewResampler prepares for rasters with the given increasing axes.
func NewResampler(xMM, yMM []float64, pixels int, pixelMM float64) *Resampler {
	return &Resampler{x: shares(xMM, pixels, pixelMM), y: shares(yMM, pixels, pixelMM)}
}

// shares integrates each sample's triangle of linear interpolation over each pixel.
func shares(axis []float64, pixels int, pixelMM float64) [][]share {
	all := make([][]share, pixels)
	for p := range all {
		start := (float64(p) - float64(pixels)/2) * pixelMM
		add := func(index int, weight float64) {
			if last := len(all[p]) - 1; last >= 0 && all[p][last].index == index {
				all[p][last].weight += weight
			} else {
				all[p] = append(all[p], share{index, weight})
			}
		}
		for i := max(sort.SearchFloat64s(axis, start)-1, 0); i+1 < len(axis) && axis[i] < start+pixelMM; i++ {
			low, high := max(axis[i], start), min(axis[i+1], start+pixelMM)
			if high > low {
				width, along := (high-low)/pixelMM, ((low+high)/2-axis[i])/(axis[i+1]-axis[i])
				add(i, width*(1-along))
				add(i+1, width*along)
			}
		}
	}
	return all
}

// Resample returns the mean of power [y, x] over each pixel. Points that are NaN are left out, and a
// pixel of which less than half was measured is NaN.
func (r *Resampler) Resample(power *mat.Dense) *mat.Dense {
	image := mat.NewDense(len(r.y), len(r.x), nil)
	for py, rows := range r.y {
		for px, columns := range r.x {
			var sum, coverage float64
			for _, row := range rows {
				values := power.RawRowView(row.index)
				for _, column := range columns {
					if value := values[column.index]; !math.IsNaN(value) {
						weight := row.weight * column.weight
						sum, coverage = sum+weight*value, coverage+weight
					}
				}
			}
			if coverage < minCoverage {
				sum = math.NaN()
			}
			image.Set(py, px, sum/coverage)
		}
	}
	return image
}
