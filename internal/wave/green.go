package wave

import (
	"context"
	"math"
	"math/cmplx"
	"runtime"

	"github.com/thzlab/thzlab/internal/parallel"
)

// green turns the sources in a full-wave solver's planes into the field there. Each plane wave is a problem along the axis alone,
// for each of two polarizations: s, whose field lies across the plane of incidence, and p, whose field lies in it.
// A plane of sources sends one wave onward and one back, and both are reflected at the faces of the background.
// Amplitudes are those of the field's part along the layer. Wavenumbers are in units of that in air.
type green struct {
	*lattice
	tables      [greenTables]sheet
	reliefFirst bool // the light meets the relief before the base
}

// The tables hold a number for each plane wave.
const (
	cosine   = iota // of the plane of incidence against x
	sine            // likewise
	antisine        // its negative
	advance         // the factor from one plane to the next
	emitS           // the wave that a source sends either way
	emitP
	emitZ // and the p wave that a source along the axis sends back; onward it is the negative
	slant // Ez of a p wave that goes back; likewise
	selfS // the field at a source, besides the two waves that it sends
	selfP
	selfZ
	facesS      // the tables of the faces follow, for each polarization
	facesP      = facesS + faceTables
	greenTables = facesP + faceTables
)

// The tables of the faces count from the first and the last plane's centre.
const (
	admitted      = iota // of the entering wave
	nearMirror           // the reflection at the face where light enters
	farMirror            // and at the other, with all later round trips
	throughPlanes        // the factor from the first plane to the last
	released             // into the leaving wave
	roundTrips           // the sum over all round trips
	faceTables
)

// axial is the wavenumber along the axis, on the branch that decays. A wave that grazes exactly is nudged off its pole.
func axial(permittivity complex128, across2 float64) complex128 {
	return cmplx.Sqrt(permittivity - complex(across2, 0) + 1e-9i)
}

// phase is the factor that a wave gains over so many wavelengths along the axis.
func phase(kz complex128, waves float64) complex128 {
	return cmplx.Exp(complex(0, 2*math.Pi*waves) * kz)
}

// A medium is a material as one plane wave meets it.
type medium struct{ permittivity, kz complex128 }

func mediumOf(permittivity complex128, across2 float64) medium {
	return medium{permittivity, axial(permittivity, across2)}
}

// admittance is the ratio of the magnetic to the electric field along the layer, for s (0) and p (1).
func (m medium) admittance(polarization int) complex128 {
	if polarization == 0 {
		return m.kz
	}
	return m.permittivity / m.kz
}

// fresnel is the reflection of a wave in m at another medium. One more than that is transmitted.
func (m medium) fresnel(other medium, polarization int) complex128 {
	a, b := m.admittance(polarization), other.admittance(polarization)
	return (a - b) / (a + b)
}

// face gives what a slab of resin between the background and air does: its reflection from inside, and its transmission outwards and inwards.
func face(inside, resin, air medium, waves float64, polarization int) (mirror, out, in complex128) {
	first, second, slab := inside.fresnel(resin, polarization), resin.fresnel(air, polarization), phase(resin.kz, waves)
	trips := 1 / (1 + first*second*slab*slab)
	return (first + second*slab*slab) * trips, (1 + first) * (1 + second) * slab * trips, (1 - first) * (1 - second) * slab * trips
}

func newGreen(ctx context.Context, f *FullWave, reliefFirst bool) (*green, error) {
	g := &green{lattice: f.lattice, reliefFirst: reliefFirst}
	for i := range g.tables {
		g.tables[i] = g.newSheet()
	}
	return g, parallel.Do(ctx, runtime.GOMAXPROCS(0), g.strips(), func() (func(int) error, error) {
		return func(strip int) error {
			for row := range g.size() {
				for column := strip * lanes; column < min((strip+1)*lanes, g.size()); column++ {
					kx, ky := g.wavenumbers(row, column, f.Pitch/f.Wavelength)
					for i, value := range g.entries(f, kx, ky) {
						g.tables[i].Set(row, column, flushed(value))
					}
				}
			}
			return nil
		}, nil
	})
}

// flushed drops what would decay into subnormal numbers, which are slow.
func flushed(v complex128) complex128 {
	if math.Abs(real(v))+math.Abs(imag(v)) < 1e-12 {
		return 0
	}
	return v
}

// entries computes the tables for one plane wave.
func (g *green) entries(f *FullWave, kx, ky float64) (t [greenTables]complex128) {
	background, across2, waves := f.background(), kx*kx+ky*ky, f.sliceHeight(f.planes)/f.Wavelength
	inside, resin, air := mediumOf(background, across2), mediumOf(f.Index*f.Index, across2), mediumOf(1, across2)
	sin, cos := math.Sincos(math.Atan2(ky, kx))
	t[cosine], t[sine], t[antisine] = complex(cos, 0), complex(sin, 0), complex(-sin, 0)

	half, kz, across := phase(inside.kz, waves/2), inside.kz, complex(math.Sqrt(across2), 0)
	scale := complex(1/float64(g.size()*g.size()), 0) // of the sources' transform
	emit := complex(0, math.Pi*waves) / kz
	t[advance], t[slant] = half*half, across/kz
	t[emitS], t[emitP], t[emitZ] = scale*emit, scale*emit*kz*kz/background, scale*emit*kz*across/background
	// Thin sheets of sources radiate a little too strongly. This term makes their sum exact for sources that are uniform along
	// the axis, which takes the error in the speed of light from the second order in the planes' height to the fourth.
	self := -1/(kz*kz) - 2*emit/(1-t[advance])
	t[selfS], t[selfP], t[selfZ] = scale*self, scale*self*kz*kz/background, scale*(self*across*across-1)/background

	// For the face where light enters and the other: the resin outside the planes, and the way from there to the middle of the relief.
	slabs, ways := [2]float64{f.Base, 0}, [2]float64{f.Middle(), f.Top - f.Middle()}
	if g.reliefFirst {
		slabs, ways = [2]float64{slabs[1], slabs[0]}, [2]float64{ways[1], ways[0]}
	}
	for polarization, first := range [2]int{facesS, facesP} {
		near, _, in := face(inside, resin, air, slabs[0]/f.Wavelength, polarization)
		far, out, _ := face(inside, resin, air, slabs[1]/f.Wavelength, polarization)
		faces := t[first:]
		faces[nearMirror], faces[farMirror] = near*half*half, far*half*half
		faces[throughPlanes] = phase(kz, waves*float64(f.planes-1))
		faces[roundTrips] = 1 / (1 - faces[nearMirror]*faces[farMirror]*faces[throughPlanes]*faces[throughPlanes])
		if across2 < 1 {
			faces[admitted] = in * half * phase(air.kz, -ways[0]/f.Wavelength)
			faces[released] = out * half * phase(air.kz, -ways[1]/f.Wavelength) / scale
		}
	}
	return t
}
