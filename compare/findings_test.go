package compare

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/thzlab/thzlab/design"
)

func TestFindingsNeverLeaveAFailWithoutAStep(t *testing.T) {
	still := &design.Misalignment{ShiftXMM: []float64{0}, ShiftYMM: []float64{0}, GapErrorMM: []float64{0, 0}}
	explained := func(moves *design.Misalignment, mistakes []Mistake, advice ...string) *Diagnosis {
		return &Diagnosis{Explained: true, Moves: moves, Mistakes: mistakes, Advice: advice, PCCNow: new(0.5), PCCAfter: new(0.5)}
	}
	fits := []Fit{{Scan: "good", Misfit: 0.1, Limit: 0.2}, {Scan: "odd", Misfit: 0.9, Limit: 0.2}}
	for _, c := range []struct {
		diagnosis   *Diagnosis
		cause, step string
	}{
		{nil, "not looked for", "its own slot"},
		{&Diagnosis{Fits: fits}, "No cause was found", "Repeat odd,"},
		{&Diagnosis{Fits: fits[1:]}, "No cause was found", "Check that the model"},
		{explained(still, nil), "No single error", "Seat each layer"},
		{explained(still, nil, "Collimate."), "not as stated", "Collimate."},
		{explained(still, []Mistake{{Kind: WrongObject}}, "Mount it."), "another object", "Mount it."},
		{explained(still, []Mistake{{Kind: WrongPolarization}}, "Turn it."), "another polarization", "Turn it."},
		{explained(&design.Misalignment{ShiftXMM: []float64{3}, ShiftYMM: []float64{-4}, GapErrorMM: []float64{0, 2}}, nil, "Move.", "Lengthen."),
			"[Layer 1 is 5.00 mm off the axis. The gap from layer 1 to plane B is 2.00 mm too short.]", "Move."},
	} {
		f := Report{Result: &Result{Verdict: Fail}, Diagnosis: c.diagnosis}.findings()
		if !strings.Contains(fmt.Sprint(f.Causes), c.cause) || len(f.Steps) == 0 || !strings.Contains(f.Steps[0], c.step) {
			t.Errorf("got %+v, want %q and %q", f, c.cause, c.step)
		}
	}
	if f := (Report{Result: &Result{Verdict: Pass, BlockingNotJudged: "why"}}).findings(); len(f.Steps) != 1 || !strings.Contains(f.Steps[0], "both directions") {
		t.Errorf("a pass that leaves blocking open has the steps %q", f.Steps)
	}
}

func TestProvenanceStatesWhatIsSharedOnce(t *testing.T) {
	shared, rest := liftShared([][]string{{"scan", "probe", "origin"}, {"1", "point", ""}, {"2", "point", ""}})
	if !reflect.DeepEqual(shared, [][]string{{"probe", "point"}}) || !reflect.DeepEqual(rest, [][]string{{"scan"}, {"1"}, {"2"}}) {
		t.Errorf("got %q and %q", shared, rest)
	}
}
