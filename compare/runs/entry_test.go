package runs_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/thzlab/thzlab/compare"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/labtest"
	"github.com/thzlab/thzlab/internal/miniature"
)

func TestARunsVerdictIsThatOfItsScansNow(t *testing.T) {
	l := labtest.New(t, miniature.Path(t, miniature.SolidTwin), "calibrate()\nfor d in ['forward', 'backward']:\n  scan('digit:4', d, 'fly')\ncompare()\nprompt('go on')")
	l.StopAt = "go on"
	want := func(when, dir string, state runs.State, verdict string) {
		t.Helper()
		if e := runs.Describe(l.Path(dir)); e.State != state || e.Verdict != verdict {
			t.Errorf("%s: %s is %s with the verdict %q, want %s and %q", when, dir, e.State, e.Verdict, state, verdict)
		}
	}
	_, _ = l.Run(t.Context(), nil)
	want("stopped after a comparison", "run", runs.Stopped, "")
	want("stopped after a comparison", "run/scan-002", runs.Complete, compare.Pass)
	l.Must(l.Resume())
	want("resumed", "run", runs.Complete, compare.Pass)

	strict := design.Vaccination{LateralMM: 0.01, AxialMM: 0.01}
	if c, err := runs.Compare(t.Context(), runs.Options{Runs: []string{l.Path("run")}, Tolerance: strict}); err != nil || c.Passed() {
		t.Fatalf("a strict comparison gave %+v, %v", c, err)
	}
	want("compared again", "run", runs.Complete, compare.Fail)

	for _, name := range []string{"experiment.json", "journal.log"} {
		if err := os.Remove(l.Path("run/" + name)); err != nil {
			t.Fatal(err)
		}
	}
	l.Write("run/report.html", "")
	want("as the demo leaves it", "run", runs.Complete, compare.Fail)
}

func TestFilters(t *testing.T) {
	e := runs.Entry{
		Dir: "march/first", Created: time.Date(2026, 3, 31, 23, 30, 0, 0, time.Local), Label: runs.Label{Sample: "Resin A", Note: "cracked"},
		Models: []string{"imager-bench"}, FrequenciesGHz: []float64{390, 400}, State: runs.Stopped,
	}
	for filter, want := range map[runs.Filter]bool{
		{}: true, {Text: "CRACK"}: true, {Text: "march"}: true, {Text: "april"}: false,
		{Sample: "resin a"}: true, {Sample: "cracked"}: false, {Model: "imager"}: true, {Model: "overlap"}: false,
		{FrequencyGHz: "400.0"}: true, {FrequencyGHz: "40"}: false, {Verdict: "pass"}: false,
		{State: "partial"}: true, {State: "stopped"}: true, {State: "complete"}: false,
		{From: "2026-03-31", To: "2026-03-31"}: true, {From: "2026-04-01"}: false, {To: "2026-03-30"}: false,
	} {
		if err := filter.Check(); err != nil || filter.Matches(e) != want {
			t.Errorf("%+v: got %v, %t", filter, err, !want)
		}
	}
	for _, filter := range []runs.Filter{{From: "31/03/2026"}, {FrequencyGHz: "400 GHz"}, {State: "done"}, {Verdict: "good"}} {
		if filter.Check() == nil {
			t.Errorf("%+v is accepted", filter)
		}
	}
}

func TestABriefListHasTheStatesAndPointsOfAFullOne(t *testing.T) {
	l := labtest.New(t, "sim", "for i in range(2):\n  scan('open-beam', width_mm = 3)\nscan('digit:1', width_mm = 3)")
	l.StopAt = "digit:1"
	_, _ = l.Run(t.Context(), nil)
	l.Write("run/scan-002/journal.log", strings.Replace(l.Files()[l.Path("run/scan-002/journal.log")], "volts", "vaults", 1))
	for _, list := range []func(string, runs.Filter) ([]runs.Summary, error){runs.List, runs.ListBriefly} {
		s, err := list(l.Dir, runs.Filter{})
		if err != nil || len(s) != 3 || s[0].State != runs.Complete || s[0].Points != 16 ||
			s[1].State != runs.Unreadable || s[2].State != runs.Partial || s[2].Points != 0 {
			t.Errorf("got %+v, %v", s, err)
		}
	}
}
