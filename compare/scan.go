package compare

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design"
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
	ZMM      float64    // of the probe, from the design's output plane; positive is away from the stack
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

func checkCount(scans []Scan) error {
	if len(scans) == 0 || len(scans) > MaxScans {
		return fmt.Errorf("there are %d scans; give 1 to %d", len(scans), MaxScans)
	}
	return nil
}

func (s Scan) check(d design.Design) error {
	if s.Power == nil {
		return errors.New("the scan needs powers")
	}
	if rows, columns := s.Power.Dims(); rows != len(s.YMM) || columns != len(s.XMM) {
		return fmt.Errorf("%d x %d powers do not fit axes of %d and %d", columns, rows, len(s.XMM), len(s.YMM))
	}
	if err := s.checkOptics(d); err != nil {
		return err
	}
	if d.Input.Encoding == design.EncodingAmplitude && d.Input.Background == 0 && mat.Max(s.Object) <= 0 {
		return errors.New("the object is opaque, so there is no image to compare; leave this scan out")
	}
	return nil
}

// checkOptics fails unless the scan can be simulated.
func (s Scan) checkOptics(d design.Design) error {
	if s.Object == nil {
		return errors.New("the scan needs an object")
	}
	if rows, columns := s.Object.Dims(); rows != d.Input.Pixels || columns != rows {
		return fmt.Errorf("the object has %d x %d pixels, and the model's input %d a side; name the model that was scanned", columns, rows, d.Input.Pixels)
	}
	if s.Direction != design.Forward && s.Direction != design.Backward {
		return fmt.Errorf("the direction is %q; it must be forward or backward", s.Direction)
	}
	if gapMM := d.GapsMM[s.lastGap(d)]; s.ZMM != 0 && !(s.ZMM > -gapMM) {
		return fmt.Errorf("z = %g mm is inside the stack, whose last layer is at z = %g mm; z counts from the design's output plane, away from the stack",
			s.ZMM, -gapMM)
	}
	// The simulated plane grows with the probe's reach.
	if side := d.Output.SideMM(); s.Probe.ReachMM(0) > side {
		return fmt.Errorf("the probe, of %g mm, takes in light from farther than the %g mm field of view is wide; check its size, which is in mm",
			s.Probe.SizeMM, side)
	}
	return cmp.Or(s.Probe.Check(), s.Illumination.Check())
}

// lastGap is the one that the light crosses to reach the probe.
func (s Scan) lastGap(d design.Design) int {
	if s.Direction == design.Backward {
		return 0
	}
	return d.Layers.Count
}

// setup is how a stack with some errors, in lists of the design's lengths, is lit and looked at in this scan.
func (s Scan) setup(d design.Design, misalignment design.Misalignment) design.Setup {
	if gap := s.lastGap(d); s.ZMM != 0 {
		misalignment.GapErrorMM = slices.Clone(misalignment.GapErrorMM)
		misalignment.GapErrorMM[gap] = max(misalignment.GapErrorMM[gap]+s.ZMM, -d.GapsMM[gap])
	}
	return design.Setup{Misalignment: misalignment, Illumination: s.Illumination, WavelengthMM: s.WavelengthMM}
}

// windowMM is the side of a plane about the axis that holds all that the probe reaches.
func (s Scan) windowMM(d design.Design) float64 {
	return 2 * (reachMM(s.XMM, s.YMM) + s.Probe.ReachMM(d.SamplingMM))
}

// reachMM is how far a raster goes from the axis, in x or in y.
func reachMM(xMM, yMM []float64) float64 {
	return max(-xMM[0], xMM[len(xMM)-1], -yMM[0], yMM[len(yMM)-1])
}

func (s Scan) patches() []calibrate.Raster {
	return append([]calibrate.Raster{{XMM: s.XMM, YMM: s.YMM, Power: s.Power}}, s.MorePatches...)
}
