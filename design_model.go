package thzlab

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/safefile"
)

// ImportLayers makes a model file from a design and layers made elsewhere, whose values are design.AsThicknessMM or design.AsPhaseRad.
func ImportLayers(designName string, layers []string, as, out string) (*design.Model, error) {
	d, err := design.Load(designName)
	if err != nil {
		return nil, err
	}
	model, err := design.Import(d, layers, as)
	if err != nil {
		return nil, err
	}
	return model, model.Save(out)
}

// SimulateOptions says what Simulate computes.
type SimulateOptions struct {
	Model, Object, Direction string
	Misalignment             string  // a TOML file of assembly errors, if any
	WavelengthMM             float64 // 0 is the design's
	Out                      string  // the .npz file to make
}

// A Simulation sums up what Simulate wrote.
type Simulation struct {
	Out        string    `json:"out"`
	Efficiency []float64 `json:"efficiency"`
}

// Simulate propagates an object, or a stack of them, through a model, and saves intensity, image and efficiency.
func Simulate(ctx context.Context, o SimulateOptions) (*Simulation, error) {
	direction, err := design.ParseDirection(o.Direction)
	if err != nil {
		return nil, err
	}
	if err := safefile.CheckFree(o.Out); err != nil {
		return nil, err
	}
	model, setup, err := o.load()
	if err != nil {
		return nil, err
	}
	objects, stack, err := design.LoadObjects(o.Object, model.Design)
	if err != nil {
		return nil, err
	}
	n, side := len(objects), int(math.Round(model.Design.Output.SideMM()/model.Design.SamplingMM))
	if most := ndarray.MaxElements / (side * side); n > most {
		return nil, fmt.Errorf("%s holds %d objects; the limit for this design is %d, so split it", o.Object, n, most)
	}
	result := &Simulation{Out: o.Out, Efficiency: make([]float64, n)}
	intensities, images := make([]*mat.Dense, n), make([]*mat.Dense, n)
	err = design.Each(ctx, model, setup, n, func(simulator *design.Simulator) func(int) error {
		return func(i int) error {
			out := simulator.Run(objects[i], direction)
			intensities[i], images[i], result.Efficiency[i] = out.Intensity(), mat.DenseCopyOf(out.Image()), out.Efficiency()
			return nil
		}
	})
	if err != nil {
		return nil, err
	}
	arrays := map[string]ndarray.Array{
		"intensity": ndarray.Stack(intensities).Narrowed(), "image": ndarray.Stack(images), "efficiency": ndarray.Vector(result.Efficiency),
	}
	if !stack {
		for name, array := range arrays {
			array.Shape = array.Shape[1:]
			arrays[name] = array
		}
	}
	return result, safefile.Create(o.Out, ndarray.Archive{Arrays: arrays}.Write)
}

func (o SimulateOptions) load() (model *design.Model, setup design.Setup, err error) {
	setup.WavelengthMM = o.WavelengthMM
	if model, err = design.LoadModel(o.Model); err == nil && o.Misalignment != "" {
		setup.Misalignment, err = design.LoadMisalignment(o.Misalignment, model.Design)
	}
	return model, setup, err
}
