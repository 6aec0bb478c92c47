package foreign

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/ndarray"
)

func fromNPY(data []byte, o Options) (*raster, error) {
	array, err := ndarray.DecodeNPY(data)
	if err != nil {
		return nil, err
	}
	return fromLoneArray(array, o)
}

// fromLoneArray reads a matrix, a stack of matrices, or a list of points with one to a row or to a column.
func fromLoneArray(array ndarray.Array, o Options) (*raster, error) {
	const mostColumns = 64 // a wider array is a matrix, unless a flag says otherwise
	if len(array.Shape) == 2 && array.Imag == nil && len(array.Data) > 0 && (slices.Min(array.Shape) <= mostColumns || o.Layout == "points" || o.namesColumns()) {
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
		array.Imag = r.imag.values
		if len(array.Imag) != len(array.Data) {
			return nil, fmt.Errorf("%q and %q differ in size; check --real and --imag", r.real.name, r.imag.name)
		}
	}
	result, err := fromArrays(array, r, o)
	if err != nil {
		return nil, err
	}
	result.unitX, result.unitY = r.x.unit, r.y.unit
	if array.Imag == nil {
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
		return nil, fmt.Errorf("choose the readings with --value, and their coordinates with --x and --y, from %v", all)
	}
	o.Value = ""
	r, err := fromLoneArray(archive.Arrays[found[0].name], o)
	if err == nil && r.scale == "" {
		r.scale = found[0].scale()
	}
	return r, err
}
