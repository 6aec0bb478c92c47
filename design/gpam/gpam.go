// Package gpam explains a network's output by gradient-based physical activation mapping, after the poster by
// Huang et al. The relevance of a place for a detected power y is |U G|, the field there times dy/dU.
package gpam

import (
	"image"
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
)

// A Map explains the summed intensity in a region of the output.
type Map struct {
	// Signal is that sum, over the region's pixels.
	Signal float64
	// Input and Layers hold the relevance at each sample of the input plane and of each layer, from A to B.
	Input  *mat.Dense
	Layers []*mat.Dense
	// Defects gives for each feature the share by which Signal changes if that feature alone is printed
	// DefectWaves of a wave too thick or too thin, whichever does more. It is to first order in the field, so it holds while it is small.
	Defects []*mat.Dense
}

// DefectWaves is the size of the print defect in Map.Defects, as a share of the thickness of one wave.
const DefectWaves = 0.1

// Region returns weights for the output's pixels: 1 inside a rectangle, and 0 elsewhere.
func Region(d design.Design, pixels image.Rectangle) *mat.Dense {
	weights := mat.NewDense(d.Output.Pixels, d.Output.Pixels, nil)
	weights.Apply(func(y, x int, _ float64) float64 {
		if image.Pt(x, y).In(pixels) {
			return 1
		}
		return 0
	}, weights)
	return weights
}

// Explain maps the relevance for a weighted sum of the output's pixels.
func Explain(simulator *design.Simulator, object *mat.Dense, direction design.Direction, weights *mat.Dense) *Map {
	d := simulator.Design()
	m := &Map{}
	m.Signal, m.Input = explainInput(simulator, object, direction, weights)
	for plane := 1; plane <= d.Layers.Count; plane++ {
		field, adjoint := simulator.Field(plane), simulator.Adjoint(plane)
		m.Layers = append(m.Layers, relevance(field, adjoint))
		if d.Layers.Model == design.Thin {
			m.Defects = append(m.Defects, thinDefects(d, field, adjoint, m.Signal))
		}
	}
	if d.Layers.Model != design.Thin {
		m.Defects = solidDefects(simulator, simulator.Trace(object, direction).ImageSeed(weights), m.Signal)
	}
	return m
}

// solidDefects is to first order in the height, as a feature's top meets other light than that which arrives at the layer.
func solidDefects(simulator *design.Simulator, seed *design.Field, signal float64) (layers []*mat.Dense) {
	d := simulator.Design()
	simulator.BackpropagateThickness(seed)
	for layer := range d.Layers.Count {
		n := d.Layers.Features
		slopes, changes := make([]float32, n*n), make([]float64, n*n)
		simulator.DrainThickness(layer, slopes)
		for i, slope := range slopes {
			changes[i] = math.Abs(float64(slope)) * DefectWaves * d.WaveMM() / (signal + leastSignal)
		}
		layers = append(layers, mat.NewDense(n, n, changes))
	}
	return layers
}

// leastSignal keeps the share of a dark region finite.
const leastSignal = 1e-300

func explainInput(simulator *design.Simulator, object *mat.Dense, direction design.Direction, weights *mat.Dense) (signal float64, input *mat.Dense) {
	out := simulator.Trace(object, direction)
	var weighted mat.Dense
	weighted.MulElem(weights, out.Image())
	simulator.Backpropagate(out.ImageSeed(weights), nil)
	plane := 0
	if direction == design.Backward {
		plane = simulator.Design().Layers.Count + 1
	}
	return mat.Sum(&weighted), relevance(simulator.Field(plane), simulator.Adjoint(plane))
}

// relevance halves the product, as the engine's adjoint field is twice the conjugate of dy/dU.
func relevance(field, adjoint *design.Field) *mat.Dense {
	r, g := field.Intensity(), adjoint.Intensity().RawMatrix().Data
	for i, u := range r.RawMatrix().Data {
		r.RawMatrix().Data[i] = math.Sqrt(u*g[i]) / 2
	}
	return r
}

func thinDefects(d design.Design, field, adjoint *design.Field, signal float64) *mat.Dense {
	n := d.Layers.Features
	samples, sums := field.Size()/n, make([]complex128, n*n)
	for y := range field.Size() {
		for x := range field.Size() {
			sums[y/samples*n+x/samples] += cmplx.Conj(adjoint.At(y, x)) * field.At(y, x)
		}
	}
	exponent := complex(-d.Layers.Extinction/(d.Layers.Index-1), 1) * (2 * math.Pi * DefectWaves)
	thicker, thinner := cmplx.Exp(exponent)-1, cmplx.Exp(-exponent)-1
	changes := make([]float64, n*n)
	for i, sum := range sums {
		changes[i] = max(math.Abs(real(sum*thicker)), math.Abs(real(sum*thinner))) / (signal + leastSignal)
	}
	return mat.NewDense(n, n, changes)
}
