package design

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"
)

// A spread describes the values of a stack of layers.
type spread struct {
	low, high float64
	jump      float64 // the largest difference between neighbours
	whole     bool    // all are whole numbers
}

func spreadOf(layers []*mat.Dense) spread {
	s := spread{low: math.Inf(1), high: math.Inf(-1), whole: true}
	for _, layer := range layers {
		rows, _ := layer.Dims()
		for y := range rows {
			row := layer.RawRowView(y)
			for x, value := range row {
				s.low, s.high, s.whole = min(s.low, value), max(s.high, value), s.whole && value == math.Floor(value)
				s.jump = max(s.jump, math.Abs(value-row[max(0, x-1)]), math.Abs(value-layer.At(max(0, y-1), x)))
			}
		}
	}
	return s
}

// checkUnit refuses values that do not look like what they were declared as.
func (o ImportOptions) checkUnit(s spread, d Design) error {
	unit := layerUnits[o.As]
	var doubt string
	switch {
	case unit.mm != 0:
		doubt = doubtAboutThickness(s.low*unit.mm, s.high*unit.mm, d)
	case unit.waves != 0:
		doubt = doubtAboutPhase(s, unit)
	case s.low < 0 || s.high > 1:
		doubt = "and a share of the relief runs from 0 to 1"
	}
	if doubt == "" {
		return nil
	}
	return fmt.Errorf("the values run from %.4g to %.4g, %s; correct Options.As, which is %s, or add Options.Unchecked if it is right",
		s.low, s.high, doubt, o.As)
}

func doubtAboutThickness(thinnestMM, thickestMM float64, d Design) string {
	const (
		tooThick = 2       // times the design's thickest
		tooThin  = 1.0 / 8 // which catches centimetres
		rounding = 0.999
	)
	l := d.Layers
	onBase := l.BaseMM > 0 && thinnestMM >= rounding*l.BaseMM
	if thickestMM > tooThick*(l.BaseMM+max(l.ReliefMM, d.WaveMM())) || thickestMM > 0 && thickestMM < tooThin*(l.BaseMM+l.ReliefMM) && !onBase {
		return fmt.Sprintf("which makes layers up to %.4g mm thick where the design's base_mm + relief_mm is %.4g "+
			"(there are also thickness-um, thickness-m and phase-rad)", thickestMM, l.BaseMM+l.ReliefMM)
	}
	return ""
}

func doubtAboutPhase(s spread, unit layerUnit) string {
	const (
		manyWaves = 15  // a phase that is not wrapped may span more, but then it does so smoothly
		nearlyOne = 0.9 // values that end between this and 1 have been normalized
		fewWaves  = 0.05
	)
	waves := (s.high - s.low) * unit.waves
	radians := unit == layerUnits[AsPhaseRad]
	switch {
	case waves == 0:
		return ""
	case radians && s.whole:
		return "and are whole numbers, as levels or degrees are (phase-levels takes 255 for one wave, and phase-deg 360)"
	case waves > manyWaves && s.jump > (s.high-s.low)/2:
		return "and jump by many waves, as levels or degrees would (there are also phase-levels and phase-deg)"
	case radians && s.low >= 0 && s.high > nearlyOne && s.high <= 1:
		return "as shares of a wave do (phase-waves takes 1 for one wave)"
	case !radians && waves < fewWaves:
		return "which is a small part of one wave (there is also phase-rad)"
	}
	return ""
}

// checkMagnitudes refuses a complex mask that dims the light more unevenly than the design's material does.
func checkMagnitudes(layer sourceLayer, d Design) error {
	const slack = 0.9
	var magnitudes mat.Dense
	magnitudes.Apply(func(y, x int, re float64) float64 { return math.Hypot(re, layer.imag.At(y, x)) }, layer.values)
	low, high := mat.Min(&magnitudes), mat.Max(&magnitudes)
	if throughOneWave := math.Exp(-2 * math.Pi * d.Layers.Extinction / (d.Layers.Index - 1)); !(low > slack*throughOneWave*high) {
		return fmt.Errorf("the mask's magnitude runs from %.3g to %.3g, which the design's material cannot make; "+
			"add Options.Unchecked to take its phase alone", low, high)
	}
	return nil
}
