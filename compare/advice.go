package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
)

// beyond reports an error that is outside its tolerance by more than chance.
func beyond(value, deviation, tolerance float64) bool { return math.Abs(value)-2*deviation > tolerance }

// advise says what to change, and predicts the score after it.
func (r *Diagnosis) advise(model *design.Model, e *explanation, all []*view) error {
	views := all
	for _, m := range r.Mistakes {
		r.Advice = append(r.Advice, m.Text)
	}
	if forward := filter(views, func(v *view) bool { return v.Direction == design.Forward }); len(forward) > 0 {
		views = forward
	}
	o, err := newOptics(model, views)
	if err != nil {
		return err
	}
	aligned, err := o.images(newState(model.Design), views)
	if err != nil {
		return err
	}
	meanPCC := func(image func(i int) *mat.Dense) (pcc float64) {
		for i, v := range views {
			pcc += metric.PCC(v.measured(aligned[i]), v.measured(image(i))) / float64(len(views))
		}
		return pcc
	}
	r.PCCNow = new(meanPCC(func(i int) *mat.Dense { return views[i].image }))
	// Errors can partly cancel, so mending the large ones alone may do harm. Then all are mended or, if that gains nothing, none.
	mistakes := slices.Clone(r.Advice)
	for _, within := range []design.Vaccination{r.tolerance, {}} {
		r.Advice = slices.Clone(mistakes)
		after := slices.Clone(e.restore(e.state))
		r.adviseMoves(model.Design, within)
		floats.Add(after[atLayers:], slices.Concat(r.Moves.ShiftXMM, r.Moves.ShiftYMM, r.Moves.GapErrorMM))
		r.adviseBench(model.Design, after)
		expected, err := o.images(after, views)
		if err != nil {
			return err
		}
		if r.PCCAfter = new(meanPCC(func(i int) *mat.Dense { return expected[i] })); len(r.Advice) == len(mistakes) || *r.PCCAfter > *r.PCCNow {
			break
		}
	}
	r.Summary = fmt.Sprintf("The scans are explained. After the changes below, expect the PCC with the simulation to go from %.2f to about %.2f.",
		*r.PCCNow, *r.PCCAfter)
	switch {
	case len(r.Advice) == 0:
		r.PCCAfter, r.Summary = r.PCCNow, "The scans are explained, and no error of assembly is clearly beyond its tolerance."
	case *r.PCCAfter <= *r.PCCNow:
		r.Advice, r.Moves, r.PCCAfter = mistakes, new(design.Aligned(model.Design)), r.PCCNow
		r.Summary = "The scans are explained, but no move is expected to bring them closer to the simulation."
	}
	r.advisePower(model.Design, all)
	return nil
}

// adviseBench covers what lies outside the envelope and is not a move, and takes it out of the state.
func (r *Diagnosis) adviseBench(d design.Design, after state) {
	u := r.Uncertainty
	if beyond(after[atIndex], *u.Index, 4*indexError) {
		after[atIndex] = 0
		r.Advice = append(r.Advice, fmt.Sprintf("The layers act as if their index were %.3f, not %.3f, or their relief %.1f%% of the design's. "+
			"Check the print's height, or train and print with that index.",
			*r.Index, d.Layers.Index, 100**r.ThicknessScale))
	}
	for direction, deviations := range [][]float64{u.ForwardOriginMM, u.BackwardOriginMM} {
		name := []design.Direction{design.Forward, design.Backward}[direction]
		origin, limit := after[originAt(name):][:2], 2*originWaves*d.WavelengthMM
		if deviations != nil && (beyond(origin[0], deviations[0], limit) || beyond(origin[1], deviations[1], limit)) {
			r.Advice = append(r.Advice, fmt.Sprintf("In the %s scans the optical axis is at x = %+.2f mm, y = %+.2f mm. "+
				"Run `thzlab align`, or correct the origin by that much on import.", name, -origin[0], -origin[1]))
			clear(origin)
		}
	}
	if beyond(after[atTiltX], u.TiltDeg[0], 2*tiltDeg) || beyond(after[atTiltY], u.TiltDeg[1], 2*tiltDeg) {
		r.Advice = append(r.Advice, fmt.Sprintf("The beam is tilted by %+.2f° in x and %+.2f° in y. "+
			"Square the holder to it, or add that to [illumination] in the bench config.", after[atTiltX], after[atTiltY]))
		after[atTiltX], after[atTiltY] = 0, 0
	}
	if nearest := 1 / (hornWaves * d.WavelengthMM); beyond(after[atCurvature]-nearest/2, *u.CurvaturePerM/1000, 0.7*nearest) {
		r.Advice = append(r.Advice, fmt.Sprintf("The wavefront has a radius of %.0f mm beyond what the scans state. "+
			"Collimate the beam, or put radius_mm under [illumination] in the bench config.", 1/after[atCurvature]))
		after[atCurvature] = 0
	}
}

