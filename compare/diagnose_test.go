package compare

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/study"
)

func diagnose(t *testing.T, b *bench, scans []Scan) *Diagnosis {
	t.Helper()
	slow(t)
	d, err := Diagnose(t.Context(), b.model, scans, b.options())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := json.Marshal(d); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestAdviceMendsAStack(t *testing.T) {
	b := smallBench(t, 11)
	b.stack.ShiftXMM[1], b.stack.ShiftYMM[1], b.stack.GapErrorMM[2] = -1.2, 0.3, 2.1
	d := diagnose(t, b, b.scans())
	if lateral, axial := b.errors(d); lateral > 0.02 || axial > 0.02 {
		t.Fatalf("off by %g mm sideways and %g mm in gap", lateral, axial)
	}
	want := []string{"Move layer 2 by 1.20 mm to the right (+x) and 0.30 mm up (-y), as seen from plane A.",
		"Move layer 3 together with plane B (the probe, or the object of a backward scan) by 2.10 mm towards plane A."}
	if !slices.Equal(d.Advice, want) {
		t.Errorf("got %q, want %q", d.Advice, want)
	}
	b.follow(d)
	r := quickly(t, b.model, b.scans())
	if got := (r.Images[0].PCCSimulation + r.Images[2].PCCSimulation) / 2; r.Verdict != Pass || math.Abs(got-*d.PCCAfter) > 0.01 {
		t.Errorf("got %s with a PCC of %.3f, want pass with %.3f", r.Verdict, got, *d.PCCAfter)
	}
}

func TestIndexOriginBeamAndPowerWithAPointProbe(t *testing.T) {
	b := thinBench(t, referenceModel(), 12) // whose wider field fixes the curvature
	b.probe, b.stack.Index = point, 1.68
	b.setup = design.Setup{ForwardOrigin: design.Point{XMM: 0.6, YMM: -0.4}, Illumination: design.Illumination{RadiusMM: 800, TiltXDeg: 0.3}}
	scans := b.scans()
	scans[3].Power.Scale(10, scans[3].Power)
	d := diagnose(t, b, scans)
	if !d.Explained {
		t.Fatal(d.Summary)
	}
	got := []float64{*d.Index, d.ForwardOriginMM[0], d.ForwardOriginMM[1], d.BackwardOriginMM[0], *d.CurvaturePerM, d.TiltDeg[0]}
	for i, want := range []float64{1.68, 0.6, -0.4, 0, 1.25, 0.3} {
		if math.Abs(got[i]-want) > 0.02 {
			t.Errorf("entry %d of %v should be %g", i, got, want)
		}
	}
	for _, want := range []string{"index were 1.68", "axis is at x = -0.60 mm, y = +0.40 mm", "5-backward (10 times)"} {
		if !strings.Contains(strings.Join(d.Advice, " "), want) {
			t.Errorf("%q lacks %q", d.Advice, want)
		}
	}
}

// The study covers every kind; these two take the paths for a wrong stack and for a wrong scan.
func TestGrossMistakesAreNamed(t *testing.T) {
	for _, kind := range []int{2, 5} {
		b := smallBench(t, 13)
		if want, d := b.blunder(kind), diagnose(t, b, b.scans()); !names(d, want) {
			t.Errorf("want %v, got %s %v", want, d.Summary, d.Mistakes)
		}
	}
}

func TestAnUnknownCauseGetsNoCorrection(t *testing.T) {
	b := smallBench(t, 14)
	scans, rng := b.scans(), b.random(5)
	scans[2].Power.Apply(func(_, _ int, _ float64) float64 { return rng.ExpFloat64() }, scans[2].Power)
	d := diagnose(t, b, scans)
	if d.Explained || d.ShiftXMM != nil || d.Index != nil || d.Moves != nil || len(d.Advice) > 0 || !strings.Contains(d.Summary, "all but 5-forward") {
		t.Errorf("got %+v", d)
	}
}

func TestTheAdjointIsTheMisfitsSlope(t *testing.T) {
	b := smallBench(t, 15)
	views := must(newViews(b.model.Design, b.scans()[:2]))
	f := newFitter(must(newOptics(b.model, views)), []*target{newTarget(views[0]), views[1].coarse(b.model.Design)}, 0.1)
	s, slope := newState(b.model.Design), newState(b.model.Design)
	s[atCurvature], s[atLayers] = 1e-3, 0.2
	f.cost(s, slope)
	for i := range s {
		above, below, step := slices.Clone(s), slices.Clone(s), 0.004*f.spread[i]
		above[i], below[i] = s[i]+step, s[i]-step
		if want := (f.cost(above, nil) - f.cost(below, nil)) / (2 * step); math.Abs(slope[i]-want) > 0.02*math.Abs(want)+0.003/f.spread[i] {
			t.Errorf("entry %d: got %g, want %g", i, slope[i], want)
		}
	}
}

func TestOrientationsAreNamedAsSeen(t *testing.T) {
	m := mat.NewDense(2, 2, []float64{1, 2, 3, 4})
	want := [][]float64{{2, 1, 4, 3}, {3, 4, 1, 2}, {3, 1, 4, 2}, {4, 3, 2, 1}, {2, 4, 1, 3}, {1, 3, 2, 4}, {4, 2, 3, 1}}
	for i, o := range wrongOrientations {
		turned := o.apply(m)
		if !slices.Equal(turned.RawMatrix().Data, want[i]) || !mat.Equal(o.inverse().apply(turned), m) || o.flips() != strings.HasPrefix(o.name, "flipped") {
			t.Errorf("%s gives %v", o.name, turned.RawMatrix().Data)
		}
	}
}

func TestAScanFindsItsOwnOrigin(t *testing.T) {
	b := smallBench(t, 16)
	b.stack.Misalignment, b.setup.BackwardOrigin = design.Aligned(b.model.Design), design.Point{XMM: -2.1, YMM: 0.7}
	e := explanation{assembly: assembly{model: b.model}, state: newState(b.model.Design)}
	got := must(e.ownOrigin(must(newView(b.model.Design, b.scans()[1]))))
	if want := b.setup.BackwardOrigin; math.Hypot(got.XMM-want.XMM, got.YMM-want.YMM) > 0.02 {
		t.Errorf("got %v, want %v", got, want)
	}
}

// The stack's errors partly cancel: it is shifted as a whole, with only one layer beyond the tolerance.
func TestAdviceNeverPredictsALowerScore(t *testing.T) {
	b := smallBench(t, 17)
	b.stack.Misalignment = design.Aligned(b.model.Design)
	b.stack.ShiftXMM = []float64{0.45, 0.58, 0.45}
	d := diagnose(t, b, b.scans())
	if len(d.Advice) != 3 || *d.PCCAfter <= *d.PCCNow {
		t.Errorf("the PCC is to go from %.3f to %.3f by %q", *d.PCCNow, *d.PCCAfter, d.Advice)
	}
}

func TestSolidLayersShowWhichWayTheyFace(t *testing.T) {
	b := newBench(t, smallModel(), design.Solid, 18, aperture)
	b.digits, b.stack.FlippedLayer = []int{2}, 2
	if d := diagnose(t, b, b.scans()); len(d.Mistakes) != 1 || d.Mistakes[0].Text != "Layer 2 is flipped left to right; turn it back." {
		t.Errorf("turned over: got %s %v", d.Summary, d.Mistakes)
	}
	designed := *b.model
	b.model.ThicknessMM, b.stack.FlippedLayer = slices.Clone(b.model.ThicknessMM), 0
	b.model.ThicknessMM[1] = wrongOrientations[0].apply(b.model.ThicknessMM[1])
	scans := b.scans()
	b.model = &designed
	if d := diagnose(t, b, scans); len(d.Mistakes) != 1 || !strings.Contains(d.Mistakes[0].Text, "mirror image") {
		t.Errorf("printed mirrored: got %s %v", d.Summary, d.Mistakes)
	}
}

// The truth is Maxwell's equations. Solving them takes long, so the scans are stored.
// With THZLAB_STUDY=1 they are solved anew, and -artifacts then keeps the file for testdata.
func TestACrossedPolarizationIsNamed(t *testing.T) {
	b := newBench(t, smallModel(), study.Size(design.Solid, design.FullWave), 19, aperture)
	b.digits, b.model.Design.Polarization = []int{5}, design.AlongY
	scans := b.scans()
	if study.Full() {
		archive := ndarray.Archive{Arrays: map[string]ndarray.Array{"power": ndarray.Stack([]*mat.Dense{scans[0].Power, scans[1].Power})}}
		if err := safefile.Create(filepath.Join(t.ArtifactDir(), "crossed.npz"), archive.Write); err != nil {
			t.Fatal(err)
		}
	} else {
		stored := must(must(ndarray.DecodeNPZ(must(os.ReadFile("testdata/crossed.npz")))).Arrays["power"].Planes())
		scans[0].Power, scans[1].Power = stored[0], stored[1]
	}
	b.model.Design.Polarization = design.AlongX
	if d := diagnose(t, b, scans); !names(d, Mistake{Kind: WrongPolarization}) {
		t.Errorf("got %s %v %v", d.Summary, d.Mistakes, d.FitTable())
	}
}

// The shapes of a well blocked stack's images give a poor extinction, which must neither be reported nor be blamed on the attenuator.
func TestAGoodResinIsNotDoubted(t *testing.T) {
	b := newBench(t, must(design.LoadModel("imager-print")), design.Solid, 21, aperture)
	b.digits = []int{2}
	for _, absolute := range []bool{true, false} {
		scans := b.scans()
		scans[0].Absolute, scans[1].Absolute = absolute, absolute
		if d := diagnose(t, b, scans); len(d.Advice) > 0 || math.Abs(*d.Extinction-b.model.Design.Layers.Extinction) > 0.006 {
			t.Errorf("absolute %t: an extinction of %.3f, and %q", absolute, *d.Extinction, d.Advice)
		}
	}
}
