package train

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/task"
)

// A worker computes the gradient of its share of each batch, and then updates its share of the phases.
// It is the task.Group of its objective, and runs each sample as soon as that is added.
type worker struct {
	*trainer
	index     int
	jobs      chan func(*worker)
	objective task.Objective
	views     []*view
	view      *view // of the samples that are being added; nil until the group has a wavelength
	errors    design.Misalignment
	readout   *design.Readout
	seed      rand.PCG
	rng       *rand.Rand
	gradients [][]float32 // by layer
	loss      float64     // summed over count samples of the latest batch
	count     int
	err       error
}

// A view is the stack at one wavelength.
type view struct {
	*design.Simulator
	wavelengthMM float64
	used         bool // in this batch
}

func newWorker(t *trainer, index int) (w *worker, err error) {
	d := t.Design
	w = &worker{trainer: t, index: index, jobs: make(chan func(*worker), 1), errors: design.Aligned(d), readout: design.NewReadout(d, t.Probe)}
	w.rng = rand.New(&w.seed)
	for _, thickness := range t.thickness {
		w.gradients = append(w.gradients, make([]float32, len(thickness)))
	}
	w.objective, err = t.NewObjective(d, t.Data)
	return w, err
}

func (w *worker) Rand() *rand.Rand { return w.rng }

func (w *worker) SetWavelength(mm float64) {
	w.view = w.viewAt(w.recipe.Wavelengths[w.rng.IntN(len(w.recipe.Wavelengths))] * mm)
	w.err = cmp.Or(w.err, w.refresh(w.view))
}

// viewAt finds or adds the view for a wavelength. Views are kept in order, so that their gradients are summed alike after a checkpoint.
func (w *worker) viewAt(mm float64) *view {
	at, found := slices.BinarySearchFunc(w.views, mm, func(v *view, mm float64) int { return cmp.Compare(v.wavelengthMM, mm) })
	if !found {
		w.views = slices.Insert(w.views, at, &view{wavelengthMM: mm})
	}
	return w.views[at]
}

// refresh gives a view the current layers and errors.
func (w *worker) refresh(v *view) (err error) {
	setup := design.Setup{Misalignment: w.errors, WavelengthMM: v.wavelengthMM, Illumination: w.Illumination, WindowMM: w.readout.WindowMM}
	if v.Simulator == nil {
		if v.Simulator, err = design.NewSimulator(w.model(), setup); err != nil {
			return err
		}
	}
	if !v.used {
		for layer, thickness := range w.thickness {
			v.ShareThickness(layer, thickness)
		}
		v.used = true
	}
	return v.Set(setup)
}

func (w *worker) Add(sample task.Sample) (inputPower float64) {
	if w.view == nil {
		w.SetWavelength(w.Design.WavelengthMM)
	}
	if w.err = cmp.Or(w.err, checkSize("object", sample.Object, w.Design.Input.Pixels)); w.err != nil {
		return 0
	}
	if _, w.err = design.ParseDirection(string(sample.Direction)); w.err != nil {
		return 0
	}
	out := w.view.Trace(sample.Object, sample.Direction)
	if out.InputPower == 0 {
		return 0
	}
	result := task.Result{Image: w.readout.Image(out), InputPower: out.InputPower, EfficiencyPerLevel: out.EfficiencyPerLevel(), Rand: w.rng}
	loss, slope := w.objective.Loss(sample, result)
	w.loss += loss
	if !sample.Penalty {
		w.count++
	}
	if slope != nil {
		if w.err = checkSize("slope", slope, w.Design.Output.Pixels); w.err != nil {
			return 0
		}
		w.view.BackpropagateThickness(w.readout.Seed(out, slope))
	}
	return result.InputPower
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

// seedStride spreads the numbers of samples over the generator's states. It is 2^64 over the golden ratio.
const seedStride = 0x9E3779B97F4A7C15

func (w *worker) differentiate() {
	w.loss, w.count = 0, 0
	done := w.samplesDone()
	batch := min(w.recipe.Batch, w.recipe.Samples-done)
	end := (w.index + 1) * batch / len(w.workers)
	for first := w.index * batch / len(w.workers); first < end; first += w.groupSize {
		w.seed.Seed(w.recipe.Seed, uint64(done+first)*seedStride) // so a checkpoint needs no generator's state
		w.drawErrors()
		w.view = nil
		w.objective.Draw(w, min(w.groupSize, end-first))
	}
	for layer, gradient := range w.gradients {
		clear(gradient)
		for _, v := range w.views {
			if v.used {
				v.DrainThickness(layer, gradient)
			}
		}
	}
	for _, v := range w.views {
		v.used = false
	}
}

// update needs no mean over the batch, and no mm per radian, as Adam does not depend on the gradient's scale.
func (w *worker) update() {
	step, relief := w.adamStep(), w.reliefAfter(w.state.Step+1)
	for i := w.index; i < len(w.parts); i += len(w.workers) {
		p := w.parts[i]
		share := func(of *worker) blas32.Vector {
			return blas32.Vector{N: p.end - p.first, Inc: 1, Data: of.gradients[p.layer][p.first:p.end]}
		}
		sum := share(w.workers[0])
		for _, other := range w.workers[1:] {
			blas32.Axpy(1, share(other), sum)
		}
		phases := w.state.Phases[p.layer][p.first:p.end]
		p.adam.Update(phases, sum.Data, step)
		relief.shape(w.thickness[p.layer][p.first:p.end], phases)
	}
}
