// Package matfile reads and writes MATLAB's level-5 MAT-files, as MATLAB saves them with -v6 or -v7, and as Octave and SciPy do.
package matfile

import "github.com/thzlab/thzlab/internal/ndarray"

// The types of data elements.
const (
	miINT8       = 1
	miUINT8      = 2
	miINT16      = 3
	miUINT16     = 4
	miINT32      = 5
	miUINT32     = 6
	miSINGLE     = 7
	miDOUBLE     = 9
	miINT64      = 12
	miUINT64     = 13
	miMATRIX     = 14
	miCOMPRESSED = 15
	miUTF8       = 16
	miUTF16      = 17
	miUTF32      = 18
)

// The classes of arrays. Those from mxDOUBLE to mxUINT64 hold numbers.
const (
	mxCELL   = 1
	mxSTRUCT = 2
	mxCHAR   = 4
	mxDOUBLE = 6
	mxUINT64 = 15
)

const (
	headerBytes = 128
	tagBytes    = 8
	classMask   = 0xff
	complexFlag = 0x800
)

var numberTypes = map[uint32]ndarray.Type{
	miINT8: "i1", miUINT8: "u1", miINT16: "i2", miUINT16: "u2", miINT32: "i4", miUINT32: "u4", miINT64: "i8", miUINT64: "u8",
	miSINGLE: "f4", miDOUBLE: "f8", miUTF8: "u1", miUTF16: "u2", miUTF32: "u4",
}
