package sim

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

var le = binary.LittleEndian

// controller is a Thorlabs BSC: a motherboard with bays, or a single unit.
type controller struct {
	world  *World
	line   *Line
	quirks Quirks
	model  string
	serial uint32
	rack   bool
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
}

// powerOn gives settings that no stage works with: the right ones live on the PC.
func (c *controller) powerOn() {
	c.input, c.hung, c.updating, c.unacknowledged, c.suspended = nil, false, false, 0, false
	for _, b := range c.bays {
		slow := le.AppendUint32(le.AppendUint32(make([]byte, 4), uint32(c.perMMS2/2)), uint32(c.perMMS/2))
		b.trigger, b.parameters = 0, map[uint16][]byte{
			0x0413: slow,
			0x0416: make([]byte, 20), // jog
			0x0423: {1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0},
			0x0426: {10, 0, 30, 0},
			0x043A: le.AppendUint32(nil, uint32(c.perMM/10)),
			0x0440: {2, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0},
			0x0445: make([]byte, 4),
			0x0450: make([]byte, 4),
		}
	}
}

func (c *controller) powerCycle() {
	for _, b := range c.bays {
		b.settle()
		b.restore(MotorState{OffsetMM: b.CounterMM + b.OffsetMM})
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
	if c.rack && to == 0x50 {
		c.hung = true // the wrong style of addressing
		return
	}
	b := c.bays[to]
	if !c.rack && (to == 0x50 || to == 0x21) {
		b = c.bays[0x50]
		b.address = to
	}
	switch {
	case b == nil && to != 0x11:
	case id == 0x0005:
		c.reply(0x0006, to, 0, c.info(to))
	case id == 0x0060 && c.rack:
		state := byte(2)
		if c.bays[0x21+message[2]] != nil {
			state = 1
		}
		c.line.send([]byte{0x61, 0x00, message[2], state, 0x01, 0x11})
	case id == 0x0011 && !c.updating:
		c.updating = true
		c.update(50)
	case id == 0x0012:
		c.updating = false
	case id == 0x0492:
		c.unacknowledged = 0
	case id == 0x046B || id == 0x046C:
		c.suspended = id == 0x046B
	case b != nil && len(message) >= 8 && le.Uint16(message[6:]) == 1:
		c.handleLong(b, id, message[8:])
	case b != nil && len(message) == 6 && message[2] == 1:
		c.handleShort(b, id, message[3])
	}
}

// update sends status ten times a second until the firmware crashes, as a BSC's does.
func (c *controller) update(left int) {
	c.world.At(c.world.now+100*time.Millisecond, func() {
		if c.hung = c.hung || c.updating && left == 0; c.updating && !c.hung {
			for _, address := range []byte{0x21, 0x22, 0x23, 0x50} {
				if b := c.bays[address]; b != nil {
					c.reply(0x0481, b.address, 0, c.status(b))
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
	data[12], data[82] = 16, 1
	if c.rack && to == 0x11 {
		data[12], data[82] = 45, byte(len(c.bays))
	}
	copy(data[14:], "\x05\x01\x03\x00Simulated by thzlab")
	return data
}

func (c *controller) counts(b *bay) uint32 {
	mm, _ := b.counter(c.world.now)
	return uint32(int32(math.Round(mm * c.perMM)))
}

func (c *controller) bits(b *bay) uint32 {
	if c.quirks.JogBitsAtRest {
		return b.statusBits() | 0xC0
	}
	return b.statusBits()
}

func (c *controller) status(b *bay) []byte {
	return le.AppendUint32(append(le.AppendUint32([]byte{1, 0}, c.counts(b)), 0, 0, 0, 0), c.bits(b))
}

func (c *controller) mm(data []byte) float64 { return float64(int32(le.Uint32(data))) / c.perMM }

func (c *controller) handleLong(b *bay, id uint16, data []byte) {
	switch old, known := b.parameters[id]; {
	case known && len(data) == len(old):
		b.parameters[id] = slices.Clone(data)
	case len(data) != 4:
	case id == 0x0453:
		c.move(b, c.mm(data))
	case id == 0x0448:
		c.move(b, b.CounterMM+c.mm(data))
	case id == 0x0410 && !b.moving:
		b.OffsetMM, b.CounterMM = b.OffsetMM+b.CounterMM-c.mm(data), c.mm(data)
	}
}

func (c *controller) handleShort(b *bay, id uint16, param2 byte) {
	if data, known := b.parameters[id-1]; known {
		c.reply(id+1, b.address, 0, append([]byte{1, 0}, data...))
		return
	}
	switch id {
	case 0x0210:
		if b.Enabled = param2 == 1; !b.Enabled {
			b.settle()
		}
	case 0x0211:
		c.reply(0x0212, b.address, map[bool]byte{true: 1, false: 2}[b.Enabled], nil)
	case 0x0500:
		b.trigger = param2
	case 0x0501:
		c.reply(0x0502, b.address, b.trigger, nil)
	case 0x0411:
		c.reply(0x0412, b.address, 0, le.AppendUint32([]byte{1, 0}, c.counts(b)))
	case 0x0429:
		c.reply(0x042A, b.address, 0, le.AppendUint32([]byte{1, 0}, c.bits(b)))
	case 0x0480:
		data := c.status(b)
		if !c.quirks.ShortStatus {
			data = append(data, make([]byte, 14)...)
		}
		c.reply(0x0481, b.address, 0, data)
	case 0x0443:
		c.home(b)
	case 0x0453:
		c.move(b, c.mm(b.parameters[0x0450]))
	case 0x0448:
		c.move(b, b.CounterMM+c.mm(b.parameters[0x0445]))
	case 0x0457:
		c.move(b, b.CounterMM+1000*(3-2*float64(param2)))
	case 0x0465:
		if b.homing = false; param2 == 1 {
			b.settle()
		}
		b.brake(func(bool) { c.ended(b, 0x0466) })
	}
}

func (c *controller) profile(b *bay, speed []byte) instruments.Profile {
	return instruments.Profile{
		SpeedMMS:         max(float64(int32(le.Uint32(speed))), 1) / c.perMMS,
		AccelerationMMS2: max(float64(int32(le.Uint32(b.parameters[0x0413][4:]))), 1) / c.perMMS2,
	}
}

// limitsSet is false until the host has said how the switches are wired. Until then the reverse one reads as pressed.
func (b *bay) limitsSet() bool { return b.parameters[0x0423][0] == 2 && b.parameters[0x0423][2] == 2 }

func (c *controller) move(b *bay, toMM float64) {
	if !b.Enabled || toMM < b.CounterMM && !b.limitsSet() {
		return
	}
	profile, lag := c.profile(b, b.parameters[0x0413][8:]), c.moveLag+time.Duration(c.world.rand.Float64()*float64(c.moveLag))
	if b.trigger&0x8A == 0x8A && b.onTrigger != nil {
		c.world.At(c.world.now+lag, b.onTrigger)
	}
	done := func(atSwitch bool) { c.ended(b, map[bool]uint16{false: 0x0464, true: 0x0466}[atSwitch]) }
	overshoot := c.mm(b.parameters[0x043A])
	if b.homing = false; toMM >= b.CounterMM || overshoot <= 0 {
		b.goTo(toMM, profile, lag, done)
		return
	}
	b.goTo(toMM-overshoot, profile, lag, func(bool) { b.goTo(toMM, profile, 0, done) })
}

func (c *controller) home(b *bay) {
	if !b.Enabled || !b.limitsSet() {
		return
	}
	parameters := b.parameters[0x0440]
	profile, farMM := c.profile(b, parameters[4:]), -1000.0
	if parameters[0] != 2 || c.quirks.HomesForward {
		farMM = 1000
	}
	if c.quirks.HomeStalls {
		profile.SpeedMMS = 1e-6
	}
	b.Homed, b.homing = false, true
	b.goTo(b.CounterMM+farMM, profile, c.moveLag, func(bool) {
		if farMM > 0 || parameters[2] != 1 {
			return // it never meets the switch that it looks for
		}
		b.CounterMM = -c.mm(parameters[8:])
		b.OffsetMM = reverseSwitchMM - b.CounterMM
		b.goTo(0, profile, 0, func(bool) {
			b.Homed, b.homing = true, false
			c.ended(b, 0x0444)
		})
	})
}

func (c *controller) ended(b *bay, id uint16) {
	c.unacknowledged++
	switch {
	case c.hung, c.suspended, c.quirks.NoEndMessages, c.quirks.NeedsAcknowledgement && c.unacknowledged > 50:
	case id == 0x0444 || c.quirks.BareEndMessages:
		c.reply(id, b.address, 0, nil)
	default:
		c.reply(id, b.address, 0, c.status(b))
	}
}
