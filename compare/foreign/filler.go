package foreign

import (
	"math"
	"slices"
)

// dropNonReadings replaces by NaN what instruments and aborted scans write in place of a reading, and returns how many there were.
// The values are in the order in which they were taken. In a matrix the filler may start within a line that runs backwards,
// so lineLength is that of its rows; for a list it is 0.
func dropNonReadings(values []float64, lineLength int) (dropped int) {
	const scpiInfinity, scpiNaN = 9.9e37, 9.91e37
	filler, filled := fillerOf(values, lineLength)
	for i, value := range values {
		if size := math.Abs(value); filled && value == filler || size > 0.999*scpiInfinity && size < 1.001*scpiNaN {
			values[i] = math.NaN()
			dropped++
		}
	}
	return dropped
}

// fillerOf finds the value with which a program filled its array before a scan that was then aborted.
// The readings end in a run of it, and before that they vary and never have it.
func fillerOf(values []float64, lineLength int) (filler float64, found bool) {
	const shortestRun, fewestReadings = 4, 8
	filler, end := values[len(values)-1], len(values)
	for end > 0 && values[end-1] == filler {
		end--
	}
	if len(values)-end < max(shortestRun, lineLength) || end < fewestReadings || slices.Contains(values[:max(0, end-lineLength)], filler) {
		return 0, false
	}
	run, changes := 1, 0
	for i := 1; i < end; i++ {
		if run++; values[i] != values[i-1] {
			run, changes = 1, changes+1
		}
		if values[i] != filler && 2*run > len(values)-end {
			return 0, false
		}
	}
	return filler, 2*changes > end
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
