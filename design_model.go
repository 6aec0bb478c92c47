package thzlab

import (
	"context"
	"fmt"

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
	simulator, err := o.simulator()
	if err != nil {
		return nil, err
	}
	objects, stack, err := design.LoadObjects(o.Object, simulator.Design())
	if err != nil {
		return nil, err
	}
	result := &Simulation{Out: o.Out}
	var intensities, images []*mat.Dense
	for _, object := range objects {
		out := simulator.Run(object, direction)
		if most := ndarray.MaxElements / (out.Size() * out.Size()); len(objects) > most {
			return nil, fmt.Errorf("%s holds %d objects; the limit for this design is %d, so split it", o.Object, len(objects), most)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		intensities, images = append(intensities, out.Intensity()), append(images, mat.DenseCopyOf(out.Image()))
		result.Efficiency = append(result.Efficiency, out.Efficiency())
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

func (o SimulateOptions) simulator() (*design.Simulator, error) {
	model, err := design.LoadModel(o.Model)
	if err != nil {
		return nil, err
	}
	setup := design.Setup{WavelengthMM: o.WavelengthMM}
	if o.Misalignment != "" {
		if setup.Misalignment, err = design.LoadMisalignment(o.Misalignment, model.Design); err != nil {
			return nil, err
		}
	}
	return design.NewSimulator(model, setup)
}
