package compare

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
)

// pattern is a classifier's scan, cut down to its detectors.
type pattern struct {
	Scan
	detectors []calibrate.Raster
	litArea   float64
	measured  []float64         // the mean power on each detector
	stacks    [][]detectorPower // simulated: the aligned stack, then any that are drawn within tolerance
}

// detectorPower is the mean of a detector's readings, and the standard deviation that a relative noise of 1 in each gives it.
type detectorPower struct{ mean, spread float64 }

func means(powers []detectorPower) []float64 {
	all := make([]float64, len(powers))
	for i, power := range powers {
		all[i] = power.mean
	}
	return all
}

// powerOn averages readings over the points of a detector that were measured.
func powerOn(detector calibrate.Raster, readings *mat.Dense) detectorPower {
	var sum, squares, count float64
	measured := metric.Pixels(detector.Power)
	for i, reading := range metric.Pixels(readings) {
		if !math.IsNaN(measured[i]) {
			sum, squares, count = sum+reading, squares+reading*reading, count+1
		}
	}
	return detectorPower{sum / count, math.Sqrt(squares) / count}
}

// newPattern serves a scan of the detectors alone and one of the whole plane alike.
func newPattern(d design.Design, s Scan) (*pattern, error) {
	if err := s.check(d); err != nil {
		return nil, err
	}
	p := &pattern{Scan: s}
	for i, centre := range d.DetectorCentres() {
		detector, found := findDetector(s.patches(), centre, d.Detectors.SizeMM)
		if !found {
			return nil, fmt.Errorf("no point lies on detector %d, at (%.1f, %.1f) mm; scan with this model and the default raster", i, centre.XMM, centre.YMM)
		}
		p.detectors, p.measured = append(p.detectors, detector), append(p.measured, powerOn(detector, detector.Power).mean)
	}
	if !(floats.Sum(p.measured) > 0) {
		return nil, errors.New("the detectors saw no power; check the source and the attenuator")
	}
	return p, nil
}

// findDetector cuts a square out of the first patch that has a reading in it.
func findDetector(patches []calibrate.Raster, centre design.Point, sizeMM float64) (detector calibrate.Raster, found bool) {
	for _, patch := range patches {
		left, right := between(patch.XMM, centre.XMM-sizeMM/2, centre.XMM+sizeMM/2)
		top, bottom := between(patch.YMM, centre.YMM-sizeMM/2, centre.YMM+sizeMM/2)
		if left == right || top == bottom {
			continue
		}
		power := mat.DenseCopyOf(patch.Power.Slice(top, bottom, left, right))
		if slices.ContainsFunc(metric.Pixels(power), func(v float64) bool { return !math.IsNaN(v) }) {
			return calibrate.Raster{XMM: patch.XMM[left:right], YMM: patch.YMM[top:bottom], Power: power}, true
		}
	}
	return detector, false
}

func (p *pattern) throughput(d design.Design) throughput {
	area, predicted := d.Detectors.SizeMM*d.Detectors.SizeMM, 0.0
	for _, stack := range p.stacks {
		predicted += floats.Sum(means(stack)) / float64(len(p.stacks))
	}
	return throughput{p.Scan, p.litArea, area * floats.Sum(p.measured), area * predicted}
}

// modelErrorDraws is the number of stacks that stand for the layer model's error alone, where no assembly errors are tolerated.
const modelErrorDraws = 24

// simulatePatterns fills in each pattern's stacks. It goes stack by stack, so that one set of kernels serves all scans.
func simulatePatterns(ctx context.Context, model *design.Model, patterns []*pattern, tolerance design.Vaccination) error {
	d, stacks := model.Design, classifierDraws
	roughnessMM := math.Hypot(mostModelError*modelErrorMM(d), errorMargin*d.Printer.RoughnessMM)
	if tolerance == (design.Vaccination{}) {
		stacks = 1
		if roughnessMM > 0 {
			stacks = modelErrorDraws
		}
	}
	for _, p := range patterns {
		p.stacks = make([][]detectorPower, stacks)
	}
	layers := newTurnedLayers(model, 0, 1)
	return design.Each(ctx, model, design.Setup{}, stacks*len(patterns), func(simulator *design.Simulator) func(int) error {
		o, built := &optics{Simulator: simulator, spoiled: make([][]float32, d.Layers.Count)}, 0
		return func(job int) error {
			stack, p := job/len(patterns), patterns[job%len(patterns)]
			if stack != built && roughnessMM > 0 { // a worker meets the stacks in order, the aligned one first
				o.roughen(layers, roughnessMM, rand.New(rand.NewPCG(uint64(stack), 1)))
				built = stack
			}
			drawn := design.Aligned(d)
			if stack > 0 {
				drawn.Draw(d, tolerance, rand.New(rand.NewPCG(uint64(stack), 0)))
			}
			setup := p.setup(d, drawn)
			setup.WindowMM = d.Output.SideMM() + 2*p.Probe.ReachMM(d.SamplingMM)
			if err := simulator.Set(setup); err != nil {
				return fmt.Errorf("%s: %w", p.Name, err)
			}
			if stack == 0 {
				p.litArea = litArea(simulator, p.Scan)
			}
			out := simulator.Run(p.Object, p.Direction)
			for _, detector := range p.detectors {
				readings := design.NewRaster(p.Probe, detector.XMM, detector.YMM).Read(&out.Field)
				p.stacks[stack] = append(p.stacks[stack], powerOn(detector, readings))
			}
			return nil
		}
	})
}
