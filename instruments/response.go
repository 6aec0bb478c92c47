package instruments

import "math"

// ResponseKind says what a detector's volts are in proportion to.
type ResponseKind string

// The kinds of detector. The zero value is Logarithmic too.
const (
	Logarithmic ResponseKind = "log"       // dB above a floor
	Linear      ResponseKind = "linear"    // the power
	Amplitude   ResponseKind = "amplitude" // the field
)

// Proportional reports whether power goes as a power of the volts, so that it takes no attenuator to find the curve.
func (k ResponseKind) Proportional() bool { return k == Linear || k == Amplitude }

// Exponent is that power, for a proportional detector.
func (k ResponseKind) Exponent() float64 {
	if k == Amplitude {
		return 2
	}
	return 1
}

// SignalNoises is how many times its standard deviation a mean has to be to show a signal. The magnitude of pure noise gives 1.9.
const SignalNoises = 4

const (
	// floorNoises puts a proportional detector's floor at so many times the noise of its darkest readings.
	// Levels then scatter by the same few tenths of a dB near the floor as a logarithmic detector's do.
	floorNoises = 30
	// lowestFloorV stands in for a floor that is not known, or has no noise.
	lowestFloorV = 1e-15
)

// Response relates a detector's volts to the level of its signal. Every check of a reading goes through it.
// It sets thresholds only: results come from a calibration.
type Response struct {
	Kind       ResponseKind
	VoltsPerDB float64 // of a logarithmic detector
	// Of a proportional one: what it reads in the dark apart from noise, and the signal that counts as its floor.
	OffsetV, FloorV float64
	// CeilingV is the reading above which the detector counts as saturated. It is 0 if that is not known.
	CeilingV float64
	// CompressedV is the reading, no higher than that, above which a scan has more attenuation put in.
	CompressedV float64
}

// WithNoise sets a proportional detector's floor from the standard deviation of its readings in the dark.
func (r Response) WithNoise(noiseV float64) Response {
	r.FloorV = floorNoises * r.Kind.Exponent() * noiseV
	return r
}

// LevelDB is a reading in dB above the detector's floor. It is 0 without a signal.
func (r Response) LevelDB(volts float64) float64 {
	if !r.Kind.Proportional() {
		return volts / r.VoltsPerDB
	}
	return 10 * r.Kind.Exponent() * math.Log10(1+max(volts-r.OffsetV, 0)/max(r.FloorV, lowestFloorV))
}

// ScatterDB is the noise of a reading in dB.
func (r Response) ScatterDB(volts, noiseV float64) float64 {
	return r.LevelDB(volts+noiseV) - r.LevelDB(volts)
}

// Saturated reports whether a reading is above the ceiling.
func (r Response) Saturated(volts float64) bool { return r.CeilingV > 0 && volts > r.CeilingV }

// Compressed reports whether a reading is too near to the ceiling, or above it, to be kept in an image.
func (r Response) Compressed(volts float64) bool { return r.CompressedV > 0 && volts > r.CompressedV }
