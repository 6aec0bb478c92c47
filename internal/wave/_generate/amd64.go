package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// isa is one x86 vector extension.
type isa struct {
	name      string
	width     int // floats in a register
	registers []reg.VecPhysical
}

var (
	avx2   = isa{"AVX2", 8, vectorRegisters(32)[:16]}
	avx512 = isa{"AVX512", 16, vectorRegisters(64)}
)

func vectorRegisters(bytes uint) (all []reg.VecPhysical) {
	for _, r := range reg.Vector.Registers() {
		if r.Size() == bytes {
			all = append(all, r.(reg.VecPhysical))
		}
	}
	return all
}

var operandNames = [operands]string{"a", "b", "c", "d"}

// constantPool holds each constant once for the whole file.
var constantPool = map[float32]operand.Mem{}

// assembler emits one kernel. It assigns the vector registers itself, as avo does not spill.
type assembler struct {
	isa
	kernel       *kernel
	base, stride [operands]reg.Register
	rowOffset    reg.Register
	offsetOf     address // the operand and row that rowOffset is for
	uses         map[*node][]int
	holder       []*node // by register
	spillArea    reg.Register
	spilled      map[*node]int
	slots        []*node
}

// loop emits a kernel's frame: body runs n times, and the operands advance by their steps in between.
func (a *assembler) loop(name string, used []int, body func()) {
	asm.Function(name + a.name)
	asm.Signature(kernelSignature())
	for _, i := range used {
		a.base[i] = asm.Load(asm.Param(operandNames[i]).Field("data").Base(), asm.GP64())
		a.stride[i] = asm.Load(asm.Param(operandNames[i]).Field("stride"), asm.GP64())
		asm.SHLQ(operand.Imm(2), a.stride[i])
	}
	n := asm.Load(asm.Param("n"), asm.GP64())
	a.rowOffset = asm.GP64()
	asm.Label("loop")
	body()
	for _, i := range used {
		asm.Load(asm.Param(operandNames[i]).Field("step"), a.rowOffset)
		asm.LEAQ(operand.Mem{Base: a.base[i], Index: a.rowOffset, Scale: 4}, a.base[i])
	}
	asm.DECQ(n)
	asm.JG(operand.LabelRef("loop"))
	asm.VZEROUPPER()
	asm.RET()
}

func (set isa) assemble(k *kernel) {
	a := &assembler{isa: set, kernel: k, uses: map[*node][]int{}, spilled: map[*node]int{}}
	a.holder = make([]*node, len(set.registers))
	for i, n := range k.nodes {
		for _, arg := range n.args {
			a.uses[arg] = append(a.uses[arg], i)
		}
	}
	a.loop(k.name, k.usedOperands(), func() {
		a.spillArea = asm.GP64()
		asm.LEAQ(operand.Mem{Base: reg.StackPointer, Disp: 63}, a.spillArea)
		asm.ANDQ(operand.I8(-64), a.spillArea)
		a.eachPart(func() {
			a.offsetOf = address{}
			for _, n := range k.nodes {
				a.emit(n)
			}
		})
		asm.AllocLocal(64 + 4*a.width*len(a.slots))
	})
}

// eachPart runs the body on each register's width of the 16 lanes.
func (a *assembler) eachPart(body func()) {
	if a.width == lanes {
		body()
		return
	}
	var vectors []int
	for _, n := range a.kernel.nodes {
		if (n.op == opLoad || n.op == opStore) && !slices.Contains(vectors, n.at.operand) {
			vectors = append(vectors, n.at.operand)
		}
	}
	advance := func(floats int) {
		for _, i := range vectors {
			asm.ADDQ(operand.I8(int8(4*floats)), a.base[i])
		}
	}
	parts := asm.GP64()
	asm.MOVQ(operand.U32(uint32(lanes/a.width)), parts)
	asm.Label("part")
	body()
	advance(a.width)
	asm.DECQ(parts)
	asm.JG(operand.LabelRef("part"))
	advance(-lanes)
}

func (a *assembler) memory(at address) operand.Mem {
	m := operand.Mem{Base: a.base[at.operand], Disp: 4 * at.offset}
	if stride, ok := a.kernel.fixedStride[at.operand]; ok || at.row == 0 {
		return m.Offset(4 * stride * at.row)
	}
	if slices.Contains([]int{1, 2, 4, 8}, at.row) {
		return m.Idx(a.stride[at.operand], uint8(at.row))
	}
	if row := (address{operand: at.operand, row: at.row}); a.offsetOf != row {
		asm.IMUL3Q(operand.Imm(uint64(at.row)), a.stride[at.operand], a.rowOffset)
		a.offsetOf = row
	}
	return m.Idx(a.rowOffset, 1)
}

func (a *assembler) slot(i int) operand.Mem {
	return operand.Mem{Base: a.spillArea, Disp: 4 * a.width * i}
}

