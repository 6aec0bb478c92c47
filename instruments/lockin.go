package instruments

import (
	"context"
	"strings"
	"time"
)

// LockIn is a lock-in amplifier that reads the magnitude R.
type LockIn interface {
	Identity() string
	// Configure applies settings and reads them back.
	Configure(ctx context.Context, settings LockInSettings) error
	// Read takes one sample. Its flags cover the time since flags were last read.
	Read(ctx context.Context) (Sample, error)
	// Flags returns and clears the latched faults. It fails if the settings may have changed, by a power cut or by hand.
	Flags(ctx context.Context) (Flags, error)
	// Monitor reads the auxiliary input that the settings name.
	Monitor(ctx context.Context) (volts float64, err error)
	Buffer
}

// Buffer is a lock-in's store of evenly timed samples.
type Buffer interface {
	// Arm empties the buffer. If triggered, an edge on the trigger input starts it; otherwise StartBuffer does.
	Arm(ctx context.Context, rateHz float64, triggered bool) error
	// StartBuffer returns the time that its command needs to reach the instrument.
	StartBuffer(ctx context.Context) (time.Duration, error)
	// Fetch appends the samples stored since the len(volts) already fetched. Storing goes on unless last is set.
	Fetch(ctx context.Context, volts []float64, last bool) ([]float64, error)
}

// LockInSettings is everything that is set on a lock-in.
type LockInSettings struct {
	TimeConstantMS float64 `json:"time_constant_ms" toml:"time_constant_ms"`
	SlopeDB        int     `json:"slope_db" toml:"slope_db"` // per octave: 6, 12, 18 or 24
	SensitivityV   float64 `json:"sensitivity_v" toml:"sensitivity_v"`
	AutoRange      bool    `json:"auto_range" toml:"auto_range"`
	Reserve        string  `json:"reserve" toml:"reserve"`     // high, normal or low-noise
	Reference      string  `json:"reference" toml:"reference"` // ttl, sine or internal
	ChopHz         float64 `json:"chop_hz" toml:"chop_hz"`
	MonitorInput   int     `json:"monitor_input" toml:"monitor_input"` // aux input 1 to 4; 0 for none
}

// Poles is the number of first-order stages in the output filter.
func (s LockInSettings) Poles() int { return s.SlopeDB / 6 }

// HasFilter reports whether there is a slope and a time constant, which the methods below need.
func (s LockInSettings) HasFilter() bool {
	return s.Poles() >= 1 && s.Poles() <= 4 && s.TimeConstantMS > 0
}

// Settling is the time in which the output covers 99.9% of a step. Behind a logarithmic detector,
// the usual 99% would leave 15% of error in power after a step of 60 dB.
func (s LockInSettings) Settling() time.Duration {
	return Seconds([...]float64{6.91, 9.23, 11.23, 13.06}[s.Poles()-1] * s.TimeConstantMS / 1000)
}

// LagSeconds is the filter's delay of a slowly changing signal.
func (s LockInSettings) LagSeconds() float64 { return float64(s.Poles()) * s.TimeConstantMS / 1000 }

// NoiseBandwidthHz is the filter's equivalent noise bandwidth.
func (s LockInSettings) NoiseBandwidthHz() float64 {
	return [...]float64{1.0 / 4, 1.0 / 8, 3.0 / 32, 5.0 / 64}[s.Poles()-1] / (s.TimeConstantMS / 1000)
}

// Sample is one reading of a lock-in.
type Sample struct {
	Volts    float64 `json:"volts"`
	RangeV   float64 `json:"range_v"`
	MonitorV float64 `json:"monitor_v,omitempty"`
	Flags    Flags   `json:"flags,omitempty"`
}

// Flags says what is wrong with a reading. The values are part of the run format.
type Flags uint8

// The lock-in sets the first two; calibration sets the others.
const (
	Overload  Flags = 1 << iota
	Unlocked        // no reference
	BelowSpan       // cannot be told from a blocked beam
	AboveSpan       // brighter than anything that was calibrated
)

func (f Flags) String() string {
	var names []string
	for bit, name := range []string{"overload", "reference unlocked", "at the floor", "above the calibrated span"} {
		if f&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}
