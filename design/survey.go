package design

import (
	"context"
	"math/rand/v2"
	"runtime"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/parallel"
)

// Workers is how many Simulators of this design to run side by side: one for each core, within MaxBytes in all.
func (d Design) Workers() int {
	if d.Layers.Model == FullWave {
		return 1 // which uses all cores itself
	}
	return max(1, min(runtime.GOMAXPROCS(0), int(MaxBytes/d.MemoryBytes())))
}

// Each runs count jobs on all cores. Start is called once for each core, with a Simulator of its own, and returns the job.
func Each(ctx context.Context, m *Model, setup Setup, count int, start func(*Simulator) func(i int) error) error {
	return parallel.Do(ctx, m.Design.Workers(), count, func() (func(int) error, error) {
		simulator, err := NewSimulator(m, setup)
		if err != nil {
			return nil, err
		}
		return start(simulator), nil
	})
}

// A Survey sends many objects through one setup in one direction, under any layer model, on the device that the context wishes.
type Survey struct {
	Model     *Model
	Setup     Setup // its window is the probe's
	Direction Direction
	Probe     *Probe // nil reads the true image
	// Errors, if not zero, is the range from which every few objects get a new misalignment, in place of the setup's.
	Errors Vaccination
	Count  int
	// Start is called once for each core. It returns a function that gives the i-th object, and one that takes what became of that.
	Start func() (object func(i int) *mat.Dense, take func(i int, object *mat.Dense, r Reading))

	// takeIntensity, if not nil, also gets each sample's intensity in the field of view.
	takeIntensity func(i int, intensity *mat.Dense)
}

// A surveyor is one core's part in a Survey.
type surveyor struct {
	*Survey
	readout *Readout
	object  func(i int) *mat.Dense
	take    func(i int, object *mat.Dense, r Reading)
	first   int         // the number of the first object that it holds
	objects []mat.Dense // copies of those
}

func (s *Survey) newSurveyor(room int) *surveyor {
	d := s.Model.Design
	w := &surveyor{Survey: s, readout: NewReadout(d, s.Setup.Illumination, s.Probe), objects: make([]mat.Dense, room)}
	if s.takeIntensity != nil {
		w.readout.readThrough(Probe{ProbeAperture, d.SamplingMM}, d.pixelsOf(d.Output).Samples)
	}
	w.object, w.take = s.Start()
	return w
}

// load copies the objects from the first on, as many as there is room for, and returns them.
func (w *surveyor) load(first int) []mat.Dense {
	w.first = first
	objects := w.objects[:max(0, min(len(w.objects), w.Count-first))]
	for k := range objects {
		if n := w.Model.Design.Input.Pixels; objects[k].IsEmpty() {
			objects[k].ReuseAs(n, n)
		}
		objects[k].Copy(w.object(first + k))
	}
	return objects
}

func (w *surveyor) deliver(k int, readings *mat.Dense) {
	if w.takeIntensity != nil {
		w.takeIntensity(w.first+k, readings)
	}
	w.take(w.first+k, &w.objects[k], w.readout.Read(readings, w.readout.InputPower(&w.objects[k])))
}

// Run returns when every reading has been taken.
func (s Survey) Run(ctx context.Context) error {
	d := s.Model.Design
	if err := d.Check(); err != nil {
		return err
	}
	s.Setup.WindowMM = NewReadout(d, s.Setup.Illumination, s.Probe).WindowMM
	if log := logOf(ctx); s.Errors == (Vaccination{}) && s.suitsBasis() && log.wish != OpenCL {
		log.note(Hardware{})
		return s.runByBasis(ctx)
	}
	// A batch is large enough to fill a GPU, unless its objects would then fill the memory.
	const mostObjects, mostPixels = 256, 1 << 24
	atOnce := max(1, min(s.Count, mostObjects, mostPixels/(d.Input.Pixels*d.Input.Pixels)))
	hardware, err := Choose(ctx, Workload{Model: s.Model, Setup: s.Setup, Passes: s.Count, AtOnce: atOnce})
	if err != nil {
		return err
	}
	draws := (atOnce + s.objectsPerDraw() - 1) / s.objectsPerDraw()
	queues := make([]Queue, min(d.Workers(), draws))
	engine, err := hardware.NewEngine(s.Model, len(queues))
	if err != nil {
		return err
	}
	defer engine.Close()
	surveyors := make([]*surveyor, len(queues))
	ctx = countingLayers(ctx, s.Model, s.Count)
	for first := 0; first < s.Count && err == nil; {
		// The last batch is shared evenly too.
		each := s.objectsPerDraw() * ((min(atOnce, s.Count-first)-1)/(s.objectsPerDraw()*len(queues)) + 1)
		_ = parallel.Each(len(queues), func(i int) error { // none fails
			if surveyors[i] == nil {
				surveyors[i] = s.newSurveyor(each)
			}
			surveyors[i].objects = surveyors[i].objects[:each]
			surveyors[i].fill(&queues[i], first+i*each)
			return nil
		})
		err = engine.Run(ctx, queues, NoSlopes, func(queue, pass int, readings *mat.Dense) (*mat.Dense, error) {
			surveyors[queue].deliver(pass, readings)
			return nil, nil
		})
		first += each * len(queues)
	}
	return err
}

func (s *Survey) objectsPerDraw() int {
	if s.Errors == (Vaccination{}) || s.Model.Design.Layers.Model == FullWave {
		return 1
	}
	return 4 // as new kernels cost more than an object does
}

func (w *surveyor) fill(q *Queue, first int) {
	q.Passes = q.Passes[:0]
	setup, objects := &w.Setup, w.load(first)
	for k := range objects {
		if i, per := first+k, w.objectsPerDraw(); w.Errors != (Vaccination{}) && i%per == 0 {
			setup = w.Setup.withErrors(w.Model.Design, w.Errors, rand.New(rand.NewPCG(0, uint64(i/per))))
		}
		q.Passes = append(q.Passes, Pass{setup, &objects[k], w.Direction, w.readout.Raster})
	}
}
