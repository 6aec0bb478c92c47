package experiment

import (
	"cmp"
	"context"
	"encoding/json"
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

// session is one go at a script, from its start or from where an earlier one ended. It touches neither the bench nor the disk
// until the journal can no longer answer a call, so a script that is refused changes nothing.
type session struct {
	*folder
	rig     *rig
	desk    *desk
	options thzlab.LabOptions
	program *script.Program
	source  logbook.Source

	label    []byte // for the new folder
	isNew    bool   // the folder has yet to be made
	begun    bool   // this session is in the journal
	setupErr error
}

func newSession(dir string, header logbook.Header, o thzlab.LabOptions) *session {
	if o.Notify == nil {
		o.Notify = func(string) {}
	}
	f := &folder{dir: dir, header: header}
	return &session{folder: f, options: o, rig: &rig{folder: f, notify: o.Notify}, desk: &desk{folder: f, notify: o.Notify, rehearsal: o.Rehearse}}
}

func (s *session) beforeCall(ctx context.Context, f script.Function) error {
	if err := s.options.Pauser.Wait(ctx); err != nil {
		return err
	}
	s.setupErr = s.begin(ctx, !f.Is(script.Desk))
	return s.setupErr
}

// begin puts the session on record, having connected to the bench if that is needed.
func (s *session) begin(ctx context.Context, needsBench bool) error {
	connect := s.rig.lab == nil && (needsBench || s.isNew)
	if s.begun && !connect {
		return nil
	}
	if !s.begun && s.journal.State != nil {
		if err := json.Unmarshal(s.journal.State, &s.state); err != nil {
			return fmt.Errorf("the journal in %s is damaged (%w); restore it from a copy", s.dir, err)
		}
	}
	if connect {
		if err := s.rig.connect(ctx, s.options, !s.isNew); err != nil {
			return err
		}
	}
	if s.isNew {
		if err := s.createFolder(); err != nil {
			return err
		}
	}
	// The copy comes second: after a kill between the two, the journal still says which file was run.
	if err := s.journal.Append(logbook.Record{Kind: logbook.KindStart, Source: &s.source}); err != nil {
		return err
	}
	s.begun = true
	return safefile.Replace(filepath.Join(s.dir, logbook.ScriptFile), safefile.Bytes([]byte(s.source.Text)))
}

func (s *session) createFolder() error {
	config := s.rig.lab.Config()
	s.header.Bench = config.Name
	s.header.Simulated, s.header.Instruments = s.rig.lab.Simulated(), s.rig.lab.Identity()
	if !slices.Contains(configs.Benches.Names(), config.Name) {
		s.header.Bench = safefile.Absolute(config.Name)
	}
	files := map[string][]byte{logbook.ScriptFile: []byte(s.source.Text), scan.BenchFile: config.Text}
	if s.label != nil {
		files[runs.LabelFile] = s.label
	}
	if err := s.header.Create(s.dir, files); err != nil {
		return err
	}
	s.isNew = false
	return s.journal.Open(s.dir)
}

func (s *session) compile(name string, text []byte) (err error) {
	if s.program, err = script.Compile(name, text, s.functions(), s.header.Settings); err == nil {
		s.source.Text = s.program.Text
	}
	return err
}

func (s *session) run(ctx context.Context, redo []int) (*Result, error) {
	s.journal.Observe = s.rig.observe
	err := s.perform(ctx, redo)
	if err != nil && s.begun {
		_ = s.journal.Append(logbook.Record{Kind: logbook.KindStop, Text: stopReason(err)}) // the journal itself may be what failed
	}
	if s.rig.lab != nil {
		err = s.rig.lab.CloseAfter(err)
	}
	if err = cmp.Or(err, s.journal.Close()); err == nil {
		return s.result(), nil
	}
	if s.begun && !s.options.Rehearse {
		return nil, &scriptStopped{s.dir, err}
	}
	return nil, err
}

func (s *session) perform(ctx context.Context, redo []int) error {
	if err := s.redo(ctx, redo); err != nil {
		return err
	}
	err := s.program.Run(ctx, script.Host{Journal: &s.journal, Live: s.beforeCall, Print: s.options.Notify})
	if s.setupErr != nil { // no fault of the line that happened to be first
		return s.setupErr
	}
	if err != nil || s.journal.Complete {
		return err
	}
	if err := s.begin(ctx, false); err != nil {
		return err
	}
	return s.journal.Append(logbook.Record{Kind: logbook.KindComplete})
}

func (s *session) result() *Result {
	r := &Result{
		DryRun: s.options.Rehearse, Simulated: s.header.Simulated, BenchSeconds: s.journal.BenchSeconds,
		Scans: len(s.journal.CurrentScans()), Verdict: s.journal.Verdict(),
		Prompts: append([]TimedPrompt{}, s.rig.prompts...),
	}
	for _, call := range s.journal.Calls {
		r.Steps = append(r.Steps, Step{call.Name, call.Words(), call.FromS, call.ToS})
	}
	if !r.DryRun {
		r.Dir, r.Report = s.dir, s.reportPath()
	}
	return r
}
