package apt

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/thzlab/thzlab/instruments"
)

// rounding is how far a controller may round a setting, as a share of it.
const rounding = 0.01

// parameter is a setting that has to read back, as a wrong one could crash a stage or misplace a scan.
type parameter struct {
	name    string
	message []byte
	// The offsets in the data of the fields that matter, by their size. Modes must be equal, and amounts may be rounded.
	modes16, amounts32 []int
}

func (a *Axis) velocityMessage(p instruments.Profile) []byte {
	acceleration, speed := scaled(p.AccelerationMMS2, a.units.PerMMS2), scaled(p.SpeedMMS, a.units.PerMMS)
	return long(velocityParams, a.address, int32(0), max(acceleration, 1), max(speed, 1))
}

// upload sends the stage's whole profile.
func (a *Axis) upload(ctx context.Context, homeSpeedMMS float64) error {
	const (
		switchMakes, softLimitsIgnored     = uint16(2), uint16(1)
		homeInReverse, homeOnReverseSwitch = uint16(2), uint16(1)
	)
	u := a.units
	if err := a.controller.conn.Write(a.unverified()); err != nil {
		return err
	}
	limits := long(limitParams, a.address, switchMakes, switchMakes, scaled(3, u.PerMM), scaled(1, u.PerMM), softLimitsIgnored)
	homing := long(homeParams, a.address, homeInReverse, homeOnReverseSwitch, scaled(homeSpeedMMS, u.PerMMS), scaled(u.homeOffsetMM, u.PerMM))
	for _, p := range []parameter{
		{name: "limit switches", message: limits, modes16: []int{2, 4}},
		{name: "speed", message: a.velocityMessage(a.options.Profile), amounts32: []int{2, 6, 10}},
		// The controller's correction would overshoot on reverse rows, and run into the switch on a move to 0.
		{name: "backlash", message: long(backlashParams, a.address, int32(0)), amounts32: []int{2}},
		{name: "homing", message: homing, modes16: []int{2, 4}, amounts32: []int{6, 10}},
	} {
		if err := a.set(ctx, p); err != nil {
			return err
		}
	}
	a.profile = a.options.Profile
	return nil
}

// unverified is the settings that some units ignore or do not report. If one fails, the stage stands still or a check of the scan shows it.
func (a *Axis) unverified() []byte {
	const enable, trapezoid = 1, uint16(0)
	messages := short(noFlashProgram, 0, 0, a.address)
	if !a.units.servo {
		messages = append(messages, long(powerParams, a.address, a.units.restPower, a.units.movePower)...)
	}
	messages = append(messages, short(enableState, channel, enable, a.address)...)
	if a.units.hasBowIndex {
		messages = append(messages, long(bowIndex, a.address, trapezoid)...)
	}
	if a.options.TriggerMode != 0 {
		messages = append(messages, short(triggerParams, channel, a.options.TriggerMode, a.address)...)
	}
	return messages
}

func (a *Axis) set(ctx context.Context, p parameter) error {
	request := short(binary.LittleEndian.Uint16(p.message)+1, channel, 0, a.address)
	reply, err := a.controller.ask(ctx, slices.Concat(p.message, request), a)
	if err != nil {
		return fmt.Errorf("setting the %s: %w", p.name, err)
	}
	sent, kept := p.message[headerBytes:], reply.data
	otherMode := func(at int) bool {
		return binary.LittleEndian.Uint16(sent[at:]) != binary.LittleEndian.Uint16(kept[at:])
	}
	otherAmount := func(at int) bool {
		want, got := float64(binary.LittleEndian.Uint32(sent[at:])), float64(binary.LittleEndian.Uint32(kept[at:]))
		return math.Abs(got-want) > rounding*want
	}
	if slices.ContainsFunc(p.modes16, otherMode) || slices.ContainsFunc(p.amounts32, otherAmount) {
		return instruments.Fault(instruments.ErrLink, fmt.Sprintf("the %s setting reads back as % x, not % x; power-cycle the controller", p.name, kept, sent))
	}
	return nil
}
