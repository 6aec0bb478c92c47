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

// Squeezed returns the array without its axes of length 1.
func (a Array) Squeezed() Array {
	a.Shape = slices.DeleteFunc(slices.Clone(a.Shape), func(n int) bool { return n == 1 })
	return a
}

// FromColumnMajor reorders values that were stored with the first index changing fastest, as Fortran and MATLAB do.
func (a Array) FromColumnMajor() Array {
	strides, stride := make([]int, len(a.Shape)), 1
	for i, n := range a.Shape {
		strides[i], stride = stride, stride*n
	}
	return a.Gather(a.Shape, strides, 0)
}

// LastAxisFirst turns [y, x, n] into [n, y, x].
func (a Array) LastAxisFirst() Array {
	rows, columns, planes := a.Shape[0], a.Shape[1], a.Shape[2]
	return a.Gather([]int{planes, rows, columns}, []int{1, columns * planes, planes}, 0)
}

// Gather copies the view that starts at offset and moves by one stride along each axis. The view must lie within the array.
func (a Array) Gather(shape, strides []int, offset int) Array {
	count := 1
	for _, n := range shape {
		count *= n
	}
	view := Array{Shape: shape, Data: make([]float64, count)}
	if a.Imag != nil {
		view.Imag = make([]float64, count)
	}
	index := make([]int, len(shape))
	for i := range count {
		view.Data[i] = a.Data[offset]
		if a.Imag != nil {
			view.Imag[i] = a.Imag[offset]
		}
		for axis := len(shape) - 1; axis >= 0; axis-- {
			index[axis]++
			offset += strides[axis]
			if index[axis] < shape[axis] {
				break
			}
			index[axis], offset = 0, offset-shape[axis]*strides[axis]
		}
	}
	return view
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