// claim finds a register for n. If none is free it takes the one whose next use is furthest off.
func (a *assembler) claim(n *node, keep []*node) reg.VecPhysical {
	best := slices.Index(a.holder, nil)
	if best < 0 {
		for i, held := range a.holder {
			if !slices.Contains(keep, held) && (best < 0 || a.evictionGain(held) > a.evictionGain(a.holder[best])) {
				best = i
			}
		}
		a.spill(best)
	}
	a.holder[best] = n
	return a.registers[best]
}

// evictionGain favours values that can be fetched again without a store.
func (a *assembler) evictionGain(n *node) int {
	if n.op == opConst || n.op == opBroadcast {
		return a.uses[n][0] + 40
	}
	return a.uses[n][0]
}

func (a *assembler) spill(register int) {
	n := a.holder[register]
	if _, saved := a.spilled[n]; saved || n.op == opConst || n.op == opBroadcast {
		return
	}
	free := slices.Index(a.slots, nil)
	if free < 0 {
		free, a.slots = len(a.slots), append(a.slots, nil)
	}
	a.slots[free], a.spilled[n] = n, free
	asm.VMOVAPS(a.registers[register], a.slot(free))
}

// fetch brings n into a register. Loads happen here, at their first use; no kernel stores before it has read a place.
func (a *assembler) fetch(n *node, keep []*node) reg.VecPhysical {
	if i := slices.Index(a.holder, n); i >= 0 {
		return a.registers[i]
	}
	r := a.claim(n, keep)
	switch slot, saved := a.spilled[n]; {
	case saved:
		asm.VMOVAPS(a.slot(slot), r)
	case n.op == opLoad:
		asm.VMOVUPS(a.memory(n.at), r)
	case n.op == opBroadcast:
		asm.VBROADCASTSS(a.memory(n.at), r)
	default:
		if _, ok := constantPool[n.value]; !ok {
			constantPool[n.value] = operand.NewDataAddr(operand.NewStaticSymbol("constants"), 4*len(constantPool))
		}
		asm.VBROADCASTSS(constantPool[n.value], r)
	}
	return r
}

// release frees the arguments that n was the last to use.
func (a *assembler) release(n *node) {
	for _, arg := range n.args {
		if a.uses[arg] = a.uses[arg][1:]; len(a.uses[arg]) > 0 {
			continue
		}
		a.holder[slices.Index(a.holder, arg)] = nil
		if slot, saved := a.spilled[arg]; saved {
			a.slots[slot] = nil
		}
	}
}

func (a *assembler) emit(n *node) {
	if len(n.args) == 0 {
		return
	}
	in := make([]reg.VecPhysical, len(n.args))
	for i, arg := range n.args {
		in[i] = a.fetch(arg, n.args)
	}
	a.release(n)
	switch n.op {
	case opStore:
		asm.VMOVUPS(in[0], a.memory(n.at))
	case opSqrt:
		asm.VSQRTPS(in[0], a.claim(n, n.args))
	case opRound:
		if a.width == lanes {
			asm.VRNDSCALEPS(operand.Imm(0), in[0], a.claim(n, n.args))
		} else {
			asm.VROUNDPS(operand.Imm(0), in[0], a.claim(n, n.args))
		}
	case opMulAdd:
		a.fused(n, in, asm.VFMADD231PS, asm.VFMADD213PS)
	case opMulSub:
		a.fused(n, in, asm.VFMSUB231PS, asm.VFMSUB213PS)
	case opNegMulAdd:
		a.fused(n, in, asm.VFNMADD231PS, asm.VFNMADD213PS)
	default:
		binary := map[op]func(...operand.Op){
			opAdd: asm.VADDPS, opSub: asm.VSUBPS, opMul: asm.VMULPS,
			opDiv: asm.VDIVPS, opMin: asm.VMINPS, opMax: asm.VMAXPS,
		}
		binary[n.op](in[1], in[0], a.claim(n, n.args))
	}
}

// fused overwrites an argument that is no longer needed, or else a copy of the addend.
func (a *assembler) fused(n *node, in []reg.VecPhysical, intoAddend, intoFactor func(...operand.Op)) {
	reuse := func(i int) bool {
		register := slices.Index(a.registers, in[i])
		if a.holder[register] != nil {
			return false
		}
		a.holder[register] = n
		return true
	}
	switch {
	case reuse(2):
		intoAddend(in[1], in[0], in[2])
	case reuse(0):
		intoFactor(in[2], in[1], in[0])
	case reuse(1):
		intoFactor(in[2], in[0], in[1])
	default:
		r := a.claim(n, n.args)
		asm.VMOVAPS(in[2], r)
		intoAddend(in[1], in[0], r)
	}
}

func emitConstants() {
	values := make([]float32, len(constantPool))
	for value, at := range constantPool {
		values[at.Disp/4] = value
	}
	asm.StaticGlobal("constants")
	asm.DataAttributes(attr.RODATA | attr.NOPTR)
	for i, value := range values {
		asm.AddDatum(4*i, operand.U32(math.Float32bits(value)))
	}
}
