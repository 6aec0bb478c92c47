package ndarray

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
)

const (
	maxDimensions = 32
	chunkValues   = 1 << 12 // converted at a time
)

var (
	errNotNumbers    = errors.New("the array does not hold numbers")
	errDamagedHeader = errors.New("damaged .npy header; save the file again")
)

func damaged(err error) error { return fmt.Errorf("damaged (%w); copy or save the file again", err) }

// stream is an .npy file whose header has been read and checked. npyio reads the header and texts. It would
// fill a file that was cut short with zeros, and takes numbers one at a time, so those are read here.
type stream struct {
	*npy.Reader
	rest        *io.LimitedReader
	order       binary.ByteOrder
	kind        rune // as in the type '<f8'
	size, count int  // of the elements
}

func openStream(source io.Reader, length int64) (s *stream, err error) {
	defer func() {
		if recover() != nil { // npyio panics on some damaged headers
			s, err = nil, errDamagedHeader
		}
	}()
	// From version 2 the header's length has 32 bits, and npyio would allocate it unchecked.
	buffered := bufio.NewReader(source)
	if start, err := buffered.Peek(12); err == nil && start[6] >= 2 && start[10]|start[11] != 0 {
		return nil, errDamagedHeader
	}
	s = &stream{rest: &io.LimitedReader{R: buffered, N: length}, count: 1}
	if s.Reader, err = npy.NewReader(s.rest); err != nil {
		return nil, fmt.Errorf("not a whole .npy file: %.80q; save it again", err.Error())
	}
	shape := s.Header.Descr.Shape
	if len(shape) > maxDimensions {
		return nil, fmt.Errorf("the array has %d dimensions; the limit is %d", len(shape), maxDimensions)
	}
	for _, n := range shape {
		if n < 0 || n > MaxElements || s.count*n > MaxElements {
			return nil, fmt.Errorf("shape %v is past the limit of %d values", shape, MaxElements)
		}
		s.count *= n
	}
	if !s.parseType() {
		return nil, errNotNumbers
	}
	if present := s.rest.N / int64(s.size); present < int64(s.count) {
		return nil, fmt.Errorf("cut short: %d of %d values; copy or save it again", present, s.count)
	}
	return s, nil
}

// parseType accepts a plain type such as '<f8', and no records, objects or dates.
func (s *stream) parseType() bool {
	var order rune
	_, err := fmt.Sscanf(strings.Trim(s.Header.Descr.Type, "'"), "%c%c%d", &order, &s.kind, &s.size)
	if err != nil || !strings.ContainsRune("biufcSU", s.kind) || s.size <= 0 || s.size > MaxArchiveBytes {
		return false
	}
	if s.kind == 'U' {
		s.size *= 4
	}
	s.order = binary.LittleEndian
	if order == '>' {
		s.order = binary.BigEndian
	}
	return true
}

func (s *stream) isText() bool { return s.kind == 'U' || s.kind == 'S' }

func (s *stream) memoryBytes() int64 {
	if s.kind == 'c' {
		return 16 * int64(s.count)
	}
	return 8 * int64(s.count)
}

func (s *stream) text() (text string, err error) {
	if err := s.Read(&text); err != nil {
		return "", damaged(err)
	}
	return text, nil
}

func (s *stream) numbers() (Array, error) {
	read := readerOf(fmt.Sprintf("%c%d", s.kind, s.size))
	if read == nil {
		return Array{}, fmt.Errorf("%w that thzlab reads (type %.20q); save it as float64", errNotNumbers, s.Header.Descr.Type)
	}
	values := make([]float64, s.memoryBytes()/8)
	if err := read(s, values); err != nil {
		return Array{}, damaged(err)
	}
	a := Array{Shape: s.Header.Descr.Shape, Data: values}
	if s.kind == 'c' {
		a.Data, a.Imag = make([]float64, s.count), make([]float64, s.count)
		for i := range s.count {
			a.Data[i], a.Imag[i] = values[2*i], values[2*i+1]
		}
	}
	if s.Header.Descr.Fortran {
		a.Data, a.Imag = rowMajor(a.Data, a.Shape), rowMajor(a.Imag, a.Shape)
	}
	return a, nil
}

// readerOf returns nil for a type that is not read. A complex number is read as its two parts.
func readerOf(kindAndSize string) func(*stream, []float64) error {
	return map[string]func(*stream, []float64) error{
		"b1": readAs[uint8], "u1": readAs[uint8], "u2": readAs[uint16], "u4": readAs[uint32], "u8": readAs[uint64],
		"i1": readAs[int8], "i2": readAs[int16], "i4": readAs[int32], "i8": readAs[int64],
		"f4": readAs[float32], "f8": readAs[float64], "c8": readAs[float32], "c16": readAs[float64],
	}[kindAndSize]
}

func readAs[T uint8 | uint16 | uint32 | uint64 | int8 | int16 | int32 | int64 | float32 | float64](s *stream, values []float64) error {
	stored := make([]T, min(len(values), chunkValues))
	raw := make([]byte, binary.Size(stored))
	for chunk := range slices.Chunk(values, chunkValues) {
		stored = stored[:len(chunk)]
		if _, err := io.ReadFull(s.rest, raw[:binary.Size(stored)]); err != nil {
			return err
		}
		if _, err := binary.Decode(raw, s.order, stored); err != nil {
			return err
		}
		for i, value := range stored {
			chunk[i] = float64(value)
		}
	}
	return nil
}

// rowMajor reorders column-major values.
func rowMajor(values []float64, shape []int) []float64 {
	ordered := slices.Clone(values)
	for i, value := range values {
		at := 0
		for _, n := range shape {
			at, i = at*n+i%n, i/n
		}
		ordered[at] = value
	}
	return ordered
}
