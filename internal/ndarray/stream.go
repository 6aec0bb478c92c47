package ndarray

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
)

var (
	errNotNumbers    = errors.New("the array does not hold numbers")
	errDamagedHeader = errors.New("damaged .npy header; save the file again")
)

// Damaged words the error of a file that cannot be read to its end.
func Damaged(err error) error { return fmt.Errorf("damaged (%w); copy or save the file again", err) }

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
	s = &stream{rest: &io.LimitedReader{R: buffered, N: length}}
	if s.Reader, err = npy.NewReader(s.rest); err != nil {
		return nil, fmt.Errorf("not a whole .npy file: %.80q; save it again", err.Error())
	}
	if s.count, err = Count(s.Header.Descr.Shape); err != nil {
		return nil, err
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
		return "", Damaged(err)
	}
	return text, nil
}

func (s *stream) numbers() (Array, error) {
	t := Type(fmt.Sprintf("%c%d", s.kind, s.size))
	if t.Bytes() == 0 {
		return Array{}, fmt.Errorf("%w that thzlab reads (type %.20q); save it as float64", errNotNumbers, s.Header.Descr.Type)
	}
	a, err := t.Read(s.rest, s.order, s.count)
	if err != nil {
		return Array{}, Damaged(err)
	}
	a.Shape = s.Header.Descr.Shape
	if s.Header.Descr.Fortran {
		a = a.FromColumnMajor()
	}
	return a, nil
}
