package compare

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
)

// fitter fits a state to targets, under a weak prior. It belongs to one goroutine.
type fitter struct {
	*optics
	targets        []*target
	centre, spread state   // of the prior; an entry without spread is held
	prior          float64 // the misfit that a departure of one spread costs
}

func newFitter(o *optics, targets []*target, prior float64) *fitter {
	d := o.Design()
	spread, wave := newState(d), d.WavelengthMM
	spread[atIndex], spread[atCurvature], spread[atTiltX], spread[atTiltY] = 0.05, 1/(500*wave), 0.5, 0.5
	spread[atExtinction] = 0.02
	floats.AddConst(2*wave, spread[atForwardX:atBackwardY+1])
	m := spread.misalignment()
	floats.AddConst(2*wave+d.Vaccination.LateralMM, m.ShiftXMM)
	floats.AddConst(2*wave+d.Vaccination.LateralMM, m.ShiftYMM)
	for i, gap := range d.GapsMM {
		m.GapErrorMM[i] = min(2*wave+d.Vaccination.AxialMM, gap)
	}
	return &fitter{optics: o, targets: targets, centre: newState(d), spread: spread, prior: prior}
}

// misfit is the weighted mean over the targets, or +Inf for a state that cannot be simulated.
// If gradient is not nil, it gets the derivatives, from the adjoint.
func (f *fitter) misfit(s, gradient state) (misfit float64) {
	var g *design.Gradient
	if gradient != nil {
		g = new(design.Gradient)
	}
	simulated := f.readTargets(s, g, func(i int, readings *mat.Dense) *mat.Dense {
		t := f.targets[i]
		share := t.weight / float64(len(f.targets))
		if g == nil {
			misfit += share * t.misfit(readings)
			return nil
		}
		r, slope := make([]float64, len(t.amplitude)), mat.NewDense(len(t.YMM), len(t.XMM), nil)
		t.residuals(r, metric.Pixels(slope), metric.Pixels(readings))
		slope.Scale(share, slope)
		misfit += share * floats.Dot(r, r)
		return slope
	})
	if !simulated {
		return math.Inf(1)
	}
	if g != nil {
		copy(gradient, flatten(*g))
	}
	return misfit
}

// readTargets is run for the targets. It reports false for a state that cannot be simulated, and after a fault of the engine.
func (f *fitter) readTargets(s state, g *design.Gradient, take func(i int, readings *mat.Dense) *mat.Dense) (simulated bool) {
	passes := make([]design.Pass, len(f.targets))
	for i, t := range f.targets {
		var err error
		if passes[i], err = f.pass(s, t.view); err != nil {
			return false
		}
	}
	return f.run(passes, g, take) == nil
}

// misfitOf is the misfit of one target, times its weight.
func (o *optics) misfitOf(s state, t *target) float64 {
	return (&fitter{optics: o, targets: []*target{t}}).misfit(s, nil)
}

// departure is how far an entry is from the prior's centre, in spreads.
func (f *fitter) departure(s state, i int) float64 {
	if f.spread[i] == 0 {
		return 0
	}
	return (s[i] - f.centre[i]) / f.spread[i]
}

// cost is the misfit with the prior.
func (f *fitter) cost(s, gradient state) float64 {
	cost := f.misfit(s, gradient)
	for i := range s {
		z := f.departure(s, i)
		cost += f.prior * z * z
		if gradient != nil && z != 0 {
			gradient[i] += 2 * f.prior * z / f.spread[i]
		}
	}
	return cost
}

// allResiduals joins the targets' residuals, scaled so that their squares sum to the misfit.
// It is nil for a state that cannot be simulated.
func (f *fitter) allResiduals(s state) []float64 {
	each := make([][]float64, len(f.targets))
	if !f.readTargets(s, nil, func(i int, readings *mat.Dense) *mat.Dense {
		each[i] = f.weighted(f.targets[i], readings)
		return nil
	}) {
		return nil
	}
	return slices.Concat(each...)
}

// weighted is one target's part of allResiduals.
func (f *fitter) weighted(t *target, readings *mat.Dense) []float64 {
	r := make([]float64, len(t.amplitude))
	t.residuals(r, nil, metric.Pixels(readings))
	floats.Scale(math.Sqrt(t.weight/float64(len(f.targets))), r)
	return r
}

