package compare

import "fmt"

// The results in words and rows of text, headings first, for the terminal and the report alike.

// Table lists the scores of each image, or a classifier's decisions.
func (r *Result) Table() [][]string {
	if r.Decisions != nil {
		return r.decisionsTable()
	}
	rows := [][]string{{"object", "direction", "against", "PCC", "good stacks", "distance", "NMSE", "SSIM", "PSNR (dB)"}}
	for _, i := range r.Images {
		distance := fmt.Sprintf("%.2f", i.Distance)
		if i.AtFloor {
			distance = "at the floor"
		}
		rows = append(rows,
			[]string{i.Object, string(i.Direction), "simulation", fmt.Sprintf("%.4f ± %.4f", i.PCCSimulation, i.PCCNoise),
				fmt.Sprintf("%.2f to %.2f", i.PCCEnvelope.Low, i.PCCEnvelope.High), distance,
				fmt.Sprintf("%.2e", i.NMSESimulation), fmt.Sprintf("%.3f", i.SSIMSimulation), fmt.Sprintf("%.1f", i.PSNRSimulation)},
			[]string{"", "", "object", fmt.Sprintf("%.4f", i.PCCObject), "", "",
				fmt.Sprintf("%.2e", i.NMSEObject), fmt.Sprintf("%.3f", i.SSIMObject), fmt.Sprintf("%.1f", i.PSNRObject)})
	}
	return rows
}

func (r Ratio) String() string {
	measured := fmt.Sprintf("%.3g ± %.2g (noise) ± %.2g (calibration)", r.Measured, r.Noise, r.Systematic)
	switch r.Bound {
	case "lower":
		measured = fmt.Sprintf("at least %.3g, as backward is at the floor", r.Measured)
	case "unknown":
		measured = "unknown, as each direction has a scan at the floor"
	case "upper":
		measured = fmt.Sprintf("at most %.3g, as forward is at the floor", r.Measured)
	}
	return fmt.Sprintf("Forward/backward power at %.4g mm: %s; the aligned design gives %.3g, and good stacks %.3g to %.3g.",
		r.WavelengthMM, measured, r.Simulated, r.Envelope.Low, r.Envelope.High)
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
		rows = append(rows, []string{name, "too weak to use", "", ""})
	}
	return rows
}
