package apt

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/transport"
)

const (
	pollInterval = 200 * time.Millisecond
	// lateness is how long after its predicted end a move's message may still be expected.
	lateness = 15 * time.Millisecond
	// startGrace is how long a controller may still report rest after a move was sent.
	startGrace = 300 * time.Millisecond
)

// AxisOptions is a stage's profile. The controller forgets it when switched off, so it is uploaded at each connect.
type AxisOptions struct {
	Bay          int // from 1; 0 on a single unit
	Profile      instruments.Profile
	HomeSpeedMMS float64
	TravelMM     float64
	TriggerMode  byte // 0 leaves the trigger port alone
}

// Axis is one stage.
type Axis struct {
	controller *Controller
	units      Generation
	options    AxisOptions
	address    byte
	profile    instruments.Profile // as last uploaded

	moving       bool // Start has been called, and Wait has not succeeded
	target       int32
	started, due time.Time
	ending       *frame // the end-of-move message, if one came
}

// Axis stops whatever the stage in a bay was doing, uploads its profile, reads that back and enables the motor.
func (c *Controller) Axis(ctx context.Context, options AxisOptions) (*Axis, error) {
	a := &Axis{controller: c, units: c.options.Generation, options: options, address: singleUnit}
	if c.options.Bays {
		a.address = bayZero + byte(options.Bay)
	}
	if c.isRack {
		const occupied = 1
		reply, err := c.ask(ctx, short(requestBayUsed, byte(options.Bay-1), 0, c.address), nil)
		if err != nil {
			return nil, err
		}
		if reply.param2 != occupied {
			return nil, fmt.Errorf("bay %d of the %s is empty; correct the bay in the bench config", options.Bay, c.identity)
		}
	}
	c.axes = append(c.axes, a)
	if err := a.comeToRest(ctx); err != nil {
		return nil, err
	}
	return a, a.upload(ctx, options.HomeSpeedMMS)
}

// Identity names the controller and the bay.
func (a *Axis) Identity() string {
	if a.options.Bay == 0 {
		return a.controller.identity
	}
	return fmt.Sprintf("%s bay %d", a.controller.identity, a.options.Bay)
}

func scaled(value, perUnit float64) int32 { return int32(math.Round(value * perUnit)) }

func (a *Axis) velocityMessage(p instruments.Profile) []byte {
	return long(velocityParams, a.address, int32(0), max(scaled(p.AccelerationMMS2, a.units.PerMMS2), 1), max(scaled(p.SpeedMMS, a.units.PerMMS), 1))
}

func (a *Axis) upload(ctx context.Context, homeSpeedMMS float64) error {
	const (
		switchMakes, softLimitsIgnored     = uint16(2), uint16(1)
		homeInReverse, homeOnReverseSwitch = uint16(2), uint16(1)
		enable                             = 1
	)
	type parameter struct {
		name    string
		message []byte
	}
	u := a.units
	parameters := []parameter{
		{"limit switches", long(limitParams, a.address, switchMakes, switchMakes, scaled(3, u.PerMM), scaled(1, u.PerMM), softLimitsIgnored)},
		{"motor power", long(powerParams, a.address, u.restPower, u.movePower)},
		{"speed", a.velocityMessage(a.options.Profile)},
		// The controller's correction would overshoot on reverse rows, and run into the switch on a move to 0.
		{"backlash", long(backlashParams, a.address, int32(0))},
		{"homing", long(homeParams, a.address, homeInReverse, homeOnReverseSwitch, scaled(homeSpeedMMS, u.PerMMS), scaled(homeOffsetMM, u.PerMM))},
		{"enable", short(enableState, channel, enable, a.address)},
	}
	if a.options.TriggerMode != 0 {
		parameters = append(parameters, parameter{"trigger", short(triggerParams, channel, a.options.TriggerMode, a.address)})
	}
	for _, p := range parameters {
		id := binary.LittleEndian.Uint16(p.message)
		reply, err := a.controller.ask(ctx, append(p.message, short(id+1, channel, 0, a.address)...), a)
		if err != nil {
			return fmt.Errorf("setting the %s: %w", p.name, err)
		}
		sent, kept := p.message[3:4], []byte{reply.param2}
		if len(reply.data) > 0 {
			sent, kept = p.message[headerBytes+2:], reply.data[2:]
		}
		if id == powerParams { // a BSC20x ignores the power while moving
			sent, kept = sent[:2], kept[:2]
		}
		if !bytes.Equal(sent, kept) {
			return instruments.Fault(instruments.ErrLink, fmt.Sprintf("the %s setting reads back as % x, not % x; power-cycle the controller", p.name, kept, sent))
		}
	}
	a.profile = a.options.Profile
	return nil
}

