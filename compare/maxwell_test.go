package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/study"
)

// independentScans are imager-bench by another program's solution of Maxwell's equations, with 5% of noise.
func independentScans(model *design.Model, name string, digits ...int) (scans []Scan, truth design.Misalignment) {
	reference := must(ndarray.DecodeNPZ(must(os.ReadFile("../design/testdata/full_wave.npz")))).Arrays
	rng, axis := rand.New(rand.NewPCG(1, 1)), floats.Span(make([]float64, 37), -18, 18)
	for _, digit := range digits {
		for _, direction := range []design.Direction{design.Forward, design.Backward} {
			s := Scan{Name: fmt.Sprint(digit, "-", direction), ObjectName: fmt.Sprint("digit:", digit), Direction: direction, XMM: axis, YMM: axis}
			s.Object, s.Power = must(design.LoadObject(s.ObjectName, model.Design)), must(reference[fmt.Sprintf("%s_%d_%s_raster", name, digit, direction)].Planes())[0]
			s.Power.Apply(func(_, _ int, p float64) float64 { return p * (1 + 0.05*rng.NormFloat64()) }, s.Power)
			scans = append(scans, s)
		}
	}
	shifts := must(reference[name+"_shifts_mm"].Planes())[0]
	return scans, design.Misalignment{ShiftXMM: mat.Col(nil, 0, shifts), ShiftYMM: mat.Col(nil, 1, shifts), GapErrorMM: reference[name+"_gap_error_mm"].Data}
}

func TestScansOfAnIndependentFullWaveStack(t *testing.T) {
	slow(t)
	model, digits := must(design.LoadModel("imager-bench")), study.Size([]int{3}, []int{3, 7, 2, 5})
	o := Options{CacheDir: cacheDir, Stacks: study.Size(100, 0)}
	for name, want := range map[string]string{"aligned": Pass, "far": Fail} {
		scans, _ := independentScans(model, name, digits...)
		r := must(Compare(t.Context(), model, scans, o))
		if t.Logf("%s: %s at %.2f; %v", name, r.Verdict, r.Distance, r.Ratios); r.Verdict != want {
			t.Errorf("want %s", want)
		}
	}
	b := bench{}
	var scans []Scan
	scans, b.stack.Misalignment = independentScans(model, "far", digits...)
	start := time.Now()
	d := must(Diagnose(t.Context(), model, scans, o))
	lateral, axial := b.errors(d)
	t.Logf("off by %.3f mm sideways and %.3f mm in the gaps, after %.0f s; %v; %v; %q", lateral, axial, time.Since(start).Seconds(), d.Table(), d.FitTable(), d.Advice)
	if lateral > 0.05 || axial > 0.25 || len(d.Mistakes) > 0 {
		t.Error("want 0.05 mm and 0.25 mm, and no mistakes")
	}
}

// TestStudyModelError sets how far solid layers are from Maxwell's equations beside what stands for that in the envelope and on the twin.
func TestStudyModelError(t *testing.T) {
	study.Only(t)
	for _, name := range []string{"testdata/filament.npz", "imager-bench", "imager-bench-reference", "imager-print"} {
		t.Run(name, func(t *testing.T) {
			model := must(must(design.LoadModel(name)).As(design.Solid))
			b := newBench(t, model, design.FullWave, 1, point)
			b.digits = []int{4}
			s := newState(model.Design)
			copy(s[atLayers:], append(append(b.stack.ShiftXMM, b.stack.ShiftYMM...), b.stack.GapErrorMM...))
			views := must(newViews(model.Design, b.scans()))
			b.stack.Layers = design.Solid
			onTwin := must(newViews(model.Design, b.scans()))
			o, errorOf := must(newOptics(model, views)), must(layerModelError(model))
			for i, v := range views {
				solid := must(o.read(s, v))
				beyondNoise := func(v *view) float64 { return newTarget(v).misfit(solid) - newTarget(v).noise }
				maxwell, standIn := beyondNoise(v), must(errorOf(s, newTarget(v)))
				t.Logf("%s: misfit %.3f to Maxwell's equations, %.3f to the stand-in, %.3f to the twin; PCC %.3f; power %.2f of Maxwell's", v.Direction,
					maxwell, standIn, beyondNoise(onTwin[i]), metric.PCC(metric.Pixels(v.Power), metric.Pixels(solid)), mat.Sum(solid)/mat.Sum(v.Power))
				if factor := math.Sqrt(maxwell / standIn); factor < leastModelError || factor > mostModelError {
					t.Errorf("the error is %.2f times its stand-in, which is outside the stated range", factor)
				}
			}
			b.stack.Layers = design.FullWave
			d := must(Diagnose(t.Context(), model, b.scans(), b.options()))
			lateral, axial := b.errors(d)
			t.Logf("the fit is off by %.3f mm sideways, %.3f mm in the gaps, %+.3f in index and %+.4f in extinction; %v",
				lateral, axial, *d.Index-model.Design.Layers.Index, *d.Extinction-model.Design.Layers.Extinction, d.FitTable())
			if len(d.Advice) > 0 {
				t.Errorf("a good stack gets advice: %q", d.Advice)
			}
		})
	}
}

// TestStudyFullWaveStacks judges stacks whose truth is Maxwell's equations, each by one digit in both directions.
// Half have the flaws of a real print and beam. Of the bad ones, half have a layer 1.5 mm out and half a gross mistake.
func TestStudyFullWaveStacks(t *testing.T) {
	study.Only(t)
	const stacks, first = 10, 40000
	for i, name := range []string{"testdata/filament.npz", "imager-print"} {
		model := must(design.LoadModel(name))
		next := func(n int, seed uint64) *bench {
			b := newBench(t, model, design.FullWave, seed+uint64(n), []design.Probe{aperture, point}[n/2%2])
			b.digits = []int{[]int{2, 3, 5, 7}[n%4]}
			if n%2 == 1 {
				b.realistic()
			}
			return b
		}
		t.Run(model.Design.Name+"-good", func(t *testing.T) {
			passed := 0
			for n := range stacks {
				b := next(n, first)
				r := must(Compare(t.Context(), model, b.scans(), b.options()))
				t.Logf("%s at %.2f; %v", r.Verdict, r.Distance, r.Efficiencies)
				passed += count(r.Verdict == Pass)
			}
			atLeast(t, "good stacks that pass", passed, stacks, 1)
		})
		t.Run(model.Design.Name+"-bad", func(t *testing.T) {
			caught := 0
			for n := range stacks {
				b, want := next(n, first+1000*uint64(i+1)), Mistake{}
				if n < stacks/2 {
					b.shifted(1.5)
				} else {
					want = b.blunder(n - stacks/2)
				}
				scans := b.scans()
				r, d := must(Compare(t.Context(), model, scans, b.options())), must(Diagnose(t.Context(), model, scans, b.options()))
				named := names(d, want)
				if want.Kind == "" {
					lateral, axial := b.errors(d)
					named = lateral < 0.15 && len(d.Mistakes) == 0 && len(d.Advice) > 0
					t.Logf("off by %.3f mm sideways and %.3f mm in the gaps", lateral, axial)
				}
				t.Logf("%v: %s at %.2f, named %t; %q %v", want, r.Verdict, r.Distance, named, d.Advice, d.FitTable())
				caught += count(r.Verdict == Fail && named)
			}
			atLeast(t, "bad stacks that fail and are named", caught, stacks, 1)
		})
	}
}
