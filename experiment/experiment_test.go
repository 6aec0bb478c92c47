package experiment_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/configs"
	"github.com/thzlab/thzlab/experiment"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/labtest"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/miniature"
	"github.com/thzlab/thzlab/internal/study"
	"github.com/thzlab/thzlab/scan"
)

func TestRehearsalCatchesMistakesWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"home()\nmove(10, 10)\nmove(120, 10)":                 "test.star:3: stage x = 120 mm is outside its travel",
		"home()\nscan('digit:1', width_mm = 150)":             "test.star:2: the scan does not fit",
		"home()\nscan('digit:1' 'forward')":                   "test.star:2: syntax error",
		"home()\nwhile True:\n  read()":                       "test.star:2: this loop never ends",
		"n = 0\nwhile n < 3:\n  wait(3600)":                   "test.star:3: the script has used",
		"scan('missing.npy')":                                 "test.star:1: ",
		"\nscan('digit:1', 'sideways')":                       "test.star:2: ",
		"set_source(0.5)":                                     "test.star:1: the frequency in GHz is 0.5",
		"move(0, 0, z_mm = 5000)":                             "test.star:1: z",
		"simulate('open-beam')":                               "no stack to simulate",
		"simulate('digit:1', z_mm = -30)":                     "inside the stack",
		"simulate('digit:1', step_mm = 0.01)":                 "the limit for a script is 262144",
		"simulate('digit:1', width_mm = 900, step_mm = 10)":   "too far from the axis",
		"simulate(scan('digit:1', width_mm = 3), 'backward')": "has its own direction",
		"focus('f')":                                   "there are no scans",
		"plot('a', [1], [[1], [None]])":                "y holds None",
		"plot('a', [1], [[1]] * 15)":                   "the limit is 14",
		"plot('a', [[1], [2]], [[1]] * 3)":             "one x for all curves",
		"plot('a', [1], [[1], [1, 2]])":                "x has 1 values and y 2",
		"plot('a', [1], [[1], [2]], labels = ['one'])": "1 labels for 2 curves",
		"plot('a', [], [])":                            "at least one",
		"set_lockin(time_constant_ms = 7)":             "test.star:1: ",
		"wait(-1)":                                     "test.star:1: seconds",
		"read(-5)":                                     "test.star:1: samples",
		"measure(4)":                                   "test.star:1: there is no complete scan 4",
		"plot('../up', [1], [1])":                      `test.star:1: cannot name a file "../up"`,
		"plot('a', [1, None], [1, 2])":                 "test.star:1: plot: x holds None",
		`scan("objects\three.png")`:                    `test.star:1: "objects\three.png" holds a control character; write a path with /`,
		"export(scan('digit:1', width_mm = 3), 'a.csv')\nplot('A', [1], [1])": "test.star:2: A.csv already holds another scan",
		"plot('nul', [1], [1])":                          "cannot name a file",
		"s = scan('digit:1', width_mm = 3)\nmeasure(s)":  "test.star:2: ",
		"wait_steady(10, within = 1e-6, timeout_s = 20)": "test.star:1: after 1 minutes the source still changes",
	} {
		l := labtest.New(t, "paper", text)
		l.Options.Rehearse = true
		before := l.Files()
		if _, err := l.Run(t.Context(), nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "resume") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
		if !reflect.DeepEqual(before, l.Files()) {
			t.Errorf("%q: the rehearsal wrote to the lab", text)
		}
	}
}

// rehearseAndRun checks that a rehearsal keeps nothing, and foretells the run's prompts and its time.
func rehearseAndRun(l *labtest.Lab, settings map[string]string) *experiment.Result {
	l.Options.Rehearse = true
	before := l.Files()
	rehearsed := l.Must(l.Run(l.Context(), settings))
	if !reflect.DeepEqual(before, l.Files()) {
		l.Error("the rehearsal wrote to the lab")
	}
	l.Options.Rehearse = false
	r := l.Must(l.Run(l.Context(), settings))
	if len(r.Prompts) != len(rehearsed.Prompts) || math.Abs(rehearsed.BenchSeconds/r.BenchSeconds-1) > 0.05 {
		l.Fatalf("got %+v after the rehearsal %+v", r, rehearsed)
	}
	for i, prompt := range r.Prompts {
		if p := rehearsed.Prompts[i]; p.Text != prompt.Text || math.Abs(p.AtSeconds-prompt.AtSeconds) > 1+0.05*prompt.AtSeconds {
			l.Errorf("%+v was rehearsed as %+v", prompt, p)
		}
	}
	return r
}

