package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/calibrate"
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
	if len(scans) == 0 || len(scans) > MaxScans {
		return nil, fmt.Errorf("there are %d scans; give 1 to %d", len(scans), MaxScans)
	}
	tolerance := design.Vaccination{
		LateralMM: cmp.Or(o.Tolerance.LateralMM, model.Design.Vaccination.LateralMM), AxialMM: cmp.Or(o.Tolerance.AxialMM, model.Design.Vaccination.AxialMM),
	}
	r := &Result{Verdict: Pass, Decisions: make([]Decision, len(scans)), Images: []Image{}, Ratios: []Ratio{}, Stacks: classifierDraws,
		LateralToleranceMM: tolerance.LateralMM, AxialToleranceMM: tolerance.AxialMM, Fitted: "each scan's power scale, on which no decision depends"}
	err := design.Each(ctx, model, design.Setup{}, len(scans), func(simulator *design.Simulator) func(int) error {
		return func(i int) (err error) {
			if r.Decisions[i], err = decide(model, simulator, scans[i], tolerance); err != nil {
				return fmt.Errorf("%s: %w", scans[i].Name, err)
			}
			return nil
		}
	})
	if err != nil {
		return nil, err
	}
	same := len(filter(r.Decisions, func(d Decision) bool { return slices.Equal(d.Measured, d.Simulated) }))
	odd := len(filter(r.Decisions, func(d Decision) bool { return !d.Plausible }))
	r.Reason = fmt.Sprintf("%d of %d decisions are the simulated ones, and %d scans are beyond noise and tolerance", same, len(scans), odd)
	if float64(odd) > implausibleMax*float64(len(scans)) {
		r.Verdict = Fail
	}
	return r, nil
}

func decide(model *design.Model, simulator *design.Simulator, s Scan, tolerance design.Vaccination) (Decision, error) {
	d, head := model.Design, classifier.NewHead(model.Design)
	if err := s.check(d); err != nil {
		return Decision{}, err
	}
	detectors, err := findDetectors(d, s)
	if err != nil {
		return Decision{}, err
	}
	setup := design.Setup{Misalignment: design.Aligned(d), Illumination: s.Illumination, WavelengthMM: s.WavelengthMM,
		WindowMM: d.Output.SideMM() + 2*s.Probe.ReachMM(d.SamplingMM)}
	simulate := func() error {
		if err := simulator.Set(setup); err != nil {
			return err
		}
		out := simulator.Run(s.Object, s.Direction)
		for _, detector := range detectors {
			detector.simulated = detector.raster.Read(&out.Field)
		}
		return nil
	}
	if err := simulate(); err != nil {
		return Decision{}, err
	}
	rng, objects := rand.New(rand.NewPCG(0, 0)), cmp.Or(s.Objects, d.Input.Objects)
	powers := func(of func(*scannedDetector) float64) (all []float64) {
		for _, detector := range detectors {
			all = append(all, of(detector))
		}
		return all
	}
	result := Decision{Scan: s.Name, Object: s.ObjectName, Direction: s.Direction, object: s.Object, classes: d.Detectors.Classes,
		MeasuredPowers:  powers(func(t *scannedDetector) float64 { return t.mean(t.measured, 0, rng) }),
		SimulatedPowers: powers(func(t *scannedDetector) float64 { return t.mean(t.simulated, 0, rng) })}
	if floats.Sum(result.MeasuredPowers) <= 0 {
		return Decision{}, errors.New("the detectors saw no power; check the source and the attenuator")
	}
	floats.Scale(floats.Sum(result.SimulatedPowers)/floats.Sum(result.MeasuredPowers), result.MeasuredPowers)
	result.Measured, result.Simulated = head.Decide(result.MeasuredPowers, objects), head.Decide(result.SimulatedPowers, objects)
	result.PCCSimulation = metric.PCC(result.SimulatedPowers, result.MeasuredPowers)

	drawn, worst := false, 1.0
	for range classifierDraws {
		if tolerance != (design.Vaccination{}) {
			setup.Draw(d, tolerance, rng)
			if err := simulate(); err != nil {
				return Decision{}, err
			}
		}
		noisy := powers(func(t *scannedDetector) float64 {
			return t.mean(t.simulated, cmp.Or(s.RelativeNoise, assumedNoise), rng)
		})
		drawn, worst = drawn || slices.Equal(head.Decide(noisy, objects), result.Measured), min(worst, metric.PCC(result.SimulatedPowers, noisy))
	}
	result.Plausible = drawn && result.PCCSimulation > worst-pccMargin
	return result, result.illustrate(model, head, objects)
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

// A scannedDetector is the points of a scan that lie on one detector.
type scannedDetector struct {
	raster              *design.Raster
	measured, simulated *mat.Dense
}

// mean is over the points that were measured, each with a relative noise.
func (t *scannedDetector) mean(readings *mat.Dense, noise float64, rng *rand.Rand) float64 {
	sum, count := 0.0, 0.0
	for i, reading := range metric.Pixels(readings) {
		if !math.IsNaN(t.measured.RawMatrix().Data[i]) {
			sum, count = sum+reading*(1+noise*rng.NormFloat64()), count+1
		}
	}
	return sum / count
}

// findDetectors serves a scan of the detectors alone and one of the whole plane alike.
func findDetectors(d design.Design, s Scan) (detectors []*scannedDetector, err error) {
	patches := append([]calibrate.Raster{{XMM: s.XMM, YMM: s.YMM, Power: s.Power}}, s.MorePatches...)
	span := func(axis []float64, centre float64) (first, end int) {
		return sort.SearchFloat64s(axis, centre-d.Detectors.SizeMM/2), sort.SearchFloat64s(axis, centre+d.Detectors.SizeMM/2)
	}
	for i, centre := range d.DetectorCentres() {
		for _, patch := range patches {
			left, right := span(patch.XMM, centre.XMM)
			top, bottom := span(patch.YMM, centre.YMM)
			if left == right || top == bottom {
				continue
			}
			measured := mat.DenseCopyOf(patch.Power.Slice(top, bottom, left, right))
			if slices.ContainsFunc(metric.Pixels(measured), func(v float64) bool { return !math.IsNaN(v) }) {
				detectors = append(detectors, &scannedDetector{raster: design.NewRaster(s.Probe, patch.XMM[left:right], patch.YMM[top:bottom]), measured: measured})
				break
			}
		}
		if len(detectors) == i {
			return nil, fmt.Errorf("no point lies on detector %d, at (%.1f, %.1f) mm; scan with this model and the default raster", i, centre.XMM, centre.YMM)
		}
	}
	return detectors, nil
}
