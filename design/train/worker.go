package train

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
)

// A worker computes the gradient of its share of each batch, and then updates its share of the phases.
type worker struct {
	*trainer
	index     int
	jobs      chan func(*worker)
	task      func(samples int)
	views     []*view
	errors    design.Misalignment
	readout   *design.Readout
	loader    *dataset.Loader
	moved     *mat.Dense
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

func newWorker(t *trainer, start *design.Model, index int) (*worker, error) {
	d := t.Design
	w := &worker{
		trainer: t, index: index, jobs: make(chan func(*worker), 1), errors: design.Aligned(d),
		readout: design.NewReadout(d, t.Probe), loader: t.Data.Loader(d.Input), moved: mat.NewDense(d.Input.Pixels, d.Input.Pixels, nil),
	}
	w.rng = rand.New(&w.seed)
	for _, thickness := range t.thickness {
		w.gradients = append(w.gradients, make([]float32, len(thickness)))
	}
	if d.Task == design.TaskClassifier {
		w.task = w.classifierTask()
	} else {
		w.task = w.imagerTask()
	}
	for _, v := range w.views {
		var err error
		if v.Simulator, err = design.NewSimulator(start, w.setup(v)); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// viewsAround returns a view for each of the recipe's multiples of a wavelength.
func (w *worker) viewsAround(wavelengthMM float64) (views []*view) {
	for _, factor := range w.recipe.Wavelengths {
		at := slices.IndexFunc(w.views, func(v *view) bool { return v.wavelengthMM == factor*wavelengthMM })
		if at < 0 {
			at, w.views = len(w.views), append(w.views, &view{wavelengthMM: factor * wavelengthMM})
		}
		views = append(views, w.views[at])
	}
	return views
}

func (w *worker) setup(v *view) design.Setup {
	return design.Setup{Misalignment: w.errors, WavelengthMM: v.wavelengthMM, Illumination: w.Illumination, WindowMM: w.readout.WindowMM}
}

// pick returns one of the views at random, with the current layers and errors.
func (w *worker) pick(views []*view) *design.Simulator {
	v := views[w.rng.IntN(len(views))]
	if !v.used {
		for layer, thickness := range w.thickness {
			v.ShareThickness(layer, thickness)
		}
		v.used = true
	}
	if err := v.Set(w.setup(v)); err != nil {
		w.err = err
	}
	return v.Simulator
}

func (w *worker) differentiate() {
	w.loss, w.count = 0, 0
	done := w.samplesDone()
	batch := min(w.recipe.Batch, w.recipe.Samples-done)
	end := (w.index + 1) * batch / len(w.workers)
	for first := w.index * batch / len(w.workers); first < end; first += w.groupSize {
		w.seed.Seed(w.recipe.Seed, uint64(done+first)*0x9E3779B97F4A7C15) // so a checkpoint needs no generator's state
		w.errors.Draw(w.Design, w.Design.Vaccination, w.rng)
		w.task(min(w.groupSize, end-first))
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

// object loads pictures, and moves and mirrors them at random. What leaves the field of view is lost.
func (w *worker) object(pictures ...int) *mat.Dense {
	object, n, reach := w.loader.Object(pictures...), w.Design.Input.Pixels, w.recipe.ShiftPixels
	if reach == 0 && !w.recipe.Flip {
		return object
	}
	dx, dy := w.rng.IntN(2*reach+1)-reach, w.rng.IntN(2*reach+1)-reach
	flipX, flipY := w.recipe.Flip && w.rng.IntN(2) == 0, w.recipe.Flip && w.rng.IntN(2) == 0
	w.moved.Zero()
	for y := max(0, dy); y < min(n, n+dy); y++ {
		row := w.moved.RawRowView(y)
		if flipY {
			row = w.moved.RawRowView(n - 1 - y)
		}
		copy(row[max(0, dx):], object.RawRowView(y - dy)[max(0, -dx):])
		if flipX {
			slices.Reverse(row)
		}
	}
	return w.moved
}
