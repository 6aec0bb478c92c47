package wave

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
