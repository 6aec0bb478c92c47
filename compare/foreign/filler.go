package foreign

import (
	"math"
	"slices"
)

// dropNonReadings replaces by NaN what instruments and aborted scans write in place of a reading, and returns how many there were.
// The values are in the order in which they were taken. In a matrix the filler may start within a line that runs backwards,
// so lineLength is that of its rows; for a list it is 0.
func dropNonReadings(values []float64, lineLength int) (dropped int) {
	const scpiInfinity, scpiNaN, rounding = 9.9e37, 9.91e37, 1e-3
	filler, filled := fillerOf(values, lineLength)
	lowest, next := twoLowest(values)
	marked := slices.Contains([]float64{-999, -9999, -99999}, lowest) && next > lowest/2
	for i, value := range values {
		overflow := math.Abs(value) > (1-rounding)*scpiInfinity && math.Abs(value) < (1+rounding)*scpiNaN
		if filled && value == filler || marked && value == lowest || overflow {
			values[i] = math.NaN()
			dropped++
		}
	}
	return dropped
}

// twoLowest returns the lowest value, and the lowest that differs from it.
func twoLowest(values []float64) (lowest, next float64) {
	lowest, next = math.Inf(1), math.Inf(1)
	for _, value := range values {
		if value < lowest {
			lowest, next = value, lowest
		} else if value > lowest && value < next {
			next = value
		}
	}
	return lowest, next
}

// fillerOf finds the value with which a program filled its array before a scan that was then aborted.
// The readings end in a run of it, and before that they vary and never have it. Zero is so usual that two of it are a run.
func fillerOf(values []float64, lineLength int) (filler float64, found bool) {
	const fewestZeros, fewestOthers, fewestReadings = 2, 4, 8
	filler, end := values[len(values)-1], len(values)
	for end > 0 && values[end-1] == filler {
		end--
	}
	filled, clean := len(values)-end, end
	if filled >= lineLength {
		clean = max(0, end-lineLength)
	}
	if filled < fewestZeros || end < fewestReadings || slices.Contains(values[:clean], filler) {
		return 0, false
	}
	run, longest, changes := 1, 1, 0
	for i := 1; i < clean; i++ {
		if run++; values[i] != values[i-1] {
			run, changes = 1, changes+1
		}
		longest = max(longest, run)
	}
	return filler, 2*changes > clean && (filler == 0 || filled >= max(fewestOthers, 2*longest))
}

// withoutFillerRows leaves out the rows that are not points: those with neither x nor y nor a reading, a first one that labels
// the other columns with numbers, and rows of one number, such as 0, 0, 0, at the end.
func (p points) withoutFillerRows() points {
	last := len(p.x) - 1
	filled := func(i int) bool { return p.x[i] == p.x[last] && p.y[i] == p.x[last] && p.values[i] == p.x[last] }
	end := len(p.x)
	for end > 1 && filled(end-1) {
		end--
	}
	if end == last { // one such row is a point, unless that has been measured already
		end = len(p.x)
		for i := range last {
			if p.x[i] == p.x[last] && p.y[i] == p.y[last] {
				end = last
			}
		}
	}
	nowhere := func(i int) bool {
		return math.IsNaN(p.x[i]) && math.IsNaN(p.y[i]) && (i == 0 || math.IsNaN(p.values[i]))
	}
	if end == len(p.x) && !slices.ContainsFunc(p.x, math.IsNaN) {
		return p
	}
	return p.where(func(i int) bool { return i < end && !nowhere(i) })
}
