package wave

import "math"

// sliceTerms are the parameters of the kernels for one slice, in the order that _generate/slices.go gives and explains.
type sliceTerms [17]float32

// Shape is that of Layer. A height outside the part's relief counts as if the first or the last slice reached it.
// The change of the material acts in the screens alone: it delays and dims the light, and does not alter how that spreads.
func (l *Solid) Shape(part Part, heights []float32, change complex128) {
	mustMatch(len(heights), part.Features.Count*part.Features.Count)
	if l.part != part {
		l.use(part, part.solidLattice(), &fittedCorrections, part.stepKey().table())
	}
	l.setHeights(heights)
	for slice := range l.screens {
		l.terms[slice] = l.corrections.termsOf(part, l.lattice, slice, change)
		for s := range l.strips() {
			kernels.screen(l.size(), rows(l.screens[slice].strip(s)), l.heightsOf(s), unused, fixed(l.terms[slice][:]))
		}
	}
}

// use keeps the memory, and the sums in it, if the cells are the same as before.
func (l *Solid) use(part Part, cells *lattice, c *corrections, step sheet) {
	_, slices := part.SolidResolution()
	l.part, l.corrections, l.step = part, c, step
	if l.lattice != nil && l.samples == cells.samples && l.features == cells.features && l.size() == cells.size() && len(l.screens) == slices {
		return
	}
	*l = Solid{lattice: cells, part: part, corrections: c, step: step}
	l.terms, l.screens, l.left = make([]sliceTerms, slices), make([]sheet, slices), NewField(l.samples)
	l.heights = make([]float32, (l.size()+2)*l.heightsWidth())
	for i := range l.screens {
		l.screens[i] = l.newSheet()
	}
}

func (l *Solid) heightsWidth() int { return lanes * (l.strips() + 1) }

// heightsOf walks down the heights of a strip's cells and their neighbours.
func (l *Solid) heightsOf(strip int) operand {
	return operand{data: l.heights[strip*lanes:], stride: l.heightsWidth(), step: l.heightsWidth()}
}

func (l *Solid) setHeights(heights []float32) {
	count, cells, size := l.features.Count, l.features.Samples, l.size()
	row := func(y int) []float32 { return l.heights[(y+1)*l.heightsWidth():][:size+2] }
	for y := range size {
		to, feature, known := row(y), l.featureAt(y), 0
		if y > 0 && feature == l.featureAt(y-1) {
			copy(to, row(y-1))
			continue
		}
		if feature < count {
			known = count * cells
			for x, height := range heights[feature*count:][:count] {
				for cell := range cells {
					to[1+x*cells+cell] = height
				}
			}
		}
		for x := known; x < size; x++ {
			to[1+x] = float32(l.part.Middle())
		}
		to[0], to[size+1] = to[size], to[1]
	}
	copy(row(-1), row(size-1))
	copy(row(size), row(0))
}

func (c *corrections) termsOf(p Part, l *lattice, slice int, change complex128) (t sliceTerms) {
	height := p.solidSliceHeight()
	low, high, below, onAxis := 0.0, 1.0, 0.0, 0i
	if slice == 0 {
		low, below, onAxis = -math.MaxFloat32, p.Base/height, p.onAxis()
	}
	if _, slices := p.SolidResolution(); slice == slices-1 {
		high = math.MaxFloat32
	}
	copy(t[:], []float32{float32(1 / height), float32(-p.Base/height - float64(slice)), float32(low), float32(high), float32(below)})
	perIndex, delay := complex(0, p.wavenumber()*height), complex(p.delay(), 0)
	guiding := c.guiding * delay * complex(min(p.Wavelength/p.featureWidth(), mostGuiding), 0)
	// A wall acts on a strip of a fixed width, which is only a part of a wide cell.
	coarseness := solidAcross * real(p.Index) * p.featureWidth() / (float64(l.features.Samples) * p.Wavelength)
	wall, aliasing := delay/complex(max(coarseness, 1), 0), c.aliasing*complex(math.Pow(min(coarseness, 1), 4), 0)
	wallsX, wallsY := byPolarization(p, c.walls[0], c.walls[1])
	for i, term := range [...]complex128{
		onAxis + perIndex*change*complex(below, 0) - guiding/2, perIndex*(p.Index+change-1) + guiding,
		wall * wallsX[0], wall * (wallsX[1] + aliasing), wall * wallsY[0], wall * (wallsY[1] + aliasing),
	} {
		t[5+2*i], t[6+2*i] = float32(real(term)), float32(imag(term))
	}
	return t
}

// addIndexSlopes takes a strip of the gradient at a screen, and of the field there.
func (l *Solid) addIndexSlopes(p *Pass, slice, s int, gradient, field []float32) {
	product, sums := p.transformer.buffer, rowAt(p.strip, 0)
	kernels.multiply(l.size(), rows(product), rows(field), rows(gradient), conjugateIf(true))
	clear(sums[:])
	kernels.weigh(l.size(), fixed(sums[:]), rows(product), l.heightsOf(s), fixed(l.terms[slice][:]))
	perShare, sign := l.part.wavenumber()*l.part.solidSliceHeight(), float64(conjugateIf(p.backward).data[0])
	for lane := range min(lanes, l.size()-s*lanes) {
		l.indexSlopes -= complex(sign*perShare*float64(sums[lanes+lane]), perShare*float64(sums[lane]))
	}
}

// DrainIndex is that of Layer.
func (l *Solid) DrainIndex() (slopes complex128) {
	slopes, l.indexSlopes = l.indexSlopes, 0
	return slopes
}

// DrainHeights is that of Layer.
func (l *Solid) DrainHeights(slopes []float32) {
	const whose = 5 // a cell's own height, and those to its left and right, above it and below
	size, count := l.size(), l.features.Count
	plane, width := size*lanes, count+1 // the margin counts as one more feature
	l.heightSlopes = grow(l.heightSlopes, whose*plane+width*width)
	ofStrip, ofFeatures := l.heightSlopes[:whose*plane], l.heightSlopes[whose*plane:]
	clear(ofFeatures)
	for s := range l.strips() {
		clear(ofStrip)
		for slice, sums := range l.logSlopes {
			kernels.screenSlopes(size, operand{ofStrip, plane, lanes}, rows(sums.strip(s)), l.heightsOf(s), fixed(l.terms[slice][:]))
			clear(sums.strip(s))
		}
		// The feature of each lane's cell, from the one before the strip to the one after.
		var across [lanes + 2]int
		for i := range across {
			across[i] = l.featureAt(s*lanes + i - 1)
		}
		for y := range size {
			rowOf := func(y int) []float32 { return ofFeatures[l.featureAt(y)*width:] }
			own, above, below, from := rowOf(y), rowOf(y-1), rowOf(y+1), ofStrip[y*lanes:]
			for lane := range min(lanes, size-s*lanes) {
				own[across[lane+1]] += from[lane]
				own[across[lane]] += from[plane+lane]
				own[across[lane+2]] += from[2*plane+lane]
				above[across[lane+1]] += from[3*plane+lane]
				below[across[lane+1]] += from[4*plane+lane]
			}
		}
	}
	for y := range count {
		for x, slope := range ofFeatures[y*width:][:count] {
			slopes[y*count+x] += slope
		}
	}
}
