package design

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/parallel"
)

// An Engine runs batches of passes through a model, on the CPU's cores or on an OpenCL device. It belongs to one goroutine.
// Training, surveys and verdicts are written on it, and do not know where it runs.
type Engine interface {
	// Run carries the light of each pass to the output, and gives its readings to take. That is called for different queues at once,
	// but for one pass of a queue at a time. The slope that it returns, of a loss with respect to each reading, is carried back
	// unless it is nil or no slopes are wanted. Readings last until take returns, and the slope need last no longer than the next call.
	Run(ctx context.Context, queues []Queue, slopes Slopes, take func(queue, pass int, readings *mat.Dense) (slope *mat.Dense, err error)) error
	// DrainThickness returns parts of the summed slope with respect to each thickness, by layer and row-major, and starts that sum again.
	// The caller adds the parts up. It may change them, and they last until the next Run.
	DrainThickness() (parts [][][]float32, err error)
	Close()
}

// Slopes says which derivatives an Engine finds.
type Slopes int

// The kinds of slopes.
const (
	NoSlopes Slopes = iota
	ThicknessSlopes
	SetupSlopes // which go to each Queue's Gradient
)

// A Queue is one core's share of a batch.
type Queue struct {
	// ThicknessMM, if not nil, replaces the layers for this queue from now on. The arrays are row-major.
	// The engine does not copy them, so a batch that follows a change to them has to give them again.
	ThicknessMM [][]float32
	Passes      []Pass
	Gradient    *Gradient
}

// A Pass is one object's way through the stack.
type Pass struct {
	Setup     *Setup // consecutive passes in one setup should share it
	Object    *mat.Dense
	Direction Direction
	Raster    *Raster // which reads the output, and belongs to the queue; nil gives the mean intensity in each pixel
}

// NewEngine returns one for batches of up to so many queues. It has to be closed.
func (h Hardware) NewEngine(m *Model, queues int) (Engine, error) {
	if err := cmp.Or(m.Design.Check(), m.Check()); err != nil {
		return nil, err
	}
	workers, pool := make([]*worker, queues), newHopPool()
	for i := range workers {
		if h.device != nil { // which builds its own kernels, so there is nothing to share
			pool = newHopPool()
		}
		workers[i] = &worker{design: &m.Design, model: m, hardware: h, pool: pool}
	}
	return h.engineOf(workers), nil
}

// Engine returns one for a single queue, which has this Simulator's layers, also after changes to those. It has to be closed.
func (s *Simulator) Engine(h Hardware) Engine {
	return h.engineOf([]*worker{{design: &s.design, views: []*view{{Simulator: s}}}})
}

func (h Hardware) engineOf(workers []*worker) Engine {
	// A full-wave solver takes the device for itself, as its layers cost a thousand times more than all else.
	if h.device == nil || workers[0].design.Layers.Model == FullWave {
		return cpuEngine(workers)
	}
	return newDeviceEngine(h, workers)
}

// A worker serves one queue. It keeps a Simulator for each wavelength from batch to batch.
type worker struct {
	design    *Design
	model     *Model // nil if one Simulator has to serve all wavelengths
	hardware  Hardware
	pool      *hopPool
	thickness [][]float32
	views     []*view
	sum       [][]float32 // of the slopes, by layer
	summing   bool        // since the last DrainThickness
}

type view struct {
	*Simulator
	wavelengthMM float64
	stale        bool // it has not yet been given the worker's thickness
	seeded       bool // its layers hold slopes
}

func (w *worker) begin(q Queue) {
	if q.ThicknessMM != nil {
		w.thickness = q.ThicknessMM
		for _, v := range w.views {
			v.stale = true
		}
	}
}

// viewOf returns the view for a setup. Views are kept in order, so that their slopes are summed alike after a checkpoint.
func (w *worker) viewOf(setup *Setup) (*view, error) {
	mm := cmp.Or(setup.WavelengthMM, w.design.WavelengthMM)
	if w.model == nil {
		mm = 0
	}
	at, found := slices.BinarySearchFunc(w.views, mm, func(v *view, mm float64) int { return cmp.Compare(v.wavelengthMM, mm) })
	if !found {
		s, err := newSimulator(w.model, *setup, w.pool)
		if err != nil {
			return nil, err
		}
		s.hardware = w.hardware
		w.views = slices.Insert(w.views, at, &view{Simulator: s, wavelengthMM: mm, stale: true})
	}
	v := w.views[at]
	for layer := 0; v.stale && layer < len(w.thickness); layer++ {
		v.ShareThickness(layer, w.thickness[layer])
	}
	v.stale = false
	return v, v.Set(*setup)
}

// A cpuEngine gives each queue a core, which carries each pass there and back while that is in its cache.
type cpuEngine []*worker

func (e cpuEngine) Run(ctx context.Context, queues []Queue, slopes Slopes, take func(int, int, *mat.Dense) (*mat.Dense, error)) error {
	return parallel.Each(len(queues), func(queue int) error {
		w, q := e[queue], queues[queue]
		w.begin(q)
		for i, pass := range q.Passes {
			v, err := w.viewOf(pass.Setup)
			if err != nil {
				return err
			}
			out, err := v.simulate(ctx, pass.Object, pass.Direction, slopes != NoSlopes)
			if err != nil {
				return err
			}
			slope, err := take(queue, i, pass.Raster.of(out))
			switch {
			case err != nil:
				return err
			case slope == nil:
			case slopes == ThicknessSlopes:
				v.seeded = true
				v.BackpropagateThickness(pass.Raster.seedOf(out, slope))
			case slopes == SetupSlopes:
				v.Backpropagate(pass.Raster.seedOf(out, slope), q.Gradient)
			}
		}
		w.drain()
		return nil
	})
}

// drain moves the slopes from the layers into the worker's sum.
func (w *worker) drain() {
	for _, v := range w.views {
		if !v.seeded {
			continue
		}
		if w.sum == nil {
			for range v.layers {
				w.sum = append(w.sum, make([]float32, len(v.layers[0].heightsMM)))
			}
		}
		for i := range v.layers {
			if !w.summing {
				clear(w.sum[i])
			}
			v.DrainThickness(i, w.sum[i])
		}
		v.seeded, w.summing = false, true
	}
}

func (e cpuEngine) DrainThickness() (parts [][][]float32, _ error) {
	for _, w := range e {
		if w.summing {
			parts, w.summing = append(parts, w.sum), false
		}
	}
	return parts, nil
}

func (e cpuEngine) Close() {
	for _, w := range e {
		for _, v := range w.views {
			v.close()
		}
	}
}
