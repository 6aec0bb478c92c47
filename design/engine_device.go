package design

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/parallel"
	"github.com/thzlab/thzlab/internal/wave"
)

// A deviceEngine runs all queues as one batch on an OpenCL device. Its Simulators only describe the stacks.
type deviceEngine struct {
	batch   *wave.Batch
	workers []deviceWorker
}

// A deviceWorker does the host's share for one queue.
type deviceWorker struct {
	*worker
	pixels   *Raster // stands for a pass's nil
	objects  []float32
	trips    []trip
	readings mat.Dense
}

// A trip is a pass as the device takes it.
type trip struct {
	wave.Passage
	queue, pass int
	raster      *Raster
	seeded      bool
}

func newDeviceEngine(h Hardware, workers []*worker) *deviceEngine {
	e := &deviceEngine{batch: wave.NewBatch(h.device)}
	out := workers[0].design.Output
	for _, w := range workers {
		e.workers = append(e.workers, deviceWorker{worker: w, pixels: evenRaster(Probe{ProbeAperture, out.PixelMM}, out.Pixels, out.SideMM())})
	}
	return e
}

func (e *deviceEngine) Close() { e.batch.Close() }

func (e *deviceEngine) Run(ctx context.Context, queues []Queue, slopes Slopes, take func(int, int, *mat.Dense) (*mat.Dense, error)) error {
	if err := parallel.Each(len(queues), func(queue int) error { return e.workers[queue].describe(queue, queues[queue]) }); err != nil {
		return err
	}
	var trips []trip
	for _, w := range e.workers[:len(queues)] {
		trips = append(trips, w.trips...)
	}
	// Solid layers have other cells at other wavelengths, and the device takes only passages of one size at once.
	slices.SortStableFunc(trips, func(a, b trip) int { return cmp.Compare(a.Hops[0].Wavelength, b.Hops[0].Wavelength) })
	passages := make([]wave.Passage, len(trips))
	for i, t := range trips {
		passages[i] = t.Passage
	}
	wanted := map[Slopes]wave.Wanted{ThicknessSlopes: wave.HeightSlopes, SetupSlopes: wave.IndexSlopes}[slopes]
	for len(trips) > 0 {
		done, err := e.batch.Run(passages, wanted)
		if err != nil {
			return deviceFault(err)
		}
		if err := parallel.Each(len(queues), func(queue int) error { return e.deliver(queue, trips[:done], slopes, take) }); err != nil {
			return err
		}
		if err = deviceFault(e.batch.Adjoint()); err == nil && slopes == SetupSlopes {
			err = e.addGradients(queues, trips[:done])
		}
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		trips, passages = trips[done:], passages[done:]
	}
	return nil
}

func deviceFault(err error) error {
	if err != nil {
		return fmt.Errorf("%w; choose the device %q instead", err, CPU)
	}
	return nil
}

func (w *deviceWorker) describe(queue int, q Queue) error {
	w.begin(q)
	area := w.design.Input.Pixels * w.design.Input.Pixels
	w.trips, w.objects = w.trips[:0], slices.Grow(w.objects[:0], area*len(q.Passes))
	var route *wave.Route
	for i, pass := range q.Passes {
		if i == 0 || pass.Setup != q.Passes[i-1].Setup || pass.Direction != q.Passes[i-1].Direction {
			v, err := w.viewOf(pass.Setup)
			if err != nil {
				return err
			}
			route = v.route(pass.Direction)
		}
		object, raster := w.objects[i*area:(i+1)*area], cmp.Or(pass.Raster, w.pixels)
		w.design.Input.encode(object, pass.Object)
		sensor := raster.sensorFor(route.Window, w.design.SamplingMM)
		w.trips = append(w.trips, trip{Passage: wave.Passage{Route: route, Object: object, Sensor: sensor}, queue: queue, pass: i, raster: raster})
	}
	return nil
}

// route describes the current setup to a device.
func (s *Simulator) route(d Direction) *wave.Route {
	p := s.path(d)
	r := &wave.Route{
		Input: s.design.pixelsOf(s.design.Input.Grid), PhaseObjects: s.design.Input.Encoding == EncodingPhase, Window: s.output.Size(),
		Solid: s.design.Layers.Model != Thin, Backward: p.backward,
	}
	for _, factor := range s.beamFactors(p) {
		r.Beam = append(r.Beam, float32(real(factor)), float32(imag(factor)))
	}
	for _, h := range p.stack.Hops {
		r.Hops = append(r.Hops, h.Geometry)
	}
	for i := range s.layers {
		part := s.partOf(&s.layers[i])
		r.Layers = append(r.Layers, wave.Relief{Part: part, Heights: s.layers[i].heightsMM, Change: s.material() - part.Index})
	}
	return r
}

// deliver gives one queue its readings, and the device their slopes.
func (e *deviceEngine) deliver(queue int, trips []trip, slopes Slopes, take func(int, int, *mat.Dense) (*mat.Dense, error)) error {
	readings := &e.workers[queue].readings
	for i := range trips {
		t := &trips[i]
		if t.queue != queue {
			continue
		}
		readings.Reset()
		readings.ReuseAs(len(t.raster.yMM), len(t.raster.xMM))
		widen(readings, e.batch.Readings(i), 1)
		slope, err := take(queue, t.pass, readings)
		if err != nil {
			return err
		}
		if t.seeded = slope != nil && slopes != NoSlopes; t.seeded {
			narrow(e.batch.Seed(i), slope, 1)
		}
	}
	return nil
}

func (e *deviceEngine) addGradients(queues []Queue, trips []trip) error {
	for i, t := range trips {
		q := queues[t.queue]
		if !t.seeded {
			continue
		}
		v, err := e.workers[t.queue].viewOf(q.Passes[t.pass].Setup)
		if err != nil {
			return err
		}
		v.addSlopes(q.Gradient, v.path(q.Passes[t.pass].Direction), e.batch.SetupSlopes(i))
	}
	return nil
}

func (e *deviceEngine) DrainThickness() ([][][]float32, error) {
	sum, err := e.batch.DrainHeights()
	if sum == nil {
		return nil, deviceFault(err)
	}
	return [][][]float32{slices.Collect(slices.Chunk(sum, len(sum)/e.workers[0].design.Layers.Count))}, nil
}
