package ndarray

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/x448/float16"
)

// Limits on what a file may unpack to.
const (
	MaxElements     = 1 << 26
	MaxArchiveBytes = 1 << 30 // with every number at the 8 bytes that it takes once read
	MaxDimensions   = 32
)

const chunkValues = 1 << 12 // converted at a time

// Count is the number of values in an array of some shape, which must be within the limits.
func Count(shape []int) (int, error) {
	if len(shape) > MaxDimensions {
		return 0, fmt.Errorf("the array has %d dimensions; the limit is %d", len(shape), MaxDimensions)
	}
	count := 1
	for _, n := range shape {
		if n < 0 || n > MaxElements || count*n > MaxElements {
			return 0, fmt.Errorf("shape %v is past the limit of %d values", shape, MaxElements)
		}
		count *= n
	}
	return count, nil
}

// A Budget counts the bytes that one file unpacks to.
type Budget struct{ spent int64 }

// Spend fails once the total is past MaxArchiveBytes.
func (b *Budget) Spend(bytes int64) error {
	if b.spent += bytes; b.spent > MaxArchiveBytes {
		return fmt.Errorf("the arrays unpack to more than the limit of %d MB; save fewer in one file", MaxArchiveBytes>>20)
	}
	return nil
}

// A Type is a kind of number and its size in bytes, as NumPy names them: "f8", "u1", "c16".
type Type string

// BFloat16 is the upper half of a float32. PyTorch has it, and NumPy does not.
const BFloat16 Type = "bf2"

var types = map[Type]struct {
	bytes int
	read  func(io.Reader, binary.ByteOrder, []float64) error
}{
	"b1": {1, readAs[uint8]}, "u1": {1, readAs[uint8]}, "u2": {2, readAs[uint16]}, "u4": {4, readAs[uint32]}, "u8": {8, readAs[uint64]},
	"i1": {1, readAs[int8]}, "i2": {2, readAs[int16]}, "i4": {4, readAs[int32]}, "i8": {8, readAs[int64]},
	"f4": {4, readAs[float32]}, "f8": {8, readAs[float64]}, "c8": {8, readAs[float32]}, "c16": {16, readAs[float64]},
	"f2":     {2, readHalves(func(bits uint16) float32 { return float16.Frombits(bits).Float32() })},
	BFloat16: {2, readHalves(func(bits uint16) float32 { return math.Float32frombits(uint32(bits) << 16) })},
}

// Bytes is the size of one value, or 0 for a type that is not read.
func (t Type) Bytes() int { return types[t].bytes }

// IsComplex reports whether each value has two parts.
func (t Type) IsComplex() bool { return t[0] == 'c' }

// Read returns count values as a vector.
func (t Type) Read(r io.Reader, order binary.ByteOrder, count int) (Array, error) {
	if !t.IsComplex() {
		values, err := t.readParts(r, order, count)
		return Vector(values), err
	}
	parts, err := t.readParts(r, order, 2*count)
	if err != nil {
		return Array{}, err
	}
	a := Array{Shape: []int{count}, Data: make([]float64, count), Imag: make([]float64, count)}
	for i := range count {
		a.Data[i], a.Imag[i] = parts[2*i], parts[2*i+1]
	}
	return a, nil
}

// readParts takes its memory in steps, so that a packed file which claims more than it holds costs little.
func (t Type) readParts(r io.Reader, order binary.ByteOrder, count int) (values []float64, err error) {
	for _, n := range []int{count / 64, count / 8, count} {
		more := make([]float64, n)
		if err := types[t].read(r, order, more[copy(more, values):]); err != nil {
			return nil, err
		}
		values = more
	}
	return values, nil
}

type number interface {
	uint8 | uint16 | uint32 | uint64 | int8 | int16 | int32 | int64 | float32 | float64
}

func readAs[T number](r io.Reader, order binary.ByteOrder, values []float64) error {
	stored := make([]T, min(len(values), chunkValues))
	raw := make([]byte, binary.Size(stored))
	for chunk := range slices.Chunk(values, chunkValues) {
		stored = stored[:len(chunk)]
		if _, err := io.ReadFull(r, raw[:binary.Size(stored)]); err != nil {
			return err
		}
		if _, err := binary.Decode(raw, order, stored); err != nil {
			return err
		}
		for i, value := range stored {
			chunk[i] = float64(value)
		}
	}
	return nil
}

func readHalves(widen func(bits uint16) float32) func(io.Reader, binary.ByteOrder, []float64) error {
	return func(r io.Reader, order binary.ByteOrder, values []float64) error {
		err := readAs[uint16](r, order, values)
		for i, bits := range values {
			values[i] = float64(widen(uint16(bits)))
		}
		return err
	}
}
