package wave

// A Solid is a layer with height. Its relief is cut into slices, each of which is a screen like a Thin, and the light
// spreads from one to the next. The hops on either side must have its Faces.
type Solid struct {
	*lattice
	part        Part
	corrections *corrections
	step        sheet     // from one screen to the next
	heights     []float32 // of the cells, row-major, with a border of one cell
	terms       []sliceTerms
	screens     []sheet // from the flat back

	inside []sheet // the field that arrived at each screen
	left   *Field

	logSlopes    []sheet // with respect to each screen's logarithm
	heightSlopes []float32
	indexSlopes  complex128
}

func (l *Solid) side() int { return l.samples }

func (l *Solid) leaving(_ *Pass, _ *Field, s int) []float32 { return l.left.strip(s) }

// sliceMet numbers the i-th of so many screens that something meets on its way from A to B or, if reversed, from B to A.
func (p Part) sliceMet(i, slices int, reversed bool) int {
	if reversed != p.TurnedOver {
		return slices - 1 - i
	}
	return i
}

// sheets makes room for one sheet for each screen, when that is first needed.
func (l *Solid) sheets(list *[]sheet) []sheet {
	for len(*list) < len(l.screens) {
		*list = append(*list, l.newSheet())
	}
	return *list
}

func (l *Solid) run(p *Pass, c crossing) {
	var left *Field
	if c.kept != nil {
		left = l.left
	}
	l.carry(p, c, left, p.backward, func(slice, s int) {
		if c.kept != nil {
			copy(l.sheets(&l.inside)[slice].strip(s), p.transformer.work)
		}
	}, func(int, int) {})
}

func (l *Solid) adjoint(p *Pass, c crossing) {
	leaving := c.kept
	c.kept = nil
	l.carry(p, c, leaving, !p.backward, func(int, int) {}, func(slice, s int) {
		gradient, field := p.transformer.work, l.inside[slice].strip(s)
		switch c.wanted {
		case HeightSlopes:
			kernels.correlate(l.size(), rows(l.sheets(&l.logSlopes)[slice].strip(s)), rows(gradient), rows(field), conjugateIf(p.backward))
		case IndexSlopes:
			l.addIndexSlopes(p, slice, s, gradient, field)
		}
	})
}

// carry takes a field or a gradient through the screens, from A to B or, if reversed, by their conjugates from B to A.
// It keeps what leaves in left, if that is not nil. Each strip is in the transformer's work for the calls before and after each screen.
// Between screens the pass's cells hold the light, transformed along y alone.
func (l *Solid) carry(p *Pass, c crossing, left *Field, reversed bool, before, after func(slice, strip int)) {
	t, size, last := &p.transformer, l.size(), len(l.screens)-1
	t.use(l.lattice)
	p.cells.resize(size, lanes*l.strips())
	// Cells that are as fine as the samples need no resampling, so each strip goes straight from the hop to the screen, and on.
	resampled := l.coarse != l.fine
	if resampled {
		l.refine(p, c)
	}
	for i := range l.screens {
		slice := l.part.sliceMet(i, len(l.screens), reversed)
		for s := range l.strips() {
			if i > 0 || resampled {
				l.fine.inverseFrom(t.work, t.buffer, p.cells.band(s), size)
			} else {
				l.arrive(p, c, s)
			}
			before(slice, s)
			kernels.multiply(size, rows(t.work), rows(t.work), rows(l.screens[slice].strip(s)), conjugateIf(reversed))
			after(slice, s)
			if i < last || resampled && c.to != nil {
				l.fine.forwardInto(p.cells.band(s), t.buffer, t.work, size)
			} else if c.to != nil && s < stripsFor(l.samples) {
				l.depart(p, c, left, s)
			}
		}
		for s := 0; i < last && s < l.strips(); s++ {
			l.fine.convolve(p.cells.strip(s), t.buffer, l.step.strip(s), size, size, reversed)
		}
	}
	if resampled && c.to != nil {
		l.coarsen(p, c, left)
	}
}

// arrive takes a strip out of the hop into the transformer's work, and darkens the margin.
func (l *Solid) arrive(p *Pass, c crossing, s int) {
	work, n := p.transformer.work, l.samples
	if s >= stripsFor(n) {
		clear(work)
		return
	}
	p.leave(c.from, s, work, n)
	clear(work[n*rowSize:])
	l.crop(work, s)
	if c.kept != nil {
		copy(c.kept.strip(s), work)
	}
}

// crop darkens the lanes of a strip that lie past the layer's edge.
func (l *Solid) crop(strip []float32, s int) {
	for row, inside := 0, l.samples-s*lanes; inside < lanes && row < l.samples; row++ {
		clear(rowAt(strip, row)[inside:lanes])
		clear(rowAt(strip, row)[lanes+inside:])
	}
}

// depart takes a strip from the transformer's work into the next hop.
func (l *Solid) depart(p *Pass, c crossing, left *Field, s int) {
	if left != nil {
		l.crop(p.transformer.work, s)
		copy(left.strip(s), p.transformer.work)
	}
	p.enter(c.to, s, p.transformer.work, l.samples)
}

// refine takes the light out of the hop, and onto the cells.
func (l *Solid) refine(p *Pass, c crossing) {
	t := &p.transformer
	for s := range stripsFor(l.samples) {
		l.arrive(p, c, s)
		t.admit(p.cells, s, t.work)
	}
	for s := range l.strips() {
		t.refine(t.buffer, p.cells.strip(s))
		l.fine.inverse(p.cells.strip(s), t.buffer, l.size())
	}
}

// coarsen is the adjoint of refine.
func (l *Solid) coarsen(p *Pass, c crossing, left *Field) {
	t := &p.transformer
	for s := range l.strips() {
		l.fine.forward(t.buffer, p.cells.strip(s), l.size())
		t.coarsen(p.cells.strip(s), t.buffer)
	}
	for s := range stripsFor(l.samples) {
		t.release(t.work, p.cells, s)
		l.depart(p, c, left, s)
	}
}