// With THZLAB_STUDY=1 it takes all ten digits on sim. Otherwise it takes one, of a small imager.
func TestValidateImagerAndItsRehearsal(t *testing.T) {
	if testing.Short() {
		t.Skip("fits two reports")
	}
	text, _ := configs.Experiments.Read("validate-imager")
	l := labtest.New(t, study.Size(miniature.Path(t, miniature.SolidTwin), "sim"), string(text))
	r := rehearseAndRun(l, study.Size(map[string]string{"objects": "digit:4"}, nil))
	if _, err := os.Stat(r.Report); err != nil || r.Verdict != "pass" || r.Scans != study.Size(2, 20) || r.BenchSeconds >= 3600 {
		t.Errorf("got %+v (%v)", r, err)
	}
	t.Logf("%.1f s of bench time", r.BenchSeconds)
}

// It scans one digit, and reckons the time for the others from that. The report takes no bench time, and is left out.
func TestValidateImagerTakesUnderAnHour(t *testing.T) {
	text, _ := configs.Experiments.Read("validate-imager")
	scans, _, _ := strings.Cut(string(text), "result = report()")
	r := rehearseAndRun(labtest.New(t, "sim", scans), map[string]string{"objects": "digit:4"})
	last := r.Prompts[len(r.Prompts)-2:]
	if allS := r.BenchSeconds + 18*(last[1].AtSeconds-last[0].AtSeconds); allS >= 3600 {
		t.Errorf("20 images would take %.0f s", allS)
	}
}

func TestResumeRestoresWhatTheScriptHadSet(t *testing.T) {
	l := labtest.New(t, "sim-sweep", `
set_lockin(time_constant_ms = 10)
set_source(390, 8)
mount("digit:3", "backward")
move(4, -2, "backward")
before, then = read(200), now()
prompt("first")
prompt("second")
after = read(200)
note("volts %s %s" % (before.volts, after.volts))
note("place %s %s" % (after.x_mm - before.x_mm, after.y_mm - before.y_mm))
note("set %s %s %s" % (set_lockin().time_constant_ms, set_source().frequency_ghz, set_source().power_dbm))
note("waited %s" % (now() - then))`)
	l.StopAt = "second"
	if _, err := l.Run(t.Context(), nil); !errors.Is(err, labtest.ErrWalkedAway) || !strings.Contains(err.Error(), "test.star:8: ") {
		t.Fatal(err)
	}
	// Overnight, someone takes the assembly out, and everything is switched off.
	if err := os.RemoveAll(l.Path("twin")); err != nil {
		t.Fatal(err)
	}
	l.Must(l.Resume())
	var kinds []string
	for _, p := range l.Asked {
		kinds = append(kinds, fmt.Sprintf("%.12s", p.Text))
	}
	if want := []string{"second", "The stages w", "Mount digit:"}; !slices.Equal(kinds, want) {
		t.Errorf("the operator was asked %q, want %q", kinds, want)
	}
	var before, after, x, y, ms, ghz, dbm, waited float64
	l.Noted("volts", &before, &after)
	l.Noted("place", &x, &y)
	l.Noted("set", &ms, &ghz, &dbm)
	l.Noted("waited", &waited)
	if math.Abs(after-before) > 0.002 || x != 0 || y != 0 || ms != 10 || ghz != 390 || dbm != 8 || waited < 120 {
		t.Errorf("got %q", l.Notes)
	}
	files := l.Files()
	if l.Must(l.Resume()); len(l.Asked) > 0 || !reflect.DeepEqual(files, l.Files()) {
		t.Error("resuming a complete run did something")
	}
}

func TestEditedScripts(t *testing.T) {
	const small = "scan('digit:%d', width_mm = 3)\n"
	l := labtest.New(t, "sim", fmt.Sprintf(small+small, 1, 2))
	l.StopAt = "digit:2"
	if _, err := l.Run(t.Context(), nil); !errors.Is(err, labtest.ErrWalkedAway) || !strings.HasSuffix(err.Error(), "thzlab resume "+l.Path("run")) {
		t.Fatal(err)
	}
	l.Write("test.star", fmt.Sprintf("# changed\n"+small+small, 7, 2))
	files := l.Files()
	const refusal = `test.star:2: the script now calls scan(object="digit:7", width_mm=3)`
	if _, err := l.Resume(); err == nil || !strings.Contains(err.Error(), refusal) || !reflect.DeepEqual(files, l.Files()) {
		t.Fatalf("got %v, or files were changed", err)
	}
	// The call that was interrupted may change; its partial scan stays, and no longer counts.
	l.Write("test.star", fmt.Sprintf(small+small, 1, 5))
	if r := l.Must(l.Resume()); r.Scans != 2 || !slices.Equal(l.CurrentNumbers(), []int{1, 3}) || !scan.IsFolder(scan.Numbered(r.Dir, 2)) {
		t.Errorf("got %+v with the scans %v", r, l.CurrentNumbers())
	}
	l.Write("run/script.star", "home()")
	if _, err := l.Resume(); err == nil || !errors.Is(err, experiment.ErrTwoScripts) {
		t.Errorf("an edit to the run's copy gave %v", err)
	}
}

