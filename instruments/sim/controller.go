package sim

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
)

var le = binary.LittleEndian

// controller is a Thorlabs APT controller: a motherboard with bays, or a single unit.
type controller struct {
	world    *World
	line     *Line
	quirks   Quirks
	model    string
	serial   uint32
	rack     bool
	servo    bool // it has other status messages, and wants the keep-alive
	switchMM float64
	// Counts per mm, per mm/s and per mm/s².
	perMM, perMMS, perMMS2 float64
	moveLag                time.Duration

	bays           map[byte]*bay // by address
	input          []byte
	lastInput      time.Duration
	hung           bool
	updating       bool
	unacknowledged int
	suspended      bool
}

// bay is one motor channel.
type bay struct {
	*Motor
	address    byte
	parameters map[uint16][]byte // data by the id of the SET message, without the channel
	trigger    byte
	onTrigger  func() // the cable from the trigger output

	homingFrom uint32        // the counts when homing began
	offCounts  int           // by which the last move ended off its target
	settled    time.Duration // when the position stops wandering
}

// addAPT wires the motors that share a port to a motherboard, and each of the others to a single unit.
func (r *Rig) addAPT(stages bench.Stages, timing Timing, serial int) {
	axes := stages.Axes()
	controllers := map[string]*controller{}
	for i, axis := range axes {
		c := controllers[axis.Name()]
		if c == nil {
			shared := slices.ContainsFunc(axes[i+1:], func(other bench.Axis) bool { return other.Name() == axis.Name() })
			c = &controller{world: r.World, quirks: r.quirks, rack: shared, bays: map[byte]*bay{}, moveLag: milliseconds(timing.MoveLagMS)}
			c.line = newLine(r.World, axis.Baud, timing.LatencyMS)
			c.line.receive, r.Lines[axis.Name()], controllers[axis.Name()] = c.receive, c.line, c
			c.beModel(stages.Controller, i*1e5+serial)
		}
		b := &bay{Motor: r.Motors[i], address: singleUnit}
		b.switchMM = c.switchMM
		if c.rack {
			b.address = firstBay + byte(axis.Bay-1)
		}
		if i == 0 {
			if r.stageController = c; !r.quirks.NoTriggerCable {
				b.onTrigger = r.LockIn.trigger
			}
		}
		c.bays[b.address] = b
		c.powerOn()
	}
}

// beModel takes on the name, the units and the first two digits of the serial number of a kind of controller.
func (c *controller) beModel(kind string, serial int) {
	model, prefix := "SCC201", 40
	if c.rack {
		model, prefix = "BSC203", 70
	}
	c.perMM, c.perMMS, c.perMMS2, c.switchMM = 409600, 21987328, 4506, -0.1
	switch kind {
	case "bsc10x":
		model, c.perMM, c.perMMS, c.perMMS2 = "BSC10"+model[5:], 25600, 25600, 25600
	case "lts":
		model, prefix, c.switchMM = "LTS300", 45, -0.5
	case "kdc101-z8", "kdc101-mts":
		const counts, cycleS = 512 * 67.49016, 2048 / 6e6
		model, prefix, c.servo, c.quirks.NeedsAcknowledgement = "KDC101", 27, true, true
		c.perMM, c.perMMS, c.perMMS2 = counts, counts*cycleS*65536, counts*cycleS*cycleS*65536
		c.switchMM = map[string]float64{"kdc101-z8": -0.3, "kdc101-mts": -1}[kind]
	}
	c.model, c.serial = cmp.Or(c.quirks.Model, model), uint32(prefix*1e6+serial)
}

// powerOn gives settings that no stage works with: the right ones live on the PC.
func (c *controller) powerOn() {
	c.input, c.hung, c.updating, c.unacknowledged, c.suspended = nil, false, false, 0, false
	for _, b := range c.bays {
		slow := le.AppendUint32(le.AppendUint32(make([]byte, 4), uint32(c.perMMS2/2)), uint32(c.perMMS/2))
		b.trigger, b.parameters = 0, map[uint16][]byte{
			setVelocity: slow,
			setJog:      make([]byte, 20),
			setLimits:   {1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0},
			setPower:    {10, 0, 30, 0},
			setBacklash: le.AppendUint32(nil, uint32(c.perMM/10)),
			setHoming:   {2, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0},
			setRelative: make([]byte, 4),
			setAbsolute: make([]byte, 4),
			setBowIndex: {0, 0},
		}
		if b.offCounts = 0; c.quirks.SCurve && !c.servo {
			b.parameters[setBowIndex][0] = 18
		}
	}
}

func (c *controller) powerCycle() {
	for _, b := range c.bays {
		b.powerCycle()
	}
	c.powerOn()
}

