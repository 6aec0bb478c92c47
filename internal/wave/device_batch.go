package wave

import (
	"slices"

	"github.com/thzlab/thzlab/internal/opencl"
)

// A Route is a stack, and the way through it. Passages that have the same one should share it.
type Route struct {
	Input        Pixels
	PhaseObjects bool // an object's values are phases in half turns, and not amplitudes
	Window       int  // the samples on the output plane's side
	Solid        bool
	Backward     bool
	Beam         []float32  // a complex factor for each column of the input plane, and then for each row
	Hops         []Geometry // from A to B
	Layers       []Relief   // likewise; they differ only in their heights and in which way they face
}

// A Relief holds the arguments of a Layer's Shape.
type Relief struct {
	Part    Part
	Heights []float32
	Change  complex128
}

// A Passage is one object on a route, and what reads the light at its end.
type Passage struct {
	*Route
	Object []float32
	Sensor *Sensor
}

// A Batch carries many passages at once on an OpenCL device, and then gradients back, as a Pass does for one on the processor.
// Only objects, heights, readings and slopes cross the bus. It belongs to one goroutine.
type Batch struct {
	queue     *opencl.Queue
	schedules map[layout]*schedule
	makers    map[hopKind]*hopMaker
	terms     hopTerms

	words   parcel
	spectra shelf[HopKey]
	tables  shelf[tableKey]
	// A field is in middle while it is transformed along x alone. The adjoint turns the fields in kept and the spectra in waves into correlations.
	middle, screens, kept, waves, output, coupled, cells opencl.Buffer
	readings, seeds, heightSlopes, sums                  opencl.Buffer // these have mirrors

	// Of the latest Run:
	schedule *schedule
	passages []Passage
	records  []float32
	starts   []int // of each passage's readings, and the end of the last
	seeded   []bool

	summing bool // heightSlopes holds a sum
}

// NewBatch returns one that has to be closed.
func NewBatch(device *opencl.Device) *Batch {
	return &Batch{queue: device.NewQueue(), schedules: map[layout]*schedule{}, makers: map[hopKind]*hopMaker{}}
}

// Close frees the device's memory.
func (b *Batch) Close() { b.queue.Close() }

func (b *Batch) newProgram(numbers map[string]int) *program {
	return newProgram(b.queue, numbers, []argument{
		{"const uint", "words", &b.words.Buffer}, {"float2", "spectra", &b.spectra.Buffer}, {"const float2", "tables", &b.tables.Buffer},
		{"float2", "middle", &b.middle}, {"float2", "screens", &b.screens}, {"float2", "kept", &b.kept}, {"float2", "waves", &b.waves},
		{"float2", "output", &b.output}, {"float2", "coupled", &b.coupled}, {"float", "cells", &b.cells}, {"float", "readings", &b.readings},
		{"const uint", "seeds", &b.seeds}, {"float", "heightSlopes", &b.heightSlopes}, {"float", "sums", &b.sums},
	}...)
}

// The first words of a passage's record. The entries of its route follow; see layout.
const (
	recordSlot     = iota // its place in the batch
	recordObject          // where that is in the parcel
	recordSensor          // likewise
	recordReadings        // where its readings start
	recordSign            // a float, -1 if backward; from here on the words are the route's
	recordBeam
	recordReliefs // where the table of its layers is
	recordStack   // the number of that table in the batch, which is also the place of its screens
	recordEntries
)

// Run carries the first passages, as many as are alike in size and fit the device, and returns how many those were.
// It keeps what Adjoint needs for the wanted slopes; IndexSlopes stands for all of SetupSlopes.
func (b *Batch) Run(passages []Passage, wanted Wanted) (done int, err error) {
	l := layoutOf(passages[0].Route, wanted)
	if b.schedules[l] == nil {
		b.schedules[l] = b.newSchedule(l)
	}
	const mostBytes, floatBytes = 8 << 30, 4 // more passages at once gain nothing
	fitting := min(b.queue.MemoryBytes/2, b.queue.BufferBytes, mostBytes) / floatBytes / l.floatsPerPassage()
	done = 1
	for done < min(len(passages), fitting) && (passages[done].Route == passages[done-1].Route || layoutOf(passages[done].Route, wanted) == l) {
		done++
	}
	s := b.schedules[l]
	b.schedule, b.passages, b.seeded = s, passages[:done], make([]bool, done)

	b.words.reset()
	makers, stacks := b.describe()
	firstStack, firstRecord := b.words.lend(stacks), b.words.lend(b.records)
	b.reserve(len(stacks))
	b.words.send(b.queue)
	for _, m := range makers {
		b.build(m)
	}
	s.run(s.shaping, len(stacks), firstStack, 0)
	s.run(s.forward, done, firstRecord, 0)
	b.queue.Download(&b.readings, b.starts[done])
	return done, b.queue.Wait()
}

