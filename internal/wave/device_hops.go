package wave

import (
	"fmt"
	"slices"
)

func squared(n int) int { return n * n }

// A hopKind is what the hops have in common that a device builds in one run.
type hopKind struct {
	plan    *plan
	sampled bool
}

// A hopMaker builds the kernels of one kind of hop on a device, as a builder does on the processor.
type hopMaker struct {
	*program
	launches []launch
	room     int       // the floats that each hop needs in the middle buffer
	records  []float32 // of the hops that wait to be built
	first    int       // the place of those in the parcel
}

// The words of a hop's record. Most say where something is.
const (
	hopSpectrum = iota
	hopOut
	hopFaces // or noFaces
	hopParameters
	hopByColumn
	hopByRow
	hopShiftX
	hopShiftY
	hopRecord
)

const noFaces = 1<<32 - 1

func (b *Batch) hopMaker(kind hopKind) *hopMaker {
	if b.makers[kind] != nil {
		return b.makers[kind]
	}
	n := kind.plan.size
	m := &hopMaker{program: b.newProgram(map[string]int{
		"N": n, "SPECTRUM": hopSpectrum, "OUT": hopOut, "FACES": hopFaces, "NO_FACES": noFaces, "PARAMETERS": hopParameters,
		"BY_COLUMN": hopByColumn, "BY_ROW": hopByRow, "SHIFT_X": hopShiftX, "SHIFT_Y": hopShiftY,
	})}
	prologue := fmt.Sprintf(`Words record = words + first + field * %d;
		Floats parameters = (Floats)words + record[PARAMETERS], byColumn = (Floats)words + record[BY_COLUMN], byRow = (Floats)words + record[BY_ROW];
		__global float2 *spectrum = spectra + record[SPECTRUM];`, hopRecord)
	source := "wavelet(&z, byColumn + x, byRow + y, parameters)"
	if !kind.sampled {
		wide := widePlan(kind.plan)
		m.room = 2 * (wide.size/2 + 1) * n
		// A forward transform on the wide grid gives every lag. The hop takes those from Out - N up to Out.
		prologue := prologue + fmt.Sprintf("const uint M = %d; __global float2 *partial = middle + field * (M / 2 + 1) * N;", wide.size)
		pick := func(store string) string {
			return "if (i < record[OUT] || i >= M - N + record[OUT]) { const uint lag = i < record[OUT] ? i : i - (M - N); " + store + " = z; }"
		}
		m.launches = append(m.launches,
			m.rows(wide.size/2+1, prologue, wide.size, `planeWaves(&z, byRow + min(x, M - x), byRow + y, parameters)
				z = times(z, complexAt(words + record[SHIFT_X], x), 1)`).forward(wide).apply(pick("partial[y * N + lag]")).launch(0),
			m.columns(n, prologue, wide.size, "z = times(partial[min(y, M - y) * N + x], complexAt(words + record[SHIFT_Y], y), 1)").
				forward(wide).apply(pick("spectrum[lag * N + x]")).launch(0))
		source = "z = spectrum[y * N + x]"
	}
	m.launches = append(m.launches,
		m.rows(n, prologue, n, source).forward(kind.plan).apply("spectrum[y * N + x] = z").launch(0),
		m.columns(n, prologue, n, "z = spectrum[y * N + x]").forward(kind.plan).
			apply("spectrum[y * N + x] = record[FACES] == NO_FACES ? z : times(z, tables[record[FACES] + y * N + x], 1)").launch(0))
	m.compile()
	b.makers[kind] = m
	return m
}

// stockHops gives places to some hops and to the tables of some layers' steps, and describes the hops that are not yet built.
func (b *Batch) stockHops(hops []HopKey, tables []tableKey) (busy []*hopMaker) {
	missing := b.spectra.stock(b.queue, hops, func(k HopKey) int { return squared(k.transform().size) })
	for _, k := range missing {
		if k.Geometry.Faces != (Faces{}) {
			tables = append(tables, tableKey{k.Geometry.Faces, k.transform()})
		}
	}
	for _, k := range b.tables.stock(b.queue, tables, func(k tableKey) int { return squared(k.order().size) }) {
		b.queue.Write(&b.tables.Buffer, 2*b.tables.at[k], k.order().toDevice(k.table()))
	}
	for _, k := range missing {
		h, t := NewHop(k.In, k.Out, k.Geometry), &b.terms
		t.set(h)
		m := b.hopMaker(hopKind{h.plan, t.sampled})
		if !slices.Contains(busy, m) {
			busy, m.records = append(busy, m), m.records[:0]
		}
		record := [hopRecord]int{
			hopSpectrum: b.spectra.at[k], hopOut: k.Out, hopFaces: noFaces, hopParameters: b.words.add(t.parameters[:]...), hopByRow: b.words.add(t.byRow...),
		}
		if k.Geometry.Faces != (Faces{}) {
			record[hopFaces] = b.tables.at[tableKey{k.Geometry.Faces, h.plan}]
		}
		if t.sampled {
			record[hopByColumn] = b.words.add(t.byColumn...)
		} else {
			record[hopShiftX], record[hopShiftY] = b.words.add(t.shiftX...), b.words.add(t.shiftY...)
		}
		m.records = appendWords(m.records, record[:]...)
	}
	for _, m := range busy {
		m.first = b.words.lend(m.records)
	}
	return busy
}

// build follows the sending of the parcel. It takes as many hops at a time as the middle buffer has room for.
func (b *Batch) build(m *hopMaker) {
	b.queue.Reserve(&b.middle, m.room)
	waiting, atOnce := len(m.records)/hopRecord, max(1, b.middle.Len()/max(1, m.room))
	for done := 0; done < waiting; done += atOnce {
		m.run(m.launches, min(atOnce, waiting-done), m.first+done*hopRecord, 0)
	}
}

func appendWords(words []float32, values ...int) []float32 {
	for _, v := range values {
		words = append(words, word(v))
	}
	return words
}
