package bench

import (
	"context"
	"io"
	"slices"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/transport"
)

// Links is the open connections of a bench, which instruments may share. After a fault the bench closes them all and
// opens each driver again. Traffic that goes through them is in the wire log.
type Links struct {
	Clock instruments.Clock

	dial    transport.Dialer
	opened  map[any]any
	closers []io.Closer
}

func newLinks(o Options) *Links { return &Links{Clock: o.Clock, dial: o.Dial, opened: map[any]any{}} }

// Shared opens something, such as the controller of two axes, once for each type and name. If it is an io.Closer, it is closed with the links.
func Shared[T any](l *Links, name string, open func() (T, error)) (T, error) {
	type key struct{ name string } // a type of its own for each T
	if known, found := l.opened[key{name}]; found {
		return known.(T), nil
	}
	opened, err := open()
	if err != nil {
		return opened, err
	}
	l.opened[key{name}] = opened
	if closer, closes := any(opened).(io.Closer); closes {
		l.closers = append(l.closers, closer)
	}
	return opened, nil
}

// Conn is the connection to a port.
func (l *Links) Conn(ctx context.Context, e transport.Endpoint) (*transport.Conn, error) {
	return Shared(l, e.Name(), func() (*transport.Conn, error) {
		port, err := l.dial(ctx, e)
		if err != nil {
			return nil, err
		}
		return transport.NewConn(port, e.Baud), nil
	})
}

// Messenger reaches an instrument that speaks text, on its port or behind the Prologix adapter there.
func (l *Links) Messenger(ctx context.Context, link Link) (transport.Messenger, error) {
	conn, err := l.Conn(ctx, link.Resolved())
	if err != nil {
		return nil, err
	}
	if link.GPIBAddress == nil {
		return transport.Direct(conn), nil
	}
	adapter, err := Shared(l, link.Name(), func() (*transport.Prologix, error) { return transport.OpenPrologix(ctx, conn) })
	if err != nil {
		return nil, err
	}
	return adapter.Device(*link.GPIBAddress), nil
}

func (l *Links) close() {
	for _, closer := range slices.Backward(l.closers) {
		_ = closer.Close() // fails when the cable is already out
	}
}