// status is a status block.
type status struct {
	position int32
	bits     uint32
}

func parseStatus(data []byte) status {
	return status{int32(binary.LittleEndian.Uint32(data[2:])), binary.LittleEndian.Uint32(data[10:])}
}

func (s status) moving() bool  { return s.bits&(movingBits|homingBit) != 0 }
func (s status) trusted() bool { return s.bits&(homedBit|enabledBit) == homedBit|enabledBit }

func (a *Axis) poll(ctx context.Context) (status, error) {
	var keepAlive []byte
	if a.controller.options.Acknowledge {
		keepAlive = short(acknowledgement, 0, 0, a.address)
	}
	reply, err := a.controller.ask(ctx, append(keepAlive, short(requestStatus, channel, 0, a.address)...), a)
	if err != nil {
		return status{}, err
	}
	return parseStatus(reply.data), nil
}

// Status asks the controller.
func (a *Axis) Status(ctx context.Context) (instruments.AxisStatus, error) {
	s, err := a.poll(ctx)
	return instruments.AxisStatus{PositionMM: a.mm(s.position), Moving: s.moving(), Homed: s.trusted(), AtLimit: s.bits&limitBits != 0}, err
}

func (a *Axis) mm(counts int32) float64 { return float64(counts) / a.units.PerMM }

// Halt brakes along the profile; an abrupt stop could lose steps.
func (a *Axis) Halt() error {
	const profiled = 2
	a.moving = false
	return a.controller.conn.Write(short(moveStop, channel, profiled, a.address))
}

func (a *Axis) comeToRest(ctx context.Context) error {
	for try := range 100 {
		s, err := a.poll(ctx)
		if err != nil || !s.moving() {
			return err
		}
		if try == 0 {
			err = a.Halt()
		}
		if err = errors.Join(err, a.controller.clock.Sleep(ctx, pollInterval)); err != nil {
			return err
		}
	}
	return errors.New("the stage does not stop; switch the controller off")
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
	a.moving, a.ending, a.target = true, nil, scaled(move.ToMM, a.units.PerMM)
	a.started = a.controller.clock.Now()
	a.due = a.started.Add(instruments.Seconds(move.Seconds()))
	return a.controller.conn.Write(append(message, long(moveAbsolute, a.address, a.target)...))
}

// Wait ends on the controller's message or on polled status, as some units send no message.
func (a *Axis) Wait(ctx context.Context) error {
	clock := a.controller.clock
	deadline := a.due.Add(2*time.Second + a.due.Sub(a.started)/2)
	for a.moving {
		if a.ending == nil {
			quiet := min(max(a.due.Sub(clock.Now()), 0)+lateness, pollInterval)
			_, _, err := a.controller.receive(ctx, quiet)
			if err == nil && a.ending == nil && clock.Now().Before(deadline) {
				continue // the other axis's
			} else if err != nil && !errors.Is(err, transport.ErrTimeout) {
				return err
			}
		}
		ending := a.ending
		a.ending = nil
		if ending != nil && ending.id == moveCompleted && len(ending.data) > 0 {
			if s := parseStatus(ending.data); s.position == a.target && s.trusted() {
				break
			}
		}
		asked := clock.Now()
		s, err := a.poll(ctx)
		switch {
		case err != nil:
			return err
		case !s.trusted():
			return instruments.Fault(instruments.ErrPosition, "the stage is no longer homed, as after a power cut to the controller")
		case s.position == a.target && (!s.moving() || ending != nil):
			a.moving = false
		case !s.moving() && asked.Sub(a.started) > startGrace, asked.After(deadline):
			return a.missed(s)
		}
	}
	a.moving = false
	return nil
}

func (a *Axis) missed(s status) error {
	what := "stopped"
	if s.bits&limitBits != 0 {
		what = "hit a limit switch"
	} else if s.moving() {
		what = "is overdue"
	}
	return instruments.Fault(instruments.ErrPosition,
		fmt.Sprintf("the stage %s at %.3f mm on its way to %.3f mm (status %#x)", what, a.mm(s.position), a.mm(a.target), s.bits))
}

var _ instruments.Axis = (*Axis)(nil)
