package influx

import (
	"context"
	"errors"
	"time"
)

const (
	pollInterval = 500 * time.Millisecond
	// grace is the longest that finishing waits for the server.
	grace = 2 * time.Second
)

// Follow ships a growing feed from a goroutine of its own, which shares only files with whoever acquires.
// It calls warn, on that goroutine, once for each outage. Finish ships the rest, within grace;
// its error means that the server may lack something.
func (s *Shipper) Follow(feed Feed, warn func(error)) (finish func() error) {
	ctx, giveUp := context.WithCancel(context.Background())
	finishing, finished := make(chan struct{}), make(chan error, 1)
	go func() {
		ticker := time.NewTicker(pollInterval)
		defer ticker.Stop()
		for healthy := true; ; {
			select {
			case <-finishing:
				finished <- s.Ship(ctx, feed)
				return
			case <-ticker.C:
			}
			err := s.Ship(ctx, feed)
			if err != nil && healthy && ctx.Err() == nil {
				warn(err)
			}
			healthy = err == nil
		}
	}()
	return func() error {
		defer giveUp()
		defer time.AfterFunc(grace, giveUp).Stop()
		close(finishing)
		err := <-finished
		if err != nil && ctx.Err() != nil {
			return errors.New("InfluxDB at " + s.Host() + " has not kept up")
		}
		return err
	}
}
