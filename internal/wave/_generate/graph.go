package main

import (
	"math"
	"slices"
)

// A kernel is a loop whose body is straight-line arithmetic on vectors of 16 floats.
// It is described once, as a graph, and each back end emits it for one kind of processor.
type kernel struct {
	name  string
	doc   string
	nodes []*node // in the order of execution
	// fixedStride gives the operands whose rows are a known number of floats apart.
	fixedStride map[int]int
}

const (
	lanes    = 16
	rowSize  = 2 * lanes // a complex row: the real parts, then the imaginary parts
	operands = 4
)

type op int

const (
	opConst     op = iota
	opLoad         // a vector from memory
	opBroadcast    // one float from memory, in every lane
	opStore
	opAdd
	opSub
	opMul
	opDiv
	opMin
	opMax
	opSqrt
	opRound
	opMulAdd    // a*b + c
	opMulSub    // a*b - c
	opNegMulAdd // c - a*b
)

// address is data[row*stride + offset] of one operand, which advances by its step at each turn of the loop.
type address struct{ operand, row, offset int }

type node struct {
	op    op
	args  []*node
	at    address
	value float32
}

// A scalar is factor*node. Carrying the constant factor along, instead of applying it, makes
// negation free and lets most multiplications by constants fuse into the next addition.
// The zero value is 0, and vanishes from sums: that prunes the transforms of padded input.
type scalar struct {
	node   *node
	factor float64
}

func (k *kernel) emit(o op, args ...*node) *node {
	n := &node{op: o, args: args}
	k.nodes = append(k.nodes, n)
	return n
}

// leaf returns the one node for a constant or a place in memory.
func (k *kernel) leaf(want node) *node {
	for _, n := range k.nodes {
		if n.op == want.op && n.at == want.at && n.value == want.value {
			return n
		}
	}
	k.nodes = append(k.nodes, &want)
	return &want
}

func (k *kernel) constant(v float64) scalar {
	return scalar{k.leaf(node{op: opConst, value: float32(v)}), 1}
}

func (k *kernel) load(at address) scalar { return scalar{k.leaf(node{op: opLoad, at: at}), 1} }

func (k *kernel) broadcast(operand, index int) scalar {
	return scalar{k.leaf(node{op: opBroadcast, at: address{operand: operand, offset: index}}), 1}
}

func (k *kernel) store(at address, x scalar) { k.emit(opStore, k.plain(x)).at = at }

func near(a, b float64) bool { return math.Abs(a-b) < 1e-12 }

func (x scalar) times(c float64) scalar {
	if near(c, 0) {
		return scalar{}
	}
	return scalar{x.node, x.factor * c}
}

// plain applies the pending factor.
func (k *kernel) plain(x scalar) *node {
	switch {
	case x.node == nil:
		return k.constant(0).node
	case near(x.factor, 1):
		return x.node
	}
	return k.emit(opMul, x.node, k.constant(x.factor).node)
}

func (k *kernel) add(x, y scalar) scalar {
	if x.node == nil {
		return y
	}
	if y.node == nil {
		return x
	}
	// The result keeps x's factor, so give x the one that is cheapest to apply later.
	if !near(x.factor, 1) && (near(y.factor, 1) || near(y.factor, -1) && !near(x.factor, -1)) {
		x, y = y, x
	}
	switch ratio := y.factor / x.factor; {
	case near(ratio, 1):
		return scalar{k.emit(opAdd, x.node, y.node), x.factor}
	case near(ratio, -1):
		return scalar{k.emit(opSub, x.node, y.node), x.factor}
	case ratio > 0:
		return scalar{k.emit(opMulAdd, y.node, k.constant(ratio).node, x.node), x.factor}
	default:
		return scalar{k.emit(opNegMulAdd, y.node, k.constant(-ratio).node, x.node), x.factor}
	}
}

func (k *kernel) sub(x, y scalar) scalar { return k.add(x, y.times(-1)) }

func (k *kernel) mul(x, y scalar) scalar {
	return scalar{k.emit(opMul, x.node, y.node), x.factor * y.factor}
}

// mulAdd is x*y + z.
func (k *kernel) mulAdd(x, y, z scalar) scalar {
	switch factor := x.factor * y.factor; {
	case near(factor, z.factor):
		return scalar{k.emit(opMulAdd, x.node, y.node, z.node), factor}
	case near(factor, -z.factor) && factor > 0:
		return scalar{k.emit(opMulSub, x.node, y.node, z.node), factor}
	case near(factor, -z.factor):
		return scalar{k.emit(opNegMulAdd, x.node, y.node, z.node), z.factor}
	}
	return k.add(k.mul(x, y), z)
}

// apply is an operation that needs its arguments' factors applied first.
func (k *kernel) apply(o op, args ...scalar) scalar {
	nodes := make([]*node, len(args))
	for i, x := range args {
		nodes[i] = k.plain(x)
	}
	return scalar{k.emit(o, nodes...), 1}
}

// prune drops the nodes that no store depends on.
func (k *kernel) prune() {
	needed := map[*node]bool{}
	for _, n := range slices.Backward(k.nodes) {
		if n.op == opStore || needed[n] {
			needed[n] = true
			for _, arg := range n.args {
				needed[arg] = true
			}
		}
	}
	k.nodes = slices.DeleteFunc(k.nodes, func(n *node) bool { return !needed[n] })
}

// usedOperands lists the operands that the kernel reads or writes.
func (k *kernel) usedOperands() []int {
	var used []int
	for _, n := range k.nodes {
		if n.op == opLoad || n.op == opBroadcast || n.op == opStore {
			used = append(used, n.at.operand)
		}
	}
	slices.Sort(used)
	return slices.Compact(used)
}

// number is a complex vector.
type number struct{ re, im scalar }

func (k *kernel) loadRow(operand, row int) number {
	return number{k.load(address{operand, row, 0}), k.load(address{operand, row, lanes})}
}

func (k *kernel) storeRow(operand, row int, z number) {
	k.store(address{operand, row, 0}, z.re)
	k.store(address{operand, row, lanes}, z.im)
}

func (z number) times(c float64) number { return number{z.re.times(c), z.im.times(c)} }
func (z number) timesI() number         { return number{z.im.times(-1), z.re} }
func (z number) conj() number           { return number{z.re, z.im.times(-1)} }

func (k *kernel) plus(a, b number) number  { return number{k.add(a.re, b.re), k.add(a.im, b.im)} }
func (k *kernel) minus(a, b number) number { return k.plus(a, b.times(-1)) }

func (k *kernel) product(a, b number) number {
	return number{
		k.mulAdd(a.re, b.re, k.mul(a.im, b.im).times(-1)),
		k.mulAdd(a.re, b.im, k.mul(a.im, b.re)),
	}
}

// productPlus is a b + c.
func (k *kernel) productPlus(a, b, c number) number {
	return number{
		k.mulAdd(a.re, b.re, k.mulAdd(a.im.times(-1), b.im, c.re)),
		k.mulAdd(a.re, b.im, k.mulAdd(a.im, b.re, c.im)),
	}
}
