package wave

import "math"

// A Part describes a printed layer, all but its heights. Lengths are in any one unit.
type Part struct {
	Features          Pixels // in the samples of the fields that enter and leave
	Wavelength, Pitch float64
	Index             complex128 // with the extinction as its imaginary part

	// The rest is for the models that give the layer height. Heights count from the flat back, and the relief lies from Base to Top.
	// Fields enter and leave at the relief's Middle, as if they had gone there through air, so hops need not know a layer's height.
	Base, Top  float64
	TurnedOver bool // the relief faces A, not B
	AlongY     bool // the light is polarized along y, not x
	// Cells, in a feature, and Slices are a Solid's. It chooses each that is 0.
	Cells, Slices int
}

// Middle is the height at which fields enter and leave.
func (p Part) Middle() float64 { return (p.Base + p.Top) / 2 }

// byPolarization orders two things that belong to x and y: first that along the polarization, then that across it.
func byPolarization[T any](p Part, x, y T) (along, across T) {
	if p.AlongY {
		return y, x
	}
	return x, y
}

func (p Part) wavenumber() float64 { return 2 * math.Pi / p.Wavelength }

func (p Part) featureWidth() float64 { return p.Pitch * float64(p.Features.Samples) }

// margin is the number of samples that keeps steep rays from wrapping round a lattice while they cross the part.
func (p Part) margin() int {
	return min(int(math.Ceil(max(2*p.Wavelength, p.Top-p.Base)/p.Pitch)), p.Features.Side())
}

// divide cuts a length into parts, of which at least perWave make a wavelength in the resin.
func (p Part) divide(length, perWave float64) int {
	return max(1, int(math.Ceil(perWave*real(p.Index)*length/p.Wavelength)))
}

func (p Part) cellsFor(perWave float64) int  { return p.divide(p.featureWidth(), perWave) }
func (p Part) slicesFor(perWave float64) int { return p.divide(p.Top-p.Base, perWave) }

func (p Part) sliceHeight(slices int) float64 {
	return max(p.Top-p.Base, 1e-3*p.Wavelength) / float64(slices)
}

// A Layer stands between two hops: a Thin or a Solid. The zero value of each is ready for Shape.
// It keeps what its adjoint needs of the latest run, so it belongs to one Pass.
type Layer interface {
	// Shape sets the layer. The heights are row-major, and must stay as they are until the next call.
	// The change is a small departure of the material from the part's Index.
	Shape(part Part, heights []float32, change complex128)
	// DrainHeights adds the summed slope with respect to each height to a row-major array, and starts that sum again.
	DrainHeights(slopes []float32)
	// DrainIndex returns the summed slopes with respect to the index and, as the imaginary part, the extinction, and starts again.
	DrainIndex() complex128

	side() int
	run(p *Pass, c crossing)
	adjoint(p *Pass, c crossing)
	// leaving gives a strip of the field that left the layer in the latest run with keep.
	leaving(p *Pass, arrived *Field, strip int) []float32
}

// Wanted says which of their slopes the layers sum in an Adjoint.
type Wanted int

// The slopes.
const (
	NoSlopes Wanted = iota
	HeightSlopes
	IndexSlopes
)

// A crossing takes a field or a gradient out of one hop, through a layer, and into the next.
type crossing struct {
	from, to *Hop   // to is nil for a gradient that need go no further
	kept     *Field // if not nil, it gets the field that arrives at the layer, or the gradient with respect to that
	field    *Field // for a gradient: the field that arrived
	wanted   Wanted
}
