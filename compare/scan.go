package compare

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
)

// MaxScans is the most scans that are judged together.
const MaxScans = 256

// Scan is one measured image and what is needed to simulate it.
type Scan struct {
	Name       string // for messages
	ObjectName string
	Object     *mat.Dense // of the size of the design's input
	Direction  design.Direction

	XMM, YMM []float64  // increasing, in design coordinates
	Power    *mat.Dense // [y, x], linear; NaN where missing
	// For a classifier: the rasters after the first, and how many objects overlap, if not the design's number.
	MorePatches []calibrate.Raster
	Objects     int

	Probe        design.Probe
	Illumination design.Illumination
	WavelengthMM float64 // 0 is the design's

	// One reading has the standard deviation RelativeNoise * (power + FloorPower). Both are 0 if unknown.
	RelativeNoise, FloorPower float64
	// AtFloor says that the scan's total power is only an upper bound.
	AtFloor bool
	// Scale names the scan's power scale; powers are compared only between scans with the same one.
	Scale string
	// Absolute says that the powers are fractions of the open beam, so that they show how much light the stack passes.
	Absolute bool
}

const (
	assumedNoise   = 0.05 // of a scan that does not state its own
	maxScorePixels = 32   // on a side; a finer design grid is binned
	fewestPoints   = 100  // in the field of view; with fewer, a wrong stack can pass
	maxAxisPoints  = 100  // a finer raster is thinned, as it shows nothing more
)

// view is a scan cut down to the design's field of view, with its image on the design grid.
type view struct {
	Scan
	resampler *calibrate.Resampler
	image     *mat.Dense // NaN where too little was measured
	pixels    []int      // the image's other pixels
	holes     []int      // the missing points of Power
}

// scoreGrid is the grid on which images are scored.
func scoreGrid(d design.Design) design.Grid {
	if d.Output.Pixels <= maxScorePixels {
		return d.Output
	}
	return design.Grid{Pixels: maxScorePixels, PixelMM: d.Output.SideMM() / maxScorePixels}
}

// DesignImage resamples a raster onto the design's output pixels. Those that it does not cover are NaN.
func DesignImage(d design.Design, xMM, yMM []float64, power *mat.Dense) *mat.Dense {
	return calibrate.NewResampler(xMM, yMM, d.Output.Pixels, d.Output.PixelMM).Resample(power)
}

func checkCount(scans []Scan) error {
	if len(scans) == 0 || len(scans) > MaxScans {
		return fmt.Errorf("there are %d scans; give 1 to %d", len(scans), MaxScans)
	}
	return nil
}

