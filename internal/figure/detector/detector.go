// Package detector plots a calibration, for its own figure and for reports.
package detector

import (
	"fmt"
	"math"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/internal/figure"
)

// Charts plots the steps, the curve and the residuals.
func Charts(c *calibrate.Calibration) figure.Row {
	if c.Detector.Proportional() {
		return figure.Row{proportionalChart(c)}
	}
	var levels, volts, residuals, curveLevels, curveVolts []float64
	for i, step := range c.Steps {
		levels, volts, residuals = append(levels, c.LevelDB(i)), append(volts, step.Volts), append(residuals, c.ResidualDB(i))
	}
	top, lowest := c.Steps[0].Volts, min(c.Curve.FloorDB-10, levels[len(levels)-1])
	for i := range 2001 {
		v := top * float64(i) / 2000
		if level := 10 * math.Log10(c.Curve.Power(v)); level >= lowest {
			curveLevels, curveVolts = append(curveLevels, level), append(curveVolts, v)
		}
	}
	title := titleOf(c, fmt.Sprintf("%.2f mV/dB", 1000*c.Curve.VoltsPerDB))
	const power = "power at the detector (dB from the open beam)"
	return figure.Row{
		figure.Chart{Title: title, XLabel: power, YLabel: "lock-in R (V)", Series: []figure.Series{
			{Name: "curve", X: curveLevels, Y: curveVolts},
			{Name: "attenuator steps", X: levels, Y: volts, Style: figure.Points},
			{Name: fmt.Sprintf("floor, %.1f dB", c.Curve.FloorDB), X: []float64{c.Curve.FloorDB, c.Curve.FloorDB},
				Y: []float64{0, top / 2}, Style: figure.Dashed},
		}},
		figure.Chart{Title: "Steps less the formula", XLabel: power, YLabel: "residual (dB)", Series: []figure.Series{
			{X: levels, Y: residuals, Style: figure.Points},
		}},
	}
}

func titleOf(c *calibrate.Calibration, figures string) string {
	if c.Simulated {
		figures += " (simulated)"
	}
	return fmt.Sprintf("Calibration %s: %s", c.ID, figures)
}

func proportionalChart(c *calibrate.Calibration) figure.Figure {
	const points = 500
	beam := c.Steps[0]
	var powers, millivolts []float64
	for i := range points + 1 {
		volts := c.Blocked.Volts + (beam.Volts-c.Blocked.Volts)*float64(i)/points
		power, _ := c.Power(volts, beam.MarkedDB)
		powers, millivolts = append(powers, power), append(millivolts, 1000*volts)
	}
	title := titleOf(c, string(c.Detector)+" response")
	return figure.Chart{Title: title, XLabel: "power (fraction of the open beam)", YLabel: "reading (mV)", Series: []figure.Series{
		{Name: "assumed response", X: powers, Y: millivolts},
		{Name: "blocked and open beam", X: []float64{0, 1}, Y: []float64{millivolts[0], millivolts[points]}, Style: figure.Points},
	}}
}
