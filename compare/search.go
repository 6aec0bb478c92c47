package compare

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
)

// search looks for what explains some scans. Each attempt fits only two of them, its anchors, and is
// then tested on all; a false minimum does not carry over to other objects.
type search struct {
	model       *design.Model
	tolerance   design.Vaccination
	views       []*view
	pairs       [][]int // of views, to serve as anchors
	corrections []correction
	modelError  modelErrorFunc
	trust       trust
	hardware    design.Hardware // of the search that follows the first attempt

	// What has been worked out, by hypothesis.key. A diagnosis after a verdict goes over the same ground first.
	misfits, attempts sync.Map
}

func newSearch(model *design.Model, tolerance design.Vaccination, views []*view) (s *search, err error) {
	s = &search{model: model, tolerance: tolerance, views: views, pairs: anchorPairs(views), corrections: corrections(model.Design, views)}
	if s.modelError, err = layerModelError(model); err != nil {
		return nil, err
	}
	var bothWays []*view
	for _, v := range views {
		bothWays = append(bothWays, v, correction{otherWay: true}.apply(v))
	}
	s.trust, err = newTrust(model.Design, s.modelError, bothWays)
	return s, err
}

// trust is the weight of a scan in a descent, for each way through a stack.
type trust map[channel]float64

type channel struct {
	direction    design.Direction
	wavelengthMM float64
}

func (v *view) channel() channel { return channel{v.Direction, v.WavelengthMM} }

func newTrust(d design.Design, modelError modelErrorFunc, views []*view) (trust, error) {
	// The darker an image, the more of it is the layer model's error, and past this misfit it counts for less.
	const harmless = 0.2
	t := trust{}
	for _, v := range views {
		if t[v.channel()] == 0 {
			misfit, err := modelError(newState(d), newTarget(v))
			if err != nil {
				return nil, err
			}
			t[v.channel()] = harmless / max(misfit, harmless)
		}
	}
	return t, nil
}

// hypothesis is where an attempt starts.
type hypothesis struct {
	assembly
	anchors []int
	applied []correction // to each anchor
	start   state
	rank    float64 // the misfit there
	// doubtsBench lets the descent on blurred images move the origins and the beam freely. Those images hardly tell that from a
	// shift of all the layers, so such a descent often ends on the wrong grain of speckle, and most attempts trust the bench.
	doubtsBench bool
}

// key is the same for hypotheses that are the same.
func (h hypothesis) key() string {
	key := fmt.Sprint(h.mistake.Text, h.anchors, h.start, h.doubtsBench)
	for _, c := range h.applied {
		key += fmt.Sprintf("%v %v %v %p", c.otherWay, c.image, c.object, c.otherObject)
	}
	return key
}

const (
	farStepWaves  = 1.6  // between the starts of a search from afar
	searchPrior   = 0.03 // of the coarse descent
	unlikely      = 1.2  // a mistake that fits worse than a large error by this factor, before any descent, gets only one try
	striking      = 0.7  // and one that fits better than no mistake by this factor is tried first
	anchorPrior   = 0.002
	maxAttempts   = 40
	narrowBatches = 4 // of rivals to a fit that is only just within its limits
	batchSize     = 4 // fixed, so that the answer does not depend on the number of cores
)

// anchorPairs prefers one object in both directions: a forward image hardly sees the first layer, nor a backward one the last.
func anchorPairs(views []*view) (pairs [][]int) {
	for _, fits := range []func(a, b *view) bool{
		func(a, b *view) bool { return a.Direction != b.Direction && mat.Equal(a.Object, b.Object) },
		func(a, b *view) bool { return a.Direction != b.Direction },
		func(_, _ *view) bool { return true },
	} {
		used := make([]bool, len(views))
		for i := range views {
			for k := i + 1; k < len(views) && !used[i]; k++ {
				if !used[k] && fits(views[i], views[k]) {
					pairs, used[i], used[k] = append(pairs, []int{i, k}), true, true
				}
			}
		}
		if len(pairs) > 0 {
			return pairs
		}
	}
	return [][]int{{0}}
}

// asDeclared is the hypothesis that nothing is grossly wrong, on the nth pair of anchors.
func (s *search) asDeclared(n int) hypothesis {
	anchors := s.pairs[n%len(s.pairs)]
	return hypothesis{assembly: assembly{model: s.model}, anchors: anchors, applied: make([]correction, len(anchors)), start: newState(s.model.Design)}
}

