package apt

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/transport"
)

// AxisOptions is a stage's profile. The controller forgets it when switched off, so it is uploaded at each connect.
type AxisOptions struct {
	Bay          int // from 1; 0 on a single unit
	Profile      instruments.Profile
	HomeSpeedMMS float64
	TriggerMode  byte // 0 leaves the trigger port alone
}

// Axis is one stage.
type Axis struct {
	controller *Controller
	units      Generation
	options    AxisOptions
	address    byte
	profile    instruments.Profile // as last uploaded
	ending     *frame              // the end-of-move message, if one has come
}

// Axis uploads the profile of the stage in a bay, and enables its motor. It first halts a stage that is moving.
func (c *Controller) Axis(ctx context.Context, options AxisOptions) (*Axis, error) {
	a := &Axis{controller: c, units: c.options.Generation, options: options, address: singleUnit}
	if c.options.Bays {
		a.address = bayZero + byte(options.Bay)
	}
	c.axes = append(c.axes, a)
	status, err := a.Status(ctx)
	if errors.Is(err, transport.ErrTimeout) && c.options.Bays && c.bayIsEmpty(ctx, options.Bay) {
		return nil, fmt.Errorf("bay %d of the %s is empty; correct the bay in the bench config", options.Bay, c.identity)
	}
	if err == nil && status.Moving {
		err = a.Halt(false)
	}
	if err != nil {
		return nil, err
	}
	return a, a.upload(ctx, options.HomeSpeedMMS)
}

// bayIsEmpty serves only to explain a silence, as not every unit with bay addresses answers this.
func (c *Controller) bayIsEmpty(ctx context.Context, bay int) bool {
	const empty = 2
	reply, err := c.ask(ctx, short(requestBayUsed, byte(bay-1), 0, c.address), nil)
	return err == nil && reply.param2 == empty
}

// mayHaveSent goes by a frame's source only if that is a bay: single units also answer from other addresses.
func (a *Axis) mayHaveSent(f frame) bool {
	return f.source == a.address || !isBay(f.source) || !isBay(a.address)
}

// Identity names the controller and the bay.
func (a *Axis) Identity() string {
	if a.options.Bay == 0 {
		return a.controller.identity
	}
	return fmt.Sprintf("%s bay %d", a.controller.identity, a.options.Bay)
}

func scaled(value, perUnit float64) int32 { return int32(math.Round(value * perUnit)) }

func (a *Axis) parseStatus(data []byte) instruments.AxisStatus {
	counts, bits := int32(binary.LittleEndian.Uint32(data[2:])), binary.LittleEndian.Uint32(data[10:])
	return instruments.AxisStatus{
		PositionMM: float64(counts) / a.units.PerMM,
		Moving:     bits&(movingBits|homingBit) != 0, Homed: bits&homedBit != 0, AtLimit: bits&limitBits != 0,
	}
}

// Status asks the controller.
func (a *Axis) Status(ctx context.Context) (instruments.AxisStatus, error) {
	id := uint16(requestStatus)
	if a.units.servo { // the reply has the position and the bits in the same places
		id = requestServoStatus
	}
	reply, err := a.controller.ask(ctx, short(id, channel, 0, a.address), a)
	if err != nil {
		return instruments.AxisStatus{}, err
	}
	return a.parseStatus(reply.data), nil
}

// Halt stops the stage.
func (a *Axis) Halt(abrupt bool) error {
	const atOnce, alongProfile = 1, 2
	mode := byte(alongProfile)
	if abrupt {
		mode = atOnce
	}
	return a.controller.conn.Write(short(moveStop, channel, mode, a.address))
}

// Start begins a move.
func (a *Axis) Start(ctx context.Context, move instruments.Move) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var message []byte
	if move.Profile != a.profile {
		message, a.profile = a.velocityMessage(move.Profile), move.Profile
	}
	a.ending = nil
	return a.controller.conn.Write(append(message, long(moveAbsolute, a.address, scaled(move.ToMM, a.units.PerMM))...))
}

// Listen waits for the end-of-move message. It returns early if another message comes.
func (a *Axis) Listen(ctx context.Context, timeout time.Duration) (status instruments.AxisStatus, ended bool, err error) {
	if a.ending == nil {
		if _, err := a.controller.receive(ctx, timeout); err != nil && !errors.Is(err, transport.ErrTimeout) {
			return status, false, err
		}
	}
	ending := a.ending
	a.ending = nil
	switch {
	case ending == nil:
		return status, false, nil
	case len(ending.data) >= statusBytes:
		return a.parseStatus(ending.data), true, nil
	}
	status, err = a.Status(ctx)
	return status, true, err
}

// Home sets off for the home switch.
func (a *Axis) Home(ctx context.Context) error { return a.HomeAt(ctx, a.options.HomeSpeedMMS) }

// HomeOffsetMM is the distance from the switch to position 0.
func (a *Axis) HomeOffsetMM() float64 { return a.units.homeOffsetMM }

// HomeAt uploads the profile once more, since wrong homing settings drive a stage into its far end.
func (a *Axis) HomeAt(ctx context.Context, speedMMS float64) error {
	if err := a.upload(ctx, speedMMS); err != nil {
		return err
	}
	return a.controller.conn.Write(short(moveHome, channel, 0, a.address))
}

var _ interface {
	instruments.Axis
	instruments.Announcer
	instruments.SlowHomer
} = (*Axis)(nil)
