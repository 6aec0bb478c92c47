package compare

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/parallel"
)

// state is how a stack and its bench depart from the design, as one vector for the optimizer:
// the bench's entries below, then the layers' x shifts, their y shifts, and the gaps' errors.
type state []float64

const (
	atIndex = iota
	atExtinction
	atForwardX
	atForwardY
	atBackwardX
	atBackwardY
	atCurvature // in 1/mm, on top of what the scan states
	atTiltX
	atTiltY
	atLayers
)

func newState(d design.Design) state { return make(state, atLayers+3*d.Layers.Count+1) }

func (s state) layers() int { return (len(s) - atLayers) / 3 }

// misalignment shares the state's memory.
func (s state) misalignment() design.Misalignment {
	n := s.layers()
	return design.Misalignment{ShiftXMM: s[atLayers:][:n], ShiftYMM: s[atLayers+n:][:n], GapErrorMM: s[atLayers+2*n:]}
}

// originAt is the place of the origin's x in a state; its y follows.
func originAt(direction design.Direction) int {
	if direction == design.Backward {
		return atBackwardX
	}
	return atForwardX
}

// flatten lays a gradient out as a state.
func flatten(g design.Gradient) state {
	return slices.Concat([]float64{g.Index, g.Extinction, g.ForwardOrigin.XMM, g.ForwardOrigin.YMM, g.BackwardOrigin.XMM, g.BackwardOrigin.YMM,
		g.Curvature, g.TiltXDeg, g.TiltYDeg}, g.ShiftXMM, g.ShiftYMM, g.GapErrorMM)
}

// optics simulates what the probe reads in each of some scans. It belongs to one goroutine.
type optics struct {
	*design.Simulator
	engine   design.Engine // for several scans at once
	fault    error         // the first of the engine's
	rasters  map[*view]*design.Raster
	windowMM float64
	spoiled  [][]float32 // the heights of layers that spoil has replaced
}

// newOptics returns optics on the CPU.
func newOptics(model *design.Model, views []*view) (*optics, error) {
	o := &optics{rasters: map[*view]*design.Raster{}, spoiled: make([][]float32, len(model.ThicknessMM))}
	for _, v := range views {
		o.windowMM = max(o.windowMM, v.windowMM(model.Design))
	}
	var err error
	if o.Simulator, err = design.NewSimulator(model, design.Setup{WindowMM: o.windowMM}); err == nil {
		o.engine = o.Engine(design.Hardware{})
	}
	return o, err
}

// onHardware runs numbered jobs on all cores. Each worker makes its optics with the function that it is given, which puts them on the hardware.
func onHardware(ctx context.Context, h design.Hardware, d design.Design, jobs int, newWorker func(opticsMaker) (func(job int) error, error)) error {
	latest, started := make([]*optics, d.Workers()), new(atomic.Int64)
	release := func(o *optics) error {
		if o == nil {
			return nil
		}
		o.engine.Close()
		return o.fault
	}
	err := parallel.Do(ctx, len(latest), jobs, func() (func(int) error, error) {
		own := &latest[started.Add(1)-1]
		return newWorker(func(model *design.Model, views []*view) (*optics, error) {
			o, err := newOptics(model, views)
			if err = cmp.Or(release(*own), err); err != nil {
				*own = nil
				return nil, err
			}
			o.engine, *own = o.Engine(h), o
			return o, nil
		})
	})
	for _, o := range latest {
		err = cmp.Or(release(o), err)
	}
	return err
}

// An opticsMaker is like newOptics. Its optics last until its next call.
type opticsMaker func(model *design.Model, views []*view) (*optics, error)

// pass describes one scan in a state, unless that cannot be simulated.
func (o *optics) pass(s state, v *view) (design.Pass, error) {
	d := o.Design()
	o.windowMM = max(o.windowMM, v.windowMM(d))
	setup := v.setup(d, s.misalignment())
	setup.Index, setup.Extinction, setup.WindowMM = d.Layers.Index+s[atIndex], d.Layers.Extinction+s[atExtinction], o.windowMM
	setup.ForwardOrigin, setup.BackwardOrigin = design.Point{XMM: s[atForwardX], YMM: s[atForwardY]}, design.Point{XMM: s[atBackwardX], YMM: s[atBackwardY]}
	light := &setup.Illumination
	light.TiltXDeg, light.TiltYDeg = light.TiltXDeg+s[atTiltX], light.TiltYDeg+s[atTiltY]
	light.RadiusMM = reciprocal(reciprocal(light.RadiusMM) + s[atCurvature])
	return design.Pass{Setup: &setup, Object: v.Object, Direction: v.Direction, Raster: o.raster(v)}, setup.Check(&d)
}

// set prepares the Simulator for one scan; that costs nothing unless something differs from the last.
func (o *optics) set(s state, v *view) error {
	pass, err := o.pass(s, v)
	if err != nil {
		return err
	}
	return o.Set(*pass.Setup)
}

// run gives take the readings of each pass. If g is not nil, that gets the derivatives of the loss whose slopes take returns.
func (o *optics) run(passes []design.Pass, g *design.Gradient, take func(i int, readings *mat.Dense) (slope *mat.Dense)) error {
	slopes := design.NoSlopes
	if g != nil {
		slopes = design.SetupSlopes
	}
	if o.fault == nil {
		o.fault = o.engine.Run(context.Background(), []design.Queue{{Passes: passes, Gradient: g}}, slopes,
			func(_, i int, readings *mat.Dense) (*mat.Dense, error) { return take(i, readings), nil })
	}
	return o.fault
}

// reciprocal converts between curvature and radius, where 0 means flat in both.
func reciprocal(v float64) float64 {
	if math.Abs(v) < 1e-12 {
		return 0
	}
	return 1 / v
}

func (o *optics) raster(v *view) *design.Raster {
	if o.rasters[v] == nil {
		o.rasters[v] = design.NewRaster(v.Probe, v.XMM, v.YMM)
	}
	return o.rasters[v]
}

// read returns the readings of one scan, which last until it is read again.
func (o *optics) read(s state, v *view) (*mat.Dense, error) {
	if err := o.set(s, v); err != nil {
		return nil, err
	}
	return o.raster(v).Read(&o.Run(v.Object, v.Direction).Field), nil
}

// images simulates the images by which scans are scored.
func (o *optics) images(s state, views []*view) ([]*mat.Dense, error) {
	images := make([]*mat.Dense, len(views))
	for i, v := range views {
		readings, err := o.read(s, v)
		if err != nil {
			return nil, err
		}
		images[i] = v.resample(readings)
	}
	return images, nil
}
