// Package calibrate turns a scan's raw volts into linear power in the design's coordinates:
// the detector's curve, source drift, the lag of fly scans, the optical axis, and resampling.
package calibrate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/version"
	"github.com/thzlab/thzlab/scan"
)

// Format is the version of the calibration and alignment files that this program writes.
const Format = 1

// Calibration maps volts to power. Power is a fraction of the open beam at the calibrated spot.
type Calibration struct {
	Format    int       `json:"format"`
	ID        string    `json:"id"`
	Created   time.Time `json:"created"`
	Simulated bool      `json:"simulated"`
	Conditions
	Spot    instruments.Point `json:"spot"` // in stage coordinates
	Steps   []Step            `json:"steps"`
	Blocked bench.Average     `json:"blocked"`
	Curve   Curve             `json:"curve,omitzero"` // of a logarithmic detector; a proportional one has just one step
}

// Conditions is what a calibration is tied to.
type Conditions struct {
	Instruments  instruments.Identity       `json:"instruments"`
	LockIn       instruments.LockInSettings `json:"lockin"`
	FrequencyGHz float64                    `json:"frequency_ghz"`
	Detector     instruments.ResponseKind   `json:"response,omitempty"`
}

// ConditionsOf is the conditions on a bench as it is now set.
func ConditionsOf(b *bench.Bench) Conditions {
	config := b.Config()
	return Conditions{b.Identity(), config.LockIn.LockInSettings, config.Source.FrequencyGHz, config.Receiver.Response}
}

// Step is the averaged reading at one position of the attenuator.
type Step struct {
	MarkedDB float64 `json:"marked_db"`
	ActualDB float64 `json:"actual_db"` // as measured by the user, or the marking
	bench.Average
}

// Load reads a calibration file.
func Load(path string) (*Calibration, error) {
	data, err := safefile.ReadAtMost(path, safefile.MaxSmallBytes)
	if err != nil {
		return nil, err
	}
	return Decode(path, data)
}

// Decode parses a calibration file. The name appears in errors.
func Decode(name string, data []byte) (*Calibration, error) {
	c := new(Calibration)
	if err := version.DecodeJSON(name, data, c, &c.Format, Format, c.validate); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Calibration) validate() error {
	switch {
	case len(c.Steps) == 0 || !c.LockIn.HasFilter():
		return errors.New("no steps or lock-in settings")
	case c.LockIn.MonitorInput != 0 && c.Steps[0].MonitorV <= 0:
		return errors.New("no reading of the monitor")
	case c.Detector.Proportional() && !(c.signalV(c.Steps[0].Volts) > 0):
		return errors.New("its open beam is no stronger than the blocked one")
	case c.Detector.Proportional():
		return nil
	case len(c.Steps) < minSteps:
		return errors.New("too few steps")
	}
	return c.Curve.validate()
}

// Encode returns the content of a calibration file.
func (c *Calibration) Encode() ([]byte, error) { return json.MarshalIndent(c, "", "  ") }

