package compare

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
)

// The stated model error: what even a well-made stack has, and the forward model lacks.
const (
	roughnessWaves = 0.04 // rms of each feature's height, in wavelengths: 30 um at 400 GHz
	twistDeg       = 0.5  // of each layer about the axis
	ripple         = 0.05 // of the power, from standing waves
)

// Solid layers leave out the light that the relief reflects. Against Maxwell's equations that costs as much as an error of
// solidErrorWaves of delay in each feature's height, in both directions alike; TestStudyModelError measures it. From design to design
// the cost varies by the two factors. As it is the same for each layer, a dim blocked image has far more of it than a bright one.
const (
	solidErrorWaves                 = 0.031
	leastModelError, mostModelError = 0.7, 1.5
	// A part of the error looks like another material, by this share of the index above 1, and by this much extinction.
	solidIndexError, solidExtinctionError = 0.03, 0.012
)

// modelErrorMM is the roughness that stands for the layer model's own error. Scans that were simulated with thin layers have none.
func modelErrorMM(d design.Design) float64 {
	if d.Layers.Model == design.Thin {
		return 0
	}
	return solidErrorWaves * d.WaveMM()
}

// printRoughnessMM is the roughness that a well-made print may have: the stated one, and that of the design's printer.
func printRoughnessMM(d design.Design) float64 {
	return math.Hypot(roughnessWaves*d.WavelengthMM, d.Printer.RoughnessMM)
}

// describeModelError lists the stated model error.
func describeModelError(d design.Design) string {
	text := fmt.Sprintf("%.3g µm of print roughness, %g° of layer rotation and %g%% of ripple", 1000*printRoughnessMM(d), twistDeg, 100*ripple)
	if modelErrorMM(d) > 0 {
		return "the difference between solid layers and Maxwell's equations, " + text
	}
	return text
}

// imperfectStacks simulates stacks with the whole of the stated model error, one for each pattern.
// A pattern's three bits say which way successive layers are turned.
func imperfectStacks(model *design.Model, patterns ...uint64) (stacks []*optics, err error) {
	layers := newTurnedLayers(model, twistDeg, 1)
	for _, pattern := range patterns {
		stack, err := newOptics(model, nil)
		if err != nil {
			return nil, err
		}
		rng := rand.New(rand.NewPCG(pattern, 5))
		for i, layer := range layers {
			way := 2*float64(pattern>>(i%3)&1) - 1
			stack.spoil(i, layer.turned(way), math.Hypot(printRoughnessMM(model.Design), modelErrorMM(model.Design)), rng)
		}
		stacks = append(stacks, stack)
	}
	return stacks, nil
}

// modelErrorFunc gives the misfit that the layer model's error alone would leave in a scan of a flawless stack. It belongs to one goroutine.
type modelErrorFunc func(s state, t *target) (float64, error)

func layerModelError(model *design.Model) (modelErrorFunc, error) {
	if modelErrorMM(model.Design) == 0 {
		return func(state, *target) (float64, error) { return 0, nil }, nil
	}
	exact, err := newOptics(model, nil)
	if err != nil {
		return nil, err
	}
	erring, err := newOptics(model, nil)
	if err != nil {
		return nil, err
	}
	erring.roughen(newTurnedLayers(model, 0, 1), modelErrorMM(model.Design), rand.New(rand.NewPCG(0, 6)))
	return func(s state, t *target) (float64, error) {
		seen, err := erring.asTarget(s, t)
		if err != nil {
			return 0, err
		}
		return exact.misfitOf(s, seen), nil
	}, nil
}

// roughen spoils each layer without turning it.
func (o *optics) roughen(layers []turnedLayer, roughnessMM float64, rng *rand.Rand) {
	for i, layer := range layers {
		o.spoil(i, layer.turned(0), roughnessMM, rng)
	}
}

// spoil replaces a layer by a roughened copy of some heights.
func (o *optics) spoil(layer int, heightsMM []float32, roughnessMM float64, rng *rand.Rand) {
	if o.spoiled[layer] == nil {
		o.spoiled[layer] = make([]float32, len(heightsMM))
	}
	rough := o.spoiled[layer]
	for i, mm := range heightsMM {
		rough[i] = mm + float32(roughnessMM*rng.NormFloat64())
	}
	o.ShareThickness(layer, rough)
}

// turnedLayer holds one layer at evenly spaced angles, each made when it is first asked for. Turning a layer
// costs more than sending light through it, so the stacks of an envelope share these. It is safe for concurrent use.
type turnedLayer []func() []float32

// newTurnedLayers turns each layer by up to maxDeg, in that many steps to either side.
func newTurnedLayers(model *design.Model, maxDeg float64, steps int) []turnedLayer {
	layers := make([]turnedLayer, len(model.ThicknessMM))
	for i, layer := range model.ThicknessMM {
		for step := -steps; step <= steps; step++ {
			degrees := maxDeg * float64(step) / float64(steps)
			layers[i] = append(layers[i], sync.OnceValue(func() []float32 { return turn(layer, model.Design.WaveMM(), degrees) }))
		}
	}
	return layers
}

// turned returns the heights nearest to a share, from -1 to 1, of the largest angle.
func (l turnedLayer) turned(share float64) []float32 {
	steps := len(l) / 2
	return l[steps+int(math.Round(share*float64(steps)))]()
}

// turn returns a layer's heights after a small turn; waveMM of height delays by one wave. A turn moves most features
// by less than their width, so it mixes the light's phases; mixing heights would invent slopes where the relief wraps.
func turn(layer *mat.Dense, waveMM, degrees float64) []float32 {
	n, heights := layer.RawMatrix().Rows, metric.Pixels(layer)
	phasors := make([]complex128, len(heights))
	for i, mm := range heights {
		phasors[i] = cmplx.Rect(1, 2*math.Pi*mm/waveMM)
	}
	// The mixing also dims the light, which heights cannot express and which does as much harm again.
	sin, cos := math.Sincos(math.Sqrt2 * degrees * math.Pi / 180)
	inside := func(v float64) float64 { return max(0, min(v, float64(n-1))) }
	turned, centre := make([]float32, len(heights)), float64(n-1)/2
	for y := range n {
		for x := range n {
			dx, dy := float64(x)-centre, float64(y)-centre
			u, v := inside(centre+cos*dx+sin*dy), inside(centre-sin*dx+cos*dy)
			left, top := int(u), int(v)
			right, bottom := min(left+1, n-1), min(top+1, n-1)
			across, down := complex(u-float64(left), 0), complex(v-float64(top), 0)
			mixed := (1-down)*((1-across)*phasors[top*n+left]+across*phasors[top*n+right]) +
				down*((1-across)*phasors[bottom*n+left]+across*phasors[bottom*n+right])
			nearest := int(v+0.5)*n + int(u+0.5)
			change := cmplx.Phase(mixed*cmplx.Conj(phasors[nearest])) / (2 * math.Pi) * waveMM
			turned[y*n+x] = float32(heights[nearest] + change)
		}
	}
	return turned
}
