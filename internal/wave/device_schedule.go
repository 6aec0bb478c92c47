package wave

import "fmt"

// A schedule holds the launches that take a batch through its stacks and back.
type schedule struct {
	layout
	*program
	shaping            []launch // for each stack
	forward, adjoint   []launch // for each passage
	clearing, draining []launch // once
	factorsAt          int      // among the constants: the lattice's toCells, in natural order
}

const sensingPoints = 4096

func (b *Batch) newSchedule(l layout) *schedule {
	featureCells := l.features.Samples
	if l.lattice != nil {
		featureCells = l.lattice.features.Samples
	}
	s := &schedule{layout: l, program: b.newProgram(map[string]int{
		"PIXELS": l.input.Count, "PIXEL_SAMPLES": l.input.Samples, "PHASE_OBJECTS": truth(l.phaseObjects), "WINDOW": l.window,
		"LAYERS": l.layers, "SLICES": l.slices, "SOLID": truth(l.lattice != nil), "FEATURES": l.features.Count, "FEATURE_CELLS": featureCells,
		"CELLS": l.cells(), "PITCH": l.pitch(), "HEIGHT": l.height(), "OUTPUT": l.outputCells(), "TERMS": len(sliceTerms{}),
		"SENSING_POINTS": sensingPoints, "SHARES": shares, "RECORD": l.recordSize(), "ENTRIES": recordEntries, "SLOT": recordSlot, "OBJECT": recordObject,
		"SENSOR": recordSensor, "READINGS": recordReadings, "SIGN": recordSign, "BEAM": recordBeam, "RELIEFS": recordReliefs, "STACK": recordStack,
	})}
	if l.lattice != nil {
		var factors []float32
		for f := range l.lattice.coarse.size {
			factors = append(factors, l.lattice.toCells[2*l.lattice.coarse.position(f):][:2]...)
		}
		s.factorsAt = s.constant(factors)
	}
	s.shaping = []launch{s.points(l.screenCells(),
		"screens[field * SCREENS * AREA + point] = screenAt(words, words + words[first + field], point / AREA, point % AREA);")}
	s.forward = s.goForward()
	if l.wanted != NoSlopes {
		s.adjoint = s.goBack()
	}
	if area := squared(l.features.Count); l.wanted == HeightSlopes {
		s.clearing = []launch{s.points(l.layers*area, "heightSlopes[point] = 0;")}
		s.draining = []launch{
			s.points(l.layers*squared(l.cells()), "sumCell(cells, words, seeds + first, count, kept, point / AREA, point % AREA);"),
			s.points(l.layers*area, "heightSlopes[point] += sumFeature(cells, point / (FEATURES * FEATURES), point % (FEATURES * FEATURES));"),
		}
	}
	s.compile()
	return s
}

// A trip writes the launches for one way through a stack. As in a Pass, the rows that leave one hop go through the layer
// and into the next within one kernel, and a backward pass carries the conjugate field through the adjoint hops.
type trip struct {
	*schedule
	back     bool // it carries a gradient from the output to the input
	prologue string
	launches []launch
	open     *lineKernel // whose rows hold the light at present
	entry    int         // of the screen in the open kernel
}

func (s *schedule) newTrip(back bool) *trip {
	records, way := "words", "sign"
	if back {
		records, way = "seeds", "-sign"
	}
	return &trip{schedule: s, back: back, prologue: fmt.Sprintf(`Words record = %s + first + field * RECORD, sensor = words + record[SENSOR];
		const size_t slot = record[SLOT];
		const float sign = as_float(record[SIGN]), way = %s;
		__global float2 *light = middle + field * PITCH * HEIGHT, *plane = output + slot * OUTPUT;`, records, way)}
}

const (
	fromMiddle = "z = light[y * PITCH + x]"
	toMiddle   = "light[y * PITCH + x] = z"
)

func (t *trip) add(k *lineKernel, entry int) { t.launches = append(t.launches, k.launch(entry)) }

