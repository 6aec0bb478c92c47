package wave

import (
	"cmp"
	"math"
	"math/cmplx"
	"unique"
)

// Faces names the solid layers at the ends of a hop. What happens to light between the middle of a relief and its outermost screen
// is a factor for each plane wave, like the hop itself, so the hop's kernel takes it in and it costs no transform of its own.
// The zero value is a hop between thin layers.
type Faces struct {
	a, b     unique.Handle[Part] // zero where there is no layer; handles keep the keys of hops quick to compare
	backward bool
}

// FacesOf describes a hop from the solid layer a, on its side towards A, to b. Either may be the zero Part, for the plane A or B.
func FacesOf(a, b Part, backward bool) Faces {
	// Between two layers the factors are the same both ways, so both directions can share the hop.
	return Faces{a.handle(), b.handle(), backward && (a == Part{}) != (b == Part{})}
}

var noPart unique.Handle[Part]

func (p Part) handle() unique.Handle[Part] {
	if p == (Part{}) {
		return noPart
	}
	return unique.Make(p)
}

// either gives one of the layers, for what they have in common.
func (f Faces) either() Part { return cmp.Or(f.a, f.b).Value() }

// factor is that of a wave with these squared wavenumbers.
func (f Faces) factor(c *corrections, x, y float64) complex128 {
	x, y = byPolarization(f.either(), x, y)
	// Steeper waves never arrive. A factor that merely stays continuous there keeps the kernel short.
	const steepest = 0.95
	if across := x + y; across > steepest {
		x, y = x*steepest/across, y*steepest/across
	}
	// Reciprocity holds for waves that are scaled to the power that they carry. For Ex this is that scale's logarithm, to second order.
	scale := (x - y) / 4
	if f.backward {
		scale = -scale
	}
	factor, log := complex(1, 0), 0.0
	if f.a != noPart {
		factor, log = factor*c.face(f.a.Value(), f.a.Value().TurnedOver, x, y), log-scale
	}
	if f.b != noPart {
		factor, log = factor*c.face(f.b.Value(), !f.b.Value().TurnedOver, x, y), log+scale
	}
	return factor * complex(math.Exp(log), 0)
}

// face leads from the relief's middle, in air, through the base to the first screen or, if not flat, from there to the last.
// It leaves the loss and the phase of a wave along the axis to onAxis.
func (c *corrections) face(p Part, flat bool, x, y float64) complex128 {
	air, correction := mediumOf(1, x+y), c.top
	factor := phase(air.kz-1, (p.Middle()-p.Top)/p.Wavelength)
	if flat {
		resin, inPlane := mediumOf(p.Index*p.Index, x+y), complex(0.5, 0) // the share of Ex that is p-polarized
		if x+y > 0 {
			inPlane = complex(x/(x+y), 0)
		}
		passed := 1 + inPlane*air.fresnel(resin, 1) + (1-inPlane)*air.fresnel(resin, 0)
		factor = passed * (1 + p.Index) / 2 * phase(resin.kz-p.Index, p.Base/p.Wavelength) * phase(air.kz-1, -p.Middle()/p.Wavelength)
		correction = c.flat
	}
	log := (correction[0]*complex(x, 0) + correction[1]*complex(y, 0)) * complex(real(p.Index)-1, 0)
	return factor * cmplx.Exp(log+c.step(p, x, y)/2)
}

// onAxis is the logarithm of what the two surfaces and the base do to a wave along the axis.
func (p Part) onAxis() complex128 {
	return cmplx.Log(4*p.Index/((1+p.Index)*(1+p.Index))) + complex(0, p.wavenumber()*p.Base)*(p.Index-1)
}

// filter multiplies a hop's spectrum by the factors of its faces.
func (h *Hop) filter() {
	if h.Geometry.Faces == (Faces{}) {
		return
	}
	table := tableKey{h.Geometry.Faces, h.plan}.table()
	kernels.multiply(len(table.data)/rowSize, rows(h.spectrum.data), rows(h.spectrum.data), rows(table.data), conjugateIf(false))
}
