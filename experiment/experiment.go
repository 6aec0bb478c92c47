// Package experiment runs Starlark scripts at a Lab. Each call that a script makes is journalled with its result,
// so an experiment can be resumed after any interruption, and rehearsed on a twin first. docs/scripting.md is its manual.
//
// A script is interpreted in a second copy of the running program, which this package takes over before main starts.
package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/configs"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/script"
	"github.com/thzlab/thzlab/scan"
)

// Request is what Run runs.
type Request struct {
	Script   string            // a built-in name or a path
	Out      string            // the new experiment folder; a rehearsal needs none
	Settings map[string]string // values for the script's params, as text
}

// Result is a script that has run to its end.
type Result struct {
	Dir    string `json:"run,omitempty"` // empty after a rehearsal
	DryRun bool   `json:"dry_run"`
	// BenchSeconds is the bench time of all sessions, with prompts and waits, without the gaps between sessions.
	BenchSeconds float64 `json:"bench_seconds"`
	Scans        int     `json:"scans"`             // without attempts that were redone
	Verdict      string  `json:"verdict,omitempty"` // of the last comparison
	Report       string  `json:"report,omitempty"`  // the path of report.html, if the script made one
	// Prompts are those of this session.
	Prompts   []TimedPrompt `json:"prompts"`
	Simulated bool          `json:"simulated"`
}

// TimedPrompt is a moment at which the operator is needed.
type TimedPrompt struct {
	AtSeconds float64 `json:"at_seconds"` // counted as BenchSeconds
	Line      int     `json:"line"`
	Text      string  `json:"text"`
}

