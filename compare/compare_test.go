package compare

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
)

func smallBench(t *testing.T, seed uint64) *bench { return thinBench(t, smallModel(), seed) }

// thinBench scans two digits, and quickly judges them in a small envelope. Its layers are thin, so the fit's model is exact.
func thinBench(t *testing.T, model *design.Model, seed uint64) *bench {
	b := newBench(t, model, design.Thin, seed, aperture)
	b.digits = []int{2, 5}
	return b
}

// slow skips what takes minutes under the race detector; the tests of the cache and the adjoint still run there.
func slow(t *testing.T) {
	if testing.Short() {
		t.Skip("skipped by -short")
	}
}

func quickly(t *testing.T, model *design.Model, scans []Scan) *Result {
	t.Helper()
	slow(t)
	r, err := Compare(t.Context(), model, scans, Options{Layers: design.Thin, Stacks: 150, CacheDir: cacheDir})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := json.Marshal(r); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAFlawlessStackScoresLikeItsSimulation(t *testing.T) {
	b := thinBench(t, referenceModel(), 1)
	b.stack.Misalignment = design.Aligned(b.model.Design)
	scans := b.scans()
	r := quickly(t, b.model, scans)
	for _, image := range r.Images {
		if image.PCCSimulation < 0.995 || image.SSIMSimulation < 0.98 || (image.PCCObject > 0.9) != (image.Direction == design.Forward) {
			t.Errorf("%s: PCC %.3f and SSIM %.3f with the simulation, PCC %.3f with the object", image.Scan, image.PCCSimulation, image.SSIMSimulation, image.PCCObject)
		}
	}
	// The truth here passes through no probe, raster or resampling.
	simulator, powers := must(design.NewSimulator(b.model, design.Setup{})), map[design.Direction]float64{}
	for _, s := range scans {
		powers[s.Direction] += mat.Sum(simulator.Run(s.Object, s.Direction).Image())
	}
	if want := powers[design.Forward] / powers[design.Backward]; r.Verdict != Pass || math.Abs(*r.Suppression/want-1) > 0.02 {
		t.Errorf("got %s with a ratio of %.2f, want pass with %.2f", r.Verdict, *r.Suppression, want)
	}
}

func TestVerdicts(t *testing.T) {
	scale := func(scan int, factor float64, own string) func([]Scan) {
		return func(scans []Scan) {
			scans[scan].Power.Scale(factor, scans[scan].Power)
			scans[scan].Scale = own
		}
	}
	for name, c := range map[string]struct {
		change func(*bench)
		reason string // empty for a pass
	}{
		"good":               {func(*bench) {}, ""},
		"realistic":          {func(b *bench) { b.realistic() }, ""},
		"shifted":            {func(b *bench) { b.shifted(1.5) }, "images are unlike"},
		"flipped":            {func(b *bench) { b.blunder(0) }, "images are unlike"},
		"one image mirrored": {func(b *bench) { b.tamper = func(s []Scan) { s[2].Power = wrongOrientations[0].apply(s[2].Power) } }, "image of digit:5 forward"},
		"knob not turned":    {func(b *bench) { b.tamper = scale(1, 10, "") }, "most of all digit:2 backward"},
		"a scale of its own": {func(b *bench) { b.tamper = scale(1, 10, "own") }, ""},
	} {
		b := smallBench(t, 2)
		c.change(b)
		if r := quickly(t, b.model, b.scans()); (r.Verdict == Pass) != (c.reason == "") || !strings.Contains(r.Reason, c.reason) {
			t.Errorf("%s: got %s at %.2f: %s", name, r.Verdict, r.Distance, r.Reason)
		}
	}
}

func TestOneImageIsJudged(t *testing.T) {
	b := smallBench(t, 3)
	if r := quickly(t, b.model, b.scans()[:1]); r.Verdict != Pass || r.Suppression != nil {
		t.Errorf("a good stack: got %s, and the ratio %v", r.Verdict, r.Suppression)
	}
	featureless := b.scans()[1:2]
	featureless[0].Power.Apply(func(y, x int, _ float64) float64 { return 1 + 0.05*math.Sin(float64(y*y+x*x)) }, featureless[0].Power)
	if r := quickly(t, b.model, featureless); r.Verdict != Fail {
		t.Errorf("a featureless backward image passed at %.2f", r.Distance)
	}
	b.stack.ShiftXMM[1] = 2
	if r := quickly(t, b.model, b.scans()[:1]); r.Verdict != Fail {
		t.Errorf("a shifted layer passed at %.2f", r.Distance)
	}
}

func TestAModelWithoutVaccinationHasATolerance(t *testing.T) {
	b := smallBench(t, 4)
	b.model.Design.Vaccination, b.stack.Misalignment = design.Vaccination{}, design.Aligned(b.model.Design)
	for shift, want := range map[float64]string{0.05: Pass, 0.7: Fail} {
		b.stack.ShiftXMM[1] = shift
		if r := quickly(t, b.model, b.scans()[:1]); r.Verdict != want {
			t.Errorf("%g mm out: got %s at %.2f", shift, r.Verdict, r.Distance)
		}
	}
}

func TestTheFloorGivesABound(t *testing.T) {
	b := smallBench(t, 5)
	scans := b.scans()[:2]
	bury := func(s *Scan, floor float64) {
		s.Power.Zero()
		s.AtFloor, s.FloorPower = true, floor
	}
	bury(&scans[1], 2e-3)
	if r := quickly(t, b.model, scans); r.Verdict != Pass || r.Ratios[0].Bound != "lower" || *r.Suppression > 10 {
		t.Errorf("backward at the floor: got %s and %v", r.Verdict, r.Ratios)
	}
	scans = b.scans()[:2]
	bury(&scans[0], 1e-5)
	if quickly(t, b.model, scans).Verdict != Fail {
		t.Error("a dark forward image passed")
	}
	scans = b.scans()
	bury(&scans[0], 2e-3)
	bury(&scans[3], 2e-3)
	if r := quickly(t, b.model, scans); r.Ratios[0].Bound != "unknown" {
		t.Errorf("a scan at the floor in each direction: got %v", r.Ratios)
	}
}

func TestMissingPointsAndPartOfTheField(t *testing.T) {
	b := smallBench(t, 6)
	scan := b.scans()[0]
	scan.YMM, scan.Power = scan.YMM[:14], mat.DenseCopyOf(scan.Power.Slice(0, 14, 0, 19))
	for i := 0; i < 14*19; i += 11 {
		metric.Pixels(scan.Power)[i] = math.NaN()
	}
	if r := quickly(t, b.model, []Scan{scan}); r.Verdict != Pass || !math.IsNaN(r.Images[0].Measured.At(9, 4)) {
		t.Errorf("got %s at %.2f", r.Verdict, r.Distance)
	}
}

func TestAFarPointDoesNotWidenTheSimulation(t *testing.T) {
	axis := append([]float64{-400}, floats.Span(make([]float64, 37), -17, 19)...)
	if kept := within(axis, 18); axis[kept[0]] != -17 || axis[kept[len(kept)-1]] != 18 {
		t.Errorf("kept %v", kept)
	}
}

func TestTolerancesAreChecked(t *testing.T) {
	for _, name := range []string{"imager-bench-reference", "classifier"} {
		for _, mm := range []float64{-1, math.NaN(), 1e9} {
			_, err := Compare(t.Context(), must(design.LoadModel(name)), smallBench(t, 7).scans(), Options{Tolerance: design.Vaccination{LateralMM: mm}})
			if err == nil || !strings.Contains(err.Error(), "tolerances must be") {
				t.Errorf("%s with %g mm: got %v", name, mm, err)
			}
		}
	}
}

func TestUnusableScansAreRefused(t *testing.T) {
	b := smallBench(t, 7)
	for want, spoil := range map[string]func(*Scan){
		"cover only":     func(s *Scan) { s.XMM = floats.Span(make([]float64, 19), 16, 35) },
		"only 0%":        func(s *Scan) { s.XMM = floats.Span(make([]float64, 19), 132, 151) },
		"check its size": func(s *Scan) { s.Probe = design.Probe{Kind: design.ProbeMode, SizeMM: 90} },
		"holds no power": func(s *Scan) { s.Power.Zero() },
		"too few":        func(s *Scan) { s.XMM, s.Power = []float64{-9, 9}, mat.NewDense(19, 2, nil) },
		"opaque":         func(s *Scan) { s.Object.Zero() },
		"every scan":     func(s *Scan) { s.AtFloor = true },
		"direction":      func(s *Scan) { s.Direction = "" },
		"wavelength":     func(s *Scan) { s.WavelengthMM = 100 },
	} {
		scans := b.scans()[:1]
		spoil(&scans[0])
		if _, err := Compare(t.Context(), b.model, scans, b.options()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Compare(cancelled, b.model, b.scans(), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: got %v", err)
	}
}

func TestTheCacheChangesNothing(t *testing.T) {
	b, o := smallBench(t, 8), Options{Layers: design.Thin, Stacks: 100, CacheDir: t.TempDir()}
	scans := b.scans()[:1]
	want := must(Compare(t.Context(), b.model, scans, o)).Distance
	files := must(filepath.Glob(filepath.Join(o.CacheDir, "*.npz")))
	if len(files) != 1 {
		t.Fatalf("the cache holds %v", files)
	}
	written := must(os.Stat(files[0]))
	cached := must(Compare(t.Context(), b.model, scans, o)).Distance
	if !os.SameFile(written, must(os.Stat(files[0]))) {
		t.Error("the envelope was made again")
	}
	larger := o
	larger.Stacks = 110
	must(Compare(t.Context(), b.model, scans, larger))
	if got := must(Compare(t.Context(), b.model, scans, o)).Distance; got != want {
		t.Errorf("the first stacks of a larger envelope give %v, want %v", got, want)
	}
	damaged := must(os.ReadFile(files[0]))
	damaged[len(damaged)/2]++
	if err := os.WriteFile(files[0], damaged, 0o666); err != nil {
		t.Fatal(err)
	}
	if got := []float64{cached, must(Compare(t.Context(), b.model, scans, o)).Distance}; !slices.Equal(got, []float64{want, want}) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestReportKeepsNamesAsText(t *testing.T) {
	b, dir := smallBench(t, 9), t.ArtifactDir()
	scans := b.scans()[:1]
	scans[0].Name, scans[0].ObjectName = "<script>", "<img src=x>"
	report := Report{Model: "<script>", Sample: "<script>", Design: b.model.Design, Result: quickly(t, b.model, scans),
		Diagnosis: must(Diagnose(t.Context(), b.model, scans, b.options()))}
	if err := report.Save(dir); err != nil {
		t.Fatal(err)
	}
	page := string(must(os.ReadFile(filepath.Join(dir, ReportFile))))
	if strings.Contains(page, "<script") || strings.Contains(page, "<img") || strings.Contains(page, `href="http`) || strings.Count(page, "<svg") < 7 {
		t.Error("the page has live markup, outside links or too few figures")
	}
}

func TestEfficiencyIsJudged(t *testing.T) {
	scaled := func(factor float64) func(*bench) {
		return func(b *bench) {
			b.tamper = func(scans []Scan) {
				for _, s := range scans {
					s.Power.Scale(factor, s.Power)
				}
			}
		}
	}
	for name, c := range map[string]struct {
		change         func(*bench)
		factor         float64 // of the predicted efficiency
		reason, advice string  // empty for a pass, and for none
	}{
		"as designed":                  {scaled(1), 1, "", ""},
		"attenuator 10 dB too high":    {scaled(0.1), 0.1, "attenuator may be set higher", "the resin is not the cause"},
		"calibrated with the stack in": {scaled(12), 12, "made with the stack in the beam", "calibrate again"},
		"a darker resin":               {func(b *bench) { b.stack.Extinction = 0.065 }, 1 / 5.5, "resin may absorb more", "extinction were 0.06"},
	} {
		b := smallBench(t, 10)
		c.change(b)
		r := quickly(t, b.model, b.scans())
		forward := r.Efficiencies[0]
		if (r.Verdict == Pass) != (c.reason == "") || !strings.Contains(r.Reason, c.reason) || math.Abs(forward.Measured/forward.Predicted/c.factor-1) > 0.3 {
			t.Errorf("%s: got %s: %s. %v", name, r.Verdict, r.Reason, forward)
		}
		if advice := strings.Join(diagnose(t, b, b.scans()).Advice, " "); (advice == "") != (c.advice == "") || !strings.Contains(advice, c.advice) {
			t.Errorf("%s: the advice is %q", name, advice)
		}
	}
	b := smallBench(t, 10)
	b.stack.Misalignment = design.Aligned(b.model.Design)
	scan := b.scans()[:1]
	want := must(design.NewSimulator(b.model, design.Setup{})).Run(scan[0].Object, design.Forward).Efficiency()
	if got := quickly(t, b.model, scan).Efficiencies[0].Measured; math.Abs(got/want-1) > 0.02 {
		t.Errorf("measured an efficiency of %.4f, for a true %.4f", got, want)
	}
}

func TestAPassSaysIfBlockingWasNotJudged(t *testing.T) {
	b := smallBench(t, 2)
	apart := b.scans()[:2]
	apart[1].Power.Scale(30, apart[1].Power)
	apart[0].Absolute, apart[1].Absolute, apart[1].Scale = false, false, "own"
	for why, scans := range map[string][]Scan{"": b.scans()[:2], "share no power scale": apart, "in both directions": b.scans()[:1]} {
		r := quickly(t, b.model, scans)
		if r.Verdict != Pass || (r.Headline() == "PASS") != (why == "") || !strings.Contains(r.BlockingNotJudged, why) || !strings.Contains(r.Reason, why) {
			t.Errorf("want %q, got %s: %s", why, r.Headline(), r.Reason)
		}
	}
}

// The noise is a small part of the forward peak, and as large as the whole backward image.
func TestAdditiveNoiseIsNotBlamedOnTheStack(t *testing.T) {
	for shiftMM, want := range map[float64]string{0: Pass, 1.5: Fail} {
		b := smallBench(t, 2)
		if shiftMM > 0 {
			b.shifted(shiftMM)
		}
		scans, rng := b.scans()[:2], b.random(6)
		deviation := 0.002 * mat.Max(scans[0].Power)
		for _, s := range scans {
			s.Power.Apply(func(_, _ int, p float64) float64 { return p + deviation*rng.NormFloat64() }, s.Power)
		}
		if r := quickly(t, b.model, scans); r.Verdict != want {
			t.Errorf("%g mm out: got %s at %.2f", shiftMM, r.Verdict, r.Distance)
		}
	}
}

func TestAFitFailsAPartThatIsFarOut(t *testing.T) {
	slow(t)
	for shiftMM, want := range map[float64]string{0.45: "", 1.2: "layer 2 off the axis by 1.2 mm"} {
		b := newBench(t, filamentModel(), design.Solid, 20, aperture)
		b.digits, b.stack.ShiftXMM[1], b.stack.ShiftYMM[1] = []int{3}, shiftMM, 0
		var subjects []*subject
		for _, v := range must(newViews(b.model.Design, b.scans())) {
			subjects = append(subjects, &subject{view: v})
		}
		r := Result{Verdict: Pass}
		if err := r.judgeByFit(t.Context(), b.model, subjects, Tolerance(b.model.Design)); err != nil {
			t.Fatal(err)
		}
		if (r.Verdict == Pass) != (want == "") || !strings.Contains(r.Reason, want) {
			t.Errorf("%g mm out: got %s: %s", shiftMM, r.Verdict, r.Reason)
		}
	}
}
