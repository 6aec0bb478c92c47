package thzlab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/thzlab/thzlab/configs"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/scan"
)

// scriptLab is a lab folder with one script and its run, and a record of what its operator saw.
type scriptLab struct {
	*testing.T
	dir, bench string
	asked      []instruments.Prompt
	notes      []string
	stopAt     string // the operator refuses the next prompt that holds this text
	options    LabOptions
}

var errWalkedAway = errors.New("the operator walked away")

func newScriptLab(t *testing.T, bench, text string) *scriptLab {
	l := &scriptLab{T: t, dir: t.TempDir(), bench: bench}
	l.options = LabOptions{Dir: l.dir, Notify: func(text string) { l.notes = append(l.notes, text) }}
	l.options.Operator = instruments.OperatorFunc(func(_ context.Context, p instruments.Prompt) error {
		if l.stopAt != "" && strings.Contains(p.Text, l.stopAt) {
			l.stopAt = ""
			return errWalkedAway
		}
		l.asked = append(l.asked, p)
		return nil
	})
	l.write("test.star", text)
	return l
}

func (l *scriptLab) path(name string) string { return filepath.Join(l.dir, name) }

func (l *scriptLab) write(name, text string) {
	if err := os.WriteFile(l.path(name), []byte(text), 0o666); err != nil {
		l.Fatal(err)
	}
}

func (l *scriptLab) run(ctx context.Context, settings map[string]string) (*ScriptResult, error) {
	o := l.options
	o.Bench = l.bench
	return RunScript(ctx, ScriptRequest{l.path("test.star"), l.path("run"), settings}, o)
}

func (l *scriptLab) resume(redo ...int) (*ScriptResult, error) {
	l.asked, l.notes = nil, nil
	return ResumeScript(l.Context(), ResumeRequest{Dir: l.path("run"), Redo: redo}, l.options)
}

func (l *scriptLab) must(result *ScriptResult, err error) *ScriptResult {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
	return result
}

// noted parses the numbers of the last note that starts with a word.
func (l *scriptLab) noted(word string, numbers ...any) {
	l.Helper()
	for _, note := range slices.Backward(l.notes) {
		if rest, found := strings.CutPrefix(note, word+" "); found {
			if _, err := fmt.Sscan(rest, numbers...); err != nil {
				l.Fatalf("%q: %v", note, err)
			}
			return
		}
	}
	l.Fatalf("no note starts with %q in %q", word, l.notes)
}

func (l *scriptLab) currentNumbers() (numbers []int) {
	folders, err := logbook.CurrentScans(l.path("run"))
	if err != nil {
		l.Fatal(err)
	}
	for _, folder := range folders {
		numbers = append(numbers, folder.Header.Number)
	}
	return numbers
}

// files is the content of everything in the lab, by path.
func (l *scriptLab) files() map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(l.dir, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path) // a folder has none
		files[path] = string(content)
		return nil
	})
	return files
}

func TestRehearsalCatchesMistakesWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"home()\nmove(10, 10)\nmove(120, 10)":     "test.star:3: stage x = 120 mm is outside its travel",
		"home()\nscan('digit:1', width_mm = 150)": "test.star:2: the scan does not fit",
		"home()\nscan('digit:1' 'forward')":       "test.star:2: syntax error",
		"home()\nwhile True:\n  read()":           "test.star:2: this loop never ends",
		"n = 0\nwhile n < 3:\n  wait(3600)":       "test.star:3: the script has used",
		"scan('missing.npy')":                     "test.star:1: ",
		"\nscan('digit:1', 'sideways')":           "test.star:2: ",
		"set_source(380)":                         "test.star:1: cannot go from 400 to 380 GHz",
		"set_lockin(time_constant_ms = 7)":        "test.star:1: ",
		"wait(-1)":                                "test.star:1: seconds",
		"read(-5)":                                "test.star:1: samples",
		"measure(4)":                              "test.star:1: there is no complete scan 4",
		"plot('../up', [1], [1])":                 `test.star:1: cannot name a file "../up"`,
		"plot('a', [1, None], [1, 2])":            "test.star:1: plot: x holds None",
		`scan("objects\three.png")`:               `test.star:1: "objects\three.png" holds a control character; write a path with /`,
		"export(scan('digit:1', width_mm = 3), 'a.csv')\nplot('A', [1], [1])": "test.star:2: A.csv already holds another scan",
		"plot('nul', [1], [1])":                          "cannot name a file",
		"s = scan('digit:1', width_mm = 3)\nmeasure(s)":  "test.star:2: ",
		"wait_steady(10, within = 1e-6, timeout_s = 20)": "test.star:1: after 1 minutes the source still changes",
	} {
		l := newScriptLab(t, "paper", text)
		l.options.Rehearse = true
		before := l.files()
		if _, err := l.run(t.Context(), nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "resume") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
		if !reflect.DeepEqual(before, l.files()) {
			t.Errorf("%q: the rehearsal wrote to the lab", text)
		}
	}
}

