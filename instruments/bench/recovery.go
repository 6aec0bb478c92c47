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

// Recovery brings the bench back after faults, and gives up when a run of them outlasts the config's patience.
type Recovery struct {
	bench          *Bench
	since          time.Time
	delay          time.Duration // 0 while all is well
	positionFaults int
}

// Recovery starts a job's recovery.
func (b *Bench) Recovery() *Recovery { return &Recovery{bench: b} }

// Progress says that the job has got on, which ends a run of faults.
func (r *Recovery) Progress() { r.delay, r.positionFaults = 0, 0 }

// Recoverable reports whether an error is one that a Recovery works on.
func Recoverable(err error) bool {
	return errors.Is(err, instruments.ErrLink) || errors.Is(err, instruments.ErrPosition) || errors.Is(err, instruments.ErrSignal)
}

// From halts the stages, waits, reconnects, restores the settings, and homes if the position is in doubt.
// It returns nil when the job may try again; otherwise the job must stop.
func (r *Recovery) From(ctx context.Context, fault error) error {
	b := r.bench
	if r.delay == 0 {
		r.since, r.delay = b.Clock.Now(), firstDelay
	}
	for fault != nil {
		b.disconnect()
		if !Recoverable(fault) {
			return fault
		}
		if errors.Is(fault, instruments.ErrPosition) {
			if err := b.setDoubt(true); err != nil {
				return err
			}
			if r.positionFaults++; r.positionFaults >= maxPositionFaults {
				return fmt.Errorf("%v, %d times in a row; clear the stages' path, or lower their speed and acceleration", fault, r.positionFaults) //nolint:errorlint // final
			}
		}
		if waited := b.Clock.Now().Sub(r.since); waited.Seconds() >= b.config.Scan.PatienceS {
			return fmt.Errorf("gave up after %.0f s: %v", waited.Seconds(), fault) //nolint:errorlint // final, so not to be recovered from again
		}
		if err := b.Clock.Sleep(ctx, r.delay); err != nil {
			return err
		}
		r.delay = min(2*r.delay, longestDelay)
		if fault = b.connect(ctx); fault == nil && b.record.Doubted {
			fault = b.Home(ctx, b.config.Stages.PathClear)
		}
	}
	return nil
}

// Do runs a job that can be repeated from its start, recovering from faults. It leaves the stages halted if the job fails.
func (b *Bench) Do(ctx context.Context, job func() error) error {
	recovery := b.Recovery()
	for {
		err := b.Try(ctx, job)
		if err == nil {
			return nil
		}
		if Recoverable(err) && b.options.Notify != nil {
			b.options.Notify(err)
		}
		if err := recovery.From(ctx, err); err != nil {
			return err
		}
	}
}

// Try runs a job once. Every use of the instruments belongs inside Try or Do, which connect first and halt after a failure.
func (b *Bench) Try(ctx context.Context, job func() error) error {
	err := b.connect(ctx)
	if err == nil {
		err = job()
	}
	if err != nil {
		b.disconnect()
	}
	return err
}