func TestRedoKeepsTheFirstAttempt(t *testing.T) {
	l := labtest.New(t, "sim-sweep", `
calibrate()
set_source(390)
first = scan("digit:1", width_mm = 5)
set_source(400)
second = scan("digit:2", width_mm = 5)
if measure(second).peak > 0:
    scan("digit:2", width_mm = 5, redo = second)
note("power %s" % measure(first).power_mm2)`)
	l.Must(l.Run(t.Context(), nil))
	var was, is float64
	l.Noted("power", &was)
	journal, _ := os.ReadFile(l.Path("run/scan-001/journal.log"))

	l.StopAt = "digit:1"
	if _, err := l.Resume(1); !errors.Is(err, labtest.ErrWalkedAway) || !slices.Equal(l.CurrentNumbers(), []int{1, 3}) {
		t.Fatalf("an interrupted redo gave %v and the scans %v", err, l.CurrentNumbers())
	}
	r := l.Must(l.Resume())
	l.Noted("power", &is)
	again, err := scan.Open(l.Path("run/scan-004"))
	if err != nil || again.Header.FrequencyGHz != 390 || r.Scans != 2 || !slices.Equal(l.CurrentNumbers(), []int{3, 4}) {
		t.Fatalf("got %v, %+v and the scans %v", err, r, l.CurrentNumbers())
	}
	if is == was || math.Abs(is/was-1) > 0.1 {
		t.Errorf("the power was %g and is %g; want a new value within noise", was, is)
	}
	if kept, _ := os.ReadFile(l.Path("run/scan-001/journal.log")); !slices.Equal(kept, journal) {
		t.Error("the first attempt has changed")
	}
	if _, err := l.Resume(9); err == nil || !strings.Contains(err.Error(), "no complete scan 9") {
		t.Errorf("got %v", err)
	}
}

