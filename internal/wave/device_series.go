package wave

import (
	"context"
	"fmt"
	"strings"

	"github.com/thzlab/thzlab/internal/opencl"
	"github.com/thzlab/thzlab/internal/parallel"
)

// A deviceSeries keeps a full-wave solution on an OpenCL device. Each round sends back only how much the light has changed.
type deviceSeries struct {
	*program
	lattice    *lattice
	planes     int
	relaxation float32
	green      *green // whose tables the device has
	// The light is the entering Ex and Ey, the leaving ones, and the two powers that measure gives for each plane wave.
	tables, contrasts, sources, spectra, light, sums opencl.Buffer
	clearing, radiating, scattering                  []launch
}

const (
	leavingSheet, powersSheet, lightSheets = 2, 4, 5
	seriesShares                           = 4096
)

func newDeviceSeries(f *FullWave) *deviceSeries {
	l := f.lattice
	n, area := l.size(), squared(l.size())
	s := &deviceSeries{lattice: l, planes: f.planes, relaxation: f.relaxation()}
	s.program = newProgram(f.Device.NewQueue(), map[string]int{
		"N": n, "AREA": area, "FEATURES": l.features.Count, "FEATURE_CELLS": l.features.Samples,
		"SHARES": seriesShares, "LEAVING": leavingSheet, "POWERS": powersSheet,
	}, []argument{
		{"const float2", "tables", &s.tables}, {"const float2", "contrasts", &s.contrasts}, {"float2", "sources", &s.sources},
		{"float2", "spectra", &s.spectra}, {"float2", "light", &s.light}, {"float2", "sums", &s.sums},
	}...)
	s.clearing = []launch{s.points(area,
		"sources[field * AREA + point] = spectra[field * AREA + point] = 0; if (field < 2) light[(LEAVING + field) * AREA + point] = 0;")}
	s.radiating = []launch{
		s.points(area, columnCode(f.planes)),
		s.points(seriesShares, "float2 sum = 0; for (uint i = point; i < AREA; i += SHARES) sum += light[POWERS * AREA + i]; sums[point] = sum;"),
	}
	// The first contrast holds the parameter of relax, and the real ones follow.
	const load, store = "z = spectra[field * AREA + y * N + x]", "spectra[field * AREA + y * N + x] = z"
	s.scattering = []launch{
		s.columns(n, "", n, load).inverse(l.fine, n).apply(store).launch(0),
		s.rows(n, "", n, load).inverse(l.fine, n).apply(`const size_t kind = field / 3 * 2 + field % 3 / 2, at = field * AREA + y * N + x;
			const float2 contrast = contrasts[1 + (kind * (FEATURES + 1) + min(y / FEATURE_CELLS, FEATURES)) * (FEATURES + 1) + min(x / FEATURE_CELLS, FEATURES)];
			float2 source = sources[at];
			relax(&source, &z, &contrast, (Floats)contrasts)
			z = sources[at] = source`).forward(l.fine).apply(store).launch(0),
		s.columns(n, "", n, load).forward(l.fine).apply(store).launch(0),
	}
	s.compile()
	s.queue.Reserve(&s.tables, 2*greenTables*area)
	s.queue.Reserve(&s.sources, 2*components*f.planes*area)
	s.queue.Reserve(&s.spectra, 2*components*f.planes*area)
	s.queue.Reserve(&s.light, 2*lightSheets*area)
	_ = s.queue.Mirror(&s.sums, 2*seriesShares) // start returns the error
	return s
}

func (s *deviceSeries) start(_ context.Context, g *green, contrasts []complex64, entering [2]sheet) error {
	if s.green != g {
		s.green = g
		s.send(&s.tables, g.tables[:])
	}
	s.send(&s.light, entering[:])
	values := append(make([]float32, 0, 2+2*len(contrasts)), s.relaxation, 0)
	for _, c := range contrasts {
		values = append(values, real(c), imag(c))
	}
	s.queue.Reserve(&s.contrasts, len(values))
	s.queue.Write(&s.contrasts, 0, values)
	s.run(s.clearing, components*s.planes, 0, 0)
	return s.queue.Err()
}

func (s *deviceSeries) send(b *opencl.Buffer, spectra []sheet) {
	converted := make([][]float32, len(spectra))
	_ = parallel.Each(len(spectra), func(i int) error { // none fails
		converted[i] = s.lattice.fine.toDevice(spectra[i])
		return nil
	})
	for i, values := range converted {
		s.queue.Write(b, i*len(values), values)
	}
}

func (s *deviceSeries) radiate(ctx context.Context) (changed, power float64, err error) {
	s.run(s.radiating, 1, 0, 0)
	s.queue.Download(&s.sums, 2*seriesShares)
	if err := s.queue.Wait(); err != nil {
		return 0, 0, err
	}
	for i := range seriesShares {
		changed, power = changed+float64(s.sums.Host[2*i]), power+float64(s.sums.Host[2*i+1])
	}
	return changed, power, context.Cause(ctx)
}

func (s *deviceSeries) scatter(context.Context) error {
	s.run(s.scattering, components*s.planes, 0, 0)
	return s.queue.Err()
}

func (s *deviceSeries) leave() (leaving [2]sheet, err error) {
	values := make([]float32, 2*squared(s.lattice.size()))
	for i := range leaving {
		leaving[i] = s.lattice.newSheet()
		s.queue.Read(&s.light, (leavingSheet+i)*len(values), values)
		s.lattice.fine.fromDevice(leaving[i], values)
	}
	return leaving, s.queue.Err()
}

func (s *deviceSeries) close() { s.queue.Close() }

// columnCode solves the column of one plane wave.
func columnCode(planes int) string {
	var a codeAlgebra
	variables := 0
	c := newColumn(&a, planes, func() string {
		variables++
		fmt.Fprintf(&a, "float2 u%d;\n", variables)
		return fmt.Sprint("u", variables)
	})
	of := func(array string, sheet int) string { return fmt.Sprintf("%s[%dul * AREA + point]", array, sheet) }
	for i := range components * planes {
		c.spectra[i/components][i%components] = of("spectra", i)
	}
	for i := range c.entering {
		c.entering[i], c.leaving[i] = of("light", i), of("light", leavingSheet+i)
	}
	c.solve()
	return "float2 powers = 0;\n" + a.String() + of("light", powersSheet) + " = powers;"
}

// A codeAlgebra's values are the names of variables and of places in memory.
type codeAlgebra struct{ strings.Builder }

func (a *codeAlgebra) multiply(dst, src string, table int) { a.multiplyAdd(dst, src, table, "0") }

func (a *codeAlgebra) multiplyAdd(dst, src string, table int, addend string) {
	fmt.Fprintf(a, "%s = times(%s, tables[%dul * AREA + point], 1) + %s;\n", dst, src, table, addend)
}

func (a *codeAlgebra) add(dst, src string)      { fmt.Fprintf(a, "%s += %s;\n", dst, src) }
func (a *codeAlgebra) subtract(dst, src string) { fmt.Fprintf(a, "%s -= %s;\n", dst, src) }
func (a *codeAlgebra) copy(dst, src string)     { fmt.Fprintf(a, "%s = %s;\n", dst, src) }

func (a *codeAlgebra) measure(change, light string) {
	fmt.Fprintf(a, "powers += (float2)(dot(%s, %[1]s), dot(%s, %[2]s));\n", change, light)
}
