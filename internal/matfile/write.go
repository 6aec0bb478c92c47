package matfile

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"unicode/utf16"

	"github.com/thzlab/thzlab/internal/ndarray"
)

var order = binary.LittleEndian

// Write saves an archive's texts and its real arrays of up to two dimensions, under names that must be
// MATLAB identifiers. A vector becomes a row, and a[y, x] becomes a(y+1, x+1).
func Write(w io.Writer, archive ndarray.Archive) error {
	const version, endianness = "\x00\x01", "IM"
	_, err := fmt.Fprintf(w, "%-116s%s%s%s", "MATLAB 5.0 MAT-file, written by thzlab", make([]byte, 8), version, endianness)
	for _, name := range slices.Sorted(maps.Keys(archive.Arrays)) {
		err = cmp.Or(err, writeArray(w, name, archive.Arrays[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(archive.Texts)) {
		err = cmp.Or(err, writeText(w, name, archive.Texts[name]))
	}
	return err
}

func writeArray(w io.Writer, name string, array ndarray.Array) error {
	if len(array.Shape) > 2 || array.Imag != nil {
		return fmt.Errorf("%s is not a real matrix", name)
	}
	shape := append([]int{1, 1}, array.Shape...)[len(array.Shape):]
	rows, columns := shape[0], shape[1]
	values := make([]byte, 0, 8*len(array.Data))
	for x := range columns {
		for y := range rows {
			values = order.AppendUint64(values, math.Float64bits(array.Data[y*columns+x]))
		}
	}
	return writeVariable(w, name, mxDOUBLE, rows, columns, miDOUBLE, values)
}

func writeText(w io.Writer, name, text string) error {
	var units []byte
	for _, r := range text {
		if utf16.RuneLen(r) != 1 { // MATLAB and SciPy disagree on the length of a surrogate pair
			r = '\uFFFD'
		}
		units = order.AppendUint16(units, uint16(r))
	}
	return writeVariable(w, name, mxCHAR, min(1, len(units)), len(units)/2, miUTF16, units)
}

func writeVariable(w io.Writer, name string, class uint32, rows, columns int, dataType uint32, data []byte) error {
	flags := element(miUINT32, order.AppendUint64(nil, uint64(class)))
	dimensions := element(miINT32, order.AppendUint32(order.AppendUint32(nil, uint32(rows)), uint32(columns)))
	for _, piece := range element(miMATRIX, slices.Concat(flags, dimensions, element(miINT8, []byte(name)), element(dataType, data))...) {
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// element puts a tag before pieces of data and pads them to eight bytes, without copying them.
func element(dataType uint32, data ...[]byte) [][]byte {
	size := 0
	for _, piece := range data {
		size += len(piece)
	}
	tag := order.AppendUint32(order.AppendUint32(nil, dataType), uint32(size))
	return slices.Concat([][]byte{tag}, data, [][]byte{make([]byte, -size&7)})
}