// Of returns the calibration kept in a scan folder, or nil if it has none.
func Of(folder *scan.Folder) (*Calibration, error) {
	c, err := Load(folder.Path(scan.CalibrationFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return c, err
}

// Check fails if the calibration does not hold under other conditions. The filter may differ, as it does not change the gain.
// So may the frequency if open-beam readings set the scale, as the detector only ever sees the intermediate frequency.
func (c *Calibration) Check(now Conditions, openBeam bool) error {
	differs := func(what string, was, is any) error {
		return fmt.Errorf("calibration %s was made with %s %v, not %v", c.ID, what, was, is)
	}
	was, is := c.LockIn, now.LockIn
	switch {
	case c.Instruments != now.Instruments:
		return differs("the instruments", c.Instruments, now.Instruments)
	case cmp.Or(c.Detector, instruments.Logarithmic) != cmp.Or(now.Detector, instruments.Logarithmic):
		return differs("receiver.response", cmp.Or(c.Detector, instruments.Logarithmic), now.Detector)
	case !openBeam && math.Abs(c.FrequencyGHz-now.FrequencyGHz) > 1e-6:
		return differs("frequency_ghz", c.FrequencyGHz, now.FrequencyGHz)
	case was.AutoRange != is.AutoRange:
		return differs("auto_range", was.AutoRange, is.AutoRange)
	case !is.AutoRange && was.SensitivityV != is.SensitivityV:
		return differs("sensitivity_v", was.SensitivityV, is.SensitivityV)
	case was.Reserve != is.Reserve:
		return differs("reserve", was.Reserve, is.Reserve)
	case was.Reference != is.Reference:
		return differs("reference", was.Reference, is.Reference)
	case was.ChopHz != is.ChopHz:
		return differs("chop_hz", was.ChopHz, is.ChopHz)
	case was.MonitorInput != is.MonitorInput:
		return differs("monitor_input", was.MonitorInput, is.MonitorInput)
	}
	return nil
}

// Power converts volts, read with the attenuator's knob at markedDB, and flags them if they lie outside the calibrated span.
// Above that the detector is saturated, and the power is NaN.
func (c *Calibration) Power(volts, markedDB float64) (float64, instruments.Flags) {
	return c.converter(markedDB).power(volts)
}

// ceilingV is the top of the calibrated span: the first step with its noise or, if that comes first, where compression
// has taken three quarters of the slope.
func (c *Calibration) ceilingV() float64 {
	const noises = 4
	return min(c.Steps[0].Volts+noises*c.Steps[0].NoiseV, c.Curve.compressedV(mostCompressed))
}

// response is the detector as calibrated, for the checks of a scan with a filter of its own.
func (c *Calibration) response(settings instruments.LockInSettings) instruments.Response {
	if c.Detector.Proportional() {
		response := instruments.Response{Kind: c.Detector, OffsetV: c.offsetV()}
		return response.WithNoise(c.Blocked.NoiseV * math.Sqrt(settings.NoiseBandwidthHz()/c.LockIn.NoiseBandwidthHz()))
	}
	// Where compression has halved the slope, the noise's margin above the first step would span several dB that no step has measured.
	compressedV := min(c.ceilingV(), max(c.Steps[0].Volts, c.Curve.compressedV(halfCompressed)))
	return instruments.Response{VoltsPerDB: c.Curve.VoltsPerDB, CeilingV: c.ceilingV(), CompressedV: compressedV}
}

// converter is a calibration at one position of the attenuator.
type converter struct {
	curve func(volts float64) float64
	gain  float64 // undoes the attenuator
	floor float64 // the low end of the span, as power
	topV  float64
}

func (c *Calibration) converter(markedDB float64) converter {
	if c.Detector.Proportional() {
		return c.proportionalConverter(markedDB)
	}
	actualDB := markedDB
	for _, step := range c.Steps {
		if step.MarkedDB == markedDB {
			actualDB = step.ActualDB
		}
	}
	last := c.Steps[len(c.Steps)-1]
	gain := fromDB(actualDB)
	return converter{c.Curve.Power, gain, gain * fromDB(max(c.Curve.FloorDB, -last.ActualDB)), c.ceilingV()}
}

func (c converter) unflagged(volts float64) float64 { return c.gain * c.curve(volts) }

func (c converter) power(volts float64) (float64, instruments.Flags) {
	power := c.unflagged(volts)
	switch {
	case power < c.floor:
		return power, instruments.BelowSpan
	case volts > c.topV:
		return math.NaN(), instruments.AboveSpan
	}
	return power, 0
}

// RelativeNoise is the standard deviation of one reading as a fraction of its power, well above the floor,
// behind the filter of the given settings.
func (c *Calibration) RelativeNoise(settings instruments.LockInSettings) float64 {
	if c.Detector.Proportional() {
		beam := c.Steps[0]
		return c.Detector.Exponent() * beam.NoiseV / c.signalV(beam.Volts) * math.Sqrt(settings.NoiseBandwidthHz()/c.LockIn.NoiseBandwidthHz())
	}
	var variance, steps float64
	for _, step := range c.Steps {
		if -step.ActualDB > c.Curve.FloorDB+10 {
			variance += step.NoiseV * step.NoiseV
			steps++
		}
	}
	variance *= settings.NoiseBandwidthHz() / c.LockIn.NoiseBandwidthHz() / max(steps, 1)
	return math.Sqrt(variance) / c.Curve.VoltsPerDB * math.Ln10 / 10
}

// monitorGain undoes the change of the source since the calibration.
func (c *Calibration) monitorGain(monitorV float64) float64 {
	if c.LockIn.MonitorInput == 0 || monitorV == 0 {
		return 1
	}
	return c.Steps[0].MonitorV / monitorV
}

func fromDB(db float64) float64  { return math.Exp(db * (math.Ln10 / 10)) }
func toDB(ratio float64) float64 { return 10 * math.Log10(ratio) }
