package compare

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/design"
)

// An Efficiency is the share of the light leaving the objects that reaches the output, in the scans of one direction.
type Efficiency struct {
	Direction design.Direction `json:"direction"`
	Measured  float64          `json:"measured"`
	Predicted float64          `json:"predicted"` // for a typical correctly built stack
}

func (e Efficiency) String() string {
	return fmt.Sprintf("Efficiency %s: %.3g%% measured, %.3g%% predicted for a correctly built stack.", e.Direction, 100*e.Measured, 100*e.Predicted)
}

// mostPowerError is the factor by which the light that a stack passes may differ from the prediction.
const mostPowerError = 3

// A throughput is one scan's light, as an area of the open beam in square mm.
type throughput struct {
	Scan
	leaving             float64 // the object
	measured, predicted float64 // at the output
}

// judgeEfficiency sets the measured light beside the predicted, in the scans whose powers are fractions of the open beam.
// The shape of an image says nothing of this, so a stack whose images are right can still fail here.
func (r *Result) judgeEfficiency(all []throughput) {
	r.Efficiencies = []Efficiency{}
	var measured, predicted float64
	for _, direction := range []design.Direction{design.Forward, design.Backward} {
		var sum throughput
		for _, t := range all {
			if t.Absolute && !t.AtFloor && t.Direction == direction {
				sum.leaving, sum.measured, sum.predicted = sum.leaving+t.leaving, sum.measured+t.measured, sum.predicted+t.predicted
			}
		}
		if sum.leaving > 0 {
			r.Efficiencies = append(r.Efficiencies, Efficiency{direction, sum.measured / sum.leaving, sum.predicted / sum.leaving})
			measured, predicted = measured+sum.measured, predicted+sum.predicted
		}
	}
	if r.Verdict != Pass {
		return
	}
	switch factor := measured / predicted; {
	case factor > mostPowerError:
		r.Verdict, r.Reason = Fail, fmt.Sprintf("the images look right, but the stack seems to pass %.2g times more light than predicted; "+
			"the attenuator may be set lower than stated, the calibration may have been made with the stack in the beam, "+
			"or the resin may absorb less than the design says", factor)
	case factor < 1.0/mostPowerError:
		r.Verdict, r.Reason = Fail, fmt.Sprintf("the images look right, but the stack seems to pass %.2g times less light than predicted; "+
			"the attenuator may be set higher than stated, the resin may absorb more than the design says, "+
			"or the source may have weakened since the calibration", 1/factor)
	}
}

// litArea is the light that leaves a scan's object.
func litArea(simulator *design.Simulator, s Scan) float64 {
	light := simulator.Light(s.Object, s.Direction)
	return light.Power() * light.PitchMM * light.PitchMM
}

func (s *subject) throughput() throughput {
	area := s.pixelArea() * float64(len(s.values))
	return throughput{s.Scan, s.litArea, area * s.power, area * stat.Mean(s.powers, nil)}
}

// whyNoBlocking says why the scans of an imager do not show whether it blocks, or nothing if they do.
func whyNoBlocking(ratios []Ratio, subjects []*subject) string {
	switch {
	case slices.ContainsFunc(ratios, func(r Ratio) bool { return r.Bound != "unknown" }):
		return ""
	case len(ratios) > 0:
		return "each direction has a scan at the detector's floor"
	case slices.ContainsFunc(subjects, func(s *subject) bool { return s.closeUp }):
		return "that takes scans of the whole field of view in both directions"
	case slices.ContainsFunc(subjects, func(s *subject) bool {
		return slices.ContainsFunc(subjects, func(other *subject) bool {
			return other.Direction != s.Direction && other.WavelengthMM == s.WavelengthMM
		})
	}):
		return "the scans of the two directions share no power scale"
	}
	return "no frequency was scanned in both directions"
}

// Headline is the verdict as it is shown. A pass that leaves something open says so.
func (r *Result) Headline() string {
	switch {
	case r.Verdict == Fail:
		return "FAIL"
	case r.onlyCloseUps():
		return "PASS FOR THE SCANNED PART"
	case r.BlockingNotJudged != "":
		return "IMAGES PASS, BLOCKING NOT JUDGED"
	}
	return "PASS"
}

func (r *Result) onlyCloseUps() bool {
	return len(r.Images) > 0 && !slices.ContainsFunc(r.Images, func(image Image) bool { return !image.CloseUp })
}
