package design

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/safefile"
)

// MaxPairs limits a mapping's pairs of object and target.
const MaxPairs = 4096

// A Case is an entry of a mapping design's [[cases]]: an object, and the intensity that it should give.
// Both may be folders, whose files pair up by name. Paths count from the design file.
type Case struct {
	Object string `toml:"object"` // as LoadObject takes it
	// Target is a file as for an object, "digit:0" to "digit:9", or "spot:X,Y,WIDTH" for a Gaussian spot with that full width at half height, in mm.
	Target       string  `toml:"target"`
	WavelengthMM float64 `toml:"wavelength_mm,omitzero"` // 0 is the design's
	FrequencyGHz float64 `toml:"frequency_ghz,omitzero"` // in place of the wavelength
}

// A Pair is a case with its pictures read. They are row-major, on the input's and on the output's pixels, and the target's peak is 1.
type Pair struct {
	Name           string
	Object, Target []float64
	WavelengthMM   float64
}

func (d Design) checkCases(c *checker) {
	if d.Task != TaskMapping {
		c.require(d.Cases == nil, "[[cases]] belong to a mapping; remove them or set task = %q", TaskMapping)
		return
	}
	c.require(len(d.Cases) > 0, "a mapping needs one or more [[cases]], each with an object and a target")
	c.require(d.Input.Objects == 1, "input.objects belongs to a classifier; remove it")
	c.require(d.Training.ShiftPixels == 0 && !d.Training.Flip, "a mapping's objects stay where they are; remove training.shift_pixels and training.flip")
	for i, each := range d.Cases {
		c.require(each.Object != "" && each.Target != "", "case %d needs an object and a target; the object %q is the bare beam", i+1, NoObject)
		c.require(each.WavelengthMM == 0 || each.FrequencyGHz == 0, "case %d has both wavelength_mm and frequency_ghz; give one", i+1)
		c.between("the wavelength of a case, in mm,", d.wavelengthOf(each), d.WavelengthMM/4, d.WavelengthMM*4)
	}
}

func (d Design) wavelengthOf(c Case) float64 {
	switch {
	case c.FrequencyGHz != 0:
		return SpeedOfLight / c.FrequencyGHz
	case c.WavelengthMM != 0:
		return c.WavelengthMM
	}
	return d.WavelengthMM
}

// ReadCases fills Pairs from the files that Cases name, with paths counted from a folder. Load calls it.
func (d *Design) ReadCases(folder string) error {
	d.Pairs = nil
	most := min(MaxPairs, ndarray.MaxElements/(d.Input.Pixels*d.Input.Pixels+d.Output.Pixels*d.Output.Pixels))
	for i, c := range d.Cases {
		files, err := pairFiles(within(folder, c.Object), within(folder, c.Target))
		if err == nil && len(d.Pairs)+len(files) > most {
			err = fmt.Errorf("the limit for this design is %d pairs of object and target", most)
		}
		for _, names := range files {
			if err == nil {
				err = d.readPair(names[0], names[1], d.wavelengthOf(c))
			}
		}
		if err != nil {
			return fmt.Errorf("case %d: %w", i+1, err)
		}
	}
	return nil
}

// Ideal fills the square dst with the image that the design should make of an object at a wavelength, where 0 is the design's.
// For a mapping that is the target of the case with that object and the nearest wavelength. Otherwise it is Input.Ideal.
func (d Design) Ideal(dst, object *mat.Dense, wavelengthMM float64) *mat.Dense {
	const rounding = 1e-6
	var best *Pair
	distance := func(p *Pair) float64 { return math.Abs(p.WavelengthMM - cmp.Or(wavelengthMM, d.WavelengthMM)) }
	for i := range d.Pairs {
		p := &d.Pairs[i]
		if mat.EqualApprox(object, mat.NewDense(d.Input.Pixels, d.Input.Pixels, p.Object), rounding) && (best == nil || distance(p) < distance(best)) {
			best = p
		}
	}
	if best == nil {
		return d.Input.Ideal(dst, object)
	}
	size, _ := dst.Dims()
	n := d.Output.Pixels
	NewResizer(n, n, size).Resize(dst, mat.NewDense(n, n, best.Target))
	return dst
}

const spotPrefix = "spot:"

func within(folder, spec string) string {
	if spec == NoObject || strings.HasPrefix(spec, "digit:") || strings.HasPrefix(spec, spotPrefix) || filepath.IsAbs(spec) {
		return spec
	}
	return filepath.Join(folder, spec)
}

