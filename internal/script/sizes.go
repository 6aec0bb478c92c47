package script

import (
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// maxItems limits range and *. The watchdog looks only between steps, and one step such as [0] * n or list(range(n))
// could take all the computer's memory.
const maxItems = 10_000_000

// factorName cannot be written in a script.
const factorName = "*"

func tooManyItems(what string) error {
	return fmt.Errorf("%s gives more than %d million items, which is the limit; use fewer", what, maxItems/1_000_000)
}

func limitedRange(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	numbers, err := starlark.Call(thread, starlark.Universe["range"], args, named)
	if err == nil && starlark.Len(numbers) > maxItems {
		return nil, tooManyItems("this range")
	}
	return numbers, err
}

// limitProducts wraps the right side of each * and *= in a factor, as Starlark has no other hook into its operators.
func limitProducts(file *syntax.File) {
	wrap := func(operand *syntax.Expr, at syntax.Position) {
		*operand = &syntax.CallExpr{Fn: &syntax.Ident{NamePos: at, Name: factorName}, Lparen: at, Args: []syntax.Expr{*operand}, Rparen: at}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if product, ok := node.(*syntax.BinaryExpr); ok && product.Op == syntax.STAR {
			wrap(&product.Y, product.OpPos)
		} else if assignment, ok := node.(*syntax.AssignStmt); ok && assignment.Op == syntax.STAR_EQ {
			wrap(&assignment.RHS, assignment.OpPos)
		}
		return true
	})
}

// factor multiplies as its Value does, within maxItems.
type factor struct{ starlark.Value }

func newFactor(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	return factor{args[0]}, nil
}

func (right factor) Binary(op syntax.Token, left starlark.Value, _ starlark.Side) (starlark.Value, error) {
	if repeatedItems(left, right.Value) > maxItems || repeatedItems(right.Value, left) > maxItems {
		return nil, tooManyItems("this *")
	}
	return starlark.Binary(op, left, right.Value)
}

// repeatedItems is 0 unless it is given a sequence and a number.
func repeatedItems(sequence, times starlark.Value) float64 {
	count, _ := starlark.AsFloat(times)
	return float64(max(starlark.Len(sequence), 0)) * count
}
