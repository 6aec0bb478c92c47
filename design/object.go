package design

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/datafile"
	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/picture"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/table"
)

// digitsFile holds the first image of each digit in the MNIST test set, by LeCun, Cortes and Burges.
//
//go:embed digits.npy
var digitsFile []byte

// NoObject names the bare beam over the input's field of view.
const NoObject = "none"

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

// LoadObjects reads NoObject, "digit:0" to "digit:9", a picture, a table in text, or a NumPy, MATLAB or PyTorch file,
// and says whether that was a stack of objects. An object that comes out blank is refused.
//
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
		return nil, fmt.Errorf("the object has the shape %v, and %s takes %d x %[3]d pixels; use the model that it was scanned with",
			array.Shape, d.Name, n)
	}
	return mat.NewDense(d.Input.Pixels, d.Input.Pixels, array.Data), nil
}

var errNoSuchDigit = errors.New("the built-in objects are digit:0 to digit:9")

func loadPart(spec string, d Design) (objects []*mat.Dense, stack bool, err error) {
	if spec == NoObject {
		beam := mat.NewDense(d.Input.Pixels, d.Input.Pixels, nil)
		if d.Input.Encoding != EncodingPhase {
			floats.AddConst(1, beam.RawMatrix().Data)
		}
		return []*mat.Dense{beam}, false, nil
	}
	if digit, ok := strings.CutPrefix(spec, "digit:"); ok {
		if len(digit) != 1 || digit[0] < '0' || digit[0] > '9' {
			return nil, false, fmt.Errorf("no object %q; %w", spec, errNoSuchDigit)
		}
		digits, _, _, err := decodePlanes("digits", digitsFile)
		if err != nil {
			return nil, false, err
		}
		picture := digits[digit[0]-'0']
		picture.Scale(1.0/math.MaxUint8, picture)
		object, err := d.Input.prepareFigure(spec, picture)
		return []*mat.Dense{object}, false, err
	}
	data, err := safefile.Read(spec)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, fmt.Errorf("object %w, or give digit:0 to digit:9, or %s", err, NoObject)
	} else if err != nil {
		return nil, false, fmt.Errorf("object %w", err)
	}
	objects, stack, isPicture, err := decodePlanes(spec, data)
	if err != nil {
		return nil, false, err
	}
	if isPicture {
		objects[0], err = d.Input.prepareFigure(spec, objects[0])
	} else {
		err = d.Input.fit(spec, objects)
	}
	if err == nil && d.Input.Encoding == EncodingAmplitude && d.Input.Background == 0 && !slices.ContainsFunc(objects, passesLight) {
		err = fmt.Errorf("%s is blank: it passes no light; an object is bright, or 1, where light passes", spec)
	}
	return objects, stack, err
}

func passesLight(object *mat.Dense) bool { return mat.Max(object) > 0 }

// prepareFigure is Prepare, but refuses a picture whose figure does not survive it.
func (in Input) prepareFigure(name string, picture *mat.Dense) (*mat.Dense, error) {
	// A smaller share of the picture's contrast is no figure. JPEG's errors in a plain picture are no figure either.
	const faintest = 0.05
	object := in.Prepare(picture)
	contrast := func(m *mat.Dense) float64 { return mat.Max(m) - mat.Min(m) }
	if in.Pixels == 1 || contrast(picture) < faintest || contrast(object) >= faintest*contrast(picture) {
		return object, nil
	}
	return nil, fmt.Errorf("%s comes out blank on the design's %d x %[2]d pixels; make its figure white on black, "+
		"with strokes at least 1/%[2]d of the picture wide", name, in.Pixels)
}

// fit checks arrays, and resizes those that are not of the input's size.
func (in Input) fit(name string, objects []*mat.Dense) (err error) {
	if most := ndarray.MaxElements / (in.Pixels * in.Pixels); len(objects) > most {
		return fmt.Errorf("%s holds %d objects; the limit for this design is %d", name, len(objects), most)
	}
	const rounding = 1e-6
	highest := 1.0
	if in.Encoding == EncodingPhase {
		highest = 16 // a sum of overlapping objects
	}
	for i, object := range objects {
		if y, x, found := outside(object, -rounding, highest+rounding); found {
			return fmt.Errorf("%s has the value %g at row %d, column %d; scale an object's values to run from 0 to 1", name, object.At(y, x), y+1, x+1)
		}
		switch rows, columns := object.Dims(); {
		case rows != columns:
			return fmt.Errorf("%s has %d rows and %d columns; an object must be square (this design's has %d pixels a side)", name, rows, columns, in.Pixels)
		case rows == in.Pixels:
		case len(objects) == 1:
			objects[i], err = in.prepareFigure(name, object)
		default: // one faint picture among thousands is no reason to refuse a stack
			objects[i] = in.Prepare(object)
		}
	}
	return err
}

// decodePlanes reads a picture, a table, or the only array of images in a file of arrays, or else the one called "object".
func decodePlanes(name string, data []byte) (planes []*mat.Dense, stack, isPicture bool, err error) {
	file, err := datafile.Open(data)
	switch {
	case err != nil:
	case file.Kind == datafile.Text:
		plane, err := table.ReadMatrix(name, data)
		return []*mat.Dense{plane}, false, false, err
	case file.Kind == datafile.Picture:
		planes = make([]*mat.Dense, 1)
		planes[0], err = picture.AsSeen(data)
	default:
		planes, stack, err = planesOf(file)
	}
	if err != nil {
		return nil, false, false, fmt.Errorf("%s: %w", name, err)
	}
	return planes, stack, file.Kind == datafile.Picture, nil
}

func planesOf(file datafile.File) (planes []*mat.Dense, stack bool, err error) {
	const preferred = "object"
	names := slices.Sorted(maps.Keys(file.Arrays))
	if slices.Contains(names, preferred) {
		names = []string{preferred}
	} else if len(names) > 1 {
		names = namesWhere(names, func(name string) bool { return len(file.Arrays[name].Squeezed().Shape) > 1 })
	}
	if len(names) != 1 {
		return nil, false, fmt.Errorf("it holds %d arrays of images %s; save one alone, as [y, x] or [n, y, x], or name it %q",
			len(names), firstNames(names), preferred)
	}
	array := file.Arrays[names[0]]
	stack = len(array.Shape) > 2
	if len(array.Shape) > 3 { // as PyTorch has an axis for the one colour
		array = array.Squeezed()
	}
	if file.Kind == datafile.MATLAB && len(array.Shape) == 3 && array.Shape[0] == array.Shape[1] {
		array = array.LastAxisFirst()
	}
	planes, err = array.Planes()
	return planes, stack, err
}