// pairFiles lists the objects and targets of one case.
func pairFiles(object, target string) (files [][2]string, err error) {
	isFolder := func(name string) bool {
		info, err := os.Stat(name)
		return err == nil && info.IsDir()
	}
	if !isFolder(target) && (object == NoObject || !isFolder(object)) {
		return [][2]string{{object, target}}, nil
	}
	if !isFolder(object) || !isFolder(target) {
		return nil, fmt.Errorf("one of %s and %s is a folder; give two folders, or two files", object, target)
	}
	objects, objectsErr := filesByStem(object)
	targets, targetsErr := filesByStem(target)
	if err := errors.Join(objectsErr, targetsErr); err != nil {
		return nil, err
	}
	for i := range max(len(objects), len(targets)) {
		if i >= len(targets) || i < len(objects) && stem(objects[i]) < stem(targets[i]) {
			return nil, fmt.Errorf("%s has no file of the same name in %s", objects[i], target)
		}
		if i >= len(objects) || stem(objects[i]) != stem(targets[i]) {
			return nil, fmt.Errorf("%s has no file of the same name in %s", targets[i], object)
		}
		files = append(files, [2]string{objects[i], targets[i]})
	}
	return files, nil
}

func stem(name string) string { return strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)) }

// filesByStem lists a folder's files in the order of their names without extension, and leaves out those that a system hides.
func filesByStem(folder string) (files []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && name[0] != '.' && name != "Thumbs.db" && name != "desktop.ini" {
			files = append(files, filepath.Join(folder, name))
		}
	}
	if err == nil && files == nil {
		err = fmt.Errorf("the folder %s holds no files", folder)
	}
	slices.SortFunc(files, func(a, b string) int { return strings.Compare(stem(a), stem(b)) })
	return files, err
}

func (d *Design) readPair(objectSpec, targetSpec string, wavelengthMM float64) error {
	object, err := LoadObject(objectSpec, *d)
	if err != nil {
		return err
	}
	target, err := d.Output.target(targetSpec)
	if err != nil {
		return err
	}
	pixels := target.RawMatrix().Data
	if !(floats.Max(pixels) > 0) {
		return fmt.Errorf("the target %s is blank; it is bright where light is wanted", targetSpec)
	}
	floats.Scale(1/floats.Max(pixels), pixels)
	name := filepath.Base(objectSpec) + " to " + filepath.Base(targetSpec)
	d.Pairs = append(d.Pairs, Pair{name, object.RawMatrix().Data, pixels, wavelengthMM})
	return nil
}

// target reads a wanted intensity, on any scale, and fits it to the grid.
func (g Grid) target(spec string) (*mat.Dense, error) {
	if place, isSpot := strings.CutPrefix(spec, spotPrefix); isSpot {
		return g.spot(place)
	}
	fit := Input{Grid: g}
	if strings.HasPrefix(spec, "digit:") {
		return LoadObject(spec, Design{Input: fit})
	}
	data, err := safefile.Read(spec)
	if err != nil {
		return nil, fmt.Errorf("target %w", err)
	}
	planes, _, _, err := decodePlanes(spec, data)
	if err != nil {
		return nil, err
	}
	if len(planes) != 1 {
		return nil, fmt.Errorf("%s holds %d targets; give a file with one", spec, len(planes))
	}
	if y, x, found := outside(planes[0], 0, math.MaxFloat32); found {
		return nil, fmt.Errorf("%s has the value %g at row %d, column %d; a target is an intensity, from 0 up", spec, planes[0].At(y, x), y+1, x+1)
	}
	return fit.Prepare(planes[0]), nil
}

func (g Grid) spot(place string) (*mat.Dense, error) {
	var mm []float64
	for part := range strings.SplitSeq(place, ",") {
		value, err := strconv.ParseFloat(strings.TrimSpace(part), 64)
		if err != nil {
			value = math.NaN()
		}
		mm = append(mm, value)
	}
	if half := g.SideMM() / 2; len(mm) != 3 || !(max(math.Abs(mm[0]), math.Abs(mm[1])) < half && mm[2] >= g.PixelMM && mm[2] <= g.SideMM()) {
		return nil, fmt.Errorf("there is no spot %q; give x, y and a width in mm, as in spot:0,0,%g, within %.4g mm of the axis and at least a pixel wide",
			place, 2*g.PixelMM, half)
	}
	centre := func(pixel int) float64 { return (float64(pixel) - float64(g.Pixels-1)/2) * g.PixelMM }
	spot := mat.NewDense(g.Pixels, g.Pixels, nil)
	spot.Apply(func(y, x int, _ float64) float64 {
		halfWidths := math.Hypot(centre(x)-mm[0], centre(y)-mm[1]) / (mm[2] / 2)
		return math.Exp2(-halfWidths * halfWidths)
	}, spot)
	return spot, nil
}
