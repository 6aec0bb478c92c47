package calibrate

import (
	"math"
	"sort"

	"github.com/thzlab/thzlab/scan"
)

// windowBlurs is the half-width of the fit around a grid point, in units of the allowed blur.
const windowBlurs = 4

// powerAlong sets dst to the power at each x of a swept row. Each sample is made linear first, as a mean of
// logarithms reads low. It returns the mean factor by which that lowered the variance of one sample.
func (l Lag) powerAlong(dst, xMM []float64, sweep *scan.Sweep, blurMM float64, convert converter, gain float64) (noiseGain float64) {
	n := len(sweep.Volts)
	places, powers := make([]float64, n), make([]float64, n)
	for i, volts := range sweep.Volts {
		slot := i
		if sweep.Move.ToMM < sweep.Move.FromMM {
			slot = n - 1 - i
		}
		places[slot] = l.position(sweep.Move, sweep.FirstS+float64(i)/sweep.RateHz)
		powers[slot], _ = convert.power(volts)
	}
	// Beyond the row's ends the other stage is already stepping.
	first, last, half := xMM[0]-blurMM, xMM[len(xMM)-1]+blurMM, windowBlurs*blurMM
	for i, x := range xMM {
		from, to := sort.SearchFloat64s(places, max(x-half, first)), sort.SearchFloat64s(places, min(x+half, last))
		power, variance := fitParabola(places[from:to], powers[from:to], x, half)
		if variance <= 1 && power > 0 && !math.IsNaN(dst[i]) {
			dst[i] = gain * power
		} else { // too few samples, or a deep null: the nearest samples, already in dst, are better
			variance = 1
		}
		noiseGain += variance / float64(len(xMM))
	}
	return noiseGain
}

// fitParabola returns the value at centre of a weighted least-squares parabola, which averages noise without
// flattening peaks, and that value's variance for samples of unit variance.
func fitParabola(places, values []float64, centre, half float64) (value, variance float64) {
	if len(places) < 3 {
		return 0, math.Inf(1)
	}
	var s [5]float64
	for _, x := range places {
		u := (x - centre) / half
		for k, term := 0, 1-u*u; k < len(s); k, term = k+1, term*u {
			s[k] += term
		}
	}
	// The first row of the inverse of the normal matrix.
	c0, c1, c2 := s[2]*s[4]-s[3]*s[3], s[2]*s[3]-s[1]*s[4], s[1]*s[3]-s[2]*s[2]
	determinant := s[0]*c0 + s[1]*c1 + s[2]*c2
	for i, x := range places {
		u := (x - centre) / half
		weight := (1 - u*u) * (c0 + c1*u + c2*u*u) / determinant
		value += weight * values[i]
		variance += weight * weight
	}
	return value, variance
}
