package compare

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
)

// What a correctly built stack may meet on a bench, besides its assembly errors and the stated model error.
const (
	originWaves     = 0.15  // error of the optical axis, in wavelengths
	tiltDeg         = 0.2   // of the beam
	hornWaves       = 667   // least distance of a horn that the bench config does not state: 500 mm at 400 GHz
	indexError      = 0.005 // of the material
	extinctionError = 0.002
)

// Tolerance is the range of assembly errors that counts as correctly built: the model's vaccination, but
// never less than careful hands achieve, so that a model trained without vaccination can pass too.
func Tolerance(d design.Design) design.Vaccination {
	return design.Vaccination{
		LateralMM: max(d.Vaccination.LateralMM, d.Careful().LateralMM),
		AxialMM:   max(d.Vaccination.AxialMM, d.Careful().AxialMM),
	}
}

// errorMargin puts the stated model error inside the envelope, not on its edge.
const errorMargin = 1.2

// builder simulates correctly built stacks. It belongs to one goroutine.
type builder struct {
	*optics
	layers    []turnedLayer
	tolerance design.Vaccination
}

// build returns the measured pixels of each view for one stack. A stack depends on its number alone,
// so scans that were simulated at different times still see the same stacks.
func (b *builder) build(number int, views []*view) ([][]float64, error) {
	d, rng := b.Design(), rand.New(rand.NewPCG(uint64(number), 0x656e76))
	within := func(limit float64) float64 { return limit * (2*rng.Float64() - 1) }
	s := newState(d)
	s.misalignment().Draw(d, b.tolerance, rng)
	s[atIndex], s[atTiltX], s[atTiltY] = max(within(indexError), 1-d.Layers.Index), within(tiltDeg), within(tiltDeg)
	for i := atForwardX; i <= atBackwardY; i++ {
		s[i] = within(originWaves * d.WavelengthMM)
	}
	curvature, roughness := within(errorMargin/2), errorMargin*printRoughnessMM(d)*rng.Float64()
	if modelError := modelErrorMM(d); modelError > 0 {
		roughness = math.Hypot(roughness, modelError*(leastModelError+(mostModelError-leastModelError)*rng.Float64()))
		s[atIndex] += within(solidIndexError * (d.Layers.Index - 1))
	}
	for i, layer := range b.layers {
		b.spoil(i, layer.turned(within(1)), roughness, rng)
	}
	pixels, passes := make([][]float64, len(views)), make([]design.Pass, len(views))
	for i, v := range views {
		share := curvature + 0.5 // of the nearest horn's; an unstated one makes the beam diverge
		if v.Illumination.RadiusMM != 0 {
			share = curvature / 4
		}
		s[atCurvature] = share / (hornWaves * d.WavelengthMM)
		var err error
		if passes[i], err = b.pass(s, v); err != nil {
			return nil, err
		}
	}
	return pixels, b.run(passes, nil, func(i int, readings *mat.Dense) *mat.Dense {
		pixels[i] = views[i].measured(views[i].resample(readings))
		return nil
	})
}

// envelope returns, for each view, a matrix with the noiseless pixels of one correctly built stack in each row.
func envelope(ctx context.Context, model *design.Model, views []*view, o Options) ([]*mat.Dense, error) {
	const twistSteps = 8
	layers := newTurnedLayers(model, errorMargin*twistDeg, twistSteps)
	newBuilder := func(makeOptics opticsMaker) (*builder, error) {
		optics, err := makeOptics(model, views)
		return &builder{optics, layers, o.Tolerance}, err
	}
	b, err := newBuilder(newOptics) // the first stack names the envelope in the cache, so it is always the CPU's
	if err != nil {
		return nil, err
	}
	first, err := b.build(0, views)
	if err != nil {
		return nil, err
	}
	stacks := make([]*mat.Dense, len(views))
	var missing []*view
	var made []*mat.Dense // for each missing view
	for i, v := range views {
		if stacks[i] = o.load(first[i]); stacks[i] == nil {
			stacks[i] = mat.NewDense(o.Stacks, len(v.pixels), nil)
			stacks[i].SetRow(0, first[i])
			missing, made = append(missing, v), append(made, stacks[i])
		}
	}
	if len(missing) == 0 {
		return stacks, nil
	}
	hardware, err := design.Choose(ctx, design.Workload{
		Model: model, Setup: design.Setup{WindowMM: b.windowMM}, Passes: o.Stacks * len(missing), AtOnce: model.Design.Workers() * len(missing),
	})
	if err != nil {
		return nil, err
	}
	err = onHardware(ctx, hardware, model.Design, o.Stacks-1, func(makeOptics opticsMaker) (func(int) error, error) {
		b, err := newBuilder(makeOptics)
		return func(job int) error {
			pixels, err := b.build(job+1, missing)
			for i, row := range pixels {
				made[i].SetRow(job+1, row)
			}
			return err
		}, err
	})
	if err != nil {
		return nil, err
	}
	o.store(made)
	return stacks, nil
}