// With THZLAB_STUDY=1 it takes all ten digits. Otherwise it takes one, and the time for the others is reckoned from that.
func TestValidateImagerAndItsRehearsal(t *testing.T) {
	if testing.Short() {
		t.Skip("fits two reports")
	}
	t.Parallel()
	text, _ := configs.Experiments.Read("validate-imager")
	if lines := strings.Count(string(text), "\n"); lines > 25 {
		t.Errorf("the script has %d lines", lines)
	}
	settings, images := map[string]string{"objects": "digit:4"}, 2
	if os.Getenv("THZLAB_STUDY") != "" {
		settings, images = nil, 20
	}
	l := newScriptLab(t, "sim", string(text))
	l.options.Rehearse = true
	before := l.files()
	rehearsed := l.must(l.run(t.Context(), settings))
	if !reflect.DeepEqual(before, l.files()) {
		t.Error("the rehearsal wrote to the lab")
	}
	l.options.Rehearse = false
	r := l.must(l.run(t.Context(), settings))
	if _, err := os.Stat(r.Report); err != nil || r.Verdict != "pass" || r.Scans != images || len(r.Prompts) != len(rehearsed.Prompts) {
		t.Fatalf("got %+v (%v) after the rehearsal %+v", r, err, rehearsed)
	}
	for i, prompt := range r.Prompts {
		if p := rehearsed.Prompts[i]; p.Text != prompt.Text || math.Abs(p.AtSeconds-prompt.AtSeconds) > 1+0.05*prompt.AtSeconds {
			t.Errorf("%+v was rehearsed as %+v", prompt, p)
		}
	}
	last := r.Prompts[len(r.Prompts)-2:]
	allS := r.BenchSeconds + float64(20-images)*(last[1].AtSeconds-last[0].AtSeconds)
	t.Logf("%.1f s of bench time, rehearsed as %.1f s; %.0f s for 20 images", r.BenchSeconds, rehearsed.BenchSeconds, allS)
	if allS >= 3600 || math.Abs(rehearsed.BenchSeconds/r.BenchSeconds-1) > 0.05 {
		t.Error("that is too long, or not as rehearsed")
	}
}

