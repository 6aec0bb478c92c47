package wave

import "math"

// A builder holds the scratch space for making kernels.
type builder struct {
	buffer, wideBuffer, byRow []float32
	shiftX, shiftY            []float32 // a complex factor for each frequency of the wide grid
	byLane                    [lanes]float32
	parameters                [5]float32
	wide                      sheet
}

func (b *builder) build(h *Hop) {
	if h.built {
		return
	}
	n, height := h.plan.size, lanes*stripsFor(h.plan.size)
	h.spectrum.resize(n, height)
	b.buffer = grow(b.buffer, height*rowSize)
	clear(b.buffer[n*rowSize:])
	sampled := h.aliasFree()
	if !sampled {
		b.startBandLimited(h)
	}
	for s := range stripsFor(n) {
		if sampled {
			b.sampleStrip(h, s)
		} else {
			copy(b.wideBuffer, b.wide.strip(s))
			b.pickLags(h, b.shiftY)
		}
		h.plan.forwardInto(h.spectrum.band(s), b.buffer, b.buffer, n)
	}
	for s := range stripsFor(n) {
		h.plan.forward(h.spectrum.strip(s), h.spectrum.strip(s), n)
	}
	h.filter()
	h.built = true
}

// setGap fills the parameters that both kinds of kernel share. The gain also takes the hop's own normalization.
func (b *builder) setGap(h *Hop, gain float64) {
	gap := h.geometry.Gap / h.geometry.Wavelength
	b.parameters[0] = float32(gap)
	b.parameters[1] = float32(gain / float64(h.plan.size*h.plan.size))
	b.parameters[2] = float32(gap - math.Floor(gap))
}

// sampleStrip leaves one strip of the Rayleigh-Sommerfeld kernel in the buffer.
func (b *builder) sampleStrip(h *Hop, s int) {
	g, n := h.geometry, h.plan.size
	pitch := g.Pitch / g.Wavelength
	squares := func(dst []float32, first int, offset float64) {
		for i := range dst {
			distance := float64(h.lag(first+i))*pitch + offset
			dst[i] = float32(distance * distance)
		}
	}
	if s == 0 {
		b.byRow = grow(b.byRow, n)
		squares(b.byRow, 0, h.offset(g.ShiftY))
		b.setGap(h, pitch*pitch*g.Gap/g.Wavelength)
	}
	squares(b.byLane[:], s*lanes, h.offset(g.ShiftX))
	kernels.wavelet(n, rows(b.buffer), fixed(b.byLane[:]), operand{data: b.byRow, step: 1}, fixed(b.parameters[:]))
}

// widePlan is the grid on which a band-limited kernel is made. Large planes need less padding, as fewer rays are steep enough to leave it.
func widePlan(h *Hop) *plan { return planFor(max(2*h.plan.size, min(4*h.plan.size, 2048))) }

// startBandLimited transforms the angular spectrum along x, on a grid several times wider than the planes. Rays that would
// wrap round even that grid fade out; they pass far outside the output plane.
func (b *builder) startBandLimited(h *Hop) {
	g, wide := h.geometry, widePlan(h)
	m := wide.size
	b.setGap(h, 1/float64(m*m))
	cosine2 := func(walkOff float64) float64 { return g.Gap * g.Gap / (g.Gap*g.Gap + walkOff*walkOff) }
	width := float64(m) * g.Pitch
	none, full := cosine2(0.95*width), cosine2(max(0.3*width, min(1.5*h.reach(), 0.8*width)))
	if full-none < 1e-9 {
		none, full = -1, 0
	}
	b.parameters[3], b.parameters[4] = float32(none), float32(1/(full-none))

	b.shiftX, b.shiftY = shiftFactors(b.shiftX, h, m, g.ShiftX), shiftFactors(b.shiftY, h, m, g.ShiftY)

	// Before the shift, the spectrum is even along both axes, so a quarter of it is enough.
	half := m/2 + 1
	b.byRow = grow(b.byRow, lanes*stripsFor(half))
	for frequency := range b.byRow {
		sine := float64(frequency) * g.Wavelength / width
		b.byRow[frequency] = float32(sine * sine)
	}
	b.wideBuffer = grow(b.wideBuffer, max(m, len(b.byRow))*rowSize)
	b.wide.resize(h.plan.size, len(b.byRow))
	for s := range stripsFor(half) {
		kernels.planeWaves(half, rows(b.wideBuffer), fixed(b.byRow[s*lanes:]), operand{data: b.byRow, step: 1}, fixed(b.parameters[:]))
		b.pickLags(h, b.shiftX)
		b.wide.putTransposed(s, b.buffer, h.plan.size)
	}
}

// shiftFactors gives the phase that a shift adds to each of m frequencies. They are negated, so that a forward transform serves as the inverse.
func shiftFactors(dst []float32, h *Hop, m int, shift float64) []float32 {
	dst = grow(dst, 2*m)
	for frequency := range m/2 + 1 {
		sine := float64(frequency) * h.geometry.Wavelength / (float64(m) * h.geometry.Pitch)
		sin, cos := math.Sincos(2 * math.Pi * sine * h.offset(shift))
		negative := (m - frequency) % m
		dst[2*frequency], dst[2*frequency+1] = float32(cos), float32(-sin)
		dst[2*negative], dst[2*negative+1] = float32(cos), float32(sin)
	}
	dst[m+1] = 0 // the mean of both ends of the band
	return dst
}

// pickLags completes the even spectrum in the wide buffer, shifts and transforms it, and leaves the rows that the hop uses in the buffer.
func (b *builder) pickLags(h *Hop, factors []float32) {
	wide, strip := widePlan(h), b.wideBuffer
	for row := 1; row < wide.size/2; row++ {
		*rowAt(strip, wide.size-row) = *rowAt(strip, row)
	}
	kernels.turn(wide.size, rows(strip), operand{data: factors, step: 2}, unused, unused)
	wide.forward(strip, strip, wide.size)
	for row := range h.plan.size {
		*rowAt(b.buffer, row) = *rowAt(strip, wide.position((h.lag(row)+wide.size)%wide.size))
	}
}

func rowAt(strip []float32, row int) *[rowSize]float32 {
	return (*[rowSize]float32)(strip[row*rowSize:])
}
