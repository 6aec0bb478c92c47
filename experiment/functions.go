package experiment

import (
	"cmp"

	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/internal/script"
)

// Limits on a script's arguments.
const (
	maxWaitS       = 7 * 24 * 3600
	maxReadSamples = 10_000
	maxTextBytes   = 10_000
)

// init turns this process into the interpreter of a script, if it was started as one.
func init() { script.Interpret(new(session).functions) }

// functions is all that a script can do. docs/scripting.md is their manual.
func (e *session) functions() []script.Function {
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
