// Package experiment runs Starlark scripts at a Lab. Each call that a script makes is journalled with its result,
// so an experiment can be resumed after any interruption, and rehearsed on a twin first. docs/scripting.md is its manual.
//
// A script is interpreted in a second copy of the running program, which this package takes over before main starts.
package experiment

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/compare/runs"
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
	Label    runs.Label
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
	// Steps are the calls that the script has made.
	Steps []Step `json:"-"`
}

// Step is one call of a script, with its times counted as BenchSeconds.
type Step struct {
	Name       string
	Text       string // in words
	FromS, ToS float64
}

// TimedPrompt is a moment at which the operator is needed.
type TimedPrompt struct {
	AtSeconds float64 `json:"at_seconds"` // counted as BenchSeconds
	Line      int     `json:"line"`
	Text      string  `json:"text"`
}

// Run runs a Starlark experiment into a new folder. With o.Rehearse it runs on a throw-away twin, and keeps nothing.
func Run(ctx context.Context, request Request, o thzlab.LabOptions) (*Result, error) {
	header := logbook.Header{Script: request.Script, Settings: request.Settings, Base: safefile.Absolute("."), Lab: safefile.Absolute(o.Dir)}
	s := newSession(request.Out, header, o)
	s.isNew = true
	label, err := request.Label.Encode()
	if err != nil {
		return nil, err
	}
	s.label = label
	text, path, err := readScript(request.Script)
	if err != nil {
		return nil, err
	}
	if path != "" {
		s.source.Path, s.header.Base = path, filepath.Dir(path)
	}
	if err := s.compile(request.Script, text); err != nil {
		return nil, err
	}
	if o.Rehearse {
		return s.rehearse(ctx)
	}
	if err := scan.CheckFree(s.dir); err != nil {
		return nil, err
	}
	return s.run(ctx, nil)
}

// readScript also gives the absolute path, which a built-in script lacks.
func readScript(nameOrPath string) (text []byte, path string, err error) {
	if !slices.Contains(configs.Experiments.Names(), nameOrPath) {
		path = safefile.Absolute(nameOrPath)
	}
	text, err = configs.Experiments.Read(nameOrPath)
	return text, path, err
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
