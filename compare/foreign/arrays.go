package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/datafile"
	"github.com/thzlab/thzlab/internal/ndarray"
)

// fromArrays treats a file's arrays as columns, which are either all of one size, or two axes and a matrix, or one array alone.
func fromArrays(file datafile.File, o Options) (r *raster, err error) {
	if _, isModel := file.Arrays["format_version"]; isModel && file.Texts["design"] != "" {
		return nil, errors.New("this is one of thzlab's models, and not a scan; give the scan, and name the model with Options.Model")
	}
	var all columns
	var remarks []string
	for _, name := range slices.Sorted(maps.Keys(file.Arrays)) {
		if array := file.Arrays[name]; len(array.Data) > 1 {
			all = append(all, &column{label: parseLabel(name), number: len(all) + 1, name: name, isArray: true, values: array.Data, imag: array.Imag})
		} else {
			remarks = append(remarks, name)
		}
	}
	_, exported := file.Arrays["simulated"]
	for _, name := range slices.Sorted(maps.Keys(file.Texts)) {
		if !exported { // thzlab's own texts name the object and the scan
			remarks = append(remarks, name+": "+file.Texts[name])
		}
	}
	axes := all.where(func(c *column) bool { return c.isAxis("x") || c.isAxis("y") })
	matrices := all.where(func(c *column) bool { return len(file.Arrays[c.name].Squeezed().Shape) > 1 })
	if _, err := strconv.Atoi(o.X); err == nil && len(matrices) == 1 && len(axes) < 2 { // the numbers are those of its columns
		all = matrices
	}
	switch {
	case len(all) == 0:
		return nil, fmt.Errorf("found only single numbers, %.40q", remarks[:1])
	case len(all) == 1 || o.X+o.Y == "" && len(axes) < 2:
		r, err = fromArrayWithoutAxes(file, all, remarks, o)
	default:
		r, err = fromArraysWithAxes(file, all, remarks, o)
	}
	if err != nil {
		return nil, err
	}
	r.exported, r.Simulated = exported, slices.Equal(file.Arrays["simulated"].Data, []float64{1})
	if z := file.Arrays["z_mm"].Data; len(z) == 1 && r.planes.count == 1 {
		r.planes.along = &column{label: parseLabel("z_mm"), name: "z_mm", isArray: true, values: z}
	}
	return r, nil
}

func fromArraysWithAxes(file datafile.File, all columns, remarks []string, o Options) (*raster, error) {
	roles, err := assignRoles(all, o)
	if err != nil {
		return nil, err
	}
	reading := cmp.Or(roles.value, roles.real)
	n := len(reading.values)
	if roles.imag != nil && len(roles.imag.values) != n {
		return nil, fmt.Errorf("%v and %v differ in size; check Options.Real and Options.Imag", roles.real, roles.imag)
	}
	along := roles.plane
	if along != nil && len(along.values) != n {
		roles.plane = nil
	}
	if len(roles.x.values) == n && len(roles.y.values) == n {
		if roles.plane == nil && o.PlaneColumn != "" {
			return nil, o.refuse("there is not one plane for each reading", "PlaneColumn")
		}
		return roles.fromPoints(remarks, o)
	}
	if o.Layout == layoutPoints {
		return nil, fmt.Errorf("%v and %v do not have a value for each reading; leave out Options.Layout", roles.x, roles.y)
	}
	r, values := roles.raster(remarks)
	r.XMM, r.YMM = roles.x.values, roles.y.values
	array := ndarray.Array{Shape: file.Arrays[reading.name].Shape, Data: values}
	rows, columns := len(r.YMM), len(r.XMM)
	stack, upright := file.Kind.Stack(array, rows, columns)
	if !upright {
		var lying bool
		if stack, lying = file.Kind.Stack(array, columns, rows); !lying {
			return nil, fmt.Errorf("%v has the shape %v, which does not fit axes of %d and %d; choose the arrays with Options.X, Options.Y and Options.Value",
				reading, stack.Shape, columns, rows)
		}
	}
	if !upright {
		stack = stack.Gather([]int{stack.Shape[0], rows, columns}, []int{rows * columns, 1, rows}, 0)
	}
	if along != nil && len(along.values) == stack.Shape[0] {
		o.PlaneColumn = "" // it has its effect here, and a matrix would refuse it
	} else {
		along = nil
	}
	r.planes = planesOf(stack, o)
	r.planes.along = along
	return r, nil
}

