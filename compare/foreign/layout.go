package foreign

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/ndarray"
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
	if x != nil && (&column{values: x}).counts() && (&column{values: y}).counts() && o.OriginMM == [2]float64{} {
		x, y = nil, nil // row and column numbers, as pandas writes them
	}
	return fromMatrix(values, x, y, o)
}

// holdsPoints tells a list of points from a matrix.
func holdsPoints(all columns, o Options) bool {
	if o.Layout != "" {
		return o.Layout == "points"
	}
	if o.X+o.Y+o.Value+o.Real+o.PlaneColumn != "" || len(all) <= 3 && o.StepMM == 0 {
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

func fromNPY(data []byte, o Options) (*raster, error) {
	array, err := ndarray.DecodeNPY(data)
	if err != nil {
		return nil, err
	}
	return fromLoneArray(array, o)
}

// fromLoneArray reads a matrix, a stack of matrices, or a list of points with one to a row or to a column.
func fromLoneArray(array ndarray.Array, o Options) (*raster, error) {
	if len(array.Shape) == 2 && array.Imag == nil && len(array.Data) > 0 {
		var list mat.Matrix = mat.NewDense(array.Shape[0], array.Shape[1], array.Data)
		if array.Shape[0] < array.Shape[1] {
			list = list.T()
		}
		_, count := list.Dims()
		all := make(columns, count)
		for i := range all {
			all[i] = &column{number: i + 1, values: mat.Col(nil, i, list)}
		}
		if holdsPoints(all, o) {
			return fromPoints(all, o)
		}
	}
	return fromArray(array, nil, nil, o)
}

func fromArray(array ndarray.Array, x, y []float64, o Options) (*raster, error) {
	scale := ""
	if array.Imag != nil {
		array, scale = ndarray.Array{Shape: array.Shape, Data: magnitudes(array.Data, array.Imag)}, "amplitude"
	}
	planes, err := array.Planes()
	if err != nil {
		return nil, err
	}
	plane, err := choosePlane(len(planes), o)
	if err != nil {
		return nil, err
	}
	values := planes[plane]
	if rows, cols := values.Dims(); x != nil && (rows != len(y) || cols != len(x)) {
		if rows != len(x) || cols != len(y) {
			return nil, fmt.Errorf("%d x %d values do not fit axes of %d and %d; choose the arrays with --x, --y and --value", cols, rows, len(x), len(y))
		}
		values = mat.DenseCopyOf(values.T())
	}
	r, err := fromMatrix(values, x, y, o)
	if err == nil {
		r.scale = scale
	}
	return r, err
}

// fromNPZ treats the arrays as columns, which are either all of one size or two axes and a matrix.
func fromNPZ(data []byte, o Options) (*raster, error) {
	archive, err := ndarray.DecodeNPZ(data)
	if err != nil {
		return nil, err
	}
	var all columns
	for _, name := range slices.Sorted(maps.Keys(archive.Arrays)) {
		if array := archive.Arrays[name]; len(array.Data) > 1 {
			all = append(all, &column{label: parseLabel(name), number: len(all) + 1, name: name, values: array.Data})
		}
	}
	if len(all) == 0 {
		return nil, errors.New("found no array of numbers; if this is a workbook, save the sheet as CSV")
	}
	if o.X+o.Y == "" && len(all.where(func(c *column) bool { return c.isAxis("x") || c.isAxis("y") })) < 2 {
		return fromArrayWithoutAxes(archive, all, o)
	}
	r, err := assignRoles(all, o)
	if err != nil {
		return nil, err
	}
	value := r.value
	if value == nil {
		value = r.real
	}
	array := archive.Arrays[value.name]
	if r.imag != nil {
		if array.Imag = r.imag.values; len(array.Imag) != len(array.Data) {
			return nil, fmt.Errorf("%q and %q differ in size; check --real and --imag", r.real.name, r.imag.name)
		}
	}
	result, err := fromArrays(array, r, o)
	if err != nil {
		return nil, err
	}
	if result.unitX, result.unitY = r.x.unit, r.y.unit; array.Imag == nil {
		result.scale = value.scale()
	}
	result.simulated = slices.Equal(archive.Arrays["simulated"].Data, []float64{1})
	result.notes = []string{fmt.Sprintf("x from %q; y from %q; readings from %q", r.x.name, r.y.name, value.name)}
	return result, nil
}

func fromArrays(array ndarray.Array, r roles, o Options) (*raster, error) {
	n := len(array.Data)
	if len(r.x.values) != n || len(r.y.values) != n {
		return fromArray(array, r.x.values, r.y.values, o)
	}
	list := columns{{number: 1, values: r.x.values}, {number: 2, values: r.y.values}, {number: 3, values: array.Data}}
	chosen := Options{X: "1", Y: "2", Value: "3", Plane: o.Plane, Repeats: o.Repeats}
	if array.Imag != nil {
		list, chosen.Value, chosen.Real, chosen.Imag = append(list, &column{number: 4, values: array.Imag}), "", "3", "4"
	}
	if r.plane != nil && len(r.plane.values) == n {
		list, chosen.PlaneColumn = append(list, &column{number: 5, name: r.plane.name, values: r.plane.values}), "5"
	}
	return fromPoints(list, chosen)
}

func fromArrayWithoutAxes(archive ndarray.Archive, all columns, o Options) (*raster, error) {
	found := all.prefer(func(c *column) bool { return len(archive.Arrays[c.name].Shape) > 1 }).
		prefer(func(c *column) bool { return c.name == o.Value }).
		prefer(func(c *column) bool { return c.isPower() })
	if len(found) > 1 || o.Value != "" && found[0].name != o.Value {
		return nil, fmt.Errorf("choose the readings with --value, and their coordinates with --x and --y, from %s", strings.Join(slices.Sorted(maps.Keys(archive.Arrays)), ", "))
	}
	o.Value = ""
	r, err := fromLoneArray(archive.Arrays[found[0].name], o)
	if err == nil && r.scale == "" {
		r.scale = found[0].scale()
	}
	return r, err
}