// Run runs a Starlark experiment into a new folder. With o.Rehearse it runs on a throw-away twin, and keeps nothing.
func Run(ctx context.Context, request Request, o thzlab.LabOptions) (*Result, error) {
	e := &session{dir: request.Out, options: o, isNew: true}
	e.header = logbook.Header{Script: request.Script, Settings: request.Settings, Base: safefile.Absolute("."), Lab: safefile.Absolute(o.Dir)}
	text, path, err := readScript(request.Script)
	if err != nil {
		return nil, err
	}
	if path != "" {
		e.source.Path, e.header.Base = path, filepath.Dir(path)
	}
	if err := e.compile(request.Script, text); err != nil {
		return nil, err
	}
	if o.Rehearse {
		scratch, err := os.MkdirTemp("", "thzlab-dry-run-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(scratch)
		e.dir, e.journal.Scratch = filepath.Join(scratch, "run"), true
	}
	if err := scan.CheckFree(e.dir); err != nil {
		return nil, err
	}
	return e.run(ctx, nil)
}

// readScript also gives the absolute path, which a built-in script lacks.
func readScript(nameOrPath string) (text []byte, path string, err error) {
	if !slices.Contains(configs.Experiments.Names(), nameOrPath) {
		path = safefile.Absolute(nameOrPath)
	}
	text, err = configs.Experiments.Read(nameOrPath)
	return text, path, err
}

// ResumeRequest is what Resume continues.
type ResumeRequest struct {
	Dir    string // the experiment folder
	Script string // takes the place of the file that it was last run from
	Redo   []int  // scans to take again first, keeping the earlier attempts
}

// Resume replays an experiment's script against its journal, and carries on where that ends.
// It opens the bench and the lab that the experiment was started on, unless the options name others.
func Resume(ctx context.Context, request ResumeRequest, o thzlab.LabOptions) (*Result, error) {
	if o.Rehearse {
		return nil, errors.New("a rehearsal would add its readings to the run; rehearse the script from its start")
	}
	header, err := logbook.ReadHeader(request.Dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(header.Lab); o.Dir == "" && err == nil {
		o.Dir = header.Lab
	}
	if o.Bench == "" && o.Config == nil {
		text, err := safefile.ReadAtMost(filepath.Join(request.Dir, scan.BenchFile), safefile.MaxSmallBytes)
		if err == nil {
			o.Config, err = thzlab.ParseBench(header.Bench, text) // under its first name, beside which its model may lie
		}
		if err != nil {
			return nil, err
		}
	}
	o.Resuming = request.Dir
	e := &session{dir: request.Dir, header: header, options: o}
	if err := e.journal.Open(filepath.Join(e.dir, scan.JournalFile)); err != nil {
		return nil, err
	}
	if err := cmp.Or(e.recall(request.Script), e.checkRedo(request.Redo)); err != nil {
		return nil, errors.Join(err, e.journal.Close())
	}
	return e.run(ctx, request.Redo)
}

// ErrTwoScripts is in the error of a Resume that cannot tell which of two files to run.
var ErrTwoScripts = errors.New("say which to use")

// recall compiles the script as it now is: the named one, the file that was last run, or failing those the folder's copy.
func (e *session) recall(named string) error {
	last, kept := e.journal.Source, filepath.Join(e.dir, logbook.ScriptFile)
	path := kept
	if named != "" {
		path = named
	} else if _, err := os.Stat(last.Path); err == nil {
		path = last.Path
		if text, err := safefile.ReadAtMost(kept, script.MaxBytes); err == nil && string(text) != last.Text && path != safefile.Absolute(kept) {
			return fmt.Errorf("%s has been edited, but the run was started from %s; %w", kept, path, ErrTwoScripts)
		}
	}
	text, err := safefile.ReadAtMost(path, script.MaxBytes)
	if err != nil {
		return err
	}
	e.source.Path = safefile.Absolute(path)
	return e.compile(path, text)
}

func (e *session) compile(name string, text []byte) (err error) {
	if e.program, err = script.Compile(name, text, e.functions(), e.header.Settings); err == nil {
		e.source.Text = e.program.Text
	}
	return err
}

func (e *session) run(ctx context.Context, redo []int) (*Result, error) {
	e.journal.Observe = e.observe
	err := e.perform(ctx, redo)
	if err != nil && e.begun {
		_ = e.journal.Append(logbook.Record{Kind: logbook.KindStop, Text: stopReason(err)}) // the journal itself may be what failed
	}
	if e.lab != nil {
		err = e.lab.CloseAfter(err)
	}
	if err = cmp.Or(err, e.journal.Close()); err == nil {
		return e.result(), nil
	}
	if e.begun && !e.options.Rehearse {
		return nil, &scriptStopped{e.dir, err}
	}
	return nil, err
}

func (e *session) perform(ctx context.Context, redo []int) error {
	if err := e.redo(ctx, redo); err != nil {
		return err
	}
	err := e.program.Run(ctx, script.Host{Journal: &e.journal, Live: e.beforeCall, Print: e.notify})
	if e.setupErr != nil { // no fault of the line that happened to be first
		return e.setupErr
	}
	if err != nil || e.journal.Complete {
		return err
	}
	if err := e.begin(ctx, false); err != nil {
		return err
	}
	return e.journal.Append(logbook.Record{Kind: logbook.KindComplete})
}

// scriptStopped is the error of a script that ended early, and can be resumed.
type scriptStopped struct {
	dir   string
	cause error
}

func (s *scriptStopped) Error() string {
	return fmt.Sprintf("%s; all so far is kept, so continue with: thzlab resume %s", stopReason(s.cause), s.dir)
}

func (s *scriptStopped) Unwrap() error { return s.cause }

func stopReason(err error) string {
	if !errors.Is(err, context.Canceled) {
		return err.Error()
	}
	stopped := errors.New("stopped by the operator")
	if at, ok := errors.AsType[*script.Error](err); ok {
		stopped = &script.Error{File: at.File, Line: at.Line, Err: stopped}
	}
	return stopped.Error()
}

func (e *session) result() *Result {
	r := &Result{
		DryRun: e.options.Rehearse, Simulated: e.header.Simulated, BenchSeconds: e.journal.BenchSeconds,
		Scans: len(e.journal.CurrentScans()), Verdict: e.journal.Verdict(), Prompts: append([]TimedPrompt{}, e.prompts...),
	}
	if !r.DryRun {
		r.Dir, r.Report = e.dir, e.reportPath()
	}
	return r
}
