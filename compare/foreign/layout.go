package foreign

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/table"
	"github.com/thzlab/thzlab/scan"
)

func fromTable(t *table.Table, o Options) (*raster, error) {
	if all := columnsOf(t); holdsPoints(all, o) {
		return fromPoints(all, o)
	}
	planes := blocks(t)
	plane, err := choosePlane(len(planes), o)
	if err != nil {
		return nil, err
	}
	values, x, y := planes[plane].Matrix()
	if x == nil {
		if err := planes[plane].CheckPlainMatrix(); err != nil {
			return nil, err
		}
	} else if (&column{values: x}).counts() && (&column{values: y}).counts() && o.OriginMM == [2]float64{} {
		x, y = nil, nil // row and column numbers, as pandas writes them
	}
	return fromMatrix(values, x, y, o)
}

// holdsPoints tells a list of points from a matrix.
func holdsPoints(all columns, o Options) bool {
	if o.Layout != "" {
		return o.Layout == "points"
	}
	if o.namesColumns() || len(all) <= 3 && o.StepMM == 0 {
		return true
	}
	var r roles
	if len(all[0].values) <= len(all) && all[0].name == "" || r.findAxes(&all) != nil {
		return len(all.where(func(c *column) bool { return c.isAxis("y") })) > 0
	}
	if r.x.isAxis("x") && r.y.isAxis("y") {
		return true
	}
	at, err := points{x: r.x.values, y: r.y.values}.place()
	return err == nil && len(at.x.places) > 1 && len(at.y.places) > 1 && at.visited > 2*len(all) && o.StepMM == 0
}

// blocks cuts a table at its breaks if that gives matrices of one size.
func blocks(t *table.Table) []*table.Table {
	const fewestRows = 4
	rows := t.Rows / (len(t.Breaks) + 1)
	for i, row := range append(slices.Clone(t.Breaks), t.Rows) {
		if row != (i+1)*rows || rows < fewestRows {
			return []*table.Table{t}
		}
	}
	var planes []*table.Table
	for top := 0; top < t.Rows; top += rows {
		plane := &table.Table{Names: t.Names, Rows: rows, Columns: slices.Clone(t.Columns)}
		for i, values := range t.Columns {
			if values != nil {
				plane.Columns[i] = values[top : top+rows]
			}
		}
		planes = append(planes, plane)
	}
	return planes
}

func choosePlane(planes int, o Options) (index int, err error) {
	if o.Plane > planes || o.Plane == 0 && planes > 1 {
		return 0, fmt.Errorf("the file holds %d planes; choose one with --plane 1 to %[1]d", planes)
	}
	return max(o.Plane, 1) - 1, nil
}

// fromMatrix takes values [y, x] with their axes, or with nil for both.
func fromMatrix(values *mat.Dense, x, y []float64, o Options) (*raster, error) {
	rows, cols := values.Dims()
	switch {
	case rows < 2 || cols < 2:
		return nil, fmt.Errorf("%d x %d values are a line and not an image; check --layout", cols, rows)
	case rows*cols > scan.MaxPoints:
		return nil, fmt.Errorf("the matrix has %d points; the limit is %d", rows*cols, scan.MaxPoints)
	}
	r := &raster{Table: scan.Table{XMM: slices.Clone(x), YMM: slices.Clone(y), Values: values}}
	if x != nil && o.StepMM == 0 {
		r.note("a matrix with its axes")
		return r, nil
	}
	step := o.StepMM
	if step == 0 && rows == cols && math.Abs(float64(cols-1)-o.FieldMM) < 1e-6 {
		step = 1
	}
	if step == 0 {
		return nil, fmt.Errorf("a matrix of %d x %d values has no axes; give its pitch in mm with --step-mm, or add --layout points if each row is a point", cols, rows)
	}
	if o.Unit != "" {
		return nil, errors.New("--step-mm is in mm; leave out --unit")
	}
	centred := func(n int) []float64 {
		return floats.Span(make([]float64, n), -step*float64(n-1)/2, step*float64(n-1)/2)
	}
	r.XMM, r.YMM = centred(cols), centred(rows)
	r.note("a matrix in steps of %g mm, centred on the axis", step)
	return r, nil
}
