package imager

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
)

// AnalysisImages is how many pictures each point of an Analysis is measured on.
const AnalysisImages = 100

// An Analysis is the study of one channel of an imager, after Li et al., "Unidirectional imaging using
// deep learning-designed materials" (2023).
type Analysis struct {
	WavelengthMM float64          `json:"wavelength_mm"`
	Passes       design.Direction `json:"passes"`
	Budgets      []Budget         `json:"power_budget"`
	Spectrum     []Performance    `json:"spectrum"`
	Gratings     []Grating        `json:"gratings"`
	Misalignment []Tolerance      `json:"misalignment"`
	Probes       []ProbeReading   `json:"probes"`
	examples     []example
}

// A Budget says where the power that leaves the object goes, in shares that add up to 1.
type Budget struct {
	Direction design.Direction `json:"direction"`
	InView    float64          `json:"in_view"`
	Outside   float64          `json:"outside"` // on the output plane, within the layers' width but not in view
	Absorbed  float64          `json:"absorbed"`
	Unbound   float64          `json:"unbound"` // past the edge of a layer or of that plane
}

// A Grating is the image of lines and spaces of one width. Contrast is (lines - spaces) / (lines + spaces)
// in the passing direction, and the lesser of the upright and the lying grating's.
type Grating struct {
	LineMM   float64 `json:"line_mm"`
	Contrast float64 `json:"contrast"`
	example  example
}

// A Tolerance is the performance under random assembly errors from a range.
type Tolerance struct {
	LateralMM float64 `json:"lateral_mm"`
	AxialMM   float64 `json:"axial_mm"`
	Performance
}

// A ProbeReading is the performance as a probe would measure it.
type ProbeReading struct {
	Probe design.Probe `json:"probe"`
	Performance
}

// An example is an object with its image in the passing and the blocked direction.
type example struct {
	caption                 string
	object, passed, blocked *mat.Dense
}

