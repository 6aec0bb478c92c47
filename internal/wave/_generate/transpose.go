package main

import (
	"slices"

	"github.com/mmcloughlin/avo/operand"
)

// assembleTranspose emits the one kernel that moves data between lanes, and so differs by extension:
// a[row][lane] = b[lane][row] on 16 complex rows.
func (set isa) assembleTranspose() {
	a := &assembler{isa: set}
	a.loop("transpose", []int{0, 1}, func() {
		for part := 0; part < rowSize; part += lanes {
			for top := 0; top < lanes; top += a.width {
				for left := 0; left < lanes; left += a.width {
					a.transposeBlock(part+top*rowSize+left, part+left*rowSize+top)
				}
			}
		}
	})
}

func (a *assembler) transposeBlock(to, from int) {
	rows, spare := slices.Clone(a.registers[:a.width]), a.registers[a.width]
	for i, r := range rows {
		asm.VMOVUPS(operand.Mem{Base: a.base[1], Disp: 4 * (from + i*rowSize)}, r)
	}
	type shuffle func(high, low, dst operand.Op)
	round := func(distance int, lower, upper shuffle) {
		for i := range rows {
			if j := i + distance; i&distance == 0 {
				lower(rows[j], rows[i], spare)
				upper(rows[j], rows[i], rows[j])
				rows[i], spare = spare, rows[i]
			}
		}
	}
	within := func(instruction func(...operand.Op)) shuffle {
		return func(high, low, dst operand.Op) { instruction(high, low, dst) }
	}
	across := func(zmm, ymm uint64) shuffle {
		return func(high, low, dst operand.Op) {
			if a.width == lanes {
				asm.VSHUFF32X4(operand.Imm(zmm), high, low, dst)
			} else {
				asm.VPERM2F128(operand.Imm(ymm), high, low, dst)
			}
		}
	}
	round(1, within(asm.VUNPCKLPS), within(asm.VUNPCKHPS))
	round(2, within(asm.VUNPCKLPD), within(asm.VUNPCKHPD))
	for distance := 4; distance < a.width; distance *= 2 {
		round(distance, across(0x88, 0x20), across(0xDD, 0x31))
	}
	for i, r := range rows {
		row := i&^3 | i&1<<1 | i&2>>1 // the first two rounds leave rows 1 and 2 of each four exchanged
		asm.VMOVUPS(r, operand.Mem{Base: a.base[0], Disp: 4 * (to + row*rowSize)})
	}
}