// isOdd reports a factor in power beyond what calibration, drift and light scattered by roughness explain.
func isOdd(factor float64) bool {
	const most = 2.5
	return factor > most || factor < 1/most
}

const checkScale = "Check that the attenuator was set as stated, and calibrate again with nothing in the beam."

// adviseExtinction tells a resin that absorbs otherwise than designed from a wrong power scale. Both change how much light
// arrives, but the resin also dims tall features more than low ones, which the fit sees in the images' shapes.
func (r *Diagnosis) adviseExtinction(d design.Design, views []*view) {
	var measured, fitted float64
	for i, v := range views {
		if v.Absolute {
			measured, fitted = measured+r.Fits[i].power, fitted+r.Fits[i].power/r.Fits[i].gain
		}
	}
	// The logarithm of the power falls by this much for each unit of extinction.
	perExtinction := 4 * math.Pi / d.WavelengthMM * float64(d.Layers.Count) * (d.Layers.BaseMM + d.Layers.ReliefMM/2)
	designed, byShape, unsure := d.Layers.Extinction, *r.Extinction, *r.Uncertainty.Extinction
	shapesRuleOut := func(extinction float64) bool { return math.Abs(byShape-extinction) > 2.5*unsure }
	if !shapesRuleOut(designed) {
		*r.Extinction = designed
	}
	factor := math.Exp((designed - *r.Extinction) * perExtinction) // of the designed power
	if measured > 0 {
		byPower := byShape - math.Log(measured/fitted)/perExtinction
		factor = math.Exp((designed - byPower) * perExtinction)
		if isOdd(factor) && shapesRuleOut(byPower) {
			r.Advice = append(r.Advice, fmt.Sprintf("The scans have %.2g times the designed power, "+
				"and their shapes show that the resin is not the cause. %s", factor, checkScale))
			return
		}
		// The power usually fixes the extinction more closely than the shapes do, so the two are combined.
		const powerError = 0.2
		shapeWeight, powerWeight := math.Pow(unsure, -2), math.Pow(powerError/perExtinction, -2)
		*r.Extinction = max(0, (shapeWeight*byShape+powerWeight*byPower)/(shapeWeight+powerWeight))
		*r.Uncertainty.Extinction = 1 / math.Sqrt(shapeWeight+powerWeight)
	}
	if !isOdd(factor) {
		return
	}
	advice := fmt.Sprintf("The resin acts as if its extinction were %.3f, not %.3f, so the stack passes %.2g times the designed power. "+
		"Print in the design's resin, or train again with that extinction.", *r.Extinction, designed, factor)
	if !shapesRuleOut(designed) {
		advice += " A wrong power scale would look much the same. " + checkScale
	}
	r.Advice = append(r.Advice, advice)
}

// advisePower names scans whose image fits and whose power does not; the fit itself ignores power.
func (r *Diagnosis) advisePower(d design.Design, views []*view) {
	r.adviseExtinction(d, views)
	var odd []string
	for i, v := range views {
		var gains []float64
		for k, other := range views {
			if other.Scale == v.Scale {
				gains = append(gains, r.Fits[k].gain)
			}
		}
		slices.Sort(gains)
		if excess := r.Fits[i].gain / gains[(len(gains)-1)/2]; isOdd(excess) {
			odd = append(odd, fmt.Sprintf("%s (%.2g times)", v.Name, excess))
		}
	}
	if len(odd) > 0 {
		r.Advice = append(r.Advice, fmt.Sprintf("Against the other scans, the power is not what this stack would pass in %s. "+
			"Check the attenuator and the source; if each scan was normalized, compare them on separate scales.", strings.Join(odd, ", ")))
	}
}

// gapName says between which planes a gap, counted from 0, lies.
func gapName(gap, layers int) string {
	if gap == layers {
		return planeName(gap) + " to plane B"
	}
	return planeName(gap) + " to " + planeName(gap+1)
}

func planeName(plane int) string {
	if plane == 0 {
		return "plane A"
	}
	return fmt.Sprint("layer ", plane)
}
