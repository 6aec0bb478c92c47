package design

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/thzlab/thzlab/internal/wave"
)

// The kinds of probe.
const (
	ProbePoint    = "point"    // the intensity at one point; also the zero value
	ProbeAperture = "aperture" // the mean intensity over a square of side SizeMM
	ProbeMode     = "mode"     // the power coupled into a Gaussian mode of waist SizeMM, as a horn and mixer measure it
)

// A Probe is a detector's way of reading the output plane. Every kind reads 1 in a plane wave of amplitude 1 along the axis.
type Probe struct {
	Kind   string  `toml:"kind" json:"kind"`
	SizeMM float64 `toml:"size_mm" json:"size_mm"`
}

// Check reports a probe that cannot be simulated.
func (p Probe) Check() error {
	var c checker
	if p.Kind != "" && p.Kind != ProbePoint {
		c.oneOf("the probe's kind", p.Kind, ProbePoint, ProbeAperture, ProbeMode)
		c.between("the probe's size_mm", p.SizeMM, 1e-6, 100)
	}
	return c.err
}

const (
	sincReach     = 6 // samples on each side that interpolate a point
	gaussianReach = 3 // waists
)

// ReachMM is how far from its centre the probe takes in light, on a field of that pitch.
// A Setup's WindowMM should cover a scan and twice this.
func (p Probe) ReachMM(pitchMM float64) float64 {
	switch p.Kind {
	case ProbeAperture:
		return p.SizeMM/2 + pitchMM
	case ProbeMode:
		return gaussianReach*p.SizeMM + sincReach*pitchMM
	}
	return sincReach * pitchMM
}

// place computes the taps for a position, in the memory of t. There is no light outside the field.
func (p Probe) place(t *wave.Taps, positionMM float64, size int, pitchMM float64) {
	centre, reach := positionMM/pitchMM+float64(size-1)/2, p.ReachMM(pitchMM)/pitchMM
	t.First, t.Weights = 0, t.Weights[:0]
	if !(centre > -reach && centre < float64(size)+reach) {
		return
	}
	first := int(math.Ceil(centre - reach))
	for i := first; float64(i) <= centre+reach; i++ {
		t.Weights = append(t.Weights, p.weight(float64(i)-centre, p.SizeMM/pitchMM))
	}
	floats.Scale(1/floats.Sum(t.Weights), t.Weights)
	from := min(max(-first, 0), len(t.Weights))
	t.First = min(max(first, 0), size)
	t.Weights = append(t.Weights[:0], t.Weights[from:max(from, min(len(t.Weights), size-first))]...)
}

// weight takes the distance and the probe's size in samples.
func (p Probe) weight(distance, size float64) float64 {
	switch {
	case p.Kind == ProbeAperture:
		return max(0, min(distance+0.5, size/2)-max(distance-0.5, -size/2))
	case p.Kind != ProbeMode:
		return windowedSinc(distance)
	case size >= 2:
		return math.Exp(-distance * distance / (size * size))
	}
	// A mode this narrow falls between the samples, so it weighs the interpolated field.
	sum := 0.0
	for u := -float64(gaussianReach); u <= gaussianReach; u += 0.25 {
		sum += math.Exp(-u*u) * windowedSinc(distance-u*size)
	}
	return sum
}

// windowedSinc interpolates the field, which is band-limited where the intensity is not.
func windowedSinc(x float64) float64 {
	switch {
	case math.Abs(x) < 1e-9:
		return 1
	case math.Abs(x) >= sincReach:
		return 0
	}
	const taper = 6 // of a window close to Kaiser's
	return math.Sin(math.Pi*x) / (math.Pi * x) * math.Exp(taper*(math.Sqrt(1-x*x/(sincReach*sincReach))-1))
}
