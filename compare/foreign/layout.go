package foreign

import (
	"fmt"
	"math"
	"slices"

	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/table"
)

func fromTable(t *table.Table, o Options) (*raster, error) {
	all := columnsOf(t)
	for i, name := range t.Names {
		for _, axis := range []string{"x", "y"} {
			isAxis := func(c *column) bool { return c.isAxis(axis) }
			if t.Columns[i] == nil && parseLabel(name).isAxis(axis) && len(all.where(isAxis)) == 0 && o.X+o.Y+o.Layout == "" {
				return nil, fmt.Errorf("column %d %.30q holds no plain numbers; keep units out of its cells, or choose others with Options.X and Options.Y",
					i+1, name)
			}
		}
	}
	remarks := t.Remarks
	if len(all.where(func(c *column) bool { return c.isAxis("x") || c.isAxis("y") })) == 0 {
		remarks = slices.Concat(remarks, t.Names) // it may be no header, but a title with as many words
	}
	if readings, length := rowsInBlocks(t, all, o); len(readings) > 0 {
		return fromBlocks(readings, length, remarks, o)
	}
	if holdsPoints(all, o) {
		return fromPoints(all, remarks, o)
	}
	return fromTableOfValues(t, o)
}

// holdsPoints tells a list of points from a matrix.
func holdsPoints(all columns, o Options) bool {
	const fewestInMatrix = 4 // columns
	if o.Layout != "" {
		return o.Layout == layoutPoints
	}
	if o.namesColumns() || len(all) < fewestInMatrix && o.StepMM == 0 {
		return true
	}
	var r roles
	if len(all[0].values) <= len(all) && all[0].name == "" || r.findAxes(&all) != nil {
		return len(all.where(func(c *column) bool { return c.isAxis("y") })) > 0
	}
	return r.x.isAxis("x") && r.y.isAxis("y") || r.rasterPoints() > 2*len(all)
}

// rasterPoints is the number of points that the axes mark out on a raster, or 0 if they are no coordinates.
func (r roles) rasterPoints() int {
	at, err := points{x: r.x.values, y: r.y.values, values: r.x.values}.withoutFillerRows().place()
	if err != nil || len(at.x.places) < 2 || len(at.y.places) < 2 {
		return 0
	}
	return at.visited
}

// blockLength is the number of rows between a table's breaks, or 0 if those are uneven. The last block may be shorter.
func blockLength(t *table.Table) int {
	const fewestRows = 4
	if len(t.Breaks) == 0 || t.Breaks[0] < fewestRows {
		return 0
	}
	for i, row := range t.Breaks {
		if row != (i+1)*t.Breaks[0] {
			return 0
		}
	}
	if t.Rows > (len(t.Breaks)+1)*t.Breaks[0] {
		return 0
	}
	return t.Breaks[0]
}

// rowsInBlocks recognises readings without coordinates, with a block of lines for each row of the raster, as LabVIEW writes when
// it saves a row at a time. It returns the columns that may hold the readings, or nil for any other table.
func rowsInBlocks(t *table.Table, all columns, o Options) (readings columns, length int) {
	const mostChannels = 3
	length = blockLength(t)
	if length == 0 || o.Layout == layoutPoints || o.X+o.Y != "" || len(all.where(func(c *column) bool { return c.isAxis("y") })) > 0 {
		return nil, 0
	}
	readings = all.where(func(c *column) bool { return !c.isTime() && !slices.Equal(c.values[length:], c.values[:t.Rows-length]) })
	if len(readings) > mostChannels && !o.namesColumns() {
		return nil, 0
	}
	var r roles
	if free := all.where(func(c *column) bool { return !c.isTime() }); r.findAxes(&free) == nil && len(free) > 0 && r.rasterPoints() > length {
		return nil, 0
	}
	return readings, length
}

func fromBlocks(free columns, length int, remarks []string, o Options) (*raster, error) {
	var roles roles
	if err := roles.takeChosen(&free, o); err != nil {
		return nil, err
	}
	if err := roles.findValue(free); err != nil {
		return nil, err
	}
	r, values := roles.raster(remarks)
	values = append(values, slices.Repeat([]float64{math.NaN()}, (length-len(values)%length)%length)...)
	r.note("a row from each block of %d lines", length)
	r.planes = planesOf(ndarray.Array{Shape: []int{1, len(values) / length, length}, Data: values}, o)
	return r, nil
}

// fromTableOfValues reads a table that is a matrix, or several with breaks between them.
func fromTableOfValues(t *table.Table, o Options) (*raster, error) {
	if err := o.refuse(asMatrix, "X", "Y", "Value", "Real"); err != nil {
		return nil, err
	}
	rows := blockLength(t)
	if rows == 0 || t.Rows%rows != 0 {
		rows = t.Rows
	}
	read := func(r *raster, index int) error { return r.readBlock(t, index*rows, rows, o) }
	return &raster{remarks: slices.Concat(t.Remarks, t.Names), planes: planes{count: t.Rows / rows, read: read}}, nil
}

// readBlock reads some rows of a table as a matrix.
func (r *raster) readBlock(t *table.Table, first, rows int, o Options) error {
	plane := &table.Table{Names: t.Names, Rows: rows, Columns: make([][]float64, len(t.Columns))}
	values := columnsOf(t).prefer(func(c *column) bool { return c.name != table.Clock })
	for _, c := range values {
		plane.Columns[c.number-1] = c.values[first:][:rows]
	}
	r.Values, r.XMM, r.YMM = plane.Matrix()
	switch corner := parseLabel(plane.Corner()); {
	case r.XMM == nil:
		if err := plane.CheckPlainMatrix(); err != nil {
			return err
		}
		if !slices.ContainsFunc(values, func(c *column) bool { return c.unit != corner.unit }) {
			r.reading.unit = corner.unit
		}
	case millimetres(corner.unit) != 0:
		r.unitX, r.unitY = corner.unit, corner.unit
	case counts(r.XMM) && counts(r.YMM) && o.OriginMM == [2]float64{} && o.Unit == "":
		r.XMM, r.YMM = nil, nil // row and column numbers, as pandas writes them
	}
	return r.finishMatrix(o)
}
