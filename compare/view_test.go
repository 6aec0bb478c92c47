package compare

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
)

// lens is a thin Fresnel lens, 16 mm wide, that has its focus 20 mm away, on the output plane.
func lens(t *testing.T) *design.Model {
	d := must(design.Parse("lens", []byte(`
		task = "mapping"
		wavelength_mm = 0.75
		sampling_mm = 0.25
		gaps_mm = [2, 20]
		layers = {model = "thin", count = 1, features = 64, feature_mm = 0.25, index = 1.75, base_mm = 0.5, relief_mm = 1}
		input = {pixels = 8, pixel_mm = 2}
		output = {pixels = 64, pixel_mm = 0.25}
		cases = [{object = "none", target = "spot:0,0,1"}]`)))
	if err := d.ReadCases(""); err != nil {
		t.Fatal(err)
	}
	heights := mat.NewDense(64, 64, nil)
	heights.Apply(func(y, x int, _ float64) float64 {
		waves := (math.Hypot(20, 0.25*math.Hypot(float64(x)-31.5, float64(y)-31.5)) - 20) / 0.75
		return 1.5 - math.Mod(waves, 1)
	}, heights)
	return &design.Model{Design: d, ThicknessMM: []*mat.Dense{heights}}
}

func TestAFocalSpotIsJudged(t *testing.T) {
	model := lens(t)
	spot := func(points int, truth design.Setup) []Scan {
		b, axis := bench{t: t}, floats.Span(make([]float64, points), -2, 2)
		s := Scan{Name: "spot", Object: must(design.LoadObject(design.NoObject, model.Design)), Direction: design.Forward, XMM: axis, YMM: axis, Absolute: true}
		s.Power = b.read(model, truth, s)
		rng := b.random(0)
		s.Power.Apply(func(_, _ int, p float64) float64 { return p * (1 + 0.05*rng.NormFloat64()) }, s.Power)
		return []Scan{s}
	}
	for _, points := range []int{5, 17, 41} {
		good := quickly(t, model, spot(points, design.Setup{}))
		if image := good.Images[0]; good.Headline() != "PASS FOR THE SCANNED PART" || image.PCCSimulation < 0.99 || image.PCCObject < 0.9 ||
			math.Abs(good.Efficiencies[0].Measured/good.Efficiencies[0].Predicted-1) > 0.3 {
			t.Errorf("%d points a side: got %s: %s, %+v", points, good.Headline(), good.Reason, good.Table())
		}
		for name, m := range map[string]design.Misalignment{"0.8 mm aside": {ShiftXMM: []float64{0.8}}, "4 mm out of focus": {GapErrorMM: []float64{0, 4}}} {
			if r := quickly(t, model, spot(points, design.Setup{Misalignment: m})); r.Verdict != Fail {
				t.Errorf("%d points a side: a lens %s passed at %.2f", points, name, r.Distance)
			}
		}
	}
	if _, err := Compare(t.Context(), model, spot(4, design.Setup{}), Options{}); err == nil || !strings.Contains(err.Error(), "at least 5 x 5") {
		t.Errorf("16 points gave %v", err)
	}
	if _, err := Diagnose(t.Context(), model, spot(17, design.Setup{}), Options{}); err == nil || !strings.Contains(err.Error(), "whole field of view") {
		t.Errorf("a diagnosis gave %v", err)
	}
}

// scansAt has the probe further from the stack, by lengthening the hidden stack's gap and not by any z.
func (b *bench) scansAt(zMM float64) (scans []Scan) {
	gaps := b.stack.GapErrorMM
	defer func() { b.stack.GapErrorMM = gaps }()
	for direction, gap := range []int{len(gaps) - 1, 0} {
		b.stack.GapErrorMM = slices.Clone(gaps)
		b.stack.GapErrorMM[gap] += zMM
		s := b.scans()[direction]
		s.ZMM = zMM
		scans = append(scans, s)
	}
	return scans
}

func TestAScanIsJudgedAndDiagnosedAtItsDistance(t *testing.T) {
	b := smallBench(t, 22)
	scans := slices.Concat(b.scansAt(8), b.scansAt(-5)[:1])
	if r := quickly(t, b.model, scans); r.Verdict != Pass || r.Images[0].ZMM != 8 {
		t.Errorf("got %s at %.2f", r.Verdict, r.Distance)
	}
	d := diagnose(t, b, scans)
	if lateral, axial := b.errors(d); lateral > 0.02 || axial > 0.05 || len(d.Advice) > 0 {
		t.Errorf("off by %g mm sideways and %g mm in gap, with the advice %q", lateral, axial, d.Advice)
	}
	if scans[0].ZMM = 0; quickly(t, b.model, scans[:1]).Verdict != Fail {
		t.Error("a scan 8 mm out of its plane passed")
	}
	scans[0].ZMM = -100
	if _, err := Compare(t.Context(), b.model, scans, b.options()); err == nil || !strings.Contains(err.Error(), "inside the stack") {
		t.Errorf("got %v", err)
	}
}

func TestSimulateGivesWhatTheProbeWouldRead(t *testing.T) {
	b := smallBench(t, 23)
	b.stack.Misalignment = design.Aligned(b.model.Design)
	for _, s := range b.scansAt(3) {
		s.XMM = append(s.XMM, 500)
		got := must(Simulate(t.Context(), b.model, s))[0]
		rows, columns := s.Power.Dims()
		inside := mat.DenseCopyOf(got.Slice(0, rows, 0, columns))
		pcc, share := metric.PCC(metric.Pixels(inside), metric.Pixels(s.Power)), mat.Sum(inside)/mat.Sum(s.Power)
		if pcc < 0.99 || math.Abs(share-1) > 0.02 || !math.IsNaN(got.At(0, columns)) {
			t.Errorf("%s: PCC %.3f, %g of the power, and %g far outside", s.Direction, pcc, share, got.At(0, columns))
		}
	}
}
