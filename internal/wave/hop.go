package wave

import "math"

// Geometry describes the free space between two parallel planes, in any one unit of length.
type Geometry struct {
	Wavelength, Pitch float64
	Gap               float64 // 0 or more
	ShiftX, ShiftY    float64 // the second plane's centre, seen from the first's
}

// A Hop carries a square field of In samples a side to one of Out samples.
// Its kernel is built when it is first used, and again after each change.
type Hop struct {
	In, Out  int
	geometry Geometry
	plan     *plan
	spectrum sheet
	built    bool
}

// NewHop returns a hop between planes of in and out samples a side.
func NewHop(in, out int, g Geometry) *Hop {
	return &Hop{In: in, Out: out, geometry: g, plan: planFor(in + out - 1)}
}

// Geometry returns what the hop was last set to.
func (h *Hop) Geometry() Geometry { return h.geometry }

// Set changes the geometry, and keeps the memory.
func (h *Hop) Set(g Geometry) {
	if g != h.geometry {
		h.geometry, h.built = g, false
	}
}

// reach is the largest sideways distance between an input and an output sample, along one axis.
func (h *Hop) reach() float64 {
	g := h.geometry
	return float64(h.In+h.Out)/2*g.Pitch + max(math.Abs(g.ShiftX), math.Abs(g.ShiftY))
}

// aliasFree reports whether the Rayleigh-Sommerfeld kernel may be sampled directly. Either everything past the Nyquist
// frequency is evanescent and has died out, or the gap is so long that only shallow rays connect the planes.
func (h *Hop) aliasFree() bool {
	g := h.geometry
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
	return (shift - float64(h.Out-h.In)/2*h.geometry.Pitch) / h.geometry.Wavelength
}

// A builder holds the scratch space for making kernels.
type builder struct {
	buffer, wideBuffer, byRow []float32
	byLane                    [3 * lanes]float32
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
			b.pickLags(h, widePlan(h), b.wide.strip(s))
		}
		h.plan.forward(b.buffer, b.buffer, n)
		h.spectrum.putTransposed(s, b.buffer, n)
	}
	for s := range stripsFor(n) {
		h.plan.forward(h.spectrum.strip(s), h.spectrum.strip(s), n)
	}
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
	squares(b.byLane[:lanes], s*lanes, h.offset(g.ShiftX))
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

	// A forward transform serves as the inverse, with the frequencies negated.
	direction := func(index int, shift float64) (sine2, turns, weight float32) {
		sine := -float64((index+m/2)%m-m/2) * g.Wavelength / width
		_, fraction := math.Modf(sine * h.offset(shift))
		if index == m/2 { // the mean of both ends of the band
			return float32(sine * sine), 0, float32(math.Cos(2 * math.Pi * fraction))
		}
		return float32(sine * sine), float32(fraction), 1
	}
	b.byRow = grow(b.byRow, 3*m)
	for row := range m {
		b.byRow[3*row], b.byRow[3*row+1], b.byRow[3*row+2] = direction(row, g.ShiftX)
	}
	b.wideBuffer = grow(b.wideBuffer, m*rowSize)
	b.wide.resize(h.plan.size, lanes*stripsFor(m))
	for s := range stripsFor(m) {
		for lane := range lanes {
			b.byLane[lane], b.byLane[lanes+lane], b.byLane[2*lanes+lane] = direction(s*lanes+lane, g.ShiftY)
		}
		kernels.planeWaves(m, rows(b.wideBuffer), fixed(b.byLane[:]), operand{data: b.byRow, step: 3}, fixed(b.parameters[:]))
		b.pickLags(h, wide, b.wideBuffer)
		b.wide.putTransposed(s, b.buffer, h.plan.size)
	}
}

// pickLags transforms a wide strip in place, and leaves the rows that the hop uses in the buffer.
func (b *builder) pickLags(h *Hop, wide *plan, strip []float32) {
	wide.forward(strip, strip, wide.size)
	for row := range h.plan.size {
		from := wide.position((h.lag(row)+wide.size)%wide.size) * rowSize
		*(*[rowSize]float32)(b.buffer[row*rowSize:]) = [rowSize]float32(strip[from:])
	}
}

// Slopes holds a hop's derivatives with respect to its ShiftX, ShiftY and Gap. The zero value is ready for use.
type Slopes struct {
	of    Geometry
	hops  [3]*Hop
	minus *Hop
}

// buildSlopes takes central differences of the kernel over a fiftieth of a wavelength, which is good to about 1e-3 in float32.
func (b *builder) buildSlopes(s *Slopes, h *Hop) {
	if s.minus == nil || s.minus.In != h.In || s.minus.Out != h.Out {
		*s = Slopes{minus: NewHop(h.In, h.Out, h.geometry)}
		for i := range s.hops {
			s.hops[i] = NewHop(h.In, h.Out, h.geometry)
		}
	}
	if s.of == h.geometry {
		return
	}
	s.of = h.geometry
	for axis, slope := range s.hops {
		plus, minus := h.geometry, h.geometry
		length := func(g *Geometry) *float64 { return [...]*float64{&g.ShiftX, &g.ShiftY, &g.Gap}[axis] }
		*length(&plus) += h.geometry.Wavelength / 100
		*length(&minus) -= h.geometry.Wavelength / 100
		minus.Gap = max(minus.Gap, 0)
		slope.geometry, slope.built = plus, false
		b.build(slope)
		s.minus.Set(minus)
		b.build(s.minus)
		weight := float32(1 / (*length(&plus) - *length(&minus)))
		for lane := range lanes {
			b.byLane[lane] = weight
		}
		data := slope.spectrum.data
		kernels.addScaled(len(data)/rowSize, rows(data), rows(s.minus.spectrum.data), fixed(signs[1:]), unused)
		kernels.scale(len(data)/rowSize, rows(data), rows(data), fixed(b.byLane[:]), unused)
	}
}
