// Package twin joins the simulated instruments to the optical model: a whole bench behind the wire.
// Its truth comes from a seed and settings, which the code under test never reads.
package twin

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math/rand/v2"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/sim"
)

// Settings is a bench config's [twin] table. docs/twin.md explains each key.
type Settings struct {
	Seed    uint64  `toml:"seed"`
	PromptS float64 `toml:"prompt_s"`
	Stack   Stack   `toml:"stack"`
	// Illumination, if set, is the true beam, where that differs from what the bench config believes.
	Illumination *design.Illumination `toml:"illumination"`
	Axis         Axis                 `toml:"axis"`
	Source       Source               `toml:"source"`
	Detector     Detector             `toml:"detector"`
	Timing       sim.Timing           `toml:"timing"`
	Quirks       sim.Quirks           `toml:"quirks"`

	Faults        []sim.Fault `toml:"faults"`
	FaultsPerHour float64     `toml:"faults_per_hour"`
	FaultKinds    []string    `toml:"fault_kinds"` // for those; all kinds if empty
}

// Axis is how far the optical axis is from where the bench config puts it.
type Axis struct {
	ErrorMM  float64 `toml:"error_mm"`  // at most, in x and y and for each direction
	ErrorDeg float64 `toml:"error_deg"` // at most
	MirrorX  bool    `toml:"mirror_x"`  // the stage runs the other way
	MirrorY  bool    `toml:"mirror_y"`
}

// Source is how the source's power changes.
type Source struct {
	Drift        float64      `toml:"drift"` // amplitude of a sine, as a fraction
	DriftPeriodS float64      `toml:"drift_period_s"`
	Steps        []SourceStep `toml:"steps"`
}

// SourceStep multiplies the source's power from a time on.
type SourceStep struct {
	AtS    float64 `toml:"at_s"`
	Factor float64 `toml:"factor"`
}

const usualOpenBeamV = 0.05

// DefaultSettings is the twin of the built-in bench "sim".
func DefaultSettings() Settings {
	return Settings{
		Seed: 1, PromptS: 30,
		Stack:    Stack{Tolerance: 1},
		Source:   Source{DriftPeriodS: 1200},
		Detector: Detector{VoltsPerDB: 0.01107, OpenBeamDB: 68, CompressionDB: 66, Knee: "sum", Noise: 0.05, OpenBeamV: usualOpenBeamV},
		Timing:   sim.Timing{LatencyMS: 1, MoveLagMS: 1, StartLagMS: 2, JitterMS: 1, BacklashMM: 0.005},
		Quirks:   sim.SeenQuirks(),
	}
}

// Validate returns the first thing that is wrong with the settings. The stack is checked against a model when that is mounted.
func (s Settings) Validate() error {
	within := func(key string, value, low, high float64) error { return bench.Within("twin."+key, value, low, high) }
	const year, maxListed = 365 * 86400, 1000
	d, t, q := s.Detector, s.Timing, s.Quirks
	if n := max(len(s.Faults), len(s.FaultKinds), len(s.Source.Steps)); n > maxListed {
		return fmt.Errorf("twin.faults, fault_kinds and source.steps take %d entries each, not %d; shorten the list", maxListed, n)
	}
	errs := []error{
		within("prompt_s", s.PromptS, 0, 3600), within("faults_per_hour", s.FaultsPerHour, 0, 3600),
		within("stack.tolerance", s.Stack.Tolerance, 0, 10), within("stack.roughness_mm", s.Stack.RoughnessMM, 0, 1),
		within("stack.rotation_deg", s.Stack.RotationDeg, 0, 45), within("stack.ripple", s.Stack.Ripple, 0, 1),
		within("axis.error_mm", s.Axis.ErrorMM, 0, 20), within("axis.error_deg", s.Axis.ErrorDeg, 0, bench.MaxRotationDeg),
		within("source.drift", s.Source.Drift, 0, 0.9), within("source.drift_period_s", s.Source.DriftPeriodS, 1, year),
		within("detector.volts_per_db", d.VoltsPerDB, 1e-4, 0.1), within("detector.open_beam_db", d.OpenBeamDB, -20, 120),
		within("detector.compression_db", d.CompressionDB, 10, 200), within("detector.ripple_db", d.RippleDB, 0, 1.5),
		within("detector.open_beam_v", d.OpenBeamV, 1e-9, 100),
		within("detector.noise", d.Noise, 0, 1), within("detector.attenuator_error", d.AttenuatorError, -0.2, 0.2),
		within("timing.latency_ms", t.LatencyMS, 0, 100), within("timing.move_lag_ms", t.MoveLagMS, 0, 100),
		within("timing.start_lag_ms", t.StartLagMS, 0, 100), within("timing.jitter_ms", t.JitterMS, 0, 100),
		within("timing.backlash_mm", t.BacklashMM, 0, 1),
		within("quirks.hardware_type", float64(q.HardwareType), 0, 255), within("quirks.ends_off_counts", float64(q.EndsOffCounts), 0, 1e6),
		within("quirks.settling_ms", q.SettlingMS, 0, 1e4), within("quirks.false_rest", q.FalseRest, 0, 1),
		within("quirks.status_every_ms", q.StatusEveryMS, 0, 1e3), within("quirks.status_late_ms", q.StatusLateMS, 0, 1e3),
		within("quirks.homing_scatter_s", q.HomingScatterS, 0, 10), within("quirks.synthesizer_busy_s", q.SynthesizerBusyS, 0, 10),
	}
	if knees[d.Knee] == nil {
		errs = append(errs, fmt.Errorf("twin.detector.knee is %q; use sum, asinh, hard or wide", d.Knee))
	}
	if s.Illumination != nil {
		errs = append(errs, s.Illumination.Check())
	}
	for _, step := range s.Source.Steps {
		errs = append(errs, within("source.steps.at_s", step.AtS, 0, year), within("source.steps.factor", step.Factor, 0, 100))
	}
	for _, f := range s.Faults {
		errs = append(errs, sim.CheckFaultKind(f.Kind), within("faults.at_s", f.AtS, 0, year),
			within("faults.for_s", f.ForS, 0, year), within("faults.lost_mm", f.LostMM, 0, 50))
	}
	for _, kind := range s.FaultKinds {
		errs = append(errs, sim.CheckFaultKind(kind))
	}
	return cmp.Or(errs...)
}

// serial makes twins with another detector or axis other instruments, so that they share no calibration or alignment.
func (s Settings) serial() int {
	d := s.Detector // spelt out, as stored calibrations hold serials that were made from just these
	text := fmt.Sprintf("{%v %v %v %v %v %v %v} %v", d.VoltsPerDB, d.OpenBeamDB, d.CompressionDB, d.Knee, d.RippleDB, d.Noise, d.AttenuatorError, s.Axis)
	if d.OpenBeamV != usualOpenBeamV {
		text += fmt.Sprint(d.OpenBeamV)
	}
	if s.Axis != (Axis{}) {
		text += fmt.Sprint(s.Seed)
	}
	return int(crc32.ChecksumIEEE([]byte(text)) % 100000)
}

// Each part of the truth has its own random stream, so that changing one setting leaves the others' draws alone.
const (
	streamMisalignment = iota + 1
	streamRoughness
	streamRotation
	streamRipple
	streamAxis
	streamMonitor
)

func stream(seed, part uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, part)) }

func plusMinus(random *rand.Rand, limit float64) float64 { return limit * (2*random.Float64() - 1) }
