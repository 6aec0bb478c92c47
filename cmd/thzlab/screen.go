package main

import (
	"bytes"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// screen is standard error for whatever is shown while a job runs.
var screen = sync.OnceValue(func() *impatientWriter { return newImpatientWriter(os.Stderr) })

// An impatientWriter keeps a frozen terminal from freezing a scan or a night's training. A click into
// a Windows console is enough to freeze it, and so is Ctrl-S elsewhere.
type impatientWriter struct {
	queue   chan func()
	out     io.Writer
	backlog atomic.Int64
	midLine bool // as after a progress bar; only the queue's goroutine uses it
}

const (
	patience   = 50 * time.Millisecond
	maxBacklog = 10_000 // writes; later ones are dropped, and a run's journal still has its events
)

func newImpatientWriter(out io.Writer) *impatientWriter {
	w := &impatientWriter{queue: make(chan func(), maxBacklog), out: out}
	go func() {
		for write := range w.queue {
			write()
		}
	}()
	return w
}

// Write waits a moment, which keeps its order with other output, but not at all behind an earlier write that is stuck.
func (w *impatientWriter) Write(p []byte) (int, error) {
	backlog := w.backlog.Add(1)
	if backlog > maxBacklog {
		w.backlog.Add(-1)
		return len(p), nil
	}
	text, written := bytes.Clone(p), make(chan struct{})
	w.queue <- func() {
		_, _ = w.out.Write(text) // a broken terminal is no reason to stop
		if len(text) > 0 {
			w.midLine = !bytes.ContainsAny(text[len(text)-1:], "\r\n")
		}
		w.backlog.Add(-1)
		close(written)
	}
	if backlog == 1 {
		select {
		case <-written:
		case <-time.After(patience):
		}
	}
	return len(p), nil
}

// settle waits for the backlog and ends any unfinished line, before a result or an error is shown.
func (w *impatientWriter) settle() {
	settled := make(chan struct{})
	w.queue <- func() {
		if w.midLine {
			_, _ = io.WriteString(w.out, "\n") // as in Write
			w.midLine = false
		}
		close(settled)
	}
	<-settled
}
