package ndarray

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
)

// Limits on what a file may unpack to.
const (
	MaxElements     = 1 << 26
	MaxArchiveBytes = 1 << 30
)

// Archive is the content of an .npz file, by name without ".npy".
type Archive struct {
	Arrays map[string]Array
	Texts  map[string]string
}

// IsNPY reports whether data starts as an .npy file does.
func IsNPY(data []byte) bool { return bytes.HasPrefix(data, npy.Magic[:]) }

// IsNPZ reports whether data starts as an .npz file does.
func IsNPZ(data []byte) bool { return bytes.HasPrefix(data, []byte("PK")) }

var errNotNumbers = errors.New("the array does not hold numbers")

// DecodeNPY reads an array of any numeric type, byte order and memory order.
func DecodeNPY(data []byte) (Array, error) {
	values, header, err := decode(data)
	if err != nil {
		return Array{}, err
	}
	return numbers(values, header)
}

// DecodeNPZ reads every array and single string of an archive, and skips entries of other types.
func DecodeNPZ(data []byte) (Archive, error) {
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return Archive{}, errors.New("not a whole .npz file (cut short?); copy or save it again")
	}
	archive := Archive{Arrays: map[string]Array{}, Texts: map[string]string{}}
	room := uint64(MaxArchiveBytes)
	for _, file := range files.File {
		if file.UncompressedSize64 > room {
			return Archive{}, fmt.Errorf("unpacks to more than the limit of %d MB", MaxArchiveBytes>>20)
		}
		room -= file.UncompressedSize64
		if err := archive.add(file); err != nil && !errors.Is(err, errNotNumbers) {
			return Archive{}, fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	return archive, nil
}

func (a Archive) add(file *zip.File) error {
	name, ok := strings.CutSuffix(file.Name, ".npy")
	if !ok {
		return nil
	}
	r, err := file.Open()
	if err != nil {
		return err
	}
	data, err := io.ReadAll(r)
	if err != nil {
		return fmt.Errorf("damaged (%w); copy or save the file again", err)
	}
	values, header, err := decode(data)
	if err != nil {
		return err
	}
	if values.Len() == 1 && values.Index(0).Kind() == reflect.String {
		a.Texts[name] = values.Index(0).String()
		return nil
	}
	array, err := numbers(values, header)
	if err == nil {
		a.Arrays[name] = array
	}
	return err
}

// decode returns a slice of the file's own element type. It checks the length itself,
// because npyio fills a file that was cut short with zeros, and panics on some damaged headers.
func decode(data []byte) (values reflect.Value, header npy.Header, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("damaged .npy header; save the file again")
		}
	}()
	const version2Length = 8 // offset of a 32-bit header length, which npyio would allocate unchecked
	if len(data) > version2Length+3 && data[6] >= 2 && data[version2Length+3] != 0 {
		return values, header, errors.New("damaged .npy header; save the file again")
	}
	source := bytes.NewReader(data)
	r, err := npy.NewReader(source)
	if err != nil {
		return values, header, fmt.Errorf("not a whole .npy file: %w", err)
	}
	header = r.Header
	count := 1
	for _, n := range header.Descr.Shape {
		if n < 0 || n > MaxElements || count*n > MaxElements {
			return values, header, fmt.Errorf("shape %v is past the limit of %d values", header.Descr.Shape, MaxElements)
		}
		count *= n
	}
	size, kind := elementSize(header.Descr.Type)
	if size == 0 {
		return values, header, errNotNumbers
	}
	if source.Len()/size < count {
		return values, header, fmt.Errorf("cut short: %d of %d values; copy or save it again", source.Len()/size, count)
	}
	element := reflect.TypeFor[string]()
	if kind != 'U' && kind != 'S' {
		element = npy.TypeFrom(strings.Trim(header.Descr.Type, "'"))
	}
	slice := reflect.New(reflect.SliceOf(element))
	if count > 0 {
		err = r.Read(slice.Interface())
	}
	return slice.Elem(), header, err
}

// elementSize parses a plain type such as '<f8'; the size is 0 for records, objects and dates.
func elementSize(descr string) (size int, kind rune) {
	var order rune
	if _, err := fmt.Sscanf(strings.Trim(descr, "'"), "%c%c%d", &order, &kind, &size); err != nil ||
		!strings.ContainsRune("biufcSU", kind) || size < 0 || size > MaxArchiveBytes {
		return 0, 0
	}
	if kind == 'U' {
		size *= 4
	}
	return size, kind
}

func numbers(values reflect.Value, header npy.Header) (Array, error) {
	a := Array{Shape: header.Descr.Shape, Data: make([]float64, values.Len())}
	if reflect.Zero(values.Type().Elem()).CanComplex() {
		a.Imag = make([]float64, values.Len())
	}
	for i := range a.Data {
		at := i
		if header.Descr.Fortran {
			at = rowMajor(i, a.Shape)
		}
		switch v := values.Index(i); {
		case v.CanFloat():
			a.Data[at] = v.Float()
		case v.CanInt():
			a.Data[at] = float64(v.Int())
		case v.CanUint():
			a.Data[at] = float64(v.Uint())
		case v.CanComplex():
			a.Data[at], a.Imag[at] = real(v.Complex()), imag(v.Complex())
		case v.Kind() != reflect.Bool:
			return Array{}, fmt.Errorf("%w that thzlab reads (type %s); save it as float64", errNotNumbers, header.Descr.Type)
		case v.Bool():
			a.Data[at] = 1
		}
	}
	return a, nil
}

// rowMajor converts a column-major index.
func rowMajor(i int, shape []int) (at int) {
	for _, n := range shape {
		at, i = at*n+i%n, i/n
	}
	return at
}
