package compare

import (
	"fmt"

	"github.com/thzlab/thzlab/design"
)

// The results in words and rows of text, headings first, for the terminal and the report alike.
// They leave out each score's own range: a stack that passes may lie outside one, and a stack that fails within all.

// Table lists the scores of each image, or a classifier's decisions.
func (r *Result) Table() [][]string {
	if r.Decisions != nil {
		return r.decisionsTable()
	}
	rows := [][]string{{"object", "direction", "against", "PCC", "NMSE", "SSIM", "PSNR (dB)"}}
	for _, i := range r.Images {
		direction := string(i.Direction)
		if i.ZMM != 0 {
			direction += fmt.Sprintf(", z = %g mm", i.ZMM)
		}
		if i.AtFloor {
			direction += ", at the floor"
		}
		rows = append(rows,
			[]string{i.Object, direction, "simulation", fmt.Sprintf("%.4f ± %.4f", i.PCCSimulation, i.PCCNoise),
				fmt.Sprintf("%.2e", i.NMSESimulation), fmt.Sprintf("%.3f", i.SSIMSimulation), fmt.Sprintf("%.1f", i.PSNRSimulation)},
			[]string{"", "", "object", fmt.Sprintf("%.4f", i.PCCObject),
				fmt.Sprintf("%.2e", i.NMSEObject), fmt.Sprintf("%.3f", i.SSIMObject), fmt.Sprintf("%.1f", i.PSNRObject)})
	}
	return rows
}

// Basis says what the verdict takes for a correctly built stack, and how its layers were simulated.
func (r *Result) Basis() string {
	built := "A correctly built stack has no error of assembly, as the design allows none."
	if r.LateralToleranceMM > 0 || r.AxialToleranceMM > 0 {
		built = fmt.Sprintf("A correctly built stack has each layer within ±%.2g mm in x and y, and each gap within ±%.2g mm.",
			r.LateralToleranceMM, r.AxialToleranceMM)
	}
	if r.Layers == design.Thin {
		return built + " Its layers were simulated as thin sheets, which leaves out the height of a printed relief."
	}
	return built + " Its layers were simulated as solid, with the height of their relief."
}

func (r Ratio) String() string {
	measured := fmt.Sprintf("%.3g ± %.2g (noise) ± %.2g (calibration)", r.Measured, r.Noise, r.Systematic)
	switch r.Bound {
	case "lower":
		measured = fmt.Sprintf("at least %.3g, as backward is at the detector's floor", r.Measured)
	case "unknown":
		measured = "unknown, as each direction has a scan at the detector's floor"
	case "upper":
		measured = fmt.Sprintf("at most %.3g, as forward is at the detector's floor", r.Measured)
	}
	return fmt.Sprintf("Forward/backward power at %.4g mm: %s; a flawless stack gives %.3g.", r.WavelengthMM, measured, r.Simulated)
}

// Table lists the estimates with one standard deviation. It is empty if the scans are not explained.
func (r *Diagnosis) Table() (rows [][]string) {
	if !r.Explained {
		return nil
	}
	u := r.Uncertainty
	value := func(v, deviation float64) string { return fmt.Sprintf("%+.3f ± %.3f", v, max(deviation, 0.001)) }
	pair := func(name string, v, deviations []float64) {
		if v != nil {
			rows = append(rows, []string{name, value(v[0], deviations[0]), value(v[1], deviations[1])})
		}
	}
	rows = [][]string{{"fitted", "value, or x", "y"}}
	for i, x := range r.ShiftXMM {
		pair(fmt.Sprintf("shift of layer %d (mm)", i+1), []float64{x, r.ShiftYMM[i]}, []float64{u.ShiftXMM[i], u.ShiftYMM[i]})
	}
	for i, gap := range r.GapErrorMM {
		rows = append(rows, []string{"gap error, " + gapName(i, len(r.ShiftXMM)) + " (mm)", value(gap, u.GapErrorMM[i]), ""})
	}
	rows = append(rows, []string{"index", value(*r.Index, *u.Index)[1:], ""}, []string{"extinction", value(*r.Extinction, *u.Extinction)[1:], ""})
	pair("forward origin (mm)", r.ForwardOriginMM, u.ForwardOriginMM)
	pair("backward origin (mm)", r.BackwardOriginMM, u.BackwardOriginMM)
	pair("beam tilt (deg)", r.TiltDeg, u.TiltDeg)
	return append(rows, []string{"beam curvature (1/m)", value(*r.CurvaturePerM, *u.CurvaturePerM), ""})
}

// FitTable lists how well each scan is fitted.
func (r *Diagnosis) FitTable() [][]string {
	rows := [][]string{{"scan", "misfit", "from noise", "limit"}}
	for _, fit := range r.Fits {
		rows = append(rows, []string{fit.Scan, fmt.Sprintf("%.3f", fit.Misfit), fmt.Sprintf("%.3f", fit.Noise), fmt.Sprintf("%.3f", fit.Limit)})
	}
	for _, name := range r.Ignored {
		rows = append(rows, []string{name, "too weak or too small to use", "", ""})
	}
	return rows
}
