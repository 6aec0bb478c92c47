package scan

import (
	"context"
	"sync"

	"github.com/thzlab/thzlab/instruments/bench"
)

// Pauser holds a bench from any goroutine. The stages halt at once, and the point, row or move under way is repeated later.
// The zero value is ready, and a nil Pauser never pauses.
type Pauser struct {
	mu        sync.Mutex
	resumed   chan struct{} // nil unless paused
	interrupt context.CancelCauseFunc
	working   int
}

// Pause interrupts the scan that is running, and holds any that starts.
func (p *Pauser) Pause() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.resumed == nil {
		p.resumed = make(chan struct{})
	}
	if p.interrupt != nil {
		p.interrupt(bench.ErrPaused)
	}
}

// Resume ends a pause.
func (p *Pauser) Resume() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.resumed != nil {
		close(p.resumed)
		p.resumed = nil
	}
}

// Paused reports whether Pause is in force.
func (p *Pauser) Paused() bool { return p.gate() != nil }

// Working reports whether the bench is still at the work that a pause interrupts.
func (p *Pauser) Working() bool {
	if p == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.working > 0
}

func (p *Pauser) gate() chan struct{} {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.resumed
}

// Wait returns when there is no pause, or with the context's cause.
func (p *Pauser) Wait(ctx context.Context) error {
	if gate := p.gate(); gate != nil {
		select {
		case <-gate:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// During runs work with a context that a pause ends with bench.ErrPaused.
func (p *Pauser) During(ctx context.Context, work func(context.Context) error) error {
	if p == nil {
		return work(ctx)
	}
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	p.mu.Lock()
	if p.interrupt = interrupt; p.resumed != nil {
		interrupt(bench.ErrPaused)
	}
	p.working++
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.working--
	}()
	return work(ctx)
}