func (t *trip) addPoints(count int, code string) {
	t.launches = append(t.launches, t.points(count, t.prologue+"\n"+code))
}

// end finishes the open kernel with some code.
func (t *trip) end(code string) {
	t.add(t.open.apply(code), t.entry)
	t.entry = 0
}

// convolve takes the light of the open kernel, in samples a side, through a spectrum. It opens a kernel on the rows of the result.
// That has lines rows, of which those from out on are dark.
func (t *trip) convolve(p *plan, in, out, lines int, filter string, entry int) {
	t.open.forward(p)
	t.end(toMiddle)
	t.add(t.columns(p.size, t.prologue, in, fromMiddle).forward(p).apply(filter).inverse(p, out).apply(toMiddle), entry)
	t.open = t.rows(lines, t.prologue, p.size, fmt.Sprintf("if (y < %d) %s", out, fromMiddle)).inverse(p, out)
}

// hop takes the light from one plane to a neighbouring one.
func (t *trip) hop(from, to int) {
	hop, lines := min(from, to), t.side(to)
	p := t.plan(hop)
	if l := t.lattice; l != nil && l.coarse == l.fine && to > 0 && to <= t.layers {
		lines = l.size()
	}
	filter := fmt.Sprintf("z = times(z, spectra[record[entry] + y * %d + x], way)", p.size)
	if t.wanted == IndexSlopes {
		filter = t.keep(fmt.Sprintf("waves[(slot * (LAYERS + 1) + entry - ENTRIES) * PITCH * PITCH + y * %d + x]", p.size)) + filter
	}
	t.convolve(p, t.side(from), t.side(to), lines, filter, recordEntries+hop)
}

// keep is the code that keeps the light in a place or, on the way back, replaces that by its correlation with the gradient.
func (t *trip) keep(place string) string {
	switch {
	case t.wanted == NoSlopes:
		return ""
	case t.back:
		return fmt.Sprintf("%s = correlation(z, %[1]s, sign);", place)
	}
	return place + " = z;"
}

func (t *trip) screen(layer, slice int) {
	const cell = " * SCREENS + record[entry]) * AREA + y * CELLS + x]"
	pass, keep := "z = times(z, screens[((size_t)record[STACK]"+cell+", way);", t.keep("kept[(slot"+cell)
	if t.back {
		t.open.apply(pass + keep)
	} else {
		t.open.apply(keep + pass)
	}
	t.entry = t.layerEntry(layer) + 1 + slice
}

// cross takes the light through a layer's screens, and stops on the last unless it has to go on.
func (t *trip) cross(layer int, goOn bool) {
	l := t.lattice
	if l == nil {
		t.screen(layer, 0)
		return
	}
	if l.coarse != l.fine {
		t.refine()
	}
	t.open.widen(l.fine)
	for i := range t.slices {
		if i > 0 {
			t.convolve(l.fine, l.size(), l.size(), l.size(), "z = times(z, tables[record[entry] + y * CELLS + x], way)", t.layerEntry(layer))
		}
		if t.back {
			i = t.slices - 1 - i
		}
		t.screen(layer, i)
	}
	if l.coarse == l.fine {
		t.open.crop(l.samples)
	} else if goOn {
		t.coarsen()
	}
}

// ifCoarse wraps code for the frequencies i of the cells that the samples have too. It sees their index there, and their factor.
func (t *trip) ifCoarse(code string) string {
	coarse, fine := t.lattice.coarse.size, t.lattice.size()
	return fmt.Sprintf("if (i < %d || i >= %d) { const uint index = i < %[1]d ? i : i - %[3]d; const float2 factor = constants[%d + index]; %s; }",
		coarse/2, fine-coarse/2, fine-coarse, t.factorsAt, code)
}

