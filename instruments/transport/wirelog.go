package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

// A wire log has one line for each operation: seconds, the quoted port, a mark, and the quoted bytes.
const (
	markWrite = ">"
	markRead  = "<" // with no bytes, a read that timed out
	markError = "!" // the operation failed, with this message
)

// Record returns a dialer that logs all traffic to w.
func Record(dial Dialer, clock instruments.Clock, w io.Writer) Dialer {
	start := clock.Now()
	return func(ctx context.Context, e Endpoint) (Port, error) {
		port, err := dial(ctx, e)
		if err != nil {
			return nil, err
		}
		return recorder{port, func(mark string, data []byte, err error) {
			if err != nil {
				mark, data = markError, []byte(err.Error())
			}
			// A full disk must not keep a stop command from the stages.
			_, _ = fmt.Fprintf(w, "%.9f %q %s %+q\n", clock.Now().Sub(start).Seconds(), e.Name(), mark, data)
		}}, nil
	}
}

type recorder struct {
	Port
	log func(mark string, data []byte, err error)
}

func (r recorder) Write(data []byte) (int, error) {
	n, err := r.Port.Write(data)
	r.log(markWrite, data, err)
	return n, err
}

func (r recorder) Read(data []byte, timeout time.Duration) (int, error) {
	n, err := r.Port.Read(data, timeout)
	r.log(markRead, data[:max(n, 0)], err)
	return n, err
}

// Playback plays the instruments' side of a wire log, and is the clock while it does. A write that differs from the log fails.
type Playback struct {
	entries []entry
	now     time.Duration
	failure error
}

type entry struct {
	line       int
	at         time.Duration
	port, mark string
	data       []byte
}

// MaxLogBytes is the largest wire log to give Replay: about a hundred step scans.
const MaxLogBytes = 128 << 20

// Replay parses a wire log. Lines that start with # are comments.
func Replay(log []byte) (*Playback, error) {
	const longestS = 365 * 86400
	p, number := new(Playback), 0
	for line := range bytes.Lines(log) {
		number++
		if line = bytes.TrimSpace(line); len(line) == 0 || line[0] == '#' {
			continue
		}
		var seconds float64
		var data string
		e := entry{line: number}
		_, err := fmt.Sscanf(string(line), "%f %q %s %q", &seconds, &e.port, &e.mark, &data)
		if err != nil || !(seconds >= 0 && seconds <= longestS) || !slices.Contains([]string{markWrite, markRead, markError}, e.mark) {
			return nil, fmt.Errorf("line %d is not from a wire log; replay a log that thzlab has recorded", e.line)
		}
		e.at, e.data = instruments.Seconds(seconds), []byte(data)
		p.entries = append(p.entries, e)
	}
	return p, nil
}

// Dial is the playback's Dialer.
func (p *Playback) Dial(_ context.Context, e Endpoint) (Port, error) {
	return playbackPort{p, e.Name()}, nil
}

// Now is the time of the last entry played.
func (p *Playback) Now() time.Time { return time.Unix(0, 0).Add(p.now) }

// Sleep advances the time.
func (p *Playback) Sleep(ctx context.Context, d time.Duration) error {
	p.now += max(d, 0)
	return context.Cause(ctx)
}

// Done fails if a write differed from the log or a part of the log was not played.
func (p *Playback) Done() error {
	if p.failure == nil && len(p.entries) > 0 {
		return fmt.Errorf("the wire log was not played from line %d on", p.entries[0].line)
	}
	return p.failure
}

type playbackPort struct {
	*Playback
	name string
}

func (p playbackPort) next(mark string) (*entry, error) {
	if len(p.entries) == 0 || p.entries[0].port != p.name || p.entries[0].mark != mark && p.entries[0].mark != markError {
		return nil, nil
	}
	e := &p.entries[0]
	p.now = max(p.now, e.at)
	if e.mark == markError {
		p.entries = p.entries[1:]
		return nil, errors.New(string(e.data))
	}
	return e, nil
}

func (p playbackPort) Write(data []byte) (int, error) {
	e, err := p.next(markWrite)
	switch {
	case err != nil:
		return 0, err
	case e != nil && bytes.Equal(e.data, data):
		p.entries = p.entries[1:]
		return len(data), nil
	case p.failure == nil:
		where := "its end"
		if len(p.entries) > 0 {
			where = "line " + strconv.Itoa(p.entries[0].line)
		}
		p.failure = fmt.Errorf("writing %+q to %s departs from the wire log at %s", data, p.name, where)
	}
	return 0, p.failure
}

func (p playbackPort) Read(data []byte, timeout time.Duration) (int, error) {
	e, err := p.next(markRead)
	if e == nil {
		p.now += timeout
		return 0, err
	}
	n := copy(data, e.data)
	if e.data = e.data[n:]; len(e.data) == 0 {
		p.entries = p.entries[1:]
	}
	return n, nil
}

func (playbackPort) Close() error { return nil }
