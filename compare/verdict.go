package compare

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/parallel"
)

// passRate is the share of correctly built stacks that pass.
const passRate = 0.99

// A trial is one statistic for each stack of the envelope and, last, for the measurement.
type trial []float64

func (t trial) stacks() []float64 { return t[:len(t)-1] }
func (t trial) measured() float64 { return t[len(t)-1] }

// scaled divides by the value that the share p of the stacks stays within.
func (t trial) scaled(p float64) trial {
	return floats.ScaleTo(make(trial, len(t)), 1/max(quantile(t.stacks(), p), 1e-12), t)
}

func (t trial) raise(other trial) {
	for k, value := range other {
		t[k] = max(t[k], value)
	}
}

// judge gives the verdict by one statistic, the largest of three: how unusual the images are on
// average, how unusual the worst one is, and how unusual their powers are. A limit on each image would
// fail more good stacks the more images there are; this one is set on the envelope as a whole.
func (r *Result) judge(ctx context.Context, subjects []*subject) error {
	shapes := make([]trial, len(subjects))
	err := parallel.Do(ctx, runtime.GOMAXPROCS(0), len(subjects), func() (func(int) error, error) {
		return func(i int) error {
			shapes[i] = subjects[i].shapeTrial()
			return nil
		}, nil
	})
	if err != nil {
		return err
	}
	mean, worst := make(trial, r.Stacks+1), make(trial, r.Stacks+1)
	for i, shape := range shapes {
		typical := shape.scaled(0.9)
		floats.Add(mean, typical)
		worst.raise(typical)
		r.Images[i].Distance = shape.scaled(passRate).measured()
	}
	// Misalignment shows best in the mean, so that gets most of the allowed false alarms.
	const lesserShare = 1.25
	powers, oddest := powerTrial(subjects)
	mean, worst, powers = mean.scaled(passRate), worst.scaled(passRate), powers.scaled(passRate)
	floats.Scale(1/lesserShare, worst)
	floats.Scale(1/lesserShare, powers)
	joint := slices.Clone(mean)
	joint.raise(worst)
	joint.raise(powers)
	byPower := powers.measured() == joint.measured()
	joint = joint.scaled(passRate)
	r.Distance, r.distances = joint.measured(), slices.Sorted(slices.Values(joint.stacks()))
	r.explain(byPower, oddest)
	return nil
}

// judgeByFit fails a stack that passes among the envelope's, but in which a fit finds a part far out of place. The error of
// solid layers widens the envelope so much that it would pass one in ten stacks with a layer two wavelengths out.
// Such a stack is still close enough to its design for a short search to find that.
func (r *Result) judgeByFit(ctx context.Context, model *design.Model, subjects []*subject, tolerance design.Vaccination) error {
	var views []*view
	for _, s := range subjects {
		if s.fittable() {
			views = append(views, s.view)
		}
	}
	if r.Verdict != Pass || modelErrorMM(model.Design) == 0 || len(views) == 0 {
		return nil
	}
	var err error
	if r.search, err = newSearch(model, tolerance, views); err != nil {
		return err
	}
	e, err := r.search.runNearby(ctx)
	if err != nil || !e.explained() || farOut(model.Design, tolerance, e.state, newState(model.Design)) == "" {
		return err
	}
	covariance, err := e.polish(views)
	if err != nil || !e.explained() {
		return err
	}
	if part := farOut(model.Design, tolerance, e.state, deviationsOf(covariance)); part != "" {
		r.Verdict, r.Reason = Fail, "a fit to the scans finds "+part+", which is far beyond the tolerance"
	}
	return nil
}

// farOut names an error that is beyond its tolerance by a wide margin, or nothing.
func farOut(d design.Design, tolerance design.Vaccination, s, deviations state) string {
	const lateralWaves, axialWaves = 0.4, 1
	m, unsure := s.misalignment(), deviations.misalignment()
	for i, x := range m.ShiftXMM {
		if most := tolerance.LateralMM + lateralWaves*d.WavelengthMM; beyond(x, unsure.ShiftXMM[i], most) || beyond(m.ShiftYMM[i], unsure.ShiftYMM[i], most) {
			return fmt.Sprintf("layer %d off the axis by %.1f mm", i+1, math.Hypot(x, m.ShiftYMM[i]))
		}
	}
	for i, gap := range m.GapErrorMM {
		if beyond(gap, unsure.GapErrorMM[i], tolerance.AxialMM+axialWaves*d.WavelengthMM) {
			return fmt.Sprintf("the gap from %s off by %.1f mm", gapName(i, d.Layers.Count), math.Abs(gap))
		}
	}
	return ""
}

