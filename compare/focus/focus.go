// Package focus finds a beam's waist and its place from scans at several distances.
//
// A Gaussian spot is fitted to each plane. The focus is where its peak is highest. For a Gaussian beam, one over that peak and the
// square of each radius are exactly parabolas in z. For any other spot they are nearly so close to the focus, and only those planes are used.
package focus

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
)

// Stack is scans of one raster at several distances.
type Stack struct {
	XMM, YMM []float64    // increasing
	ZMM      []float64    // increasing
	Planes   []*mat.Dense // power [y, x] at each z
	Probe    design.Probe
}

// Beam is what a Stack shows. Its lists have a value for each plane. A radius is where the power has fallen to 1/e² of the peak.
type Beam struct {
	// Focus is nil if the scans do not show one, and Problem then says why.
	Focus   *Focus `json:"focus"`
	Problem string `json:"problem"`

	ZMM       []float64 `json:"z_mm"`
	Peak      []float64 `json:"peak"`
	RadiusXMM []float64 `json:"radius_x_mm"` // as the probe sees it
	RadiusYMM []float64 `json:"radius_y_mm"`

	// Section is the power [y, z] in the column of the raster that is nearest to the brightest spot.
	Section    *mat.Dense `json:"-"`
	SectionXMM float64    `json:"section_x_mm"`
}

// Focus is the brightest place of a beam.
type Focus struct {
	XMM float64 `json:"x_mm"`
	YMM float64 `json:"y_mm"`
	ZMM float64 `json:"z_mm"`
	// The waists are the beam's radii there, with the probe's own width taken out. WaistMM is their geometric mean.
	WaistMM  float64 `json:"waist_mm"`
	WaistXMM float64 `json:"waist_x_mm"`
	WaistYMM float64 `json:"waist_y_mm"`
	// DepthMM is the length over which the peak that the probe sees is above half of its highest.
	DepthMM float64 `json:"depth_mm"`
}

const (
	fewestPlanes = 3
	fewestLines  = 5
)

// Find fits the beam.
func Find(s Stack) (*Beam, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	b, spots := &Beam{ZMM: s.ZMM}, make([]spot, len(s.Planes))
	for i, plane := range s.Planes {
		spots[i] = fitSpot(s.XMM, s.YMM, plane)
		b.Peak, b.RadiusXMM, b.RadiusYMM = append(b.Peak, spots[i].peak), append(b.RadiusXMM, spots[i].radiusXMM), append(b.RadiusYMM, spots[i].radiusYMM)
	}
	brightest := spots[floats.MaxIdx(b.Peak)]
	column := floats.NearestIdx(s.XMM, brightest.xMM)
	b.Section, b.SectionXMM = mat.NewDense(len(s.YMM), len(s.ZMM), nil), s.XMM[column]
	for i, plane := range s.Planes {
		b.Section.SetCol(i, mat.Col(nil, column, plane))
	}
	if b.Problem = s.problemWith(brightest); b.Problem == "" {
		b.Focus, b.Problem = b.locate(brightest, s.Probe)
	}
	return b, nil
}

func (s Stack) check() error {
	switch {
	case len(s.ZMM) < fewestPlanes:
		return fmt.Errorf("a focus takes scans at %d or more distances, and there are %d", fewestPlanes, len(s.ZMM))
	case len(slices.Compact(slices.Clone(s.ZMM))) < len(s.ZMM):
		return errors.New("two of the scans have the same z; give one scan for each distance")
	case min(len(s.XMM), len(s.YMM)) < fewestLines:
		return fmt.Errorf("a raster of %d x %d points is too small to show a spot; scan at least %d x %[3]d", len(s.XMM), len(s.YMM), fewestLines)
	}
	return nil
}

// problemWith says why the raster does not measure a spot, or nothing if it does.
func (s Stack) problemWith(p spot) string {
	holds := func(axis []float64, centreMM, radiusMM float64) bool {
		return centreMM-radiusMM >= axis[0] && centreMM+radiusMM <= axis[len(axis)-1]
	}
	const leastFit = 0.5
	switch {
	case !(p.peak > 0):
		return "the scans hold no power"
	case !holds(s.XMM, p.xMM, p.radiusXMM) || !holds(s.YMM, p.yMM, p.radiusYMM):
		return "the spot reaches past the raster; scan a wider one, or move its centre"
	case p.explained < leastFit:
		return "the light does not form one spot"
	case p.radiusXMM < stepOf(s.XMM) || p.radiusYMM < stepOf(s.YMM):
		return "the spot's radius is less than a step of the raster; scan in finer steps"
	}
	return ""
}

func stepOf(axis []float64) float64 { return (axis[len(axis)-1] - axis[0]) / float64(len(axis)-1) }

// locate returns the focus, or why there is none.
func (b *Beam) locate(brightest spot, probe design.Probe) (f *Focus, problem string) {
	const leastFall = 0.1 // of the peak, on each side; noise does not reach that
	best, highest := floats.MaxIdx(b.Peak), floats.Max(b.Peak)
	for side, peaks := range [][]float64{b.Peak[:best+1], b.Peak[best:]} {
		if floats.Min(peaks) > (1-leastFall)*highest {
			return nil, fmt.Sprintf("the peak does not fall towards z = %g mm, where the scans end; scan further that way", b.ZMM[side*(len(b.ZMM)-1)])
		}
	}
	first, last := best-1, best+1
	for first > 0 && b.Peak[first-1] > highest/2 {
		first--
	}
	for last+1 < len(b.Peak) && b.Peak[last+1] > highest/2 {
		last++
	}
	near := func(values []float64, power float64) parabola {
		return fitParabola(b.ZMM[first:last+1], values[first:last+1], power, b.ZMM[best])
	}
	dimness := near(b.Peak, -1)
	f = &Focus{XMM: brightest.xMM, YMM: brightest.yMM, ZMM: dimness.vertex()}
	seenX, seenY := near(b.RadiusXMM, 2).at(f.ZMM), near(b.RadiusYMM, 2).at(f.ZMM)
	if !(dimness.bend > 0 && f.ZMM > b.ZMM[first] && f.ZMM < b.ZMM[last] && min(dimness.at(f.ZMM), seenX, seenY) > 0) {
		return nil, fmt.Sprintf("the planes about z = %g mm do not show one smooth focus; scan there in finer steps of z", b.ZMM[best])
	}
	blur := squaredBlur(probe)
	if min(seenX, seenY) < 1.5*blur { // the waist would then be the small difference of two large numbers
		return nil, "the spot is hardly wider than the probe; use a smaller probe"
	}
	f.WaistXMM, f.WaistYMM, f.DepthMM = math.Sqrt(seenX-blur), math.Sqrt(seenY-blur), 2*math.Sqrt(dimness.at(f.ZMM)/dimness.bend)
	f.WaistMM = math.Sqrt(f.WaistXMM * f.WaistYMM)
	return f, ""
}

// squaredBlur is what a probe adds to the square of a Gaussian spot's radius. For a square aperture that is four times its variance.
func squaredBlur(p design.Probe) float64 {
	return p.SizeMM * p.SizeMM * map[string]float64{design.ProbeAperture: 1.0 / 3, design.ProbeMode: 1}[p.Kind]
}
