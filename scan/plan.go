// Package scan plans rasters, acquires them as raw volts, and keeps them in scan folders from which they can be resumed.
package scan

import (
	"errors"
	"fmt"
	"math"

	"github.com/thzlab/thzlab/instruments"
)

// Limits on a plan.
const (
	MaxPoints    = 1 << 24
	MaxRowPoints = 1 << 14
	MaxPatches   = 1 << 12
	MaxRows      = 1 << 16 // of all patches together
)

// Mode is how a row is measured.
type Mode string

// The modes.
const (
	Step Mode = "step" // stop at each point
	Fly  Mode = "fly"  // sweep each row while the lock-in fills its buffer
	// Fastest is Fly on a bench that can, and Step on any other. Prepare decides.
	Fastest Mode = "fastest"
)

// Plan is a list of segments: the rows of its patches, in order.
type Plan struct {
	Mode    Mode   `json:"mode"`
	Patches []Grid `json:"patches"`
	OneWay  bool   `json:"one_way,omitempty"` // every row towards +x, not a snake
	// Flipped has the first row of a snake run towards -x. Prepare sets it, where that saves travel.
	Flipped bool `json:"flipped,omitempty"`
}

// Grid is a regular raster in design coordinates.
type Grid struct {
	XMM     float64 `json:"x_mm"` // of the first column
	YMM     float64 `json:"y_mm"` // of the first row
	StepMM  float64 `json:"step_mm"`
	Columns int     `json:"columns"`
	Rows    int     `json:"rows"`
}

// Centred returns the smallest grid about a centre that covers a width and a height.
func Centred(centre instruments.Point, widthMM, heightMM, stepMM float64) (Grid, error) {
	if !(stepMM > 0 && widthMM >= 0 && heightMM >= 0) || math.IsInf(widthMM+heightMM+stepMM, 0) {
		return Grid{}, fmt.Errorf("cannot scan %g x %g mm in steps of %g mm; give a positive size and step", widthMM, heightMM, stepMM)
	}
	count := func(mm float64) int { return int(min(math.Ceil(mm/stepMM-1e-9), MaxPoints)) + 1 }
	g := Grid{StepMM: stepMM, Columns: count(widthMM), Rows: count(heightMM)}
	g.XMM = centre.XMM - stepMM*float64(g.Columns-1)/2
	g.YMM = centre.YMM - stepMM*float64(g.Rows-1)/2
	return g, g.validate()
}

// At is the place of a grid point.
func (g Grid) At(row, column int) instruments.Point {
	return instruments.Point{XMM: g.XMM + float64(column)*g.StepMM, YMM: g.YMM + float64(row)*g.StepMM}
}

// Axes returns the x of each column and the y of each row.
func (g Grid) Axes() (xMM, yMM []float64) {
	for column := range g.Columns {
		xMM = append(xMM, g.At(0, column).XMM)
	}
	for row := range g.Rows {
		yMM = append(yMM, g.At(row, 0).YMM)
	}
	return xMM, yMM
}

func (g Grid) validate() error {
	if g.Columns < 1 || g.Rows < 1 || g.Columns > MaxRowPoints || g.Rows > MaxRowPoints {
		return fmt.Errorf("a grid has 1 to %d points a side, not %d x %d; change its size or step", MaxRowPoints, g.Columns, g.Rows)
	}
	if !(math.Abs(g.XMM) < 1e6 && math.Abs(g.YMM) < 1e6 && g.StepMM >= 1e-3 && g.StepMM < 1e6) {
		return fmt.Errorf("a grid from (%g, %g) mm in steps of %g mm cannot be scanned; give a finite place and a step of at least 0.001 mm",
			g.XMM, g.YMM, g.StepMM)
	}
	return nil
}

// Validate checks the plan by itself, apart from any bench.
func (p Plan) Validate() error {
	if p.Mode != Step && p.Mode != Fly {
		return fmt.Errorf("no scan mode %q; use step or fly", p.Mode)
	}
	if len(p.Patches) == 0 || len(p.Patches) > MaxPatches {
		return fmt.Errorf("a plan has 1 to %d patches, not %d", MaxPatches, len(p.Patches))
	}
	rows := 0
	for _, g := range p.Patches {
		if err := g.validate(); err != nil {
			return err
		}
		if rows += g.Rows; rows > MaxRows {
			return fmt.Errorf("a plan has at most %d rows in all its patches; split it into several scans", MaxRows)
		}
		if p.Mode == Fly && g.Columns < 2 {
			return errors.New("a fly scan needs rows of at least two points; use step mode")
		}
	}
	if p.Points() > MaxPoints {
		return fmt.Errorf("a plan has at most %d points, not %d; take a larger step", MaxPoints, p.Points())
	}
	return nil
}

// Points counts the plan's grid points.
func (p Plan) Points() int {
	points := 0
	for _, g := range p.Patches {
		points += g.Rows * g.Columns
	}
	return points
}

// Segment is one row of a patch: the unit that is swept, doubted and repeated.
type Segment struct {
	Grid       Grid
	Patch, Row int
	Reversed   bool // measured towards -x
}

// Segments lists the rows in the order in which they are measured.
func (p Plan) Segments() []Segment {
	var segments []Segment
	for patch, g := range p.Patches {
		for row := range g.Rows {
			segments = append(segments, Segment{g, patch, row, !p.OneWay && (row%2 == 1) != p.Flipped})
		}
	}
	return segments
}

// Column converts between the order of measurement and the column, either way.
func (s Segment) Column(nth int) int {
	if s.Reversed {
		return s.Grid.Columns - 1 - nth
	}
	return nth
}

// At is the place of the nth point to be measured.
func (s Segment) At(nth int) instruments.Point { return s.Grid.At(s.Row, s.Column(nth)) }
