// Package script runs Starlark experiments against a journal. It knows nothing of benches: it is given functions,
// journals each call of them with its result, and on a later run answers the same calls from the journal.
package script

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/thzlab/thzlab/internal/logbook"
)

// Limits on a script.
const (
	MaxBytes       = 1 << 20 // of its text, and of the arguments of one call
	maxCalls       = 50_000
	maxCostlyCalls = 500 // of each function that is marked Costly
)

// Error is a failure at a line of a script.
type Error struct {
	File string
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

func errorAt(at syntax.Position, err error) error { return &Error{at.Filename(), int(at.Line), err} }

// Host is what a script runs in.
type Host struct {
	Journal *logbook.Journal
	// Live is called before each call that the journal cannot answer, and before that is journalled.
	// It may hold the script up, and its error ends it.
	Live func(ctx context.Context, f Function) error
	// Print shows what the script prints, except during replay.
	Print func(text string)
}

// execution is one run of a program.
type execution struct {
	*Program
	Host
	ctx      context.Context
	calls    int // made so far, replayed or not
	callsOf  map[string]int
	watchdog *watchdog
}

// Run executes the script from its start. Calls that the journal holds are answered from it, and must match it;
// the others are made and journalled. An error is an *Error unless it has no line.
func (p *Program) Run(ctx context.Context, host Host) error {
	e := &execution{Program: p, Host: host, ctx: ctx, callsOf: map[string]int{}}
	thread := &starlark.Thread{Print: func(_ *starlark.Thread, text string) {
		if e.calls >= len(e.Journal.Calls) {
			e.Print(text)
		}
	}}
	e.watchdog = watch(ctx, thread)
	_, err := p.compiled.Init(thread, e.predeclared())
	if cause := e.watchdog.stop(); err != nil {
		return locate(err, cause)
	}
	if e.calls < len(e.Journal.Calls) {
		next := e.Journal.Calls[e.calls]
		return &Error{p.Name, strings.Count(strings.TrimRight(p.Text, "\n"), "\n") + 1,
			fmt.Errorf("the script ends here, but the run went on with %s; undo that edit, or start a new run", Spell(next))}
	}
	return nil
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

// locate gives an error the innermost line of the script. The watchdog's cause replaces the interpreter's word for it.
func locate(err, cause error) error {
	failure, ok := errors.AsType[*starlark.EvalError](err)
	if !ok {
		return err
	}
	err = failure.Unwrap()
	if cause != nil && strings.Contains(failure.Msg, "computation cancelled") {
		err = cause
	}
	for _, frame := range slices.Backward(failure.CallStack) {
		if frame.Pos.Line > 0 {
			return errorAt(frame.Pos, err)
		}
	}
	return err
}

func (e *execution) predeclared() starlark.StringDict {
	names := builtins()
	names["param"] = starlark.NewBuiltin("param", e.param)
	for _, f := range e.functions {
		names[f.Name] = starlark.NewBuiltin(f.Name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
			return e.call(thread, f, args, named)
		})
	}
	return names
}

func (e *execution) call(thread *starlark.Thread, f Function, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	encoded, err := f.bind(thread, args, named)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	call := logbook.Call{Name: f.Name, Args: encoded, Line: int(thread.CallFrame(1).Pos.Line), Desk: f.Is(Desk)}
	e.calls++
	e.callsOf[f.Name]++
	switch {
	case f.Is(Costly) && e.callsOf[f.Name] > maxCostlyCalls:
		return nil, runaway(fmt.Sprintf("%d calls of %s", maxCostlyCalls, f.Name))
	case e.calls > maxCalls:
		return nil, runaway(fmt.Sprintf("%d calls", maxCalls))
	case e.calls > len(e.Journal.Calls):
		return e.callLive(f, call)
	}
	done := e.Journal.Calls[e.calls-1]
	if !done.Same(call) {
		return nil, fmt.Errorf("the script now calls %s where the run has %s; undo that edit, or start a new run", Spell(call), Spell(done))
	}
	return toValue(done.Result)
}

// callLive makes a call that the journal cannot answer, and journals it.
func (e *execution) callLive(f Function, call logbook.Call) (starlark.Value, error) {
	defer e.watchdog.rest()()
	if err := e.Live(e.ctx, f); err != nil {
		return nil, err
	}
	if err := e.Journal.Begin(call); err != nil {
		return nil, err
	}
	result, err := f.run(e.ctx, call.Args)
	if err == nil {
		err = e.Journal.Append(logbook.Record{Kind: logbook.KindResult, Result: result})
	}
	if err != nil {
		return nil, err
	}
	return toValue(result)
}
