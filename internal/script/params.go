package script

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// checkSettings finds the script's params without running it, so that a misspelt setting is refused before anything moves.
func checkSettings(file *syntax.File, settings map[string]string) (err error) {
	var names []string
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			if function, ok := call.Fn.(*syntax.Ident); ok && function.Name == "param" {
				if name, ok := call.Args[0].(*syntax.Literal); ok && name.Token == syntax.STRING {
					names = append(names, name.Value.(string))
				} else if err == nil {
					err = errorAt(function.NamePos, errors.New(`param needs its name first, in quotes: param("name", default)`))
				}
			}
		}
		return true
	})
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if err == nil && !slices.Contains(names, name) {
			err = fmt.Errorf("%s has no parameter %q to set; it has [%s]", file.Path, name, strings.Join(names, ", "))
		}
	}
	return err
}

// param returns a setting, read as the type of its default, or the default.
func (in *interpreter) param(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	var name string
	var usual starlark.Value
	if err := starlark.UnpackArgs(b.Name(), args, named, "name", &name, "default", &usual); err != nil {
		return nil, err
	}
	text, set := in.Settings[name]
	if !set {
		return usual, nil
	}
	value, err := parseLike(usual, text)
	if err != nil {
		return nil, fmt.Errorf("the setting of %s: %w", name, err)
	}
	return value, nil
}

func parseLike(usual starlark.Value, text string) (starlark.Value, error) {
	switch usual := usual.(type) {
	case starlark.Bool:
		truth, err := strconv.ParseBool(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("%q is neither true nor false", text)
		}
		return starlark.Bool(truth), nil
	case starlark.Int, starlark.Float:
		text = strings.TrimSpace(text)
		if whole, err := strconv.ParseInt(text, 10, 64); err == nil && usual.Type() == "int" {
			return starlark.MakeInt64(whole), nil
		}
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return nil, fmt.Errorf("%q is not a number such as 3 or 0.5", text)
		}
		return starlark.Float(number), nil
	case starlark.String, starlark.NoneType:
		return starlark.String(text), nil
	case starlark.Indexable:
		return parseList(usual, text)
	default:
		return nil, fmt.Errorf("a %s cannot be set; make the default text, a number, True, False or a list", usual.Type())
	}
}

func parseList(usual starlark.Indexable, text string) (starlark.Value, error) {
	var like starlark.Value = starlark.String("")
	if usual.Len() > 0 {
		like = usual.Index(0)
	}
	if _, nested := like.(starlark.Sequence); nested {
		return nil, errors.New("a list of lists cannot be set; use one parameter for each")
	}
	var items []starlark.Value
	for item := range strings.SplitSeq(strings.Trim(text, "[] "), ",") {
		if item = strings.Trim(item, `"' `); item == "" {
			continue
		}
		value, err := parseLike(like, item)
		if err != nil {
			return nil, err
		}
		items = append(items, value)
	}
	return starlark.NewList(items), nil
}
