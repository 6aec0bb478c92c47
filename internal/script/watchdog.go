package script

import (
	"context"
	"errors"
	"fmt"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// Limits on a script's own computing. The steps end an ordinary endless loop within a second or two; the time and
// the memory end one whose steps are costly, such as one that doubles a string.
const (
	maxSteps     = 30_000_000
	maxComputing = 20 * time.Second
	maxHeapBytes = 1 << 30
	watchEvery   = 10 * time.Millisecond
)

// watchdog cancels a thread that runs away, or whose context ends.
type watchdog struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	resting atomic.Bool
}

func watch(ctx context.Context, thread *starlark.Thread) *watchdog {
	w := new(watchdog)
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	thread.SetMaxExecutionSteps(maxSteps)
	thread.OnMaxSteps = func(thread *starlark.Thread) {
		w.cancel(runaway(fmt.Sprintf("%d million steps", maxSteps/1_000_000)))
		thread.Cancel("")
	}
	go func() {
		w.patrol()
		thread.Cancel("")
	}()
	return w
}

func runaway(limit string) error {
	return errors.New("the script has used " + limit + ", which is the limit; look for a loop that never ends")
}

// patrol counts ticks, not time, so that a computer that sleeps does not end a script.
func (w *watchdog) patrol() {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap)
	allowed := heap[0].Value.Uint64() + maxHeapBytes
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
		if metrics.Read(heap); heap[0].Value.Uint64() > allowed {
			w.cancel(runaway(fmt.Sprintf("%d MB of memory", maxHeapBytes>>20)))
		}
	}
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

// checkLoops refuses the one endless loop that shows without running: "while True" with no way out.
func checkLoops(file *syntax.File) (err error) {
	syntax.Walk(file, func(node syntax.Node) bool {
		if loop, ok := node.(*syntax.WhileStmt); ok && err == nil {
			if condition, ok := loop.Cond.(*syntax.Ident); ok && condition.Name == "True" && !hasExit(loop) {
				err = errorAt(loop.While, errors.New("this loop never ends; give it a condition or a break"))
			}
		}
		return true
	})
	return err
}

func hasExit(loop syntax.Node) (found bool) {
	syntax.Walk(loop, func(node syntax.Node) bool {
		branch, branches := node.(*syntax.BranchStmt)
		_, returns := node.(*syntax.ReturnStmt)
		found = found || returns || branches && branch.Token == syntax.BREAK
		return true
	})
	return found
}