// begin makes the first attempt, and reports whether nothing could better it.
func (s *search) begin() (first *explanation, done bool, err error) {
	if first, err = s.attempt(s.asDeclared(0), newOptics); err == nil {
		done, err = first.atNoise(s.views, s.modelError)
	}
	return first, done, err
}

// runNearby is a short search, which tries no gross mistakes.
func (s *search) runNearby(ctx context.Context) (*explanation, error) {
	best, done, err := s.begin()
	if err != nil || done {
		return best, err
	}
	starts := filter(s.farStarts(), func(h hypothesis) bool { return !h.doubtsBench })
	if err := s.sort(ctx, starts); err != nil {
		return nil, err
	}
	found, err := s.attemptAll(ctx, starts[:batchSize])
	return best.orBetter(found), err
}

// run returns the best explanation that it finds, good or not.
func (s *search) run(ctx context.Context) (*explanation, error) {
	best, done, err := s.begin()
	if err != nil || done {
		return best, cmp.Or(err, context.Cause(ctx))
	}
	const passes = 2000 // with slopes, that such a search takes at least
	s.hardware, err = design.Choose(ctx, design.Workload{Model: s.model, Passes: passes, AtOnce: batchSize, Slopes: design.SetupSlopes})
	if err != nil {
		return nil, err
	}
	mistakes, declared := s.mistakes(), []hypothesis{s.asDeclared(0)}
	if err := cmp.Or(s.sort(ctx, mistakes), s.sort(ctx, declared)); err != nil {
		return nil, err
	}
	// A mistake that stands out before any descent, and then fits with ease, need be weighed only against the next likeliest.
	if mistakes[0].rank < striking*declared[0].rank {
		found, err := s.attemptAll(ctx, mistakes[:batchSize])
		if best = best.orBetter(found); err != nil || best.mistakeCount() > 0 && best.explained() && !best.narrow() {
			return best, err
		}
	}
	return s.runFar(ctx, best, mistakes)
}

// runFar goes through the queue until the best explanation has no rival.
func (s *search) runFar(ctx context.Context, best *explanation, mistakes []hypothesis) (*explanation, error) {
	starts := s.farStarts()
	if err := s.sort(ctx, starts); err != nil {
		return nil, err
	}
	// A fit within the model error is accepted only once a batch of rivals has done no better.
	// One that only just fits may be a false minimum, unless a descent on other anchors has ended there too.
	tried, all := 0, []*explanation{best}
	for batch := range slices.Chunk(s.queue(mistakes, starts), batchSize) {
		found, err := s.attemptAll(ctx, batch)
		if err != nil {
			return nil, err
		}
		best, all = best.orBetter(found), append(all, found...)
		if tried++; best.settled() && (!best.narrow() || tried >= narrowBatches || slices.ContainsFunc(all, best.confirmedBy)) {
			break
		}
	}
	// Mistakes can resemble one another, as a layer that is turned over does its mirror image, and a slight one can resemble none.
	// So the next likeliest get their turn.
	if !best.settled() || best.mistakeCount() == 0 && (!best.narrow() || tried >= narrowBatches) {
		return best, nil
	}
	found, err := s.attemptAll(ctx, mistakes[tried:][:batchSize])
	return best.orBetter(found), err
}

