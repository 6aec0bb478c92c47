// Package transport carries bytes to instruments over serial ports, TCP and Prologix GPIB adapters,
// with a deadline on every read, and records and replays them.
package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

// ErrTimeout is silence. It is also an instruments.ErrLink.
var ErrTimeout = instruments.Fault(instruments.ErrLink, "no reply")

// Garbled is the error for a reply that makes no sense. It is an instruments.ErrLink.
func Garbled(query, reply string) error {
	return instruments.Fault(instruments.ErrLink, fmt.Sprintf("garbled reply %+.60q to %s", reply, query))
}

const (
	// slice bounds each blocking read, so that a cancellation is seen in time.
	slice = 40 * time.Millisecond
	// maxLine is far above the longest text reply.
	maxLine = 4096
	// maxStale is more than a lock-in's whole buffer, sent as text.
	maxStale = 1 << 18
)

// Conn adds buffering, deadlines and cancellation to a Port.
type Conn struct {
	port     Port
	baud     int
	buffered []byte
	scratch  [1024]byte
	padding  [2]int // the NULs before each of the last two lines
}

// NewConn wraps a port. The baud rate, 0 if there is none, serves only to predict delays.
func NewConn(port Port, baud int) *Conn { return &Conn{port: port, baud: baud} }

// Close closes the port.
func (c *Conn) Close() error { return c.port.Close() }

// WireTime is how long n bytes take on the line.
func (c *Conn) WireTime(n int) time.Duration {
	if c.baud == 0 {
		return 0
	}
	return time.Duration(n) * 10 * time.Second / time.Duration(c.baud)
}

// Write sends data.
func (c *Conn) Write(data []byte) error {
	if _, err := c.port.Write(data); err != nil {
		return broken(err)
	}
	return nil
}

func broken(err error) error {
	return instruments.Fault(instruments.ErrLink, fmt.Sprintf("connection lost (%v)", err))
}

// Peek returns the next n bytes and leaves them unread. It fails after a silence as long as the timeout.
func (c *Conn) Peek(ctx context.Context, n int, timeout time.Duration) ([]byte, error) {
	for len(c.buffered) < n {
		if err := c.fill(ctx, timeout); err != nil {
			return nil, err
		}
	}
	return c.buffered[:n], nil
}

// Discard drops n bytes that Peek has returned. Those bytes stay valid.
func (c *Conn) Discard(n int) { c.buffered = c.buffered[n:] }

// Line returns the next line that is not empty, without its CR or LF, and without the NULs that some adapters put before it.
// It never returns a fragment.
func (c *Conn) Line(ctx context.Context, timeout time.Duration) (string, error) {
	for {
		end := bytes.IndexAny(c.buffered, "\r\n")
		switch {
		case end >= 0:
			line := string(bytes.TrimLeft(c.buffered[:end], "\x00"))
			c.Discard(end + 1)
			if line != "" {
				c.padding = [2]int{end - len(line), c.padding[0]}
				return line, nil
			}
		case len(c.buffered) > maxLine:
			return "", instruments.Fault(instruments.ErrLink, "a reply without an end")
		default:
			if err := c.fill(ctx, timeout); err != nil {
				return "", err
			}
		}
	}
}

// Bytes returns a binary reply of n bytes. That may begin with a NUL of its own, so it drops only as many as each line has had.
func (c *Conn) Bytes(ctx context.Context, n int, timeout time.Duration) ([]byte, error) {
	padding := min(c.padding[0], c.padding[1])
	data, err := c.Peek(ctx, padding+n, timeout)
	if err != nil {
		return nil, err
	}
	c.Discard(len(data))
	return data[padding:], nil
}

// Drain discards what an earlier session left on the line, until that has been quiet for a moment.
func (c *Conn) Drain(ctx context.Context) error {
	for stale := 0; stale < maxStale; stale += len(c.buffered) {
		c.buffered = nil
		if err := c.fill(ctx, 50*time.Millisecond); errors.Is(err, ErrTimeout) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return instruments.Fault(instruments.ErrLink, "it never stops sending")
}

func (c *Conn) fill(ctx context.Context, timeout time.Duration) error {
	for left := timeout; left > 0; left -= slice {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		n, err := c.port.Read(c.scratch[:], min(left, slice))
		if err != nil {
			return broken(err)
		}
		if n > 0 {
			c.buffered = append(c.buffered, c.scratch[:n]...)
			return nil
		}
	}
	return ErrTimeout
}
