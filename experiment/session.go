package experiment

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/configs"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/script"
	"github.com/thzlab/thzlab/scan"
)

// session is one session of a script. It touches neither the bench nor the disk until the journal can no longer answer
// a call, so a script that is refused changes nothing.
type session struct {
	dir     string
	header  logbook.Header
	options thzlab.LabOptions
	program *script.Program
	source  logbook.Source
	journal logbook.Journal

	isNew    bool // the folder has yet to be made
	begun    bool // this session is in the journal
	setupErr error
	lab      *thzlab.Lab
	skew     time.Duration // keeps bench time from running backwards between sessions
	state    logbook.BenchState
	// disturbed says that the mount and the probe's place may not be as the script left them.
	disturbed bool
	prompts   []TimedPrompt
	judged    judgement
	outputs   map[string]int // the scan in each file of results, or 0 for a plot, by its name in lower case
}

func (e *session) observe() (time.Time, any) {
	if e.lab == nil {
		return time.Time{}, e.state
	}
	return e.lab.Now().Add(e.skew).UTC(), e.state
}

func (e *session) beforeCall(ctx context.Context, f script.Function) error {
	if err := e.options.Pauser.Wait(ctx); err != nil {
		return err
	}
	e.setupErr = e.begin(ctx, !f.Is(script.Desk))
	return e.setupErr
}

// begin puts the session on record, having connected to the bench if that is needed.
func (e *session) begin(ctx context.Context, needsBench bool) error {
	connect := e.lab == nil && (needsBench || e.isNew)
	if e.begun && !connect {
		return nil
	}
	if !e.begun && e.journal.State != nil {
		if err := json.Unmarshal(e.journal.State, &e.state); err != nil {
			return fmt.Errorf("the journal in %s is damaged (%w); restore it from a copy", e.dir, err)
		}
	}
	if connect {
		if err := e.connect(ctx); err != nil {
			return err
		}
	}
	if e.isNew {
		if err := e.createFolder(); err != nil {
			return err
		}
	}
	// The copy comes second: after a kill between the two, the journal still says which file was run.
	if err := e.journal.Append(logbook.Record{Kind: logbook.KindStart, Source: &e.source}); err != nil {
		return err
	}
	e.begun = true
	return safefile.Replace(filepath.Join(e.dir, logbook.ScriptFile), safefile.Bytes([]byte(e.source.Text)))
}

func (e *session) createFolder() error {
	config := e.lab.Config()
	e.header.Bench = config.Name
	e.header.Simulated, e.header.Instruments = e.lab.Simulated(), e.lab.Identity()
	if !slices.Contains(configs.Benches.Names(), config.Name) {
		e.header.Bench = safefile.Absolute(config.Name)
	}
	if err := e.header.Create(e.dir, map[string][]byte{logbook.ScriptFile: []byte(e.source.Text), scan.BenchFile: config.Text}); err != nil {
		return err
	}
	e.isNew = false
	return e.journal.Open(filepath.Join(e.dir, scan.JournalFile))
}

func (e *session) connect(ctx context.Context) (err error) {
	options := e.options
	options.Prompted = e.prompted
	if options.Rehearse && options.Operator == nil { // the result lists the prompts, so the twin need not announce them
		options.Operator = instruments.OperatorFunc(func(context.Context, instruments.Prompt) error { return nil })
	}
	if e.lab, err = thzlab.OpenLab(ctx, options); err != nil {
		return err
	}
	if identity := e.lab.Identity(); !e.isNew && identity != e.header.Instruments {
		return fmt.Errorf("%s was started with %v, not %v; connect those instruments, or start a new run", e.dir, e.header.Instruments, identity)
	}
	if e.journal.Last.After(e.lab.Now()) {
		e.skew = e.journal.Last.Sub(e.lab.Now())
	}
	if e.state.FrequencyGHz == 0 {
		e.noteSettings()
		return nil
	}
	return e.restoreSettings(ctx)
}

func (e *session) noteSettings() {
	e.state.LockIn, e.state.FrequencyGHz, e.state.PowerDBm = e.lab.LockIn(), e.lab.FrequencyGHz(), e.lab.SourceDBm()
}

// restoreSettings applies the script's settings and reads them back. The rest waits for a call that depends on it.
func (e *session) restoreSettings(ctx context.Context) error {
	e.disturbed = true
	if err := e.lab.SetLockIn(ctx, e.state.LockIn); err != nil {
		return err
	}
	return e.lab.SetSource(ctx, e.state.FrequencyGHz, e.state.PowerDBm)
}

// restoreMount asks for what the script last had mounted, if that is in doubt, and returns the probe to its place.
func (e *session) restoreMount(ctx context.Context) (err error) {
	if !e.disturbed {
		return nil
	}
	if m := e.state.Mount; m != nil {
		err = e.lab.Mount(ctx, e.path(m.Object), m.Direction, e.path(m.Model))
	} else if len(e.journal.Calls) > 0 {
		err = e.lab.Confirm(ctx, "Check that what is mounted is as it was when the run ended.")
	}
	if err == nil && e.state.Place != nil {
		err = e.lab.Move(ctx, *e.state.Place, "")
	}
	e.disturbed = err != nil
	return err
}

// mounted notes what a call has had mounted. The probe is then wherever that call left it.
// A call that an earlier session all but finished has asked for no mount.
func (e *session) mounted(m logbook.Mount) {
	e.state.Mount, e.state.Place, e.disturbed = &m, nil, !e.lab.Mounted()
}

// workFolder is where the call under way keeps its progress.
func (e *session) workFolder() string {
	return filepath.Join(e.dir, fmt.Sprintf("%s-%03d", e.journal.Pending.Name, e.journal.Pending.ID))
}
