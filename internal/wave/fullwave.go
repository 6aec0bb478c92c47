package wave

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/thzlab/thzlab/internal/parallel"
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
	lattice *lattice
	planes  int // of cells, along the axis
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
		f := &FullWave{p, newLattice(p.Features, cells, p.margin()), planes}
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

// Cross carries light through a layer of these heights, in place, from A to B or, if backward, from B to A.
func (f *FullWave) Cross(ctx context.Context, light Polarized, heights []float32, backward bool) error {
	light[0], light[1] = byPolarization(f.Part, light[0], light[1])
	reliefFirst := backward != f.TurnedOver
	s := f.newSeries(ctx, heights, reliefFirst)
	if err := s.green.build(ctx, f, s.background, reliefFirst); err != nil {
		return err
	}
	var t transformer
	t.use(f.lattice)
	for c, field := range light {
		t.toSpectrum(s.green.entering[c], field)
	}
	if err := s.converge(); err != nil {
		return err
	}
	for c, field := range light {
		t.toField(field, s.green.leaving[c])
	}
	return nil
}

// A series is the state of one solution. Its planes are in the order in which the light meets them.
type series struct {
	*FullWave
	ctx        context.Context
	background complex128 // its permittivity
	green      green
	// For each plane and component: the permittivity less the background's, that times the field, and the spectrum of that.
	contrast, sources, spectra [][3]sheet
}

func (f *FullWave) newSeries(ctx context.Context, heights []float32, reliefFirst bool) *series {
	resin := f.Index * f.Index
	reach := bornAbsorption * max(real(resin)-1, 0.1) / 2
	// Absorption in the resin brings it closer to the background only while it is weak.
	s := &series{FullWave: f, ctx: ctx, background: complex((1+real(resin))/2, max(reach, imag(resin)))}
	l, count := f.lattice, f.Features.Count
	for plane := range f.planes {
		// In a cell that a feature's top divides, the materials act side by side on Ex and Ey, and in series on Ez.
		across, along := l.newSheet(), l.newSheet()
		for y := range l.size() {
			var sideBySide, inSeries complex128
			for x := range l.size() {
				if x%l.features.Samples == 0 {
					height := f.Middle()
					if row, column := l.featureAt(y), l.featureAt(x); row < count && column < count {
						height = float64(heights[row*count+column])
					}
					share := complex(min(max((height-f.Base)/f.sliceHeight(f.planes)-float64(plane), 0), 1), 0)
					sideBySide, inSeries = 1+share*(resin-1), resin/(resin+share*(1-resin))
				}
				across.Set(y, x, sideBySide-s.background)
				along.Set(y, x, inSeries-s.background)
			}
		}
		s.contrast = append(s.contrast, [3]sheet{across, across, along})
		s.sources = append(s.sources, [3]sheet{l.newSheet(), l.newSheet(), l.newSheet()})
		s.spectra = append(s.spectra, [3]sheet{l.newSheet(), l.newSheet(), l.newSheet()})
	}
	if reliefFirst {
		slices.Reverse(s.contrast)
	}
	return s
}

func (s *series) converge() error {
	const components = 3
	for round := range bornRounds {
		change, err := s.green.radiate(s.ctx, s.spectra)
		if err != nil || change <= bornTolerance && round > 0 {
			return err
		}
		err = parallel.Do(s.ctx, runtime.GOMAXPROCS(0), components*s.planes, func() (func(int) error, error) {
			buffer, strip := make([]float32, len(s.spectra[0][0].strip(0))), make([]float32, len(s.spectra[0][0].strip(0)))
			return func(job int) error {
				s.scatter(job/components, job%components, buffer, strip)
				return nil
			}, nil
		})
		if err != nil {
			return err
		}
	}
	return errors.New("the full-wave solution did not settle; the layer traps light for too long, as one with a high index and no extinction can")
}

// scatter moves one component of a plane's sources towards those that the latest field makes.
// It takes that field's spectrum, and leaves the sources' in its place.
func (s *series) scatter(plane, component int, buffer, strip []float32) {
	l, spectrum := s.lattice, s.spectra[plane][component]
	n, step := l.size(), []float32{float32(1 / imag(s.background))}
	for i := range l.strips() {
		l.fine.inverse(spectrum.strip(i), spectrum.strip(i), n)
	}
	for i := range l.strips() {
		sources := s.sources[plane][component].strip(i)
		l.fine.inverseFrom(strip, buffer, spectrum.band(i), n)
		kernels.relax(n, rows(sources), rows(strip), rows(s.contrast[plane][component].strip(i)), fixed(step))
		l.fine.forwardInto(spectrum.band(i), buffer, sources, n)
	}
	for i := range l.strips() {
		l.fine.forward(spectrum.strip(i), spectrum.strip(i), n)
	}
}
