package train

import (
	"context"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
)

func asBuilt(t *testing.T) *design.Model {
	m := must(Run(t.Context(), options("training.samples=160", "vaccination.lateral_mm=1"))).Model
	errs := design.Aligned(m.Design)
	errs.ShiftXMM[0], errs.GapErrorMM[2] = 0.6, 1
	m.Design = m.Design.Built(errs, 1.7, 0.01)
	return m
}

func TestAModelGoesOnFromItsLayers(t *testing.T) {
	start, folder := asBuilt(t), t.TempDir()
	job := Job{Design: filepath.Join(folder, "built.npz"), Data: dataset.Sample, Out: filepath.Join(folder, "new.npz"),
		OnlyLayers: []int{2}, Changes: []string{"training.rate=1e-5"}}
	if err := start.Save(job.Design); err != nil {
		t.Fatal(err)
	}
	must(job.Run(t.Context()))
	got := must(design.LoadModel(job.Out))
	for i, layer := range got.ThicknessMM {
		if mat.Equal(layer, start.ThicknessMM[i]) == (i == 1) || !mat.EqualApprox(layer, start.ThicknessMM[i], 1e-3) {
			t.Errorf("layer %d: only layer 2 should change, and by little", i+1)
		}
	}
	if d := got.Design; d.AsBuilt.ShiftXMM[0] != 0.6 || d.GapsMM[2] != 5 || d.Layers.Index != 1.7 || d.Drawn().GapsMM[2] != 4 || d.Drawn().Layers.Index != 1.72 {
		t.Errorf("the geometry or the material is lost: %+v", d)
	}
	job.Out, job.OnlyLayers = job.Out+"2", []int{4}
	if _, err := job.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "no layer 4") {
		t.Errorf("got %v", err)
	}
}

func TestFrozenLayersSurviveACheckpoint(t *testing.T) {
	o := From(asBuilt(t))
	o.Data, o.OnlyLayers = options().Data, []int{3}
	want := must(Run(t.Context(), o)).Model
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	o.Checkpoint, o.Progress = filepath.Join(t.TempDir(), "checkpoint"), func(int) { stop() }
	if _, err := Run(ctx, o); err == nil {
		t.Fatal("training did not stop")
	}
	other := o
	other.OnlyLayers = []int{1}
	if _, err := Run(t.Context(), other); err == nil {
		t.Error("the checkpoint of another layer was taken")
	}
	if got := must(Run(t.Context(), o)).Model; !slices.EqualFunc(got.ThicknessMM, want.ThicknessMM, func(a, b *mat.Dense) bool { return mat.Equal(a, b) }) {
		t.Error("the resumed training ends elsewhere")
	}
}

func TestOnlyTheNewPartIsRefitted(t *testing.T) {
	o := From(asBuilt(t))
	o.Data, o.OnlyLayers = options().Data, []int{2}
	w := started(t, o).workers[0]
	for range 50 {
		w.drawErrors()
		e := w.errors
		others := []float64{e.ShiftXMM[0], e.ShiftXMM[2], e.ShiftYMM[0], e.ShiftYMM[2], e.GapErrorMM[0], e.GapErrorMM[3], e.GapErrorMM[1] + e.GapErrorMM[2]}
		if floats.Norm(others, 1) != 0 || e.ShiftXMM[1] == 0 || e.GapErrorMM[1] == 0 || math.Abs(e.ShiftXMM[1]) > 0.1 || math.Abs(e.GapErrorMM[1]) > 0.25 {
			t.Fatalf("got %+v", e)
		}
	}
}
