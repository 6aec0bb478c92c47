package calibrate

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/interp"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"
)

func TestResampleMatchesAFineSumOfTheInterpolant(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(2, 20).Draw(t, "points")
		axis := floats.Span(make([]float64, n), -rapid.Float64Range(3.6, 6).Draw(t, "reach"), 3.6)
		values := rapid.SliceOfN(rapid.Float64Range(0, 1), n, n)
		alongX, alongY := values.Draw(t, "x"), values.Draw(t, "y")
		power := mat.NewDense(n, n, nil)
		power.Outer(1, mat.NewVecDense(n, alongY), mat.NewVecDense(n, alongX))
		mean := func(values []float64, pixel int) (sum float64) {
			var line interp.PiecewiseLinear
			_ = line.Fit(axis, values)
			for k := range 1000 {
				sum += line.Predict(2.4*(float64(pixel)-1.5+(float64(k)+0.5)/1000)) / 1000
			}
			return sum
		}
		got := NewResampler(axis, axis, 3, 2.4).Resample(power).At(0, 2)
		if want := mean(alongY, 0) * mean(alongX, 2); math.Abs(got-want) > 1e-4 {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestResampleLeavesOutWhatWasNotMeasured(t *testing.T) {
	x, y := floats.Span(make([]float64, 6), -4, 1), floats.Span(make([]float64, 9), -4, 4)
	power := mat.NewDense(9, 6, nil)
	floats.AddConst(7, power.RawMatrix().Data)
	power.Set(4, 4, math.NaN())
	image := NewResampler(x, y, 3, 2.4).Resample(power)
	if got := image.RawRowView(1); math.Abs(got[0]-7) > 1e-12 || math.Abs(got[1]-7) > 1e-12 || !math.IsNaN(got[2]) {
		t.Errorf("got %v, want [7 7 NaN]", got)
	}
}