// planesOf reads a stack of matrices.
func planesOf(stack ndarray.Array, o Options) planes {
	rows, columns := stack.Shape[1], stack.Shape[2]
	return planes{count: stack.Shape[0], read: func(r *raster, index int) error {
		r.Values = mat.NewDense(rows, columns, stack.Data[index*rows*columns:][:rows*columns])
		return r.finishMatrix(o)
	}}
}

// fromArrayWithoutAxes reads a matrix, a stack of matrices, or a list of points with one to a row or to a column.
func fromArrayWithoutAxes(file datafile.File, all columns, remarks []string, o Options) (*raster, error) {
	shapeOf := func(c *column) []int { return file.Arrays[c.name].Squeezed().Shape }
	found := all.prefer(func(c *column) bool { return len(shapeOf(c)) > 1 }).
		prefer(func(c *column) bool { return c.name == o.Value }).
		prefer(func(c *column) bool { return c.isPower() })
	c, shape := found[0], shapeOf(found[0])
	if len(found) > 1 || len(all) > 1 && (len(shape) == 1 || o.Value != "" && o.Value != c.name) {
		return nil, fmt.Errorf("choose the readings with Options.Value, and their coordinates with Options.X and Options.Y, from %v", all)
	}
	if len(shape) < 2 || len(shape) > 3 {
		return nil, fmt.Errorf("the array has the shape %v; it must be [y, x], a stack of such, or a list of points", shape)
	}
	if o.Value == c.name {
		o.Value = ""
	}
	if list := columnsOfArray(c, shape, o); list != nil && holdsPoints(list, o) {
		return fromPoints(list, append(remarks, c.name), o)
	}
	if len(all) > 1 && o.StepMM == 0 {
		return nil, fmt.Errorf("no arrays are named x and y; choose the axes from %v with Options.X and Options.Y, or give the pitch with Options.StepMM", all)
	}
	if err := o.refuse(asMatrix, "X", "Y", "Value", "Real"); err != nil {
		return nil, err
	}
	r := &raster{reading: c.label, isField: c.imag != nil, remarks: remarks}
	if c.name != "" {
		r.note("readings from %v", c)
	}
	// Without axes to go by, the planes of a stack are its square sides, or else those that its program usually takes.
	plane := shape[len(shape)-2:]
	if firstSquare, lastSquare := shape[0] == shape[1], plane[0] == plane[1]; !lastSquare && (firstSquare || file.Kind == datafile.MATLAB) {
		plane = shape[:2]
	}
	stack, _ := file.Kind.Stack(ndarray.Array{Shape: shape, Data: c.magnitudes()}, plane[0], plane[1]) // the sides are its own
	r.planes = planesOf(stack, o)
	return r, nil
}

// columnsOfArray cuts a narrow array into columns, or returns nil.
func columnsOfArray(c *column, shape []int, o Options) (list columns) {
	const mostColumns = 64 // a wider array is a matrix, unless an option says otherwise
	if len(shape) != 2 || c.imag != nil || slices.Min(shape) > mostColumns && o.Layout != layoutPoints && !o.namesColumns() {
		return nil
	}
	var byColumn mat.Matrix = mat.NewDense(shape[0], shape[1], c.values)
	if shape[0] < shape[1] {
		byColumn = byColumn.T()
	}
	for i := range slices.Min(shape) {
		list = append(list, &column{number: i + 1, values: mat.Col(nil, i, byColumn)})
	}
	return list
}
