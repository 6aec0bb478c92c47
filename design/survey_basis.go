package design

import (
	"context"
	"math"
	"runtime"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/wave"
)

const (
	maxBasisBytes = 128 << 20
	basisBatch    = 32 // objects that share each trip through the basis
)

// suitsBasis holds where the output is linear in few pixels. Adding up the outputs of single pixels is then
// several times faster than propagating, once there are enough objects to pay for making them.
func (s *Survey) suitsBasis() bool {
	d := s.Model.Design
	pixels, side := d.Input.Pixels*d.Input.Pixels, max(d.Output.SideMM(), s.Setup.WindowMM)/d.SamplingMM
	basisBytes := 8 * side * side * float64(pixels)
	hopBytes := 150 * math.Pow(d.Layers.SideMM()/d.SamplingMM, 2) // as many as can be added in the time of a hop
	return d.Layers.Model != FullWave && d.Input.Encoding == EncodingAmplitude && d.Input.Background == 0 && s.Count > 2*pixels &&
		basisBytes < maxBasisBytes && basisBytes/3 < hopBytes*float64(len(d.GapsMM)) // a third of the pixels are lit
}

func (s *Survey) runByBasis(ctx context.Context) error {
	n := s.Model.Design.Input.Pixels
	basis := make([]*wave.Field, n*n)
	err := Each(ctx, s.Model, s.Setup, n*n, func(simulator *Simulator) func(int) error {
		object := mat.NewDense(n, n, nil)
		return func(pixel int) error {
			object.Zero()
			object.Set(pixel/n, pixel%n, 1)
			basis[pixel] = simulator.Run(object, s.Direction).samples.Clone()
			return nil
		}
	})
	if err != nil {
		return err
	}
	defer runtime.GC() // so that the next survey's basis takes this one's place
	return Each(ctx, s.Model, s.Setup, (s.Count+basisBatch-1)/basisBatch, func(*Simulator) func(int) error {
		w := s.newSurveyor(basisBatch)
		var outputs [basisBatch]*Output
		var fields [basisBatch]*wave.Field
		var weights [basisBatch][]float32
		for k := range outputs {
			outputs[k] = newOutput(basis[0].Size(), s.Model.Design)
			fields[k], weights[k] = outputs[k].samples, make([]float32, n*n)
		}
		return func(batch int) error {
			objects := w.load(batch * basisBatch)
			for k := range objects {
				narrow(weights[k], &objects[k], 1)
			}
			wave.Combine(fields[:len(objects)], basis, weights[:])
			for k, out := range outputs[:len(objects)] {
				out.imaged = false
				w.deliver(k, w.readout.Raster.of(out))
			}
			return nil
		}
	})
}