func newViews(d design.Design, scans []Scan) ([]*view, error) {
	if err := checkCount(scans); err != nil {
		return nil, err
	}
	views := make([]*view, len(scans))
	for i, s := range scans {
		var err error
		if views[i], err = newView(d, s); err != nil {
			return nil, fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	return views, nil
}

func newView(d design.Design, s Scan) (*view, error) {
	if err := s.check(d); err != nil {
		return nil, err
	}
	grid := scoreGrid(d)
	v := &view{Scan: s}
	v.RelativeNoise, v.WavelengthMM = cmp.Or(s.RelativeNoise, assumedNoise), cmp.Or(s.WavelengthMM, d.WavelengthMM)
	if s.FloorPower == 0 {
		v.FloorPower = additiveNoise(s.Power) / v.RelativeNoise
	}
	var columns, rows []int
	v.XMM, columns = within(s.XMM, grid.SideMM()/2)
	v.YMM, rows = within(s.YMM, grid.SideMM()/2)
	if len(columns) == 0 || len(rows) == 0 {
		return nil, s.coversOnly(0, grid)
	}
	v.Power = mat.NewDense(len(rows), len(columns), nil)
	for y, row := range rows {
		for x, column := range columns {
			power := s.Power.At(row, column)
			v.Power.Set(y, x, power)
			if math.IsNaN(power) {
				v.holes = append(v.holes, y*len(columns)+x)
			}
		}
	}
	v.resampler = calibrate.NewResampler(v.XMM, v.YMM, grid.Pixels, grid.PixelMM)
	v.image = v.resampler.Resample(v.Power)
	for i, value := range metric.Pixels(v.image) {
		if !math.IsNaN(value) {
			v.pixels = append(v.pixels, i)
		}
	}
	if covered := float64(len(v.pixels)) / float64(grid.Pixels*grid.Pixels); covered < 0.3 {
		return nil, s.coversOnly(covered, grid)
	}
	if points := len(rows)*len(columns) - len(v.holes); points < fewestPoints {
		return nil, fmt.Errorf("%d points in the field of view are too few to judge by; scan at least %d, in finer steps", points, fewestPoints)
	}
	return v, nil
}

// additiveNoise is the standard deviation of the noise that a detector adds at any power. True power is never negative,
// so the negative readings show it. It is 0 if there are too few of them.
func additiveNoise(power *mat.Dense) float64 {
	// Dark points are spread about evenly just above 0, and the mean square of their negative readings is then 2/3 of the variance.
	const fewest, share = 5, 2.0 / 3
	negative := filter(metric.Pixels(power), func(p float64) bool { return p < 0 })
	if len(negative) < fewest {
		return 0
	}
	return floats.Norm(negative, 2) / math.Sqrt(share*float64(len(negative)))
}

func (s Scan) coversOnly(share float64, field design.Grid) error {
	return fmt.Errorf("x from %g to %g mm and y from %g to %g mm cover only %.0f%% of the %g mm field of view about the axis; "+
		"scan all of it or, when importing, check the unit and the origin",
		s.XMM[0], s.XMM[len(s.XMM)-1], s.YMM[0], s.YMM[len(s.YMM)-1], 100*share, field.SideMM())
}

func (s Scan) check(d design.Design) error {
	if s.Object == nil || s.Power == nil {
		return errors.New("the scan needs an object and powers")
	}
	if rows, columns := s.Object.Dims(); rows != d.Input.Pixels || columns != rows {
		return fmt.Errorf("the object has %d x %d pixels, and the model's input %d a side; name the model that was scanned", columns, rows, d.Input.Pixels)
	}
	if d.Input.Encoding == design.EncodingAmplitude && d.Input.Background == 0 && mat.Max(s.Object) <= 0 {
		return errors.New("the object is opaque, so there is no image to compare; leave this scan out")
	}
	if rows, columns := s.Power.Dims(); rows != len(s.YMM) || columns != len(s.XMM) {
		return fmt.Errorf("%d x %d powers do not fit axes of %d and %d", columns, rows, len(s.XMM), len(s.YMM))
	}
	if s.Direction != design.Forward && s.Direction != design.Backward {
		return fmt.Errorf("the direction is %q; it must be forward or backward", s.Direction)
	}
	// The simulated plane grows with the probe's reach.
	if side := d.Output.SideMM(); s.Probe.ReachMM(0) > side {
		return fmt.Errorf("the probe, of %g mm, takes in light from farther than the %g mm field of view is wide; check its size, which is in mm", s.Probe.SizeMM, side)
	}
	return cmp.Or(s.Probe.Check(), s.Illumination.Check())
}

// within picks the points of an axis that span -reachMM to reachMM, with their indices.
func within(axis []float64, reachMM float64) (kept []float64, indices []int) {
	const rounding = 1e-6
	first := max(sort.SearchFloat64s(axis, -reachMM+rounding)-1, 0)
	last := min(sort.SearchFloat64s(axis, reachMM-rounding), len(axis)-1)
	// A point far outside says nothing about the edge, and the simulated plane would have to reach it.
	first, last = max(first, sort.SearchFloat64s(axis, -2*reachMM)), min(last, sort.SearchFloat64s(axis, 2*reachMM)-1)
	count := min(last-first+1, maxAxisPoints)
	for k := range count {
		i := first + k*(last-first)/max(count-1, 1)
		kept, indices = append(kept, axis[i]), append(indices, i)
	}
	return kept, indices
}

// resample takes simulated readings onto the design grid just as the scan's own, and spoils them.
func (v *view) resample(readings *mat.Dense) *mat.Dense {
	for _, hole := range v.holes {
		metric.Pixels(readings)[hole] = math.NaN()
	}
	return v.resampler.Resample(readings)
}

// measured lists the pixels of an image that the scan covers.
func (v *view) measured(image *mat.Dense) []float64 {
	values, all := make([]float64, len(v.pixels)), metric.Pixels(image)
	for k, i := range v.pixels {
		values[k] = all[i]
	}
	return values
}

func (v *view) label() string { return v.ObjectName + " " + string(v.Direction) }
