package imager

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/metric"
)

// Scores are the means and standard deviations, over objects, in one direction.
type Scores struct {
	PCC           float64 `json:"pcc"`
	PCCStd        float64 `json:"pcc_std"`
	NMSE          float64 `json:"nmse"`
	NMSEStd       float64 `json:"nmse_std"`
	Efficiency    float64 `json:"efficiency"`
	EfficiencyStd float64 `json:"efficiency_std"`
}

// A Performance is how an imager does at one wavelength.
type Performance struct {
	WavelengthMM float64 `json:"wavelength_mm"`
	Forward      Scores  `json:"forward"`
	Backward     Scores  `json:"backward"`
	// Suppression is the mean efficiency in the channel's passing direction over that in the other.
	Suppression float64 `json:"suppression"`
}

// In returns the scores in a direction.
func (p *Performance) In(d design.Direction) *Scores {
	if d == design.Backward {
		return &p.Backward
	}
	return &p.Forward
}

// A Test scores a model on a set of pictures.
type Test struct {
	Model *design.Model
	Set   *dataset.Set
	// Probe and Illumination are a bench's. Without a probe, the true image is scored.
	Probe        *design.Probe
	Illumination design.Illumination
}

func (t Test) setup(wavelengthMM float64) design.Setup {
	return design.Setup{WavelengthMM: wavelengthMM, Illumination: t.Illumination, WindowMM: design.NewReadout(t.Model.Design, t.Illumination, t.Probe).WindowMM}
}

// Score measures the aligned model in both directions.
func (t Test) Score(ctx context.Context, c Channel) (Performance, error) {
	return t.ScoreMisaligned(ctx, c, design.Vaccination{})
}

// ScoreMisaligned is Score under random assembly errors from a range.
func (t Test) ScoreMisaligned(ctx context.Context, c Channel, within design.Vaccination) (Performance, error) {
	p, n := Performance{WavelengthMM: c.WavelengthMM}, t.Set.Len()
	for _, direction := range []design.Direction{design.Forward, design.Backward} {
		tally := &tally{make([]float64, n), make([]float64, n), make([]float64, n)}
		err := design.Survey{
			Model: t.Model, Setup: t.setup(c.WavelengthMM), Direction: direction, Probe: t.Probe, Errors: within, Count: n,
			Start: func() (func(int) *mat.Dense, func(int, *mat.Dense, design.Reading)) {
				loader := t.Set.Loader(t.Model.Design.Input)
				return func(i int) *mat.Dense { return loader.Object(i) }, t.scorer(tally)
			},
		}.Run(ctx)
		if err == nil {
			*p.In(direction), err = tally.scores()
		}
		if err != nil {
			return p, err
		}
	}
	p.Suppression = p.In(c.Passes).Efficiency / p.In(c.Passes.Opposite()).Efficiency
	return p, nil
}

// A tally has each object's scores, or NaN for an opaque object.
type tally struct{ pcc, nmse, efficiency []float64 }

// scorer returns a function for one goroutine.
func (t Test) scorer(into *tally) func(i int, object *mat.Dense, r design.Reading) {
	d := t.Model.Design
	target := mat.NewDense(d.Input.Pixels, d.Input.Pixels, nil)
	return func(i int, object *mat.Dense, r design.Reading) {
		if r.InputPower == 0 {
			into.pcc[i], into.nmse[i], into.efficiency[i] = math.NaN(), math.NaN(), math.NaN()
			return
		}
		into.pcc[i] = metric.PCC(metric.Pixels(d.Input.Ideal(target, object)), metric.Pixels(r.Image))
		into.nmse[i] = metric.NMSE(metric.Pixels(target), metric.Pixels(r.Image))
		into.efficiency[i] = r.Efficiency()
	}
}

func (t *tally) scores() (s Scores, err error) {
	summary := func(values []float64) (mean, std float64) {
		if values = slices.DeleteFunc(values, math.IsNaN); len(values) == 0 {
			err = errors.New("every picture makes an opaque object; objects are bright on a dark ground")
		}
		return stat.PopMeanStdDev(values, nil)
	}
	s.PCC, s.PCCStd = summary(t.pcc)
	s.NMSE, s.NMSEStd = summary(t.nmse)
	s.Efficiency, s.EfficiencyStd = summary(t.efficiency)
	return s, err
}
