package compare

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/thzlab/thzlab/design"
)

// explanation is a stack, with a correction for each scan, and how well that fits.
type explanation struct {
	assembly
	anchors []int // the scans that it was fitted to
	state   state
	applied []correction

	misfits, limits []float64
	imperfect       []*optics // the stack with the stated model error, once a limit has needed it
}

// Unrelated images have a misfit near 2, and false minima from 0.5 up. So no margin takes a limit past usualLimit.
// Only a well blocked image, of which the stated model error alone spoils more than that, may go on to maxLimit.
const usualLimit, maxLimit = 0.8, 1.3

// targets are the scans, corrected. They are not kept, as a search holds many explanations.
func (e *explanation) targets(views []*view) []*target {
	targets := make([]*target, len(views))
	for i, v := range views {
		targets[i] = newTarget(e.applied[i].apply(v))
	}
	return targets
}

func (e *explanation) fits(scan int) bool { return e.misfits[scan] <= e.limits[scan] }

func (e *explanation) unexplained() (scans []int) {
	for i := range e.misfits {
		if !e.fits(i) {
			scans = append(scans, i)
		}
	}
	return scans
}

func (e *explanation) explained() bool { return len(e.unexplained()) == 0 }

// settled reports that the stack is understood, though a few scans may not be.
func (e *explanation) settled() bool {
	fitting := len(e.misfits) - len(e.unexplained())
	return e.explained() || fitting > 2 && 4*fitting >= 3*len(e.misfits)
}

// narrow reports a scan that only just fits, as one in a false minimum may.
func (e *explanation) narrow() bool {
	const comfortable = 0.75
	for i, misfit := range e.misfits {
		if e.fits(i) && misfit > comfortable*e.limits[i] {
			return true
		}
	}
	return false
}

// atNoise reports a fit that nothing could better: what is left is noise, and the error of the layer model.
func (e *explanation) atNoise(views []*view, modelError modelErrorFunc) (bool, error) {
	if !e.explained() || e.narrow() {
		return false, nil
	}
	for i, t := range e.targets(views) {
		const margin = 1.7
		expected, err := modelError(e.state, t)
		if err != nil || e.misfits[i] > 3*t.noise+0.02+margin*expected {
			return false, err
		}
	}
	return true, nil
}

func (e *explanation) mistakeCount() int {
	count := len(filter(e.applied, func(c correction) bool { return c != correction{} }))
	if e.mistake.Kind != "" {
		count += max(1, len(e.mistake.Layers))
	}
	return count
}

// better prefers more scans explained, then a closer fit, with a small charge for each gross mistake.
func (e *explanation) better(other *explanation) bool {
	cost := func(e *explanation) float64 { return floats.Sum(e.misfits) * (1 + 0.05*float64(e.mistakeCount())) }
	return cmp.Or(cmp.Compare(len(e.unexplained()), len(other.unexplained())), cmp.Compare(cost(e), cost(other))) < 0
}

// orBetter returns the best of an explanation and some others.
func (e *explanation) orBetter(others []*explanation) *explanation {
	for _, other := range others {
		if other.better(e) {
			e = other
		}
	}
	return e
}

// confirmedBy reports that a fit to other scans has come to the same stack.
func (e *explanation) confirmedBy(other *explanation) bool {
	const lateralWaves, axialWaves = 0.15, 0.5
	if other.mistake.Text != e.mistake.Text || slices.Equal(other.anchors, e.anchors) || !other.settled() {
		return false
	}
	a, b, wave := e.state.misalignment(), other.state.misalignment(), e.model.Design.WavelengthMM
	apart := func(a, b []float64) float64 { return floats.Distance(a, b, math.Inf(1)) }
	return max(apart(a.ShiftXMM, b.ShiftXMM), apart(a.ShiftYMM, b.ShiftYMM)) < lateralWaves*wave && apart(a.GapErrorMM, b.GapErrorMM) < axialWaves*wave
}

// test finds each scan's misfit and its limit.
func (e *explanation) test(o *optics, views []*view) error {
	e.misfits, e.limits = make([]float64, len(views)), make([]float64, len(views))
	for i, v := range views {
		if err := e.testScan(o, i, v); err != nil {
			return err
		}
	}
	return nil
}

func (e *explanation) testScan(o *optics, i int, v *view) error {
	t := newTarget(e.applied[i].apply(v))
	e.misfits[i], e.limits[i] = math.Inf(1), maxLimit
	readings, err := o.read(e.state, t.view)
	if err == nil { // a state that cannot be simulated fits nothing
		e.misfits[i] = t.misfit(readings)
	}
	if e.misfits[i] > maxLimit {
		return nil
	}
	e.limits[i], err = e.limit(t, readings)
	return err
}

