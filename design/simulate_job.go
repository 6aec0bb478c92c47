package design

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/safefile"
)

// SimulateJob says what to propagate.
type SimulateJob struct {
	Model, Object, Direction string
	Misalignment             string     // a TOML file of assembly errors, if any
	WavelengthMM             float64    // 0 is the design's
	Layers                   LayerModel // empty is the design's
	Device                   Device
	Out                      string // the .npz file to make
}

// A Simulation sums up what a SimulateJob wrote.
type Simulation struct {
	Out        string     `json:"out"`
	Layers     LayerModel `json:"layers"`
	Device     string     `json:"device"`
	Efficiency []float64  `json:"efficiency"`
}

// Run propagates an object, or a stack of them, through a model, and saves intensity, image and efficiency.
func (o SimulateJob) Run(ctx context.Context) (*Simulation, error) {
	direction, err := ParseDirection(o.Direction)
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
	objects, stack, err := LoadObjects(o.Object, model.Design)
	if err != nil {
		return nil, err
	}
	n, side := len(objects), int(math.Round(model.Design.Output.SideMM()/model.Design.SamplingMM))
	if most := ndarray.MaxElements / (side * side); n > most {
		return nil, fmt.Errorf("%s holds %d objects; the limit for this design is %d, so split it", o.Object, n, most)
	}
	result := &Simulation{Out: o.Out, Layers: model.Design.Layers.Model, Efficiency: make([]float64, n)}
	intensities, images := make([]*mat.Dense, n), make([]*mat.Dense, n)
	object := func(i int) *mat.Dense { return objects[i] }
	take := func(i int, _ *mat.Dense, r Reading) {
		images[i], result.Efficiency[i] = mat.DenseCopyOf(r.Image), r.Efficiency()
	}
	ctx, used := WithDevice(ctx, o.Device)
	err = Survey{
		Model: model, Setup: setup, Direction: direction, Count: n,
		Start:         func() (func(int) *mat.Dense, func(int, *mat.Dense, Reading)) { return object, take },
		takeIntensity: func(i int, intensity *mat.Dense) { intensities[i] = mat.DenseCopyOf(intensity) },
	}.Run(ctx)
	result.Device = used()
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

func (o SimulateJob) load() (model *Model, setup Setup, err error) {
	setup.WavelengthMM = o.WavelengthMM
	if model, err = LoadModel(o.Model); err == nil {
		model, err = model.As(o.Layers)
	}
	if err == nil && o.Misalignment != "" {
		setup.Misalignment, err = LoadMisalignment(o.Misalignment, model.Design)
	}
	return model, setup, err
}
