package compare

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/tasks"
	"github.com/thzlab/thzlab/design/train"
)

func TestAdviceNamesPartsAndNoMoveOfZero(t *testing.T) {
	d := referenceModel().Design
	for _, c := range []struct {
		gaps, moves []float64
		want        []string
	}{
		{[]float64{0, 2, 0, -1.98}, []float64{0, -2, 0, 2}, []string{"Move layers 2 and 3 by 2.00 mm towards plane A."}},
		{[]float64{-2, 0.1, 0, 2}, []float64{2, 0, 0, -2}, []string{"Move layers 1 to 3 by 2.00 mm away from plane A."}},
		{[]float64{2, -5, 3, 0}, []float64{-2, 5, -3, 0}, []string{"Move layer 1 by 2.00 mm towards plane A.", "Move layer 2 by 3.00 mm away from plane A."}},
	} {
		r := &Diagnosis{Estimate: Estimate{Misalignment: design.Aligned(d)}, Uncertainty: &Estimate{Misalignment: design.Aligned(d)}}
		r.ShiftXMM[0], r.ShiftYMM[0], r.GapErrorMM = 1.3, 0.003, c.gaps
		r.adviseMoves(d, Tolerance(d))
		want := append([]string{"Move layer 1 by 1.30 mm to the left (-x), as seen from plane A."}, c.want...)
		if !slices.Equal(r.Advice, want) || !slices.Equal(r.Moves.GapErrorMM, c.moves) || r.Moves.ShiftYMM[0] != 0 {
			t.Errorf("got %q and %v, want %q and %v", r.Advice, r.Moves, want, c.moves)
		}
	}
}

// truth is the stack with the twin's own errors, which no fit has seen.
func (b *bench) truth() *design.Model {
	made := must(b.stack.Build(b.model, b.seed))
	l := made.Model.Design.Layers
	made.Model.Design = made.Model.Design.Built(made.Setup.Misalignment, l.Index, l.Extinction)
	return made.Model
}

func TestOneReprintedLayerMendsAStack(t *testing.T) {
	slow(t)
	small := must(design.Parse("small", []byte(`
		wavelength_mm = 0.75
		sampling_mm = 0.36
		gaps_mm = [10, 10, 10]
		layers = {model = "thin", count = 2, features = 56, feature_mm = 0.36, index = 1.72, extinction = 0.03, base_mm = 0.5, relief_mm = 1.04}
		input = {pixels = 8, pixel_mm = 1.8, threshold = 0.3}
		output = {pixels = 8, pixel_mm = 1.8}
		vaccination = {lateral_mm = 0.1, axial_mm = 0.25}
		training = {samples = 1600, shift_pixels = 1}`)))
	digits := must(dataset.Load(dataset.Sample, dataset.Train, 0))
	b := newBench(t, must(train.Run(t.Context(), train.Options{Design: small, Data: digits})).Model, design.Thin, 3, aperture)
	b.digits, b.stack.ShiftXMM[1], b.stack.GapErrorMM[1], b.stack.Index = []int{2, 5}, 1.3, 2, 1.69
	truth := func() float64 { return *must(tasks.Briefly(t.Context(), b.truth())).PCC }
	aligned, scans, path := *must(tasks.Briefly(t.Context(), b.model)).PCC, b.scans(), filepath.Join(t.TempDir(), "built.npz")
	d := diagnose(t, b, scans)
	if err := d.SaveAsBuilt(t.Context(), path); err != nil {
		t.Fatal(err)
	}
	built, w := must(design.LoadModel(path)), d.WaysOut
	if before, after := quickly(t, b.model, scans), quickly(t, built, scans); before.Verdict != Fail || after.Verdict != Pass {
		t.Errorf("the scans %s against the design and %s against the as-built model", before.Verdict, after.Verdict)
	}
	if now := truth(); math.Abs(*w.Now.PCC-now) > 0.01 || now > aligned-0.1 || *w.Moved.PCC < aligned-0.03 {
		t.Errorf("the stack has %.3f and the design %.3f; got %v now and %v once moved", now, aligned, w.Now, w.Moved)
	}
	report := Report{Design: b.model.Design, Result: quickly(t, b.model, scans), Diagnosis: d}
	if f := report.findings(); !slices.Equal(f.Steps, d.Advice) || len(f.Choices) != 3 {
		t.Errorf("the report has the steps %q, and the choices %q", f.Steps, f.Choices)
	}
	o := train.From(built)
	o.Data, o.OnlyLayers = digits, []int{w.Layer}
	b.model = must(train.Run(t.Context(), o)).Model
	if other := 2 - w.Layer; !mat.Equal(b.model.ThicknessMM[other], built.ThicknessMM[other]) {
		t.Error("a frozen layer has changed")
	}
	if got, r := truth(), quickly(t, b.model, b.scans()); r.Verdict != Pass || got < aligned-0.03 || got < *w.Reprinted.PCC-0.02 {
		t.Errorf("got %s and a PCC of %.3f; the design has %.3f, and the trial gave %v", r.Verdict, got, aligned, w.Reprinted)
	}
	if d.SaveAsBuilt(t.Context(), path) == nil {
		t.Error("the as-built model was overwritten")
	}
	d.Mistakes = []Mistake{{Kind: LayerMissing, Layers: []int{1}}}
	if _, err := d.AsBuilt(); err == nil {
		t.Error("a stack that lacks a layer was given all of them")
	}
}
