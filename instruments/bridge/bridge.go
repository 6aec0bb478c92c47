// Package bridge drives stages or a detector through a small server that the user writes round any instrument.
// Each request and each reply is one line of JSON. docs/bridge.md lists the six calls.
package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/transport"
)

const (
	// replyTimeout leaves room for an instrument that averages for some seconds.
	replyTimeout = 10 * time.Second
	// identifyTimeout is shorter, so that the wrong port is soon noticed.
	identifyTimeout = 3 * time.Second
	// haltTimeout is how long a halt's reply is awaited. A socket that is closed on an unread reply may lose what was sent before.
	haltTimeout = 300 * time.Millisecond
	// homeTimeout is for a server that replies only when the stage is home.
	homeTimeout = 10 * time.Minute
)

// Client is the link to one server, which its stages and its detector share.
type Client struct {
	conn     *transport.Conn
	identity string
	owed     int // replies to calls that were cut short
}

type request struct {
	Call     string   `json:"call"`
	Axis     string   `json:"axis,omitempty"`
	ToMM     *float64 `json:"to_mm,omitempty"`
	SpeedMMS float64  `json:"speed_mm_s,omitempty"`
}

// reply has the keys of every call. Those that a call requires are pointers.
type reply struct {
	Error      json.RawMessage `json:"error"`
	Identity   *string         `json:"identity"`
	PositionMM *float64        `json:"position_mm"`
	Moving     *bool           `json:"moving"`
	Volts      *float64        `json:"volts"`
	Overload   bool            `json:"overload"`
	PhaseDeg   *float64        `json:"phase_deg"`
	MonitorV   float64         `json:"monitor_v"`
}

// Open identifies a server.
func Open(ctx context.Context, conn *transport.Conn) (*Client, error) {
	const maxIdentity = 200
	if err := conn.Drain(ctx); err != nil {
		return nil, err
	}
	c := &Client{conn: conn}
	r, err := c.call(ctx, request{Call: "identify"}, identifyTimeout, `{"identity": "any text"}`, func(r reply) bool { return r.Identity != nil })
	if err != nil {
		return nil, err
	}
	c.identity = fmt.Sprintf("bridge %.*s", maxIdentity, strings.Join(strings.Fields(*r.Identity), " "))
	return c, nil
}

func (c *Client) send(r request) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	c.owed++
	return c.conn.Write(append(line, '\n'))
}

// receive returns the reply to the last request.
func (c *Client) receive(ctx context.Context, timeout time.Duration) (line string, err error) {
	for ; c.owed > 0; c.owed-- {
		if line, err = c.conn.Line(ctx, timeout); err != nil {
			return "", err
		}
	}
	return line, nil
}

// call fails unless the reply is complete. The error then shows an example of one.
func (c *Client) call(ctx context.Context, r request, timeout time.Duration, example string, complete func(reply) bool) (answer reply, err error) {
	var line string
	if err = c.send(r); err == nil {
		line, err = c.receive(ctx, timeout)
	}
	if errors.Is(err, transport.ErrTimeout) {
		return answer, fmt.Errorf("%w to the call %s in %v; the server must answer each with one line, and flush it", err, r.Call, timeout)
	} else if err != nil {
		return answer, err
	}
	parsed := json.Unmarshal([]byte(line), &answer) == nil && strings.HasPrefix(strings.TrimSpace(line), "{")
	switch {
	case len(answer.Error) > 0 && string(answer.Error) != "null":
		return answer, instruments.Fault(instruments.ErrLink, fmt.Sprintf("the server's %s failed: %.300s", r.Call, answer.Error))
	case !parsed || complete != nil && !complete(answer):
		return answer, instruments.Fault(instruments.ErrLink, fmt.Sprintf("the server answered %s with %.100q, not with JSON like %s", r.Call, line, example))
	}
	return answer, nil
}

// Identity is what the server calls itself.
func (c *Client) Identity() string { return c.identity }

// Configure does nothing. The server sets its instrument up, and the bench config states the filter that it has chosen.
func (c *Client) Configure(context.Context, instruments.LockInSettings) error { return nil }

// Read takes one sample.
func (c *Client) Read(ctx context.Context) (instruments.Sample, error) {
	r, err := c.call(ctx, request{Call: "read"}, replyTimeout, `{"volts": 0.0041}`, func(r reply) bool { return r.Volts != nil })
	if err != nil {
		return instruments.Sample{}, err
	}
	sample := instruments.Sample{Volts: *r.Volts, MonitorV: r.MonitorV, PhaseDeg: r.PhaseDeg}
	if r.Overload {
		sample.Flags = instruments.Overload
	}
	return sample, nil
}

// Axis is one of the server's stages.
type Axis struct {
	client *Client
	name   string
}

// Axis returns the stage x, y or z.
func (c *Client) Axis(name string) Axis { return Axis{c, name} }

// Identity names the server and the axis.
func (a Axis) Identity() string { return a.client.identity + " " + a.name }

// Home returns when the server replies: at once, or when the stage is home.
func (a Axis) Home(ctx context.Context) error {
	_, err := a.client.call(ctx, request{Call: "home", Axis: a.name}, homeTimeout, "{}", nil)
	return err
}

// Start returns when the server replies: at once, or when the stage has arrived, which may take longer than the profile says.
func (a Axis) Start(ctx context.Context, move instruments.Move) error {
	const slowness = 10
	timeout := (replyTimeout + instruments.Seconds(slowness*move.Seconds())).Round(time.Second)
	_, err := a.client.call(ctx, request{Call: "move", Axis: a.name, ToMM: &move.ToMM, SpeedMMS: move.SpeedMMS}, timeout, "{}", nil)
	return err
}

// Status asks the server, which never says that the stage is not homed.
func (a Axis) Status(ctx context.Context) (instruments.AxisStatus, error) {
	complete := func(r reply) bool { return r.PositionMM != nil && r.Moving != nil }
	r, err := a.client.call(ctx, request{Call: "status", Axis: a.name}, replyTimeout, `{"position_mm": 12.5, "moving": false}`, complete)
	if err != nil {
		return instruments.AxisStatus{}, err
	}
	return instruments.AxisStatus{PositionMM: *r.PositionMM, Moving: *r.Moving, Homed: true}, nil
}

// Halt stops the stage in whichever way the server does.
func (a Axis) Halt(bool) error {
	_, err := a.client.call(context.Background(), request{Call: "halt", Axis: a.name}, haltTimeout, "{}", nil)
	return err
}

var (
	_ instruments.LockIn = (*Client)(nil)
	_ instruments.Axis   = Axis{}
)