func (c *controller) receive(data []byte) {
	if c.world.now-c.lastInput > time.Second { // a fragment is given up
		c.input = nil
	}
	c.input, c.lastInput = append(c.input, data...), c.world.now
	for len(c.input) >= 6 {
		length := 6
		if c.input[4]&0x80 != 0 {
			length += int(le.Uint16(c.input[2:]))
		}
		if c.input[5] != 0x01 || length > 6+255 {
			c.input = c.input[1:]
			continue
		}
		if len(c.input) < length {
			return
		}
		message := c.input[:length]
		c.input = c.input[length:]
		if !c.hung {
			c.handle(message)
		}
	}
}

func (c *controller) reply(id uint16, from byte, param2 byte, data []byte) {
	to := byte(0x01)
	if c.quirks.ZeroAddresses {
		to, from = 0, 0
	}
	message := append(le.AppendUint16(nil, id), 1, param2, to, from)
	if data != nil {
		le.PutUint16(message[2:], uint16(len(data)))
		message[4] |= 0x80
	}
	c.line.send(append(message, data...))
}

func (c *controller) handle(message []byte) {
	id, to := le.Uint16(message), message[4]&0x7F
	if c.rack && to == singleUnit {
		c.hung = true // the wrong style of addressing
		return
	}
	b := c.bays[to]
	if !c.rack && (to == singleUnit || to == firstBay) {
		b = c.bays[singleUnit]
		b.address = to
	}
	if c.quirks.RefusesExtras && slices.Contains([]uint16{noFlashProgram, acknowledge, setBowIndex}, id) {
		notice := make([]byte, 68)
		copy(notice, append(le.AppendUint16(nil, id), "\x01\x00Not supported"...))
		c.reply(richFaultNotice, to, 0, notice)
	}
	switch {
	case b == nil && to != motherboard:
	case id == requestInfo:
		c.reply(getInfo, to, 0, c.info(to))
	case id == requestBayUsed && c.rack:
		state := byte(2)
		if c.bays[firstBay+message[2]] != nil {
			state = 1
		}
		c.line.send([]byte{0x61, 0x00, message[2], state, 0x01, motherboard})
	case id == startUpdates && !c.updating:
		c.updating = true
		c.update(50)
	case id == stopUpdates:
		c.updating = false
	case id == acknowledge:
		c.unacknowledged = 0
	case id == suspendEndMessages || id == resumeEndMessages:
		c.suspended = id == suspendEndMessages
	case b != nil && len(message) >= 8 && le.Uint16(message[6:]) == 1:
		c.handleLong(b, id, message[8:])
	case b != nil && len(message) == 6 && message[2] == 1:
		c.handleShort(b, id, message[3])
	}
}

// update sends status ten times a second until the firmware crashes, as a BSC's does.
func (c *controller) update(left int) {
	c.world.At(c.world.now+100*time.Millisecond, func() {
		if c.updating && left == 0 {
			c.hung = true
		}
		if c.updating && !c.hung {
			for _, address := range []byte{firstBay, firstBay + 1, firstBay + 2, singleUnit} {
				if b := c.bays[address]; b != nil {
					c.reply(getStatus, b.address, 0, c.status(b))
				}
			}
			c.update(left - 1)
		}
	})
}

func (c *controller) info(to byte) []byte {
	data := make([]byte, 84)
	le.PutUint32(data, c.serial)
	copy(data[4:12], c.model)
	data[12], data[78], data[82] = 16, 3, 1
	if c.rack && to == motherboard {
		data[12], data[82] = byte(cmp.Or(c.quirks.HardwareType, 45)), 3
	}
	copy(data[14:], "\x05\x01\x03\x00Simulated by thzlab")
	return data
}

func (c *controller) mm(data []byte) float64 { return float64(int32(le.Uint32(data))) / c.perMM }

func (c *controller) handleLong(b *bay, id uint16, data []byte) {
	switch old, known := b.parameters[id]; {
	case known && len(data) == len(old):
		b.parameters[id] = c.kept(id, old, slices.Clone(data))
	case len(data) != 4:
	case id == moveAbsolute:
		c.move(b, c.mm(data))
	case id == moveRelative:
		c.move(b, b.CounterMM+c.mm(data))
	case id == setCounter && !b.moving:
		b.OffsetMM, b.CounterMM = b.OffsetMM+b.CounterMM-c.mm(data), c.mm(data)
	}
}

// kept is what becomes of a setting.
func (c *controller) kept(id uint16, old, data []byte) []byte {
	switch {
	case !c.quirks.RoundsSettings:
	case id == setPower:
		return old
	case id == setLimits:
		clear(data[4:12])
	case id == setVelocity && le.Uint32(data[8:]) > 1<<20:
		data[8] = 0
	case id == setHoming && le.Uint32(data[4:]) > 1<<20:
		data[4] = 0
	}
	return data
}