func TestResultsAreReplacedOnlyByTheirOwnKind(t *testing.T) {
	const text = `calibrate()
first = scan("digit:1", width_mm = 3)
export(first, "one.csv")
export(scan("digit:1", width_mm = 4, redo = first), "one.csv")
plot("curve", [1], [1])
plot("curve", [1, 2], [1, 2])
`
	l := labtest.New(t, "sim", text)
	l.Must(l.Run(t.Context(), nil))
	for _, line := range []string{`export(1, "Curve.csv")`, `plot("one", [1], [1])`, `export(scan("digit:2", width_mm = 3), "one.csv")`} {
		l.Write("test.star", text+line)
		if _, err := l.Resume(); err == nil || !strings.Contains(err.Error(), "already holds") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestWarmUpWaitsForTheSource(t *testing.T) {
	sim, _ := configs.Benches.Read("sim")
	for _, monitor := range []string{"monitor_input = 1", "monitor_input = 0"} {
		l := labtest.New(t, "", `note("steady %s" % wait_steady(100, within = 0.02).seconds)`)
		l.Bench = l.Path("bench.toml")
		l.Write("bench.toml", strings.Replace(string(sim), "monitor_input = 1", monitor, 1)+
			"\n[twin.source]\nsteps = [{at_s = 120, factor = 1.05}, {at_s = 180, factor = 1.05}, {at_s = 240, factor = 1.05}]\n")
		r := l.Must(l.Run(t.Context(), nil))
		if r.BenchSeconds < 310 || r.BenchSeconds > 360 {
			t.Errorf("with %s it was steady at %.0f s, want a window after the last step, at 240 s", monitor, r.BenchSeconds)
		}
	}
}

func TestBeamProfileFindsTheTwinsBeam(t *testing.T) {
	text, _ := configs.Experiments.Read("beam-profile")
	l := labtest.New(t, "sim-beam", string(text)+`note("beam %s %s %s" % (beam.x_mm, beam.width_x_mm, beam.width_y_mm))`)
	l.Must(l.Run(t.Context(), nil))
	var x, wide, high float64
	if l.Noted("beam", &x, &wide, &high); math.Abs(x) > 0.1 || math.Abs(wide-18) > 0.5 || math.Abs(high-18) > 0.5 {
		t.Errorf("a beam of 18 mm on the axis came out at x = %g mm, %g x %g mm", x, wide, high)
	}
}

// The fixture was written by the first format, and killed during its second prompt.
func TestAnExperimentOfFormatOneResumes(t *testing.T) {
	l := labtest.New(t, "sim", "")
	if err := os.CopyFS(l.Path("run"), os.DirFS("testdata/experiment-format-1")); err != nil {
		t.Fatal(err)
	}
	var ms float64
	l.Must(l.Resume())
	if l.Noted("filter", &ms); ms != 10 || len(l.Asked) != 1 || l.Asked[0].Text != "second" {
		t.Errorf("asked %v, with the filter at %g ms", l.Asked, ms)
	}
	l.Write("run/"+logbook.HeaderFile, `{"format": 2}`)
	if _, err := l.Resume(); err == nil || !strings.Contains(err.Error(), "update thzlab") {
		t.Errorf("a newer format gave %v", err)
	}
}

func TestAnExportThatFailsDeletesNothing(t *testing.T) {
	const text = "s = scan('digit:1', width_mm = 3)\nplot('beam', [1, 2], [1, 2])\nexport(s, 'one.npz')\n"
	l := labtest.New(t, "sim", text)
	l.Must(l.Run(t.Context(), nil))
	before := l.Files()
	l.Write("run/scan-001/model.npz", "damaged")
	for _, name := range []string{"beam.png", "beam.svg", "one.npz"} {
		l.Write("test.star", text+"export(s, '"+name+"')")
		_, err := l.Resume()
		if path := l.Path("run/results/" + name); err == nil || before[path] == "" || l.Files()[path] != before[path] {
			t.Errorf("exporting as %s gave %v, and left %d of %d bytes", name, err, len(l.Files()[path]), len(before[path]))
		}
	}
}

func TestACopiedExperimentKeepsItsCalibrationAndAxis(t *testing.T) {
	t.Run("as it is", func(t *testing.T) { copyAndRedo(t, "nothing") })
	t.Run("as the first release left it", func(t *testing.T) { copyAndRedo(t, "run/find_axis-002/alignment.json") })
}

func copyAndRedo(t *testing.T, lacking string) {
	sim, _ := configs.Benches.Read("sim")
	l := labtest.New(t, "", "calibrate()\nfind_axis('backward')\nscan('digit:1', width_mm = 3)\nprompt('go on')\nscan('digit:1', 'backward', width_mm = 3)")
	l.Bench, l.StopAt = l.Path("bench.toml"), "go on"
	l.Write("bench.toml", string(sim)+"\n[twin.axis]\nerror_mm = 3.0\n")
	forward, err := thzlab.WithLab(t.Context(), thzlab.LabOptions{Dir: l.Dir, Bench: l.Bench}, func(lab *thzlab.Lab) (*thzlab.AxisResult, error) {
		return lab.FindAxis(t.Context(), instruments.Forward)
	})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := l.Run(t.Context(), nil); !errors.Is(err, labtest.ErrWalkedAway) {
		t.Fatal(err)
	}
	backward, err := calibrate.LoadAlignment(l.Path("run/find_axis-002/alignment.json"))
	if err != nil {
		t.Fatal(err)
	}
	copied := labtest.New(t, "", "")
	if err := cmp.Or(os.CopyFS(copied.Path("run"), os.DirFS(l.Path("run"))), os.RemoveAll(l.Dir), os.RemoveAll(copied.Path(lacking))); err != nil {
		t.Fatal(err)
	}
	copied.Must(copied.Resume(1))
	files := copied.Files()
	for name, want := range map[string]instruments.Frame{"run/scan-002": forward.Frame, "run/scan-003": backward.Frame} {
		folder, err := scan.Open(copied.Path(name))
		if err != nil {
			t.Fatal(err)
		}
		own := files[copied.Path("run/scan-001/calibration.json")]
		if folder.Header.Frame != want || own == "" || files[folder.Path(scan.CalibrationFile)] != own {
			t.Errorf("%s has the frame %+v for %+v, or another calibration than the first scan", name, folder.Header.Frame, want)
		}
	}
}

func TestAScriptAsksForAFrequencyBySettingIt(t *testing.T) {
	sim, _ := configs.Benches.Read("sim")
	const text = "set_source()\nscan('digit:1', width_mm = 3)"
	l := labtest.New(t, "", text)
	l.Bench = l.Path("bench.toml")
	l.Write("bench.toml", string(sim)+"\n[source]\nfrequency_ghz = 300.0\n")
	if _, err := l.Run(t.Context(), nil); !errors.Is(err, thzlab.ErrFrequency) {
		t.Errorf("the run gave %v", err)
	}
	if _, err := l.Resume(); !errors.Is(err, thzlab.ErrFrequency) {
		t.Errorf("resuming gave %v", err)
	}
	l.Write("test.star", strings.Replace(text, "\n", "\nset_source(300)\n", 1))
	l.Must(l.Resume())
}
