package main

import (
	"cmp"
	"fmt"
	"strings"
)

// openCLFunctions has the forms that differ from Go's.
var openCLFunctions = map[op]string{opMin: "fmin(%s, %s)", opMax: "fmax(%s, %s)", opSqrt: "sqrt(%s)", opRound: "rint(%s)"}

// openCLSource emits one lane of a kernel's body as a macro, since OpenCL's functions take pointers to one kind of memory only.
// Its arguments are the operands that it uses: arrays of float2 for complex rows, and otherwise of floats.
// The heights round a cell are three rows of three.
func openCLSource(k *kernel) string {
	var isComplex, isWindow [operands]bool
	for _, n := range k.nodes {
		if n.op == opLoad || n.op == opStore {
			isComplex[n.at.operand] = isComplex[n.at.operand] || n.at.offset == lanes
			isWindow[n.at.operand] = isWindow[n.at.operand] || n.at.offset == ownCell.offset
		}
	}
	element := func(at address) string {
		if isComplex[at.operand] {
			return fmt.Sprintf("(%s)[%d].%c", operandNames[at.operand], at.row, "xy"[at.offset/lanes])
		}
		if isWindow[at.operand] {
			at.row *= 3
		}
		return fmt.Sprintf("(%s)[%d]", operandNames[at.operand], at.row+at.offset)
	}
	var parameters, body []string
	for _, operand := range k.usedOperands() {
		parameters = append(parameters, operandNames[operand])
	}
	names := map[*node]string{}
	for i, n := range k.nodes {
		var args []any
		for _, arg := range n.args {
			args = append(args, names[arg])
		}
		names[n] = fmt.Sprint("n", i)
		switch n.op {
		case opConst:
			names[n] = fmt.Sprintf("(%.8ef)", n.value)
		case opLoad, opBroadcast:
			body = append(body, fmt.Sprintf("float %s = %s;", names[n], element(n.at)))
		case opStore:
			body = append(body, fmt.Sprintf("%s = %s;", element(n.at), args[0]))
		default:
			body = append(body, fmt.Sprintf("float %s = %s;", names[n], fmt.Sprintf(cmp.Or(openCLFunctions[n.op], goForms[n.op]), args...)))
		}
	}
	return fmt.Sprintf("#define %s(%s) { %s }\n", k.name, strings.Join(parameters, ", "), strings.Join(body, " "))
}