func (c *controller) handleShort(b *bay, id uint16, param2 byte) {
	if data, known := b.parameters[id-1]; known {
		c.reply(id+1, b.address, 0, append([]byte{1, 0}, data...))
		return
	}
	switch id {
	case setEnable:
		if b.Enabled = param2 == 1; !b.Enabled {
			b.settle()
		}
	case requestEnable:
		c.reply(getEnable, b.address, map[bool]byte{true: 1, false: 2}[b.Enabled && !c.quirks.NeverEnabled], nil)
	case setTrigger:
		b.trigger = param2
	case requestTrigger:
		c.reply(getTrigger, b.address, b.trigger, nil)
	case requestCounter:
		c.reply(getCounter, b.address, 0, le.AppendUint32([]byte{1, 0}, c.counts(b)))
	case requestBits:
		c.reply(getBits, b.address, 0, le.AppendUint32([]byte{1, 0}, c.bits(b)))
	case requestStatus, requestServoStatus:
		if c.servo == (id == requestServoStatus) {
			c.answerPoll(b, id+1)
		}
	case moveHome:
		c.home(b)
	case moveAbsolute:
		c.move(b, c.mm(b.parameters[setAbsolute]))
	case moveRelative:
		c.move(b, b.CounterMM+c.mm(b.parameters[setRelative]))
	case moveVelocity:
		c.move(b, b.CounterMM+endlessMM*(3-2*float64(param2)))
	case moveStop:
		const abrupt = 1
		b.homing = false
		if param2 == abrupt {
			b.settle()
		}
		b.brake(func(bool) { c.ended(b, moveStopped) })
	}
}

func (c *controller) profile(b *bay, speed []byte) instruments.Profile {
	return instruments.Profile{
		SpeedMMS:         max(float64(int32(le.Uint32(speed))), 1) / c.perMMS,
		AccelerationMMS2: max(float64(int32(le.Uint32(b.parameters[setVelocity][4:]))), 1) / c.perMMS2,
	}
}

// limitsSet is false until the host has said how the switches are wired. Until then the reverse one reads as pressed.
func (b *bay) limitsSet() bool {
	return b.parameters[setLimits][0] == 2 && b.parameters[setLimits][2] == 2
}

func (c *controller) move(b *bay, toMM float64) {
	if !b.Enabled || toMM < b.CounterMM && !b.limitsSet() {
		return
	}
	profile, lag := c.profile(b, b.parameters[setVelocity][8:]), c.moveLag+time.Duration(c.world.rand.Float64()*float64(c.moveLag))
	if b.parameters[setBowIndex][0] != 0 { // a stand-in for ramps that start gently
		profile.AccelerationMMS2 /= 2
	}
	if c.quirks.RunsAway {
		toMM = b.CounterMM - math.Copysign(endlessMM, toMM-b.CounterMM)
	}
	if b.trigger&0x8A == 0x8A && b.onTrigger != nil {
		c.world.At(c.world.now+lag, b.onTrigger)
	}
	done := func(atSwitch bool) { c.ended(b, map[bool]uint16{false: moveCompleted, true: moveStopped}[atSwitch]) }
	overshoot := c.mm(b.parameters[setBacklash])
	b.homing = false
	if toMM >= b.CounterMM || overshoot <= 0 {
		b.goTo(toMM, profile, lag, done)
		return
	}
	b.goTo(toMM-overshoot, profile, lag, func(bool) { b.goTo(toMM, profile, 0, done) })
}

func (c *controller) home(b *bay) {
	if !b.Enabled || !b.limitsSet() {
		return
	}
	parameters := b.parameters[setHoming]
	profile := c.profile(b, parameters[4:])
	if c.quirks.HomeStalls {
		profile.SpeedMMS = 1e-6
	}
	b.homingFrom = c.counts(b)
	delay := c.moveLag + instruments.Seconds(c.quirks.HomingScatterS*c.world.rand.Float64())
	const inReverse, onReverseSwitch = 2, 1
	farMM := b.CounterMM - endlessMM
	switch {
	case parameters[0] != inReverse || c.quirks.HomesForward:
		farMM = b.CounterMM + endlessMM
	case parameters[2] == onReverseSwitch:
		b.seekHome(profile, c.mm(parameters[8:]), delay, func() { c.ended(b, moveHomed) })
		return
	}
	b.Homed, b.homing = false, true
	b.goTo(farMM, profile, delay, func(bool) {}) // it never meets the switch that it looks for
}

// tripped reports a stage that a limit switch has stopped.
func (c *controller) tripped(motor *Motor) {
	for _, b := range c.bays {
		if b.Motor == motor {
			status := c.status(b)
			status[10] |= 0x01
			c.reply(moveStopped, b.address, 0, status)
		}
	}
}

func (c *controller) ended(b *bay, id uint16) {
	c.unacknowledged++
	b.offCounts, b.settled = c.offCounts(), c.world.now+milliseconds(c.quirks.SettlingMS*c.world.rand.Float64())
	switch {
	case c.hung, c.suspended, c.quirks.NoEndMessages, (c.quirks.NeedsAcknowledgement || c.quirks.MutesPolls) && c.unacknowledged > maxUnacknowledged:
	case id == moveHomed || c.quirks.BareEndMessages:
		c.reply(id, b.address, 0, nil)
	default:
		c.reply(id, b.address, 0, c.status(b))
	}
}
