package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/internal/journal"
)

// Options is what an acquisition is given from outside.
type Options struct {
	// Mount returns once something is in the beam, and reports the prompt if it had to ask.
	Mount func(ctx context.Context, what instruments.Mount) (prompt string, err error)
	// Progress, if set, is called on the acquiring goroutine after each record.
	Progress func(Progress)
	// Response, if not zero, is the detector's as calibrated, in place of the config's.
	Response instruments.Response
	// OpenBeam, if not zero, is what the open beam read at the calibration, with the source and the attenuator set as they are now.
	OpenBeam bench.Average
}

// Progress is where a scan stands.
type Progress struct {
	Dir string
	Status
	LeftS float64 // of bench time
	Event *Event  // what has just happened, unless that was a reading
}

// run is one session of acquiring into a folder. All that must outlast it is in the journal.
type run struct {
	*Ledger
	Header
	dir      string
	bench    *bench.Bench
	journal  *journal.Writer
	guard    folderGuard
	options  Options
	recovery *bench.Recovery
	on       bench.Session // of the job under way
	response instruments.Response

	stamped   int64 // the last wall time handed out
	mustCheck bool  // before any more readings
	checkedAt time.Time
	mismatch  *Event // what was found in the landmark's place, before the last homing
	adrift    bool   // the landmark was placed by a stage that may have lost steps
	restarts  int
	monitorV  float64 // at the last good reading
	dropout   dropoutWatch
	sweeps    sweepHabits
	knob      knob
	wasDark   bool // the image has been repeated for being at the floor
}

// Acquire measures whatever a folder still lacks, recovering from faults, and so both starts and resumes a scan.
// The bench must be set as the header says. After an error the stages are halted and the folder can be resumed.
func Acquire(ctx context.Context, b *bench.Bench, folder *Folder, options Options) (status Status, err error) {
	follower := folder.Follow()
	r := &run{Ledger: follower.Ledger, Header: folder.Header, dir: folder.Dir, bench: b, options: options, mustCheck: true}
	r.recovery, r.response = b.Recovery(r.paused), options.Response
	if !r.calibrated() {
		r.response = instruments.Response{Kind: r.Response, VoltsPerDB: b.Config().Receiver.VoltsPerDB}
	}
	if r.journal, err = follower.Continue(); err != nil {
		return Status{}, err
	}
	defer func() { err = errors.Join(err, r.journal.Close()) }()
	if r.status.Complete {
		return r.status, nil
	}
	if r.guard, err = guardFolder(folder); err != nil {
		return r.status, err
	}
	r.stamped = r.last.UnixNS
	settings := b.Config().LockIn.LockInSettings
	err = r.acquire(ctx)
	b.Revert(settings)
	if err == nil {
		err = r.complete()
	}
	if err == nil || errors.Is(err, errFolderLost) {
		return r.status, err
	}
	reason := err.Error()
	if errors.Is(err, context.Canceled) {
		reason = "stopped by the operator"
	}
	_ = r.event(Event{Kind: EventStop, Text: reason}) // the journal itself may be what failed
	return r.status, &Stopped{folder.Dir, r.status, reason, err}
}

// Stopped is the error of a scan that ended early.
type Stopped struct {
	Dir    string
	Status Status
	Reason string
	cause  error
}

func (s *Stopped) Error() string {
	return fmt.Sprintf("%s; %d of %d points are kept, so continue with: thzlab resume %s", s.Reason, s.Status.Points, s.Status.Total, s.Dir)
}

func (s *Stopped) Unwrap() error { return s.cause }

func (r *run) complete() error {
	if !r.guard.holdsFiles() {
		return r.guard.loss(r.status)
	}
	return r.event(Event{Kind: EventComplete})
}

// acquire goes round again if the open beam reads differently after the scan than before it.
func (r *run) acquire(ctx context.Context) error {
	for {
		if r.status.Points < r.status.Total || !r.homeChecked {
			if err := r.setUp(ctx); err != nil {
				return err
			}
			if err := r.persevere(ctx); err != nil {
				return err
			}
		}
		if steady, err := r.closeOpenBeam(ctx); err != nil || steady {
			return err
		}
	}
}

func (r *run) setUp(ctx context.Context) error {
	if err := r.readOpenBeam(ctx); err != nil {
		return err
	}
	r.mustCheck, r.knob = true, knob{}
	if err := r.mount(ctx, instruments.Mount{Object: r.Object, Direction: r.Direction, Model: r.Model}, r.ZMM); err != nil {
		return err
	}
	if err := r.bench.Do(ctx, r.job(r.findFloor)); err != nil {
		return err
	}
	return r.event(Event{Kind: EventStart})
}

// job makes work a job at the bench.
func (r *run) job(work func(context.Context) error) bench.Job {
	return func(ctx context.Context, on bench.Session) error {
		r.on = on
		return work(ctx)
	}
}

// findFloor measures that of a proportional detector without a calibration, while the probe is parked out of the beam.
func (r *run) findFloor(ctx context.Context) error {
	const samples, litNoises = 30, 300
	if r.calibrated() || !r.Response.Proportional() {
		return nil
	}
	dark, err := r.on.LockIn.Dark(ctx, samples)
	if math.Abs(dark.Volts) > instruments.SignalNoises*dark.NoiseV { // there is light after all, and most of the noise may be its own
		dark.NoiseV = min(dark.NoiseV, math.Abs(dark.Volts)/litNoises)
	}
	r.response = r.response.WithNoise(dark.NoiseV)
	return err
}

