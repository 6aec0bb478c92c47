// Package datafile tells what kind of file a user gave, by its content and never by its name, and opens those that hold arrays.
package datafile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/thzlab/thzlab/internal/matfile"
	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/textfile"
	"github.com/thzlab/thzlab/internal/torchfile"
)

// A Kind is a family of formats.
type Kind int

// The kinds of file that are read.
const (
	Text    Kind = iota
	Picture      // PNG, JPEG, BMP, GIF or TIFF
	NumPy
	MATLAB
	PyTorch
)

// A File is a user's file of a known kind. Its Archive is empty for text and for a picture.
type File struct {
	Kind Kind
	// Archive has the arrays. A file that is one array without a name has it under "".
	ndarray.Archive
}

// Open finds a file's kind, and reads its arrays if it has any. The error for a format that is not read names it, and a way out.
func Open(data []byte) (f File, err error) {
	switch {
	case ndarray.IsNPY(data):
		array, err := ndarray.DecodeNPY(data)
		return File{NumPy, ndarray.Archive{Arrays: map[string]ndarray.Array{"": array}}}, err
	case matfile.Is(data):
		f.Kind = MATLAB
		f.Archive, err = matfile.Decode(data)
	case torchfile.Is(data):
		f.Kind = PyTorch
		f.Archive, err = torchfile.Decode(data)
	case ndarray.IsNPZ(data):
		f.Kind = NumPy
		f.Archive, err = ndarray.DecodeNPZ(data)
	case isPicture(data):
		return File{Kind: Picture}, nil
	default:
		return File{Kind: Text}, checkText(data)
	}
	if err == nil && len(f.Arrays) == 0 {
		err = fmt.Errorf("found no array of numbers; %s", withoutArrays[f.Kind])
	}
	return f, err
}

// Stack returns an array as [n, rows, columns], if it holds planes of that size. Axes of length 1 do not count, and the planes may be
// counted by the first axis or by the last. If both fit, it is the last in a MAT-file and otherwise the first, as is the custom.
func (k Kind) Stack(array ndarray.Array, rows, columns int) (stack ndarray.Array, ok bool) {
	stack, plane := array.Squeezed(), []int{rows, columns}
	switch shape := stack.Shape; {
	case len(stack.Data) == 0:
		return stack, false
	case slices.Equal(shape, ndarray.Array{Shape: plane}.Squeezed().Shape):
		stack.Shape = []int{1, rows, columns}
		return stack, true
	case len(shape) != 3:
		return stack, false
	}
	first, last := slices.Equal(stack.Shape[1:], plane), slices.Equal(stack.Shape[:2], plane)
	if last && (!first || k == MATLAB) {
		return stack.LastAxisFirst(), true
	}
	return stack, first
}

var withoutArrays = map[Kind]string{
	NumPy:   "if this is a workbook, save the sheet as CSV, and if it is a zip file, unpack it",
	MATLAB:  "tables, objects and sparse arrays are not read, so convert them with table2array or full",
	PyTorch: "save tensors, or a state_dict()",
}

func isPicture(data []byte) bool {
	const bmpReserved = 6 // four zeros there tell a bitmap from a text that starts with BM
	return startsWith(data, 0, "\x89PNG", "\xff\xd8\xff", "GIF87a", "GIF89a", "II*\x00", "MM\x00*") ||
		startsWith(data, 0, "BM") && startsWith(data, bmpReserved, "\x00\x00\x00\x00")
}

func startsWith(data []byte, offset int, magics ...string) bool {
	for _, magic := range magics {
		if len(data) >= offset && bytes.HasPrefix(data[offset:], []byte(magic)) {
			return true
		}
	}
	return false
}

const saveOtherwise = "save the arrays as .npz, .mat or CSV"

// unread lists formats that labs use and thzlab does not read.
var unread = []struct {
	offset              int
	magic, name, advice string
}{
	{0, "MATLAB 7.3", "a MAT-file of version 7.3, which is HDF5", "save it again in MATLAB with save(..., '-v7')"},
	{0, "\x89HDF\r\n", "an HDF5 file", "read it with h5py or h5read, and " + saveOtherwise},
	{0, "Gwyddion Simple Field", "a Gwyddion Simple Field (.gsf) file", "export it from Gwyddion as XYZ text"},
	{0, "GWYP", "a Gwyddion file", "export it from Gwyddion as XYZ text"},
	{0, "TDSm", "a LabVIEW TDMS file", "save it as .lvm or CSV"},
	{0, "CPYA", "an Origin project", "export the worksheet as CSV"},
	{0, "\xd0\xcf\x11\xe0", "an Excel workbook or another Office file", "save the sheet as CSV"},
	{0, "SIMPLE  =", "a FITS file", saveOtherwise},
	{0, "CDF\x01", "a NetCDF file", saveOtherwise},
	{0, "CDF\x02", "a NetCDF file", saveOtherwise},
	{0, "PAR1\x15", "a Parquet file", saveOtherwise},
	{0, "\x1f\x8b", "a gzip file", "unpack it"},
	{0, "\x80", "a Python pickle", saveOtherwise},
	{6, "\x00\x00{\"", "a safetensors file", "save the tensors with torch.save"},
	{0, "version https://git-lfs", "a Git LFS pointer", "fetch the file itself with git lfs pull"},
}

// checkText refuses what is not a table in text.
func checkText(data []byte) error {
	for _, format := range unread {
		if startsWith(data, format.offset, format.magic) {
			return fmt.Errorf("this is %s, which thzlab does not read; %s", format.name, format.advice)
		}
	}
	if startsWith(data, 0, "# Created by Octave") && bytes.Count(data, []byte("\n# name: ")) > 1 {
		return errors.New("this is Octave's text format with several variables, which thzlab does not read; save it again with save -v7")
	}
	const enough = 256
	start, _ := io.ReadAll(io.LimitReader(textfile.NewReader(data), enough)) // the table's reader reports a fault in the encoding
	if strings.Contains(string(start), "\x00") {
		return errors.New("this is neither UTF-8 text nor a format that thzlab reads; " + saveOtherwise)
	}
	return nil
}
