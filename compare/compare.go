package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/fabricate"
	"github.com/thzlab/thzlab/design/metric"
)

// The verdicts.
const (
	Pass = "pass"
	Fail = "fail"
)

// Options adjust Compare and Diagnose. The zero value is the default.
type Options struct {
	Tolerance     design.Vaccination // a zero range is that of the function Tolerance
	Stacks        int                // in the envelope; 600 by default
	CacheDir      string             // keeps envelopes, and nothing else; none if empty
	ReadOnlyCache bool               // adds nothing to CacheDir
}

func (o Options) withDefaults(d design.Design) (Options, error) {
	usual := Tolerance(d)
	o.Tolerance = design.Vaccination{LateralMM: cmp.Or(o.Tolerance.LateralMM, usual.LateralMM), AxialMM: cmp.Or(o.Tolerance.AxialMM, usual.AxialMM)}
	if limit := d.Layers.SideMM() / 4; !(o.Tolerance.LateralMM > 0 && o.Tolerance.LateralMM <= limit && o.Tolerance.AxialMM > 0 && o.Tolerance.AxialMM <= 4*limit) {
		return o, fmt.Errorf("the tolerances must be positive, and at most %g mm sideways and %g mm along the axis", limit, 4*limit)
	}
	if o.Stacks = cmp.Or(o.Stacks, 600); o.Stacks < 100 || o.Stacks > 10000 {
		return o, fmt.Errorf("the envelope has %d stacks; it needs 100 to 10000", o.Stacks)
	}
	return o, nil
}

// Result is the comparison of some scans with a model.
type Result struct {
	Verdict string `json:"verdict"`
	Reason  string `json:"reason"`
	// Distance is the joint statistic, scaled so that 99% of correctly built stacks are within 1.
	Distance float64 `json:"distance"`
	// Suppression is the first of Ratios' measured values, or nil if there is none.
	Suppression *float64 `json:"suppression"`
	Ratios      []Ratio  `json:"ratios"`
	Images      []Image  `json:"images"`
	// Decisions takes the place of the distance, ratios and images for a classifier.
	Decisions []Decision `json:"decisions,omitempty"`

	LateralToleranceMM float64 `json:"lateral_tolerance_mm"`
	AxialToleranceMM   float64 `json:"axial_tolerance_mm"`
	Stacks             int     `json:"stacks"`
	Fitted             string  `json:"fitted"` // all that was fitted before scoring

	distances []float64 // of the envelope's stacks, sorted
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
	Power    float64 `json:"power"` // the mean over the design's pixels, on the scan's scale
	AtFloor  bool    `json:"at_floor"`

	WavelengthMM float64 `json:"wavelength_mm"`

	// On the design grid. Measured is in the simulation's units, in which the beam is 1.
	Ideal, Simulated, Measured *mat.Dense `json:"-"`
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

// subject is one scan among the images of correctly built stacks.
type subject struct {
	*view
	values    []float64  // its measured pixels
	simulated *mat.Dense // by the aligned design
	stacks    *mat.Dense // as this scan would have measured them, one in each row
	power     float64    // the mean of values
	powers    []float64  // the same for each stack, with the errors of calibration and drift
}

// Compare scores scans against the aligned model, and judges whether they come from a correctly built stack.
func Compare(ctx context.Context, model *design.Model, scans []Scan, o Options) (*Result, error) {
	if model.Design.Task == design.TaskClassifier {
		return classify(ctx, model, scans, o)
	}
	o, err := o.withDefaults(model.Design)
	if err != nil {
		return nil, err
	}
	subjects, err := newSubjects(ctx, model, scans, o)
	if err != nil {
		return nil, err
	}
	r := &Result{LateralToleranceMM: o.Tolerance.LateralMM, AxialToleranceMM: o.Tolerance.AxialMM, Stacks: o.Stacks,
		Fitted: "one power scale; no shift, rotation or magnification", Ratios: ratios(model.Design, subjects)}
	gains := commonGains(subjects)
	if len(gains) > 1 {
		r.Fitted = fmt.Sprintf("%d power scales, as the scans do not share one; no shift, rotation or magnification", len(gains))
	}
	for _, s := range subjects {
		r.Images = append(r.Images, s.score(model.Design, gains[s.Scale]))
	}
	if len(r.Ratios) > 0 {
		r.Suppression = &r.Ratios[0].Measured
	}
	return r, r.judge(ctx, subjects)
}

func newSubjects(ctx context.Context, model *design.Model, scans []Scan, o Options) ([]*subject, error) {
	views, err := newViews(model.Design, scans)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(views, func(v *view) bool { return !v.AtFloor }) {
		return nil, errors.New("every scan is at the detector's floor, so there is no image to judge; check the source, or scan with less attenuation")
	}
	subjects := make([]*subject, len(views))
	for i, v := range views {
		s := &subject{view: v, values: v.measured(v.image)}
		if s.power = stat.Mean(s.values, nil); v.AtFloor {
			s.power = max(s.power, v.FloorPower)
		}
		if subjects[i] = s; !(s.power > 0) {
			return nil, fmt.Errorf("%s holds no power; check the source or, when importing, --value and --scale", v.Name)
		}
	}
	aligned, err := newOptics(model, views)
	if err != nil {
		return nil, err
	}
	simulated, err := aligned.images(newState(model.Design), views)
	if err != nil {
		return nil, err
	}
	stacks, err := envelope(ctx, model, views, o)
	if err != nil {
		return nil, err
	}
	for i, s := range subjects {
		s.simulated, s.stacks = simulated[i], stacks[i]
		s.addMeasurementErrors(scoreGrid(model.Design), uint64(i))
	}
	return subjects, nil
}

// Standard deviations of a scan's power.
const (
	driftError = 0.05 // from one scan to the next
	// ratioError lies between the two directions. An attenuator that is 3% off its markings
	// costs 13% in the ratio, and 1 dB of ripple in the detector's curve 16%.
	ratioError = 0.15
)

// pixelNoise is the relative noise of a design pixel, which averages several readings.
func (v *view) pixelNoise(grid design.Grid) float64 {
	step := func(axis []float64) float64 { return (axis[len(axis)-1] - axis[0]) / float64(len(axis)-1) }
	return v.RelativeNoise / math.Sqrt(max(1, grid.PixelMM*grid.PixelMM/(step(v.XMM)*step(v.YMM))))
}

func (s *subject) addMeasurementErrors(grid design.Grid, seed uint64) {
	own, shared := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(0, 2))
	noise, side := s.pixelNoise(grid), 0.5
	if s.Direction == design.Backward {
		side = -0.5
	}
	for k := range s.stacks.RawMatrix().Rows {
		row := s.stacks.RawRowView(k)
		mean := stat.Mean(row, nil)
		floor, waves := s.FloorPower*mean/s.power, ripple*own.Float64()
		for i, p := range row {
			row[i] += own.NormFloat64() * math.Hypot(noise*(p+floor), waves*p)
		}
		s.powers = append(s.powers, max(mean, math.SmallestNonzeroFloat32)*math.Exp(driftError*own.NormFloat64()+side*ratioError*shared.NormFloat64()))
	}
}

