package sim

import "math"

// maxUnacknowledged is how many status messages a controller sends without a keep-alive, if it wants one.
const maxUnacknowledged = 50

// Status bits that quirks change.
const (
	movingBits = 0x30
	jogBits    = 0xC0
	enabledBit = 1 << 31
)

func (c *controller) offCounts() int {
	if c.quirks.EndsOffCounts == 0 {
		return 0
	}
	return c.world.rand.IntN(2*c.quirks.EndsOffCounts+1) - c.quirks.EndsOffCounts
}

func (c *controller) toCounts(mm float64) uint32 { return uint32(int32(math.Round(mm * c.perMM))) }

// counts is the position counter.
func (c *controller) counts(b *bay) uint32 {
	mm, _ := b.counter(c.world.now)
	switch {
	case b.homing && c.quirks.FrozenWhileHoming:
		return b.homingFrom
	case b.moving:
		return c.toCounts(mm)
	case c.world.now < b.settled:
		return c.toCounts(mm) + uint32(c.offCounts())
	}
	return c.toCounts(mm) + uint32(b.offCounts)
}

func (c *controller) bits(b *bay) uint32 {
	bits := b.statusBits()
	if c.quirks.JogBitsAtRest {
		bits |= jogBits
	}
	if c.quirks.NeverEnabled {
		bits &^= enabledBit
	}
	if b.moving && c.world.rand.Float64() < c.quirks.FalseRest {
		bits &^= movingBits
	}
	return bits
}

func (c *controller) status(b *bay) []byte {
	return le.AppendUint32(append(le.AppendUint32([]byte{1, 0}, c.counts(b)), 0, 0, 0, 0), c.bits(b))
}

// answerPoll replies to a request for the status.
func (c *controller) answerPoll(b *bay, replyID uint16) {
	if c.quirks.MutesPolls {
		if c.unacknowledged++; c.unacknowledged > maxUnacknowledged {
			return
		}
	}
	data := c.status(b)
	if every := milliseconds(c.quirks.StatusEveryMS); every > 0 && (!b.homing || !c.quirks.FrozenWhileHoming) {
		if mm, changed := b.counterSince(c.world.now.Truncate(every)); changed {
			le.PutUint32(data[2:], c.toCounts(mm))
		}
	}
	if !c.quirks.ShortStatus && !c.servo {
		data = append(data, make([]byte, 14)...)
	}
	c.line.holdBack += milliseconds(c.quirks.StatusLateMS * c.world.rand.Float64())
	c.reply(replyID, b.address, 0, data)
}
