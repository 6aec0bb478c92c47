package script

import (
	"fmt"
	"strconv"

	"go.starlark.net/lib/math"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// builtins are the names that every script has, and whose calls are not journalled.
// Of Python's, sum and round are the first to be missed.
func builtins() starlark.StringDict {
	return starlark.StringDict{
		"math":  math.Module,
		"sum":   starlark.NewBuiltin("sum", sum),
		"round": starlark.NewBuiltin("round", round),
	}
}

func sum(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (total starlark.Value, err error) {
	var items starlark.Iterable
	if err := starlark.UnpackPositionalArgs(b.Name(), args, named, 1, &items); err != nil {
		return nil, err
	}
	total = starlark.MakeInt(0)
	for item := range starlark.Elements(items) {
		if total, err = starlark.Binary(syntax.PLUS, total, item); err != nil {
			return nil, err
		}
	}
	return total, nil
}

func round(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	var value starlark.Value
	var digits uint8
	if err := starlark.UnpackArgs(b.Name(), args, named, "number", &value, "digits?", &digits); err != nil {
		return nil, err
	}
	number, ok := starlark.AsFloat(value)
	if !ok {
		return nil, fmt.Errorf("round: got %s, want a number", value.Type())
	}
	rounded, err := strconv.ParseFloat(strconv.FormatFloat(number, 'f', int(digits), 64), 64)
	if len(args)+len(named) == 1 {
		return starlark.NumberToInt(starlark.Float(rounded))
	}
	return starlark.Float(rounded + 0), err // adding zero turns -0 into 0
}
