package focus

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/thzlab/thzlab/design/metric"
)

// spot is the Gaussian that fits a plane best.
type spot struct {
	peak, xMM, yMM, radiusXMM, radiusYMM float64
	explained                            float64 // its share of the sum of the squared powers
}

// fitSpot fits by least squares. Second moments would depend on the raster's width, through a lens's faint rings and the detector's floor.
func fitSpot(xMM, yMM []float64, power *mat.Dense) spot {
	pixels := metric.Pixels(power)
	top, total := floats.MaxIdx(pixels), floats.Dot(pixels, pixels)
	if !(pixels[top] > 0) {
		return spot{}
	}
	// The start is the brightest point, and a round spot with the same area above half of the peak.
	aboveHalf := floats.Count(func(p float64) bool { return p > pixels[top]/2 }, pixels)
	radiusMM := math.Sqrt(float64(aboveHalf) * stepOf(xMM) * stepOf(yMM) * 2 / (math.Pi * math.Ln2))
	from := func(v []float64) spot {
		const widest = 3 // as a logarithm; an even beam would have no end of widening
		s := spot{xMM: xMM[top%len(xMM)] + v[0]*radiusMM, yMM: yMM[top/len(xMM)] + v[1]*radiusMM,
			radiusXMM: radiusMM * math.Exp(min(v[2], widest)), radiusYMM: radiusMM * math.Exp(min(v[3], widest))}
		across, down := gaussian(xMM, s.xMM, s.radiusXMM), gaussian(yMM, s.yMM, s.radiusYMM)
		if overlap, norm := mat.Inner(down, power, across), mat.Dot(across, across)*mat.Dot(down, down); overlap > 0 && norm > 0 {
			s.peak, s.explained = overlap/norm, overlap*overlap/norm/total
		}
		return s
	}
	// Minimize fails only by making no more progress, and its result is then the best so far.
	best, _ := optimize.Minimize(optimize.Problem{Func: func(v []float64) float64 { return 1 - from(v).explained }}, make([]float64, 4),
		&optimize.Settings{FuncEvaluations: 1000, Converger: &optimize.FunctionConverge{Absolute: 1e-9, Iterations: 30}}, &optimize.NelderMead{SimplexSize: 0.3})
	s := from(best.X)
	// A Gaussian whose centre lies outside the raster can be of any height.
	s.peak = min(s.peak, 2*pixels[top])
	return s
}

func gaussian(axis []float64, centreMM, radiusMM float64) *mat.VecDense {
	values := make([]float64, len(axis))
	for i, mm := range axis {
		values[i] = math.Exp(-2 * (mm - centreMM) * (mm - centreMM) / (radiusMM * radiusMM))
	}
	return mat.NewVecDense(len(axis), values)
}

// parabola is a function of z.
type parabola struct{ originMM, value, slope, bend float64 }

// fitParabola fits a power of some values, each of which has the same relative error. It is all NaN if that cannot be done.
func fitParabola(zMM, values []float64, power, originMM float64) parabola {
	terms, ones := mat.NewDense(len(zMM), 3, nil), mat.NewVecDense(len(zMM), nil)
	for i, z := range zMM {
		weight, mm := math.Pow(values[i], -power), z-originMM
		terms.SetRow(i, []float64{weight, weight * mm, weight * mm * mm})
		ones.SetVec(i, 1)
	}
	var c mat.VecDense
	if c.SolveVec(terms, ones) != nil {
		return parabola{math.NaN(), math.NaN(), math.NaN(), math.NaN()}
	}
	return parabola{originMM, c.AtVec(0), c.AtVec(1), c.AtVec(2)}
}

func (p parabola) at(zMM float64) float64 {
	mm := zMM - p.originMM
	return p.value + p.slope*mm + p.bend*mm*mm
}

func (p parabola) vertex() float64 { return p.originMM - p.slope/(2*p.bend) }
