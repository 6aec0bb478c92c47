package experiment

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/script"
)

// Limits on a script's arguments.
const (
	maxWaitS       = 7 * 24 * 3600
	maxReadSamples = 10_000
	maxTextBytes   = 10_000
)

// init turns this process into the interpreter of a script, if it was started as one.
func init() { script.Interpret(newSession("", logbook.Header{}, thzlab.LabOptions{}).functions) }

// functions is all that a script can do. docs/scripting.md is their manual.
func (s *session) functions() []script.Function {
	const costly = script.Costly
	rig, desk := s.rig, s.desk
	return []script.Function{
		script.Func("home", rig.home),
		script.Func("move", rig.move),
		script.Func("read", rig.read),
		script.Func("set_lockin", rig.setLockIn),
		script.Func("set_source", rig.setSource),
		script.Func("mount", rig.mount),
		script.Func("prompt", rig.prompt),
		script.Func("now", rig.now),
		script.Func("wait", rig.wait),
		script.Func("wait_steady", warmUp{rig}.wait, costly),
		script.Func("calibrate", rig.calibrate, costly),
		script.Func("find_axis", rig.findAxis, costly),
		script.Func("scan", scanner{rig}.scan, costly),
		judge(desk, "compare", runs.Compare),
		judge(desk, "diagnose", runs.Diagnose),
		judge(desk, "report", runs.Report),
		script.Func("export", desk.export, script.Desk, costly),
		script.Func("measure", desk.measure, script.Desk, costly),
		script.Func("pixels", desk.pixels, script.Desk, costly),
		script.Func("simulate", desk.simulate, script.Desk, costly),
		script.Func("focus", desk.focus, script.Desk, costly),
		script.Func("plot", desk.plot, script.Desk, costly),
		script.Func("note", desk.note, script.Desk),
	}
}

// nothing is the arguments of a function that has none. A nil *nothing is None.
type nothing struct{}

// valueOr is an optional argument whose zero is a value like any other.
func valueOr[T any](given *T, usual T) T { return *cmp.Or(given, &usual) }

// unmarshalOneOrMany reads a list, or one item as a list of one.
func unmarshalOneOrMany[T any](data []byte, list *[]T) error {
	var one T
	if json.Unmarshal(data, &one) == nil {
		*list = []T{one}
		return nil
	}
	return json.Unmarshal(data, list)
}

type textArgs struct {
	Text string `json:"text"`
}

func (a textArgs) check() error {
	if strings.TrimSpace(a.Text) == "" {
		return errors.New("the text is empty; say something")
	}
	return bench.Within("the length of the text", float64(len(a.Text)), 1, maxTextBytes)
}
