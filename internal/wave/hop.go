package wave

import (
	"math"
	"sync"
)

// Geometry describes the free space between two parallel planes, in any one unit of length.
type Geometry struct {
	Wavelength, Pitch float64
	Gap               float64 // 0 or more
	ShiftX, ShiftY    float64 // the second plane's centre, seen from the first's
	Faces             Faces
}

// A HopKey is all that a hop's kernel depends on.
type HopKey struct {
	In, Out  int
	Geometry Geometry
}

// transform is long enough for the convolution not to wrap round.
func (k HopKey) transform() *plan { return planFor(k.In + k.Out - 1) }

// A Hop carries a square field of In samples a side to one of Out samples. Its kernel is built when it is first used,
// and again after each change. Several Passes may use it at once, but none may while it is Set.
type Hop struct {
	HopKey   // which only Set may change
	plan     *plan
	spectrum sheet
	built    bool
	building sync.Mutex
}

// NewHop returns a hop between planes of in and out samples a side.
func NewHop(in, out int, g Geometry) *Hop {
	key := HopKey{in, out, g}
	return &Hop{HopKey: key, plan: key.transform()}
}

// Set changes the geometry, and keeps the memory.
func (h *Hop) Set(g Geometry) {
	if g != h.Geometry {
		h.Geometry, h.built = g, false
	}
}

// reach is the largest sideways distance between an input and an output sample, along one axis.
func (h *Hop) reach() float64 {
	g := h.Geometry
	return float64(h.In+h.Out)/2*g.Pitch + max(math.Abs(g.ShiftX), math.Abs(g.ShiftY))
}

// aliasFree reports whether the Rayleigh-Sommerfeld kernel may be sampled directly. Either everything past the Nyquist
// frequency is evanescent and has died out, or the gap is so long that only shallow rays connect the planes.
func (h *Hop) aliasFree() bool {
	g := h.Geometry
	nyquist := g.Wavelength / (2 * g.Pitch) // as the sine of an angle
	if nyquist > 1 && 2*math.Pi*g.Gap/g.Wavelength*math.Sqrt(nyquist*nyquist-1) > 12 {
		return true
	}
	return h.reach()/math.Hypot(h.reach(), g.Gap) < min(nyquist, 1)/2 && g.Gap > 8*max(g.Pitch, g.Wavelength)
}

// lag is the output index less the input index that a row of the circular kernel stands for.
func (h *Hop) lag(row int) int {
	if row < h.Out {
		return row
	}
	return row - h.plan.size
}

// offset is the sideways distance at lag 0, in wavelengths.
func (h *Hop) offset(shift float64) float64 {
	return (shift - float64(h.Out-h.In)/2*h.Geometry.Pitch) / h.Geometry.Wavelength
}
