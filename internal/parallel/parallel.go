// Package parallel shares numbered jobs among workers that each keep their own buffers.
package parallel

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Do runs jobs 0 to n-1 on up to that many goroutines. Each calls newWorker once, for the function that does its jobs.
func Do(ctx context.Context, goroutines, n int, newWorker func() (func(job int) error, error)) error {
	group, running := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(n, goroutines) {
		group.Go(func() error {
			work, err := newWorker()
			for err == nil && running.Err() == nil {
				job := int(next.Add(1)) - 1
				if job >= n {
					break
				}
				err = work(job)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// Each runs n jobs side by side, and returns the error of the first that has one.
func Each(n int, job func(i int) error) error {
	if n == 1 {
		return job(0)
	}
	failures := make([]error, n)
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { failures[i] = job(i) })
	}
	running.Wait()
	return cmp.Or(failures...)
}
