package thzlab

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/internal/script"
)

// Limits on a script's arguments.
const (
	maxWaitS       = 7 * 24 * 3600
	maxReadSamples = 10_000
	maxTextBytes   = 10_000
)

// functions is all that a script can do. docs/scripting.md is their manual.
func (e *experiment) functions() []script.Function {
	const desk, costly = script.Desk, script.Costly
	return []script.Function{
		script.Func("home", e.home),
		script.Func("move", e.move),
		script.Func("read", e.read),
		script.Func("set_lockin", e.setLockIn),
		script.Func("set_source", e.setSource),
		script.Func("mount", e.mount),
		script.Func("prompt", e.prompt),
		script.Func("now", e.now),
		script.Func("wait", e.wait),
		script.Func("wait_steady", e.waitSteady, costly),
		script.Func("calibrate", e.calibrate, costly),
		script.Func("find_axis", e.findAxis, costly),
		script.Func("scan", e.scan, costly),
		judge(e, "compare", runs.Compare),
		judge(e, "diagnose", runs.Diagnose),
		judge(e, "report", runs.Report),
		script.Func("export", e.export, desk, costly),
		script.Func("measure", e.measure, desk, costly),
		script.Func("plot", e.plot, desk, costly),
		script.Func("note", e.note, desk),
	}
}

// nothing is the arguments of a function that has none. A nil *nothing is None.
type nothing struct{}

// valueOr is an optional argument whose zero is a value like any other.
func valueOr[T any](given *T, usual T) T { return *cmp.Or(given, &usual) }

// path resolves the name of an object or a model. Files count from the script's folder, also those in a sum such as "a.png+digit:3".
func (e *experiment) path(name string) string {
	whole := e.filePath(name)
	if _, err := os.Stat(whole); err == nil {
		return whole
	}
	parts := strings.Split(name, "+")
	for i, part := range parts {
		parts[i] = e.filePath(part)
	}
	return strings.Join(parts, "+")
}

// filePath leaves built-in names, which have no extension, as they are.
func (e *experiment) filePath(name string) string {
	if filepath.Ext(name) == "" || filepath.IsAbs(name) {
		return name
	}
	full := filepath.Join(e.header.Base, name)
	if short, err := filepath.Rel(absolute("."), full); err == nil && filepath.IsLocal(short) {
		return short
	}
	return full
}

// checkPaths catches a path such as "objects\three.png", whose \t has become a tab.
func checkPaths(names ...string) error {
	for _, name := range names {
		if strings.ContainsFunc(name, unicode.IsControl) {
			return fmt.Errorf("%.200q holds a control character; %s", name, script.BackslashHint)
		}
	}
	return nil
}
