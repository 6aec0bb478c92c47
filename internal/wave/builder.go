package wave

// A builder holds the scratch space for making kernels.
type builder struct {
	hopTerms
	buffer, wideBuffer []float32
	byLane             [lanes]float32
	wide               sheet
}

// buildAll first builds the hops that no other goroutine is at, so that those who share hops also share the work.
func (b *builder) buildAll(hops []*Hop) {
	for _, h := range hops {
		if h.building.TryLock() {
			b.build(h)
			h.building.Unlock()
		}
	}
	for _, h := range hops {
		h.building.Lock()
		b.build(h)
		h.building.Unlock()
	}
}

func (b *builder) build(h *Hop) {
	if h.built {
		return
	}
	n, height := h.plan.size, lanes*stripsFor(h.plan.size)
	h.spectrum.resize(n, height)
	b.buffer = grow(b.buffer, height*rowSize)
	clear(b.buffer[n*rowSize:])
	if b.set(h); !b.sampled {
		b.startBandLimited(h)
	}
	for s := range stripsFor(n) {
		if b.sampled {
			kernels.wavelet(n, rows(b.buffer), fixed(b.byColumn[s*lanes:]), operand{data: b.byRow, step: 1}, fixed(b.parameters[:]))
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

// startBandLimited transforms the angular spectrum along x, on the wide grid.
func (b *builder) startBandLimited(h *Hop) {
	m := widePlan(h.plan).size
	half := m/2 + 1
	b.wideBuffer = grow(b.wideBuffer, max(m, len(b.byRow))*rowSize)
	b.wide.resize(h.plan.size, len(b.byRow))
	for s := range stripsFor(half) {
		kernels.planeWaves(half, rows(b.wideBuffer), fixed(b.byRow[s*lanes:]), operand{data: b.byRow, step: 1}, fixed(b.parameters[:]))
		b.pickLags(h, b.shiftX)
		b.wide.putTransposed(s, b.buffer, h.plan.size)
	}
}

// pickLags completes the even spectrum in the wide buffer, shifts and transforms it, and leaves the rows that the hop uses in the buffer.
func (b *builder) pickLags(h *Hop, factors []float32) {
	wide, strip := widePlan(h.plan), b.wideBuffer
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
