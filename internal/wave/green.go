package wave

import (
	"context"
	"math"
	"math/cmplx"
	"runtime"

	"gonum.org/v1/gonum/floats"

	"github.com/thzlab/thzlab/internal/parallel"
)

// green turns the sources in a full-wave solver's planes into the field there. Each plane wave is a problem along the axis alone,
// for each of two polarizations: s, whose field lies across the plane of incidence, and p, whose field lies in it.
// A plane of sources sends one wave onward and one back, and both are reflected at the faces of the background.
// Amplitudes are those of the field's part along the layer. Wavenumbers are in units of that in air.
type green struct {
	*lattice
	tables            [greenTables]sheet
	entering, leaving [2]sheet // spectra of Ex and Ey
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

func (g *green) build(ctx context.Context, f *FullWave, background complex128, reliefFirst bool) error {
	g.lattice = f.lattice
	for i := range g.tables {
		g.tables[i] = g.newSheet()
	}
	g.entering, g.leaving = [2]sheet{g.newSheet(), g.newSheet()}, [2]sheet{g.newSheet(), g.newSheet()}
	return parallel.Do(ctx, runtime.GOMAXPROCS(0), g.strips(), func() (func(int) error, error) {
		return func(strip int) error {
			for row := range g.size() {
				for column := strip * lanes; column < min((strip+1)*lanes, g.size()); column++ {
					kx, ky := g.wavenumbers(row, column, f.Pitch/f.Wavelength)
					for i, value := range g.entries(f, kx, ky, background, reliefFirst) {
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
func (g *green) entries(f *FullWave, kx, ky float64, background complex128, reliefFirst bool) (t [greenTables]complex128) {
	across2, waves := kx*kx+ky*ky, f.sliceHeight(f.planes)/f.Wavelength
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
	if reliefFirst {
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

// radiate replaces the spectra of the sources by those of the field, and renews the leaving light.
// It returns by how much that changed, as a share of its amplitude.
func (g *green) radiate(ctx context.Context, spectra [][3]sheet) (change float64, err error) {
	changes, powers := make([]float64, g.strips()), make([]float64, g.strips())
	err = parallel.Do(ctx, runtime.GOMAXPROCS(0), g.strips(), func() (func(int) error, error) {
		c := newColumn(g, spectra)
		return func(strip int) error {
			for first := 0; first < g.size(); first += columnRows {
				c.first, c.rows = (strip*g.entering[0].height+first)*rowSize, min(columnRows, g.size()-first)
				changed, power := c.solve(g.size() - strip*lanes)
				changes[strip], powers[strip] = changes[strip]+changed, powers[strip]+power
			}
			return nil
		}, nil
	})
	return math.Sqrt(floats.Sum(changes) / max(floats.Sum(powers), math.SmallestNonzeroFloat32)), err
}

// columnRows is the number of rows of plane waves that are solved together, so that all planes of them stay in the cache.
const columnRows = 32

// A column solves for a few rows of plane waves, through all the planes. Its slices hold one number for each of those waves.
type column struct {
	*green
	spectra     [][3]sheet
	first, rows int // the place in each sheet
	// For each plane and polarization: what its sources send onward and back, and later the whole waves there.
	onward, back [][2][]float32
	scratch      [6][]float32
}

func newColumn(g *green, spectra [][3]sheet) *column {
	room := func() []float32 { return make([]float32, columnRows*rowSize) }
	c := &column{green: g, spectra: spectra}
	for range spectra {
		c.onward, c.back = append(c.onward, [2][]float32{room(), room()}), append(c.back, [2][]float32{room(), room()})
	}
	for i := range c.scratch {
		c.scratch[i] = room()
	}
	return c
}

func (c *column) of(s sheet) []float32 { return s.data[c.first:][:c.rows*rowSize] }

// multiply sets dst to src times a table.
func (c *column) multiply(dst, src []float32, table int) {
	kernels.multiply(c.rows, rows(dst), rows(src), rows(c.of(c.tables[table])), conjugateIf(false))
}

// multiplyAdd sets dst to src times a table, plus addend.
func (c *column) multiplyAdd(dst, src []float32, table int, addend []float32) {
	kernels.multiplyAdd(c.rows, rows(dst), rows(src), rows(c.of(c.tables[table])), rows(addend))
}

func (c *column) add(dst, src []float32) {
	kernels.addScaled(c.rows, rows(dst), rows(src), fixed(signs), unused)
}
func (c *column) subtract(dst, src []float32) {
	kernels.addScaled(c.rows, rows(dst), rows(src), fixed(signs[1:]), unused)
}

// rotate turns the components x and y into p and s. With the two exchanged on both sides it turns them back.
func (c *column) rotate(p, s, x, y []float32) {
	c.multiply(p, x, cosine)
	c.multiplyAdd(p, y, sine, p)
	c.multiply(s, y, cosine)
	c.multiplyAdd(s, x, antisine, s)
}

// solve returns the power of the change in the leaving light, and of that light, over so many lanes.
func (c *column) solve(columns int) (changed, power float64) {
	s, p, t := c.scratch[0], c.scratch[1], c.scratch[2]
	for plane, spectrum := range c.spectra {
		x, y, z, onward, back := c.of(spectrum[0]), c.of(spectrum[1]), c.of(spectrum[2]), c.onward[plane], c.back[plane]
		c.rotate(p, s, x, y)
		c.multiply(onward[0], s, emitS)
		copy(back[0], onward[0])
		c.multiply(onward[1], p, emitP)
		c.multiplyAdd(back[1], z, emitZ, onward[1])
		c.multiply(t, z, emitZ)
		c.subtract(onward[1], t)
		// The spectra now keep the sources' field at themselves, as s, p and z.
		c.multiply(x, s, selfS)
		c.multiply(y, p, selfP)
		c.multiply(z, z, selfZ)
	}
	c.rotate(p, s, c.of(c.entering[0]), c.of(c.entering[1]))
	c.sweep(0, facesS, s)
	c.sweep(1, facesP, p)
	leaving := c.scratch[2:4]
	c.rotate(leaving[1], leaving[0], s, p)
	for component, now := range leaving {
		kept := c.of(c.leaving[component])
		c.subtract(kept, now)
		changed += dotStrips(s[:lanes], kept, kept, c.rows, columns)
		power += dotStrips(s[:lanes], now, now, c.rows, columns)
		copy(kept, now)
	}
	for plane, spectrum := range c.spectra {
		x, y, z, onward, back := c.of(spectrum[0]), c.of(spectrum[1]), c.of(spectrum[2]), c.onward[plane], c.back[plane]
		c.add(onward[0], back[0])
		c.add(onward[0], x)
		c.add(y, onward[1])
		c.subtract(onward[1], back[1])
		c.add(back[1], y)
		c.multiply(t, onward[1], slant)
		c.subtract(z, t)
		c.rotate(y, x, onward[0], back[1])
	}
	return changed, power
}

// sweep turns what each plane sends, in one polarization, into the whole waves there. It replaces the entering light by the leaving.
func (c *column) sweep(polarization, faces int, light []float32) {
	last := len(c.spectra) - 1
	onward := func(plane int) []float32 { return c.onward[plane][polarization] }
	back := func(plane int) []float32 { return c.back[plane][polarization] }
	// What would reach the last plane and the first if the faces did not reflect.
	far, near := c.scratch[4], c.scratch[5]
	copy(far, onward(0))
	copy(near, back(last))
	for plane := 1; plane <= last; plane++ {
		c.multiplyAdd(far, far, advance, onward(plane))
		c.multiplyAdd(near, near, advance, back(last-plane))
	}
	// The wave that the near face sends in, and the one that the far face sends back.
	fromNear, fromFar := light, c.scratch[3]
	c.multiply(fromFar, far, faces+farMirror)
	c.multiplyAdd(near, fromFar, faces+throughPlanes, near)
	c.multiply(fromNear, light, faces+admitted)
	c.multiplyAdd(fromNear, near, faces+nearMirror, fromNear)
	c.multiply(fromNear, fromNear, faces+roundTrips)
	c.multiplyAdd(far, fromNear, faces+throughPlanes, far)
	c.multiply(fromFar, far, faces+farMirror)

	c.add(onward(0), fromNear)
	c.add(back(last), fromFar)
	for plane := 1; plane <= last; plane++ {
		c.multiplyAdd(onward(plane), onward(plane-1), advance, onward(plane))
		c.multiplyAdd(back(last-plane), back(last-plane+1), advance, back(last-plane))
	}
	c.multiply(light, far, faces+released)
}
