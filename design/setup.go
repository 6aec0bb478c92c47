package design

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/tomlfile"
)

// A Setup says how a model is assembled, lit and looked at. The zero value is the design itself, under a plane wave.
type Setup struct {
	Misalignment
	Index        float64 // of the material; 0 is the design's
	Extinction   float64 // likewise
	WavelengthMM float64 // 0 is the design's
	Illumination Illumination
	// WindowMM widens the simulated output plane beyond the field of view, for probes that reach past its edge.
	WindowMM float64
	// The origins move the output plane's centre off the axis: its (0, 0) is then this point of the design's coordinates.
	ForwardOrigin, BackwardOrigin Point
}

// A Point is a place in a plane.
type Point struct{ XMM, YMM float64 }

// Misalignment holds assembly errors: a shift for each layer and an error for each gap, from A to B. A nil list is all zeros.
type Misalignment struct {
	ShiftXMM   []float64 `toml:"shift_x_mm" json:"shift_x_mm"`
	ShiftYMM   []float64 `toml:"shift_y_mm" json:"shift_y_mm"`
	GapErrorMM []float64 `toml:"gap_error_mm" json:"gap_error_mm"`
}

// LoadMisalignment reads a TOML file of assembly errors for a design.
func LoadMisalignment(path string, d Design) (m Misalignment, err error) {
	data, err := safefile.ReadAtMost(path, safefile.MaxSmallBytes)
	if err != nil {
		return m, err
	}
	if err := tomlfile.Decode(path, data, &m); err != nil {
		return m, err
	}
	if m.ShiftXMM == nil && m.ShiftYMM == nil && m.GapErrorMM == nil {
		return m, fmt.Errorf("%s lists no errors; give shift_x_mm, shift_y_mm or gap_error_mm", path)
	}
	if err := (Setup{Misalignment: m}).Check(&d); err != nil {
		return m, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// Aligned returns errors of zero, in lists of the design's lengths.
func Aligned(d Design) Misalignment {
	return Misalignment{make([]float64, d.Layers.Count), make([]float64, d.Layers.Count), make([]float64, len(d.GapsMM))}
}

// Draw fills the lists that Aligned made with errors from a range. A gap cannot shrink below 0.
func (m Misalignment) Draw(d Design, within Vaccination, rng *rand.Rand) {
	for i := range m.ShiftXMM {
		m.ShiftXMM[i], m.ShiftYMM[i] = within.LateralMM*(2*rng.Float64()-1), within.LateralMM*(2*rng.Float64()-1)
	}
	for i, gap := range d.GapsMM {
		m.GapErrorMM[i] = max(within.AxialMM*(2*rng.Float64()-1), -gap)
	}
}

// withErrors returns a copy whose misalignment is drawn from a range.
func (s Setup) withErrors(d Design, within Vaccination, rng *rand.Rand) *Setup {
	s.Misalignment = Aligned(d)
	s.Draw(d, within, rng)
	return &s
}

// copyFrom fills the lists that Aligned made.
func (m Misalignment) copyFrom(other Misalignment) {
	for i := range m.GapErrorMM {
		m.GapErrorMM[i] = valueAt(other.GapErrorMM, i)
	}
	for i := range m.ShiftXMM {
		m.ShiftXMM[i], m.ShiftYMM[i] = valueAt(other.ShiftXMM, i), valueAt(other.ShiftYMM, i)
	}
}

func valueAt(list []float64, i int) float64 {
	if i < 0 || i >= len(list) {
		return 0
	}
	return list[i]
}

// Illumination is the beam at the object. The zero value is a plane wave along the axis, of amplitude 1.
// The beam belongs to the bench, so in the backward direction, with the assembly turned round, its tilt in x is mirrored.
type Illumination struct {
	RadiusMM float64 `toml:"radius_mm" json:"radius_mm"` // of the wavefront, positive if it diverges; 0 is flat
	WaistMM  float64 `toml:"waist_mm" json:"waist_mm"`   // where the amplitude has fallen to 1/e; 0 is uniform
	TiltXDeg float64 `toml:"tilt_x_deg" json:"tilt_x_deg"`
	TiltYDeg float64 `toml:"tilt_y_deg" json:"tilt_y_deg"`
}

// Check reports a beam that cannot be simulated.
func (i Illumination) Check() error {
	var c checker
	if i.RadiusMM != 0 {
		c.between("the size of the illumination's radius_mm", math.Abs(i.RadiusMM), 1e-3, math.MaxFloat64)
	}
	c.between("the illumination's waist_mm", i.WaistMM, 0, math.MaxFloat64)
	c.between("the illumination's tilt_x_deg", i.TiltXDeg, -45, 45)
	c.between("the illumination's tilt_y_deg", i.TiltYDeg, -45, 45)
	return c.err
}

// along gives the beam's factor for one axis, in the paraxial approximation.
func (i Illumination) along(positionMM, tiltDeg, wavelengthMM float64) complex128 {
	path := positionMM * math.Sin(tiltDeg*math.Pi/180)
	if i.RadiusMM != 0 {
		path += positionMM * positionMM / (2 * i.RadiusMM)
	}
	return cmplx.Rect(i.amplitude(positionMM), 2*math.Pi*path/wavelengthMM)
}

func (i Illumination) amplitude(positionMM float64) float64 {
	if i.WaistMM == 0 {
		return 1
	}
	return math.Exp(-min(positionMM*positionMM/(i.WaistMM*i.WaistMM), 15))
}

// Check reports a setup that cannot be simulated for a design.
func (s Setup) Check(d *Design) error {
	c := checker{s.Illumination.Check()}
	list := func(key string, values []float64, want int, limit float64) {
		if values != nil && len(values) != want {
			c.require(false, "%s has %d values; this design needs %d", key, len(values), want)
		}
		for _, v := range values {
			c.between(key, v, -limit, limit)
		}
	}
	list("shift_x_mm", s.ShiftXMM, d.Layers.Count, d.maxShiftMM())
	list("shift_y_mm", s.ShiftYMM, d.Layers.Count, d.maxShiftMM())
	list("gap_error_mm", s.GapErrorMM, len(d.GapsMM), 1e7*d.WavelengthMM)
	for i, gap := range d.GapsMM {
		if gap+valueAt(s.GapErrorMM, i) < 0 {
			c.require(false, "gap_error_mm makes gap %d negative; it is %g mm in the design", i+1, gap)
		}
	}
	if s.Index != 0 {
		c.between("the index", s.Index, 1, 20)
	}
	c.between("the extinction", s.Extinction, -0.05, 10) // a fit may step a little below 0
	if s.WavelengthMM != 0 {
		c.between("the wavelength in mm", s.WavelengthMM, d.WavelengthMM/10, d.WavelengthMM*10)
	}
	c.between("the output window in mm", s.WindowMM, 0, MaxSamples*d.SamplingMM)
	for _, v := range [...]float64{s.ForwardOrigin.XMM, s.ForwardOrigin.YMM, s.BackwardOrigin.XMM, s.BackwardOrigin.YMM} {
		c.between("the origin in mm", v, -2*d.maxShiftMM(), 2*d.maxShiftMM())
	}
	return c.err
}
