package compare

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
)

// Diagnosis says how a stack and its bench depart from the design. If that is not Explained, the
// fields from Estimate to Inseparable are empty.
type Diagnosis struct {
	Explained bool   `json:"explained"`
	Summary   string `json:"summary"`

	Estimate
	Uncertainty *Estimate `json:"uncertainty"` // one standard deviation
	Mistakes    []Mistake `json:"mistakes"`
	Advice      []string  `json:"advice"` // in the order in which to act
	// Moves is the advice as numbers: what to add to each shift and gap.
	Moves *design.Misalignment `json:"moves"`
	// The mean PCC of the forward images (or of all, if there is none) with the aligned simulation: as
	// measured, and as expected once the advice is followed.
	PCCNow      *float64 `json:"pcc_now"`
	PCCAfter    *float64 `json:"pcc_after"`
	Inseparable []string `json:"inseparable"`
	WaysOut     *WaysOut `json:"ways_out,omitempty"` // set by SaveAsBuilt

	Fits       []Fit             `json:"fits"`
	Ignored    []string          `json:"ignored"` // close-ups, and scans with too little signal
	Layers     design.LayerModel `json:"layers"`
	ModelError string            `json:"model_error"`

	model     *design.Model
	tolerance design.Vaccination
}

// Estimate holds what was fitted. Shifts and gaps are listed from plane A.
type Estimate struct {
	design.Misalignment
	Index          *float64 `json:"index"`
	Extinction     *float64 `json:"extinction"`
	ThicknessScale *float64 `json:"thickness_scale"` // which at the design's index has the same effect
	// Where the point (0, 0) of the scans lies from the optical axis; nil without a scan in that direction.
	ForwardOriginMM  []float64 `json:"forward_origin_mm"`
	BackwardOriginMM []float64 `json:"backward_origin_mm"`
	// Of the beam, on top of what the scans state.
	CurvaturePerM *float64  `json:"curvature_per_m"`
	TiltDeg       []float64 `json:"tilt_deg"`
}

// Fit is how well the best explanation fits one scan.
type Fit struct {
	Scan string `json:"scan"`
	// Misfit is the share of the variance in the scan's amplitude that is left unexplained.
	// Noise is what its noise alone would leave, and Limit what that and the model error may.
	Misfit float64 `json:"misfit"`
	Noise  float64 `json:"noise"`
	Limit  float64 `json:"limit"`

	label            string
	xMM, yMM         []float64
	measured, fitted *mat.Dense // each relative to its mean
	power, gain      float64    // the measured mean, and that over the fitted one
}

// Diagnose finds the layers' shifts, the gaps, the index, the origin and any gross mistake from scans alone.
func Diagnose(ctx context.Context, model *design.Model, scans []Scan, o Options) (*Diagnosis, error) {
	return new(Result).Diagnose(ctx, model, scans, o)
}

// Diagnose is the function Diagnose, for the same arguments as the comparison had. It does not repeat the fits that the verdict has made.
func (r *Result) Diagnose(ctx context.Context, model *design.Model, scans []Scan, o Options) (*Diagnosis, error) {
	model, err := o.stack(model)
	if err != nil {
		return nil, err
	}
	d := model.Design
	o, err = o.withDefaults(d, Tolerance(d))
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(scans, func(s Scan) bool { return len(s.MorePatches) > 0 }) {
		return nil, errors.New("a diagnosis needs the whole output plane, not the detectors alone; scan again with a width that covers it")
	}
	all, err := newViews(d, scans)
	if err != nil {
		return nil, err
	}
	result := &Diagnosis{Mistakes: []Mistake{}, Advice: []string{}, Inseparable: []string{}, Ignored: []string{}, tolerance: o.Tolerance,
		model: model, Layers: d.Layers.Model, ModelError: describeModelError(d)}
	views := filter(all, (*view).fittable)
	for _, v := range all {
		if !slices.Contains(views, v) {
			result.Ignored = append(result.Ignored, v.Name)
		}
	}
	if !slices.ContainsFunc(all, func(v *view) bool { return !v.closeUp }) {
		return nil, errors.New("a diagnosis needs the whole field of view, and the scans show only a small part; scan again with a width that covers it")
	}
	if len(views) == 0 {
		return nil, errors.New("no scan shows an image above its noise; check the source, or scan with less attenuation")
	}
	search := r.search
	if search == nil {
		if search, err = newSearch(model, o.Tolerance, views); err != nil {
			return nil, err
		}
	}
	best, err := search.run(ctx)
	if err != nil {
		return nil, err
	}
	var covariance *mat.Dense
	if best.explained() {
		if covariance, err = best.polish(views); err != nil {
			return nil, err
		}
	}
	if err := result.recordFits(best, views); err != nil {
		return nil, err
	}
	if result.Explained = best.explained(); !result.Explained {
		result.Summary = result.failure(best)
		return result, nil
	}
	result.recordEstimates(best, views, covariance)
	result.recordMistakes(best, views)
	return result, result.advise(model, best, views)
}

