package scan

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
)

const (
	// tail is how long the buffer runs on past a row's last point, so that lag can be removed.
	tail = 30 * time.Millisecond
	// slowWrite is a delay in sending the start command that makes its time too uncertain to use.
	slowWrite = 5 * time.Millisecond
	// transferEvery spaces the transfers on a link so fast that they would otherwise be tiny.
	// It is no simple fraction of a second, so that polls do not fall in step with a controller's own updates.
	transferEvery = 47 * time.Millisecond
	// A sample that is spikeDB above both of its neighbours, or dipDB below them, has not been through the lock-in's filter.
	spikeDB, dipDB = 3.5, 20
	maxArmings     = 6
	// MaxDelayS is the most by which the signal may trail or lead the positions that are computed for it.
	MaxDelayS = 0.06
)

// sweepHabits is what the sweeps so far have shown about the instruments.
type sweepHabits struct {
	staleStatus bool // the stage's polled positions are out of date by varying times
	noTrigger   bool // the lock-in gets none, so a command has to start its buffer
	spiked      bool // the last sweep was refused for a spike
	armed       bool // and has left the buffer ready for the next
}

func (r *run) triggered() bool { return r.Fly.Triggered && !r.sweeps.noTrigger }

// flight is one sweep under way.
type flight struct {
	*run
	ctx     context.Context
	segment Segment
	rangeV  float64
	armed   bool             // the buffer is ready
	move    instruments.Move // of the x stage

	sent, commanded time.Time     // when the move was sent, and when the command to start the buffer
	bufferStarts    []float64     // the delays from that to the first sample that the counts of samples imply
	wire            time.Duration // that a command takes to reach the lock-in
	polls           polls
	volts           []float64
	monitor         []float64
	flags           instruments.Flags
	transferTime    time.Duration

	sweep *Sweep
	start time.Time // when the stage set off
}

func (r *run) flyRow(ctx context.Context, segment int) error {
	s := r.Segments[segment]
	var next *Segment
	if n := segment + 1; n < len(r.rows) && r.rows[n].next == 0 && follows(s, r.Segments[n]) {
		next = &r.Segments[n]
	} else if n == len(r.rows) && r.byRowmark() {
		next = new(rowmarkOf(r.Segments[0]))
	}
	f, err := r.sweepInRange(ctx, s, next)
	if err != nil {
		return err
	}
	sweep := f.sweep
	record := Record{Segment: segment, Attempt: r.rows[segment].attempt + 1, Sweep: sweep}
	sample := instruments.Sample{RangeV: f.rangeV, MonitorV: median(f.monitor), Flags: f.flags}
	for nth := range s.Grid.Columns {
		seconds := sweep.Move.SecondsTo(s.At(nth).XMM)
		sample.Volts = significant(sweep.VoltsAt(seconds))
		stamp := r.stamp(f.start.Add(instruments.Seconds(seconds)))
		record.Readings = append(record.Readings, Reading{stamp, s.Column(nth), s.At(nth), sample, r.extraDB})
	}
	return r.keep(ctx, record)
}

// flyBack sweeps a row again in the other direction. Lag shifts the two sweeps apart, which measures it.
func (r *run) flyBack(ctx context.Context, segment int) error {
	back := r.Segments[segment]
	back.Reversed = !back.Reversed
	f, err := r.sweepUnflagged(ctx, back)
	if err != nil {
		return err
	}
	return r.append(Record{Segment: segment, Attempt: r.rows[segment].attempt, Sweep: f.sweep})
}

func (r *run) sweepUnflagged(ctx context.Context, segment Segment) (*flight, error) {
	f, err := r.sweepInRange(ctx, segment, nil)
	if err == nil {
		err = bench.FlagFault(f.flags)
	}
	return f, err
}

// sweepInRange sweeps a segment, and again if the lock-in got no trigger or was to choose its range and had the wrong one.
// Auto-ranging cannot follow a sweep, so the range goes by the brightest reading so far.
func (r *run) sweepInRange(ctx context.Context, segment Segment, next *Segment) (*flight, error) {
	const maxSweeps = 24
	ranger, settings := r.bench.Abilities().Ranger(), r.bench.Config().LockIn
	peakV, rangeV := 0.0, settings.SensitivityV
	if settings.AutoRange {
		peakV = slices.Max(r.landmark.Volts)
		if brightest := r.brightest(); brightest >= 0 {
			peakV = max(peakV, r.rows[brightest].peakV)
		}
		rangeV = ranger.Next(instruments.Sample{Volts: peakV})
	}
	for sweeps := 1; ; sweeps++ {
		f := &flight{run: r, ctx: ctx, segment: segment, rangeV: rangeV}
		err := f.fly(next)
		if errors.Is(err, errNoTrigger) {
			r.sweeps.noTrigger = true
			if err = r.event(Event{Kind: EventWarning, Text: err.Error()}); err == nil {
				continue
			}
		}
		if err != nil || !settings.AutoRange || sweeps >= maxSweeps {
			return f, err
		}
		rangeV = ranger.Next(instruments.Sample{Volts: max(peakV, slices.Max(f.volts)), RangeV: f.rangeV, Flags: f.flags})
		if rangeV == f.rangeV {
			return f, nil
		}
	}
}

