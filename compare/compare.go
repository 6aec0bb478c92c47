package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/figure"
)

// The verdicts.
const (
	Pass = "pass"
	Fail = "fail"
)

// The sizes of an envelope.
const FewestStacks, usualStacks, mostStacks = 100, 600, 10_000

// Options adjust Compare and Diagnose. The zero value is the default.
type Options struct {
	// Layers is design.Solid by default, however the model was trained, as printed layers have height.
	// design.Thin is for scans that were simulated with thin layers.
	Layers        design.LayerModel
	Tolerance     design.Vaccination // a zero range is that of the function Tolerance
	Stacks        int                // in the envelope; 600 by default
	CacheDir      string             // keeps envelopes, and nothing else; none if empty
	ReadOnlyCache bool               // adds nothing to CacheDir
}

// stack is the model as the scans saw it.
func (o Options) stack(model *design.Model) (*design.Model, error) {
	if o.Layers == design.FullWave {
		return nil, errors.New("a comparison takes thousands of simulations, which is too many for full-wave layers; use solid ones")
	}
	return model.As(cmp.Or(o.Layers, design.Solid))
}

// withDefaults checks the options, and takes a range that they leave at zero from usual.
func (o Options) withDefaults(d design.Design, usual design.Vaccination) (Options, error) {
	within := func(mm, limit float64) bool { return mm >= 0 && mm <= limit }
	if side := d.Layers.SideMM(); !within(o.Tolerance.LateralMM, side/4) || !within(o.Tolerance.AxialMM, side) {
		return o, fmt.Errorf("the tolerances must be positive, and at most %g mm sideways and %g mm along the axis", side/4, side)
	}
	o.Tolerance = design.Vaccination{LateralMM: cmp.Or(o.Tolerance.LateralMM, usual.LateralMM), AxialMM: cmp.Or(o.Tolerance.AxialMM, usual.AxialMM)}
	if o.Stacks = cmp.Or(o.Stacks, usualStacks); o.Stacks < FewestStacks || o.Stacks > mostStacks {
		return o, fmt.Errorf("the envelope has %d stacks; it needs %d to %d", o.Stacks, FewestStacks, mostStacks)
	}
	return o, nil
}

// Result is the comparison of some scans with a model.
type Result struct {
	Verdict string `json:"verdict"`
	Reason  string `json:"reason"`
	// BlockingNotJudged says why the scans do not show whether an imager blocks, if they do not. A pass then speaks for the images alone.
	BlockingNotJudged string `json:"blocking_not_judged,omitempty"`
	// Distance is the joint statistic, scaled so that 99% of correctly built stacks are within 1.
	Distance float64 `json:"distance"`
	// Suppression is the first of Ratios' measured values, or nil if there is none.
	Suppression *float64 `json:"suppression"`
	Ratios      []Ratio  `json:"ratios"`
	Images      []Image  `json:"images"`
	// Efficiencies has an entry for each direction with scans whose powers are fractions of the open beam.
	Efficiencies []Efficiency `json:"efficiencies"`
	// Decisions takes the place of the distance, ratios and images for a classifier.
	Decisions []Decision `json:"decisions,omitempty"`

	Layers             design.LayerModel `json:"layers"`
	LateralToleranceMM float64           `json:"lateral_tolerance_mm"`
	AxialToleranceMM   float64           `json:"axial_tolerance_mm"`
	Stacks             int               `json:"stacks"`
	Fitted             string            `json:"fitted"` // all that was fitted before scoring

	distances []float64 // of the envelope's stacks, sorted
	search    *search   // that the verdict has begun, if any
}

