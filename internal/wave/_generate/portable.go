package main

import (
	"fmt"
	"strings"
)

var goForms = map[op]string{
	opAdd: "%s + %s", opSub: "%s - %s", opMul: "%s * %s", opDiv: "%s / %s",
	opMin: "min(%s, %s)", opMax: "max(%s, %s)",
	opSqrt:   "float32(math.Sqrt(float64(%s)))",
	opRound:  "float32(math.RoundToEven(float64(%s)))",
	opMulAdd: "%s*%s + %s", opMulSub: "%s*%s - %s", opNegMulAdd: "%[3]s - %[1]s*%[2]s",
}

// goSource emits a kernel as plain Go, one lane at a time.
func goSource(k *kernel) string {
	var rows, body strings.Builder
	names, declared := map[*node]string{}, map[string]bool{}
	element := func(at address) string {
		operand := operandNames[at.operand]
		name := fmt.Sprintf("%s%dAt%d", operand, at.row, at.offset)
		if !declared[name] {
			declared[name] = true
			stride := operand + ".stride"
			if fixed, ok := k.fixedStride[at.operand]; ok {
				stride = fmt.Sprint(fixed)
			}
			fmt.Fprintf(&rows, "%s := (*[lanes]float32)(%[2]s.data[i*%[2]s.step+%d*%s+%d:])\n", name, operand, at.row, stride, at.offset)
		}
		return name + "[lane]"
	}
	for i, n := range k.nodes {
		var args []any
		for _, arg := range n.args {
			args = append(args, names[arg])
		}
		names[n] = fmt.Sprint("v", i)
		switch n.op {
		case opConst:
			names[n] = fmt.Sprintf("float32(%v)", n.value)
		case opBroadcast:
			fmt.Fprintf(&rows, "%s := %[2]s.data[i*%[2]s.step+%d]\n", names[n], operandNames[n.at.operand], n.at.offset)
		case opLoad:
			fmt.Fprintf(&body, "%s := %s\n", names[n], element(n.at))
		case opStore:
			fmt.Fprintf(&body, "%s = %s\n", element(n.at), args[0])
		default:
			fmt.Fprintf(&body, "%s := %s\n", names[n], fmt.Sprintf(goForms[n.op], args...))
		}
	}
	return fmt.Sprintf("func %sGo(n int, a, b, c, d operand) {\nfor i := range n {\n%sfor lane := range lanes {\n%s}\n}\n}\n\n", k.name, &rows, &body)
}
