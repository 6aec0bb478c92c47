// Package ndarray reads and writes NumPy's .npy and .npz files as float64 arrays of any shape.
package ndarray

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Array holds real or complex values in row-major order. A scalar has an empty Shape.
type Array struct {
	Shape []int
	Data  []float64
	Imag  []float64 // nil for a real array

	compress, single bool // how it is written
}

// Narrowed returns the array marked to be written small: compressed and, if that loses nothing, as float32.
func (a Array) Narrowed() Array {
	a.compress = true
	a.single = !slices.ContainsFunc(a.Data, func(v float64) bool { return float64(float32(v)) != v })
	return a
}

// Vector wraps values as a one-dimensional array.
func Vector(values []float64) Array { return Array{Shape: []int{len(values)}, Data: values} }

// Scalar wraps one value.
func Scalar(value float64) Array { return Array{Data: []float64{value}} }

// Matrix copies m into a two-dimensional array.
func Matrix(m *mat.Dense) Array {
	a := Stack([]*mat.Dense{m})
	a.Shape = a.Shape[1:]
	return a
}

// Stack copies one or more matrices of one size into a three-dimensional array.
func Stack(planes []*mat.Dense) Array {
	rows, cols := planes[0].Dims()
	a := Array{Shape: []int{len(planes), rows, cols}, Data: make([]float64, 0, len(planes)*rows*cols)}
	for _, plane := range planes {
		for y := range rows {
			a.Data = append(a.Data, plane.RawRowView(y)...)
		}
	}
	return a
}

// Planes views a real [y, x] or [n, y, x] array as matrices.
func (a Array) Planes() ([]*mat.Dense, error) {
	if a.Imag != nil {
		return nil, errors.New("the array is complex; save real values")
	}
	if len(a.Shape) < 2 || len(a.Shape) > 3 || len(a.Data) == 0 {
		return nil, fmt.Errorf("the array has shape %v; it must be [y, x] or [n, y, x]", a.Shape)
	}
	rows, cols := a.Shape[len(a.Shape)-2], a.Shape[len(a.Shape)-1]
	planes := make([]*mat.Dense, len(a.Data)/(rows*cols))
	for i := range planes {
		planes[i] = mat.NewDense(rows, cols, a.Data[i*rows*cols:(i+1)*rows*cols])
	}
	return planes, nil
}
