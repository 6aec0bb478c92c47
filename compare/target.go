package compare

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
)

// target is a scan as the fit sees it: the field's amplitude at each point, relative to its mean. Errors of
// the model add to the field, so they are even in amplitude; and with each scan on its own scale, neither
// drift nor the attenuator disturbs the fit, and a dim backward image counts as much as a bright one.
type target struct {
	*view
	amplitude []float64 // NaN where missing
	points    float64
	pedestal  float64 // added to power under the root, which would otherwise magnify the floor's noise
	contrast  float64 // the variance of amplitude
	noise     float64 // the share of contrast that is noise
	weight    float64 // among the targets of a fit
}

func newTarget(v *view) *target {
	power := metric.Pixels(v.Power)
	t := &target{view: v, amplitude: make([]float64, len(power)), weight: 1}
	var total, sum, squares float64
	for _, p := range power {
		if !math.IsNaN(p) {
			total, t.points = total+max(p, 0), t.points+1
		}
	}
	mean := max(total/max(t.points, 1), math.SmallestNonzeroFloat32)
	floor := min(v.FloorPower/mean, 10)
	t.pedestal = 0.05 + floor
	for i, p := range power {
		p = max(p, 0) / mean
		t.amplitude[i] = math.Sqrt(p + t.pedestal)
		if !math.IsNaN(p) {
			sum, squares = sum+t.amplitude[i], squares+p+t.pedestal
			deviation := v.RelativeNoise * (p + floor) / (2 * t.amplitude[i])
			t.noise += deviation * deviation / t.points
		}
	}
	t.contrast = max((squares-sum*sum/t.points)/t.points, 1e-9)
	t.noise = min(t.noise/t.contrast, 1)
	return t
}

// fittable reports a scan that shows an image above its noise. A close-up holds so little of one that many wrong stacks would fit it.
func (v *view) fittable() bool {
	const mostlyNoise = 0.3
	return !v.AtFloor && !v.closeUp && newTarget(v).noise <= mostlyNoise
}

// residuals fills r with simulated less measured amplitude, scaled so that its squares sum to the misfit:
// the share of the scan's contrast that the simulation leaves unexplained. If slope is not nil, it gets
// the misfit's derivative with respect to each reading.
func (t *target) residuals(r, slope, readings []float64) {
	mean := math.SmallestNonzeroFloat32
	for i, s := range readings {
		if !math.IsNaN(t.amplitude[i]) {
			mean += s / t.points
		}
	}
	scale, throughMean := 1/math.Sqrt(t.points*t.contrast), 0.0
	for i, s := range readings {
		amplitude := math.Sqrt(s/mean + t.pedestal)
		if r[i] = scale * (amplitude - t.amplitude[i]); math.IsNaN(r[i]) {
			r[i] = 0
		}
		if slope != nil {
			slope[i] = r[i] * scale / (amplitude * mean)
			throughMean += slope[i] * s / (mean * t.points)
		}
	}
	for i := range slope {
		if !math.IsNaN(t.amplitude[i]) {
			slope[i] -= throughMean
		}
	}
}

// misfit is that of simulated readings.
func (t *target) misfit(readings *mat.Dense) float64 {
	r := make([]float64, len(t.amplitude))
	t.residuals(r, nil, metric.Pixels(readings))
	return floats.Dot(r, r)
}

// coarse returns the scan blurred to two wavelengths, as if taken through a wide aperture. The speckle
// of the real raster matches only within a fraction of a wavelength; this leads there from afar.
func (v *view) coarse(d design.Design) *target {
	side := d.Output.SideMM()
	n := max(4, min(int(math.Round(side/(2*d.WavelengthMM))), 2*min(len(v.XMM), len(v.YMM))/3))
	pitch, blurred := side/float64(n), &view{Scan: v.Scan}
	blurred.Power = calibrate.NewResampler(v.XMM, v.YMM, n, pitch).Resample(v.Power)
	blurred.XMM = floats.Span(make([]float64, n), (pitch-side)/2, (side-pitch)/2)
	blurred.YMM = blurred.XMM
	if v.Probe.Kind != design.ProbeMode { // a mode rejects steep light, which no aperture does; and it blurs enough
		blurred.Probe = design.Probe{Kind: design.ProbeAperture, SizeMM: math.Hypot(1.37*pitch, max(0, v.Probe.SizeMM-pitch))}
	}
	return newTarget(blurred)
}
