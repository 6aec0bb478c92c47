package experiment

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/logbook"
)

// rig is the bench as a script has set it. It keeps what a later session needs in order to set it so again.
type rig struct {
	*folder
	notify func(text string)
	lab    *thzlab.Lab   // nil until a call needs it
	skew   time.Duration // keeps bench time from running backwards between sessions
	// disturbed says that the mount and the probe's place may not be as the script left them.
	disturbed bool
	prompts   []TimedPrompt
}

func (r *rig) connect(ctx context.Context, options thzlab.LabOptions, resuming bool) (err error) {
	options.Prompted = r.prompted
	if options.Rehearse && options.Operator == nil { // the result lists the prompts, so the twin need not announce them
		options.Operator = instruments.OperatorFunc(func(context.Context, instruments.Prompt) error { return nil })
	}
	if r.lab, err = thzlab.OpenLab(ctx, options); err != nil {
		return err
	}
	if identity := r.lab.Identity(); resuming && identity != r.header.Instruments {
		return fmt.Errorf("%s was started with %v, not %v; connect those instruments, or start a new run", r.dir, r.header.Instruments, identity)
	}
	if err := r.recoverAxes(ctx); err != nil {
		return err
	}
	if r.journal.Last.After(r.lab.Now()) {
		r.skew = r.journal.Last.Sub(r.lab.Now())
	}
	if r.state.FrequencyGHz == 0 { // nothing has been noted yet
		r.noteSettings()
		return nil
	}
	return r.restoreSettings(ctx)
}

// recoverAxes works each axis out again from its scans if the experiment has no copy of it, as the first release kept none.
func (r *rig) recoverAxes(ctx context.Context) error {
	for _, call := range r.journal.Calls {
		var a axisArgs
		if call.Name != "find_axis" || json.Unmarshal(call.Args, &a) != nil {
			continue
		}
		work := r.workOf(call)
		if kept, _ := os.ReadDir(work); len(kept) == 0 { // with its scans gone, it would be measured again
			continue
		}
		if _, err := os.Stat(filepath.Join(work, calibrate.AlignmentFile)); err == nil {
			continue
		}
		if _, err := r.lab.FindAxisIn(ctx, work, cmp.Or(a.Direction, instruments.Forward)); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) observe() (time.Time, any) {
	if r.lab == nil {
		return time.Time{}, r.state
	}
	return r.lab.Now().Add(r.skew).UTC(), r.state
}

func (r *rig) noteSettings() {
	r.state.LockIn, r.state.FrequencyGHz, r.state.PowerDBm = r.lab.LockIn(), r.lab.FrequencyGHz(), r.lab.SourceDBm()
}

// restoreSettings applies the script's settings and reads them back. The rest waits for a call that depends on it.
func (r *rig) restoreSettings(ctx context.Context) error {
	r.disturbed = true
	if err := r.lab.SetLockIn(ctx, r.state.LockIn); err != nil {
		return err
	}
	return r.lab.SetSource(ctx, r.state.FrequencyGHz, r.state.PowerDBm)
}

// restoreMount asks for what the script last had mounted, if that is in doubt, and returns the probe to its place.
func (r *rig) restoreMount(ctx context.Context) (err error) {
	if !r.disturbed {
		return nil
	}
	if m := r.state.Mount; m != nil {
		err = r.lab.Mount(ctx, r.path(m.Object), m.Direction, r.path(m.Model))
	} else if len(r.journal.Calls) > 0 {
		err = r.lab.Confirm(ctx, "Check that what is mounted is as it was when the run ended.")
	}
	if err == nil {
		err = r.lab.MoveZ(ctx, r.state.ZMM, cmp.Or(r.state.Facing, instruments.Forward))
	}
	if err == nil && r.state.Place != nil {
		err = r.lab.Move(ctx, *r.state.Place, "")
	}
	r.disturbed = err != nil
	return err
}

// mounted notes what a call has had mounted, and at which distance it has left the probe.
// A call that an earlier session all but finished has asked for no mount.
func (r *rig) mounted(m logbook.Mount, zMM float64) {
	r.state.Mount, r.state.Place, r.state.ZMM, r.state.Facing = &m, nil, zMM, m.Direction
	r.disturbed = !r.lab.Mounted() || r.lab.ZMM() != zMM
}

// seconds is the bench time since the experiment started, with the gaps between sessions.
func (r *rig) seconds() float64 {
	now, _ := r.observe()
	return now.Sub(r.journal.Started).Seconds()
}

// prompted journals a prompt when it is asked, and when it has been carried out.
func (r *rig) prompted(prompt instruments.Prompt, done bool) error {
	if done {
		return r.journal.Append(logbook.Record{Kind: logbook.KindPrompt, Text: prompt.Text})
	}
	err := r.journal.Append(logbook.Record{Kind: logbook.KindAsk, Text: prompt.Text})
	timed := TimedPrompt{AtSeconds: r.journal.BenchSeconds, Text: prompt.Text}
	if r.journal.Pending != nil {
		timed.Line = r.journal.Pending.Line
	}
	r.prompts = append(r.prompts, timed)
	return err
}
