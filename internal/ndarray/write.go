package ndarray

import (
	"archive/zip"
	"compress/flate"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
)

// Write saves the archive as an .npz file; equal content gives equal bytes.
func (a Archive) Write(w io.Writer) error {
	entries := map[string]func(io.Writer) error{}
	for name, array := range a.Arrays {
		entries[name] = array.write
	}
	for name, text := range a.Texts {
		entries[name] = func(w io.Writer) error { return npy.Write(w, text) }
	}
	files := zip.NewWriter(w)
	// Measured numbers hardly compress, so trying harder only costs time.
	files.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		file, err := files.Create(name + ".npy")
		if err == nil {
			err = entries[name](file)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return files.Close()
}

// write does not use npyio, which takes a shape only from nested Go arrays, and walks those by reflection.
func (a Array) write(w io.Writer) error {
	descr, values := a.encoded()
	shape := ""
	for _, n := range a.Shape {
		shape += fmt.Sprint(n, ", ")
	}
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, strings.TrimSpace(shape))
	const preamble, alignment = 10, 64
	header += strings.Repeat(" ", alignment-1-(preamble+len(header))%alignment) + "\n"
	start := binary.LittleEndian.AppendUint16(append(npy.Magic[:], 1, 0), uint16(len(header)))
	if _, err := w.Write(append(start, header...)); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, values)
}

func (a Array) encoded() (descr string, values any) {
	switch {
	case a.Imag != nil:
		pairs := make([]float64, 0, 2*len(a.Data))
		for i, re := range a.Data {
			pairs = append(pairs, re, a.Imag[i])
		}
		return "<c16", pairs
	case a.single:
		narrow := make([]float32, len(a.Data))
		for i, v := range a.Data {
			narrow[i] = float32(v)
		}
		return "<f4", narrow
	}
	return "<f8", a.Data
}
