package main

import (
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/task"
	"github.com/thzlab/thzlab/design/train"
)

// focus sends the bare beam into one output pixel.
type focus struct{ beam, slope *mat.Dense }

const focusRow, focusColumn = 1, 4

func newFocus(d design.Design, _ *dataset.Set) (task.Objective, error) {
	f := focus{mat.NewDense(d.Input.Pixels, d.Input.Pixels, nil), mat.NewDense(d.Output.Pixels, d.Output.Pixels, nil)}
	f.beam.Apply(func(int, int, float64) float64 { return 1 }, f.beam)
	return f, nil
}

func (f focus) Draw(group task.Group, count int) {
	for range count {
		group.Add(task.Sample{Object: f.beam, Direction: design.Forward})
	}
}

// Loss is the share of the light that misses the pixel.
func (f focus) Loss(_ task.Sample, r task.Result) (float64, *mat.Dense) {
	f.slope.Set(focusRow, focusColumn, -r.EfficiencyPerLevel)
	return 1 - r.Image.At(focusRow, focusColumn)*r.EfficiencyPerLevel, f.slope
}

// A program trains with its own objects and loss.
func TestOwnLoss(t *testing.T) {
	d, err := design.Parse("lens", []byte(`
wavelength_mm = 0.75
sampling_mm = 0.3
gaps_mm = [2, 6]
layers = {count = 1, features = 32, feature_mm = 0.3, index = 1.72, base_mm = 0.5, relief_mm = 1.04}
input = {pixels = 6, pixel_mm = 1.2}
output = {pixels = 6, pixel_mm = 1.2}
training = {samples = 100, batch = 1}
`))
	if err != nil {
		t.Fatal(err)
	}
	result, err := train.Run(t.Context(), train.Options{Design: d, NewObjective: newFocus})
	if err != nil {
		t.Fatal(err)
	}
	first, last := 1-result.Loss[0], 1-result.Loss[len(result.Loss)-1]
	if first > 0.1 || last < 0.5 {
		t.Errorf("the pixel gets %.2f of the light at first and %.2f at last; want under a tenth, and then over half", first, last)
	}
}
