package script

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"go.starlark.net/starlark"
)

// Limits on a script's own computing. The steps end an ordinary endless loop within a second or two; the time and
// the memory end one whose steps are costly, such as one that doubles a string.
const (
	maxSteps      = 30_000_000
	maxComputing  = 20 * time.Second
	maxHeapBytes  = 512 << 20
	stepsPerCheck = 4
	watchEvery    = 10 * time.Millisecond
)

// watchdog cancels a thread that runs away, or whose context ends.
type watchdog struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	resting atomic.Bool
	maxHeap uint64
	swollen atomic.Bool // the heap, garbage included, is past maxHeap
}

func watch(ctx context.Context, thread *starlark.Thread) *watchdog {
	w := &watchdog{maxHeap: heapBytes() + maxHeapBytes}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	thread.SetMaxExecutionSteps(stepsPerCheck)
	thread.OnMaxSteps = w.check
	go func() {
		w.patrol()
		thread.Cancel("")
	}()
	return w
}

func runaway(limit string) error {
	return errors.New("the script has used " + limit + ", which is the limit; look for a loop that never ends")
}

// check runs on the script's goroutine, so that the script cannot go on allocating while the garbage is collected.
func (w *watchdog) check(thread *starlark.Thread) {
	thread.SetMaxExecutionSteps(thread.Steps + stepsPerCheck)
	var cause error
	if thread.Steps > maxSteps {
		cause = runaway(fmt.Sprintf("%d million steps", maxSteps/1_000_000))
	} else if w.swollen.Load() {
		runtime.GC()
		w.swollen.Store(false)
		if heapBytes() > w.maxHeap {
			cause = runaway(fmt.Sprintf("%d MB of memory", maxHeapBytes>>20))
		}
	}
	if cause != nil {
		w.cancel(cause)
		thread.Cancel("")
	}
}

// patrol counts ticks, not time, so that a computer that sleeps does not end a script.
func (w *watchdog) patrol() {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for computing := time.Duration(0); ; {
		select {
		case <-w.ctx.Done():
			return
		case <-ticker.C:
		}
		if w.resting.Load() {
			continue
		}
		if computing += watchEvery; computing > maxComputing {
			w.cancel(runaway(maxComputing.String() + " of computing"))
		}
		w.swollen.Store(heapBytes() > w.maxHeap)
	}
}

func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// rest stops the count while the script waits for a call.
func (w *watchdog) rest() (wake func()) {
	w.resting.Store(true)
	return func() { w.resting.Store(false) }
}

// stop returns why the thread was cancelled, if it was.
func (w *watchdog) stop() error {
	defer w.cancel(nil)
	return context.Cause(w.ctx)
}