var errNoTrigger = errors.New("the lock-in gets no trigger, so commands start its buffer; check the cable to TRIG IN, or set stages.trigger_mode = 0")

// fly sweeps the segment.
// The buffer is fetched while it fills, and the y stage sets off for the next segment, if given, as the x stage brakes.
func (f *flight) fly(next *Segment) error {
	first, last := f.ends(f.segment)
	settings := f.bench.Config().LockIn.LockInSettings
	settings.TimeConstantMS, settings.SensitivityV = f.Fly.TimeConstantMS, f.rangeV
	if err := f.approach(first, last, settings); err != nil {
		return err
	}
	design := f.sweepOf(f.segment)
	design.FromMM += f.Frame.ToDesign(f.on.Stages.Target()).XMM - f.Frame.ToDesign(first).XMM
	// The times between which the probe is on the row proper.
	margin := math.Copysign(f.Fly.BlurMM, design.ToMM-design.FromMM)
	enter := instruments.Seconds(design.SecondsTo(f.segment.At(0).XMM - margin))
	leave := instruments.Seconds(design.SecondsTo(f.segment.At(f.segment.Grid.Columns-1).XMM + margin))
	// By then, the signal from the whole row is through the filter.
	passed := func() time.Duration { return leave + instruments.Seconds(settings.LagSeconds()+f.polls.latestStart()) }
	steps := []func() error{
		func() error { return f.awaitRow(enter) },
		func() error { return f.launch(last.XMM, design) },
		func() error { return f.glide(last.YMM, enter, leave) },
		func() error { return f.transferUntil(leave) },
		func() error { return f.stepTo(next) },
		func() error { return f.transferUntil(passed()) },
		f.readMonitor,
		f.readFlags,
		func() error { return f.transferUntil(passed() + tail) },
		func() error { return f.fetch(true) },
		func() error { return f.armFor(next) },
		func() error { return f.on.Stages.Wait(f.ctx, bench.X) },
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	if len(f.volts) == 0 && f.triggered() {
		return errNoTrigger
	}
	f.timeSamples(design, settings.LagSeconds(), enter)
	return f.judge(f.sweep, leave)
}

// timeSamples makes the sweep's record. It leaves out the samples of a run-up, which are not of the row.
func (f *flight) timeSamples(design instruments.Move, filterLagS float64, enter time.Duration) {
	f.start = f.sent.Add(instruments.Seconds(f.startSeconds()))
	sweep := &Sweep{Move: design, FirstS: -filterLagS, RateHz: f.Fly.RateHz}
	switch commandedS := f.commanded.Sub(f.start).Seconds(); {
	case f.triggered():
	case f.Format == 1: // all rows of a scan share one lag, so they are timed as its first ones were
		sweep.FirstS += commandedS + f.wire.Seconds()
	default:
		sweep.FirstS += commandedS + median(f.bufferStarts)
	}
	skipped := min(max(int((enter.Seconds()-MaxDelayS-sweep.FirstS)*sweep.RateHz), 0), max(len(f.volts)-2, 0))
	f.volts, sweep.FirstS = f.volts[skipped:], sweep.FirstS+float64(skipped)/sweep.RateHz
	for i, volts := range f.volts {
		f.volts[i] = significant(volts)
	}
	sweep.Volts, f.sweep = f.volts, sweep
}

// startSeconds is the time from the command to the start of the move. Polls give that only if they are fresh. Otherwise it is
// taken as 0, and what is left is the same in each row, so that it is removed with the lag.
func (f *flight) startSeconds() float64 {
	if len(f.polls) < minPolls {
		return 0
	}
	if f.sweeps.staleStatus = f.sweeps.staleStatus || !f.polls.fresh(); f.sweeps.staleStatus {
		return 0
	}
	return median(f.polls.starts())
}

// approach sets the lock-in and goes to the start of the row. Where the x stage can set off from where it is, the y stage may still be on its way.
func (f *flight) approach(first, last instruments.Point, settings instruments.LockInSettings) (err error) {
	at := f.on.Stages.Target()
	// With a rotated frame, rows start a little apart in x too.
	chained, runsUp := at.YMM == first.YMM && math.Abs(at.XMM-first.XMM) < f.segment.Grid.StepMM/4, f.mayRunUp(at, first, last)
	switch {
	case runsUp && at.YMM != first.YMM:
		_, err = f.on.Stages.Start(f.ctx, bench.Y, first.YMM, f.bench.Config().Stages.Profile)
	case !runsUp && !chained:
		err = f.on.Stages.MoveTo(f.ctx, first)
	}
	if err == nil {
		err = f.on.LockIn.Set(f.ctx, settings)
	}
	if f.armed, f.sweeps.armed = chained && f.sweeps.armed, false; err != nil || chained {
		return err
	}
	return f.readFlags() // those from before the row, which the next reading replaces
}

// mayRunUp reports whether the first row, or the rowmark, can be entered at speed from a place before its start.
// The y stage could not follow such a sweep along a row that slants.
func (f *flight) mayRunUp(at, first, last instruments.Point) bool {
	runUpMM := (first.XMM - at.XMM) * math.Copysign(1, last.XMM-first.XMM)
	return f.byRowmark() && f.status.Faults == 0 && f.segment.Row == 0 && math.Abs(last.YMM-first.YMM) < f.Fly.BlurMM &&
		runUpMM > 0 && runUpMM <= f.Fly.SpeedMMS*f.Fly.SpeedMMS/f.Fly.AccelerationMMS2 && f.bench.Limits().Check(bench.Around(at, first, last)) == nil
}

// awaitRow holds the x stage back until the y stage will be on the row, to a fifth of the blur, by the time that the probe enters it.
func (f *flight) awaitRow(enter time.Duration) error {
	creep := instruments.Seconds(math.Sqrt(2 * f.Fly.BlurMM / 5 / f.bench.Config().Stages.AccelerationMMS2))
	return f.on.Stages.WaitUntilDue(f.ctx, bench.Y, enter+creep)
}

func (f *flight) launch(toMM float64, design instruments.Move) error {
	clock := f.bench.Clock
	err := f.on.LockIn.WithBuffer(func(l instruments.Buffered) error {
		for try := 1; ; try++ {
			var err error
			if try > 1 || !f.armed {
				err = l.Arm(f.ctx, f.Fly.RateHz, f.triggered())
			}
			if err != nil || f.triggered() {
				return err
			}
			f.commanded = clock.Now()
			if f.wire, err = l.StartBuffer(f.ctx); err != nil || clock.Now().Sub(f.commanded) < slowWrite || try == maxArmings {
				return err
			}
		}
	})
	if err != nil {
		return err
	}
	cos := math.Cos(f.Frame.RotationDeg * math.Pi / 180)
	profile := instruments.Profile{SpeedMMS: design.SpeedMMS * cos, AccelerationMMS2: design.AccelerationMMS2 * cos}
	f.move, err = f.on.Stages.Start(f.ctx, bench.X, toMM, profile)
	f.sent = clock.Now()
	return err
}

// glide takes the y stage along a row that is not parallel to the x stage, with ramps that match that stage's.
func (f *flight) glide(toMM float64, enter, leave time.Duration) error {
	const early = 0.02 // seconds, so that it is at rest for the next step
	distance, seconds := math.Abs(toMM-f.on.Stages.Target().YMM), (leave-enter).Seconds()-early
	if distance < f.Fly.BlurMM/20 || seconds <= 0 {
		return nil
	}
	if err := f.transferUntil(enter); err != nil {
		return err
	}
	ramp := min(max(f.move.RampSeconds()-2.4*enter.Seconds(), seconds/50), seconds/2)
	speed := distance / (seconds - ramp)
	_, err := f.on.Stages.Start(f.ctx, bench.Y, toMM, instruments.Profile{SpeedMMS: speed, AccelerationMMS2: speed / ramp})
	return err
}

func (f *flight) stepTo(next *Segment) error {
	if next == nil {
		return nil
	}
	first, _ := f.ends(*next)
	_, err := f.on.Stages.Start(f.ctx, bench.Y, first.YMM, f.bench.Config().Stages.Profile)
	return err
}

// transferUntil polls the position and fetches samples for as long as that fits before a time from the start.
func (f *flight) transferUntil(elapsed time.Duration) error {
	clock, deadline := f.bench.Clock, f.sent.Add(elapsed)
	for began := clock.Now(); began.Add(max(f.transferTime*5/4, transferEvery)).Before(deadline); began = clock.Now() {
		if err := f.pollPosition(); err != nil {
			return err
		}
		if err := f.fetch(false); err != nil {
			return err
		}
		if err := f.readMonitor(); err != nil {
			return err
		}
		f.transferTime = clock.Now().Sub(began)
		if err := clock.Sleep(f.ctx, transferEvery-f.transferTime); err != nil {
			return err
		}
	}
	return clock.Sleep(f.ctx, deadline.Sub(clock.Now()))
}

func (f *flight) pollPosition() error {
	asked := f.bench.Clock.Now()
	status, err := f.on.Stages.Status(f.ctx, bench.X)
	if err != nil {
		return err
	}
	if seconds := f.move.SecondsTo(status.PositionMM); status.Moving && seconds > 0 && seconds < f.move.Seconds() {
		f.polls = append(f.polls, poll{asked.Sub(f.sent).Seconds() - seconds, f.bench.Clock.Now().Sub(asked).Seconds()})
	}
	return f.on.Stages.Watch(f.ctx)
}

func (f *flight) fetch(last bool) error {
	return f.on.LockIn.WithBuffer(func(l instruments.Buffered) (err error) {
		askedS := (f.bench.Clock.Now().Sub(f.commanded) + f.wire).Seconds()
		f.volts, err = l.Fetch(f.ctx, f.volts, last)
		if stored := float64(len(f.volts)); stored > 0 { // the last of them is half a period old, on average
			f.bufferStarts = append(f.bufferStarts, askedS-(stored-0.5)/f.Fly.RateHz)
		}
		return err
	})
}

func (f *flight) readMonitor() error {
	if f.LockIn.MonitorInput == 0 {
		return nil
	}
	return f.on.LockIn.WithBuffer(func(l instruments.Buffered) error {
		volts, err := l.Monitor(f.ctx)
		f.monitor = append(f.monitor, volts)
		return err
	})
}

func (f *flight) readFlags() error {
	return f.on.LockIn.WithBuffer(func(l instruments.Buffered) (err error) {
		f.flags, err = l.Flags(f.ctx)
		return err
	})
}

// armFor empties the buffer for a sweep that follows at once, while the x stage is still braking.
func (f *flight) armFor(next *Segment) error {
	if next == nil {
		return nil
	}
	err := f.on.LockIn.WithBuffer(func(l instruments.Buffered) error { return l.Arm(f.ctx, f.Fly.RateHz, f.triggered()) })
	f.sweeps.armed = err == nil
	return err
}

// judge refuses a sweep that cannot be trusted.
func (f *flight) judge(sweep *Sweep, leave time.Duration) error {
	switch {
	case len(f.volts) < 2 || sweep.FirstS+float64(len(f.volts)+2)/sweep.RateHz < (leave-2*tail).Seconds():
		return instruments.Fault(instruments.ErrLink, fmt.Sprintf("the lock-in stored only %d samples of a row", len(f.volts)))
	case f.polls.contradictProfile():
		return instruments.Fault(instruments.ErrLink, "the x stage's polled positions do not follow its motion profile")
	case f.flags != 0:
		return nil
	}
	for _, volts := range f.monitor {
		if err := f.bench.Config().LockIn.MonitorFault(volts, median(f.monitor)); err != nil {
			return err
		}
	}
	f.sweeps.spiked = !f.sweeps.spiked && f.hasSpike() // a spike that comes twice is in the light
	if f.sweeps.spiked {
		return instruments.Fault(instruments.ErrLink, "a sample from the lock-in's buffer looks garbled")
	}
	return nil
}

// hasSpike finds a sample that the lock-in's filter could not have produced. Binary data has no other check.
func (f *flight) hasSpike() bool {
	levels := f.levelsDB(f.volts)
	for i := 1; i+1 < len(levels); i++ {
		low, high := min(levels[i-1], levels[i+1]), max(levels[i-1], levels[i+1])
		if levels[i] > high+spikeDB || low > brightDB && levels[i] < max(low/4, low-dipDB) {
			return true
		}
	}
	return false
}

// median is 0 for no values.
func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// significant keeps the seven digits that the lock-in's buffer has, which keeps the journal short.
func significant(volts float64) float64 {
	if volts <= 1e-12 {
		return 0
	}
	scale := math.Pow10(6 - int(math.Floor(math.Log10(volts))))
	return math.Round(volts*scale) / scale
}