// limit is the misfit to some readings that a scan's noise and the stated model error can account for. The
// model error is simulated, since it costs a dim backward image several times what it costs a forward one.
func (e *explanation) limit(t *target, readings *mat.Dense) (float64, error) {
	if e.imperfect == nil {
		var err error
		// Neighbours turned against one another are the worst case.
		if e.imperfect, err = imperfectStacks(e.model, 0b010, 0b101); err != nil {
			return 0, err
		}
	}
	modelError := 0.0
	for _, stack := range e.imperfect {
		seen, err := stack.asTarget(e.state, t)
		if err != nil {
			return 0, err
		}
		modelError = max(modelError, seen.misfit(readings))
	}
	const margin, rippleAndBeam = 1.5, 0.1 // the second also covers a fly scan's timing and an uneven beam
	most := usualLimit
	if modelErrorMM(e.model.Design) > 0 {
		most = min(max(most, modelError), maxLimit)
	}
	return min(margin*(modelError+t.noise)+rippleAndBeam, most), nil
}

// correct looks for a correction, and if need be an origin of its own, under which a scan fits the stack.
func (e *explanation) correct(o *optics, i int, v *view, candidates []correction) error {
	candidates = append([]correction{{}}, candidates...)
	ranks := map[correction]float64{}
	for _, c := range candidates {
		ranks[c] = o.misfitOf(e.state, c.apply(v).coarse(o.Design()))
	}
	slices.SortStableFunc(candidates, func(a, b correction) int { return cmp.Compare(ranks[a], ranks[b]) })
	declared := e.applied[i]
	const tried = 4
	for k := range 2 * tried {
		e.applied[i] = candidates[k%tried]
		if k >= tried {
			shift, err := e.ownOrigin(e.applied[i].apply(v))
			if err != nil {
				return err
			}
			e.applied[i].shift = shift
		}
		if err := e.testScan(o, i, v); err != nil || e.fits(i) {
			return err
		}
	}
	e.applied[i] = declared
	return e.testScan(o, i, v)
}

// ownOrigin fits the origin of one scan, and returns its distance from the others'. The light does not
// depend on the origin, so it is simulated once, on a wider plane, and the raster moves over it.
func (e *explanation) ownOrigin(v *view) (design.Point, error) {
	d := e.model.Design
	step, blurred := farStepWaves*d.WavelengthMM, v.coarse(d)
	o, err := newOptics(e.model, []*view{v, blurred.view})
	if err != nil {
		return design.Point{}, err
	}
	o.windowMM = min(o.windowMM+6*step, design.MaxSamples*d.SamplingMM)
	if err := o.set(e.state, v); err != nil {
		return design.Point{}, err
	}
	field := &o.Run(v.Object, v.Direction).Field
	misfit := func(t *target, shift []float64) float64 {
		return t.misfit(design.NewRaster(t.Probe, shifted(t.XMM, shift[0]), shifted(t.YMM, shift[1])).Read(field))
	}
	best, lowest := []float64{0, 0}, math.Inf(1)
	for _, p := range lattice(2, step) {
		if tried := misfit(blurred, []float64{p.XMM, p.YMM}); tried < lowest {
			best, lowest = []float64{p.XMM, p.YMM}, tried
		}
	}
	// The blurred scan leads to the right grain of speckle, and the scan itself to its centre.
	for i, t := range []*target{blurred, newTarget(v)} {
		found, err := optimize.Minimize(optimize.Problem{Func: func(shift []float64) float64 { return misfit(t, shift) }},
			best, &optimize.Settings{FuncEvaluations: 30}, &optimize.NelderMead{SimplexSize: step / []float64{3, 12}[i]})
		if err != nil {
			return design.Point{}, err
		}
		best = found.X
	}
	return design.Point{XMM: best[0], YMM: best[1]}, nil
}

// polish fits all scans together, each weighted by how well it can be fitted, and returns the state's covariance.
func (e *explanation) polish(views []*view) (*mat.Dense, error) {
	o, err := newOptics(e.model, views)
	if err != nil {
		return nil, err
	}
	// Noise is independent from point to point; model error is alike over many, which then count as one.
	const alike = 10
	independent, targets := 0.0, e.targets(views)
	for i, t := range targets {
		t.weight = 1 / max(e.misfits[i], t.noise, 1e-4)
		independent += t.points / (1 + (alike-1)*(1-t.noise*t.weight))
	}
	f := newFitter(o, targets, 1/independent) // which makes the cost a chi-squared per independent point
	e.state = f.refine(e.state, 0.002)
	imperfect, err := imperfectStacks(e.model, 0, 1, 2, 3, 4, 5, 6, 7)
	if err != nil {
		return nil, err
	}
	covariance, err := f.covariance(e.state, imperfect)
	return covariance, cmp.Or(err, e.test(o, views))
}
