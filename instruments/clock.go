package instruments

import (
	"context"
	"runtime"
	"time"
)

// Clock is bench time. On the twin it passes only when the bench's owner sleeps or waits for a reply.
type Clock interface {
	Now() time.Time
	// Sleep returns early, with the context's cause, if that ends.
	Sleep(ctx context.Context, d time.Duration) error
}

// WallClock returns real time, run at speed times its pace. Real instruments need a speed of 1.
func WallClock(speed float64) Clock { return wallClock{time.Now(), speed} }

type wallClock struct {
	start time.Time
	speed float64
}

func (c wallClock) Now() time.Time {
	return c.start.Add(time.Duration(float64(time.Since(c.start)) * c.speed))
}

// timerSlack is how late a timer may fire, which a scan would lose several times at each point.
const timerSlack = time.Millisecond

// Sleep spins through its last millisecond, unless the clock is a twin's.
func (c wallClock) Sleep(ctx context.Context, d time.Duration) error {
	end, spun := time.Now().Add(time.Duration(float64(d)/c.speed)), time.Duration(0)
	if c.speed == 1 {
		spun = timerSlack
	}
	if wait := time.Until(end) - spun; wait > 0 {
		timer := time.NewTimer(wait)
		defer timer.Stop()
		select {
		case <-ctx.Done():
		case <-timer.C:
		}
	}
	for ctx.Err() == nil && time.Now().Before(end) {
		runtime.Gosched()
	}
	return context.Cause(ctx)
}

// Seconds converts a time in seconds.
func Seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
