package wave

import "math"

// A lattice is the periodic grid of cells on which light crosses a layer that has height. The layer's features fill
// one corner of it, and the rest is a margin, so that little light wraps round. Its cells may be finer than the samples
// of the fields that enter and leave, since only travelling waves matter between layers.
//
// A spectrum on a lattice is a sheet whose rows are frequencies in x, and whose columns are frequencies in y.
type lattice struct {
	samples            int       // on the side of the fields
	features           Pixels    // in cells
	coarse, fine       *plan     // over one period, in samples and in cells
	fineRow            []int     // for each row of a coarse spectrum
	toCells, toSamples []float32 // a complex factor for each of those rows
	harmonic           []int     // the signed frequency of each row of a fine spectrum
}

// newLattice returns the cheapest lattice with at least so many cells to a feature, and samples of margin.
func newLattice(layer Pixels, cells, margin int) (best *lattice) {
	cells, least := max(cells, layer.Samples), layer.Side()+margin
	// A period much longer than the least cannot be the cheapest, but some period always suits a whole number of cells to a sample.
	for period := least; best == nil || period <= least*5/4; period++ {
		for finer := cells; finer <= 2*cells; finer++ {
			if l := latticeOf(layer, finer, period); l != nil && (best == nil || l.fine.cost() < best.fine.cost()) {
				best = l
			}
		}
	}
	return best.indexed()
}

// latticeOf returns nil unless there are transforms for a period of so many samples, and for its cells.
func latticeOf(layer Pixels, cells, period int) *lattice {
	if period*cells%layer.Samples != 0 || planWithin(period, period) == nil {
		return nil
	}
	size := period * cells / layer.Samples
	l := &lattice{samples: layer.Side(), features: Pixels{layer.Count, cells}, coarse: planWithin(period, period), fine: planWithin(size, size)}
	if l.fine == nil {
		return nil
	}
	return l
}

func (l *lattice) indexed() *lattice {
	l.fineRow, l.harmonic = make([]int, l.coarse.size), make([]int, l.fine.size)
	l.toCells, l.toSamples = make([]float32, 2*l.coarse.size), make([]float32, 2*l.coarse.size)
	signed := func(frequency, size int) int { return (frequency+size/2)%size - size/2 }
	for f := range l.fine.size {
		l.harmonic[l.fine.position(f)] = signed(f, l.fine.size)
	}
	for f := range l.coarse.size {
		row, harmonic := l.coarse.position(f), signed(f, l.coarse.size)
		l.fineRow[row] = l.fine.position((harmonic + l.fine.size) % l.fine.size)
		// The first cell's centre lies nearer to the corner than the first sample's.
		sin, cos := math.Sincos(math.Pi * float64(harmonic) * (1/float64(l.fine.size) - 1/float64(l.coarse.size)))
		if 2*harmonic != -l.coarse.size { // which would be its own opposite
			scale := 1 / math.Sqrt(float64(l.coarse.size*l.fine.size))
			l.toCells[2*row], l.toCells[2*row+1] = float32(scale*cos), float32(scale*sin)
			l.toSamples[2*row], l.toSamples[2*row+1] = float32(scale*cos), float32(-scale*sin)
		}
	}
	return l
}

// featureAt is the feature that holds a cell, along one axis, or the number of features in the margin. Cells repeat with the period.
func (l *lattice) featureAt(cell int) int {
	return min((cell+l.size())%l.size()/l.features.Samples, l.features.Count)
}

func (l *lattice) size() int   { return l.fine.size }
func (l *lattice) strips() int { return stripsFor(l.fine.size) }

// newSheet returns room for a spectrum, or for a field on the cells.
func (l *lattice) newSheet() sheet { return newSheet(l.size(), lanes*l.strips()) }

// wavenumbers gives those of a spectrum's entry in units of that in air, for samples that are so many wavelengths apart.
func (l *lattice) wavenumbers(row, column int, pitchWaves float64) (kx, ky float64) {
	period := float64(l.coarse.size) * pitchWaves
	return float64(l.harmonic[row]) / period, float64(l.harmonic[column]) / period
}

// A transformer takes fields to and from a lattice's spectra, strip by strip. It belongs to one goroutine.
type transformer struct {
	*lattice
	buffer, work []float32 // strips of cells
	narrow       []float32 // a strip of samples
}

func (t *transformer) use(l *lattice) {
	t.lattice = l
	n := lanes * l.strips() * rowSize
	t.buffer, t.work, t.narrow = grow(t.buffer, n), grow(t.work, n), grow(t.narrow, l.coarse.size*rowSize)
}

// refine transforms a strip of samples, and leaves its spectrum in the rows that the cells' spectrum has for it.
// Its scale is such that the inverse transform on the cells keeps the power.
func (t *transformer) refine(dst, src []float32) {
	t.coarse.forward(t.narrow, src, t.samples)
	kernels.turn(t.coarse.size, rows(t.narrow), operand{data: t.toCells, step: 2}, unused, unused)
	clear(dst[:t.size()*rowSize])
	for row, fine := range t.fineRow {
		*rowAt(dst, fine) = *rowAt(t.narrow, row)
	}
}

// coarsen is the adjoint of refine.
func (t *transformer) coarsen(dst, src []float32) {
	for row, fine := range t.fineRow {
		*rowAt(t.narrow, row) = *rowAt(src, fine)
	}
	kernels.turn(t.coarse.size, rows(t.narrow), operand{data: t.toSamples, step: 2}, unused, unused)
	t.coarse.inverse(dst, t.narrow, t.samples)
}

// admit transforms strip s of a field along y. Once all have been admitted, refine finishes each strip of the spectrum.
func (t *transformer) admit(spectrum sheet, s int, strip []float32) {
	t.refine(t.buffer, strip)
	spectrum.putTransposed(s, t.buffer, t.size())
}

// release is the adjoint of admit, for a spectrum whose strips have all been coarsened.
func (t *transformer) release(strip []float32, spectrum sheet, s int) {
	kernels.transpose(t.strips(), blocks(t.buffer), spectrum.band(s), unused, unused)
	t.coarsen(strip, t.buffer)
}

func (t *transformer) toSpectrum(spectrum sheet, f *Field) {
	for s := range stripsFor(f.height) {
		t.admit(spectrum, s, f.strip(s))
	}
	for s := range t.strips() {
		t.refine(spectrum.strip(s), spectrum.strip(s))
	}
}

// toField is the adjoint of toSpectrum, and spoils the spectrum.
func (t *transformer) toField(f *Field, spectrum sheet) {
	for s := range t.strips() {
		t.coarsen(spectrum.strip(s), spectrum.strip(s))
	}
	for s := range stripsFor(f.height) {
		t.release(f.strip(s), spectrum, s)
	}
}
