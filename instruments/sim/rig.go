package sim

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/transport"
)

// Timing is the delays and play that the host is not told of.
type Timing struct {
	LatencyMS  float64 `toml:"latency_ms"`   // of each link, each way
	MoveLagMS  float64 `toml:"move_lag_ms"`  // from a command to motion; up to twice this
	StartLagMS float64 `toml:"start_lag_ms"` // from a command or trigger to the buffer's first sample
	JitterMS   float64 `toml:"jitter_ms"`    // rms, on top of that, when a command starts the buffer
	BacklashMM float64 `toml:"backlash_mm"`
}

// powerOnMM is where the stages were left before the first command.
var powerOnMM = [...]float64{27.3, 14.6, 9.1}

// serialPrefix starts the serial number of every simulated lock-in.
const serialPrefix = "SIM"

// Simulated reports whether instruments are these simulators, however they were reached.
func Simulated(identity instruments.Identity) bool {
	return strings.Contains(identity.LockIn, "s/n"+serialPrefix)
}

// stageController is what faults need of any kind of controller.
type stageController interface {
	powerCycle()
	tripped(*Motor)
}

// Rig is the instruments that a bench config describes, wired to the ports that it names.
type Rig struct {
	*World
	Motors                  []*Motor // x, y and any z
	LockIn                  *LockIn
	Synthesizer, Oscillator *Synthesizer     // nil unless configured
	Lines                   map[string]*Line // by endpoint name
	// SourceOut is set while the source has dropped out.
	SourceOut bool
	// Injected, if set, is called after each fault.
	Injected func()

	quirks                Quirks
	stageController       stageController // of x
	lockInBridged         bool
	stageLine, lockInLine *Line
	adapters              map[string]*prologix
}

// Simulates fails for a bench with a driver that has no simulator here.
func Simulates(config bench.Config) error {
	stages := slices.Contains([]string{bench.APT, bench.GRBL, bench.Bridge}, config.Stages.Driver)
	lockIn := slices.Contains([]string{bench.SR830, bench.SR860, bench.Bridge}, config.LockIn.Driver)
	if !stages || !lockIn {
		return errors.New("the twin simulates only thzlab's own drivers; rehearse on the bench sim")
	}
	return nil
}

// NewRig builds instruments in their power-on state, with the stages far from home. The serial, below 100000, goes into their identities.
// The lock-in's Input must be set before time advances.
func NewRig(world *World, config bench.Config, timing Timing, quirks Quirks, serial int) *Rig {
	r := &Rig{World: world, quirks: quirks, Lines: map[string]*Line{}, adapters: map[string]*prologix{}}
	r.LockIn = &LockIn{world: world, quirks: quirks, serial: fmt.Sprintf("%s%05d", serialPrefix, serial), chopHz: config.LockIn.ChopHz,
		startLag: milliseconds(timing.StartLagMS), jitter: milliseconds(timing.JitterMS), filtered: world.now}
	r.LockIn.powerOn()
	if r.lockInBridged = config.LockIn.Driver == bench.Bridge; r.lockInBridged {
		r.lockInLine = r.addBridge(config.LockIn.Name(), config, timing)
		r.LockIn.setUpAsStated(config.LockIn.LockInSettings)
	} else if config.LockIn.Driver == bench.SR860 {
		r.lockInLine = r.attach(config.LockIn.Link, sr860{r.LockIn}, timing)
	} else {
		r.lockInLine = r.attach(config.LockIn.Link, r.LockIn, timing)
	}
	synthesizer := func(config *bench.Synthesizer, role string) *Synthesizer {
		if config == nil {
			return nil
		}
		s := &Synthesizer{serial: r.LockIn.serial + role, changes: r.LockIn.Sync, world: world, busyFor: instruments.Seconds(quirks.SynthesizerBusyS)}
		s.powerOn()
		r.attach(config.Link, s, timing)
		return s
	}
	r.Synthesizer, r.Oscillator = synthesizer(config.Source.Synthesizer, "S"), synthesizer(config.Source.Oscillator, "L")
	r.addStages(config, timing, serial)
	return r
}

func (r *Rig) attach(link bench.Link, device textDevice, timing Timing) *Line {
	name := link.Name()
	if r.Lines[name] == nil {
		r.Lines[name] = newLine(r.World, link.Resolved().Baud, timing.LatencyMS)
	}
	if link.GPIBAddress == nil {
		attachSerial(r.Lines[name], device)
		return r.Lines[name]
	}
	if r.adapters[name] == nil {
		r.adapters[name] = newPrologix(r.Lines[name], r.quirks)
	}
	r.adapters[name].devices[*link.GPIBAddress] = device
	return r.Lines[name]
}

func (r *Rig) addStages(config bench.Config, timing Timing, serial int) {
	const shortestMM, switchMM = 100, -0.1
	axes := config.Stages.Axes()
	r.Motors = make([]*Motor, len(axes))
	for i, axis := range axes {
		zeroMM := min(axis.MinMM, 0)
		r.Motors[i] = &Motor{world: r.World, travelMM: max(axis.MaxMM-zeroMM, shortestMM), switchMM: switchMM, zeroMM: zeroMM,
			backlashMM: timing.BacklashMM, changes: r.LockIn.Sync, LowestMM: math.Inf(1), HighestMM: math.Inf(-1)}
		r.Motors[i].restore(MotorState{OffsetMM: powerOnMM[i]})
	}
	switch config.Stages.Driver {
	case bench.Bridge:
		for _, axis := range axes {
			r.addBridge(axis.Name(), config, timing)
		}
		r.stageController = bridgeServer{r, config}
	case bench.GRBL:
		r.addGRBL(config.Stages, timing)
	default:
		r.addAPT(config.Stages, timing, serial)
	}
	r.stageLine = r.Lines[axes[0].Name()]
}

// motor is nil if the rig has no such axis.
func (r *Rig) motor(axis string) *Motor {
	for i, motor := range r.Motors {
		if bench.AxisIndex(i).String() == axis {
			return motor
		}
	}
	return nil
}

// MotorStates is where the stages will come to rest. One that is homing is left where it is.
func (r *Rig) MotorStates() []MotorState {
	states := make([]MotorState, len(r.Motors))
	for i, motor := range r.Motors {
		if states[i] = motor.MotorState; motor.homing {
			states[i].CounterMM, _ = motor.counter(r.now)
		}
	}
	return states
}

// Restore puts the stages back as an earlier command left them.
func (r *Rig) Restore(states []MotorState) {
	for i, motor := range r.Motors[:min(len(states), len(r.Motors))] {
		motor.restore(states[i])
	}
}

// Dial is the rig's transport.Dialer.
func (r *Rig) Dial(_ context.Context, e transport.Endpoint) (transport.Port, error) {
	line := r.Lines[e.Name()]
	if line == nil || line.unplugged {
		return nil, instruments.Fault(instruments.ErrLink, "there is no port "+e.Name()+"; check the cable")
	}
	if line.broken = false; line.opened != nil {
		line.opened()
	}
	return line, nil
}

// Idle is how long nothing will happen on any line, up to a limit.
func (r *Rig) Idle(limit time.Duration) time.Duration {
	next := r.next(r.now + limit)
	for _, line := range r.Lines {
		next = line.next(next)
	}
	return next - r.now
}

var _ instruments.Clock = (*World)(nil)