// Image holds the scores of one scan, against its simulation and against the ideal image of its object.
type Image struct {
	Scan      string           `json:"scan"`
	Object    string           `json:"object"`
	Direction design.Direction `json:"direction"`

	PCCSimulation  float64 `json:"pcc_simulation"`
	NMSESimulation float64 `json:"nmse_simulation"`
	SSIMSimulation float64 `json:"ssim_simulation"`
	PSNRSimulation float64 `json:"psnr_simulation_db"`
	PCCObject      float64 `json:"pcc_object"`
	NMSEObject     float64 `json:"nmse_object"`
	SSIMObject     float64 `json:"ssim_object"`
	PSNRObject     float64 `json:"psnr_object_db"`

	PCCNoise    float64 `json:"pcc_noise"`    // the standard deviation that noise gives PCCSimulation
	PCCEnvelope Range   `json:"pcc_envelope"` // of PCCSimulation
	// Distance is how unlike the envelope's images this one is, where 99% of those are within 1.
	// It is 0 at the floor, where an image's shape is not judged.
	Distance float64 `json:"distance"`
	Power    float64 `json:"power"` // the mean over the image's pixels, on the scan's scale
	AtFloor  bool    `json:"at_floor"`

	WavelengthMM float64 `json:"wavelength_mm"`
	ZMM          float64 `json:"z_mm"`
	// CloseUp marks a small raster, such as one of a focal spot. It is scored on its own points.
	CloseUp bool `json:"close_up"`

	// On the design grid, or on the points of a close-up. Measured is in the simulation's units, in which the beam is 1.
	Ideal, Simulated, Measured *mat.Dense `json:"-"`

	extent figure.Extent
}

// Range holds the middle 98% of correctly built stacks.
type Range struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

func rangeOf(values []float64) Range { return Range{quantile(values, 0.01), quantile(values, 0.99)} }

func quantile(values []float64, p float64) float64 {
	return stat.Quantile(p, stat.LinInterp, slices.Sorted(slices.Values(values)), nil)
}

// Compare scores scans against the aligned model, and judges whether they come from a correctly built stack.
func Compare(ctx context.Context, model *design.Model, scans []Scan, o Options) (*Result, error) {
	model, err := o.stack(model)
	if err != nil {
		return nil, err
	}
	if model.Design.Task == design.TaskClassifier {
		return classify(ctx, model, scans, o)
	}
	o, err = o.withDefaults(model.Design, Tolerance(model.Design))
	if err != nil {
		return nil, err
	}
	subjects, err := newSubjects(ctx, model, scans, o)
	if err != nil {
		return nil, err
	}
	r := &Result{Layers: model.Design.Layers.Model, LateralToleranceMM: o.Tolerance.LateralMM, AxialToleranceMM: o.Tolerance.AxialMM, Stacks: o.Stacks,
		Fitted: "one power scale; no shift, rotation or magnification", Ratios: ratios(model.Design, subjects)}
	gains := commonGains(subjects)
	if len(gains) > 1 {
		r.Fitted = fmt.Sprintf("%d power scales, as the scans do not share one; no shift, rotation or magnification", len(gains))
	}
	var throughputs []throughput
	for _, s := range subjects {
		r.Images = append(r.Images, s.score(model.Design, gains[s.Scale]))
	}
	for _, s := range subjects {
		if !s.closeUp || r.onlyCloseUps() { // beside whole images, a close-up would only dilute their efficiency
			throughputs = append(throughputs, s.throughput())
		}
	}
	if len(r.Ratios) > 0 {
		r.Suppression = &r.Ratios[0].Measured
	}
	if err := r.judge(ctx, subjects); err != nil {
		return nil, err
	}
	r.judgeEfficiency(throughputs)
	if err := r.judgeByFit(ctx, model, subjects, o.Tolerance); err != nil {
		return nil, err
	}
	if model.Design.Task == design.TaskImager {
		r.BlockingNotJudged = whyNoBlocking(r.Ratios, subjects)
	}
	switch {
	case r.onlyCloseUps() && r.Verdict == Pass:
		r.Reason += ", but they show only a small part of the field of view"
	case r.onlyCloseUps():
		r.Reason += ". The scans show only a small part of the field of view; if they were imported, check their unit and origin"
	case r.BlockingNotJudged != "" && r.Verdict == Pass:
		r.Reason += ", but blocking was not judged, as " + r.BlockingNotJudged
	}
	return r, nil
}

func filter[T any](all []T, keep func(T) bool) (kept []T) {
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
