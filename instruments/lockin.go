package instruments

import (
	"context"
	"math"
	"strings"
	"time"
)

// LockIn is a lock-in amplifier that reads the magnitude R, or any other detector that gives volts.
type LockIn interface {
	Identity() string
	// Configure applies settings and reads them back.
	Configure(ctx context.Context, settings LockInSettings) error
	// Read takes one sample. Its flags cover the time since flags were last read.
	Read(ctx context.Context) (Sample, error)
}

// Adjustable is a LockIn whose range and time constant the bench may choose. Both lists increase.
type Adjustable interface {
	RangesV() []float64
	TimeConstantsMS() []float64
}

// Latched is a LockIn that remembers faults until it is asked, and has an input for the source's monitor.
type Latched interface {
	// Flags returns and clears the latched faults. It fails if the settings may have changed, by a power cut or by hand.
	Flags(ctx context.Context) (Flags, error)
	// Monitor reads the auxiliary input that the settings name.
	Monitor(ctx context.Context) (volts float64, err error)
}

// Buffered is a LockIn that stores evenly timed samples, which fly scans need.
type Buffered interface {
	Latched
	Buffer() Buffer
	// Arm empties the buffer. If triggered, an edge on the trigger input starts it; otherwise StartBuffer does.
	Arm(ctx context.Context, rateHz float64, triggered bool) error
	// StartBuffer returns the time that its command needs to reach the instrument.
	StartBuffer(ctx context.Context) (time.Duration, error)
	// Fetch appends the samples stored since the len(volts) already fetched. Storing goes on unless last is set.
	Fetch(ctx context.Context, volts []float64, last bool) ([]float64, error)
}

// Buffer describes a lock-in's store of samples.
type Buffer struct {
	Samples     int
	RatesHz     []float64 // increasing
	SampleBytes int       // on the link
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
	// Synchronous adds an average over one period of the chopping to the filter. The driver chooses it.
	Synchronous bool `json:"synchronous,omitempty" toml:"-"`
}

const (
	dbPerPole = 6
	maxPoles  = 4
	// MaxRipple is the largest share of a reading that may be ripple. Behind a logarithmic detector at 60 dB, it is 0.18 dB.
	MaxRipple = 0.003
)

// Poles is the number of first-order stages in the output filter.
func (s LockInSettings) Poles() int { return s.SlopeDB / dbPerPole }

// HasFilter reports whether there is a slope and a time constant, which the methods below need.
func (s LockInSettings) HasFilter() bool {
	return s.Poles() >= 1 && s.Poles() <= maxPoles && s.TimeConstantMS > 0 && (!s.Synchronous || s.ChopHz > 0)
}

func (s LockInSettings) timeConstantS() float64 { return s.TimeConstantMS / 1000 }

// averagedS is the time over which the synchronous filter averages.
func (s LockInSettings) averagedS() float64 {
	if !s.Synchronous {
		return 0
	}
	return 1 / s.ChopHz
}

// Settling is the time in which the output covers 99.9% of a step. Behind a logarithmic detector,
// the usual 99% would leave 15% of error in power after a step of 60 dB.
func (s LockInSettings) Settling() time.Duration {
	timeConstants := [maxPoles]float64{6.91, 9.23, 11.23, 13.06}[s.Poles()-1]
	return Seconds(timeConstants*s.timeConstantS() + s.averagedS())
}

// LagSeconds is the filter's delay of a slowly changing signal.
func (s LockInSettings) LagSeconds() float64 {
	return float64(s.Poles())*s.timeConstantS() + s.averagedS()/2
}

// SmearSeconds is the rms width of the filter's response to a flash.
func (s LockInSettings) SmearSeconds() float64 {
	return math.Hypot(s.timeConstantS()*math.Sqrt(float64(s.Poles())), s.averagedS()/math.Sqrt(12))
}

// NoiseBandwidthHz is the filter's equivalent noise bandwidth. With the synchronous filter it is an upper bound.
func (s LockInSettings) NoiseBandwidthHz() float64 {
	ofPoles := [maxPoles]float64{1.0 / 4, 1.0 / 8, 3.0 / 32, 5.0 / 64}[s.Poles()-1] / s.timeConstantS()
	return min(ofPoles, 1/(2*s.averagedS()))
}

// Ripple is the share of a reading that gets through the filter at twice the chopping frequency.
func (s LockInSettings) Ripple() float64 {
	if s.Synchronous {
		return 0
	}
	return math.Pow(math.Hypot(1, 2*math.Pi*2*s.ChopHz*s.timeConstantS()), -float64(s.Poles()))
}

// Sample is one reading of a lock-in.
type Sample struct {
	Volts    float64  `json:"volts"`
	RangeV   float64  `json:"range_v"`
	MonitorV float64  `json:"monitor_v,omitempty"`
	PhaseDeg *float64 `json:"phase_deg,omitempty"` // nil if the instrument gives none
	Flags    Flags    `json:"flags,omitempty"`
}

// Flags says what is wrong with a reading. The values are part of the run format.
type Flags uint8

// The lock-in sets the first two; the others go by a calibration.
const (
	Overload  Flags = 1 << iota
	Unlocked        // no reference
	BelowSpan       // cannot be told from a blocked beam
	AboveSpan       // saturated: brighter than the calibration can vouch for
)

func (f Flags) String() string {
	var names []string
	for bit, name := range []string{"overload", "reference unlocked", "at the floor", "saturated"} {
		if f&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}
