package wave

import (
	"math"
	"sync"
)

// A plan transforms a strip along its rows, by decimation in frequency and without reordering.
type plan struct {
	size   int
	stages []stage // at least one
	inner  int     // the last radix
	chunk  int     // rows that are whole groups of the last radix, and whole blocks for transposing
}

// A stage splits each block of rows into radix shorter ones.
type stage struct {
	radix, block int
	twiddles     []float32
}

var plans sync.Map // by range of sizes

// planFor returns the cheapest plan for a transform of least rows or more.
func planFor(least int) *plan { return planWithin(least, math.MaxInt) }

// planWithin returns the cheapest plan whose size is from least to most, or nil if there is none.
func planWithin(least, most int) *plan {
	key := [2]int{least, most}
	if p, ok := plans.Load(key); ok {
		return p.(*plan)
	}
	p := newPlan(cheapestRadices(least, most))
	plans.Store(key, p)
	return p
}

func newPlan(radices []int) *plan {
	if radices == nil {
		return nil
	}
	p := &plan{size: 1, inner: radices[len(radices)-1]}
	for _, radix := range radices {
		p.size *= radix
	}
	for p.chunk < 64 || p.chunk%lanes != 0 {
		p.chunk += p.inner
	}
	block := p.size
	for _, radix := range radices[:len(radices)-1] {
		s := stage{radix: radix, block: block}
		for row := range block / radix {
			for f := 1; f < radix; f++ {
				sin, cos := math.Sincos(-2 * math.Pi * float64(row*f) / float64(block))
				s.twiddles = append(s.twiddles, float32(cos), float32(sin))
			}
		}
		p.stages = append(p.stages, s)
		block /= radix
	}
	return p
}

// transformCost is in proportion to the time of a square transform. Each outer stage is one more trip through memory.
func transformCost(size, outerStages int) float64 {
	return float64(size*size) * (math.Log2(float64(size)) + 3*float64(outerStages))
}

func (p *plan) cost() float64 { return transformCost(p.size, len(p.stages)) }

// cheapestRadices searches all products of outer radices and one inner radix.
func cheapestRadices(least, most int) (best []int) {
	bestCost := math.Inf(1)
	var search func(outer []int, size int)
	search = func(outer []int, size int) {
		for radix := range maxRadix + 1 {
			total := size * radix
			if kernels.inner[radix].filter != nil && len(outer) > 0 && total >= least && total <= most {
				// The first stage skips the most when it is large.
				cost := transformCost(total, len(outer)) - 0.01*float64(total*total*outer[0])
				if cost < bestCost {
					best, bestCost = append(outer[:len(outer):len(outer)], radix), cost
				}
			}
			if kernels.outer[radix].split != nil && (total < least || len(outer) == 0) {
				search(append(outer[:len(outer):len(outer)], radix), total)
			}
		}
	}
	search(nil, 1)
	return best
}

// position is the row at which a transform leaves a frequency.
func (p *plan) position(frequency int) (row int) {
	for _, s := range p.stages {
		row += frequency % s.radix * (s.block / s.radix)
		frequency /= s.radix
	}
	return row + frequency
}

func (s stage) run(k kernel, dst, src []float32) {
	spacing := s.block / s.radix
	k(spacing, operand{dst, spacing * rowSize, rowSize}, operand{src, spacing * rowSize, rowSize},
		operand{data: s.twiddles, step: 2 * (s.radix - 1)}, unused)
}

// outermost picks the first stage's kernels for n rows of data, and says how many rows they touch.
func (p *plan) outermost(n int) (split, join kernel, touched int) {
	k := &kernels.outer[p.stages[0].radix]
	if 2*n <= p.size {
		return k.splitHalf, k.joinHalf, p.size / 2
	}
	return k.split, k.join, p.size
}

// split runs all but the last step of the transform of src's first n rows, into buffer. It may clear src beyond them.
func (p *plan) split(buffer, src []float32, n int) {
	split, _, touched := p.outermost(n)
	if len(src) < touched*rowSize {
		copy(buffer, src[:n*rowSize])
		src = buffer
	}
	clear(src[n*rowSize : touched*rowSize])
	p.stages[0].run(split, buffer, src)
	for _, s := range p.stages[1:] {
		for at := 0; at < p.size*rowSize; at += s.block * rowSize {
			s.run(kernels.outer[s.radix].split, buffer[at:], buffer[at:])
		}
	}
}

// join runs all but the first step of the inverse transform of buffer, and leaves the first n rows in dst.
func (p *plan) join(dst, buffer []float32, n int) {
	for i := len(p.stages) - 1; i > 0; i-- {
		s := p.stages[i]
		for at := 0; at < p.size*rowSize; at += s.block * rowSize {
			s.run(kernels.outer[s.radix].join, buffer[at:], buffer[at:])
		}
	}
	_, join, touched := p.outermost(n)
	if len(dst) >= touched*rowSize {
		p.stages[0].run(join, dst, buffer)
		return
	}
	p.stages[0].run(join, buffer, buffer)
	copy(dst, buffer[:n*rowSize])
}

func (p *plan) groups(strip []float32) operand { return operand{strip, rowSize, p.inner * rowSize} }

func (p *plan) forward(buffer, src []float32, n int) {
	p.split(buffer, src, n)
	kernels.inner[p.inner].forward(p.size/p.inner, p.groups(buffer), unused, unused, unused)
}

// inverse undoes forward, but for a factor of the size. It spoils buffer, and leaves the first n rows in dst.
func (p *plan) inverse(dst, buffer []float32, n int) {
	kernels.inner[p.inner].inverse(p.size/p.inner, p.groups(buffer), unused, unused, unused)
	p.join(dst, buffer, n)
}

// forwardInto transforms src's first n rows, and makes them the columns of a sheet's band.
// It ends the transform chunk by chunk, so that each is transposed while it is in the innermost cache.
func (p *plan) forwardInto(band operand, buffer, src []float32, n int) {
	p.split(buffer, src, n)
	for first := 0; first < p.size; first += p.chunk {
		chunk, count := buffer[first*rowSize:], min(p.chunk, p.size-first)
		kernels.inner[p.inner].forward(count/p.inner, p.groups(chunk), unused, unused, unused)
		kernels.transpose(stripsFor(count), band.skip(first/lanes), blocks(chunk), unused, unused)
	}
}

// inverseFrom undoes forwardInto, but for a factor of the size.
func (p *plan) inverseFrom(dst, buffer []float32, band operand, n int) {
	for first := 0; first < p.size; first += p.chunk {
		chunk, count := buffer[first*rowSize:], min(p.chunk, p.size-first)
		kernels.transpose(stripsFor(count), blocks(chunk), band.skip(first/lanes), unused, unused)
		kernels.inner[p.inner].inverse(count/p.inner, p.groups(chunk), unused, unused, unused)
	}
	p.join(dst, buffer, n)
}

// convolve replaces the first in rows of strip by the first out rows of their circular convolution with a kernel.
func (p *plan) convolve(strip, buffer, spectrum []float32, in, out int, conjugate bool) {
	p.split(buffer, strip, in)
	kernels.inner[p.inner].filter(p.size/p.inner, p.groups(buffer), p.groups(spectrum), conjugateIf(conjugate), unused)
	p.join(strip, buffer, out)
}
