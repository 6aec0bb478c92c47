package compare

import (
	"cmp"
	"fmt"
	"math"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/internal/figure"
)

const (
	assumedNoise   = 0.05 // of a scan that does not state its own
	maxScorePixels = 32   // on a side; a finer design grid is binned, and a finer close-up is thinned
	maxAxisPoints  = 100  // a finer raster is thinned, as it shows nothing more

	// A scan is judged on the design grid if it has this much of the field of view. With fewer points, a wrong stack can pass.
	leastCoverage, fewestPoints = 0.3, 100
	// Otherwise it may be a close-up, which has at most this much of it, and at least so many points on a side.
	mostCloseUpCoverage, fewestCloseUpLines = 0.5, 5
)

// view is a scan cut down to the design's field of view, with the image by which it is scored.
type view struct {
	Scan
	resampler *calibrate.Resampler // onto the design grid; nil for a close-up, whose image is its own points
	extent    figure.Extent        // of the image
	image     *mat.Dense           // NaN where too little was measured
	pixels    []int                // the image's other pixels
	holes     []int                // the missing points of Power
	closeUp   bool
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
	s.RelativeNoise, s.WavelengthMM = cmp.Or(s.RelativeNoise, assumedNoise), cmp.Or(s.WavelengthMM, d.WavelengthMM)
	if s.FloorPower == 0 {
		s.FloorPower = additiveNoise(s.Power) / s.RelativeNoise
	}
	grid := scoreGrid(d)
	v, err := fieldView(s, grid)
	if err != nil && isCloseUp(s, grid) {
		return closeUpView(s)
	}
	return v, err
}

func fieldView(s Scan, grid design.Grid) (*view, error) {
	columns, rows := within(s.XMM, grid.SideMM()/2), within(s.YMM, grid.SideMM()/2)
	if len(columns) == 0 || len(rows) == 0 {
		return nil, s.coversOnly(0, grid)
	}
	v := s.cut(columns, rows)
	v.resampler, v.extent = calibrate.NewResampler(v.XMM, v.YMM, grid.Pixels, grid.PixelMM), figure.Square(grid.SideMM())
	v.setImage(v.resampler.Resample(v.Power))
	if covered := float64(len(v.pixels)) / float64(grid.Pixels*grid.Pixels); covered < leastCoverage {
		return nil, s.coversOnly(covered, grid)
	}
	if points := len(rows)*len(columns) - len(v.holes); points < fewestPoints {
		return nil, fmt.Errorf("%d points in the field of view are too few to judge by; scan at least %d, in finer steps", points, fewestPoints)
	}
	return v, nil
}

// isCloseUp holds for a small raster about a point of the field of view. A large one that lies mostly outside has the wrong origin.
func isCloseUp(s Scan, field design.Grid) bool {
	side, e := field.SideMM(), figure.Raster(s.XMM, s.YMM)
	offAxis := max(math.Abs(e.Left+e.Right), math.Abs(e.Top+e.Bottom)) / 2
	width, height := s.XMM[len(s.XMM)-1]-s.XMM[0], s.YMM[len(s.YMM)-1]-s.YMM[0]
	return offAxis < side/2 && max(width, height) <= 2*side && width*height <= mostCloseUpCoverage*side*side
}

// closeUpView has no resampling, as a close-up may span only a few of the design's pixels.
func closeUpView(s Scan) (*view, error) {
	v := s.cut(thinned(len(s.XMM)), thinned(len(s.YMM)))
	v.closeUp = true
	v.setImage(v.Power)
	if min(len(v.XMM), len(v.YMM)) < fewestCloseUpLines || len(v.pixels) < fewestCloseUpLines*fewestCloseUpLines {
		return nil, fmt.Errorf("a raster of %d x %d points, with %d of them missing, is too small to judge by; scan at least %d x %[4]d",
			len(v.XMM), len(v.YMM), len(v.holes), fewestCloseUpLines)
	}
	v.extent = figure.Raster(v.XMM, v.YMM)
	return v, nil
}

