package script

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"go.starlark.net/starlark"
)

// Limits on a script's own computing. The steps end an ordinary endless loop within a second or two; the time and
// the memory end one whose steps are costly, such as one that doubles a string.
const (
	maxSteps       = 30_000_000
	maxComputing   = 20 * time.Second
	maxMemoryBytes = 512 << 20
)

// The watchdog stops a script between two operations, at a known line. One operation that goes on past a limit
// is ended from outside the process: by the parent after graceTime, and by the system at maxProcessBytes.
const (
	graceTime       = time.Second
	maxProcessBytes = 3 * maxMemoryBytes
)

const watchEvery = 10 * time.Millisecond

// watchdog holds the interpreter to the limits.
type watchdog struct {
	thread  *starlark.Thread
	resting atomic.Bool
	reason  atomic.Pointer[error]
}

func (w *watchdog) start(thread *starlark.Thread, computing time.Duration) {
	limitProcess(maxProcessBytes)
	debug.SetMemoryLimit(maxMemoryBytes / 2) // so that garbage is collected long before it could count
	w.thread = thread
	thread.SetMaxExecutionSteps(maxSteps)
	thread.OnMaxSteps = func(*starlark.Thread) { w.cancel(runaway(fmt.Sprintf("%d million steps", maxSteps/1_000_000))) }
	go func() { w.cancel(w.patrol(computing)) }()
}

// patrol returns at a limit. It counts ticks, not time, so that a computer that sleeps does not end a script.
func (w *watchdog) patrol(computing time.Duration) error {
	ticks := time.Tick(watchEvery)
	for used := time.Duration(0); used < computing; {
		if <-ticks; !w.resting.Load() {
			used += watchEvery
		}
		if memoryBytes() > maxMemoryBytes {
			return runaway(fmt.Sprintf("%d MB of memory", maxMemoryBytes>>20))
		}
	}
	return outOfTime(computing)
}

func (w *watchdog) cancel(reason error) {
	w.reason.CompareAndSwap(nil, &reason)
	w.thread.Cancel("")
}

func outOfTime(limit time.Duration) error { return runaway(limit.String() + " of computing") }

// cause is nil unless a limit has been reached.
func (w *watchdog) cause() error { return *cmp.Or(w.reason.Load(), new(error)) }

func runaway(limit string) error {
	return errors.New("the script has used " + limit + ", which is the limit; look for a loop that never ends")
}

func memoryBytes() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + samples[1].Value.Uint64()
}

// rest stops the count while the script waits for the parent.
func (w *watchdog) rest() (wake func()) {
	w.resting.Store(true)
	return func() { w.resting.Store(false) }
}
