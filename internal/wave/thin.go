package wave

// A Thin is a layer without height: one screen, which delays and dims each feature's light as if that went straight through.
type Thin struct {
	features   Pixels
	heights    []float32
	mask       *Field
	rate       complex128 // the logarithm of the transmission, per unit of height
	wavenumber float64

	heightSlopes []float32 // by strip, and then row of features
	indexSlopes  complex128
	factor       [2]float32
}

// Shape is that of Layer.
func (t *Thin) Shape(part Part, heights []float32, change complex128) {
	if t.features != part.Features {
		*t = Thin{features: part.Features, mask: NewField(part.Features.Side())}
	}
	t.heights, t.wavenumber = heights, part.wavenumber()
	t.rate = part.thinRate(change)
	t.mask.SetExp(t.features, heights, t.rate)
}

// thinRate is the logarithm of a thin layer's transmission, per unit of height.
func (p Part) thinRate(change complex128) complex128 {
	return complex(0, p.wavenumber()) * (p.Index + change - 1)
}

func (t *Thin) side() int { return t.mask.height }

func (t *Thin) run(p *Pass, c crossing) {
	n := t.side()
	for s := range stripsFor(n) {
		arriving := p.strip
		if c.kept != nil {
			arriving = c.kept.strip(s)
		}
		p.leave(c.from, s, arriving, n)
		kernels.multiply(n, rows(p.strip), rows(arriving), rows(t.mask.strip(s)), conjugateIf(p.backward))
		p.enter(c.to, s, p.strip, n)
	}
}

func (t *Thin) leaving(p *Pass, arrived *Field, s int) []float32 {
	kernels.multiply(t.side(), rows(p.strip), rows(arrived.strip(s)), rows(t.mask.strip(s)), conjugateIf(p.backward))
	return p.strip
}

func (t *Thin) adjoint(p *Pass, c crossing) {
	n := t.side()
	for s := range stripsFor(n) {
		p.leave(c.from, s, p.strip, n)
		kernels.multiply(n, rows(p.strip), rows(p.strip), rows(t.mask.strip(s)), conjugateIf(!p.backward))
		switch c.wanted {
		case HeightSlopes:
			t.addSlopes(t.slopesOf(s), p, c.field, s, t.rate)
		case IndexSlopes:
			t.indexSlopes += complex(t.timesHeights(p, c.field, s, complex(0, t.wavenumber)), t.timesHeights(p, c.field, s, complex(-t.wavenumber, 0)))
		}
		if c.kept != nil {
			copy(c.kept.strip(s), p.strip)
		}
		if c.to != nil {
			p.enter(c.to, s, p.strip, n)
		}
	}
}

// addSlopes adds, for one strip, the slopes with respect to a value in each feature that multiplies the mask by exp(rate value).
func (t *Thin) addSlopes(sums []float32, p *Pass, field *Field, s int, rate complex128) {
	t.factor = [2]float32{float32(real(rate)), float32(imag(rate)) * conjugateIf(p.backward).data[0]}
	t.features.addOverlap(sums, p.strip, field.strip(s), t.factor[:], 0)
}

// timesHeights is the sum of those slopes times the heights.
func (t *Thin) timesHeights(p *Pass, field *Field, s int, rate complex128) (sum float64) {
	n := t.features.Count * lanes
	slopes, heights := p.transform[:n], t.mask.scratch[:n]
	clear(slopes)
	t.addSlopes(slopes, p, field, s, rate)
	t.features.spread(heights, t.heights, s, 0)
	for i, height := range heights {
		if height != 0 { // as it is off the layer's edge, where the slopes mean nothing
			sum += float64(height * slopes[i])
		}
	}
	return sum
}

func (t *Thin) slopesOf(strip int) []float32 {
	n := t.features.Count * lanes
	t.heightSlopes = grow(t.heightSlopes, stripsFor(t.side())*n)
	return t.heightSlopes[strip*n:][:n]
}

// DrainHeights is that of Layer.
func (t *Thin) DrainHeights(slopes []float32) {
	for s := range stripsFor(t.side()) {
		t.features.collect(slopes, t.slopesOf(s), s, 0)
	}
	clear(t.heightSlopes)
}

// DrainIndex is that of Layer.
func (t *Thin) DrainIndex() (slopes complex128) {
	slopes, t.indexSlopes = t.indexSlopes, 0
	return slopes
}
