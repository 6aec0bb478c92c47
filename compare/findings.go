package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/figure"
)

// findings is the report's first box, in words that need no definition.
type findings struct {
	Causes  []string
	Steps   []string // what to do, in order
	Outlook string
	Choices []string // how the stack does now, and then each way to mend it
}

// mistakeWords completes "Layer 2 is ..." for a mistake that names layers, and is a whole sentence for any other.
var mistakeWords = map[string]string{
	LayerFlipped: "flipped", LayerRotated: "rotated", LayerMissing: "missing", LayersOutOfOrder: "in the wrong slot",
	WrongPolarization: "The beam has another polarization than the design.",
	WrongObject:       "A scan shows another object than its record says.",
	WrongDirection:    "A scan was taken in the other direction than its record says.",
	ImageTurned:       "A scan is mirrored or rotated.",
	ImageShifted:      "A scan has another origin than the rest.",
}

func (r Report) findings() (f findings) {
	passed := r.Result.Verdict == Pass
	switch d := r.Diagnosis; {
	case d == nil && passed:
	case d == nil:
		f.Causes = []string{"The cause was not looked for, as " + cmp.Or(r.WhyNoDiagnosis, "there is no diagnosis") + "."}
		f.Steps = []string{"Check that each layer is in its own slot, the right way round and fully seated, and scan again."}
	case !d.Explained:
		f = d.unexplainedFindings()
	default:
		if f = d.explainedFindings(); len(f.Steps) == 0 && !passed {
			f.Causes = []string{"No single error of assembly accounts for it. Several small ones may add up, or the scans' powers may be wrong."}
			f.Steps = []string{"Seat each layer again, check the attenuator, calibrate, and repeat the scans."}
		}
	}
	if r.Result.BlockingNotJudged != "" {
		f.Steps = append(f.Steps, "To judge whether the stack blocks backward light, scan an object in both directions, "+
			"on one power scale and with a signal above the detector's floor.")
	}
	return f
}

func (r *Diagnosis) unexplainedFindings() findings {
	f := findings{
		Causes: []string{"No cause was found: no shift of the layers, and no flipped, rotated, missing or swapped layer, reproduces all the scans."},
		Steps: []string{"Check that the model, the frequency, the probe and the calibration are the right ones.",
			"Look at each layer for damage, and for several mistakes at once."}}
	var odd []string
	for _, fit := range filter(r.Fits, func(fit Fit) bool { return fit.Misfit > fit.Limit }) {
		odd = append(odd, fit.Scan)
	}
	if 2*len(odd) <= len(r.Fits) {
		f.Steps = slices.Insert(f.Steps, 0, "Repeat "+strings.Join(odd, ", ")+", as the other scans agree on one stack.")
	}
	return f
}

func (r *Diagnosis) explainedFindings() findings {
	f := findings{Steps: slices.Clone(r.Advice), Choices: r.WaysOut.Lines()}
	for _, m := range r.Mistakes {
		if len(m.Layers) == 0 {
			f.Causes = append(f.Causes, mistakeWords[m.Kind])
		}
		for _, layer := range m.Layers {
			f.Causes = append(f.Causes, fmt.Sprintf("Layer %d is %s.", layer, mistakeWords[m.Kind]))
		}
	}
	var moves []string
	for i, x := range r.Moves.ShiftXMM {
		if mm := math.Hypot(x, r.Moves.ShiftYMM[i]); mm > 0 {
			moves = append(moves, fmt.Sprintf("Layer %d is %.2f mm off the axis.", i+1, mm))
		}
	}
	for i, mm := range r.Moves.GapErrorMM {
		if name := gapName(i, len(r.Moves.ShiftXMM)); mm > 0 {
			moves = append(moves, fmt.Sprintf("The gap from %s is %.2f mm too short.", name, mm))
		} else if mm < 0 {
			moves = append(moves, fmt.Sprintf("The gap from %s is %.2f mm too long.", name, -mm))
		}
	}
	if f.Causes = append(slices.Compact(f.Causes), moves...); len(r.Advice) > len(r.Mistakes)+len(moves) {
		f.Causes = append(f.Causes, "The print or the bench is not as stated; the steps below say how.")
	}
	if *r.PCCAfter > *r.PCCNow {
		f.Outlook = fmt.Sprintf("The images' likeness to the simulation should then go from %.2f to about %.2f, where 1 is a perfect match.", *r.PCCNow, *r.PCCAfter)
	}
	return f
}

// stackCards draws the stack from the side, and each layer that needs attention from plane A.
func (r Report) stackCards() []figure.Figure {
	moves, mistakes := design.Aligned(r.Design), []Mistake(nil)
	if d := r.Diagnosis; d != nil && d.Explained {
		moves, mistakes = *d.Moves, d.Mistakes
	}
	side := figure.SideView{GapsMM: r.Design.GapsMM, ChangesMM: moves.GapErrorMM}
	var faces []figure.Figure
	for i, x := range moves.ShiftXMM {
		face := figure.FaceView{Name: planeName(i + 1), RightMM: x, DownMM: moves.ShiftYMM[i]}
		for _, m := range mistakes {
			if slices.Contains(m.Layers, i+1) {
				face.Fault = mistakeWords[m.Kind]
			}
		}
		marked := face != figure.FaceView{Name: face.Name}
		if side.Marked = append(side.Marked, marked); marked {
			faces = append(faces, face)
		}
	}
	return append([]figure.Figure{side}, faces...)
}
