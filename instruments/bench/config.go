package bench

import (
	"cmp"
	"math"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/transport"
)

// MaxRotationDeg is the largest angle between the design's axes and the stages'.
const MaxRotationDeg = 10

// Config describes a bench. The built-in config "paper" explains each key.
type Config struct {
	SerialLibrary string   `toml:"serial_library"`
	Stages        Stages   `toml:"stages"`
	LockIn        LockIn   `toml:"lockin"`
	Source        Source   `toml:"source"`
	Receiver      Receiver `toml:"receiver"`
	Origin        Origin   `toml:"origin"`
	Scan          Scan     `toml:"scan"`
}

// Stages is the axes and their controller.
type Stages struct {
	Driver string `toml:"driver"`
	transport.Endpoint
	Controller  string `toml:"controller"`
	AcceptModel string `toml:"accept_model,omitempty"`
	Acknowledge bool   `toml:"acknowledge"`
	TriggerMode int    `toml:"trigger_mode"`
	instruments.Profile
	HomeSpeedMMS    float64           `toml:"home_speed_mm_s"`
	HomeToleranceMM float64           `toml:"home_tolerance_mm"`
	HomeFirst       string            `toml:"home_first"`
	PathClear       bool              `toml:"path_clear"`
	Park            instruments.Point `toml:"park"`
	X               Axis              `toml:"x"`
	Y               Axis              `toml:"y"`
	Z               *ZAxis            `toml:"z,omitempty"`
	KeepOut         []Box             `toml:"keep_out,omitempty"`
}

// Axis is one stage. It has an endpoint of its own only if it has a controller of its own.
type Axis struct {
	transport.Endpoint
	Bay   int     `toml:"bay"`
	MinMM float64 `toml:"min_mm"`
	MaxMM float64 `toml:"max_mm"`
}

// Link is where an instrument that speaks text is: on a port, or behind the Prologix adapter on that port.
type Link struct {
	transport.Endpoint
	GPIBAddress *int `toml:"gpib_address,omitempty"`
}

// LockIn is the lock-in's link and settings.
type LockIn struct {
	Driver string `toml:"driver"`
	Link
	instruments.LockInSettings
}

// Source is the multiplier chain and the mixer, with their synthesizers if those are under control.
type Source struct {
	FrequencyGHz    float64      `toml:"frequency_ghz"`
	Multiplier      float64      `toml:"multiplier"`
	IntermediateGHz float64      `toml:"intermediate_ghz"`
	Synthesizer     *Synthesizer `toml:"synthesizer,omitempty"`
	Oscillator      *Synthesizer `toml:"oscillator,omitempty"`
}

// Synthesizer drives a multiplier. Its limits come from that multiplier's data sheet and have no default.
type Synthesizer struct {
	Link
	PowerDBm    *float64 `toml:"power_dbm"`
	MaxPowerDBm *float64 `toml:"max_power_dbm"`
	MinGHz      float64  `toml:"min_ghz"`
	MaxGHz      float64  `toml:"max_ghz"`
}

// Receiver is the attenuator and the detector.
type Receiver struct {
	Response      instruments.ResponseKind `toml:"response"`
	AttenuationDB float64                  `toml:"attenuation_db"`
	StepsDB       []float64                `toml:"steps_db"`     // actual attenuation at the markings 0, 10, 20...
	VoltsPerDB    float64                  `toml:"volts_per_db"` // nominal; it sets the thresholds of checks, never a result
}

// Nominal is the detector's response as the config states it.
func (r Receiver) Nominal() instruments.Response {
	return instruments.Response{Kind: r.Response, VoltsPerDB: r.VoltsPerDB}
}

// MarkingDB is the distance between the markings of the attenuator's knob.
const MarkingDB = 10

// MaxMarkingDB is the knob's last marking.
func (r Receiver) MaxMarkingDB() float64 { return float64(MarkingDB * (len(r.StepsDB) - 1)) }

