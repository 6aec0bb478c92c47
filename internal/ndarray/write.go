package ndarray

import (
	"archive/zip"
	"compress/flate"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
)

// Write saves the archive as an .npz file; equal content gives equal bytes.
func (a Archive) Write(w io.Writer) error {
	files := zip.NewWriter(w)
	files.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	names := slices.AppendSeq(slices.Collect(maps.Keys(a.Arrays)), maps.Keys(a.Texts))
	slices.Sort(names)
	for _, name := range names {
		if err := a.writeEntry(files, name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return files.Close()
}

func (a Archive) writeEntry(files *zip.Writer, name string) error {
	array, isArray := a.Arrays[name]
	header := &zip.FileHeader{Name: name + ".npy", Method: zip.Deflate}
	if isArray && !array.compress { // measured numbers hardly compress, and trying takes ten times as long as writing
		header.Method = zip.Store
	}
	file, err := files.CreateHeader(header)
	switch {
	case err != nil:
		return err
	case isArray:
		return array.write(file)
	}
	return npy.Write(file, a.Texts[name])
}

// write does not use npyio, which takes a shape only from nested Go arrays, and walks those by reflection.
func (a Array) write(w io.Writer) error {
	descr := "<f8"
	if a.Imag != nil {
		descr = "<c16"
	} else if a.single {
		descr = "<f4"
	}
	shape := ""
	for _, n := range a.Shape {
		shape += fmt.Sprint(n, ", ")
	}
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, strings.TrimSpace(shape))
	const preamble, alignment = 10, 64
	header += strings.Repeat(" ", alignment-1-(preamble+len(header))%alignment) + "\n"
	start := binary.LittleEndian.AppendUint16(append(npy.Magic[:], 1, 0), uint16(len(header)))
	encoded := append(start, header...)
	for i, value := range a.Data {
		switch {
		case a.Imag != nil:
			encoded = appendFloat64(appendFloat64(encoded, value), a.Imag[i])
		case a.single:
			encoded = binary.LittleEndian.AppendUint32(encoded, math.Float32bits(float32(value)))
		default:
			encoded = appendFloat64(encoded, value)
		}
		if (i+1)%chunkValues == 0 {
			if _, err := w.Write(encoded); err != nil {
				return err
			}
			encoded = encoded[:0]
		}
	}
	_, err := w.Write(encoded)
	return err
}

func appendFloat64(dst []byte, value float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(value))
}
