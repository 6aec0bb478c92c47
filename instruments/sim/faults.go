package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

// Fault is something that goes wrong at a time.
type Fault struct {
	Kind   string  `toml:"kind"`
	AtS    float64 `toml:"at_s"`              // since the world began
	ForS   float64 `toml:"for_s,omitempty"`   // for faults that pass
	LostMM float64 `toml:"lost_mm,omitempty"` // for stalls
}

// StallZ is the one fault that needs a z stage.
const StallZ = "stall-z"

// FaultKinds lists the other faults that a rig can inject.
func FaultKinds() []string {
	return []string{
		"stage-cable", "stage-garble", "stage-late", "stage-power-cycle", "stall-x", "stall-y", "limit-switch",
		"lockin-cable", "lockin-garble", "lockin-late", "lockin-power-cycle", "lockin-knob",
		"overload", "reference-lost", "source-dropout", "synthesizer-power-cycle",
	}
}

// CheckFaultKind fails for a kind that FaultKinds does not list.
func CheckFaultKind(kind string) error {
	if kinds := append(FaultKinds(), StallZ); !slices.Contains(kinds, kind) {
		return fmt.Errorf("there is no fault %q; use one of %s", kind, strings.Join(kinds, ", "))
	}
	return nil
}

// RandomFault draws one of some kinds, with a length of 0.3 to 20 s and a loss of 0.5 to 3 mm.
func RandomFault(random *rand.Rand, kinds []string, atS float64) Fault {
	return Fault{kinds[random.IntN(len(kinds))], atS, 0.3 + 19.7*random.Float64()*random.Float64(), 0.5 + 2.5*random.Float64()}
}

// Schedule makes a fault happen at its time.
func (r *Rig) Schedule(f Fault) { r.At(instruments.Seconds(f.AtS), func() { r.Inject(f) }) }

// Inject makes a fault happen now.
func (r *Rig) Inject(f Fault) {
	if r.Injected != nil {
		defer r.Injected()
	}
	r.LockIn.Sync()
	length, line := instruments.Seconds(f.ForS), r.lockInLine
	if strings.HasPrefix(f.Kind, "stage-") {
		line = r.stageLine
	}
	switch f.Kind {
	case "stage-cable", "lockin-cable":
		line.broken, line.out = true, nil
		r.during(&line.unplugged, length)
	case "stage-garble", "lockin-garble":
		line.spoil = r.garble
	case "stage-late", "lockin-late":
		line.holdBack = length
	case "stage-power-cycle":
		r.stageController.powerCycle()
	case "stall-x", "stall-y", StallZ:
		if motor := r.motor(strings.TrimPrefix(f.Kind, "stall-")); motor != nil {
			motor.stall(f.LostMM)
		}
	case "limit-switch":
		r.tripSwitch()
	case "lockin-power-cycle", "lockin-knob":
		r.disturbLockIn(f.Kind == "lockin-knob")
	case "overload":
		r.during(&r.LockIn.overloaded, length)
	case "reference-lost":
		r.during(&r.LockIn.unlocked, length)
	case "source-dropout":
		r.during(&r.SourceOut, length)
	case "synthesizer-power-cycle":
		if r.Synthesizer != nil {
			r.Synthesizer.powerOn()
		}
	}
}

// disturbLockIn leaves one behind a bridge alone, as the six calls have no way to show it.
func (r *Rig) disturbLockIn(byHand bool) {
	const keyPressed, longTimeConstant = 0x40, 9
	switch l := r.LockIn; {
	case r.lockInBridged:
	case byHand:
		l.settings["OFLT"], l.esr = longTimeConstant, l.esr|keyPressed
	default:
		l.powerOn()
	}
}

func (r *Rig) during(state *bool, length time.Duration) {
	*state = true
	r.At(r.now+length, func() {
		r.LockIn.Sync()
		*state = false
	})
}

// garble changes, drops or adds one byte.
func (r *Rig) garble(reply []byte) []byte {
	i, noise := r.rand.IntN(len(reply)), byte(1+r.rand.IntN(255))
	switch r.rand.IntN(3) {
	case 0:
		reply[i] ^= noise
		return reply
	case 1:
		return slices.Delete(reply, i, i+1)
	}
	return slices.Insert(reply, i, noise)
}

// tripSwitch stops the x stage abruptly in its current or next move, as a loose switch cable does, and that loses steps.
func (r *Rig) tripSwitch() {
	motor := r.Motors[0]
	if !motor.moving || motor.homing {
		r.At(r.now+100*time.Millisecond, r.tripSwitch)
		return
	}
	motor.stall(0.2)
	motor.settle()
	r.stageController.tripped(motor)
}
