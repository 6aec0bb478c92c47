package calibrate

import (
	"errors"
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/version"
)

// Alignment is where the optical axis was found, for one way of mounting the assembly.
type Alignment struct {
	Format      int                  `json:"format"`
	Created     time.Time            `json:"created"`
	Simulated   bool                 `json:"simulated"`
	Direction   string               `json:"direction"`
	Instruments instruments.Identity `json:"instruments"`
	// Configured is the config's frame at the time. Editing that retires the alignment.
	Configured instruments.Frame `json:"configured"`
	Axis
}

// Axis is a frame with its standard uncertainties, which come from how well the three holes fit it.
type Axis struct {
	Frame          instruments.Frame `json:"frame"`
	UncertaintyMM  float64           `json:"uncertainty_mm"`
	UncertaintyDeg float64           `json:"uncertainty_deg"`
}

// LoadAlignment reads an alignment file.
func LoadAlignment(path string) (*Alignment, error) {
	data, err := safefile.ReadAtMost(path, safefile.MaxSmallBytes)
	if err != nil {
		return nil, err
	}
	a := new(Alignment)
	return a, version.DecodeJSON(path, data, a, &a.Format, Format, func() error {
		return bench.Within("rotation_deg", a.Frame.RotationDeg, -bench.MaxRotationDeg, bench.MaxRotationDeg)
	})
}

// OriginErrorMM is how far from the axis the config's origin may be for the search to find the target.
const OriginErrorMM = 6

func noTarget(target instruments.Target) error {
	return fmt.Errorf("the scan does not show three separate holes of %g mm; check that this target is mounted (origin.target_hole_mm names another), "+
		"that the config's origin is within %d mm of the axis, and that its frequency and probe are right", target.HoleMM, OriginErrorMM)
}

// FindAxis fits a frame to a scan of the alignment target. A hole's spot is symmetric, so its centre does not
// depend on the detector's curve, and the nominal response will do.
func FindAxis(m *Measurement, response instruments.Response, target instruments.Target) (Axis, error) {
	var power mat.Dense
	topDB := response.LevelDB(mat.Max(m.Volts))
	power.Apply(func(_, _ int, volts float64) float64 { return fromDB(response.LevelDB(volts) - topDB) }, m.Volts)
	const holeCount = 3
	var spots []instruments.Point
	for range holeCount {
		peak, level := brightestApart(m.Raster, &power, spots, 1.25*target.HoleMM)
		if level < 0.1 {
			return Axis{}, noTarget(target)
		}
		spots = append(spots, centroid(m.Raster, &power, peak, 0.4*target.HoleMM))
	}
	for i := range spots {
		spots[i] = m.Header.Frame.ToStage(spots[i])
	}
	return fitFrame(spots, target)
}

func distance(a, b instruments.Point) float64 { return math.Hypot(a.XMM-b.XMM, a.YMM-b.YMM) }

func brightestApart(r Raster, power *mat.Dense, found []instruments.Point, apartMM float64) (peak instruments.Point, level float64) {
	for row, y := range r.YMM {
	next:
		for column, x := range r.XMM {
			p := instruments.Point{XMM: x, YMM: y}
			for _, other := range found {
				if distance(p, other) < apartMM {
					continue next
				}
			}
			if power.At(row, column) > level {
				peak, level = p, power.At(row, column)
			}
		}
	}
	return peak, level
}

// centroid weighs the power by a Gaussian that follows the estimate, which shuts out the neighbouring spots.
func centroid(r Raster, power *mat.Dense, centre instruments.Point, sigmaMM float64) instruments.Point {
	for range 30 {
		var sum, sumX, sumY float64
		for row, y := range r.YMM {
			for column, x := range r.XMM {
				if d := distance(centre, instruments.Point{XMM: x, YMM: y}) / sigmaMM; d < 4 {
					weight := power.At(row, column) * math.Exp(-d*d/2)
					sum, sumX, sumY = sum+weight, sumX+weight*x, sumY+weight*y
				}
			}
		}
		centre = instruments.Point{XMM: sumX / sum, YMM: sumY / sum}
	}
	return centre
}

// fitFrame tries each way of matching spots, in stage coordinates, to holes.
func fitFrame(spots []instruments.Point, target instruments.Target) (Axis, error) {
	const maxMisfit = 0.2 // of a hole's side
	best := Axis{UncertaintyMM: math.Inf(1)}
	for _, order := range [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		matched := [3]instruments.Point{spots[order[0]], spots[order[1]], spots[order[2]]}
		axis := fitRigid(matched, target, instruments.Frame{MirrorX: matched[1].XMM < matched[0].XMM, MirrorY: matched[2].YMM < matched[0].YMM})
		other := fitRigid(matched, target, instruments.Frame{MirrorX: axis.Frame.MirrorX, MirrorY: !axis.Frame.MirrorY})
		if other.UncertaintyMM < axis.UncertaintyMM {
			axis = other // the arms lie across the stages' axes
		}
		if axis.UncertaintyMM < best.UncertaintyMM {
			best = axis
		}
	}
	switch degrees := math.Abs(best.Frame.RotationDeg); {
	case best.UncertaintyMM > maxMisfit*target.HoleMM:
		return Axis{}, noTarget(target)
	case degrees > 45:
		return Axis{}, errors.New("the target's long arm lies along the y stage; exchange stages.x and stages.y in the bench config, or turn the target")
	case degrees > bench.MaxRotationDeg:
		return Axis{}, fmt.Errorf("the holder is turned by %.0f degrees against the stages; straighten it to within %d", degrees, bench.MaxRotationDeg)
	}
	return best, nil
}

// fitRigid finds the rotation and shift that take the holes, mirrored as in frame, closest to the spots.
func fitRigid(spots [3]instruments.Point, target instruments.Target, frame instruments.Frame) Axis {
	var holes [3]instruments.Point
	var holeMean, spotMean instruments.Point
	for i := range holes {
		holes[i] = frame.ToStage(target.Holes()[i])
		holeMean.XMM, holeMean.YMM = holeMean.XMM+holes[i].XMM/3, holeMean.YMM+holes[i].YMM/3
		spotMean.XMM, spotMean.YMM = spotMean.XMM+spots[i].XMM/3, spotMean.YMM+spots[i].YMM/3
	}
	var dot, cross, spread float64
	for i := range holes {
		hx, hy, sx, sy := holes[i].XMM-holeMean.XMM, holes[i].YMM-holeMean.YMM, spots[i].XMM-spotMean.XMM, spots[i].YMM-spotMean.YMM
		dot, cross, spread = dot+hx*sx+hy*sy, cross+hx*sy-hy*sx, spread+hx*hx+hy*hy
	}
	frame.RotationDeg = math.Atan2(cross, dot) * 180 / math.Pi
	turned := instruments.Frame{RotationDeg: frame.RotationDeg}.ToStage(holeMean)
	frame.XMM, frame.YMM = spotMean.XMM-turned.XMM, spotMean.YMM-turned.YMM
	squares := 0.0
	for i, hole := range target.Holes() {
		squares += math.Pow(distance(frame.ToStage(hole), spots[i]), 2)
	}
	// Six coordinates less three unknowns are too few to trust a very good fit.
	const leastMM = 0.02
	sigma := max(math.Sqrt(squares/3), leastMM)
	lever := distance(holeMean, instruments.Point{})
	return Axis{frame, sigma * math.Sqrt(1.0/3+lever*lever/spread), sigma / math.Sqrt(spread) * 180 / math.Pi}
}