// Analyze studies a channel on the set's first pictures. Errors range up to twice tolerance.
func (t Test) Analyze(ctx context.Context, c Channel, tolerance design.Vaccination) (*Analysis, error) {
	a := &Analysis{WavelengthMM: c.WavelengthMM, Passes: c.Passes}
	probe := t.Probe
	t.Set, t.Probe = t.Set.First(AnalysisImages), nil
	for _, study := range []func() error{
		func() error { return t.budgets(ctx, c, a) },
		func() error { return t.spectrum(ctx, c, a) },
		func() error { return t.pictures(c, a) },
		func() error { return t.tolerances(ctx, c, tolerance, a) },
		func() error { return t.probes(ctx, c, probe, a) },
	} {
		if err := study(); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func (t Test) budgets(ctx context.Context, c Channel, a *Analysis) error {
	d, setup := t.Model.Design, t.setup(c.WavelengthMM)
	setup.WindowMM = d.Layers.SideMM()
	for _, direction := range []design.Direction{c.Passes, c.Passes.Opposite()} {
		each := make([]*Budget, t.Set.Len())
		err := design.Each(ctx, t.Model, setup, len(each), func(simulator *design.Simulator) func(int) error {
			loader := t.Set.Loader(d.Input)
			return func(i int) error {
				if out := simulator.Trace(loader.Object(i), direction); out.InputPower > 0 {
					each[i] = &Budget{InView: out.Efficiency(), Outside: out.Power()/out.InputPower - out.Efficiency()}
					for layer := range d.Layers.Count {
						each[i].Absorbed += simulator.Absorbed(layer) / out.InputPower
					}
				}
				return nil
			}
		})
		if err != nil {
			return err
		}
		mean := Budget{Direction: direction}
		each = slices.DeleteFunc(each, func(b *Budget) bool { return b == nil })
		for _, b := range each {
			n := float64(len(each))
			mean.InView += b.InView / n
			mean.Outside += b.Outside / n
			mean.Absorbed += b.Absorbed / n
		}
		mean.Unbound = 1 - mean.InView - mean.Outside - mean.Absorbed
		a.Budgets = append(a.Budgets, mean)
	}
	return nil
}

// The spectrum runs over these percentages of the channel's wavelength.
const spectrumFrom, spectrumTo = 85, 115

func (t Test) spectrum(ctx context.Context, c Channel, a *Analysis) error {
	for percent := spectrumFrom; percent <= spectrumTo; percent++ {
		p, err := t.Score(ctx, Channel{c.WavelengthMM * float64(percent) / 100, c.Passes})
		if err != nil {
			return err
		}
		a.Spectrum = append(a.Spectrum, p)
	}
	return nil
}

func (t Test) tolerances(ctx context.Context, c Channel, tolerance design.Vaccination, a *Analysis) error {
	for _, scale := range []float64{0, 0.25, 0.5, 0.75, 1, 1.5, 2} {
		within := design.Vaccination{LateralMM: min(scale*tolerance.LateralMM, t.Model.Design.Layers.SideMM()/2), AxialMM: scale * tolerance.AxialMM}
		p, err := t.ScoreMisaligned(ctx, c, within)
		if err != nil {
			return err
		}
		a.Misalignment = append(a.Misalignment, Tolerance{within.LateralMM, within.AxialMM, p})
	}
	return nil
}

// probes tries the bench's probe, and three usual ones: at 0.75 mm, a point, a 1 mm aperture and a horn with a 1.3 mm waist.
func (t Test) probes(ctx context.Context, c Channel, bench *design.Probe, a *Analysis) error {
	unit := t.Model.Design.WavelengthMM / 0.75
	probes := []design.Probe{{Kind: design.ProbePoint}, {Kind: design.ProbeAperture, SizeMM: unit}, {Kind: design.ProbeMode, SizeMM: 1.3 * unit}}
	if bench != nil && !slices.Contains(probes, *bench) {
		probes = append(probes, *bench)
	}
	for _, probe := range probes {
		t.Probe = &probe
		p, err := t.Score(ctx, c)
		if err != nil {
			return err
		}
		a.Probes = append(a.Probes, ProbeReading{probe, p})
	}
	return nil
}

// pictures images gratings, and a few objects at one wavelength and in the paper's two bands.
func (t Test) pictures(c Channel, a *Analysis) error {
	d := t.Model.Design
	simulator, err := design.NewSimulator(t.Model, t.setup(c.WavelengthMM))
	if err != nil {
		return err
	}
	const widestLine, shown = 5, 3 // in pixels; objects
	for width := 1; width <= widestLine && 3*width <= d.Input.Pixels; width++ {
		a.Gratings = append(a.Gratings, gratingOf(simulator, c, width))
	}
	loader, n := t.Set.Loader(d.Input), d.Output.Pixels
	for _, band := range []struct{ from, to int }{{100, 100}, {92, 111}, {spectrumFrom, spectrumTo}} { // in percent
		examples := make([]example, min(shown, t.Set.Len()))
		for i := range examples {
			caption := fmt.Sprintf("%.2f-%.2f λ", float64(band.from)/100, float64(band.to)/100)
			if band.from == band.to {
				caption = "λ"
			}
			examples[i] = example{caption, mat.DenseCopyOf(loader.Object(i)), mat.NewDense(n, n, nil), mat.NewDense(n, n, nil)}
		}
		for percent := band.from; percent <= band.to; percent++ {
			if err := simulator.Set(t.setup(c.WavelengthMM * float64(percent) / 100)); err != nil {
				return err
			}
			for _, e := range examples {
				for direction, sum := range map[design.Direction]*mat.Dense{c.Passes: e.passed, c.Passes.Opposite(): e.blocked} {
					floats.AddScaled(metric.Pixels(sum), 1/float64(band.to-band.from+1), metric.Pixels(simulator.Run(e.object, direction).Image()))
				}
			}
		}
		a.examples = append(a.examples, examples...)
	}
	return nil
}

// gratingOf images three lines, or two if three do not fit, in the middle of the field of view.
func gratingOf(simulator *design.Simulator, c Channel, width int) Grating {
	in := simulator.Design().Input
	side := 5 * width
	if side > in.Pixels {
		side = 3 * width
	}
	first := (in.Pixels - side) / 2
	upright := mat.NewDense(in.Pixels, in.Pixels, nil)
	target := func(m *mat.Dense) *mat.Dense { return m.Slice(first, first+side, first, first+side).(*mat.Dense) }
	bars := target(upright)
	bars.Apply(func(_, x int, _ float64) float64 { return float64(1 - x/width%2) }, bars)
	g := Grating{LineMM: float64(width) * in.PixelMM, Contrast: 1}
	for _, object := range []*mat.Dense{mat.DenseCopyOf(upright.T()), upright} {
		passed := mat.DenseCopyOf(simulator.Run(object, c.Passes).Image())
		var lit mat.Dense
		lit.MulElem(object, passed)
		lines := mat.Sum(&lit) / mat.Sum(object)
		spaces := (mat.Sum(target(passed)) - mat.Sum(&lit)) / (float64(side*side) - mat.Sum(object))
		g.Contrast = math.Min(g.Contrast, (lines-spaces)/(lines+spaces))
		blocked := mat.DenseCopyOf(simulator.Run(object, c.Passes.Opposite()).Image())
		g.example = example{fmt.Sprintf("%.3g λ", g.LineMM/c.WavelengthMM), object, passed, blocked}
	}
	return g
}
