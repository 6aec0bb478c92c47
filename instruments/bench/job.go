package bench

import (
	"context"
	"errors"
)

// Session is the connected instruments, lent to one job. Using them after the job has returned panics.
type Session struct {
	Stages *Mover
	LockIn *Meter
	Source *Tuner
}

// Job is work at the instruments. Its context also ends, with ErrPaused, when the bench is paused.
type Job func(ctx context.Context, on Session) error

// ErrPaused is the error of a job that a pause has cut short.
var ErrPaused = errors.New("paused")

// Pauser holds a bench from another goroutine.
type Pauser interface {
	// During runs work with a context that a pause ends with ErrPaused.
	During(ctx context.Context, work func(context.Context) error) error
	// Wait returns when there is no pause.
	Wait(ctx context.Context) error
}

// Do runs a job that can be repeated from its start, through faults and pauses. It leaves the stages halted if the job fails.
func (b *Bench) Do(ctx context.Context, job Job) error {
	recovery := b.Recovery(nil)
	for {
		err := b.Try(ctx, job)
		if err == nil {
			recovery.Progress()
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

// Try runs a job once. It connects first, and halts the stages after a failure or a pause.
func (b *Bench) Try(ctx context.Context, job Job) error {
	return b.unlessPaused(ctx, func(ctx context.Context) error { return b.run(ctx, job) })
}

func (b *Bench) unlessPaused(ctx context.Context, work func(context.Context) error) error {
	if b.options.Pauser == nil {
		return work(ctx)
	}
	return b.options.Pauser.During(ctx, work)
}

// run is Try without regard to a pause, for jobs that start no motion.
func (b *Bench) run(ctx context.Context, job Job) error {
	b.jobs++
	defer func() { b.jobs-- }()
	err := b.connect(ctx)
	if err == nil {
		err = job(ctx, b.parts)
	}
	if err != nil {
		b.disconnect()
	}
	return err
}

// mustBeInJob guards each way to an instrument: outside a job nothing would reconnect first, or halt the stages after a failure.
func (s *shared) mustBeInJob() {
	if s.jobs == 0 {
		panic("bench: a Session was used outside Do or Try")
	}
}
