package compare

import (
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// covariance estimates the errors of a fitted state. What exceeds the noise is taken for model error, which
// does not average out as noise does: its effect is found by fitting the scans of imperfect stacks.
func (f *fitter) covariance(s state, imperfect []*optics) (*mat.Dense, error) {
	j, r := f.jacobian(s)
	var inverse, covariance mat.Dense
	_ = inverse.Inverse(curvature(j, f.prior)) // a warning about its condition changes nothing
	covariance.Scale(f.prior, &inverse)        // the prior's weight is also the variance of one residual

	excess, simulated := floats.Dot(r, r), 0.0
	readings := make([]*mat.Dense, len(f.targets))
	for i, t := range f.targets {
		excess -= t.weight * t.noise / float64(len(f.targets))
		var err error
		if readings[i], err = f.read(s, t.view); err != nil {
			return nil, err
		}
	}
	biases := mat.NewSymDense(len(s), nil)
	for _, stack := range imperfect {
		var r []float64
		for i, t := range f.targets {
			seen, err := stack.asTarget(s, t)
			if err != nil {
				return nil, err
			}
			seen.weight = t.weight
			r = append(r, f.weighted(seen, readings[i])...)
		}
		var slope, bias mat.VecDense
		slope.MulVec(j, mat.NewVecDense(len(r), r))
		bias.MulVec(&inverse, &slope)
		biases.SymRankOne(biases, 1, &bias)
		simulated += floats.Dot(r, r)
	}
	share := max(excess, 0) / max(simulated, 1e-12)
	covariance.Apply(func(a, b int, v float64) float64 { return (v + share*biases.At(a, b)) * f.spread[a] * f.spread[b] }, &covariance)
	if d := f.Design(); modelErrorMM(d) > 0 {
		for at, deviation := range map[int]float64{atIndex: solidIndexError * (d.Layers.Index - 1), atExtinction: solidExtinctionError} {
			covariance.Set(at, at, covariance.At(at, at)+deviation*deviation)
		}
	}
	return &covariance, nil
}

// deviationsOf gives each entry's standard deviation.
func deviationsOf(covariance *mat.Dense) state {
	deviations := make(state, covariance.RawMatrix().Rows)
	for i := range deviations {
		deviations[i] = math.Sqrt(max(covariance.At(i, i), 0))
	}
	return deviations
}

// asTarget is the scan that this stack would have given in place of t, without noise.
func (o *optics) asTarget(s state, t *target) (*target, error) {
	readings, err := o.read(s, t.view)
	if err != nil {
		return nil, err
	}
	seen := &view{Scan: t.Scan}
	seen.Power, seen.FloorPower = readings, 0
	return newTarget(seen), nil
}

// inseparable names the groups of entries that are poorly known because the scans fix only a combination of them.
func inseparable(e *explanation, covariance *mat.Dense, deviations state) []string {
	wave, layers := e.model.Design.WavelengthMM, e.state.layers()
	type entry struct {
		name   string
		enough float64 // a deviation below this is of no concern
	}
	entries := []entry{{"the index", indexError}, {"the extinction", extinctionError},
		{"the forward origin's x", wave / 15}, {"the forward origin's y", wave / 15},
		{"the backward origin's x", wave / 15}, {"the backward origin's y", wave / 15},
		{"the beam's curvature", 0.1 / (hornWaves * wave)}, {"the beam's tilt in x", tiltDeg / 5}, {"the beam's tilt in y", tiltDeg / 5}}
	number := func(i int) int { // of the ith layer that is there
		if e.mistake.Kind == LayerMissing && i+1 >= e.mistake.Layers[0] {
			return i + 2
		}
		return i + 1
	}
	for _, axis := range []string{"x", "y"} {
		for i := range layers {
			entries = append(entries, entry{fmt.Sprintf("layer %d's %s", number(i), axis), wave / 15})
		}
	}
	for i := range layers + 1 {
		entries = append(entries, entry{fmt.Sprint("the gap after ", planeName(number(i-1))), wave / 7.5})
	}
	texts := []string{"the index and the scale of the relief"}
	if e.mistake.Kind == LayerMissing {
		texts = append(texts, fmt.Sprintf("the gaps on either side of missing layer %d", e.mistake.Layers[0]))
	}
	named := make([]bool, len(entries))
	for a := range entries {
		if named[a] || deviations[a] < entries[a].enough {
			continue
		}
		var partners []string
		for b := range entries {
			if b != a && deviations[b] >= entries[b].enough/2 && math.Abs(covariance.At(a, b)) > 0.85*deviations[a]*deviations[b] {
				partners, named[b] = append(partners, entries[b].name), true
			}
		}
		if len(partners) > 0 {
			texts = append(texts, entries[a].name+" and "+strings.Join(partners, ", "))
		}
	}
	return texts
}