func (r *Diagnosis) recordFits(e *explanation, views []*view) error {
	o, err := newOptics(e.model, views)
	if err != nil {
		return err
	}
	for i, t := range e.targets(views) {
		fit := Fit{Scan: t.Name, label: views[i].label(), Misfit: e.misfits[i], Noise: t.noise, Limit: e.limits[i]}
		readings, err := o.read(e.state, t.view)
		if err != nil {
			return err
		}
		var measured, fitted float64
		fit.measured, measured = relativeToMean(t.Power)
		fit.fitted, fitted = relativeToMean(readings)
		fit.power, fit.gain, fit.xMM, fit.yMM = measured, measured/fitted, t.XMM, t.YMM
		r.Fits = append(r.Fits, fit)
	}
	return nil
}

func relativeToMean(power *mat.Dense) (relative *mat.Dense, mean float64) {
	mean = max(stat.Mean(filter(metric.Pixels(power), func(p float64) bool { return !math.IsNaN(p) }), nil), math.SmallestNonzeroFloat32)
	relative = new(mat.Dense)
	relative.Scale(1/mean, power)
	return relative, mean
}

func (r *Diagnosis) failure(e *explanation) string {
	text := "Nothing that was tried explains the scans down to their noise and the model error (" + r.ModelError + "), so no correction is offered. "
	var names []string
	for _, i := range e.unexplained() {
		names = append(names, r.Fits[i].Scan)
	}
	if 2*len(names) <= len(r.Fits) {
		return text + "One stack fits all but " + strings.Join(names, ", ") + "; repeat those, or diagnose without them."
	}
	return text + "Check the model, the frequency, the probe and the calibration, and look for damage or for several mistakes at once."
}

func (r *Diagnosis) recordEstimates(e *explanation, views []*view, covariance *mat.Dense) {
	deviations, targets := deviationsOf(covariance), e.targets(views)
	nominal := e.model.Design.Layers
	estimate := func(s state, from design.Layers) Estimate {
		s = e.restore(s)
		result := Estimate{Misalignment: s.misalignment(), Index: new(from.Index + s[atIndex]), ThicknessScale: new(s[atIndex] / (nominal.Index - 1)),
			Extinction: new(max(0, from.Extinction+s[atExtinction])), CurvaturePerM: new(1000 * s[atCurvature]), TiltDeg: s[atTiltX : atTiltY+1]}
		for _, t := range targets {
			if at := originAt(t.Direction); t.Direction == design.Forward {
				result.ForwardOriginMM = s[at : at+2]
			} else {
				result.BackwardOriginMM = s[at : at+2]
			}
		}
		return result
	}
	r.Estimate, r.Uncertainty = estimate(e.state, nominal), new(estimate(deviations, design.Layers{}))
	*r.ThicknessScale++
	r.Inseparable = inseparable(e, covariance, deviations)
}

func (r *Diagnosis) recordMistakes(e *explanation, views []*view) {
	if e.mistake.Kind != "" {
		r.Mistakes = append(r.Mistakes, e.mistake)
	}
	r.Mistakes = append(r.Mistakes, scanMistakes(e.model.Design, views, e.applied)...)
}
