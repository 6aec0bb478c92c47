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

// A Queue is one worker's share of a batch.
type Queue struct {
	// ThicknessMM, if not nil, replaces the layers for this worker from now on. The arrays are row-major.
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
	benches, pool := make([]*bench, queues), newHopPool()
	for i := range benches {
		if h.device != nil { // which builds its own kernels, so there is nothing to share
			pool = newHopPool()
		}
		benches[i] = &bench{design: &m.Design, model: m, hardware: h, pool: pool}
	}
	return h.engineOf(benches), nil
}

// Engine returns one for a single queue, which has this Simulator's layers, also after changes to those. It has to be closed.
func (s *Simulator) Engine(h Hardware) Engine {
	return h.engineOf([]*bench{{design: &s.design, views: []*view{{Simulator: s}}}})
}

func (h Hardware) engineOf(benches []*bench) Engine {
	// A full-wave solver takes the device for itself, as its layers cost a thousand times more than all else.
	if h.device == nil || benches[0].design.Layers.Model == FullWave {
		return cpuEngine(benches)
	}
	return newDeviceEngine(h, benches)
}

// A bench is what one queue's worker keeps from batch to batch: a Simulator for each wavelength.
type bench struct {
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
	stale        bool // it has not yet been given the bench's thickness
	seeded       bool // its layers hold slopes
}

func (b *bench) begin(q Queue) {
	if q.ThicknessMM != nil {
		b.thickness = q.ThicknessMM
		for _, v := range b.views {
			v.stale = true
		}
	}
}

// viewOf returns the view for a setup. Views are kept in order, so that their slopes are summed alike after a checkpoint.
func (b *bench) viewOf(setup *Setup) (*view, error) {
	mm := cmp.Or(setup.WavelengthMM, b.design.WavelengthMM)
	if b.model == nil {
		mm = 0
	}
	at, found := slices.BinarySearchFunc(b.views, mm, func(v *view, mm float64) int { return cmp.Compare(v.wavelengthMM, mm) })
	if !found {
		s, err := newSimulator(b.model, *setup, b.pool)
		if err != nil {
			return nil, err
		}
		s.hardware = b.hardware
		b.views = slices.Insert(b.views, at, &view{Simulator: s, wavelengthMM: mm, stale: true})
	}
	v := b.views[at]
	for layer := 0; v.stale && layer < len(b.thickness); layer++ {
		v.ShareThickness(layer, b.thickness[layer])
	}
	v.stale = false
	return v, v.Set(*setup)
}

// A cpuEngine gives each queue a core, which carries each pass there and back while that is in its cache.
type cpuEngine []*bench

func (e cpuEngine) Run(ctx context.Context, queues []Queue, slopes Slopes, take func(int, int, *mat.Dense) (*mat.Dense, error)) error {
	return parallel.Each(len(queues), func(queue int) error {
		b, q := e[queue], queues[queue]
		b.begin(q)
		for i, pass := range q.Passes {
			v, err := b.viewOf(pass.Setup)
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
		b.drain()
		return nil
	})
}

// drain moves the slopes from the layers into the bench's sum.
func (b *bench) drain() {
	for _, v := range b.views {
		if !v.seeded {
			continue
		}
		if b.sum == nil {
			for range v.layers {
				b.sum = append(b.sum, make([]float32, len(v.layers[0].heightsMM)))
			}
		}
		for i := range v.layers {
			if !b.summing {
				clear(b.sum[i])
			}
			v.DrainThickness(i, b.sum[i])
		}
		v.seeded, b.summing = false, true
	}
}

func (e cpuEngine) DrainThickness() (parts [][][]float32, _ error) {
	for _, b := range e {
		if b.summing {
			parts, b.summing = append(parts, b.sum), false
		}
	}
	return parts, nil
}

func (e cpuEngine) Close() {
	for _, b := range e {
		for _, v := range b.views {
			v.close()
		}
	}
}