// describe fills the parcel and the records. It returns the hops to build, and where each different stack's table of reliefs is.
func (b *Batch) describe() (makers []*hopMaker, stacks []float32) {
	l := b.schedule.layout
	var hops []HopKey
	var steps []tableKey
	for i, p := range b.passages {
		if i == 0 || p.Route != b.passages[i-1].Route {
			hops, steps = append(hops, l.hopsOf(p.Route)...), append(steps, l.stepsOf(p.Route)...)
		}
	}
	makers = b.stockHops(hops, steps)

	var known [][]Relief
	var tables []int
	var shared []float32 // the route's part of a record
	b.records, b.starts = b.records[:0], append(b.starts[:0], 0)
	for i, p := range b.passages {
		if i == 0 || p.Route != b.passages[i-1].Route {
			stack := slices.IndexFunc(known, func(layers []Relief) bool { return slices.EqualFunc(layers, p.Layers, Relief.same) })
			if stack < 0 {
				stack, known, tables = len(known), append(known, p.Layers), append(tables, b.describeLayers(p.Layers))
			}
			shared = appendWords(append(shared[:0], conjugateIf(p.Backward).data[0]), b.words.lend(p.Beam), tables[stack], stack)
			shared, hops = b.appendEntries(shared, p.Route, hops[:l.hopEntries()]), hops[l.hopEntries():]
		}
		b.records = append(appendWords(b.records, i, b.words.lend(p.Object), b.words.lend(p.Sensor.words), b.starts[i]), shared...)
		b.starts = append(b.starts, b.starts[i]+p.Sensor.readings)
	}
	return makers, appendWords(nil, tables...)
}

func (r Relief) same(other Relief) bool {
	return &r.Heights[0] == &other.Heights[0] && r.Part == other.Part && r.Change == other.Change
}

// describeLayers returns where the table of their reliefs is.
func (b *Batch) describeLayers(layers []Relief) int {
	l := b.schedule.layout
	var table, terms []float32
	for _, r := range layers {
		terms = terms[:0]
		for slice := range l.slices {
			var t sliceTerms
			if rate := r.Part.thinRate(r.Change); l.lattice == nil {
				t[0], t[1] = transmitTerms(rate)
				t[2], t[3] = float32(real(rate)), float32(imag(rate))
			} else {
				t = fittedCorrections.termsOf(r.Part, l.lattice, slice, r.Change)
			}
			terms = append(terms, t[:]...)
		}
		table = appendWords(table, b.words.lend(r.Heights), b.words.add(append(terms, float32(r.Part.Middle()))...))
	}
	return b.words.add(table...)
}

// appendEntries adds those of a route, in the order that layout gives.
func (b *Batch) appendEntries(record []float32, r *Route, hops []HopKey) []float32 {
	l := b.schedule.layout
	for _, key := range hops {
		record = appendWords(record, b.spectra.at[key])
	}
	for met := range l.layers {
		layer := r.met(met, l.layers)
		part := r.Layers[layer].Part
		if record = append(record, 0); l.lattice != nil {
			record[len(record)-1] = word(b.tables.at[part.stepKey()])
		}
		for i := range l.slices {
			record = appendWords(record, layer*l.slices+part.sliceMet(i, l.slices, r.Backward))
		}
	}
	return record
}

// met numbers, from A to B, the i-th of so many things that the light meets.
func (r *Route) met(i, of int) int {
	if r.Backward {
		return of - 1 - i
	}
	return i
}

