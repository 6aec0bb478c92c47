package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/scan"
)

// placement says in which cell of a raster each point lies.
type placement struct {
	x, y    lines
	cells   []int32
	visits  []int32 // for each cell
	visited int
}

// A raster may have this many cells for each one that was measured.
const sparsest = 3

func (p points) placeOn(x, y lines) (placement, error) {
	cells := len(x.places) * len(y.places)
	at := placement{x: x, y: y}
	if cells > scan.MaxPoints && cells <= sparsest*len(p.x) {
		return at, fmt.Errorf("the raster has %d points; the limit is %d", cells, scan.MaxPoints)
	}
	if cells <= sparsest*len(p.x) {
		at.cells, at.visits = make([]int32, len(p.x)), make([]int32, cells)
		row, column := 0, 0
		for i := range p.x {
			row, column = y.index(p.y[i], row), x.index(p.x[i], column)
			cell := row*len(x.places) + column
			at.cells[i] = int32(cell)
			if at.visits[cell]++; at.visits[cell] == 1 {
				at.visited++
			}
		}
	}
	if cells > sparsest*at.visited {
		return at, fmt.Errorf("the %d points do not lie on a raster: they have %d different x and %d different y; check Options.X and Options.Y",
			len(p.x), len(x.places), len(y.places))
	}
	return at, nil
}

func (p points) place() (placement, error) {
	const farthest = 1e15
	if len(p.x) == 0 {
		return placement{}, errors.New("there are no points")
	}
	for i := range p.x {
		if !(math.Abs(p.x[i])+math.Abs(p.y[i]) < farthest) {
			return placement{}, fmt.Errorf("point %d has no usable x or y; correct or delete it", i+1)
		}
	}
	x, y := distinct(p.x), distinct(p.y)
	if err := cmp.Or(p.checkStrays(p.x, x), p.checkStrays(p.y, y)); err != nil {
		return placement{}, err
	}
	at, err := p.placeOn(findLines(x), findLines(y))
	if err == nil && at.visited < len(p.x) { // grouping may have merged the fine part of an uneven raster
		const nearlyFull = 0.9
		exact, err := p.placeOn(exactLines(x), exactLines(y))
		if err == nil && exact.visited > at.visited && float64(exact.visited) > nearlyFull*float64(len(exact.visits)) {
			return exact, nil
		}
	}
	return at, err
}

// checkStrays names a point that lies far from all but a few others, as a reading at the park position does.
// It takes one coordinate of all points, and its distinct values.
func (p points) checkStrays(coordinates, sorted []float64) error {
	const mostStrays, fewestOthers, far = 3, 16, 3
	var widest, next, middle float64 // of the gaps
	for i := 1; i < len(sorted); i++ {
		if gap := sorted[i] - sorted[i-1]; gap > widest {
			widest, next, middle = gap, widest, sorted[i]-gap/2
		} else {
			next = max(next, gap)
		}
	}
	if next == 0 || widest <= far*next {
		return nil
	}
	var count, example [2]int // below the widest gap, and above it
	for i, coordinate := range coordinates {
		side := 0
		if coordinate > middle {
			side = 1
		}
		if last := example[side]; count[side] == 0 || p.x[i] != p.x[last] || p.y[i] != p.y[last] { // a stage may rest there for long
			count[side], example[side] = count[side]+1, i
		}
	}
	for side, i := range example {
		if count[side] <= mostStrays && count[1-side] >= fewestOthers*count[side] {
			return p.stray(i)
		}
	}
	return nil
}

// checkLonePoints names a point that has a line to itself in the midst of a raster that is otherwise nearly full.
func (p points) checkLonePoints(at placement) error {
	const fewestLines, nearlyFull = 4, 0.7
	width, height := len(at.x.places), len(at.y.places)
	if min(width, height) < fewestLines || at.visited == len(at.visits) || float64(at.visited) < nearlyFull*float64(len(at.visits)) {
		return nil
	}
	inColumn, inRow := make([]int, width), make([]int, height)
	for cell, visits := range at.visits {
		if visits > 0 {
			inColumn[cell%width]++
			inRow[cell/width]++
		}
	}
	lone := func(counts []int, line int) bool { return line > 0 && line < len(counts)-1 && counts[line] == 1 }
	for i, cell := range at.cells {
		if lone(inColumn, int(cell)%width) || lone(inRow, int(cell)/width) {
			return p.stray(i)
		}
	}
	return nil
}

func (p points) stray(i int) error {
	return fmt.Errorf("the point at (%g, %g) lies off the raster of the others, as a park position would; delete it", p.x[i], p.y[i])
}

// grid puts the points on their raster.
func (p points) grid(o Options) (scan.Table, error) {
	at, err := p.place()
	if err == nil {
		err = cmp.Or(p.checkLonePoints(at), p.checkRepeats(at, o))
	}
	if err != nil {
		return scan.Table{}, err
	}
	values := slices.Repeat([]float64{math.NaN()}, len(at.visits))
	seen, averaged := make([]int32, len(values)), make([]int32, len(values))
	for i, cell := range at.cells {
		seen[cell]++
		if math.IsNaN(p.values[i]) || o.Plane > 0 && int(seen[cell]) != o.Plane {
			continue
		}
		averaged[cell]++
		if o.Repeats == "mean" && averaged[cell] > 1 {
			values[cell] += (p.values[i] - values[cell]) / float64(averaged[cell])
		} else {
			values[cell] = p.values[i]
		}
	}
	return scan.Table{XMM: at.x.places, YMM: at.y.places, Values: mat.NewDense(len(at.y.places), len(at.x.places), values)}, nil
}

// checkRepeats refuses different readings of one point, unless an option says which to take.
func (p points) checkRepeats(at placement, o Options) error {
	passes := int(slices.Max(at.visits))
	whole := passes*at.visited == len(p.x)
	switch {
	case o.Plane > passes:
		return fmt.Errorf("there is no plane %d; the file holds %d", o.Plane, passes)
	case o.Plane > 0 && !whole:
		return errors.New("the planes do not have the same points; name the column that tells them apart with Options.PlaneColumn")
	case o.Plane > 0 || o.Repeats != "" || passes == 1:
		return nil
	}
	first := make([]int32, len(at.visits)) // the number from 1 of each cell's first point
	for i, cell := range at.cells {
		if math.IsNaN(p.values[i]) {
			continue
		}
		first[cell] = cmp.Or(first[cell], int32(i+1))
		if p.values[i] == p.values[first[cell]-1] {
			continue
		}
		if whole {
			return fmt.Errorf("every point is there %d times; choose one pass with Options.Plane=1 to %[1]d, or average them with Options.Repeats=mean", passes)
		}
		return fmt.Errorf("the point x = %g, y = %g has different readings; add Options.Repeats=last or Options.Repeats=mean, "+
			"or Options.PlaneColumn if there are several planes", p.x[i], p.y[i])
	}
	return nil
}
