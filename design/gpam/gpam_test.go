package gpam

import (
	"image"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestRelevanceMatchesFiniteDifferences(t *testing.T) {
	model := must(design.LoadModel("imager-bench-reference"))
	d, simulator := model.Design, must(design.NewSimulator(model, design.Setup{}))
	object, pixel := must(design.LoadObject("digit:7", d)), image.Rect(7, 4, 8, 5)
	for _, direction := range []design.Direction{design.Forward, design.Backward} {
		m := Explain(simulator, object, direction, Region(d, pixel))
		signal := func(light *design.Field) float64 { return simulator.TraceField(light, direction).Image().At(4, 7) }

		// Scaling one sample by 1 + e changes the signal by 2 Re(e U G), and exactly so in a central difference.
		light := simulator.Light(object, direction).Clone()
		const y, x = 45, 72
		slope := func(e complex128) float64 {
			original := light.At(y, x)
			defer light.Set(y, x, original)
			light.Set(y, x, original*(1+e))
			plus := signal(light)
			light.Set(y, x, original*(1-e))
			return (plus - signal(light)) / 4
		}
		if got, want := m.Input.At(y, x), math.Hypot(slope(1), slope(1i)); want == 0 || math.Abs(got/want-1) > 0.01 {
			t.Errorf("%s relevance: got %v, want %v", direction, got, want)
		}
	}
}

func TestDefectMapPredictsAMisprint(t *testing.T) {
	model := must(design.LoadModel("imager-bench-reference"))
	d, simulator := model.Design, must(design.NewSimulator(model, design.Setup{}))
	object := must(design.LoadObject("digit:7", d))
	m := Explain(simulator, object, design.Forward, object)
	at := floats.MaxIdx(m.Defects[1].RawMatrix().Data)
	want := 0.0
	for _, sign := range []float64{1, -1} {
		layer := mat.DenseCopyOf(model.ThicknessMM[1])
		layer.RawMatrix().Data[at] += sign * DefectWaves * d.WaveMM()
		simulator.SetThickness(1, layer)
		want = max(want, math.Abs(Explain(simulator, object, design.Forward, object).Signal/m.Signal-1))
	}
	if got := mat.Max(m.Defects[1]); math.Abs(got/want-1) > 0.1 { // the rest is of second order
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestStudyHasWorkingControls(t *testing.T) {
	study := must(Evaluate(t.Context(), must(design.LoadModel("classifier-lit")), must(dataset.Load(dataset.Sample, dataset.Test, 0)).First(12)))
	gpam, field, random := study.Methods[0], study.Methods[1], study.Methods[3]
	if !study.Lit || field.Pointing != 1 || math.Abs(random.Gain-1) > 0.1 || random.Accuracy[0] != 1 || gpam.FlipRatio >= random.FlipRatio {
		t.Errorf("%+v", study)
	}
}

func BenchmarkExplain(b *testing.B) {
	model := must(design.LoadModel("classifier"))
	d, simulator := model.Design, must(design.NewSimulator(model, design.Setup{}))
	object, detector := must(design.LoadObject("digit:7", d)), Region(d, d.DetectorPixels()[7])
	for b.Loop() {
		Explain(simulator, object, design.Forward, detector)
	}
}

func TestASolidDefectIsWhatPrintingItDoes(t *testing.T) {
	model := must(design.LoadModel("imager-print"))
	d, simulator := model.Design, must(design.NewSimulator(model, design.Setup{}))
	object := must(design.LoadObject("digit:7", d))
	m := Explain(simulator, object, design.Forward, Region(d, image.Rect(7, 4, 8, 5)))
	worst := floats.MaxIdx(m.Defects[1].RawMatrix().Data)
	signal := func(errorMM float64) float64 {
		heights := mat.DenseCopyOf(model.ThicknessMM[1])
		heights.RawMatrix().Data[worst] += errorMM
		simulator.SetThickness(1, heights)
		return simulator.Run(object, design.Forward).Image().At(4, 7)
	}
	errorMM := DefectWaves * d.WaveMM()
	if got, want := mat.Max(m.Defects[1]), math.Abs(signal(errorMM)-signal(-errorMM))/2/m.Signal; math.Abs(got/want-1) > 0.3 {
		t.Errorf("got %.3g, want %.3g", got, want)
	}
}
