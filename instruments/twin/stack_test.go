package twin

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/design"
)

func TestBuild(t *testing.T) {
	model, err := design.LoadModel("imager-bench-reference")
	if err != nil {
		t.Fatal(err)
	}
	original := mat.DenseCopyOf(model.ThicknessMM[1])
	build := func(s Stack) Truth {
		s.Layers = design.Thin // whose heights have no error of their own
		truth, err := s.Build(model, 5)
		if err == nil {
			_, err = design.NewSimulator(truth.Model, truth.Setup)
		}
		if err != nil {
			t.Fatal(err)
		}
		return truth
	}
	near := func(what string, got, want float64) {
		if math.Abs(got-want) > 1e-9 {
			t.Errorf("%s is %g, want %g", what, got, want)
		}
	}
	near("a flipped feature", build(Stack{FlippedLayer: 2}).Model.ThicknessMM[1].At(10, 30), original.At(10, 69))
	near("a turned feature", build(Stack{TurnedLayer: 2}).Model.ThicknessMM[1].At(30, 89), original.At(10, 30))
	near("a swapped feature", build(Stack{SwappedLayers: []int{2, 3}}).Model.ThicknessMM[2].At(10, 30), original.At(10, 30))

	drawn := build(Stack{Tolerance: 1}).Setup
	stated := build(Stack{Tolerance: 1, Misalignment: design.Misalignment{ShiftXMM: []float64{0, 1.5, 0}}}).Setup
	worst := max(slices.Max(drawn.ShiftXMM), -slices.Min(drawn.ShiftXMM))
	if worst == 0 || worst > 0.48 || stated.ShiftXMM[1] != 1.5 || !slices.Equal(stated.ShiftYMM, drawn.ShiftYMM) {
		t.Errorf("drew %+v; with stated shifts, %+v", drawn.Misalignment, stated.Misalignment)
	}
	missing := build(Stack{Tolerance: 1, MissingLayer: 2})
	near("the joined gap", missing.Model.Design.GapsMM[1]+missing.Setup.GapErrorMM[1], 40+drawn.GapErrorMM[1]+drawn.GapErrorMM[2])

	var roughness mat.Dense
	roughness.Sub(build(Stack{RoughnessMM: 0.03}).Model.ThicknessMM[1], original)
	if rms := stat.StdDev(roughness.RawMatrix().Data, nil); math.Abs(rms-0.03) > 0.001 {
		t.Errorf("the roughness is %g mm", rms)
	}
	if !mat.Equal(model.ThicknessMM[1], original) || len(model.ThicknessMM) != 3 || model.Design.GapsMM[1] != 20 {
		t.Error("the model itself has changed")
	}
	if _, err := (Stack{FlippedLayer: 4}).Build(model, 1); err == nil || !strings.Contains(err.Error(), "layers 1 to 3") {
		t.Errorf("layer 4 gave %v", err)
	}
}

func TestTheTruthIsSolidButNotTheFitsModel(t *testing.T) {
	model, err := design.LoadModel("imager-bench-reference")
	if err != nil {
		t.Fatal(err)
	}
	truth, err := Stack{FlippedLayer: 1, SwappedLayers: []int{1, 3}, MissingLayer: 2, Extinction: 0.05}.Build(model, 1)
	if err != nil {
		t.Fatal(err)
	}
	cells, layerSlices := model.Design.SolidResolution()
	if l := truth.Model.Design.Layers; l.Model != design.Solid || l.Cells <= cells || l.Slices <= layerSlices || l.Extinction != 0.05 {
		t.Errorf("the truth's layers are %+v", l)
	}
	if !slices.Equal(truth.Model.TurnedOver, []int{1}) {
		t.Errorf("the flipped layer stands last of two, but %v are turned over", truth.Model.TurnedOver)
	}
	if _, err := (Stack{Layers: "thick"}).Build(model, 1); err == nil || !strings.Contains(err.Error(), "thick") {
		t.Errorf("an unknown layer model gave %v", err)
	}
}
