package wave

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/thzlab/thzlab/internal/opencl"
	"github.com/thzlab/thzlab/internal/opencl/opencltest"
)

// distance is the relative L2 error of a device's complex numbers.
func distance(got []float32, want func(i int) complex128) float64 {
	var miss, power float64
	for i := range len(got) / 2 {
		miss += math.Pow(cmplx.Abs(complex(float64(got[2*i]), float64(got[2*i+1]))-want(i)), 2)
		power += math.Pow(cmplx.Abs(want(i)), 2)
	}
	return math.Sqrt(miss / power)
}

// The plans have every radix in some place, and up to four stages. The longest lines do not fit in the local memory that a GPU has.
func TestDeviceTransformsMatchGonum(t *testing.T) {
	queue := opencltest.Device(t).NewQueue()
	defer queue.Close()
	defer func(bytes int) { queue.LocalBytes = bytes }(queue.LocalBytes)
	queue.LocalBytes = min(queue.LocalBytes, 32<<10)
	const lines = 11
	var samples, spectra, again opencl.Buffer
	p := newProgram(queue, nil, argument{"float2", "samples", &samples}, argument{"float2", "spectra", &spectra}, argument{"float2", "again", &again})
	plans := [][]int{{20, 20}, {6, 9}, {10, 15}, {12, 18}, {4, 8, 10}, {16, 6, 4, 12}, {8, 16}, {4, 4}, {4, 8}}
	var launches []launch
	live := func(i, size int) int { return []int{size / 2, size - 1, size/2 - 1}[i%3] }
	for i, radices := range plans {
		plan := newPlan(radices)
		start, at := p.rows, fmt.Sprintf("[line * %d + i]", plan.size)
		if i%2 == 1 {
			start = p.columns
		}
		n := live(i, plan.size)
		launches = append(launches,
			start(lines, "", n, "z = samples"+at).forward(plan).apply("spectra"+at+" = z").inverse(plan, n).apply("again"+at+" = z").launch(0))
	}
	if !slices.ContainsFunc(launches, func(l launch) bool { return l.scratch > 0 }) {
		t.Error("no plan needs global memory")
	}
	p.compile()
	rng := rand.New(rand.NewPCG(1, 2))
	for i, radices := range plans {
		size := newPlan(radices).size
		for _, b := range []*opencl.Buffer{&samples, &spectra, &again} {
			if err := queue.Mirror(b, 2*lines*size); err != nil {
				t.Fatal(err)
			}
		}
		for k := range samples.Host {
			samples.Host[k] = float32(rng.NormFloat64())
		}
		queue.Upload(&samples, 2*lines*size)
		p.run(launches[i:i+1], 1, 0, 0)
		queue.Download(&spectra, 2*lines*size)
		queue.Download(&again, 2*lines*size)
		if err := queue.Wait(); err != nil {
			t.Fatal(err)
		}
		for line := range lines {
			given, at := make([]complex128, size), 2*line*size
			for k := range live(i, size) {
				given[k] = complex(float64(samples.Host[at+2*k]), float64(samples.Host[at+2*k+1]))
			}
			want := fourier.NewCmplxFFT(size).Coefficients(nil, given)
			forward := distance(spectra.Host[at:][:2*size], func(k int) complex128 { return want[k] })
			back := distance(again.Host[at:][:2*live(i, size)], func(k int) complex128 { return given[k] * complex(float64(size), 0) })
			if !(forward < 1e-6 && back < 1e-6) {
				t.Fatalf("line %d of %v is off by %.2g, and by %.2g after the inverse", line, radices, forward, back)
			}
		}
	}
}

// The gaps need both kinds of kernel.
func TestDeviceFieldsMatchTheProcessors(t *testing.T) {
	batch := NewBatch(opencltest.Device(t))
	defer batch.Close()
	const in, window = 18, 31
	part, input := resinPart(14, 0.495, 1.533), randomField(in, 1)
	object, beam := make([]float32, in*in), slices.Repeat([]float32{1, 0}, 2*in)
	for i := range object {
		object[i] = float32(cmplx.Phase(input.At(i/in, i%in)) / math.Pi)
	}
	var passages []Passage
	var want []*Field
	for _, backward := range []bool{false, true} {
		relief, layer := Relief{part, randomHeights(part, uint64(len(want))), 0.01}, new(Solid)
		layer.Shape(relief.Part, relief.Heights, relief.Change)
		hops := []Geometry{geometry(0.75, 0.24, 0.4, 0.3, -0.1), geometry(0.75, 0.24, 20, -0.2, 0.5)}
		hops[0].Faces, hops[1].Faces = FacesOf(Part{}, part, backward), FacesOf(part, Part{}, backward)
		a, b := in, window
		if backward {
			a, b = b, a
		}
		stack := Stack{[]*Hop{NewHop(a, part.Features.Side(), hops[0]), NewHop(part.Features.Side(), b, hops[1])}, []Layer{layer}}
		route := &Route{Input: Pixels{in, 1}, PhaseObjects: true, Window: window, Solid: true, Backward: backward, Beam: beam, Hops: hops, Layers: []Relief{relief}}
		passages, want = append(passages, Passage{route, object, NewSensor(window, []Taps{{}}, []Taps{{}}, true)}), append(want, propagate(stack, backward, input))
	}
	if done, err := batch.Run(passages, NoSlopes); err != nil || done != len(passages) {
		t.Fatal(done, err)
	}
	for i, p := range passages {
		got := make([]float32, 2*window*window)
		batch.queue.Read(&batch.output, i*len(got), got)
		for k := 1; p.Backward && k < len(got); k += 2 {
			got[k] = -got[k]
		}
		miss := distance(got, func(k int) complex128 { return want[i].At(k/window, k%window) })
		if t.Logf("backward %v: %.2g", p.Backward, miss); !(miss < 1e-4) {
			t.Fail()
		}
	}
}

func TestDeviceFullWaveMatchesTheProcessors(t *testing.T) {
	part := resinPart(8, 0.495, 0.8)
	onCores, _ := NewFullWave(part, 1<<30)
	onDevice, _ := NewFullWave(part, 1<<30)
	onDevice.Device = opencltest.Device(t)
	defer onDevice.Close()
	n := part.Features.Side()
	for i, backward := range []bool{false, false, true} { // the second finds its tables made
		heights, want := randomHeights(part, uint64(i)), Polarized{randomField(n, uint64(i)), NewField(n)}
		got := Polarized{want[0].Clone(), NewField(n)}
		for solver, light := range map[*FullWave]Polarized{onCores: want, onDevice: got} {
			if err := solver.Cross(t.Context(), light, heights, backward); err != nil {
				t.Fatal(err)
			}
		}
		for c := range got {
			miss := fieldOf(n, func(y, x int) complex128 { return got[c].At(y, x) - want[c].At(y, x) })
			e := math.Sqrt(miss.Power() / want[c].Power())
			if t.Logf("layer %d, component %d: %.2g", i, c, e); !(e < 1e-4) {
				t.Fail()
			}
		}
	}
}
