package main

import "math"

// The kernels for one slice of a solid layer. They read heights from a row-major array, whose operand starts one row above and
// one column left of the cells in hand, so that each cell's four neighbours are at hand too.
// A slice's logarithm is c0 + c1 s + the sum over the neighbours of (w1 d + w2 d^2), where s is the share of the slice that is
// resin in the cell, and d is a neighbour's share less s. The parameters are laid out as below, with complex ones in two floats.
const (
	shareScale = iota // the share is height times this, plus the offset, between the two bounds
	shareOffset
	shareLow
	shareHigh
	baseShare // the resin under the slice that weigh counts with it
	constantTerm
	ownTerm   = constantTerm + 2
	wallTerms = ownTerm + 2 // w1 and w2 along x, and then along y
)

var (
	ownCell    = address{row: 1, offset: 1}
	neighbours = [4]address{{row: 1, offset: 0}, {row: 1, offset: 2}, {row: 0, offset: 1}, {row: 2, offset: 1}}
)

// slice reads the heights in one operand, and the parameters in the last.
type slice struct {
	*kernel
	heights int
}

func (s slice) parameter(index int) scalar { return s.broadcast(3, index) }

func (s slice) term(index int) number { return number{s.parameter(index), s.parameter(index + 1)} }

func (s slice) wall(axis, power int) number { return s.term(wallTerms + 4*axis + 2*(power-1)) }

func (s slice) unbounded(cell address) scalar {
	cell.operand = s.heights
	return s.mulAdd(s.load(cell), s.parameter(shareScale), s.parameter(shareOffset))
}

func (s slice) bounded(share scalar) scalar {
	return s.apply(opMin, s.apply(opMax, share, s.parameter(shareLow)), s.parameter(shareHigh))
}

// rise is the slope of the bounded share with respect to the height. Exactly on a bound each of the two slices takes half.
func (s slice) rise(unbounded scalar) scalar {
	const steep = 1e5
	inside := s.apply(opMin, s.sub(unbounded, s.parameter(shareLow)), s.sub(s.parameter(shareHigh), unbounded))
	step := s.apply(opMin, s.apply(opMax, s.add(s.constant(0.5), inside.times(steep)), s.constant(0)), s.constant(1))
	return s.mul(step, s.parameter(shareScale))
}

func (k *kernel) scaledPlus(z number, x scalar, sum number) number {
	return number{k.mulAdd(z.re, x, sum.re), k.mulAdd(z.im, x, sum.im)}
}

func screen(k *kernel) {
	s := slice{k, 1}
	own := s.bounded(s.unbounded(ownCell))
	log := k.scaledPlus(s.term(ownTerm), own, s.term(constantTerm))
	for axis := range 2 {
		before, after := k.sub(s.bounded(s.unbounded(neighbours[2*axis])), own), k.sub(s.bounded(s.unbounded(neighbours[2*axis+1])), own)
		log = k.scaledPlus(s.wall(axis, 1), k.add(before, after), log)
		log = k.scaledPlus(s.wall(axis, 2), k.mulAdd(before, before, k.mul(after, after)), log)
	}
	k.storeRow(0, 0, k.polar(k.decay(log.re.times(-1)), log.im.times(1/(2*math.Pi))))
}

// screenSlopes adds to five real rows: the slope for the cell's own height, and then for each neighbour's.
func screenSlopes(k *kernel) {
	s, g := slice{k, 2}, k.loadRow(1, 0)
	realPart := func(z number) scalar { return k.mulAdd(g.re, z.re, k.mul(g.im, z.im).times(-1)) }
	add := func(row int, slope, unbounded scalar) {
		k.store(address{row: row}, k.mulAdd(slope, s.rise(unbounded), k.load(address{row: row})))
	}
	unbounded := s.unbounded(ownCell)
	own, slope := s.bounded(unbounded), realPart(s.term(ownTerm))
	for axis := range 2 {
		linear, square := realPart(s.wall(axis, 1)), realPart(s.wall(axis, 2))
		for i := 2 * axis; i < 2*axis+2; i++ {
			other := s.unbounded(neighbours[i])
			wall := k.mulAdd(square, k.sub(s.bounded(other), own).times(2), linear)
			add(1+i, wall, other)
			slope = k.sub(slope, wall)
		}
	}
	add(0, slope, unbounded)
}

func weigh(k *kernel) {
	s := slice{k, 2}
	resin := k.add(s.bounded(s.unbounded(ownCell)), s.parameter(baseShare))
	k.storeRow(0, 0, k.scaledPlus(k.loadRow(1, 0), resin, k.loadRow(0, 0)))
}
