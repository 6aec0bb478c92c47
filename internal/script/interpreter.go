package script

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"go.starlark.net/starlark"

	"github.com/thzlab/thzlab/internal/logbook"
)

// Limits on a script's calls.
const (
	maxCalls       = 50_000
	maxCostlyCalls = 500    // of each function that is marked Costly
	maxShown       = 10_000 // characters of one print or error
)

// Interpret returns at once unless this process is a child that Run has started. Then it runs the script, and exits.
// The functions must be those that the script was compiled with. They only describe the arguments, and are not called.
func Interpret(functions func() []Function) {
	if os.Getenv(childVariable) == "" {
		return
	}
	// A terminal signals the child as well as the parent, but it is the parent that ends a script.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	in := &interpreter{functions: functions(), callsOf: map[string]int{}, from: gob.NewDecoder(os.Stdin), to: gob.NewEncoder(os.Stdout)}
	in.receive(&in.assignment)
	in.send(in.run())
	os.Exit(0)
}

// interpreter is the child's side of a run.
type interpreter struct {
	assignment
	functions []Function
	calls     int // made so far, replayed or not
	callsOf   map[string]int
	watchdog  watchdog

	from *gob.Decoder
	to   *gob.Encoder
}

// run returns the last message.
func (in *interpreter) run() message {
	program, err := starlark.CompiledProgram(bytes.NewReader(in.Code))
	if err != nil {
		return failure(0, err)
	}
	thread := &starlark.Thread{Print: in.print}
	in.watchdog.start(thread, in.MaxComputing)
	_, err = program.Init(thread, in.predeclared())
	if stopped, ok := errors.AsType[*starlark.EvalError](err); ok {
		return failure(innermostLine(stopped), cmp.Or(in.watchdog.cause(), stopped.Unwrap()))
	}
	switch {
	case err != nil:
		return failure(0, err)
	case in.replaying():
		text := fmt.Sprintf("the script ends here, but the run went on with %s; undo that edit, or start a new run", Spell(in.Done[in.calls]))
		return message{Kind: endedEarly, Text: text}
	}
	return message{Kind: finished}
}

// failure puts an error on one line.
func failure(line int, err error) message {
	return message{Kind: failed, Line: line, Text: strings.ReplaceAll(shown(err.Error()), "\n", " ")}
}

func shown(text string) string { return fmt.Sprintf("%.*s", maxShown, text) }

func innermostLine(err *starlark.EvalError) int {
	for _, frame := range slices.Backward(err.CallStack) {
		if frame.Pos.Line > 0 {
			return int(frame.Pos.Line)
		}
	}
	return 0
}

func (in *interpreter) replaying() bool { return in.calls < len(in.Done) }

func (in *interpreter) print(_ *starlark.Thread, text string) {
	if !in.replaying() {
		defer in.watchdog.rest()() // a terminal may hold the text up
		in.send(message{Kind: printed, Text: shown(text)})
	}
}

func (in *interpreter) predeclared() starlark.StringDict {
	names := builtins()
	names["param"] = starlark.NewBuiltin("param", in.param)
	for _, f := range in.functions {
		call := func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
			return in.call(thread, f, args, named)
		}
		names[f.Name] = starlark.NewBuiltin(f.Name, call)
	}
	return names
}

func (in *interpreter) call(thread *starlark.Thread, f Function, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	encoded, err := f.bind(thread, args, named)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	call := logbook.Call{Name: f.Name, Args: encoded, Line: int(thread.CallFrame(1).Pos.Line), Desk: f.Is(Desk)}
	replaying := in.replaying()
	in.calls++
	in.callsOf[f.Name]++
	switch {
	case f.Is(Costly) && in.callsOf[f.Name] > maxCostlyCalls:
		return nil, runaway(fmt.Sprintf("%d calls of %s", maxCostlyCalls, f.Name))
	case in.calls > maxCalls:
		return nil, runaway(fmt.Sprintf("%d calls", maxCalls))
	case !replaying:
		return toValue(in.askParent(call))
	}
	done := in.Done[in.calls-1]
	if !done.Same(call) {
		return nil, fmt.Errorf("the script now calls %s where the run has %s; undo that edit, or start a new run", Spell(call), Spell(done))
	}
	return toValue(done.Result)
}

// askParent returns a call's result. If the call fails, the parent kills this process.
func (in *interpreter) askParent(call logbook.Call) (result []byte) {
	defer in.watchdog.rest()()
	in.send(message{Kind: called, Call: call})
	in.receive(&result)
	return result
}

func (in *interpreter) send(m message) { exitIfOrphaned(in.to.Encode(m)) }

func (in *interpreter) receive(into any) { exitIfOrphaned(in.from.Decode(into)) }

func exitIfOrphaned(pipeError error) {
	if pipeError != nil {
		fmt.Fprintf(os.Stderr, "%s is set, but there is no parent to run a script for: %v\n", childVariable, pipeError)
		os.Exit(2)
	}
}