// jacobian has a row for each entry of the state, in units of its spread, and a column for each residual.
// The state must have a finite misfit.
func (f *fitter) jacobian(s state) (j *mat.Dense, residuals []float64) {
	const step = 0.001
	if residuals = f.allResiduals(s); residuals == nil { // the engine has failed, which ends the search
		residuals = make([]float64, 1)
	}
	j = mat.NewDense(len(s), len(residuals), nil)
	for i, spread := range f.spread {
		if spread == 0 {
			continue
		}
		moved := slices.Clone(s)
		moved[i] += step * spread
		if r := f.allResiduals(moved); r != nil {
			floats.Scale(1/step, floats.SubTo(j.RawRowView(i), r, residuals))
		}
	}
	return j, residuals
}

// curvature is half the Gauss-Newton Hessian, with damping added to its diagonal.
func curvature(jacobian *mat.Dense, damping float64) *mat.SymDense {
	var h mat.SymDense
	h.SymOuterK(1, jacobian)
	for i := range h.SymmetricDim() {
		h.SetSym(i, i, h.At(i, i)+damping)
	}
	return &h
}

// stepper maps the optimizer's coordinates, in which the misfit is about equally curved in all directions,
// to changes of the state. The curvature hardly depends on where it is taken, so one serves a whole descent.
func (f *fitter) stepper(s state) *mat.Dense {
	const damping = 3
	j, _ := f.jacobian(s)
	var eigen mat.EigenSym
	var steps mat.Dense
	eigen.Factorize(curvature(j, damping), true)
	eigen.VectorsTo(&steps)
	values := eigen.Values(nil)
	steps.Apply(func(i, k int, v float64) float64 { return v * f.spread[i] / math.Sqrt(2*values[k]) }, &steps)
	return &steps
}

const descentSteps = 30

// stalled reports a descent that would end far from any true minimum even if it kept its recent pace.
// Most of a long search is such descents.
func stalled(costs []float64) bool {
	const promising, recent = 0.3, 4 // true minima cost under 0.2, and false ones 0.4 or more
	n := len(costs)
	if n < 2*recent {
		return false
	}
	pace := (costs[n-1-recent] - costs[n-1]) / recent
	return costs[n-1]-pace*float64(descentSteps-n) > promising
}

// descend goes downhill from afar, by BFGS on the adjoint's gradients. The start must have a finite misfit.
func (f *fitter) descend(start state) (best state) {
	n, stepper := len(start), f.stepper(start)
	best, lowest, slope := start, math.Inf(1), make(state, n)
	var history []float64 // of lowest
	// Minimize fails only by making no more progress, and the best state so far is kept here.
	_, _ = optimize.Minimize(optimize.Problem{
		Func: func(z []float64) float64 {
			s := make(state, n)
			mat.NewVecDense(n, s).MulVec(stepper, mat.NewVecDense(n, z))
			floats.Add(s, start)
			cost := f.cost(s, slope)
			if cost < lowest {
				best, lowest = s, cost
			}
			history = append(history, lowest)
			return min(cost, 1e3)
		},
		Grad: func(gradient, _ []float64) { // always follows Func at the same place
			mat.NewVecDense(n, gradient).MulVec(stepper.T(), mat.NewVecDense(n, slope))
		},
		Status: func() (optimize.Status, error) {
			if stalled(history) {
				return optimize.FunctionConvergence, nil
			}
			return optimize.NotTerminated, nil
		},
	}, make([]float64, n), &optimize.Settings{
		FuncEvaluations: descentSteps,
		Converger:       &optimize.FunctionConverge{Relative: 0.005, Iterations: 3},
	}, &optimize.BFGS{})
	return best
}

// refine finishes a descent by damped Gauss-Newton steps, until one gains less than the given share of the cost.
// The slope is the adjoint's: a one-sided difference would lean along the directions that the data hardly fix.
func (f *fitter) refine(s state, enough float64) state {
	const iterations, perCurvature = 12, 3
	var hessian *mat.SymDense
	for iteration := range iterations {
		slope := make(state, len(s))
		cost := f.cost(s, slope)
		if iteration%perCurvature == 0 {
			j, _ := f.jacobian(s)
			hessian = curvature(j, f.prior+cost/100)
		}
		floats.Mul(slope, f.spread)
		var step mat.VecDense
		if step.SolveVec(hessian, mat.NewVecDense(len(s), slope)) != nil {
			break
		}
		// While much is unexplained the step falls short, so longer ones are tried too.
		from, before := s, cost
		for _, length := range []float64{0.25, 0.5, 1, 2, 4} {
			next := slices.Clone(from)
			for i := range next {
				next[i] -= length * step.AtVec(i) * f.spread[i]
			}
			tried := f.cost(next, nil)
			if !(tried < cost) {
				break
			}
			s, cost = next, tried
		}
		if cost > (1-enough)*before {
			break
		}
	}
	return s
}
