package calibrate

import (
	"fmt"
	"math"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/scan"
)

// A detector whose volts go as the power or the field has no curve to find. The blocked beam gives its zero, and the open beam its scale.

// floorNoises is the signal, in standard deviations of the blocked beam, below which a reading cannot be told from that.
const floorNoises = 3

// offsetV is what the detector reads with the beam blocked, unless that is only the magnitude of its noise.
func (c *Calibration) offsetV() float64 {
	if math.Abs(c.Blocked.Volts) > instruments.SignalNoises*c.Blocked.NoiseV {
		return c.Blocked.Volts
	}
	return 0
}

// signalV takes the blocked beam out of a reading: an offset by subtraction, and noise, which adds in quadrature, in quadrature.
func (c *Calibration) signalV(volts float64) float64 {
	if offsetV := c.offsetV(); offsetV != 0 {
		return max(volts-offsetV, 0)
	}
	volts = max(volts, 0)
	return math.Sqrt(max(volts*volts-c.Blocked.Volts*c.Blocked.Volts, 0))
}

func (c *Calibration) proportionalConverter(markedDB float64) converter {
	beam, exponent := c.Steps[0], c.Detector.Exponent()
	beamV, gain := c.signalV(beam.Volts), fromDB(markedDB-beam.MarkedDB)
	curve := func(volts float64) float64 { return math.Pow(c.signalV(volts)/beamV, exponent) }
	return converter{curve, gain, gain * math.Pow(floorNoises*c.Blocked.NoiseV/beamV, exponent), math.Inf(1)}
}

// FloorDB is the low end of the calibrated span, from the open beam.
func (c *Calibration) FloorDB() float64 {
	const lowestDB = -300 // for a detector without noise
	if !c.Detector.Proportional() {
		return c.Curve.FloorDB
	}
	return max(toDB(c.converter(c.Steps[0].MarkedDB).floor), lowestDB)
}

// Finding says in a line what the calibration found.
func (c *Calibration) Finding() string {
	if c.Detector.Proportional() {
		return fmt.Sprintf("%s response; the open beam reads %.4g V, and the floor is at %.1f dB from it", c.Detector, c.Steps[0].Volts, c.FloorDB())
	}
	return fmt.Sprintf("%.2f mV/dB; floor at %.1f dB and compression at %+.1f dB from the open beam",
		1000*c.Curve.VoltsPerDB, c.Curve.FloorDB, c.Curve.CompressionDB)
}

// unscaled stands in for the calibration of a scan that has none: 1 V is a power of 1, with the monitor at 1 V.
// It is nil for a logarithmic detector, whose volts say nothing without one.
func unscaled(h scan.Header) *Calibration {
	if !h.Response.Proportional() {
		return nil
	}
	unit := Step{MarkedDB: h.AttenuationDB, Average: bench.Average{Volts: 1, MonitorV: 1}}
	return &Calibration{Conditions: Conditions{LockIn: h.LockIn, Detector: h.Response}, Steps: []Step{unit}}
}

// runProportional takes the blocked beam, and then the open beam again, which shows that it is unblocked and steady.
func (p procedure) runProportional() (err error) {
	if p.Blocked, err = p.insist(blockPrompt, p.doubtBlocked); err != nil {
		return err
	}
	beam, err := p.insist(unblockPrompt, p.steady(p.doubtWorking))
	if err != nil {
		return err
	}
	p.Steps = []Step{{p.config.Receiver.AttenuationDB, p.config.Receiver.AttenuationDB, beam}}
	return p.validate()
}