func (r *Result) explain(byPower bool, oddestPower *subject) {
	const built = "a correctly built stack"
	outside := filter(r.Images, func(image Image) bool { return image.Distance > 1 })
	r.Verdict = Fail
	switch {
	case r.Distance <= 1:
		r.Verdict, r.Reason = Pass, "the scans look like those of "+built
	case byPower:
		r.Reason = fmt.Sprintf("the scans' powers are out of proportion for %s, most of all %s; check that they share one linear power scale",
			built, oddestPower.label())
	case len(outside) == 1 && len(r.Images) > 1:
		r.Reason = fmt.Sprintf("the image of %s %s is unlike that of %s", outside[0].Object, outside[0].Direction, built)
	default:
		r.Reason = "the images are unlike those of " + built
	}
}

// shapeTrial is the squared Mahalanobis distance of an image's amplitudes from the envelope's. It is 0 at the floor.
func (s *subject) shapeTrial() trial {
	n, pixels := s.stacks.Dims()
	if s.AtFloor {
		return make(trial, n+1)
	}
	all := new(mat.Dense)
	all.Stack(s.stacks, mat.NewDense(1, pixels, s.values))
	contrasts, pedestal := make(trial, n+1), 0.02+s.FloorPower/s.power
	for k := range contrasts {
		row := all.RawRowView(k)
		mean := max(stat.Mean(row, nil), math.SmallestNonzeroFloat32)
		for i, p := range row {
			row[i] = math.Sqrt(max(p, 0)/mean + pedestal)
		}
		contrasts[k] = stat.Variance(row, nil)
	}
	// The mean of speckle is smooth, so a featureless image is close to it, and must pay for its lack of contrast.
	distances, faintest := distancesFromTheRest(all), quantile(contrasts.stacks(), 0.01)/2
	for k, contrast := range contrasts {
		if contrast < faintest {
			distances[k] *= faintest / max(contrast, faintest/100)
		}
	}
	return distances
}

// distancesFromTheRest gives each row's squared Mahalanobis distance from all the others, and spoils the rows.
// The ways in which most rows vary cost little; what is left after them costs most.
func distancesFromTheRest(rows *mat.Dense) trial {
	// The ridge is the variance, relative to the mean one, below which a way of varying is not trusted.
	const ridge = 0.3
	n, columns := rows.Dims()
	centre := make([]float64, columns)
	for k := range n {
		floats.AddScaled(centre, 1/float64(n), rows.RawRowView(k))
	}
	for k := range n {
		floats.Sub(rows.RawRowView(k), centre)
	}
	var scatter mat.SymDense
	scatter.SymOuterK(1, rows.T())
	added := max(ridge*scatter.Trace()/float64(columns), 1e-9)
	for i := range columns {
		scatter.SetSym(i, i, scatter.At(i, i)+added)
	}
	var factors mat.Cholesky
	factors.Factorize(&scatter) // the ridge makes it positive definite
	blas64.Trsm(blas.Right, blas.NoTrans, 1, factors.RawU().(*mat.TriDense).RawTriangular(), rows.RawMatrix())
	distances := make(trial, n)
	for k := range distances {
		leverage := floats.Dot(rows.RawRowView(k), rows.RawRowView(k))
		distances[k] = leverage / max(1-leverage, 1e-12) // as if the row had been left out
	}
	return distances
}

// powerTrial is the rms of the scans' standard scores in log power, each relative to the others on its
// scale, and the scan that is furthest out. Power at the floor is a bound, and counts only if too low.
func powerTrial(subjects []*subject) (t trial, oddest *subject) {
	t = make(trial, len(subjects[0].powers)+1)
	levels := map[*subject]trial{}
	for _, s := range subjects {
		level := append(slices.Clone(s.powers), s.power)
		for k, p := range level {
			level[k] = math.Log(p)
		}
		levels[s] = level
	}
	furthest := 0.0
	for _, s := range subjects {
		others := filter(subjects, func(other *subject) bool { return other != s && other.Scale == s.Scale && !other.AtFloor })
		if len(others) == 0 {
			continue
		}
		relative := slices.Clone(levels[s])
		for _, other := range others {
			floats.AddScaled(relative, -1/float64(len(others)), levels[other])
		}
		mean, deviation := stat.MeanStdDev(relative.stacks(), nil)
		for k, level := range relative {
			score := (level - mean) / deviation
			if s.AtFloor {
				score = min(score, 0)
			}
			t[k] += score * score
			if k == len(t)-1 && score*score >= furthest {
				furthest, oddest = score*score, s
			}
		}
	}
	for k := range t {
		t[k] = math.Sqrt(t[k])
	}
	return t, oddest
}
