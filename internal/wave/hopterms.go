package wave

import "math"

// hopTerms hold the few numbers from which the processor or a device makes a hop's kernel.
type hopTerms struct {
	sampled    bool       // the kernel is the Rayleigh-Sommerfeld one, and otherwise a band-limited one
	parameters [5]float32 // of the kernel wavelet or planeWaves
	// A sampled kernel has the squared distance of each column and row. A band-limited one has the squared sine of each
	// frequency up to the highest, in byRow, and a complex factor for each frequency of the wide grid.
	byColumn, byRow []float32
	shiftX, shiftY  []float32
}

func (t *hopTerms) set(h *Hop) {
	if t.sampled = h.aliasFree(); t.sampled {
		t.setSampled(h)
	} else {
		t.setBandLimited(h)
	}
}

// setGap fills the parameters that both kinds of kernel share. The gain also takes the hop's own normalization.
func (t *hopTerms) setGap(h *Hop, gain float64) {
	gap := h.Geometry.Gap / h.Geometry.Wavelength
	t.parameters[0] = float32(gap)
	t.parameters[1] = float32(gain / float64(h.plan.size*h.plan.size))
	t.parameters[2] = float32(gap - math.Floor(gap))
}

func (t *hopTerms) setSampled(h *Hop) {
	g := h.Geometry
	pitch := g.Pitch / g.Wavelength
	squares := func(dst []float32, offset float64) []float32 {
		dst = grow(dst, lanes*stripsFor(h.plan.size))
		for i := range dst {
			distance := float64(h.lag(i))*pitch + offset
			dst[i] = float32(distance * distance)
		}
		return dst
	}
	t.byColumn, t.byRow = squares(t.byColumn, h.offset(g.ShiftX)), squares(t.byRow, h.offset(g.ShiftY))
	t.setGap(h, pitch*pitch*g.Gap/g.Wavelength)
}

// widePlan is the grid on which a band-limited kernel is made. Large planes need less padding, as fewer rays are steep enough to leave it.
func widePlan(p *plan) *plan { return planFor(max(2*p.size, min(4*p.size, 2048))) }

// setBandLimited describes the angular spectrum on a grid several times wider than the planes. Rays that would
// wrap round even that grid fade out; they pass far outside the output plane.
func (t *hopTerms) setBandLimited(h *Hop) {
	g, m := h.Geometry, widePlan(h.plan).size
	t.setGap(h, 1/float64(m*m))
	cosine2 := func(walkOff float64) float64 { return g.Gap * g.Gap / (g.Gap*g.Gap + walkOff*walkOff) }
	width := float64(m) * g.Pitch
	none, full := cosine2(0.95*width), cosine2(max(0.3*width, min(1.5*h.reach(), 0.8*width)))
	if full-none < 1e-9 {
		none, full = -1, 0
	}
	t.parameters[3], t.parameters[4] = float32(none), float32(1/(full-none))
	t.shiftX, t.shiftY = shiftFactors(t.shiftX, h, m, g.ShiftX), shiftFactors(t.shiftY, h, m, g.ShiftY)

	// Before the shift, the spectrum is even along both axes, so a quarter of it is enough.
	t.byRow = grow(t.byRow, lanes*stripsFor(m/2+1))
	for frequency := range t.byRow {
		sine := float64(frequency) * g.Wavelength / width
		t.byRow[frequency] = float32(sine * sine)
	}
}

// shiftFactors gives the phase that a shift adds to each of m frequencies. They are negated, so that a forward transform serves as the inverse.
func shiftFactors(dst []float32, h *Hop, m int, shift float64) []float32 {
	dst = grow(dst, 2*m)
	for frequency := range m/2 + 1 {
		sine := float64(frequency) * h.Geometry.Wavelength / (float64(m) * h.Geometry.Pitch)
		sin, cos := math.Sincos(2 * math.Pi * sine * h.offset(shift))
		negative := (m - frequency) % m
		dst[2*frequency], dst[2*frequency+1] = float32(cos), float32(-sin)
		dst[2*negative], dst[2*negative+1] = float32(cos), float32(sin)
	}
	dst[m+1] = 0 // the mean of both ends of the band
	return dst
}
