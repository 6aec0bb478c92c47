// Package script runs Starlark experiments against a journal. It knows nothing of benches: it is given functions,
// journals each call of them with its result, and on a later run answers the same calls from the journal.
//
// Starlark cannot be stopped in the middle of an operation, and one operation can take hours or all the memory.
// So a script is interpreted by a child process, a second copy of this program, which can always be killed.
// The parent keeps the journal and makes the calls.
package script

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"github.com/thzlab/thzlab/internal/logbook"
)

// MaxBytes limits the text of a script, and the arguments of one call.
const MaxBytes = 1 << 20

// Error is a failure of a script.
type Error struct {
	File string
	Line int // 0 if it is not known
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

func errorAt(at syntax.Position, err error) error { return &Error{at.Filename(), int(at.Line), err} }

// Host is what a script runs in.
type Host struct {
	Journal *logbook.Journal
	// Live is called before each call that the journal cannot answer, and before that is journalled.
	// It may hold the script up, and its error ends it.
	Live func(ctx context.Context, f Function) error
	// Print gets what the script prints, except while it is being replayed.
	Print func(text string)
}

// Run executes the script from its start. Calls that the journal holds are answered from it, and must match it;
// the others are made and journalled. The program must call Interpret as it starts.
func (p *Program) Run(ctx context.Context, host Host) error {
	var code bytes.Buffer
	if err := p.compiled.Write(&code); err != nil {
		return err
	}
	child, err := startChild(ctx)
	if err != nil {
		return &Error{File: p.Name, Err: cmp.Or(context.Cause(ctx), err)}
	}
	defer child.kill()
	child.send(assignment{Code: code.Bytes(), Settings: p.settings, Done: host.Journal.Calls, MaxComputing: p.maxComputing})
	for {
		m, err := child.receive(p.maxComputing)
		switch {
		case err != nil:
			return &Error{File: p.Name, Err: cmp.Or(context.Cause(ctx), err)}
		case m.Kind == printed:
			host.Print(m.Text)
		case m.Kind == failed:
			return &Error{p.Name, m.Line, errors.New(m.Text)}
		case m.Kind == endedEarly:
			return &Error{p.Name, p.lastLine(), errors.New(m.Text)}
		case m.Kind == finished:
			return nil
		default:
			result, err := p.call(ctx, host, m.Call)
			if err != nil {
				return &Error{p.Name, m.Call.Line, err}
			}
			child.send([]byte(result))
		}
	}
}

func (p *Program) lastLine() int { return strings.Count(strings.TrimRight(p.Text, "\n"), "\n") + 1 }

// call makes a call that the journal cannot answer, and journals it.
func (p *Program) call(ctx context.Context, host Host, call logbook.Call) (json.RawMessage, error) {
	f := p.functions[slices.IndexFunc(p.functions, func(f Function) bool { return f.Name == call.Name })]
	if err := host.Live(ctx, f); err != nil {
		return nil, err
	}
	if err := host.Journal.Begin(call); err != nil {
		return nil, err
	}
	result, err := f.run(ctx, call.Args)
	if err != nil {
		return nil, err
	}
	return result, host.Journal.Append(logbook.Record{Kind: logbook.KindResult, Result: result})
}

// Replay checks that the script still makes the calls that a journal holds, and makes no other.
func (p *Program) Replay(ctx context.Context, journal *logbook.Journal) error {
	caughtUp := errors.New("caught up")
	err := p.Run(ctx, Host{journal, func(context.Context, Function) error { return caughtUp }, func(string) {}})
	if errors.Is(err, caughtUp) {
		return nil
	}
	return err
}
