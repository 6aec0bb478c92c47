package matfile

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/thzlab/thzlab/internal/ndarray"
)

// Limits on a MAT-file, besides ndarray's.
const (
	MaxVariables = 1 << 16 // with each cell and each field counted
	MaxDepth     = 32      // of cells and structs within one another
	// maxLabelBytes bounds a name, the list of a struct's fields, and the texts that are kept.
	maxLabelBytes = 1 << 16
	maxNameBytes  = 1 << 10 // with the names of the cells and structs around it
)

var errMalformed = ndarray.Damaged(errors.New("a variable does not follow the MAT-file format"))

// Is reports whether data starts as a level-5 MAT-file does.
func Is(data []byte) bool { return byteOrder(data) != nil }

// byteOrder reads the version and the byte-order mark that end the header.
func byteOrder(data []byte) binary.ByteOrder {
	if len(data) < headerBytes {
		return nil
	}
	return map[string]binary.ByteOrder{"\x00\x01IM": binary.LittleEndian, "\x01\x00MI": binary.BigEndian}[string(data[headerBytes-4:headerBytes])]
}

// Decode reads every numeric array and every line of text. Those within structs and cells get names such as "scan.x" and "layers.2".
// It skips sparse arrays and objects, which include MATLAB's tables and strings. An array a(i+1, j+1) becomes a[i, j].
func Decode(data []byte) (ndarray.Archive, error) {
	if !Is(data) {
		return ndarray.Archive{}, errMalformed
	}
	d := decoder{order: byteOrder(data), archive: ndarray.Archive{Arrays: map[string]ndarray.Array{}, Texts: map[string]string{}}}
	for rest := data[headerBytes:]; len(rest) > 0; {
		if len(rest) < tagBytes || int64(d.order.Uint32(rest[4:])) > int64(len(rest)-tagBytes) {
			return ndarray.Archive{}, errors.New("the MAT-file is cut short; copy or save it again")
		}
		end := tagBytes + int(d.order.Uint32(rest[4:]))
		if err := d.topLevel(rest[:end]); err != nil {
			return ndarray.Archive{}, err
		}
		rest = rest[end:]
	}
	return d.archive, nil
}

type decoder struct {
	order     binary.ByteOrder
	archive   ndarray.Archive
	budget    ndarray.Budget
	variables int
}

// A stream is the content of one element.
type stream struct {
	*io.LimitedReader
	dataType uint32
	padding  int64
}

func (d *decoder) topLevel(element []byte) error {
	var source io.Reader = bytes.NewReader(element)
	if d.order.Uint32(element) == miCOMPRESSED {
		unpacked, err := zlib.NewReader(bytes.NewReader(element[tagBytes:]))
		if err != nil {
			return ndarray.Damaged(err)
		}
		source = unpacked
	}
	limited := &io.LimitedReader{R: source, N: ndarray.MaxArchiveBytes << 2}
	err := d.next(limited, func(s stream) error {
		if err := d.budget.Spend(s.N); err != nil {
			return err
		}
		return d.variable(s, "", 0)
	})
	if err != nil {
		return err
	}
	if _, err := io.CopyN(io.Discard, source, tagBytes); !errors.Is(err, io.EOF) { // zlib tests its checksum only at the end
		return ndarray.Damaged(cmp.Or(err, errors.New("a variable is longer than it says")))
	}
	return nil
}

// next hands the next element of r to read, and then passes over what is left of it.
func (d *decoder) next(r *io.LimitedReader, read func(stream) error) error {
	var tag [tagBytes]byte
	if _, err := io.ReadFull(r, tag[:]); err != nil {
		return ndarray.Damaged(err)
	}
	first, size := d.order.Uint32(tag[:]), int64(d.order.Uint32(tag[4:]))
	if small := int64(first >> 16); small != 0 { // up to four bytes of data share the tag with their size
		return read(stream{LimitedReader: &io.LimitedReader{R: bytes.NewReader(tag[4:]), N: min(small, 4)}, dataType: first & 0xffff})
	}
	if size > r.N {
		return errMalformed
	}
	s := stream{&io.LimitedReader{R: r, N: size}, first, -size & (tagBytes - 1)}
	if err := read(s); err != nil {
		return err
	}
	if _, err := io.CopyN(io.Discard, r, s.N+s.padding); err != nil && !errors.Is(err, io.EOF) { // some writers leave out the last padding
		return ndarray.Damaged(err)
	}
	return nil
}

