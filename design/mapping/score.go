package mapping

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/internal/figure"
)

// Scores say how well an image meets its target. The two shares are of the power that leaves the object.
type Scores struct {
	PCC        float64 `json:"pcc"`
	NMSE       float64 `json:"nmse"`
	Efficiency float64 `json:"efficiency"` // the share in the field of view
	OnTarget   float64 `json:"on_target"`  // the share in the target's Lit pixels
}

func (s *Scores) add(other Scores, weight float64) {
	s.PCC += weight * other.PCC
	s.NMSE += weight * other.NMSE
	s.Efficiency += weight * other.Efficiency
	s.OnTarget += weight * other.OnTarget
}

// A Case has the scores of one of the design's pairs.
type Case struct {
	Name         string  `json:"name"`
	WavelengthMM float64 `json:"wavelength_mm"`
	Scores
	// SeparationDB is this case's light on its target over the most that another case puts there. It counts the cases
	// whose targets do not touch this one's, in a design of at most FewCases, and is nil if there are none.
	SeparationDB *float64 `json:"separation_db,omitempty"`

	pair   design.Pair
	shares *mat.Dense // of the object's power, in each pixel; nil if there are many cases
}

// FewCases is the most cases that are set against one another, and drawn.
const FewCases = 16

// A Performance has the mean scores, and each case's.
type Performance struct {
	Scores
	Cases []Case `json:"cases"`
}

// A Test scores a model on its design's pairs.
type Test struct {
	Model *design.Model
	Most  int // of the pairs; 0 is all
	// Probe and Illumination are a bench's. Without a probe, the true image is scored.
	Probe        *design.Probe
	Illumination design.Illumination
	WavelengthMM float64            // 0 is each case's own
	Errors       design.Vaccination // the range of random assembly errors, if any
}

// Score measures each pair.
func (t Test) Score(ctx context.Context) (*Performance, error) {
	pairs := t.Model.Design.Pairs
	if len(pairs) == 0 {
		return nil, errNoPairs
	}
	p, byWavelength := &Performance{}, map[float64][]int{}
	for i, pair := range pairs[:min(len(pairs), cmp.Or(t.Most, len(pairs)))] {
		c := Case{Name: pair.Name, WavelengthMM: cmp.Or(t.WavelengthMM, pair.WavelengthMM), pair: pair}
		p.Cases, byWavelength[c.WavelengthMM] = append(p.Cases, c), append(byWavelength[c.WavelengthMM], i)
	}
	for _, wavelengthMM := range slices.Sorted(maps.Keys(byWavelength)) {
		if err := t.measure(ctx, p.Cases, byWavelength[wavelengthMM]); err != nil {
			return nil, err
		}
	}
	for i, c := range p.Cases {
		p.add(c.Scores, 1/float64(len(p.Cases)))
		if len(p.Cases) <= FewCases {
			p.Cases[i].SeparationDB = c.separation(p.Cases)
		}
	}
	return p, nil
}

// measure scores the chosen cases, which have one wavelength. Under errors a case's scores are the means over several assemblies.
func (t Test) measure(ctx context.Context, cases []Case, chosen []int) error {
	const assemblies = 64
	d, repeats := t.Model.Design, 1
	if t.Errors != (design.Vaccination{}) && d.Layers.Model != design.FullWave {
		repeats = (assemblies + len(chosen) - 1) / len(chosen)
	}
	trials := make([]Case, repeats*len(chosen))
	caseOf := func(trial int) *Case { return &cases[chosen[trial%len(chosen)]] }
	err := design.Survey{
		Model: t.Model, Direction: design.Forward, Probe: t.Probe, Errors: t.Errors, Count: len(trials),
		Setup: design.Setup{WavelengthMM: caseOf(0).WavelengthMM, Illumination: t.Illumination},
		Start: func() (func(int) *mat.Dense, func(int, *mat.Dense, design.Reading)) {
			object := func(i int) *mat.Dense { return mat.NewDense(d.Input.Pixels, d.Input.Pixels, caseOf(i).pair.Object) }
			return object, func(i int, _ *mat.Dense, r design.Reading) {
				var shares mat.Dense
				shares.Scale(r.EfficiencyPerLevel, r.Image)
				image, target := metric.Pixels(&shares), caseOf(i).pair.Target
				trials[i].Scores = Scores{metric.PCC(target, image), metric.NMSE(target, image), mat.Sum(&shares), onTarget(image, target)}
				if len(cases) <= FewCases {
					shares.Scale(1/float64(repeats), &shares)
					trials[i].shares = &shares
				}
			}
		},
	}.Run(ctx)
	if err != nil {
		return err
	}
	for i, trial := range trials {
		c := caseOf(i)
		c.add(trial.Scores, 1/float64(repeats))
		if c.shares == nil {
			c.shares = trial.shares
		} else {
			c.shares.Add(c.shares, trial.shares)
		}
	}
	return nil
}

func (c Case) separation(all []Case) *float64 {
	strongest := 0.0
	for _, other := range all {
		touches := false
		for i, wanted := range c.pair.Target {
			touches = touches || wanted >= Lit && other.pair.Target[i] >= Lit
		}
		if !touches {
			strongest = max(strongest, onTarget(metric.Pixels(other.shares), c.pair.Target))
		}
	}
	if strongest == 0 || c.OnTarget == 0 {
		return nil
	}
	return new(10 * math.Log10(c.OnTarget/strongest))
}

// SaveFigure draws each case's object, target and image into files whose paths start with the prefix. There must be at most FewCases.
func (p *Performance) SaveFigure(prefix string) error {
	panels := figure.Panels{Title: "Each case and its image", Rows: []string{"object", "target", "image"}, Cells: make([][]figure.Panel, 3), Side: 120}
	square := func(pixels []float64) *mat.Dense {
		side := int(math.Round(math.Sqrt(float64(len(pixels)))))
		return mat.NewDense(side, side, pixels)
	}
	for _, c := range p.Cases {
		panels.Columns = append(panels.Columns, fmt.Sprintf("%.4g GHz", design.SpeedOfLight/c.WavelengthMM))
		caption := fmt.Sprintf("PCC %.3f, %.0f%% on target", c.PCC, 100*c.OnTarget)
		panels.Cells[0] = append(panels.Cells[0], figure.Panel{Image: square(c.pair.Object), Scale: &figure.Scale{Palette: figure.Gray}})
		panels.Cells[1] = append(panels.Cells[1], figure.Panel{Image: square(c.pair.Target)})
		panels.Cells[2] = append(panels.Cells[2], figure.Panel{Image: c.shares, Caption: caption})
	}
	return figure.Save(prefix+"cases", panels)
}
