package design

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/table"
)

// digitsFile holds the first image of each digit in the MNIST test set, by LeCun, Cortes and Burges.
//
//go:embed digits.npy
var digitsFile []byte

// LoadObject reads one object at the size of a design's input: see LoadObjects.
func LoadObject(spec string, d Design) (*mat.Dense, error) {
	objects, _, err := LoadObjects(spec, d)
	if err != nil {
		return nil, err
	}
	if len(objects) != 1 {
		return nil, fmt.Errorf("%s holds %d objects; give a file with one", spec, len(objects))
	}
	return objects[0], nil
}

// LoadObjects reads "digit:0" to "digit:9" or a .npy, .npz, PNG or CSV file, and says whether that was a stack of objects.
// Values run from 0 to 1. An array of the input's size is taken as it is; anything else is a picture, and goes through
// Input.Prepare. Phase objects joined by "+", as in "digit:3+digit:7", lie on top of one another.
func LoadObjects(spec string, d Design) (objects []*mat.Dense, stack bool, err error) {
	objects, stack, err = loadPart(spec, d)
	if !strings.Contains(spec, "+") || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errNoSuchDigit) {
		return objects, stack, err
	}
	if d.Input.Encoding != EncodingPhase {
		return nil, false, fmt.Errorf("%w (only phase objects can be joined by +)", err)
	}
	sum := mat.NewDense(d.Input.Pixels, d.Input.Pixels, nil)
	for part := range strings.SplitSeq(spec, "+") {
		object, err := LoadObject(part, d)
		if err != nil {
			return nil, false, err
		}
		sum.Add(sum, object)
	}
	return []*mat.Dense{sum}, false, nil
}

// DecodeObject reads the .npy file of an object as mounted, and checks it against a design.
func DecodeObject(data []byte, d Design) (*mat.Dense, error) {
	array, err := ndarray.DecodeNPY(data)
	if err != nil {
		return nil, err
	}
	if n := d.Input.Pixels; len(array.Shape) != 2 || array.Shape[0] != n || array.Shape[1] != n {
		return nil, fmt.Errorf("the object has the shape %v, and %s takes %d x %[3]d pixels; use the model that it was scanned with", array.Shape, d.Name, n)
	}
	return mat.NewDense(d.Input.Pixels, d.Input.Pixels, array.Data), nil
}

var errNoSuchDigit = errors.New("the built-in objects are digit:0 to digit:9")

func loadPart(spec string, d Design) (objects []*mat.Dense, stack bool, err error) {
	if digit, ok := strings.CutPrefix(spec, "digit:"); ok {
		if len(digit) != 1 || digit[0] < '0' || digit[0] > '9' {
			return nil, false, fmt.Errorf("no object %q; %w", spec, errNoSuchDigit)
		}
		digits, _, err := decodePlanes("digits", digitsFile, "")
		if err != nil {
			return nil, false, err
		}
		picture := digits[digit[0]-'0']
		picture.Scale(1.0/255, picture)
		return []*mat.Dense{d.Input.Prepare(picture)}, false, nil
	}
	data, err := safefile.Read(spec)
	if err != nil {
		return nil, false, fmt.Errorf("object %w", err)
	}
	if bytes.HasPrefix(data, []byte("\x89PNG")) {
		picture, err := DecodePNG(bytes.NewReader(data))
		if err != nil {
			return nil, false, fmt.Errorf("%s: %w", spec, err)
		}
		return []*mat.Dense{d.Input.Prepare(picture)}, false, nil
	}
	if objects, stack, err = decodePlanes(spec, data, "object"); err != nil {
		return nil, false, err
	}
	return objects, stack, d.Input.fit(spec, objects)
}

// fit checks arrays, and resizes those that are not of the input's size.
func (in Input) fit(name string, objects []*mat.Dense) error {
	if len(objects)*in.Pixels*in.Pixels > ndarray.MaxElements {
		return fmt.Errorf("%s holds %d objects; the limit for this design is %d", name, len(objects), ndarray.MaxElements/(in.Pixels*in.Pixels))
	}
	highest := 1.0
	if in.Encoding == EncodingPhase {
		highest = 16 // a sum of overlapping objects
	}
	for i, object := range objects {
		if y, x, found := outside(object, -1e-6, highest+1e-6); found {
			return fmt.Errorf("%s has the value %g at row %d, column %d; scale an object's values to run from 0 to 1", name, object.At(y, x), y+1, x+1)
		}
		switch rows, columns := object.Dims(); {
		case rows != columns:
			return fmt.Errorf("%s has %d rows and %d columns; an object must be square (this design's has %d pixels a side)", name, rows, columns, in.Pixels)
		case rows != in.Pixels:
			objects[i] = in.Prepare(object)
		}
	}
	return nil
}

// decodePlanes reads the matrices of a .npy, .npz or text file. From an .npz it takes the only image array, or else the preferred one.
func decodePlanes(name string, data []byte, preferred string) (planes []*mat.Dense, stack bool, err error) {
	var array ndarray.Array
	switch {
	case ndarray.IsNPY(data):
		array, err = ndarray.DecodeNPY(data)
	case ndarray.IsNPZ(data):
		array, err = onlyArray(data, preferred)
	default:
		plane, err := table.ReadMatrix(name, data)
		return []*mat.Dense{plane}, false, err
	}
	if err == nil {
		planes, err = array.Planes()
	}
	if err != nil {
		return nil, false, fmt.Errorf("%s: %w", name, err)
	}
	return planes, len(array.Shape) == 3, nil
}

func onlyArray(data []byte, preferred string) (ndarray.Array, error) {
	archive, err := ndarray.DecodeNPZ(data)
	if err != nil {
		return ndarray.Array{}, err
	}
	if array, ok := archive.Arrays[preferred]; ok {
		return array, nil
	}
	maps.DeleteFunc(archive.Arrays, func(_ string, a ndarray.Array) bool { return len(a.Shape) < 2 })
	names := slices.Sorted(maps.Keys(archive.Arrays))
	if len(names) != 1 {
		return ndarray.Array{}, fmt.Errorf("it holds %d arrays of images %v; save one alone, as [y, x] or [n, y, x], or name it %q", len(names), names, preferred)
	}
	return archive.Arrays[names[0]], nil
}
