package compare

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/parallel"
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
	pixels := make([][]float64, len(views))
	for i, v := range views {
		share := curvature + 0.5 // of the nearest horn's; an unstated one makes the beam diverge
		if v.Illumination.RadiusMM != 0 {
			share = curvature / 4
		}
		s[atCurvature] = share / (hornWaves * d.WavelengthMM)
		readings, err := b.read(s, v)
		if err != nil {
			return nil, err
		}
		pixels[i] = v.measured(v.resample(readings))
	}
	return pixels, nil
}

// envelope returns, for each view, a matrix with the noiseless pixels of one correctly built stack in each row.
func envelope(ctx context.Context, model *design.Model, views []*view, o Options) ([]*mat.Dense, error) {
	const twistSteps = 8
	layers := newTurnedLayers(model, errorMargin*twistDeg, twistSteps)
	newBuilder := func() (*builder, error) {
		optics, err := newOptics(model, views)
		return &builder{optics, layers, o.Tolerance}, err
	}
	b, err := newBuilder()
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
			missing, made = append(missing, v), append(made, stacks[i])
		}
	}
	if len(missing) == 0 {
		return stacks, nil
	}
	err = parallel.Do(ctx, model.Design.Workers(), o.Stacks, func() (func(int) error, error) {
		b, err := newBuilder()
		return func(number int) error {
			pixels, err := b.build(number, missing)
			for i, row := range pixels {
				made[i].SetRow(number, row)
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