// Origin is where the design's coordinates lie on the stages, for each way of mounting the assembly.
type Origin struct {
	Forward  instruments.Frame `toml:"forward"`
	Backward instruments.Frame `toml:"backward"`
	// TargetHoleMM is the side of the holes in the alignment target that has been printed. 0 is the one that suits the wavelength and the probe.
	TargetHoleMM float64 `toml:"target_hole_mm,omitempty"`
}

// Frame returns the frame of a direction.
func (o Origin) Frame(direction string) instruments.Frame {
	if direction == instruments.Backward {
		return o.Backward
	}
	return o.Forward
}

// Scan holds the choices that scans share.
type Scan struct {
	BlurSteps   float64 `toml:"blur_steps"`
	CheckEveryS float64 `toml:"check_every_s"`
	PatienceS   float64 `toml:"patience_s"`
	OpenBeam    *bool   `toml:"open_beam,omitempty"` // nil leaves it to ReadsOpenBeam
}

// ReadsOpenBeam reports whether each scan is to read the open beam before and after. By default it does if there is no monitor.
func (c Config) ReadsOpenBeam() bool {
	if c.Scan.OpenBeam != nil {
		return *c.Scan.OpenBeam
	}
	return c.LockIn.MonitorInput == 0
}

// DefaultConfig is the base that a file is decoded onto. Places that no default could make safe are NaN, so they are required.
func DefaultConfig() Config {
	nan := math.NaN()
	return Config{
		SerialLibrary: transport.Bugst,
		Stages: Stages{
			Driver: APT, Controller: "bsc20x", Profile: instruments.Profile{SpeedMMS: 10, AccelerationMMS2: 10},
			HomeSpeedMMS: 1, HomeToleranceMM: 0.03, HomeFirst: "x", Park: instruments.Point{XMM: nan, YMM: nan},
			X: Axis{Bay: 1, MaxMM: 100}, Y: Axis{Bay: 2, MaxMM: 100},
		},
		LockIn: LockIn{Driver: SR830, LockInSettings: instruments.LockInSettings{
			TimeConstantMS: 3, SlopeDB: 24, SensitivityV: 1, Reserve: "normal", Reference: "ttl", ChopHz: 1000,
		}},
		Source:   Source{FrequencyGHz: 400, Multiplier: 36, IntermediateGHz: 1},
		Receiver: Receiver{Response: instruments.Logarithmic, StepsDB: []float64{0, 10, 20, 30, 40, 50, 60, 70}, VoltsPerDB: 0.01125},
		Origin:   Origin{Forward: instruments.Frame{XMM: nan, YMM: nan}, Backward: instruments.Frame{XMM: nan, YMM: nan, MirrorX: true}},
		Scan:     Scan{BlurSteps: 0.1, CheckEveryS: 180, PatienceS: 600},
	}
}

// Axes returns x, y and any z, with their endpoints filled in.
func (s Stages) Axes() []Axis {
	axes := []Axis{s.X, s.Y}
	if s.Z != nil {
		axes = append(axes, s.Z.Axis)
	}
	driver, _ := stageDrivers.find(s.Driver) // Validate reports an unknown one
	for i := range axes {
		if axes[i].Name() == "" {
			axes[i].Endpoint = s.Endpoint
		}
		axes[i].Baud = cmp.Or(axes[i].Baud, driver.Baud)
	}
	return axes
}

// Resolved returns the endpoint with its baud rate: by default, the instrument's or the adapter's own default.
func (l Link) Resolved() transport.Endpoint {
	const adapterBaud, instrumentBaud = 115200, 9600
	if l.GPIBAddress != nil {
		l.Baud = cmp.Or(l.Baud, adapterBaud)
	}
	l.Baud = cmp.Or(l.Baud, instrumentBaud)
	return l.Endpoint
}

var synthesizerKeys = [2]string{"source.synthesizer", "source.oscillator"}

func (s Source) synthesizers() [2]*Synthesizer { return [2]*Synthesizer{s.Synthesizer, s.Oscillator} }

// driveGHz is the frequency of the source's synthesizer and of the local oscillator's.
func (s Source) driveGHz() [2]float64 {
	return [2]float64{s.FrequencyGHz / s.Multiplier, (s.FrequencyGHz - s.IntermediateGHz) / s.Multiplier}
}
