package calibrate

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/optimize"
)

const (
	minSteps = 4
	// pinnedAboveDB is how far above the floor a step must be for the curve to be bent through it.
	pinnedAboveDB = 3
	// maxResidualDB is the largest misfit that a working logarithmic detector leaves.
	maxResidualDB = 2.5
)

// Curve is a logarithmic detector's response, with a soft floor and soft compression:
//
//	volts = hypot(BlockedV, VoltsPerDB * 10/Knee * log10(1 + (Q/floor)^Knee)),  Q = P / (1 + P/compression)
//
// A piecewise linear correction then takes it through the measured steps, so a detector need not have this very shape.
// Levels in dB are relative to the calibration's beam with no attenuation.
type Curve struct {
	VoltsPerDB    float64 `json:"volts_per_db"`
	FloorDB       float64 `json:"floor_db"`
	CompressionDB float64 `json:"compression_db"`
	Knee          float64 `json:"knee"`
	BlockedV      float64 `json:"blocked_v"`
	// The correction maps MeasuredV to ModelV. Both increase.
	MeasuredV []float64 `json:"measured_v"`
	ModelV    []float64 `json:"model_v"`
}

// modelVolts is the formula, before the correction.
func (c Curve) modelVolts(power float64) float64 {
	q := power / (1 + power/fromDB(c.CompressionDB))
	return math.Hypot(c.BlockedV, c.VoltsPerDB/c.Knee*toDB(1+math.Pow(q/fromDB(c.FloorDB), c.Knee)))
}

// The powers, in units of the compression's, at which a half and a quarter of the detector's slope is left.
const halfCompressed, mostCompressed = 1, 3

func (c Curve) compressedV(compressions float64) float64 {
	return c.modelVolts(compressions * fromDB(c.CompressionDB))
}

// modelPower is the inverse of modelVolts.
func (c Curve) modelPower(volts float64) float64 {
	if volts <= c.BlockedV {
		return 0
	}
	db := math.Sqrt(volts*volts-c.BlockedV*c.BlockedV) / c.VoltsPerDB
	q := fromDB(c.FloorDB) * math.Pow(fromDB(db*c.Knee)-1, 1/c.Knee)
	return q / (1 - q/fromDB(c.CompressionDB))
}

// Power is the power at the detector, relative to the calibration's beam. It never falls as volts rise.
func (c Curve) Power(volts float64) float64 {
	above, _ := slices.BinarySearch(c.MeasuredV, volts)
	switch last := len(c.MeasuredV) - 1; {
	case math.IsNaN(volts):
		return volts
	case above == 0:
		return 0
	case above > last: // along the formula, and at the plain slope from where that is too flat to invert
		modelV := c.ModelV[last] + volts - c.MeasuredV[last]
		trustedV := min(modelV, max(c.compressedV(mostCompressed), c.ModelV[last]))
		return c.modelPower(trustedV) * fromDB((modelV-trustedV)/c.VoltsPerDB)
	}
	part := (volts - c.MeasuredV[above-1]) / (c.MeasuredV[above] - c.MeasuredV[above-1])
	return c.modelPower(c.ModelV[above-1] + part*(c.ModelV[above]-c.ModelV[above-1]))
}

func (c Curve) validate() error {
	ok := c.VoltsPerDB > 0 && c.Knee > 0 && c.BlockedV >= 0 && len(c.MeasuredV) > 1 && len(c.MeasuredV) == len(c.ModelV)
	for i := 1; ok && i < len(c.MeasuredV); i++ {
		ok = c.MeasuredV[i] > c.MeasuredV[i-1] && c.ModelV[i] > c.ModelV[i-1]
	}
	if ok {
		top := c.modelPower(c.ModelV[len(c.ModelV)-1])
		ok = top > 0 && !math.IsInf(top, 0)
	}
	if !ok {
		return errors.New("its curve does not rise with power")
	}
	return nil
}

// LevelDB is the power that reached the detector in step i, allowing for the source's drift since the first.
func (c *Calibration) LevelDB(i int) float64 {
	return -c.Steps[i].ActualDB - toDB(c.monitorGain(c.Steps[i].MonitorV))
}

// ResidualDB is how far step i lies above the formula, before the correction takes the curve through it.
func (c *Calibration) ResidualDB(i int) float64 {
	if c.Detector.Proportional() {
		return 0
	}
	return (c.Steps[i].Volts - c.Curve.modelVolts(fromDB(c.LevelDB(i)))) / c.Curve.VoltsPerDB
}

// Fit sets the curve from the steps, which run from the least attenuation to the most, and the blocked reading.
func (c *Calibration) Fit() error {
	slope, usable := 0.0, 0
	for i, step := range c.Steps {
		if step.Volts > c.Blocked.Volts+5*c.Blocked.NoiseV {
			usable++
		}
		if i > 0 {
			slope = max(slope, (c.Steps[i-1].Volts-step.Volts)/(step.ActualDB-c.Steps[i-1].ActualDB))
		}
	}
	if len(c.Steps) < minSteps || usable < minSteps-1 || !(slope > 0) {
		return fmt.Errorf("only %d attenuator steps read above the blocked beam; check the source and align for more signal", usable)
	}
	if err := c.fitFormula(slope); err != nil {
		return err
	}
	c.Curve.MeasuredV, c.Curve.ModelV = []float64{c.Blocked.Volts}, []float64{c.Blocked.Volts}
	for i, step := range slices.Backward(c.Steps) {
		if residual := c.ResidualDB(i); math.Abs(residual) > maxResidualDB {
			return fmt.Errorf("the %g dB step lies %.1f dB off a logarithmic detector's curve; check the attenuator's steps and calibrate again",
				step.MarkedDB, residual)
		}
		if c.LevelDB(i) > c.Curve.FloorDB+pinnedAboveDB {
			c.Curve.MeasuredV = append(c.Curve.MeasuredV, step.Volts)
			c.Curve.ModelV = append(c.Curve.ModelV, c.Curve.modelVolts(fromDB(c.LevelDB(i))))
		}
	}
	if err := c.Curve.validate(); err != nil {
		return fmt.Errorf("the calibration failed, as %w; check the attenuator and calibrate again", err)
	}
	return nil
}

func (c *Calibration) fitFormula(slope float64) error {
	set := func(p []float64) {
		c.Curve = Curve{VoltsPerDB: slope * math.Exp(p[0]/50), FloorDB: p[1], CompressionDB: p[2], Knee: math.Exp(p[3] / 5), BlockedV: c.Blocked.Volts}
	}
	cost := func(p []float64) float64 {
		set(p)
		// Weak priors hold the knee and compression where no step reaches them.
		sum := 1e-4*p[3]*p[3] + 1e-6*(p[2]-20)*(p[2]-20)
		for i := range c.Steps {
			residual := c.ResidualDB(i) * c.Curve.VoltsPerDB / slope
			sum += residual * residual
		}
		return sum
	}
	best := []float64{0, c.LevelDB(1) - c.Steps[1].Volts/slope, 5, 0}
	for range 3 { // a fresh simplex gets out of a collapsed one
		result, err := optimize.Minimize(optimize.Problem{Func: cost}, best, nil, &optimize.NelderMead{SimplexSize: 1})
		if err != nil {
			return fmt.Errorf("the calibration's fit failed (%w); calibrate again", err)
		}
		best = result.X
	}
	set(best)
	return nil
}
