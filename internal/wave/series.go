package wave

import (
	"context"
	"runtime"

	"gonum.org/v1/gonum/floats"

	"github.com/thzlab/thzlab/internal/parallel"
)

const components = 3

// A processorSeries runs on all cores. Its planes are in the order in which the light meets them.
type processorSeries struct {
	*green
	step              []float32
	entering, leaving [2]sheet
	// For each plane and component: the contrast, that times the field, and the spectrum of that.
	contrast, sources, spectra [][components]sheet
}

func newProcessorSeries(f *FullWave) *processorSeries {
	s, room := &processorSeries{step: []float32{f.relaxation()}}, f.lattice.newSheet
	for range f.planes {
		across := room()
		s.contrast = append(s.contrast, [components]sheet{across, across, room()})
		s.sources, s.spectra = append(s.sources, [components]sheet{room(), room(), room()}), append(s.spectra, [components]sheet{room(), room(), room()})
	}
	return s
}

// relaxation is the parameter of the kernel relax.
func (f *FullWave) relaxation() float32 { return float32(1 / imag(f.background())) }

func (s *processorSeries) start(ctx context.Context, g *green, contrasts []complex64, entering [2]sheet) error {
	s.green, s.entering, s.leaving = g, entering, [2]sheet{g.newSheet(), g.newSheet()}
	width, features := g.features.Count+1, make([]int, g.size())
	for cell := range features {
		features[cell] = g.featureAt(cell)
	}
	return s.eachSheet(ctx, func() func(plane, component int) {
		return func(plane, component int) {
			clear(s.sources[plane][component].data)
			clear(s.spectra[plane][component].data)
			if component == 0 { // which shares the next one's contrast
				return
			}
			of := contrasts[(2*plane+component-1)*width*width:]
			for y, row := range features {
				for x, column := range features {
					s.contrast[plane][component].Set(y, x, complex128(of[row*width+column]))
				}
			}
		}
	})
}

func (s *processorSeries) eachSheet(ctx context.Context, newWorker func() func(plane, component int)) error {
	return parallel.Do(ctx, runtime.GOMAXPROCS(0), components*len(s.spectra), func() (func(int) error, error) {
		work := newWorker()
		return func(job int) error {
			work(job/components, job%components)
			return nil
		}, nil
	})
}

func (s *processorSeries) scatter(ctx context.Context) error {
	return s.eachSheet(ctx, func() func(plane, component int) {
		n, buffer, strip := s.size(), make([]float32, len(s.leaving[0].strip(0))), make([]float32, len(s.leaving[0].strip(0)))
		return func(plane, component int) {
			spectrum := s.spectra[plane][component]
			for i := range s.strips() {
				s.fine.inverse(spectrum.strip(i), spectrum.strip(i), n)
			}
			for i := range s.strips() {
				sources := s.sources[plane][component].strip(i)
				s.fine.inverseFrom(strip, buffer, spectrum.band(i), n)
				kernels.relax(n, rows(sources), rows(strip), rows(s.contrast[plane][component].strip(i)), fixed(s.step))
				s.fine.forwardInto(spectrum.band(i), buffer, sources, n)
			}
			for i := range s.strips() {
				s.fine.forward(spectrum.strip(i), spectrum.strip(i), n)
			}
		}
	})
}

// columnRows is the number of rows of plane waves that are solved together, so that all planes of them stay in the cache.
const columnRows = 32

func (s *processorSeries) radiate(ctx context.Context) (changed, power float64, err error) {
	changes, powers := make([]float64, s.strips()), make([]float64, s.strips())
	err = parallel.Do(ctx, runtime.GOMAXPROCS(0), s.strips(), func() (func(int) error, error) {
		a := &rowAlgebra{green: s.green}
		c := newColumn(a, len(s.spectra), func() []float32 { return make([]float32, columnRows*rowSize) })
		return func(strip int) error {
			a.columns, a.changed, a.power = s.size()-strip*lanes, 0, 0
			for first := 0; first < s.size(); first += columnRows {
				a.first, a.rows = (strip*s.leaving[0].height+first)*rowSize, min(columnRows, s.size()-first)
				for plane, spectra := range s.spectra {
					c.spectra[plane] = [components][]float32{a.of(spectra[0]), a.of(spectra[1]), a.of(spectra[2])}
				}
				for i := range s.leaving {
					c.entering[i], c.leaving[i] = a.of(s.entering[i]), a.of(s.leaving[i])
				}
				c.solve()
			}
			changes[strip], powers[strip] = a.changed, a.power
			return nil
		}, nil
	})
	return floats.Sum(changes), floats.Sum(powers), err
}

func (s *processorSeries) leave() ([2]sheet, error) { return s.leaving, nil }

func (s *processorSeries) close() {}

// A rowAlgebra works on a few rows of a strip.
type rowAlgebra struct {
	*green
	first, rows    int // the place in each sheet
	columns        int // the lanes that count
	changed, power float64
	sums           [lanes]float32
}

func (a *rowAlgebra) of(s sheet) []float32 { return s.data[a.first:][:a.rows*rowSize] }

func (a *rowAlgebra) multiply(dst, src []float32, table int) {
	kernels.multiply(a.rows, rows(dst), rows(src), rows(a.of(a.tables[table])), conjugateIf(false))
}

func (a *rowAlgebra) multiplyAdd(dst, src []float32, table int, addend []float32) {
	kernels.multiplyAdd(a.rows, rows(dst), rows(src), rows(a.of(a.tables[table])), rows(addend))
}

func (a *rowAlgebra) add(dst, src []float32) {
	kernels.addScaled(a.rows, rows(dst), rows(src), fixed(signs), unused)
}

func (a *rowAlgebra) subtract(dst, src []float32) {
	kernels.addScaled(a.rows, rows(dst), rows(src), fixed(signs[1:]), unused)
}

func (a *rowAlgebra) copy(dst, src []float32) { copy(dst, src) }

func (a *rowAlgebra) measure(change, light []float32) {
	a.changed += dotStrips(a.sums[:], change, change, a.rows, a.columns)
	a.power += dotStrips(a.sums[:], light, light, a.rows, a.columns)
}
