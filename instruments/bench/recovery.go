package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

const (
	firstDelay, longestDelay = 250 * time.Millisecond, 15 * time.Second
	// maxPositionFaults in a row mean that something is in the way.
	maxPositionFaults = 3
)

// Recovery brings the bench back after faults and pauses, and gives up when a run of faults outlasts the config's patience.
type Recovery struct {
	bench          *Bench
	paused         func(held bool) error
	since          time.Time
	delay          time.Duration // 0 while all is well
	positionFaults int
}

// Recovery starts a job's recovery. paused, if not nil, is called as each pause begins and ends.
func (b *Bench) Recovery(paused func(held bool) error) *Recovery {
	if paused == nil {
		paused = func(bool) error { return nil }
	}
	return &Recovery{bench: b, paused: paused}
}

// Progress says that the job has got on, which ends a run of faults.
func (r *Recovery) Progress() {
	if r.delay != 0 {
		r.tell(nil, 0)
	}
	r.delay, r.positionFaults = 0, 0
}

func (r *Recovery) tell(fault error, giveUpIn time.Duration) {
	if troubled := r.bench.options.Troubled; troubled != nil {
		troubled(fault, giveUpIn)
	}
}

// Recoverable reports whether an error is a fault that a Recovery works on.
func Recoverable(err error) bool {
	return errors.Is(err, instruments.ErrLink) || errors.Is(err, instruments.ErrPosition) || errors.Is(err, instruments.ErrSignal)
}

// Final turns a fault into an error that is not recovered from again, and adds the remedy.
func Final(fault error, remedy string) error { return errors.New(fault.Error() + remedy) }

// From halts the stages, waits out a fault or a pause, reconnects, restores the settings, and homes if the position is in doubt.
// It returns nil when the job may try again; otherwise the job must stop.
func (r *Recovery) From(ctx context.Context, cause error) error {
	b := r.bench
	for cause != nil {
		b.disconnect()
		var err error
		switch {
		case errors.Is(cause, ErrPaused):
			err = r.hold(ctx)
		case Recoverable(cause):
			err = r.backOff(ctx, cause)
		default:
			return cause
		}
		if cause = err; cause == nil {
			cause = b.Try(ctx, func(ctx context.Context, on Session) error {
				if !on.Stages.record.Doubted {
					return nil
				}
				return on.Stages.Home(ctx, b.config.Stages.PathClear)
			})
		}
	}
	return nil
}

// hold waits for the end of a pause, which uses up no patience.
func (r *Recovery) hold(ctx context.Context) error {
	if err := r.paused(true); err != nil {
		return err
	}
	if err := r.bench.options.Pauser.Wait(ctx); err != nil {
		return err
	}
	r.since = r.bench.Clock.Now()
	return r.paused(false)
}

// backOff waits longer after each fault of a run, or gives up.
func (r *Recovery) backOff(ctx context.Context, fault error) error {
	b := r.bench
	if r.delay == 0 {
		r.since, r.delay = b.Clock.Now(), firstDelay
	}
	if errors.Is(fault, instruments.ErrPosition) {
		if err := b.parts.Stages.setDoubt(true); err != nil {
			return err
		}
		if r.positionFaults++; r.positionFaults >= maxPositionFaults {
			return Final(fault, fmt.Sprintf(", %d times in a row; clear the stages' path, or lower their speed and acceleration", r.positionFaults))
		}
	}
	waited, patience := b.Clock.Now().Sub(r.since), instruments.Seconds(b.config.Scan.PatienceS)
	if waited >= patience {
		return fmt.Errorf("gave up after %.0f s: %w", waited.Seconds(), Final(fault, ""))
	}
	r.tell(fault, patience-waited)
	delay := r.delay
	r.delay = min(2*r.delay, longestDelay)
	return b.unlessPaused(ctx, func(ctx context.Context) error { return b.Clock.Sleep(ctx, delay) })
}