// thinned picks evenly spaced points about the middle of an axis, at most maxScorePixels of them.
func thinned(points int) (indices []int) {
	stride := (points + maxScorePixels - 1) / maxScorePixels
	for i := (points - 1) % stride / 2; i < points; i += stride {
		indices = append(indices, i)
	}
	return indices
}

// within picks the points of an axis that span -reachMM to reachMM.
func within(axis []float64, reachMM float64) (indices []int) {
	const rounding = 1e-6
	first := max(sort.SearchFloat64s(axis, -reachMM+rounding)-1, 0)
	last := min(sort.SearchFloat64s(axis, reachMM-rounding), len(axis)-1)
	// A point far outside says nothing about the edge, and the simulated plane would have to reach it.
	first, last = max(first, sort.SearchFloat64s(axis, -2*reachMM)), min(last, sort.SearchFloat64s(axis, 2*reachMM)-1)
	count := min(last-first+1, maxAxisPoints)
	for k := range count {
		indices = append(indices, first+k*(last-first)/max(count-1, 1))
	}
	return indices
}

// cut starts a view from some of a scan's columns and rows.
func (s Scan) cut(columns, rows []int) *view {
	v := &view{Scan: s}
	v.XMM, v.YMM, v.Power = nil, nil, mat.NewDense(len(rows), len(columns), nil)
	for _, column := range columns {
		v.XMM = append(v.XMM, s.XMM[column])
	}
	for y, row := range rows {
		v.YMM = append(v.YMM, s.YMM[row])
		for x, column := range columns {
			power := s.Power.At(row, column)
			v.Power.Set(y, x, power)
			if math.IsNaN(power) {
				v.holes = append(v.holes, y*len(columns)+x)
			}
		}
	}
	return v
}

func (v *view) setImage(image *mat.Dense) {
	v.image = image
	for i, value := range metric.Pixels(image) {
		if !math.IsNaN(value) {
			v.pixels = append(v.pixels, i)
		}
	}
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

// resample makes an image of simulated readings just as of the scan's own, and spoils them.
func (v *view) resample(readings *mat.Dense) *mat.Dense {
	for _, hole := range v.holes {
		metric.Pixels(readings)[hole] = math.NaN()
	}
	if v.closeUp {
		return mat.DenseCopyOf(readings)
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

// pixelArea is that of one pixel of the image, in square mm.
func (v *view) pixelArea() float64 {
	return (v.extent.Right - v.extent.Left) * (v.extent.Bottom - v.extent.Top) / float64(len(metric.Pixels(v.image)))
}

// pixelNoise is the relative noise of a pixel of the image, which may average several readings.
func (v *view) pixelNoise() float64 {
	step := func(axis []float64) float64 { return (axis[len(axis)-1] - axis[0]) / float64(len(axis)-1) }
	return v.RelativeNoise / math.Sqrt(max(1, v.pixelArea()/(step(v.XMM)*step(v.YMM))))
}

// ideal is the image that the design is meant to make, on the pixels of the view's own.
func (v *view) ideal(d design.Design) *mat.Dense {
	if !v.closeUp {
		pixels := scoreGrid(d).Pixels
		return d.Ideal(mat.NewDense(pixels, pixels, nil), v.Object, v.WavelengthMM)
	}
	n := d.Output.Pixels
	whole, image := d.Ideal(mat.NewDense(n, n, nil), v.Object, v.WavelengthMM), new(mat.Dense)
	pixelAt := func(mm float64) int { return int(math.Floor(mm/d.Output.PixelMM + float64(n)/2)) }
	image.Apply(func(y, x int, _ float64) float64 {
		row, column := pixelAt(v.YMM[y]), pixelAt(v.XMM[x])
		if min(row, column) < 0 || max(row, column) >= n {
			return 0
		}
		return whole.At(row, column)
	}, v.image)
	return image
}

func (v *view) label() string { return v.ObjectName + " " + string(v.Direction) }
