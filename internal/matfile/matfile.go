// Package matfile writes MATLAB level-5 MAT-files, which Octave and SciPy also read.
package matfile

import (
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"unicode/utf16"

	"github.com/thzlab/thzlab/internal/ndarray"
)

// Data types and array classes of the MAT-file format.
const (
	miINT8, miINT32, miUINT32, miDOUBLE, miMATRIX, miUTF16 = 1, 5, 6, 9, 14, 17
	mxCHAR, mxDOUBLE                                       = 4, 6
)

var order = binary.LittleEndian

// Write saves an archive's texts and its real arrays of up to two dimensions, under names that must be
// MATLAB identifiers. A vector becomes a row, and a[y, x] becomes a(y+1, x+1).
func Write(w io.Writer, archive ndarray.Archive) error {
	file := fmt.Appendf(nil, "%-116s\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01IM", "MATLAB 5.0 MAT-file, written by thzlab")
	for _, name := range slices.Sorted(maps.Keys(archive.Arrays)) {
		array := archive.Arrays[name]
		if len(array.Shape) > 2 || array.Imag != nil {
			return fmt.Errorf("%s is not a real matrix", name)
		}
		shape := append([]int{1, 1}, array.Shape...)[len(array.Shape):]
		values := make([]byte, 0, 8*len(array.Data))
		for x := range shape[1] {
			for y := range shape[0] {
				values = order.AppendUint64(values, math.Float64bits(array.Data[y*shape[1]+x]))
			}
		}
		file = appendVariable(file, name, mxDOUBLE, shape[0], shape[1], miDOUBLE, values)
	}
	for _, name := range slices.Sorted(maps.Keys(archive.Texts)) {
		var units []byte
		for _, r := range archive.Texts[name] {
			if utf16.RuneLen(r) != 1 { // MATLAB and SciPy disagree on the length of a surrogate pair
				r = '\uFFFD'
			}
			units = order.AppendUint16(units, uint16(r))
		}
		file = appendVariable(file, name, mxCHAR, min(1, len(units)), len(units)/2, miUTF16, units)
	}
	_, err := w.Write(file)
	return err
}

func appendVariable(file []byte, name string, class uint32, rows, columns int, dataType uint32, data []byte) []byte {
	body := appendElement(nil, miUINT32, order.AppendUint64(nil, uint64(class)))
	body = appendElement(body, miINT32, order.AppendUint32(order.AppendUint32(nil, uint32(rows)), uint32(columns)))
	body = appendElement(body, miINT8, []byte(name))
	return appendElement(file, miMATRIX, appendElement(body, dataType, data))
}

// appendElement adds a tag and data padded to eight bytes.
func appendElement(dst []byte, dataType uint32, data []byte) []byte {
	dst = order.AppendUint32(order.AppendUint32(dst, dataType), uint32(len(data)))
	return append(append(dst, data...), make([]byte, -len(data)&7)...)
}