func (b *Batch) reserve(stacks int) {
	l, q, n := b.schedule.layout, b.queue, len(b.passages)
	q.Reserve(&b.middle, 2*n*l.pitch()*l.height())
	q.Reserve(&b.screens, 2*stacks*l.screenCells())
	q.Reserve(&b.output, 2*n*l.outputCells())
	q.Reserve(&b.coupled, 2*b.starts[n])
	_ = q.Mirror(&b.readings, b.starts[n]) // Wait returns the error
	if l.wanted == NoSlopes {
		return
	}
	q.Reserve(&b.kept, 2*n*l.screenCells())
	_ = q.Mirror(&b.seeds, b.starts[n]+len(b.records))
	if l.wanted == HeightSlopes {
		const whose = 5
		q.Reserve(&b.cells, whose*l.layers*squared(l.cells()))
		_ = q.Mirror(&b.heightSlopes, l.layers*squared(l.features.Count))
		return
	}
	q.Reserve(&b.waves, 2*n*(l.layers+1)*squared(l.pitch()))
	_ = q.Mirror(&b.sums, n*l.sums())
}

// Readings gives those of a passage of the latest Run, row-major.
func (b *Batch) Readings(passage int) []float32 {
	return b.readings.Host[b.starts[passage]:b.starts[passage+1]]
}

// Seed has Adjoint take in a passage. The caller fills the array with the slope of the loss with respect to each reading.
// Readings and Seed may be called for different passages at once.
func (b *Batch) Seed(passage int) []float32 {
	b.seeded[passage] = true
	return b.seeds.Host[b.starts[passage]:b.starts[passage+1]]
}

// Adjoint carries the seeds back. It adds to the sum that DrainHeights gives, or it prepares for SetupSlopes.
func (b *Batch) Adjoint() error {
	s, first, count := b.schedule, b.starts[len(b.passages)], 0
	size := s.recordSize()
	for i, seeded := range b.seeded {
		if seeded {
			copy(b.seeds.Host[first+count*size:], b.records[i*size:][:size])
			count++
		}
	}
	if count == 0 {
		return nil
	}
	b.queue.Upload(&b.seeds, first+count*size)
	s.run(s.adjoint, count, first, 0)
	if s.wanted == IndexSlopes {
		b.queue.Download(&b.sums, len(b.passages)*s.sums())
		return b.queue.Wait()
	}
	if !b.summing {
		s.run(s.clearing, 1, 0, 0)
	}
	b.summing = true
	s.run(s.draining, 1, first, count)
	return b.queue.Flush()
}

// DrainHeights returns the summed slope with respect to each height, layer after layer, and starts that sum again.
// It returns nil if nothing was seeded. The array lasts until the next Run.
func (b *Batch) DrainHeights() ([]float32, error) {
	if !b.summing {
		return nil, b.queue.Err()
	}
	b.summing = false
	n := b.schedule.layers * squared(b.schedule.features.Count)
	b.queue.Download(&b.heightSlopes, n)
	if err := b.queue.Wait(); err != nil {
		return nil, err
	}
	return b.heightSlopes.Host[:n], nil
}

// SetupSlopes gives those of a seeded passage, after Adjoint.
func (b *Batch) SetupSlopes(passage int) SetupSlopes {
	l, r := b.schedule.layout, b.passages[passage].Route
	sums := b.sums.Host[passage*l.sums():]
	next := func(n int) (sum float64) {
		for _, v := range sums[:n] {
			sum += float64(v)
		}
		sums = sums[n:]
		return sum
	}
	s := SetupSlopes{Hops: make([][3]float64, len(r.Hops))}
	for met := range r.Hops {
		hop := r.met(met, len(r.Hops))
		for axis := range s.Hops[hop] {
			_, _, width := r.Hops[hop].nudged(axis)
			plus, minus := next(shares), next(shares)
			s.Hops[hop][axis] = (plus - minus) / width
		}
	}
	part := r.Layers[0].Part
	perResin := part.wavenumber()
	if l.lattice != nil {
		perResin *= part.solidSliceHeight()
	}
	re, im := next(shares*l.layers*l.slices), next(shares*l.layers*l.slices)
	s.Index = complex(-perResin*im, -perResin*re)
	for range l.input.Side() {
		s.Columns = append(s.Columns, next(1))
	}
	for range l.input.Side() {
		s.Rows = append(s.Rows, next(1))
	}
	return s
}
