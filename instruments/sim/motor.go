package sim

import (
	"math"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

// overtravelMM is how far past its travel a stage meets the forward limit switch.
const overtravelMM = 0.5

// endlessMM is a move that only a switch or a command ends.
const endlessMM = 1000

// MotorState is what outlasts a command.
type MotorState struct {
	CounterMM float64 `json:"counter_mm"` // what the controller believes
	OffsetMM  float64 `json:"offset_mm"`  // the screw's true position less the counter
	Homed     bool    `json:"homed"`
	Enabled   bool    `json:"enabled"`
}

// Motor is a stage with no encoder.
type Motor struct {
	MotorState // CounterMM is where the current move ends
	// LowestMM and HighestMM are the extremes of the screw's true position while homed.
	LowestMM, HighestMM float64

	world      *World
	travelMM   float64
	switchMM   float64 // the reverse one, from home
	zeroMM     float64 // home, in the coordinates of a controller that does not count from it
	backlashMM float64
	changes    func() // called before the path changes

	move           instruments.Move // of the counter
	start, stopped time.Duration
	carriageMM     float64 // at the start of the move
	moving         bool
	homing         bool
	serial         int     // of the move, so that an event can tell that it is out of date
	stallMM        float64 // to be lost in the next move
}

func (m *Motor) restore(state MotorState) {
	m.MotorState, m.moving, m.homing = state, false, false
	m.move = instruments.Move{FromMM: m.CounterMM, ToMM: m.CounterMM, Profile: instruments.Profile{SpeedMMS: 1, AccelerationMMS2: 1}}
	m.carriageMM = m.CounterMM + m.OffsetMM
	m.serial++
}

func (m *Motor) counter(at time.Duration) (mm, velocity float64) {
	if !m.moving {
		return m.CounterMM, 0
	}
	return m.move.At((at - m.start).Seconds())
}

// counterSince is the counter a moment ago, as far back as the current or last move goes. It says whether that has changed since.
func (m *Motor) counterSince(at time.Duration) (mm float64, changed bool) {
	mm, _ = m.move.At((at - m.start).Seconds())
	return mm, m.moving || at < m.stopped
}

// CarriageMM is the true position at a time during the current move. The carriage has play on the screw.
func (m *Motor) CarriageMM(at time.Duration) float64 {
	screw, _ := m.counter(at)
	screw += m.OffsetMM
	return min(max(m.carriageMM, screw-m.backlashMM/2), screw+m.backlashMM/2)
}

// PlaceMM is CarriageMM in stage coordinates.
func (m *Motor) PlaceMM(at time.Duration) float64 { return m.zeroMM + m.CarriageMM(at) }

// Moving reports whether a move is under way.
func (m *Motor) Moving() bool { return m.moving }

// settle ends the current path where it is now.
func (m *Motor) settle() {
	m.changes()
	m.carriageMM = m.CarriageMM(m.world.now)
	m.CounterMM, _ = m.counter(m.world.now)
	if m.moving {
		m.moving, m.stopped = false, m.world.now
	}
	m.serial++
	if screw := m.CounterMM + m.OffsetMM; m.Homed {
		m.LowestMM, m.HighestMM = min(m.LowestMM, screw), max(m.HighestMM, screw)
	}
}

// follow takes a path that starts, or started, at a time. done is told whether a limit switch cut it short.
func (m *Motor) follow(move instruments.Move, start time.Duration, done func(atSwitch bool)) {
	m.move, m.start, m.moving, m.CounterMM = move, start, true, move.ToMM
	end := min(max(move.ToMM, m.switchMM-m.OffsetMM), m.travelMM+overtravelMM-m.OffsetMM)
	serial := m.serial
	const century = 3e9 // a speed near zero must not overflow the time
	m.world.At(start+instruments.Seconds(min(move.SecondsTo(end), century))+1, func() {
		if m.serial == serial {
			m.settle()
			m.CounterMM = end
			done(end != move.ToMM)
		}
	})
}

// brake stops along the profile, as the second half of a move that peaks now.
func (m *Motor) brake(done func(atSwitch bool)) {
	mm, velocity := m.counter(m.world.now)
	m.settle()
	if velocity == 0 {
		done(false)
		return
	}
	a := m.move.AccelerationMMS2
	reach := velocity * math.Abs(velocity) / (2 * a)
	move := instruments.Move{FromMM: mm - reach, ToMM: mm + reach, Profile: instruments.Profile{SpeedMMS: math.Abs(velocity), AccelerationMMS2: a}}
	m.follow(move, m.world.now-instruments.Seconds(math.Abs(velocity)/a), done)
}

// goTo brakes if need be, and moves after a delay.
func (m *Motor) goTo(toMM float64, profile instruments.Profile, delay time.Duration, done func(atSwitch bool)) {
	m.brake(func(bool) {
		m.slip(toMM - m.CounterMM)
		m.follow(instruments.Move{FromMM: m.CounterMM, ToMM: toMM, Profile: profile}, m.world.now+delay, done)
	})
}

// seekHome runs back to the switch, and from there to position 0, which lies offsetMM from it.
func (m *Motor) seekHome(profile instruments.Profile, offsetMM float64, delay time.Duration, done func()) {
	m.Homed, m.homing = false, true
	m.goTo(m.CounterMM-endlessMM, profile, delay, func(bool) {
		m.CounterMM = -offsetMM
		m.OffsetMM = m.switchMM - m.CounterMM
		m.goTo(0, profile, 0, func(bool) {
			m.Homed, m.homing = true, false
			done()
		})
	})
}

// powerCycle leaves the stage where it is, with its counter at 0.
func (m *Motor) powerCycle() {
	m.settle()
	m.restore(MotorState{OffsetMM: m.CounterMM + m.OffsetMM})
}

// stall loses steps in the current move or the next. The counter shows nothing.
func (m *Motor) stall(mm float64) {
	m.stallMM += mm
	if m.moving {
		m.changes()
		m.slip(m.move.ToMM - m.move.FromMM)
	}
}

func (m *Motor) slip(direction float64) {
	if m.homing || m.stallMM == 0 {
		return
	}
	screw, _ := m.counter(m.world.now)
	screw += m.OffsetMM
	m.OffsetMM += min(max(screw-math.Copysign(m.stallMM, direction), 0), m.travelMM) - screw
	m.stallMM = 0
}

func (m *Motor) statusBits() uint32 {
	screw, _ := m.counter(m.world.now)
	screw += m.OffsetMM
	bits := uint32(0x100) // motor connected
	for bit, set := range [...]bool{
		0: screw >= m.travelMM+overtravelMM-1e-6, 1: screw <= m.switchMM+1e-6,
		4: m.moving && m.move.ToMM > m.move.FromMM, 5: m.moving && m.move.ToMM < m.move.FromMM,
		9: m.homing, 10: m.Homed, 31: m.Enabled,
	} {
		if set {
			bits |= 1 << bit
		}
	}
	return bits
}
