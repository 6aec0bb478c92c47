// Package sim is the bench's instruments as seen from the wire: bytes in, bytes out, with their delays, quirks and faults.
// It shares no protocol code with the drivers. Simulators are passive: nothing happens until the World's time is advanced.
package sim

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"
)

// World is simulated time, and the bench's Clock.
type World struct {
	now    time.Duration
	events []event // by time, then in the order given
	rand   *rand.Rand

	// Speed, if not 0, holds the time to this multiple of real time.
	Speed       float64
	anchor      time.Time
	anchorBench time.Duration
	// Tick, if set, is called after each wait.
	Tick func()
}

type event struct {
	at time.Duration
	do func()
}

// NewWorld starts at a time, with a seed for all noise.
func NewWorld(now time.Duration, seed uint64) *World {
	return &World{now: now, rand: rand.New(rand.NewPCG(seed, uint64(now)))}
}

// Elapsed is the time since the world began.
func (w *World) Elapsed() time.Duration { return w.now }

// Now counts from the start of 2000, so that simulated time is never taken for real.
func (w *World) Now() time.Time { return time.Unix(946684800, 0).UTC().Add(w.now) }

// At schedules something. A time in the past means now.
func (w *World) At(at time.Duration, do func()) {
	at = max(at, w.now)
	i := slices.IndexFunc(w.events, func(e event) bool { return e.at > at })
	if i < 0 {
		i = len(w.events)
	}
	w.events = slices.Insert(w.events, i, event{at, do})
}

// next is the time of the next event, or limit if that is sooner.
func (w *World) next(limit time.Duration) time.Duration {
	if len(w.events) > 0 {
		return min(w.events[0].at, limit)
	}
	return limit
}

// Advance runs everything that is due up to a time.
func (w *World) Advance(to time.Duration) {
	for len(w.events) > 0 && w.events[0].at <= to {
		e := w.events[0]
		w.events = slices.Delete(w.events, 0, 1)
		w.now = e.at
		e.do()
	}
	w.now = max(w.now, to)
}

// Sleep advances the time.
func (w *World) Sleep(ctx context.Context, d time.Duration) error {
	for end := w.now + d; w.now < end && ctx.Err() == nil; {
		step := end - w.now
		if w.Speed > 0 {
			step = min(step, time.Duration(w.Speed*float64(20*time.Millisecond)))
		}
		w.Advance(w.now + step)
		w.waited()
	}
	return context.Cause(ctx)
}

func (w *World) waited() {
	if w.Speed > 0 {
		ahead := time.Until(w.anchor.Add(time.Duration(float64(w.now-w.anchorBench) / w.Speed)))
		if ahead < -250*time.Millisecond { // at the start and after a pause: do not race to catch up
			w.anchor, w.anchorBench = time.Now(), w.now
		} else if ahead > time.Millisecond {
			time.Sleep(ahead)
		}
	}
	if w.Tick != nil {
		w.Tick()
	}
}

func milliseconds(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }
