package wave

// A Stack is a row of planes from A to B: a hop from each to the next, and a layer on each inner one.
type Stack struct {
	Hops   []*Hop
	Layers []Layer // one fewer than Hops
}

// A Pass carries one field through a stack, and then gradients back. After its first use it allocates nothing.
//
// Planes are numbered from A, 0, to B, len(Hops), whichever way the light goes. The gradient of a real loss L with
// respect to a field u is the field g with dL = Re sum conj(g) du.
//
// By reciprocity a backward pass is the transpose of the forward one. So its conjugate field goes through the
// adjoint hops and layers, and both directions share one set of kernels.
type Pass struct {
	builder
	stack            Stack
	backward         bool
	fields, adjoints []*Field // as they arrive at each plane, conjugated in a backward pass
	middle           sheet    // transformed along y, and transposed
	strip, transform []float32
	spare            sheet // a second middle, for HopSlopes
	transformer      transformer
	cells            sheet // the light inside a solid layer
}

// plane numbers the i-th plane that the light meets, and hop gives the one that follows it.
func (p *Pass) plane(i int) int {
	if p.backward {
		return len(p.stack.Hops) - i
	}
	return i
}

func (p *Pass) hop(i int) *Hop { return p.stack.Hops[min(p.plane(i), p.plane(i+1))] }

func (p *Pass) layer(i int) Layer { return p.stack.Layers[p.plane(i)-1] }

func (p *Pass) size(i int) int {
	if plane := p.plane(i); plane > 0 {
		return p.stack.Hops[plane-1].Out
	}
	return p.stack.Hops[0].In
}

func (p *Pass) prepare(stack Stack, backward bool) {
	p.stack, p.backward = stack, backward
	mustMatch(len(stack.Layers), len(stack.Hops)-1)
	longest, height := 0, 0
	for i, h := range stack.Hops {
		if i > 0 {
			mustMatch(h.In, stack.Hops[i-1].Out)
			mustMatch(h.In, stack.Layers[i-1].side())
		}
		longest, height = max(longest, h.plan.size), max(height, h.In, h.Out, h.plan.size/2)
	}
	p.buildAll(stack.Hops)
	p.middle.resize(longest, lanes*stripsFor(height))
	p.strip = grow(p.strip, longest*rowSize)
	p.transform = grow(p.transform, lanes*stripsFor(longest)*rowSize)
}

// kept returns the field that a list holds for the i-th plane met.
func (p *Pass) kept(list *[]*Field, i int) *Field {
	for len(*list) <= i {
		*list = append(*list, nil)
	}
	if f := (*list)[i]; f == nil || f.height != p.size(i) {
		(*list)[i] = NewField(p.size(i))
	}
	return (*list)[i]
}

// A hop has three steps: enter for each strip of the input, cross once, and leave for each strip of the output.
// A strip that leaves one hop enters the next while it is still in the cache, and in the same place in middle.

func (p *Pass) enter(h *Hop, s int, src []float32, n int) {
	h.plan.forwardInto(p.middle.band(s), p.transform, src, n)
}

func (p *Pass) cross(h *Hop, adjoint bool) {
	in, out := h.In, h.Out
	if adjoint {
		in, out = out, in
	}
	for s := range stripsFor(h.plan.size) {
		h.plan.convolve(p.middle.strip(s), p.transform, h.spectrum.strip(s), in, out, adjoint)
	}
}

func (p *Pass) leave(h *Hop, s int, dst []float32, n int) {
	h.plan.inverseFrom(dst, p.transform, p.middle.band(s), n)
}

// start takes a caller's field into a hop, by way of a copy in kept if that is not nil.
func (p *Pass) start(h *Hop, src, kept *Field) {
	for s := range stripsFor(src.height) {
		copyRows(p.strip, src.strip(s), p.backward)
		if kept != nil {
			copy(kept.strip(s), p.strip)
		}
		p.enter(h, s, p.strip, src.height)
	}
}

// finish takes a hop's result into a caller's field.
func (p *Pass) finish(h *Hop, dst *Field) {
	for s := range stripsFor(dst.height) {
		p.leave(h, s, p.strip, dst.height)
		copyRows(dst.strip(s), p.strip[:dst.height*rowSize], p.backward)
	}
}

// Run propagates src through the stack into dst: from A to B or, if backward, from B to A.
// With keep it also keeps the field at every plane before dst, which Adjoint and Field need.
func (p *Pass) Run(stack Stack, backward bool, dst, src *Field, keep bool) {
	p.prepare(stack, backward)
	last := len(stack.Hops)
	mustMatch(src.height, p.size(0))
	mustMatch(dst.height, p.size(last))
	var kept *Field
	if keep {
		kept = p.kept(&p.fields, 0)
	}
	p.start(p.hop(0), src, kept)
	for i := 1; i < last; i++ {
		p.cross(p.hop(i-1), backward)
		c := crossing{from: p.hop(i - 1), to: p.hop(i)}
		if keep {
			c.kept = p.kept(&p.fields, i)
		}
		p.layer(i).run(p, c)
	}
	p.cross(p.hop(last-1), backward)
	p.finish(p.hop(last-1), dst)
}

// Adjoint carries seed, the gradient at the output of the last Run with keep, back through the stack, and has the layers
// add to the wanted slopes. With keep it goes on to the input, and keeps the gradient at every plane for Gradient and HopSlopes.
func (p *Pass) Adjoint(seed *Field, wanted Wanted, keep bool) {
	last := len(p.stack.Hops)
	mustMatch(seed.height, p.size(last))
	var kept *Field
	if keep {
		kept = p.kept(&p.adjoints, last)
	}
	p.start(p.hop(last-1), seed, kept)
	for i := last - 1; i > 0; i-- {
		p.cross(p.hop(i), !p.backward)
		c := crossing{from: p.hop(i), field: p.fields[i], wanted: wanted}
		if keep {
			c.kept = p.kept(&p.adjoints, i)
		}
		if keep || i > 1 {
			c.to = p.hop(i - 1)
		}
		p.layer(i).adjoint(p, c)
	}
	if keep {
		p.cross(p.hop(0), !p.backward)
		for s := range stripsFor(p.size(0)) {
			p.leave(p.hop(0), s, p.kept(&p.adjoints, 0).strip(s), p.size(0))
		}
	}
}

// Field returns a copy of the field that arrives at the input plane or a layer.
func (p *Pass) Field(plane int) *Field { return p.export(p.fields[p.plane(plane)]) }

// PowerLeaving is the power that left the layer on a plane.
func (p *Pass) PowerLeaving(plane int) (power float64) {
	i := p.plane(plane)
	n := p.size(i)
	for s := range stripsFor(n) {
		leaving := p.layer(i).leaving(p, p.fields[i], s)
		power += dotStrips(p.byLane[:], leaving, leaving, n, n-s*lanes)
	}
	return power
}

// Gradient returns a copy of the gradient with respect to the field that arrives at a plane.
func (p *Pass) Gradient(plane int) *Field { return p.export(p.adjoints[p.plane(plane)]) }

func (p *Pass) export(f *Field) *Field {
	c := NewField(f.height)
	copyRows(c.data, f.data, p.backward)
	return c
}
