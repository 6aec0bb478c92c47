package train

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/task"
)

// A worker draws some groups of each batch, and later gives the loss of the samples that are dealt to its queue.
// It is the task.Group of its objective.
type worker struct {
	*trainer
	objective task.Objective
	readout   *design.Readout
	dealt     []*sample // one for each pass in its queue

	seed, lossSeed rand.PCG
	rng, lossRNG   *rand.Rand
	errors         design.Misalignment // of the group that is being drawn
	setup          *design.Setup       // nil until that group has a wavelength
	lossSeeds      uint64              // counts through that group
	setups         pool[design.Setup]
	samples        pool[sample]
	err            error

	loss  float64 // summed over count samples of the batch
	count int
}

// A sample is the worker's own copy of one.
type sample struct {
	task.Sample
	setup          *design.Setup
	object, target mat.Dense
	classes        []int
	inputPower     float64
	lossSeed       uint64
}

// A pool hands out values whose memory is kept from batch to batch.
type pool[T any] struct {
	all  []*T
	used int
}

func (p *pool[T]) next() *T {
	if p.used == len(p.all) {
		p.all = append(p.all, new(T))
	}
	p.used++
	return p.all[p.used-1]
}

func newWorker(t *trainer) (w *worker, err error) {
	w = &worker{trainer: t, errors: design.Aligned(t.Design), readout: design.NewReadout(t.Design, t.Illumination, t.Probe)}
	w.rng, w.lossRNG = rand.New(&w.seed), rand.New(&w.lossSeed)
	w.objective, err = t.NewObjective(t.Design, t.Data)
	return w, err
}

// seedStride spreads the numbers of samples over the generator's states. It is 2^64 over the golden ratio.
const seedStride = 0x9E3779B97F4A7C15

// draw takes the groups that start with the numbers of samples from first on, up to end.
func (w *worker) draw(first, end int) error {
	w.setups.used, w.samples.used = 0, 0
	for ; first < end; first += w.recipe.Group {
		w.setup, w.lossSeeds = nil, uint64(first)*seedStride
		w.seed.Seed(w.recipe.Seed, w.lossSeeds) // so a checkpoint needs no generator's state
		w.drawErrors()
		w.objective.Draw(w, min(w.recipe.Group, end-first))
	}
	return w.err
}

func (w *worker) Rand() *rand.Rand { return w.rng }

func (w *worker) SetWavelength(mm float64) {
	w.setup = w.setups.next()
	own := w.setup.Misalignment
	own.ShiftXMM, own.ShiftYMM = append(own.ShiftXMM[:0], w.errors.ShiftXMM...), append(own.ShiftYMM[:0], w.errors.ShiftYMM...)
	own.GapErrorMM = append(own.GapErrorMM[:0], w.errors.GapErrorMM...)
	mm *= w.recipe.Wavelengths[w.rng.IntN(len(w.recipe.Wavelengths))]
	*w.setup = design.Setup{Misalignment: own, WavelengthMM: mm, Illumination: w.Illumination, WindowMM: w.readout.WindowMM}
}

func (w *worker) Add(given task.Sample) (inputPower float64) {
	if w.setup == nil {
		w.SetWavelength(w.Design.WavelengthMM)
	}
	if w.err = cmp.Or(w.err, checkSize("object", given.Object, w.Design.Input.Pixels)); w.err != nil {
		return 0
	}
	if _, w.err = design.ParseDirection(string(given.Direction)); w.err != nil {
		return 0
	}
	if inputPower = w.readout.InputPower(given.Object); inputPower == 0 {
		return 0
	}
	s := w.samples.next()
	w.lossSeeds++
	s.Sample, s.setup, s.inputPower, s.lossSeed = given, w.setup, inputPower, w.lossSeeds
	s.classes = append(s.classes[:0], given.Classes...)
	s.Object, s.Target, s.Classes = keep(&s.object, given.Object), keep(&s.target, given.Target), s.classes
	return inputPower
}

// keep returns a copy of a matrix in some room, or nil for nil.
func keep(room, m *mat.Dense) *mat.Dense {
	if m == nil {
		return nil
	}
	if rows, columns := m.Dims(); room.RawMatrix().Rows != rows || room.RawMatrix().Cols != columns {
		*room = *mat.NewDense(rows, columns, nil)
	}
	room.Copy(m)
	return room
}

// take returns the slope of a pass's loss with respect to its readings.
func (w *worker) take(pass int, readings *mat.Dense) (*mat.Dense, error) {
	s := w.dealt[pass]
	w.lossSeed.Seed(^w.recipe.Seed, s.lossSeed*seedStride)
	r := w.readout.Read(readings, s.inputPower)
	loss, slope := w.objective.Loss(s.Sample, task.Result{Image: r.Image, InputPower: r.InputPower, EfficiencyPerLevel: r.EfficiencyPerLevel, Rand: w.lossRNG})
	if w.loss += loss; !s.Penalty {
		w.count++
	}
	if slope == nil {
		return nil, nil
	}
	if err := checkSize("slope", slope, w.Design.Output.Pixels); err != nil {
		return nil, err
	}
	return w.readout.Slope(slope), nil
}

func checkSize(name string, m *mat.Dense, pixels int) error {
	if m == nil {
		return fmt.Errorf("the objective gave no %s", name)
	}
	if rows, columns := m.Dims(); rows != pixels || columns != pixels {
		return fmt.Errorf("the objective's %s is %d x %d, and the design needs %d x %[4]d", name, rows, columns, pixels)
	}
	return nil
}
