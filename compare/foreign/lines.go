package foreign

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Distances from a raster's line, in steps.
const (
	exact      = 0.002 // within the rounding of a file's digits
	nearlyEven = 0.22  // lines that are this close to an even spacing are moved onto it
	sameLine   = 0.3   // coordinates that are closer than this belong to one line
)

// lines are the rows or columns of a raster.
type lines struct {
	places []float64
	bounds []float64 // bounds[i] lies between the points of line i and those of line i+1
}

// index finds a coordinate's line. It looks first at and beside that of the point before, where a scan's next point lies.
func (l lines) index(coordinate float64, before int) int {
	for _, i := range [...]int{before, before + 1, before - 1} {
		if i >= 0 && i < len(l.places) && (i == 0 || l.bounds[i-1] < coordinate) && (i == len(l.bounds) || coordinate <= l.bounds[i]) {
			return i
		}
	}
	return sort.SearchFloat64s(l.bounds, coordinate)
}

// distinct returns the different coordinates, in order. Most scans have few, and a set is then much faster than sorting all.
func distinct(coordinates []float64) []float64 {
	const few = 1 << 15
	seen := map[uint64]bool{} // by their bits, which hash faster
	var found []float64
	for i, coordinate := range coordinates {
		if i > 0 && coordinate == coordinates[i-1] || seen[math.Float64bits(coordinate)] {
			continue
		}
		if len(found) == few {
			found = slices.Clone(coordinates)
			break
		}
		seen[math.Float64bits(coordinate)], found = true, append(found, coordinate)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// findLines groups distinct coordinates that differ only by rounding, jitter or backlash.
func findLines(sorted []float64) (l lines) {
	gaps := make([]float64, len(sorted)-1)
	floats.SubTo(gaps, sorted[1:], sorted[:len(gaps)])
	if len(gaps) == 0 {
		return lines{places: sorted}
	}
	// Most of the span is crossed in real steps, however many tiny gaps the jitter makes.
	slices.Sort(gaps)
	step := stat.Quantile(0.5, stat.Empirical, gaps, gaps)
	start := 0
	for i := range sorted {
		if i+1 == len(sorted) || sorted[i+1]-sorted[i] > sameLine*step {
			l.places = append(l.places, stat.Mean(sorted[start:i+1], nil))
			if start = i + 1; start < len(sorted) {
				l.bounds = append(l.bounds, (sorted[i]+sorted[i+1])/2)
			}
		}
	}
	return l.evened(step)
}

// exactLines takes every distinct coordinate for a line, as an unevenly spaced raster needs.
func exactLines(places []float64) lines {
	return lines{places: places, bounds: slices.Clone(places[:len(places)-1])}
}

// evened moves lines that are nearly evenly spaced onto that spacing, and restores those that are missing.
func (l lines) evened(step float64) lines {
	last := len(l.places) - 1
	numbers := make([]float64, len(l.places))
	for i := range last {
		numbers[i+1] = numbers[i] + max(1, math.Round((l.places[i+1]-l.places[i])/step))
	}
	if last < 1 || !(numbers[last] <= 2*float64(last)) {
		return l
	}
	worst := func(first, step float64) (steps float64) {
		for i, place := range l.places {
			steps = max(steps, math.Abs(place-first-numbers[i]*step)/step)
		}
		return steps
	}
	first, step := l.places[0], (l.places[last]-l.places[0])/numbers[last]
	if worst(first, step) > exact { // the ends are not exact either
		first, step = stat.LinearRegression(numbers, l.places, nil, false)
	}
	if worst(first, step) > nearlyEven {
		return l
	}
	var even lines
	for i := range int(numbers[last]) + 1 {
		even.places = append(even.places, first+float64(i)*step)
		even.bounds = append(even.bounds, first+(float64(i)+0.5)*step)
	}
	even.bounds = even.bounds[:len(even.bounds)-1]
	return even
}
