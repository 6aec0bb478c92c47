package compare

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/classifier"
	"github.com/thzlab/thzlab/design/decoder"
	"github.com/thzlab/thzlab/design/metric"
)

// A Decision sets what a classifier's scanned detectors say beside what its simulation says through the same probe and points.
type Decision struct {
	Scan      string           `json:"scan"`
	Object    string           `json:"object"`
	Direction design.Direction `json:"direction"`
	Measured  []int            `json:"measured"` // the classes, in rising order
	Simulated []int            `json:"simulated"`
	// The mean power on each detector, the measured ones scaled to the same sum, and the correlation of the two.
	MeasuredPowers  []float64 `json:"measured_powers"`
	SimulatedPowers []float64 `json:"simulated_powers"`
	PCCSimulation   float64   `json:"pcc_simulation"`
	// Plausible says that a correctly built stack could give these classes and nearly this correlation.
	Plausible bool `json:"plausible"`

	object          *mat.Dense
	classes         int
	scores, decoded [2][]float64 // measured and simulated; decoded holds both pictures, if the model has a decoder
}

const (
	classifierDraws = 200
	pccMargin       = 0.1  // below the worst draw, for what the draws leave out
	implausibleMax  = 0.05 // of the scans
)

// classify is Compare for a classifier.
func classify(ctx context.Context, model *design.Model, scans []Scan, o Options) (*Result, error) {
	o, err := o.withDefaults(model.Design, model.Design.Vaccination)
	if err := cmp.Or(err, checkCount(scans)); err != nil {
		return nil, err
	}
	patterns := make([]*pattern, len(scans))
	for i, s := range scans {
		if patterns[i], err = newPattern(model.Design, s); err != nil {
			return nil, fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	if err := simulatePatterns(ctx, model, patterns, o.Tolerance); err != nil {
		return nil, err
	}
	r := &Result{Verdict: Pass, Layers: model.Design.Layers.Model, Decisions: make([]Decision, len(scans)), Images: []Image{}, Ratios: []Ratio{}, Stacks: classifierDraws,
		LateralToleranceMM: o.Tolerance.LateralMM, AxialToleranceMM: o.Tolerance.AxialMM, Fitted: "each scan's power scale, on which no decision depends"}
	for i, p := range patterns {
		if r.Decisions[i], err = p.decide(model); err != nil {
			return nil, fmt.Errorf("%s: %w", p.Name, err)
		}
	}
	same := len(filter(r.Decisions, func(d Decision) bool { return slices.Equal(d.Measured, d.Simulated) }))
	odd := len(filter(r.Decisions, func(d Decision) bool { return !d.Plausible }))
	r.Reason = fmt.Sprintf("%d of %d scans look like those of a correctly built stack, and %d of %[2]d give the simulated answer", len(scans)-odd, len(scans), same)
	if float64(odd) > implausibleMax*float64(len(scans)) {
		r.Verdict = Fail
	}
	var throughputs []throughput
	for _, p := range patterns {
		throughputs = append(throughputs, p.throughput(model.Design))
	}
	r.judgeEfficiency(throughputs)
	return r, nil
}

func (p *pattern) decide(model *design.Model) (Decision, error) {
	head, objects := classifier.NewHead(model.Design), cmp.Or(p.Objects, model.Design.Input.Objects)
	d := Decision{Scan: p.Name, Object: p.ObjectName, Direction: p.Direction, object: p.Object, classes: model.Design.Detectors.Classes,
		SimulatedPowers: means(p.stacks[0])}
	d.MeasuredPowers = floats.ScaleTo(make([]float64, len(p.measured)), floats.Sum(d.SimulatedPowers)/floats.Sum(p.measured), p.measured)
	d.Measured, d.Simulated = head.Decide(d.MeasuredPowers, objects), head.Decide(d.SimulatedPowers, objects)
	d.PCCSimulation = metric.PCC(d.SimulatedPowers, d.MeasuredPowers)

	rng, noise := rand.New(rand.NewPCG(0, 0)), cmp.Or(p.RelativeNoise, assumedNoise)
	drawn, worst := false, 1.0
	for draw := range classifierDraws {
		stack := p.stacks[draw%len(p.stacks)]
		noisy := make([]float64, len(stack))
		for i, power := range stack {
			noisy[i] = power.mean + noise*power.spread*rng.NormFloat64()
		}
		drawn = drawn || slices.Equal(head.Decide(noisy, objects), d.Measured)
		worst = min(worst, metric.PCC(d.SimulatedPowers, noisy))
	}
	d.Plausible = drawn && d.PCCSimulation > worst-pccMargin
	return d, d.illustrate(model, head, objects)
}

// illustrate adds what the figure shows.
func (d *Decision) illustrate(model *design.Model, head *classifier.Head, objects int) error {
	for i, powers := range [][]float64{d.MeasuredPowers, d.SimulatedPowers} {
		d.scores[i] = floats.ScaleTo(make([]float64, model.Design.Signals()), model.Design.Training.Temperature, head.Scores(powers))
	}
	if model.Decoder == nil || objects != 2 {
		return nil
	}
	network, err := decoder.Of(model)
	if err != nil {
		return err
	}
	for i, powers := range [][]float64{d.MeasuredPowers, d.SimulatedPowers} {
		pictures := network.Decode(powers)
		d.decoded[i] = slices.Concat(metric.Pixels(pictures[0]), metric.Pixels(pictures[1]))
	}
	return nil
}
