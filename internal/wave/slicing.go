package wave

import (
	"cmp"
	"math/cmplx"
	"sync"
)

// The resolution of a Solid, in cells to a wavelength in the resin. Finer cells or slices gain little: what is left is
// light that the relief reflects. The corrections are fitted at this resolution.
const (
	solidAcross = 1.75
	solidAlong  = 1.6
)

// In a solid layer the base is exact: Fresnel's transmission at the flat back, and a step through resin. In the relief the light
// spreads as in a medium halfway between resin and air. The corrections stand for what that leaves out.
// They are logarithms of factors, with x along the polarization. They halve the power of the
// error against Maxwell's equations. The study in fit_test.go fits them, over several resins and sizes of feature.
type corrections struct {
	// walls act on the cells beside a step in the relief: along x and along y, in proportion to the step and to its square.
	walls [2][2]complex128
	// guiding adds to the delay of narrow features, which draw light into themselves.
	guiding complex128
	// aliasing adds to the walls' second terms as the cells grow too coarse to hold the steepest waves in the resin.
	aliasing complex128
	// spreading acts on steep waves between the screens: in proportion to X, Y, X^2, XY and Y^2, which grow with kx^2 and ky^2.
	spreading [5]complex128
	// flat and top act at those faces, in proportion to kx^2 and ky^2.
	flat, top [2]complex128
}

var fittedCorrections = corrections{
	walls:     [2][2]complex128{{0.032 + 0.133i, 0.025 + 0.042i}, {-0.064 + 0.019i, -0.026 + 0.043i}},
	guiding:   0.046i,
	aliasing:  -0.034 + 0.006i,
	spreading: [5]complex128{0.016 + 0.106i, -0.197 + 0.046i, -0.408 - 1.310i, 0.213 - 1.427i, 0.538 - 1.160i},
	flat:      [2]complex128{-0.362 + 0.241i, 0.609 + 0.404i},
	top:       [2]complex128{0.003 - 0.754i, -0.007 - 0.706i},
}

// mostGuiding is the number of features in a wavelength beyond which guiding grows no more.
const mostGuiding = 2

// Wider features and taller reliefs get no more cells or slices than these, as their walls matter less and less.
const mostCells, mostSlices = 4, 32

// SolidResolution gives the least cells in a feature that a Solid takes for the part, and its slices.
func (p Part) SolidResolution() (cells, slices int) {
	return max(cmp.Or(p.Cells, min(p.cellsFor(solidAcross), mostCells)), p.Features.Samples), cmp.Or(p.Slices, min(p.slicesFor(solidAlong), mostSlices))
}

var solidLattices sync.Map // by the arguments of newLattice

// solidLattice is shared by all parts that have the same cells.
func (p Part) solidLattice() *lattice {
	cells, _ := p.SolidResolution()
	key := [...]int{p.Features.Count, p.Features.Samples, cells, p.margin()}
	l, known := solidLattices.Load(key)
	if !known {
		l, _ = solidLattices.LoadOrStore(key, newLattice(p.Features, cells, p.margin()))
	}
	return l.(*lattice)
}

func (p Part) solidSliceHeight() float64 {
	_, slices := p.SolidResolution()
	return p.sliceHeight(slices)
}

// delay is the phase, in radians, by which a slice of resin falls behind one of air.
func (p Part) delay() float64 { return p.wavenumber() * p.solidSliceHeight() * (real(p.Index) - 1) }

// step is the logarithm of the factor from one screen to the next, for a wave with these squared wavenumbers, less the phase on the axis.
// Waves that are too steep for air still travel in the resin, so the lag levels off where a square root would turn imaginary.
func (c *corrections) step(p Part, x, y float64) complex128 {
	const levelling = 16
	n, across := real(p.Index), x+y
	lag := p.wavenumber() * p.solidSliceHeight() * across / (1 + n) / (1 + across/levelling)
	bound := cmplx.Abs(complex(n*n, across))
	x, y = x/bound, y/bound
	var log complex128
	for i, power := range [...]float64{x, y, x * x, x * y, y * y} {
		log += c.spreading[i] * complex(power, 0)
	}
	// No wave may gain, as training would exploit that.
	return complex(min(real(log)*p.delay(), 0), imag(log)*p.delay()-lag)
}

// stepTable holds the factors from one screen to the next, and that of a transform and its inverse.
func (c *corrections) stepTable(p Part, l *lattice) sheet {
	cell, perCell := p.featureWidth()/float64(l.features.Samples), complex(1/float64(l.size()*l.size()), 0)
	return evenSpectrum(l.fine, cell/p.Wavelength, func(x, y float64) complex128 {
		x, y = byPolarization(p, x, y)
		return cmplx.Exp(c.step(p, x, y)) * perCell
	})
}