func TestResumeRestoresWhatTheScriptHadSet(t *testing.T) {
	l := newScriptLab(t, "sim-sweep", `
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
	l.stopAt = "second"
	if _, err := l.run(t.Context(), nil); !errors.Is(err, errWalkedAway) || !strings.Contains(err.Error(), "test.star:8: ") {
		t.Fatal(err)
	}
	// Overnight, someone takes the assembly out, and everything is switched off.
	if err := os.RemoveAll(l.path("twin")); err != nil {
		t.Fatal(err)
	}
	l.must(l.resume())
	var kinds []string
	for _, p := range l.asked {
		kinds = append(kinds, fmt.Sprintf("%.12s", p.Text))
	}
	if want := []string{"second", "The stages w", "Mount digit:"}; !slices.Equal(kinds, want) {
		t.Errorf("the operator was asked %q, want %q", kinds, want)
	}
	var before, after, x, y, ms, ghz, dbm, waited float64
	l.noted("volts", &before, &after)
	l.noted("place", &x, &y)
	l.noted("set", &ms, &ghz, &dbm)
	l.noted("waited", &waited)
	if math.Abs(after-before) > 0.002 || x != 0 || y != 0 || ms != 10 || ghz != 390 || dbm != 8 || waited < 120 {
		t.Errorf("got %q", l.notes)
	}
	files := l.files()
	if l.must(l.resume()); len(l.asked) > 0 || !reflect.DeepEqual(files, l.files()) {
		t.Error("resuming a complete run did something")
	}
}

func TestEditedScripts(t *testing.T) {
	const small = "scan('digit:%d', width_mm = 3)\n"
	l := newScriptLab(t, "sim", fmt.Sprintf(small+small, 1, 2))
	l.stopAt = "digit:2"
	if _, err := l.run(t.Context(), nil); !errors.Is(err, errWalkedAway) || !strings.HasSuffix(err.Error(), "thzlab resume "+l.path("run")) {
		t.Fatal(err)
	}
	l.write("test.star", fmt.Sprintf("# changed\n"+small+small, 7, 2))
	files := l.files()
	if _, err := l.resume(); err == nil || !strings.Contains(err.Error(), `test.star:2: the script now calls scan(object="digit:7", width_mm=3)`) || !reflect.DeepEqual(files, l.files()) {
		t.Fatalf("got %v, or files were changed", err)
	}
	// The call that was interrupted may change; its partial scan stays, and no longer counts.
	l.write("test.star", fmt.Sprintf(small+small, 1, 5))
	if r := l.must(l.resume()); r.Scans != 2 || !slices.Equal(l.currentNumbers(), []int{1, 3}) || !scan.IsFolder(scan.Numbered(r.Dir, 2)) {
		t.Errorf("got %+v with the scans %v", r, l.currentNumbers())
	}
	l.write("run/script.star", "home()")
	if _, err := l.resume(); err == nil || !strings.Contains(err.Error(), "--script") {
		t.Errorf("an edit to the run's copy gave %v", err)
	}
}

func TestRedoKeepsTheFirstAttempt(t *testing.T) {
	l := newScriptLab(t, "sim-sweep", `
calibrate()
set_source(390)
first = scan("digit:1", width_mm = 5)
set_source(400)
second = scan("digit:2", width_mm = 5)
if measure(second).peak > 0:
    scan("digit:2", width_mm = 5, redo = second)
note("power %s" % measure(first).power_mm2)`)
	l.must(l.run(t.Context(), nil))
	var was, is float64
	l.noted("power", &was)
	journal, _ := os.ReadFile(l.path("run/scan-001/journal.log"))

	l.stopAt = "digit:1"
	if _, err := l.resume(1); !errors.Is(err, errWalkedAway) || !slices.Equal(l.currentNumbers(), []int{1, 3}) {
		t.Fatalf("an interrupted redo gave %v and the scans %v", err, l.currentNumbers())
	}
	r := l.must(l.resume())
	l.noted("power", &is)
	again, err := scan.Open(l.path("run/scan-004"))
	if err != nil || again.Header.FrequencyGHz != 390 || r.Scans != 2 || !slices.Equal(l.currentNumbers(), []int{3, 4}) {
		t.Fatalf("got %v, %+v and the scans %v", err, r, l.currentNumbers())
	}
	if is == was || math.Abs(is/was-1) > 0.1 {
		t.Errorf("the power was %g and is %g; want a new value within noise", was, is)
	}
	if kept, _ := os.ReadFile(l.path("run/scan-001/journal.log")); !slices.Equal(kept, journal) {
		t.Error("the first attempt has changed")
	}
	if _, err := l.resume(9); err == nil || !strings.Contains(err.Error(), "no complete scan 9") {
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
	l := newScriptLab(t, "sim", text)
	l.must(l.run(t.Context(), nil))
	for _, line := range []string{`export(1, "Curve.csv")`, `plot("one", [1], [1])`, `export(scan("digit:2", width_mm = 3), "one.csv")`} {
		l.write("test.star", text+line)
		if _, err := l.resume(); err == nil || !strings.Contains(err.Error(), "already holds") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestPathsCountFromTheScript(t *testing.T) {
	l := newScriptLab(t, "", "")
	l.write("c+d.png", "")
	e := experiment{header: logbook.Header{Base: l.dir}}
	for name, want := range map[string]string{
		"": "", "digit:3+digit:4": "digit:3+digit:4", "a.png": l.path("a.png"), "c+d.png": l.path("c+d.png"),
		"digit:3+b.png": "digit:3+" + l.path("b.png"), "a.png+b.png": l.path("a.png") + "+" + l.path("b.png"),
	} {
		if got := e.path(name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func TestWarmUpWaitsForTheSource(t *testing.T) {
	sim, _ := configs.Benches.Read("sim")
	for _, monitor := range []string{"monitor_input = 1", "monitor_input = 0"} {
		l := newScriptLab(t, "", `note("steady %s" % wait_steady(100, within = 0.02).seconds)`)
		l.bench = l.path("bench.toml")
		l.write("bench.toml", strings.Replace(string(sim), "monitor_input = 1", monitor, 1)+
			"\n[twin.source]\nsteps = [{at_s = 120, factor = 1.05}, {at_s = 180, factor = 1.05}, {at_s = 240, factor = 1.05}]\n")
		r := l.must(l.run(t.Context(), nil))
		if r.BenchSeconds < 310 || r.BenchSeconds > 360 {
			t.Errorf("with %s it was steady at %.0f s, want a window after the last step, at 240 s", monitor, r.BenchSeconds)
		}
	}
}

func TestBeamProfileFindsTheTwinsBeam(t *testing.T) {
	sim, _ := configs.Benches.Read("sim")
	text, _ := configs.Experiments.Read("beam-profile")
	l := newScriptLab(t, "", string(text)+`note("beam %s %s %s" % (beam.x_mm, beam.width_x_mm, beam.width_y_mm))`)
	l.bench = l.path("bench.toml")
	l.write("bench.toml", string(sim)+"\n[illumination]\nwaist_mm = 9.0\n")
	l.must(l.run(t.Context(), nil))
	var x, wide, high float64
	if l.noted("beam", &x, &wide, &high); math.Abs(x) > 0.1 || math.Abs(wide-18) > 0.5 || math.Abs(high-18) > 0.5 {
		t.Errorf("a beam of 18 mm on the axis came out at x = %g mm, %g x %g mm", x, wide, high)
	}
}

// The fixture was written by the first format, and killed during its second prompt.
func TestAnExperimentOfFormatOneResumes(t *testing.T) {
	l := newScriptLab(t, "sim", "")
	if err := os.CopyFS(l.path("run"), os.DirFS("testdata/experiment-format-1")); err != nil {
		t.Fatal(err)
	}
	var ms float64
	l.must(l.resume())
	if l.noted("filter", &ms); ms != 10 || len(l.asked) != 1 || l.asked[0].Text != "second" {
		t.Errorf("asked %v, with the filter at %g ms", l.asked, ms)
	}
	l.write("run/"+logbook.HeaderFile, `{"format": 2}`)
	if _, err := l.resume(); err == nil || !strings.Contains(err.Error(), "update thzlab") {
		t.Errorf("a newer format gave %v", err)
	}
}

func TestTheManualNamesEveryFunction(t *testing.T) {
	manual, err := os.ReadFile("docs/scripting.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range new(experiment).functions() {
		names, optional := f.Params()
		for i := range names {
			if optional[i] {
				names[i] += "?"
			}
		}
		if signature := "`" + f.Name + "(" + strings.Join(names, ", ") + ")`"; !strings.Contains(string(manual), signature) {
			t.Errorf("docs/scripting.md lacks %s", signature)
		}
	}
}