// mount has something put in the beam, and the probe parked at a distance behind it.
func (r *run) mount(ctx context.Context, what instruments.Mount, zMM float64) error {
	prompt, err := r.options.Mount(ctx, what)
	if err == nil && prompt != "" {
		err = r.event(Event{Kind: EventPrompt, Text: prompt})
	}
	if err != nil {
		return err
	}
	return r.bench.Do(ctx, func(ctx context.Context, on bench.Session) error {
		// Paths are checked from there, and without a prompt the probe may be anywhere.
		if err := on.Stages.MoveTo(ctx, r.bench.Config().Stages.Park); err != nil {
			return err
		}
		return on.Stages.PlaceZ(ctx, zMM, what.Direction)
	})
}

// persevere measures until all is done, through pauses and faults.
func (r *run) persevere(ctx context.Context) error {
	for {
		err := r.bench.Try(ctx, r.job(r.measureInSpan))
		switch {
		case errors.Is(err, bench.ErrPaused):
			err = r.recovery.From(ctx, err)
		case bench.Recoverable(err):
			err = r.recoverFrom(ctx, err)
		default:
			return err
		}
		if err != nil {
			return err
		}
	}
}

// paused journals the start and the end of a pause.
func (r *run) paused(held bool) error {
	if held {
		return r.event(Event{Kind: EventPause})
	}
	r.mustCheck = true // people pause in order to touch things
	return r.event(Event{Kind: EventStart})
}

func (r *run) recoverFrom(ctx context.Context, fault error) error {
	if err := r.event(Event{Kind: EventFault, Text: fault.Error()}); err != nil {
		return err
	}
	if errors.Is(fault, instruments.ErrPosition) {
		if err := r.doubtUnchecked(); err != nil {
			return err
		}
	}
	if err := r.recovery.From(ctx, fault); err != nil {
		return err
	}
	r.mustCheck = true // the stages have been halted, and someone may have been at the cables
	return r.event(Event{Kind: EventRecovered})
}

// doubtUnchecked gives up the rows that a check can no longer vouch for, as homing undoes any steps that they lost.
func (r *run) doubtUnchecked() error {
	r.mustCheck = true
	if r.blind() {
		return r.doubt(r.measured(false), "the position was lost, and the image is too even to show when")
	}
	return r.doubt(r.measured(true), "the position was lost before these rows were checked")
}

func (r *run) doubt(segments []int, why string) error {
	if len(segments) == 0 {
		return nil
	}
	return r.event(Event{Kind: EventDoubt, Segments: segments, Text: fmt.Sprintf("repeating %d of the rows, as %s", len(segments), why)})
}

// measure goes on from wherever the journal stands, until that is complete or something fails.
func (r *run) measure(ctx context.Context) error {
	if r.sweeps.armed = false; r.homing != r.bench.Homing() {
		if err := r.doubtUnchecked(); err != nil {
			return err
		}
	}
	for next := 0; ; {
		if err := r.turnKnob(ctx, r.extraDB); err != nil {
			return err
		}
		if r.checkDue() {
			if err := r.check(ctx); err != nil {
				return err
			}
			next = 0 // a check can give rows up
		}
		var err error
		switch next = r.unfinished(next); {
		case next == len(r.rows):
			return r.finish(ctx)
		case r.Plan.Mode == Fly:
			err = r.flyRow(ctx, next)
		default:
			err = r.stepRow(ctx, next)
		}
		if err != nil {
			return err
		}
		if err := r.journal.Sync(); err != nil {
			return err
		}
	}
}

// keep journals readings unless the source was out. Flagged ones are journalled too, and then repeated.
func (r *run) keep(ctx context.Context, record Record) error {
	if record.Readings[0].Flags == 0 {
		if err := r.sourceFault(ctx, record); err != nil {
			return err
		}
	}
	saturation := r.flagSaturation(record)
	if err := r.append(record); err != nil {
		return err
	}
	first := record.Readings[0]
	if first.Flags == 0 {
		r.monitorV = first.MonitorV
		r.recovery.Progress()
	}
	return cmp.Or(bench.FlagFault(first.Flags), saturation)
}

func (r *run) setFilter(ctx context.Context, timeConstantMS float64) error {
	settings := r.bench.Config().LockIn.LockInSettings
	if settings.TimeConstantMS == timeConstantMS {
		return nil
	}
	settings.TimeConstantMS = timeConstantMS
	return r.on.LockIn.Set(ctx, settings)
}

// levelDB is a reading in dB above the floor.
func (r *run) levelDB(volts float64) float64 { return r.response.LevelDB(volts) }

func (r *run) levelsDB(volts []float64) []float64 {
	levels := make([]float64, len(volts))
	for i, v := range volts {
		levels[i] = r.levelDB(v)
	}
	return levels
}

// stamp dates a moment of bench time that has passed.
func (r *run) stamp(at time.Time) Stamp {
	r.stamped = max(r.stamped+1, time.Now().Add(at.Sub(r.bench.Clock.Now())).UnixNano())
	return Stamp{r.stamped, at.Sub(r.BenchStart).Round(time.Microsecond).Seconds()}
}

func (r *run) event(e Event) error {
	e.Stamp = r.stamp(r.bench.Clock.Now())
	if err := r.append(Record{Event: &e}); err != nil {
		return err
	}
	return r.journal.Sync()
}

func (r *run) append(record Record) error {
	if !r.guard.holdsJournal() {
		return r.guard.loss(r.status)
	}
	if err := r.journal.Append(record); err != nil {
		return fmt.Errorf("cannot write the journal (%w); free some disk space", err)
	}
	r.apply(record)
	if r.options.Progress != nil {
		left := r.EstimateS * (1 - float64(r.status.Points)/float64(r.status.Total))
		r.options.Progress(Progress{r.dir, r.status, left, record.Event})
	}
	return nil
}
