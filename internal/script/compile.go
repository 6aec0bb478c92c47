package script

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/thzlab/thzlab/internal/textfile"
)

// BackslashHint is for a Windows path in quotes, in which Starlark reads \t as a tab and refuses \d.
const BackslashHint = `write a path with / in place of \`

// Program is a script that has compiled.
type Program struct {
	Name string // for messages
	Text string

	compiled     *starlark.Program
	functions    []Function
	settings     map[string]string
	maxComputing time.Duration
}

// Compile checks a script's syntax and names, and that it has a param for each of the settings.
func Compile(name string, data []byte, functions []Function, settings map[string]string) (*Program, error) {
	text, err := decodeText(name, data)
	if err != nil {
		return nil, err
	}
	options := &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true}
	file, err := options.Parse(name, text, 0)
	if err != nil {
		return nil, locateCompileError(err)
	}
	if len(file.Stmts) == 0 {
		return nil, fmt.Errorf("%s has no statements; give a script that does something", name)
	}
	p := &Program{Name: name, Text: string(text), functions: functions, settings: settings, maxComputing: maxComputing}
	if p.compiled, err = starlark.FileProgram(file, (&interpreter{functions: functions}).predeclared().Has); err != nil {
		return nil, locateCompileError(err)
	}
	if p.compiled.NumLoads() > 0 {
		_, at := p.compiled.Load(0)
		return nil, errorAt(at, errors.New("a script cannot load other files; copy the functions into it"))
	}
	return p, cmp.Or(checkLoops(file), checkSettings(file, settings))
}

func decodeText(name string, data []byte) ([]byte, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s has %d bytes, and the limit is %d MB; give a Starlark file", name, len(data), MaxBytes>>20)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if before, _, found := bytes.Cut(text, []byte{0}); found { // the parser would take it for the end of the file
		return nil, &Error{name, bytes.Count(before, []byte("\n")) + 1, errors.New("there is a NUL byte; save the script as UTF-8 text")}
	}
	return text, nil
}

func locateCompileError(err error) error {
	if list, ok := errors.AsType[resolve.ErrorList](err); ok {
		return errorAt(list[0].Pos, errors.New(list[0].Msg))
	}
	fault, ok := errors.AsType[syntax.Error](err)
	if !ok {
		return err
	}
	if strings.Contains(fault.Msg, "escape") {
		fault.Msg += "; " + BackslashHint
	}
	return errorAt(fault.Pos, errors.New("syntax error: "+fault.Msg))
}

// checkLoops refuses the one endless loop that shows without running: "while True" with no way out.
func checkLoops(file *syntax.File) (err error) {
	syntax.Walk(file, func(node syntax.Node) bool {
		if loop, ok := node.(*syntax.WhileStmt); ok && err == nil {
			if condition, ok := loop.Cond.(*syntax.Ident); ok && condition.Name == "True" && !hasExit(loop) {
				err = errorAt(loop.While, errors.New("this loop never ends; give it a condition or a break"))
			}
		}
		return true
	})
	return err
}

func hasExit(loop syntax.Node) (found bool) {
	syntax.Walk(loop, func(node syntax.Node) bool {
		branch, branches := node.(*syntax.BranchStmt)
		_, returns := node.(*syntax.ReturnStmt)
		found = found || returns || branches && branch.Token == syntax.BREAK
		return true
	})
	return found
}
