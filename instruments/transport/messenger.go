package transport

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Messenger exchanges text commands with one instrument.
type Messenger interface {
	// Send returns the time that the command needs to arrive.
	Send(command string) (time.Duration, error)
	// Line and Bytes each read one reply.
	Line(ctx context.Context, timeout time.Duration) (string, error)
	Bytes(ctx context.Context, n int, timeout time.Duration) ([]byte, error)
	// Clear discards replies that nobody read.
	Clear(ctx context.Context) error
	GPIB() bool
}

// Direct talks to the instrument at the other end of a connection.
func Direct(conn *Conn) Messenger { return direct{conn} }

type direct struct{ *Conn }

func (d direct) Send(command string) (time.Duration, error) {
	return d.WireTime(len(command) + 1), d.Write([]byte(command + "\n"))
}

func (d direct) Clear(ctx context.Context) error {
	if _, err := d.Send(""); err != nil { // ends half a command
		return err
	}
	return d.Drain(ctx)
}

func (direct) GPIB() bool { return false }

// Prologix is a GPIB adapter, over USB or Ethernet, which several instruments may share.
type Prologix struct {
	direct  direct
	address int
}

// OpenPrologix makes the adapter a controller that reads only when told to and adds nothing to replies.
// It is to wait as long as it can for an instrument that is busy.
func OpenPrologix(ctx context.Context, conn *Conn) (*Prologix, error) {
	p := &Prologix{direct{conn}, -1}
	if err := p.direct.Clear(ctx); err != nil {
		return nil, err
	}
	setup := "++savecfg 0\n++mode 1\n++auto 0\n++eoi 1\n++eos 2\n++eot_enable 0\n++read_tmo_ms 3000\n++ver"
	if _, err := p.direct.Send(setup); err != nil {
		return nil, err
	}
	if _, err := conn.Line(ctx, time.Second); err != nil {
		return nil, fmt.Errorf("Prologix adapter: %w", err) //nolint:staticcheck // a name
	}
	return p, nil
}

// Device talks to the instrument at a GPIB address.
func (p *Prologix) Device(address int) Messenger { return gpibDevice{p, address} }

type gpibDevice struct {
	adapter *Prologix
	address int
}

var escaper = strings.NewReplacer("\r", "\x1b\r", "\n", "\x1b\n", "\x1b", "\x1b\x1b", "+", "\x1b+")

func (d gpibDevice) send(line string) (time.Duration, error) {
	if d.adapter.address != d.address {
		d.adapter.address, line = d.address, fmt.Sprintf("++addr %d\n%s", d.address, line)
	}
	return d.adapter.direct.Send(line)
}

func (d gpibDevice) Send(command string) (time.Duration, error) {
	return d.send(escaper.Replace(command))
}

func (d gpibDevice) Line(ctx context.Context, timeout time.Duration) (string, error) {
	if _, err := d.send("++read eoi"); err != nil {
		return "", err
	}
	return d.adapter.direct.Line(ctx, timeout)
}

// Bytes leaves any terminator after the data to the next Line, which skips it.
func (d gpibDevice) Bytes(ctx context.Context, n int, timeout time.Duration) ([]byte, error) {
	if _, err := d.send("++read eoi"); err != nil {
		return nil, err
	}
	return d.adapter.direct.Bytes(ctx, n, timeout)
}

func (d gpibDevice) Clear(ctx context.Context) error {
	if _, err := d.send("++clr"); err != nil {
		return err
	}
	return d.adapter.direct.Drain(ctx)
}

func (gpibDevice) GPIB() bool { return true }