// numbers reads the next element, which may hold up to most values.
func (d *decoder) numbers(from stream, most int) (values []float64, dataType uint32, err error) {
	err = d.next(from.LimitedReader, func(s stream) error {
		t, known := numberTypes[s.dataType]
		if !known || s.N/int64(t.Bytes()) > int64(most) {
			return errMalformed
		}
		count := s.N / int64(t.Bytes())
		if err := d.budget.Spend(8*count - s.N); err != nil { // the stored bytes have been counted
			return err
		}
		array, err := t.Read(s, d.order, int(count))
		if err != nil {
			return ndarray.Damaged(err)
		}
		values, dataType = array.Data, s.dataType
		return nil
	})
	return values, dataType, err
}

func (d *decoder) text(from stream) (string, error) {
	codes, dataType, err := d.numbers(from, maxLabelBytes)
	var text strings.Builder
	for _, code := range codes {
		if dataType == miUTF8 || dataType == miINT8 {
			text.WriteByte(byte(int(code)))
		} else {
			text.WriteRune(rune(code))
		}
	}
	return strings.ToValidUTF8(text.String(), "\uFFFD"), err
}

// variable reads one array. Within a cell or a struct it has no name of its own, and is given one.
func (d *decoder) variable(s stream, name string, depth int) error {
	d.variables++
	switch {
	case d.variables > MaxVariables || depth > MaxDepth:
		return fmt.Errorf("the limit is %d variables, cells and fields, nested %d deep; save only the arrays that are needed", MaxVariables, MaxDepth)
	case s.dataType != miMATRIX || len(name) > maxNameBytes:
		return errMalformed
	case s.N == 0: // an empty cell
		return nil
	}
	flags, _, err := d.numbers(s, 2)
	if err != nil || len(flags) == 0 {
		return errMalformed
	}
	class := uint32(flags[0]) & classMask
	numeric := class >= mxDOUBLE && class <= mxUINT64
	if !numeric && !slices.Contains([]uint32{mxCELL, mxSTRUCT, mxCHAR}, class) {
		return nil
	}
	shape, count, err := d.shape(s)
	if err != nil {
		return err
	}
	own, err := d.text(s)
	if err != nil {
		return err
	}
	switch name += own; {
	case name == "" || count == 0: // MATLAB keeps the content of objects in an array without a name
		return nil
	case numeric:
		return d.array(s, name, shape, count, uint32(flags[0])&complexFlag != 0)
	case class == mxCELL:
		return d.members(s, name, count, []string{""}, depth)
	case class == mxSTRUCT:
		fields, err := d.fields(s)
		if err != nil {
			return err
		}
		return d.members(s, name, count, fields, depth)
	case shape[0] == 1 && s.N <= maxLabelBytes:
		d.archive.Texts[name], err = d.text(s)
	}
	return err
}

func (d *decoder) shape(s stream) (shape []int, count int, err error) {
	sides, _, err := d.numbers(s, maxLabelBytes)
	if err != nil || len(sides) < 2 {
		return nil, 0, errMalformed
	}
	for _, side := range sides {
		shape = append(shape, int(side))
	}
	count, err = ndarray.Count(shape)
	return shape, count, err
}

func (d *decoder) array(s stream, name string, shape []int, count int, isComplex bool) (err error) {
	a := ndarray.Array{Shape: shape}
	if a.Data, _, err = d.numbers(s, count); err == nil && isComplex {
		a.Imag, _, err = d.numbers(s, count)
	}
	switch {
	case err != nil:
		return err
	case len(a.Data) != count || isComplex && len(a.Imag) != count:
		return errMalformed
	}
	d.archive.Arrays[name] = a.FromColumnMajor()
	return nil
}

// fields returns the names of a struct's fields, each after a dot.
func (d *decoder) fields(s stream) (fields []string, err error) {
	width, _, err := d.numbers(s, 1)
	if err != nil || len(width) != 1 || !(width[0] >= 0 && width[0] <= maxLabelBytes) {
		return nil, errMalformed
	}
	padded, err := d.text(s)
	for field := range slices.Chunk([]byte(padded), max(1, int(width[0]))) {
		name, _, _ := strings.Cut(string(field), "\x00")
		fields = append(fields, "."+name)
	}
	return fields, err
}

// members reads the fields of count structs, or count cells. Several are numbered from 1, as in MATLAB.
func (d *decoder) members(s stream, name string, count int, fields []string, depth int) error {
	for i := range count * len(fields) {
		member := name
		if count > 1 {
			member += "." + strconv.Itoa(i/len(fields)+1)
		}
		member += fields[i%len(fields)]
		if err := d.next(s.LimitedReader, func(s stream) error { return d.variable(s, member, depth+1) }); err != nil {
			return err
		}
	}
	return nil
}