// commonGains gives, for each power scale, the factor that brings its scans' total to the simulation's.
func commonGains(subjects []*subject) map[string]float64 {
	gains, measured := map[string]float64{}, map[string]float64{}
	for _, s := range subjects {
		gains[s.Scale] += s.simulatedPower()
		measured[s.Scale] += s.power
	}
	for scale := range gains {
		gains[scale] /= measured[scale]
	}
	return gains
}

func (s *subject) simulatedPower() float64 { return stat.Mean(s.measured(s.simulated), nil) }

func (s *subject) score(d design.Design, gain float64) Image {
	image := Image{Scan: s.Name, Object: s.ObjectName, Direction: s.Direction, Power: s.power, AtFloor: s.AtFloor, WavelengthMM: s.WavelengthMM,
		Ideal: fabricate.IdealImage(d, s.Object, scoreGrid(d).Pixels), Simulated: s.simulated, Measured: new(mat.Dense)}
	image.Measured.Scale(gain, s.image)
	image.PCCSimulation, image.NMSESimulation, image.SSIMSimulation, image.PSNRSimulation = s.against(s.simulated)
	image.PCCObject, image.NMSEObject, image.SSIMObject, image.PSNRObject = s.against(image.Ideal)

	simulated, scores := s.measured(s.simulated), make([]float64, len(s.powers))
	for k := range scores {
		scores[k] = metric.PCC(simulated, s.stacks.RawRowView(k))
	}
	image.PCCEnvelope = rangeOf(scores)

	const repeats = 64
	rng, noise, again := rand.New(rand.NewPCG(0, 3)), s.pixelNoise(scoreGrid(d)), slices.Clone(s.values)
	for k := range repeats {
		for i, p := range s.values {
			again[i] = p + noise*(p+s.FloorPower)*rng.NormFloat64()
		}
		scores[k] = metric.PCC(simulated, again)
	}
	image.PCCNoise = stat.StdDev(scores[:repeats], nil)
	return image
}

// against scores the scan. For SSIM and PSNR the target's peak is 1, and the scan has its best gain.
func (s *subject) against(targetImage *mat.Dense) (pcc, nmse, ssim, psnr float64) {
	target, values := s.measured(targetImage), slices.Clone(s.values)
	pcc, nmse = metric.PCC(target, values), metric.NMSE(target, values)
	floats.Scale(1/cmp.Or(floats.Max(target), 1), target)
	floats.Scale(metric.Gain(target, values), values)
	n := s.image.RawMatrix().Rows
	a, b := mat.NewDense(n, n, nil), mat.NewDense(n, n, nil)
	for k, i := range s.pixels {
		metric.Pixels(a)[i], metric.Pixels(b)[i] = target[k], values[k]
	}
	return pcc, nmse, metric.SSIM(a, b, 1), metric.PSNR(target, values, 1)
}
