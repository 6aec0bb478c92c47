package wave

import "math/cmplx"

// SetupSlopes are the derivatives of a loss with respect to all of a pass but its heights.
type SetupSlopes struct {
	Hops          [][3]float64 // from A to B, each as Pass.HopSlopes gives them
	Index         complex128   // as Layer.DrainIndex gives it, over all layers
	Columns, Rows []float64    // with respect to the phase of the light that leaves the object there
}

// Slopes holds a hop's derivatives with respect to its ShiftX, ShiftY and Gap. The zero value is ready for use.
type Slopes struct {
	of    Geometry
	hops  [3]*Hop
	minus *Hop
}

// nudged gives the two ends of a central difference along ShiftX, ShiftY or Gap, and how far apart they are.
// A fiftieth of a wavelength is good to about 1e-3 in float32.
func (g Geometry) nudged(axis int) (plus, minus Geometry, width float64) {
	plus, minus = g, g
	length := func(g *Geometry) *float64 { return [...]*float64{&g.ShiftX, &g.ShiftY, &g.Gap}[axis] }
	*length(&plus) += g.Wavelength / 100
	*length(&minus) -= g.Wavelength / 100
	minus.Gap = max(minus.Gap, 0)
	return plus, minus, *length(&plus) - *length(&minus)
}

func (b *builder) buildSlopes(s *Slopes, h *Hop) {
	if s.minus == nil || s.minus.In != h.In || s.minus.Out != h.Out {
		*s = Slopes{minus: NewHop(h.In, h.Out, h.Geometry)}
		for i := range s.hops {
			s.hops[i] = NewHop(h.In, h.Out, h.Geometry)
		}
	}
	if s.of == h.Geometry {
		return
	}
	s.of = h.Geometry
	for axis, slope := range s.hops {
		plus, minus, width := h.Geometry.nudged(axis)
		slope.Geometry, slope.built = plus, false
		b.build(slope)
		s.minus.Set(minus)
		b.build(s.minus)
		for lane := range lanes {
			b.byLane[lane] = float32(1 / width)
		}
		data := slope.spectrum.data
		kernels.addScaled(len(data)/rowSize, rows(data), rows(s.minus.spectrum.data), fixed(signs[1:]), unused)
		kernels.scale(len(data)/rowSize, rows(data), rows(data), fixed(b.byLane[:]), unused)
	}
}

// HopSlopes returns the derivatives of the loss with respect to ShiftX, ShiftY and Gap of the stack's hop at index,
// after an Adjoint with keep. The cache serves until that hop changes.
func (p *Pass) HopSlopes(index int, cache *Slopes) (slopes [3]float64) {
	i := min(p.plane(index), p.plane(index+1))
	p.buildSlopes(cache, p.hop(i))
	h, n := p.hop(i), p.size(i)
	for s := range stripsFor(n) {
		leaving := p.fields[i].strip(s)
		if i > 0 {
			leaving = p.layer(i).leaving(p, p.fields[i], s)
		}
		p.enter(h, s, leaving, n)
	}
	gradient, m := p.adjoints[i+1], p.size(i+1)
	p.spare.resize(h.plan.size, p.middle.height)
	for s := range stripsFor(m) {
		h.plan.forwardInto(p.spare.band(s), p.transform, gradient.strip(s), m)
	}
	// By Parseval's theorem each slope is a sum over frequencies, so nothing has to be transformed back.
	size, sums := h.plan.size, p.byLane[:]
	for s := range stripsFor(size) {
		h.plan.forward(p.strip, p.middle.strip(s), n)
		h.plan.forward(p.transform, p.spare.strip(s), m)
		plain, conjugated := p.transform, p.strip
		if p.backward {
			plain, conjugated = conjugated, plain
		}
		kernels.multiply(size, rows(p.strip), rows(plain), rows(conjugated), conjugateIf(true))
		for axis, slope := range cache.hops {
			slopes[axis] += dotStrips(sums, p.strip, slope.spectrum.strip(s), size, size-s*lanes)
		}
	}
	return slopes
}

// PhaseSlopes returns the Columns and Rows of SetupSlopes, after an Adjoint with keep.
func (p *Pass) PhaseSlopes() (columns, rows []float64) {
	field, gradient, sign := p.fields[0], p.adjoints[0], float64(conjugateIf(p.backward).data[0])
	columns, rows = make([]float64, field.height), make([]float64, field.height)
	for y := range rows {
		for x := range columns {
			slope := -sign * imag(cmplx.Conj(gradient.At(y, x))*field.At(y, x))
			columns[x], rows[y] = columns[x]+slope, rows[y]+slope
		}
	}
	return columns, rows
}