// attemptAll makes some attempts side by side.
func (s *search) attemptAll(ctx context.Context, batch []hypothesis) ([]*explanation, error) {
	found := make([]*explanation, len(batch))
	err := onHardware(ctx, s.hardware, s.model.Design, len(batch), func(makeOptics opticsMaker) (func(int) error, error) {
		return func(i int) (err error) {
			found[i], err = s.attempt(batch[i], makeOptics)
			return err
		}, nil
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

// queue takes turns among the most promising gross mistakes, the most promising large errors, and fresh starts.
// Each batch of it holds one new mistake.
func (s *search) queue(mistakes, starts []hypothesis) (queue []hypothesis) {
	rng, startsUsed := rand.New(rand.NewPCG(1, 4)), 0
	nextStart := func() hypothesis {
		startsUsed++
		return starts[(startsUsed-1)%len(starts)]
	}
	for round := 0; len(queue) < maxAttempts; round++ {
		fresh, far, again := s.asDeclared(round+1), nextStart(), mistakes[round/3]
		if round+1 >= len(s.pairs) {
			fresh.start.misalignment().Draw(s.model.Design, s.tolerance, rng)
		}
		// The likeliest mistakes get further tries, as a descent can fail under the right hypothesis too.
		if again.mistake.Kind != "" {
			again.anchors, again.applied = fresh.anchors, fresh.applied
		}
		again.start = slices.Clone(again.start)
		if again.mistake.Kind == "" || round+1 >= len(s.pairs) {
			again.start.misalignment().Draw(again.model.Design, s.tolerance, rng)
		}
		fresh.doubtsBench, again.doubtsBench = round%2 == 0, round%2 == 0
		if again.rank > unlikely*far.rank {
			again = nextStart()
		}
		queue = append(queue, fresh, mistakes[round], far, again)
	}
	return queue
}

// mistakes lists each wrong assembly, and each correction of one anchor or of both.
func (s *search) mistakes() (all []hypothesis) {
	for _, a := range wrongAssemblies(s.model) {
		h := s.asDeclared(0)
		h.assembly, h.start = a, newState(a.model.Design)
		all = append(all, h)
	}
	for _, c := range s.corrections {
		if c.otherObject != nil && mat.Equal(c.otherObject, s.views[s.pairs[0][0]].Object) {
			continue
		}
		ways := [][]correction{{c, c}, {c, {}}, {{}, c}}
		if len(s.pairs[0]) == 1 {
			ways = [][]correction{{c}}
		}
		for _, applied := range ways {
			h := s.asDeclared(0)
			copy(h.applied, applied)
			all = append(all, h)
		}
	}
	return all
}

// farStarts moves one layer, one gap or the origins well beyond the tolerance.
func (s *search) farStarts() (all []hypothesis) {
	d := s.model.Design
	add := func(change func(start state)) {
		h := s.asDeclared(0)
		change(h.start)
		h.doubtsBench = h.start[atForwardX] != 0 || h.start[atForwardY] != 0
		all = append(all, h)
	}
	step := farStepWaves * d.WavelengthMM
	for _, p := range lattice(3, step) {
		x, y := p.XMM, p.YMM
		if x == 0 && y == 0 {
			continue
		}
		for layer := range d.Layers.Count {
			add(func(start state) { start.misalignment().ShiftXMM[layer], start.misalignment().ShiftYMM[layer] = x, y })
		}
		for _, backwardX := range []float64{x, -x} { // the assembly may have been turned round
			add(func(start state) { copy(start[atForwardX:], []float64{x, y, backwardX, y}) })
		}
	}
	for gap := range d.GapsMM {
		for _, steps := range []float64{-4, -2, 2, 4} {
			add(func(start state) { start.misalignment().GapErrorMM[gap] = max(steps*step, -d.GapsMM[gap]) })
		}
	}
	return all
}

// lattice lists the points of a square grid that reaches some steps to each side of (0, 0).
func lattice(steps int, stepMM float64) (points []design.Point) {
	for y := -steps; y <= steps; y++ {
		for x := -steps; x <= steps; x++ {
			points = append(points, design.Point{XMM: stepMM * float64(x), YMM: stepMM * float64(y)})
		}
	}
	return points
}

// sort puts first the hypotheses that fit best before any descent.
func (s *search) sort(ctx context.Context, all []hypothesis) error {
	err := onHardware(ctx, s.hardware, s.model.Design, len(all), func(makeOptics opticsMaker) (func(int) error, error) {
		var o *optics
		var of *design.Model
		return func(i int) (err error) {
			h := &all[i]
			if h.model != of {
				if o, err = makeOptics(h.model, nil); err != nil {
					return err
				}
				of = h.model
			}
			clear(o.rasters)
			h.rank = s.rank(o, *h)
			return nil
		}, nil
	})
	slices.SortStableFunc(all, func(a, b hypothesis) int { return cmp.Compare(a.rank, b.rank) })
	return err
}

// rank is the misfit of the blurred anchors at the start. Many hypotheses differ in only one of the two.
func (s *search) rank(o *optics, h hypothesis) (rank float64) {
	coarse, _ := s.anchorTargets(h, s.trust)
	for i, t := range coarse {
		alone := hypothesis{assembly: h.assembly, anchors: h.anchors[i : i+1], applied: h.applied[i : i+1], start: slices.Clone(h.start)}
		clear(alone.start[originAt(t.Direction.Opposite()):][:2])
		misfit, known := s.misfits.Load(alone.key())
		if !known {
			unweighted := *t
			unweighted.weight = 1
			misfit = o.misfitOf(alone.start, &unweighted)
			s.misfits.Store(alone.key(), misfit)
		}
		rank += t.weight * misfit.(float64) / float64(len(coarse))
	}
	return rank
}

// anchors are the scans that a hypothesis is fitted to, as it takes them to be.
func (s *search) anchors(h hypothesis) (views []*view) {
	for i, anchor := range h.anchors {
		views = append(views, h.applied[i].apply(s.views[anchor]))
	}
	return views
}

// anchorTargets gives them the same total weight under every hypothesis. Otherwise one that calls them all dark would always fit best.
func (s *search) anchorTargets(h hypothesis, trust trust) (coarse, fine []*target) {
	views := s.anchors(h)
	var declared, total float64
	for i, v := range views {
		declared, total = declared+s.trust[s.views[h.anchors[i]].channel()], total+trust[v.channel()]
	}
	for _, v := range views {
		blurred, sharp, weight := v.coarse(s.model.Design), newTarget(v), trust[v.channel()]*declared/total
		blurred.weight, sharp.weight = weight, weight
		coarse, fine = append(coarse, blurred), append(fine, sharp)
	}
	return coarse, fine
}

// trustUnder allows for a wrong assembly, which need not block where the design does.
func (s *search) trustUnder(h hypothesis) (trust, error) {
	if h.model == s.model {
		return s.trust, nil
	}
	modelError, err := layerModelError(h.model)
	if err != nil {
		return nil, err
	}
	return newTrust(h.model.Design, modelError, s.anchors(h))
}

// attempt descends from a hypothesis, unless that has been done. The caller may change the result's fields, but not what they point to.
func (s *search) attempt(h hypothesis, makeOptics opticsMaker) (*explanation, error) {
	known, found := s.attempts.Load(h.key())
	if !found {
		e, err := s.descend(h, makeOptics)
		if err != nil {
			return nil, err
		}
		e.imperfect = nil // of many attempts, few are looked at again
		known, _ = s.attempts.LoadOrStore(h.key(), *e)
	}
	return new(known.(explanation)), nil
}

// descend fits a hypothesis to its anchors, and tests the result on every scan.
func (s *search) descend(h hypothesis, makeOptics opticsMaker) (*explanation, error) {
	trust, err := s.trustUnder(h)
	if err != nil {
		return nil, err
	}
	o, err := makeOptics(h.model, s.views)
	if err != nil {
		return nil, err
	}
	e := &explanation{assembly: h.assembly, anchors: h.anchors, state: h.start, applied: make([]correction, len(s.views))}
	for i, anchor := range h.anchors {
		e.applied[anchor] = h.applied[i]
	}
	coarse, fine := s.anchorTargets(h, trust)
	if err := e.fitAnchors(o, coarse, fine, h.doubtsBench); err != nil {
		return nil, err
	}
	if err := e.test(o, s.views); err != nil || !slices.ContainsFunc(h.anchors, e.fits) {
		return e, err
	}
	// If the stack is understood, what does not fit now is wrong with the scan. One failure ends the effort.
	for _, i := range e.unexplained() {
		if err := e.correct(o, i, s.views[i], s.corrections); err != nil || !e.fits(i) {
			return e, err
		}
	}
	return e, nil
}

// fitAnchors descends on blurred images, and finishes on the scans themselves.
func (e *explanation) fitAnchors(o *optics, coarse, fine []*target, doubtsBench bool) error {
	// Misfits: of blurred images, beyond which a descent has failed; and of a scan, below which it has arrived.
	const hopeless, arrived = 0.6, 0.1
	blurred, sharp := newFitter(o, coarse, searchPrior), newFitter(o, fine, anchorPrior)
	if !doubtsBench {
		const tighter = 0.1
		floats.Scale(tighter, blurred.spread[atForwardX:atBackwardY+1])
		floats.Scale(tighter, blurred.spread[atTiltX:atTiltY+1])
	}
	if math.IsInf(blurred.misfit(e.state, nil), 1) {
		return nil
	}
	e.state = blurred.descend(e.state)
	if blurred.misfit(e.state, nil) > hopeless {
		return nil
	}
	e.state = sharp.refine(e.state, 0.03)
	// An origin can lock on to the wrong grain of speckle while all else is right.
	for _, t := range fine {
		if o.misfitOf(e.state, t) <= arrived {
			continue
		}
		shift, err := e.ownOrigin(t.view)
		if err != nil {
			return err
		}
		moved := slices.Clone(e.state)
		floats.Add(moved[originAt(t.Direction):][:2], []float64{shift.XMM, shift.YMM})
		if sharp.misfit(moved, nil) < 0.9*sharp.misfit(e.state, nil) {
			e.state = sharp.refine(moved, 0.03)
		}
	}
	return nil
}
