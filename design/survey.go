package design

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/parallel"
	"github.com/thzlab/thzlab/internal/wave"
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
	return each(ctx, NewSimulator, m, setup, count, start)
}

func each(ctx context.Context, create func(*Model, Setup) (*Simulator, error), m *Model, setup Setup, count int, start func(*Simulator) func(int) error) error {
	return parallel.Do(ctx, m.Design.Workers(), count, func() (func(int) error, error) {
		simulator, err := create(m, setup)
		if err != nil {
			return nil, err
		}
		return start(simulator), nil
	})
}

// A Survey sends many objects through one setup in one direction, on all cores, under any layer model.
type Survey struct {
	Model     *Model
	Setup     Setup
	Direction Direction
	// Errors, if not zero, is the range from which every few objects get a new misalignment, in place of the setup's.
	Errors Vaccination
	Count  int
	// Start is called once for each core. It returns a function that gives the i-th object, and one that takes its output.
	Start func() (object func(i int) *mat.Dense, take func(i int, object *mat.Dense, out *Output))
}

// Run returns when every output has been taken.
func (s Survey) Run(ctx context.Context) error {
	misaligned, objectsPerDraw := s.Errors != (Vaccination{}), 1
	if !misaligned && s.suitsBasis() {
		return s.runByBasis(ctx)
	}
	d := s.Model.Design
	if misaligned && d.Layers.Model != FullWave {
		objectsPerDraw = 4 // as new kernels cost more than an object does
	}
	return each(ctx, newSimulator, s.Model, s.Setup, (s.Count+objectsPerDraw-1)/objectsPerDraw, func(simulator *Simulator) func(int) error {
		object, take := s.Start()
		drawn, solved := s.Setup, s.progress(ctx)
		drawn.Misalignment = Aligned(d)
		return func(draw int) error {
			if misaligned {
				drawn.Draw(d, s.Errors, rand.New(rand.NewPCG(0, uint64(draw))))
				if err := simulator.Set(drawn); err != nil {
					return err
				}
			}
			for i := draw * objectsPerDraw; i < min(s.Count, (draw+1)*objectsPerDraw); i++ {
				o := object(i)
				out, err := simulator.simulate(ctx, o, s.Direction, solved)
				if err != nil {
					return err
				}
				take(i, o, out)
			}
			return nil
		}
	})
}

const (
	maxBasisBytes = 128 << 20
	basisBatch    = 32 // objects that share each trip through the basis
)

// suitsBasis holds where the output is linear in few pixels. Adding up the outputs of single pixels is then
// several times faster than propagating, once there are enough objects to pay for making them.
func (s Survey) suitsBasis() bool {
	d := s.Model.Design
	pixels, side := d.Input.Pixels*d.Input.Pixels, max(d.Output.SideMM(), s.Setup.WindowMM)/d.SamplingMM
	basisBytes := 8 * side * side * float64(pixels)
	hopBytes := 150 * math.Pow(d.Layers.SideMM()/d.SamplingMM, 2) // as many as can be added in the time of a hop
	return d.Layers.Model != FullWave && d.Input.Encoding == EncodingAmplitude && d.Input.Background == 0 && s.Count > 2*pixels &&
		basisBytes < maxBasisBytes && basisBytes/3 < hopBytes*float64(len(d.GapsMM)) // a third of the pixels are lit
}

func (s Survey) runByBasis(ctx context.Context) error {
	n := s.Model.Design.Input.Pixels
	basis, powers := make([]*wave.Field, n*n), make([]float64, n*n)
	err := Each(ctx, s.Model, s.Setup, n*n, func(simulator *Simulator) func(int) error {
		object := mat.NewDense(n, n, nil)
		return func(pixel int) error {
			object.Zero()
			object.Set(pixel/n, pixel%n, 1)
			out := simulator.Run(object, s.Direction)
			basis[pixel], powers[pixel] = out.samples.Clone(), out.InputPower
			return nil
		}
	})
	if err != nil {
		return err
	}
	defer runtime.GC() // so that the next survey's basis takes this one's place
	return Each(ctx, s.Model, s.Setup, (s.Count+basisBatch-1)/basisBatch, func(*Simulator) func(int) error {
		object, take := s.Start()
		var objects [basisBatch]mat.Dense
		var outputs [basisBatch]*Output
		var fields [basisBatch]*wave.Field
		var weights [basisBatch][]float32
		for k := range outputs {
			outputs[k] = newOutput(basis[0].Size(), s.Model.Design)
			fields[k], weights[k] = outputs[k].samples, make([]float32, n*n)
		}
		return func(batch int) error {
			count := min(basisBatch, s.Count-batch*basisBatch)
			for k := range count {
				objects[k].CloneFrom(object(batch*basisBatch + k))
				narrow(weights[k], &objects[k], 1)
			}
			wave.Combine(fields[:count], basis, weights[:count])
			for k, out := range outputs[:count] {
				out.InputPower, out.imaged = 0, false
				for pixel, w := range weights[k] {
					out.InputPower += float64(w*w) * powers[pixel]
				}
				take(batch*basisBatch+k, &objects[k], out)
			}
			return nil
		}
	})
}
