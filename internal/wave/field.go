package wave

import "math"

// A Field is a square array of complex samples. Its methods share scratch space, so even reads belong to one goroutine.
type Field struct {
	sheet
	scratch []float32
}

// NewField returns a field of zeros, size samples a side.
func NewField(size int) *Field {
	f := &Field{scratch: make([]float32, (size+3)*lanes)}
	f.resize(size, size)
	return f
}

// Size is the number of samples on a side.
func (f *Field) Size() int { return f.height }

// Run gives the real and imaginary parts of as many of the samples from x up to end as lie together in memory.
func (f *Field) Run(y, x, end int) (re, im []float32) {
	i, n := f.index(y, x), min(end-x, lanes-x%lanes)
	return f.data[i : i+n], f.data[i+lanes : i+lanes+n]
}

// Clear sets every sample to 0.
func (f *Field) Clear() { clear(f.data) }

// Clone returns a copy.
func (f *Field) Clone() *Field {
	c := NewField(f.height)
	copy(c.data, f.data)
	return c
}

// SetProduct makes f the product of a and b, sample by sample.
func (f *Field) SetProduct(a, b *Field) {
	mustMatch(a.height, f.height)
	mustMatch(b.height, f.height)
	kernels.multiply(len(f.data)/rowSize, rows(f.data), rows(a.data), rows(b.data), conjugateIf(false))
}

var unitRow = [rowSize]float32{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}

// copyRows copies complex rows, and conjugates them on request.
func copyRows(dst, src []float32, conjugate bool) {
	kernels.multiply(len(src)/rowSize, rows(dst), fixed(unitRow[:]), rows(src), conjugateIf(conjugate))
}

// mustMatch guards the assembly against a programmer's mistake.
func mustMatch(got, want int) {
	if got != want {
		panic("wave: sizes do not match")
	}
}

// Pixels is a square grid, centred on a field and no larger, whose cells each cover Samples x Samples of it.
// Values on it are in row-major order.
type Pixels struct{ Count, Samples int }

// Side is the grid's size in samples.
func (p Pixels) Side() int { return p.Count * p.Samples }

// margin is the number of samples between the edge of a field and the grid.
func (p Pixels) margin(f *Field, values int) int {
	mustMatch(values, p.Count*p.Count)
	mustMatch(min(p.Side(), f.height), p.Side())
	return (f.height - p.Side()) / 2
}

// span gives the lanes of a strip that lie on the grid, and the grid column of each.
func (p Pixels) span(strip, margin int) (first, end int, column [lanes]int) {
	first, end = min(max(margin-strip*lanes, 0), lanes), max(min(margin+p.Side()-strip*lanes, lanes), 0)
	for lane := first; lane < end; lane++ {
		column[lane] = (strip*lanes + lane - margin) / p.Samples
	}
	return first, max(first, end), column
}

// spread writes one real row for each row of pixels, with 0 off the grid.
func (p Pixels) spread(dst, values []float32, strip, margin int) {
	first, end, column := p.span(strip, margin)
	whole := p.Samples == 1 && end-first == lanes
	for y := range p.Count {
		to, from := (*[lanes]float32)(dst[y*lanes:]), values[y*p.Count:(y+1)*p.Count]
		if whole {
			*to = [lanes]float32(from[column[0]:])
			continue
		}
		*to = [lanes]float32{}
		for lane := first; lane < end; lane++ {
			to[lane%lanes] = from[column[lane%lanes]]
		}
	}
}

// collect is the adjoint of spread: it adds to values.
func (p Pixels) collect(values, src []float32, strip, margin int) {
	first, end, column := p.span(strip, margin)
	for y := range p.Count {
		to, from := values[y*p.Count:(y+1)*p.Count], (*[lanes]float32)(src[y*lanes:])
		for lane := first; lane < end; lane++ {
			to[column[lane%lanes]] += from[lane%lanes]
		}
	}
}

// nth walks down a strip through the same sample row of each row of pixels.
func (p Pixels) nth(strip []float32, row int) operand {
	return operand{data: strip[row*rowSize:], step: p.Samples * rowSize}
}

