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

const replyTimeout = time.Second

// Generation is a family of controllers that share their units, here for a lead screw of 1 mm.
type Generation struct {
	Models                 []string
	PerMM, PerMMS, PerMMS2 float64
	Fastest                instruments.Profile
	restPower, movePower   uint16 // percent
}

// GenerationOf returns the generation that a bench config names: bsc20x or bsc10x.
func GenerationOf(name string) (Generation, bool) {
	switch name {
	case "bsc20x": // a BSC201 calls itself SCC201
		fastest := instruments.Profile{SpeedMMS: 50, AccelerationMMS2: 50}
		return Generation{[]string{"BSC201", "SCC201", "BSC202", "BSC203"}, 409600, 21987328, 4506, fastest, 15, 30}, true
	case "bsc10x":
		fastest := instruments.Profile{SpeedMMS: 12, AccelerationMMS2: 10}
		return Generation{[]string{"BSC101", "BSC102", "BSC103"}, 25600, 25600, 25600, fastest, 20, 100}, true
	}
	return Generation{}, false
}

// Options says what kind of controller to expect. The addressing is never found by trial, as the wrong one can hang a unit.
type Options struct {
	Generation  Generation
	Bays        bool // a motherboard with bays, not a single unit
	Acknowledge bool // send the keep-alive message with each status request
}

// Controller is one APT link, which its axes share.
type Controller struct {
	conn     *transport.Conn
	clock    instruments.Clock
	options  Options
	address  byte
	identity string
	isRack   bool
	axes     []*Axis
}

// Open identifies a controller, and refuses one whose units it does not know.
func Open(ctx context.Context, conn *transport.Conn, clock instruments.Clock, options Options) (*Controller, error) {
	c := &Controller{conn: conn, clock: clock, options: options, address: singleUnit}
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
		return nil, fmt.Errorf("the controller is a %q, not one of %s, so its units are unknown; correct stages.controller, or vouch for it with stages.accept_model",
			model, strings.Join(options.Generation.Models, ", "))
	}
	const motherboardType = 45
	c.identity = fmt.Sprintf("%s %d", model, binary.LittleEndian.Uint32(info.data))
	c.isRack = binary.LittleEndian.Uint16(info.data[12:]) == motherboardType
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
	if err == nil && !bytes.Equal(first.data[:14], second.data[:14]) {
		err = instruments.Fault(instruments.ErrLink, "garbled replies")
	}
	return second, err
}

func text(field []byte) string {
	field, _, _ = bytes.Cut(field, []byte{0})
	return strings.TrimSpace(string(field))
}

// ask sends messages that end with a request, and returns the reply to that, from an axis or, if that is nil, from anywhere in the controller.
func (c *Controller) ask(ctx context.Context, request []byte, from *Axis) (frame, error) {
	if err := c.conn.Write(request); err != nil {
		return frame{}, err
	}
	reply := binary.LittleEndian.Uint16(request[len(request)-headerBytes:]) + 1
	for range 200 {
		f, axis, err := c.receive(ctx, replyTimeout)
		if err != nil || f.id == reply && (from == nil || axis == from || f.source == 0) {
			return f, err
		}
	}
	return frame{}, instruments.Fault(instruments.ErrLink, "messages of every kind but the reply")
}

// receive reads one frame, and hands the end of a move to its axis: that may arrive between any request and its reply.
func (c *Controller) receive(ctx context.Context, timeout time.Duration) (frame, *Axis, error) {
	f, err := readFrame(ctx, c.conn, timeout)
	switch {
	case err != nil:
		return f, nil, err
	case f.id == faultNotice:
		return f, nil, instruments.Fault(instruments.ErrPosition, "the controller reports a fault")
	case f.id == richFaultNotice:
		message := fmt.Sprintf("the controller reports fault %d, %q", binary.LittleEndian.Uint16(f.data[2:]), text(f.data[4:]))
		return f, nil, instruments.Fault(instruments.ErrPosition, message)
	}
	for _, axis := range c.axes {
		if axis.address == f.source || !c.isRack {
			if f.id == moveCompleted || f.id == moveStopped {
				axis.ending = &f
			}
			return f, axis, nil
		}
	}
	return f, nil, nil
}
