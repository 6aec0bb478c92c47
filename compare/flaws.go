package compare

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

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

// imperfectStacks simulates stacks with the whole of the stated model error, one for each pattern.
// A pattern's three bits say which way successive layers are turned.
func imperfectStacks(model *design.Model, patterns ...uint64) (stacks []*optics, err error) {
	spoilers := newSpoilers(model)
	for _, pattern := range patterns {
		stack, err := newOptics(model, nil)
		if err != nil {
			return nil, err
		}
		rng := rand.New(rand.NewPCG(pattern, 5))
		for layer, s := range spoilers {
			way := 2*float64(pattern>>(layer%3)&1) - 1
			stack.SetThickness(layer, s.spoil(way*twistDeg, roughnessWaves*model.Design.WavelengthMM, rng))
		}
		stacks = append(stacks, stack)
	}
	return stacks, nil
}

// spoiler makes imperfect copies of one layer.
type spoiler struct {
	layer   *mat.Dense
	phasors []complex128
	waveMM  float64 // the thickness of one wave of delay
}

func newSpoilers(model *design.Model) (spoilers []spoiler) {
	for _, layer := range model.ThicknessMM {
		s := spoiler{layer: layer, waveMM: model.Design.WaveMM()}
		for _, h := range metric.Pixels(layer) {
			s.phasors = append(s.phasors, cmplx.Rect(1, 2*math.Pi*h/s.waveMM))
		}
		spoilers = append(spoilers, s)
	}
	return spoilers
}

// spoil returns the layer turned by a small angle and roughened. A turn moves most features by less than
// their width, so it mixes the light's phases; mixing heights would invent slopes where the relief wraps.
func (s spoiler) spoil(degrees, roughnessMM float64, rng *rand.Rand) *mat.Dense {
	n := s.layer.RawMatrix().Rows
	spoiled, centre := mat.NewDense(n, n, nil), float64(n-1)/2
	// The mixing also dims the light, which heights cannot express and which does as much harm again.
	sin, cos := math.Sincos(math.Sqrt2 * degrees * math.Pi / 180)
	inside := func(v float64) float64 { return max(0, min(v, float64(n-1))) }
	for y := range n {
		for x := range n {
			dx, dy := float64(x)-centre, float64(y)-centre
			u, v := inside(centre+cos*dx+sin*dy), inside(centre-sin*dx+cos*dy)
			left, top := int(u), int(v)
			right, bottom := min(left+1, n-1), min(top+1, n-1)
			across, down := complex(u-float64(left), 0), complex(v-float64(top), 0)
			mixed := (1-down)*((1-across)*s.phasors[top*n+left]+across*s.phasors[top*n+right]) +
				down*((1-across)*s.phasors[bottom*n+left]+across*s.phasors[bottom*n+right])
			row, column := int(v+0.5), int(u+0.5)
			change := cmplx.Phase(mixed*cmplx.Conj(s.phasors[row*n+column])) / (2 * math.Pi) * s.waveMM
			spoiled.Set(y, x, s.layer.At(row, column)+change+roughnessMM*rng.NormFloat64())
		}
	}
	return spoiled
}
