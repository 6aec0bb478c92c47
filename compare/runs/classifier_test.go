package runs_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments/twin"
	"github.com/thzlab/thzlab/internal/study"
	"github.com/thzlab/thzlab/scan"
)

func scanPairs(t *testing.T, pairs []string, stack twin.Stack) *runs.Comparison {
	t.Helper()
	config, err := thzlab.LoadBench("sim")
	if err != nil {
		t.Fatal(err)
	}
	run := t.TempDir()
	config.Model, config.Twin.Stack = "overlap-d1d", stack
	_, err = thzlab.WithLab(t.Context(), thzlab.LabOptions{Dir: t.TempDir(), Config: config}, func(lab *thzlab.Lab) (_ any, err error) {
		_, err = lab.Calibrate(t.Context(), nil)
		for i := 0; i < len(pairs) && err == nil; i++ {
			_, err = lab.Scan(t.Context(), thzlab.ScanRequest{Out: scan.Numbered(run, i+1), Object: pairs[i]})
		}
		return nil, err
	})
	if err != nil {
		t.Fatal(err)
	}
	judge := runs.Compare
	if stack.Layers == design.Thin {
		judge = runs.Report // which is slow for five solid layers
	}
	c, err := judge(t.Context(), runs.Options{Runs: []string{run}, Layers: stack.Layers})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// With thin layers the simulation is exact, so only the bench can change a decision. The full study scans all 100 pairs of the built-in digits.
func TestMeasuredDecisionsAreTheSimulatedOnes(t *testing.T) {
	pairs := []string{"digit:3+digit:7", "digit:0+digit:1"}
	if study.Full() {
		pairs = nil
		for i := range 100 {
			pairs = append(pairs, fmt.Sprintf("digit:%d+digit:%d", i/10, i%10))
		}
	}
	c, same := scanPairs(t, pairs, twin.Stack{Layers: design.Thin}), 0
	for _, d := range c.Decisions {
		if len(d.Measured) == 2 && slices.Equal(d.Measured, d.Simulated) && d.PCCSimulation > 0.98 {
			same++
		}
	}
	if t.Log(c.Reason); same*100 < 95*len(pairs) || !c.Passed() {
		t.Errorf("%s, with %d of %d the same", c.Verdict, same, len(pairs))
	}
}

func TestOnlyAMisbuiltClassifierFails(t *testing.T) {
	if testing.Short() {
		t.Skip("skipped by -short")
	}
	var stack twin.Stack
	if c := scanPairs(t, []string{"digit:3+digit:7"}, stack); !c.Passed() {
		t.Errorf("a flawless stack of solid layers failed: %s: %+v", c.Reason, c.Decisions)
	}
	stack.ShiftXMM = []float64{0, 0, 3, 0, 0}
	if c := scanPairs(t, []string{"digit:3+digit:7"}, stack); c.Passed() {
		t.Errorf("passed: %+v", c.Decisions)
	}
}
