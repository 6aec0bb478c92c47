package twin

import (
	"cmp"
	"math"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/sim"
)

// Detector is the attenuator and the detector, of the kind that the bench config names. Levels are in dB above the floor.
type Detector struct {
	VoltsPerDB      float64 `toml:"volts_per_db"` // as the lock-in sees it
	OpenBeamDB      float64 `toml:"open_beam_db"` // with no attenuation
	CompressionDB   float64 `toml:"compression_db"`
	Knee            string  `toml:"knee"`
	RippleDB        float64 `toml:"ripple_db"`
	Noise           float64 `toml:"noise"`            // of a reading, as a fraction of its power, at 3 ms and 24 dB/octave
	AttenuatorError float64 `toml:"attenuator_error"` // as a fraction of the marking
	OpenBeamV       float64 `toml:"open_beam_v"`      // of a proportional detector, with no attenuation
}

// knees give the natural logarithm of the detected level, for power in units of the floor.
var knees = map[string]func(power float64) float64{
	"sum":   math.Log1p,
	"asinh": func(p float64) float64 { return math.Asinh(p / 2) },
	"hard":  func(p float64) float64 { return math.Log(max(p, 1)) },
	"wide":  func(p float64) float64 { return math.Log1p(p + math.Sqrt(p)) },
}

const (
	dbPerNeper     = 10 / math.Ln10
	ripplePeriodDB = 12
)

// Curve returns a logarithmic detector's function from power, in units of the floor, to the lock-in's noiseless reading.
func (d Detector) Curve() func(power float64) float64 {
	knee, saturation := knees[d.Knee], math.Pow(10, d.CompressionDB/10)
	return func(power float64) float64 {
		db := dbPerNeper * knee(power/(1+power/saturation))
		if d.RippleDB != 0 {
			db += d.RippleDB * math.Sin(2*math.Pi*db/ripplePeriodDB)
		}
		return db * d.VoltsPerDB
	}
}

// wire connects the optics, through the detector, to the lock-in. Its filter thus comes after any logarithm.
func (t *Twin) wire() {
	d := t.settings.Detector
	stated := instruments.LockInSettings{TimeConstantMS: 3, SlopeDB: 24}
	noise := d.Noise / math.Sqrt(stated.NoiseBandwidthHz())
	curve, density, relative := d.Curve(), noise*dbPerNeper*d.VoltsPerDB, 0.0
	if kind := t.config.Receiver.Response; kind.Proportional() {
		root := 1 / kind.Exponent()
		floorV := d.OpenBeamV * math.Pow(10, -root*d.OpenBeamDB/10)
		curve, density, relative = func(power float64) float64 { return floorV * math.Pow(power, root) }, root*noise*floorV, root*noise
	}
	monitorNoise := stream(t.settings.Seed+uint64(t.Elapsed()), streamMonitor)
	t.LockIn.Input = sim.Input{
		Noise: density, QuadratureNoise: density, RelativeNoise: relative,
		Volts: func(at time.Duration) float64 {
			if t.state.Blocked {
				return 0
			}
			probe := instruments.Point{XMM: t.Motors[0].PlaceMM(at), YMM: t.Motors[1].PlaceMM(at)}
			return curve(t.receiverGain * t.sourcePower(at) * t.filterPass() * t.intensity(probe))
		},
		Aux: func(input int, at time.Duration) float64 {
			if input != t.config.LockIn.MonitorInput {
				return 0
			}
			return t.sourcePower(at) * (1 + 0.002*monitorNoise.NormFloat64())
		},
	}
}

// frequenciesGHz returns the source's and the local oscillator's after their multipliers.
func (t *Twin) frequenciesGHz() (source, oscillator float64) {
	config := t.config.Source
	source = cmp.Or(t.state.TunedGHz, config.FrequencyGHz)
	oscillator = source - config.IntermediateGHz
	if t.Synthesizer != nil {
		source = t.Synthesizer.State.FrequencyHz / 1e9 * config.Multiplier
	}
	if t.Oscillator != nil {
		oscillator = t.Oscillator.State.FrequencyHz / 1e9 * config.Multiplier
	}
	return source, oscillator
}

// sourcePower is 1 as configured.
func (t *Twin) sourcePower(at time.Duration) float64 {
	s, power := t.settings.Source, 1.0
	if t.SourceOut || t.Synthesizer != nil && !t.Synthesizer.State.On {
		return 0
	}
	if s.Drift != 0 {
		power += s.Drift * math.Sin(2*math.Pi*at.Seconds()/s.DriftPeriodS)
	}
	for _, step := range s.Steps {
		if at.Seconds() >= step.AtS {
			power *= step.Factor
		}
	}
	if t.Synthesizer != nil {
		power *= math.Pow(10, (t.Synthesizer.State.PowerDBm-*t.config.Source.Synthesizer.PowerDBm)/10)
	}
	if ghz, _ := t.frequenciesGHz(); ghz != t.config.Source.FrequencyGHz { // a multiplier chain's output is far from flat across its band
		power *= 1 - 0.4*math.Pow(math.Sin((ghz-t.config.Source.FrequencyGHz)/9), 2)
	}
	return power
}

// filterPass is the share of the mixer's output that gets through three poles of ±10 MHz about the intermediate frequency.
func (t *Twin) filterPass() float64 {
	switch {
	case t.Oscillator == nil && t.config.Receiver.Response == instruments.Linear: // it has no mixer
		return 1
	case t.Oscillator != nil && !t.Oscillator.State.On:
		return 0
	}
	source, oscillator := t.frequenciesGHz()
	detuning := (math.Abs(source-oscillator) - math.Abs(t.config.Source.IntermediateGHz)) / 0.010
	cube := detuning * detuning * detuning
	return 1 / (1 + cube*cube)
}
