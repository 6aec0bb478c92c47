package compare

import (
	"context"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design"
)

// maxSimulatedSamples is the side of the widest plane that Simulate makes, unless the design's own is wider.
const maxSimulatedSamples = 1024

// Simulate gives what a scan's probe would read behind a flawless stack, without noise, on each of its patches. The open beam is 1.
// It uses the model's own layer model, and not the scan's powers. A point that is beyond the widest simulated plane is NaN.
func Simulate(ctx context.Context, model *design.Model, s Scan) (patches []*mat.Dense, err error) {
	d := model.Design
	if err := s.checkOptics(d); err != nil {
		return nil, err
	}
	setup, probeMM := s.setup(d, design.Aligned(d)), s.Probe.ReachMM(d.SamplingMM)
	farthestMM := max(maxSimulatedSamples*d.SamplingMM/2-probeMM, d.Output.SideMM()/2)
	for _, patch := range s.patches() {
		setup.WindowMM = max(setup.WindowMM, 2*(min(reachMM(patch.XMM, patch.YMM), farthestMM)+probeMM))
	}
	out, err := design.Simulate(ctx, model, setup, s.Object, s.Direction)
	if err != nil {
		return nil, err
	}
	for _, patch := range s.patches() {
		patches = append(patches, readWithin(&out.Field, s.Probe, patch, farthestMM))
	}
	return patches, nil
}

// readWithin reads a field at the points of a raster that are near enough to the axis. The others are NaN.
func readWithin(field *design.Field, probe design.Probe, r calibrate.Raster, farthestMM float64) *mat.Dense {
	const rounding = 1e-6
	left, right := between(r.XMM, -farthestMM-rounding, farthestMM+rounding)
	top, bottom := between(r.YMM, -farthestMM-rounding, farthestMM+rounding)
	readings := mat.NewDense(len(r.YMM), len(r.XMM), slices.Repeat([]float64{math.NaN()}, len(r.XMM)*len(r.YMM)))
	if left == right {
		return readings
	}
	const rowsAtOnce = 256 // a Raster holds three numbers for each of its points
	for band := range slices.Chunk(r.YMM[top:bottom], rowsAtOnce) {
		readings.Slice(top, top+len(band), left, right).(*mat.Dense).Copy(design.NewRaster(probe, r.XMM[left:right], band).Read(field))
		top += len(band)
	}
	return readings
}

// between finds the part of an increasing axis that lies in a range.
func between(axis []float64, lowMM, highMM float64) (first, end int) {
	return sort.SearchFloat64s(axis, lowMM), sort.SearchFloat64s(axis, highMM)
}
