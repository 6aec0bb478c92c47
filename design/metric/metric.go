// Package metric scores an image against a target. Arguments of unequal size are a programmer's
// mistake and panic. No score is ever NaN or infinite, so each can go into JSON.
package metric

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// MaxPSNR is the PSNR, in dB, of identical images.
const MaxPSNR = 300

// Pixels returns m's values row by row, without copying unless m is a slice of a wider matrix.
func Pixels(m *mat.Dense) []float64 {
	raw := m.RawMatrix()
	if raw.Stride != raw.Cols {
		raw = mat.DenseCopyOf(m).RawMatrix()
	}
	return raw.Data[:raw.Rows*raw.Cols]
}

// PCC is Pearson's correlation coefficient, or 0 if either image is uniform. It does not allocate.
func PCC(target, image []float64) float64 {
	mustMatch(target, image)
	if len(target) == 0 {
		return 0
	}
	// Measured from the first pixel, a uniform image is exactly zero rather than rounding error.
	t0, i0, n := target[0], image[0], float64(len(target))
	var meanT, meanI float64
	for k, t := range target {
		meanT += t - t0
		meanI += image[k] - i0
	}
	meanT, meanI = meanT/n, meanI/n
	var tt, ii, ti float64
	for k, t := range target {
		dt, di := t-t0-meanT, image[k]-i0-meanI
		tt, ii, ti = tt+dt*dt, ii+di*di, ti+dt*di
	}
	return cosine(ti, tt, ii)
}

// NMSE is the normalized mean squared error, (1 - cos²(target, image)) / pixels: the error that
// remains between a target of unit norm and the best multiple of the image. It does not allocate.
func NMSE(target, image []float64) float64 {
	mustMatch(target, image)
	c := cosine(floats.Dot(target, image), floats.Dot(target, target), floats.Dot(image, image))
	return (1 - c*c) / float64(max(len(target), 1))
}

// Gain is the factor that brings image closest to target in least squares, or 0 for a dark image.
func Gain(target, image []float64) float64 {
	mustMatch(target, image)
	power := floats.Dot(image, image)
	if power == 0 {
		return 0
	}
	return floats.Dot(target, image) / power
}

// PSNR is the peak signal-to-noise ratio in dB, at most MaxPSNR, for values that span dataRange > 0.
func PSNR(target, image []float64, dataRange float64) float64 {
	mustMatch(target, image)
	rms := floats.Distance(target, image, 2) / math.Sqrt(float64(max(len(target), 1)))
	return min(20*math.Log10(dataRange/rms), MaxPSNR)
}

// SSIM is the mean structural similarity of Wang et al. (2004) for values that span dataRange > 0, with
// scikit-image's defaults: a uniform 7 x 7 window and sample covariances. A smaller image is one window.
func SSIM(target, image *mat.Dense, dataRange float64) float64 {
	rows, cols := target.Dims()
	if r, c := image.Dims(); r != rows || c != cols {
		panic("metric: images differ in size")
	}
	const window = 7
	height, width := min(window, rows), min(window, cols)
	n := float64(height * width)
	c1, c2 := 1e-4*dataRange*dataRange, 9e-4*dataRange*dataRange
	var total float64
	for top := 0; top+height <= rows; top++ {
		for left := 0; left+width <= cols; left++ {
			var t, i, tt, ii, ti float64
			for y := top; y < top+height; y++ {
				a, b := target.RawRowView(y)[left:left+width], image.RawRowView(y)[left:left+width]
				t, i = t+floats.Sum(a), i+floats.Sum(b)
				tt, ii, ti = tt+floats.Dot(a, a), ii+floats.Dot(b, b), ti+floats.Dot(a, b)
			}
			t, i = t/n, i/n
			freedom := max(n-1, 1)
			variances, covariance := (tt+ii-n*(t*t+i*i))/freedom, (ti-n*t*i)/freedom
			total += (2*t*i + c1) * (2*covariance + c2) / ((t*t + i*i + c1) * (variances + c2))
		}
	}
	return total / float64((rows-height+1)*(cols-width+1))
}

func cosine(ab, aa, bb float64) float64 {
	if aa == 0 || bb == 0 {
		return 0
	}
	return max(-1, min(1, ab/math.Sqrt(aa)/math.Sqrt(bb)))
}

func mustMatch(target, image []float64) {
	if len(target) != len(image) {
		panic("metric: images differ in size")
	}
}
