package wave

import (
	"context"
	"errors"
	"fmt"

	"github.com/thzlab/thzlab/internal/opencl"
)

// Polarized is the electric field on a plane: its component along the part's polarization, and the other.
type Polarized [2]*Field

// The resolution of the full-wave solver, in cells to a wavelength in the resin.
const (
	fullWaveAcross = 4.5
	fullWaveAlong  = 6
)

// A FullWave solves Maxwell's equations in one layer, with all reflections inside it, by the convergent Born series
// (Osnabrugge et al. 2016; for vectors, Krüger et al. 2017). Only the relief is divided into cells. The series
// scatters in a lossy background that fills the relief's height, and the Green's function of that background knows the base and
// the air on either side, so no absorbing walls are needed.
type FullWave struct {
	Part
	Device  *opencl.Device // to solve on; nil for the processor's cores
	lattice *lattice
	planes  int // of cells, along the axis
	// These are kept from one layer to the next.
	green  *green
	series series
}

// NewFullWave chooses the cells for a part. It returns an error at once if they would take more than so much memory.
func NewFullWave(p Part, mostBytes float64) (*FullWave, error) {
	const bytesPerCell, sheetsPerPlane, otherSheets = 8, 8, greenTables + 4
	cells, planes := p.cellsFor(fullWaveAcross), p.slicesFor(fullWaveAlong)
	bytesFor := func(side int) float64 {
		return bytesPerCell * float64(side) * float64(side) * float64(sheetsPerPlane*planes+otherSheets)
	}
	side := cells * p.Features.Count
	if bytesFor(side) <= mostBytes {
		f := &FullWave{Part: p, lattice: newLattice(p.Features, cells, p.margin()), planes: planes}
		if side = f.lattice.size(); bytesFor(side) <= mostBytes {
			return f, nil
		}
	}
	const gigabyte = 1 << 30
	return nil, fmt.Errorf("a full-wave solution needs %d x %[1]d x %d cells in each layer, which take %.3g GB of memory; the limit is %.3g GB",
		side, planes, bytesFor(side)/gigabyte, mostBytes/gigabyte)
}

const (
	// The background absorbs this many times the most by which resin or air differ from it. The series converges from 1 up, and fastest about here.
	bornAbsorption = 1.3
	bornTolerance  = 2e-3 // of the change that a round makes to the leaving field
	bornRounds     = 400
)

// background is the permittivity in which the series scatters.
func (f *FullWave) background() complex128 {
	resin := f.Index * f.Index
	reach := bornAbsorption * max(real(resin)-1, 0.1) / 2
	// Absorption in the resin brings it closer to the background only while it is weak.
	return complex((1+real(resin))/2, max(reach, imag(resin)))
}

// contrasts hold the permittivity less the background's. They run by plane, in the order in which the light meets those,
// then by kind, 0 for Ex and Ey and 1 for Ez, and then over the features, with the margin as one more row and column.
func (f *FullWave) contrasts(heights []float32, reliefFirst bool) []complex64 {
	resin, background, count := f.Index*f.Index, f.background(), f.Features.Count
	area := squared(count + 1)
	contrasts := make([]complex64, 2*f.planes*area)
	for i := range area {
		height := f.Middle()
		if row, column := i/(count+1), i%(count+1); row < count && column < count {
			height = float64(heights[row*count+column])
		}
		for met := range f.planes {
			plane := met
			if reliefFirst {
				plane = f.planes - 1 - met
			}
			// In a cell that a feature's top divides, the materials act side by side on Ex and Ey, and in series on Ez.
			share := complex(min(max((height-f.Base)/f.sliceHeight(f.planes)-float64(plane), 0), 1), 0)
			contrasts[2*met*area+i] = complex64(1 + share*(resin-1) - background)
			contrasts[(2*met+1)*area+i] = complex64(resin/(resin+share*(1-resin)) - background)
		}
	}
	return contrasts
}

// A series holds the state of a solution, on the processor or on a device.
type series interface {
	// start forgets the last solution. The light is the spectra of Ex and Ey.
	start(ctx context.Context, g *green, contrasts []complex64, entering [2]sheet) error
	// radiate replaces the spectra of the sources by those of the field, and renews the leaving light.
	// It returns the power of the change in that light, and of the light.
	radiate(ctx context.Context) (changed, power float64, err error)
	// scatter moves the sources towards those that the latest field makes, and leaves their spectra in the place of its.
	scatter(ctx context.Context) error
	leave() ([2]sheet, error)
	close()
}

// Close frees a device's memory.
func (f *FullWave) Close() {
	if f.series != nil {
		f.series.close()
	}
}

// Cross carries light through a layer of these heights, in place, from A to B or, if backward, from B to A.
func (f *FullWave) Cross(ctx context.Context, light Polarized, heights []float32, backward bool) error {
	settled, err := f.Try(ctx, light, heights, backward, bornRounds)
	if err == nil && !settled {
		return errors.New("the full-wave solution did not settle; the layer traps light for too long, as one with a high index and no extinction can")
	}
	return err
}

// Try is Cross, but stops after so many rounds at most.
func (f *FullWave) Try(ctx context.Context, light Polarized, heights []float32, backward bool, rounds int) (settled bool, err error) {
	light[0], light[1] = byPolarization(f.Part, light[0], light[1])
	if reliefFirst := backward != f.TurnedOver; f.green == nil || f.green.reliefFirst != reliefFirst {
		if f.green, err = newGreen(ctx, f, reliefFirst); err != nil {
			f.green = nil
			return false, err
		}
	}
	switch {
	case f.series != nil:
	case f.Device != nil:
		f.series = newDeviceSeries(f)
	default:
		f.series = newProcessorSeries(f)
	}
	var t transformer
	t.use(f.lattice)
	entering := [2]sheet{f.lattice.newSheet(), f.lattice.newSheet()}
	for c, field := range light {
		t.toSpectrum(entering[c], field)
	}
	if err := f.series.start(ctx, f.green, f.contrasts(heights, f.green.reliefFirst), entering); err != nil {
		return false, err
	}
	if settled, err = f.converge(ctx, rounds); err != nil {
		return false, err
	}
	leaving, err := f.series.leave()
	for c, field := range light {
		t.toField(field, leaving[c])
	}
	return settled, err
}

func (f *FullWave) converge(ctx context.Context, rounds int) (settled bool, err error) {
	for round := range rounds {
		changed, power, err := f.series.radiate(ctx)
		if err != nil || round > 0 && changed <= bornTolerance*bornTolerance*power {
			return err == nil, err
		}
		if err := f.series.scatter(ctx); err != nil {
			return false, err
		}
	}
	return false, nil
}
