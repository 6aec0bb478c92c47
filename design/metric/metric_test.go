package metric

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"
)

func square(v float64) float64 { return v * v }

func pair() (target, image *mat.Dense) {
	target, image = mat.NewDense(15, 18, nil), mat.NewDense(15, 18, nil)
	for k := range 15 * 18 {
		value := square(math.Sin(0.37 * float64(k)))
		Pixels(target)[k], Pixels(image)[k] = value, 0.8*value+0.3*square(math.Cos(1.1*float64(k)))
	}
	return target, image
}

func TestAgainstNumPyAndScikitImage(t *testing.T) {
	target, image := pair()
	for name, c := range map[string]struct{ got, want float64 }{
		"corrcoef":                {PCC(Pixels(target), Pixels(image)), 0.9363536852202611},
		"structural_similarity":   {SSIM(target, image, 1), 0.9207784227120739},
		"peak_signal_noise_ratio": {PSNR(Pixels(target), Pixels(image), 1), 17.254146683581112},
	} {
		if math.Abs(c.got-c.want) > 1e-9 {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestNMSEIsTheErrorAfterTheBestGain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64Range(0.1, 9), 12, 12)
		target, image := values.Draw(t, "target"), values.Draw(t, "image")
		got := NMSE(target, image)
		floats.Scale(1/floats.Norm(target, 2), target)
		floats.Scale(Gain(target, image), image)
		if want := square(floats.Distance(target, image, 2)) / 12; math.Abs(got-want) > 1e-12 {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestDegenerateImagesScoreFinitely(t *testing.T) {
	ramp, flat, dark := []float64{1, 2, 3}, []float64{0.1, 0.1, 0.1}, make([]float64, 3)
	one := mat.NewDense(1, 1, []float64{1})
	got := []float64{PCC(ramp, flat), NMSE(ramp, dark), Gain(ramp, dark), PSNR(ramp, ramp, 1), SSIM(one, one, 1)}
	if want := []float64{0, 1. / 3, 0, MaxPSNR, 1}; !floats.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestHotScoresDoNotAllocate(t *testing.T) {
	a, b := pair()
	if n := testing.AllocsPerRun(10, func() { PCC(Pixels(a), Pixels(b)); NMSE(Pixels(a), Pixels(b)) }); n != 0 {
		t.Errorf("got %v allocations", n)
	}
}