// addOverlap adds Re(conj(a) b c) to one real row for each row of pixels.
func (p Pixels) addOverlap(sums, a, b, c []float32, margin int) {
	for row := range p.Samples {
		kernels.overlap(p.Count, realRows(sums), p.nth(a, margin+row), p.nth(b, margin+row), fixed(c))
	}
}

// SetScaled makes f the product of src and a real value for each pixel, and 0 off the grid.
func (f *Field) SetScaled(src *Field, p Pixels, values []float32) {
	mustMatch(src.height, f.height)
	margin := p.margin(f, len(values))
	for s := range stripsFor(f.height) {
		strip := f.strip(s)
		p.spread(f.scratch, values, s, margin)
		clear(strip[:margin*rowSize])
		clear(strip[(margin+p.Side())*rowSize:])
		for row := range p.Samples {
			kernels.scale(p.Count, p.nth(strip, margin+row), p.nth(src.strip(s), margin+row), realRows(f.scratch), unused)
		}
	}
}

// SetExp makes each pixel of f, which the grid must fill, exp(rate value). The exponent's real part must not be positive.
func (f *Field) SetExp(p Pixels, values []float32, rate complex128) {
	mustMatch(p.margin(f, len(values)), 0)
	inside, parameters := f.scratch[f.height*lanes:][:lanes], f.scratch[(f.height+1)*lanes:]
	parameters[0], parameters[1] = transmitTerms(rate)
	for s := range stripsFor(f.height) {
		clear(inside)
		copy(inside[:min(lanes, f.height-s*lanes)], unitRow[:])
		p.spread(f.scratch, values, s, 0)
		for row := range p.Samples {
			kernels.transmit(p.Count, p.nth(f.strip(s), row), realRows(f.scratch), fixed(inside), fixed(parameters))
		}
	}
}

// transmitTerms are the parameters with which the kernel transmit gives exp(rate value).
func transmitTerms(rate complex128) (decay, turns float32) {
	return float32(-real(rate)), float32(imag(rate) / (2 * math.Pi))
}

var realUnit = []float32{1, 0}

// SumPower sets each value to the sum of |f|^2 over its pixel.
func (f *Field) SumPower(p Pixels, values []float32) {
	margin := p.margin(f, len(values))
	clear(values)
	for s := range stripsFor(f.height) {
		clear(f.scratch[:p.Count*lanes])
		p.addOverlap(f.scratch, f.strip(s), f.strip(s), realUnit, margin)
		p.collect(values, f.scratch, s, margin)
	}
}

// Dot returns the real part of the sum of conj(f) g.
func (f *Field) Dot(g *Field) (sum float64) {
	mustMatch(g.height, f.height)
	for s := range stripsFor(f.height) {
		sum += dotStrips(f.scratch[:lanes], f.strip(s), g.strip(s), f.height, f.height-s*lanes)
	}
	return sum
}

// dotStrips is Dot on the first n rows of two strips, and up to so many columns.
func dotStrips(scratch, a, b []float32, n, columns int) (sum float64) {
	clear(scratch)
	kernels.overlap(n, fixed(scratch), rows(a), rows(b), fixed(realUnit))
	for _, v := range scratch[:min(lanes, columns)] {
		sum += float64(v)
	}
	return sum
}

// Power returns the sum of |f|^2.
func (f *Field) Power() float64 { return f.Dot(f) }

// Combine makes each sums[k] the sum over j of weights[k][j] basis[j]. It goes strip by strip,
// so that the basis is read from memory once for all the sums.
func Combine(sums, basis []*Field, weights [][]float32) {
	n := basis[0].height
	for s := range stripsFor(n) {
		for k, sum := range sums {
			mustMatch(sum.height, n)
			clear(sum.strip(s))
			for j, w := range weights[k] {
				if w != 0 {
					mustMatch(basis[j].height, n)
					kernels.addScaled(n, rows(sum.strip(s)), rows(basis[j].strip(s)), fixed(weights[k][j:]), unused)
				}
			}
		}
	}
}
