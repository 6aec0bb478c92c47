package instruments

import (
	"context"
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

func (c wallClock) Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(time.Duration(float64(d) / c.speed))
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	}
	return context.Cause(ctx)
}

// Seconds converts a time in seconds.
func Seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
