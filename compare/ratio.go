package compare

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
)

// Ratio is forward over backward power at one wavelength.
type Ratio struct {
	WavelengthMM float64 `json:"wavelength_mm"`
	Measured     float64 `json:"measured"`
	Noise        float64 `json:"noise"`      // its standard deviation from the readings' noise
	Systematic   float64 `json:"systematic"` // and from the attenuator and the detector's curve
	// Bound is "lower" if a backward scan is at the floor, "upper" if a forward one is, "unknown" if both, and otherwise empty.
	Bound     string  `json:"bound,omitempty"`
	Simulated float64 `json:"simulated"`
	Envelope  Range   `json:"envelope"`
}

// ratios has an entry for each wavelength and power scale with scans in both directions, the design's wavelength first.
// A close-up has no part in them, as it misses most of the light.
func ratios(d design.Design, subjects []*subject) []Ratio {
	subjects = filter(subjects, func(s *subject) bool { return !s.closeUp })
	all := []Ratio{}
	for i, first := range subjects {
		alike := func(s *subject) bool { return s.WavelengthMM == first.WavelengthMM && s.Scale == first.Scale }
		if slices.ContainsFunc(subjects[:i], alike) {
			continue
		}
		group := filter(subjects, alike)
		if forward, backward := total(d, group, design.Forward), total(d, group, design.Backward); forward.measured > 0 && backward.measured > 0 {
			all = append(all, forward.over(backward, first.WavelengthMM))
		}
	}
	slices.SortStableFunc(all, func(a, b Ratio) int {
		return cmp.Compare(math.Abs(a.WavelengthMM-d.WavelengthMM), math.Abs(b.WavelengthMM-d.WavelengthMM))
	})
	return all
}

// power is a weighted sum over the scans of one direction.
type power struct {
	measured, variance, simulated float64
	stacks                        []float64
	atFloor                       bool
}

// total sums over the objects that were scanned both ways, each once. If there is none, it averages
// the power per open area of the object instead.
func total(d design.Design, group []*subject, direction design.Direction) power {
	count := func(object *mat.Dense, direction design.Direction) int {
		return len(filter(group, func(s *subject) bool {
			return s.Direction == direction && (object == nil || mat.Equal(s.Object, object))
		}))
	}
	isPaired := func(s *subject) bool { return count(s.Object, s.Direction.Opposite()) > 0 }
	anyPaired := slices.ContainsFunc(group, isPaired)
	p := power{stacks: make([]float64, len(group[0].powers))}
	for _, s := range group {
		if s.Direction != direction || anyPaired && !isPaired(s) {
			continue
		}
		weight := 1 / float64(count(s.Object, direction))
		if !anyPaired {
			weight = 1 / float64(count(nil, direction))
			if object := metric.Pixels(s.Object); d.Input.Encoding == design.EncodingAmplitude {
				weight /= cmp.Or(floats.Dot(object, object), 1)
			}
		}
		p.measured, p.simulated = p.measured+weight*s.power, p.simulated+weight*s.simulatedPower()
		floats.AddScaled(p.stacks, weight, s.powers)
		noise := weight * s.pixelNoise() / float64(len(s.values))
		for _, value := range s.values {
			deviation := noise * (value + s.FloorPower)
			p.variance += deviation * deviation
		}
		p.atFloor = p.atFloor || s.AtFloor
	}
	return p
}

func (forward power) over(backward power, wavelengthMM float64) Ratio {
	r := Ratio{WavelengthMM: wavelengthMM, Measured: forward.measured / backward.measured,
		Simulated: forward.simulated / max(backward.simulated, math.SmallestNonzeroFloat32),
		Envelope:  rangeOf(floats.DivTo(make([]float64, len(forward.stacks)), forward.stacks, backward.stacks))}
	r.Noise = r.Measured * math.Hypot(math.Sqrt(forward.variance)/forward.measured, math.Sqrt(backward.variance)/backward.measured)
	r.Systematic = r.Measured * ratioError
	switch {
	case forward.atFloor && backward.atFloor:
		r.Bound = "unknown"
	case backward.atFloor:
		r.Bound = "lower"
	case forward.atFloor:
		r.Bound = "upper"
	}
	return r
}