// refine takes the light from the samples onto the cells, by way of its spectrum.
func (t *trip) refine() {
	l := t.lattice
	t.open.forward(l.coarse)
	t.end(toMiddle)
	t.add(t.columns(l.coarse.size, t.prologue, l.samples, fromMiddle).forward(l.coarse).apply(toMiddle), 0)
	t.add(t.columns(l.coarse.size, t.prologue, l.size(), t.ifCoarse("z = times(light[index * PITCH + x], factor, 1)")).
		inverse(l.fine, l.size()).apply(toMiddle), 0)
	t.open = t.rows(l.size(), t.prologue, l.size(), t.ifCoarse("z = times(light[y * PITCH + index], factor, 1)")).inverse(l.fine, l.size())
}

// coarsen is the adjoint of refine.
func (t *trip) coarsen() {
	l := t.lattice
	t.open.forward(l.fine)
	t.end(t.ifCoarse("light[y * PITCH + index] = times(z, factor, -1)"))
	t.add(t.columns(l.coarse.size, t.prologue, l.size(), fromMiddle).forward(l.fine).apply(t.ifCoarse("light[index * PITCH + x] = times(z, factor, -1)")), 0)
	t.add(t.columns(l.coarse.size, t.prologue, l.coarse.size, fromMiddle).inverse(l.coarse, l.samples).apply(toMiddle), 0)
	t.open = t.rows(l.samples, t.prologue, l.coarse.size, fromMiddle).inverse(l.coarse, l.samples)
}

func (s *schedule) goForward() []launch {
	t := s.newTrip(false)
	t.open = t.rows(s.side(0), t.prologue, s.side(0), "z = lightAt(words, record, y, x)")
	for layer := range s.layers {
		t.hop(layer, layer+1)
		t.cross(layer, true)
	}
	t.hop(s.layers, s.layers+1)
	t.end("plane[y * WINDOW + x] = z")
	t.addPoints(sensingPoints, "sense(sensor, point, plane, readings + record[READINGS], coupled + record[READINGS]);")
	return t.launches
}

func (s *schedule) goBack() []launch {
	t := s.newTrip(true)
	t.addPoints(sensingPoints, "applySlopes(sensor, point, (Floats)seeds + record[READINGS], coupled + record[READINGS]);")
	t.addPoints(squared(s.window), "plane[point] = seedAt(sensor, point, plane[point], coupled + record[READINGS]);")
	t.open = t.rows(s.window, t.prologue, s.window, "z = plane[y * WINDOW + x]")
	for layer := s.layers - 1; layer >= 0; layer-- {
		t.hop(layer+2, layer+1)
		t.cross(layer, layer > 0 || s.wanted == IndexSlopes)
	}
	if s.wanted == HeightSlopes {
		t.end("")
		return t.launches
	}
	t.hop(1, 0)
	t.end(fmt.Sprintf("plane[y * %d + x] = correlation(z, lightAt(words, record, y, x), sign)", s.side(0)))
	t.addSums()
	return t.launches
}

// addSums fills a passage's sums in the order in which SetupSlopes reads them.
func (t *trip) addSums() {
	ofHops, ofScreens := shares*nudges*(t.layers+1), shares*t.layers*t.slices
	own := fmt.Sprintf("__global float *own = sums + slot * %d;\n", t.sums())
	t.addPoints(ofHops, own+fmt.Sprintf(`const uint nudge = point / SHARES, hop = nudge / %d, size = hop == 0 ? %d : hop == LAYERS ? %d : %d;
		own[point] = hopShare(waves + (slot * (LAYERS + 1) + hop) * PITCH * PITCH, spectra + record[ENTRIES + LAYERS + 1 + nudge], size, point %% SHARES);`,
		nudges, t.plan(0).size, t.plan(t.layers).size, t.plan(1).size))
	t.addPoints(ofScreens, own+fmt.Sprintf(`
		const float2 z = resinShare(words, words + record[RELIEFS], kept + slot * SCREENS * AREA, point / SHARES, point %% SHARES);
		own[%d + point] = z.x; own[%d + point] = z.y;`, ofHops, ofHops+ofScreens))
	t.addPoints(2*t.side(0), own+fmt.Sprintf("own[%d + point] = phaseSlope(plane, point);", ofHops+2*ofScreens))
}
