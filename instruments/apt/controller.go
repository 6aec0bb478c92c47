package apt

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/transport"
)

const (
	replyTimeout = time.Second
	// mutedAfter is the silence after which a controller is taken to be waiting for the keep-alive message.
	mutedAfter = 300 * time.Millisecond
)

// Options says what kind of controller to expect. The addressing is never found by trial, as the wrong one can hang a unit.
type Options struct {
	Generation  Generation
	Bays        bool // a motherboard with bays, not a single unit
	Acknowledge bool // send the keep-alive message from the start, not only once the controller has fallen silent
}

// Controller is one APT link, which its axes share.
type Controller struct {
	conn     *transport.Conn
	options  Options
	address  byte
	identity string
	axes     []*Axis
}

// Open identifies a controller, and refuses one whose units it does not know.
func Open(ctx context.Context, conn *transport.Conn, options Options) (*Controller, error) {
	c := &Controller{conn: conn, options: options, address: singleUnit}
	c.options.Acknowledge = options.Acknowledge || options.Generation.servo // the manual leaves no doubt about those
	if options.Bays {
		c.address = motherboard
	}
	if err := conn.Write(append(short(stopUpdates, 0, 0, c.address), short(noFlashProgram, 0, 0, c.address)...)); err != nil {
		return nil, err
	}
	if err := conn.Drain(ctx); err != nil {
		return nil, err
	}
	info, err := c.identify(ctx)
	if errors.Is(err, instruments.ErrLink) {
		return nil, fmt.Errorf("%w at APT address %#x; check the port and the bay settings, then power-cycle the controller", err, c.address)
	} else if err != nil {
		return nil, err
	}
	model := text(info.data[4:12])
	if !slices.Contains(options.Generation.Models, model) {
		return nil, fmt.Errorf("the controller is a %q, not one of %s, so its units are unknown; "+
			"correct stages.controller, or vouch for it with stages.accept_model", model, strings.Join(options.Generation.Models, ", "))
	}
	if version := binary.LittleEndian.Uint16(info.data[78:]); version < options.Generation.leastHardware {
		return nil, fmt.Errorf("the %s has hardware version %d, whose units differ from later ones'; use the bridge", model, version)
	}
	c.identity = fmt.Sprintf("%s %d", model, binary.LittleEndian.Uint32(info.data))
	return c, nil
}

// identify asks twice: messages have no checksum, and a garbled identity would pass for another unit's.
func (c *Controller) identify(ctx context.Context) (frame, error) {
	request := short(requestInfo, 0, 0, c.address)
	first, err := c.ask(ctx, request, nil)
	if err != nil {
		return first, err
	}
	second, err := c.ask(ctx, request, nil)
	const identityBytes = 12 // the serial number and the model
	if err == nil && !bytes.Equal(first.data[:identityBytes], second.data[:identityBytes]) {
		err = instruments.Fault(instruments.ErrLink, "garbled replies")
	}
	return second, err
}

func text(field []byte) string {
	field, _, _ = bytes.Cut(field, []byte{0})
	return strings.TrimSpace(string(field))
}

// ask sends messages that end with a request, and returns the reply to that, from an axis or, if that is nil, from anywhere in the controller.
//
// The manual wants a keep-alive message, but does not list it for these controllers. So it is sent only from the first silence on.
func (c *Controller) ask(ctx context.Context, request []byte, from *Axis) (frame, error) {
	if !c.options.Acknowledge {
		reply, err := c.exchange(ctx, request, from, mutedAfter)
		if !errors.Is(err, transport.ErrTimeout) {
			return reply, err
		}
		c.options.Acknowledge = true
		// Replies keep their order, so one that was only late is out of the way once this has been answered.
		if _, err := c.ask(ctx, short(requestInfo, 0, 0, c.address), nil); err != nil {
			return frame{}, err
		}
	}
	address := c.address
	if from != nil {
		address = from.address
	}
	return c.exchange(ctx, append(short(acknowledgement, 0, 0, address), request...), from, replyTimeout)
}

func (c *Controller) exchange(ctx context.Context, request []byte, from *Axis, timeout time.Duration) (frame, error) {
	const maxOtherMessages = 200
	if err := c.conn.Write(request); err != nil {
		return frame{}, err
	}
	reply := binary.LittleEndian.Uint16(request[len(request)-headerBytes:]) + 1
	for range maxOtherMessages {
		f, err := c.receive(ctx, timeout)
		if err != nil || f.id == reply && (from == nil || from.mayHaveSent(f)) {
			return f, err
		}
	}
	return frame{}, instruments.Fault(instruments.ErrLink, "messages of every kind but the reply")
}

// receive reads one frame, and hands the end of a move to its axis: that may arrive between any request and its reply.
func (c *Controller) receive(ctx context.Context, timeout time.Duration) (frame, error) {
	f, err := readFrame(ctx, c.conn, timeout)
	switch {
	case err != nil:
		return f, err
	case f.id == faultNotice:
		return f, instruments.Fault(instruments.ErrPosition, "the controller reports a fault")
	case f.id == richFaultNotice:
		return f, faultIn(f.data)
	case f.id == moveCompleted || f.id == moveStopped:
		for _, axis := range c.axes {
			if axis.address == f.source || len(c.axes) == 1 && axis.mayHaveSent(f) {
				axis.ending = &f
			}
		}
	}
	return f, nil
}

// faultIn lets a controller refuse a message that only some units know.
func faultIn(notice []byte) error {
	cause, code := binary.LittleEndian.Uint16(notice), binary.LittleEndian.Uint16(notice[2:])
	if slices.Contains([]uint16{stopUpdates, noFlashProgram, acknowledgement, bowIndex, powerParams, enableState, triggerParams}, cause) {
		return nil
	}
	return instruments.Fault(instruments.ErrPosition, fmt.Sprintf("the controller reports fault %d, %q", code, text(notice[4:])))
}
