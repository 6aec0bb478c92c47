package ndarray

import (
	"archive/zip"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"

	"codeberg.org/sbinet/npyio/npy"
)

// Write saves the archive as an .npz file; equal content gives equal bytes.
func (a Archive) Write(w io.Writer) error {
	entries := map[string]any{}
	for name, array := range a.Arrays {
		entries[name] = array.nested()
	}
	for name, text := range a.Texts {
		entries[name] = text
	}
	files := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		file, err := files.Create(name + ".npy")
		if err == nil {
			err = npy.Write(file, entries[name])
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return files.Close()
}

// nested returns the values as a Go array of arrays, from which npyio takes the shape.
func (a Array) nested() any {
	flat := reflect.ValueOf(a.Data)
	if a.Imag != nil {
		values := make([]complex128, len(a.Data))
		for i := range values {
			values[i] = complex(a.Data[i], a.Imag[i])
		}
		flat = reflect.ValueOf(values)
	} else if a.single {
		values := make([]float32, len(a.Data))
		for i, v := range a.Data {
			values[i] = float32(v)
		}
		flat = reflect.ValueOf(values)
	}
	if flat.Len() == 0 {
		return flat.Interface()
	}
	shaped := flat.Type().Elem()
	for _, n := range slices.Backward(a.Shape) {
		shaped = reflect.ArrayOf(n, shaped)
	}
	return reflect.NewAt(shaped, flat.UnsafePointer()).Elem().Interface()
}
