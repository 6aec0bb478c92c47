package bench

import (
	"context"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/scpi"
	"github.com/thzlab/thzlab/instruments/transport"
)

// links is the open connections, which instruments may share.
type links struct {
	dial     transport.Dialer
	conns    map[string]*transport.Conn
	adapters map[string]*transport.Prologix
}

func newLinks(dial transport.Dialer) *links {
	return &links{dial, map[string]*transport.Conn{}, map[string]*transport.Prologix{}}
}

func (l *links) conn(ctx context.Context, e transport.Endpoint) (*transport.Conn, error) {
	if l.conns[e.Name()] == nil {
		port, err := l.dial(ctx, e)
		if err != nil {
			return nil, err
		}
		l.conns[e.Name()] = transport.NewConn(port, e.Baud)
	}
	return l.conns[e.Name()], nil
}

func (l *links) messenger(ctx context.Context, link Link) (transport.Messenger, error) {
	conn, err := l.conn(ctx, link.Resolved())
	if err != nil {
		return nil, err
	}
	if link.GPIBAddress == nil {
		return transport.Direct(conn), nil
	}
	if l.adapters[link.Name()] == nil {
		if l.adapters[link.Name()], err = transport.OpenPrologix(ctx, conn); err != nil {
			return nil, err
		}
	}
	return l.adapters[link.Name()].Device(*link.GPIBAddress), nil
}

func (l *links) synthesizer(ctx context.Context, link Link) (instruments.Source, error) {
	messenger, err := l.messenger(ctx, link)
	if err != nil {
		return nil, err
	}
	return scpi.Open(ctx, messenger)
}

func (l *links) close() {
	for _, conn := range l.conns {
		_ = conn.Close() // fails when the cable is already out
	}
}
