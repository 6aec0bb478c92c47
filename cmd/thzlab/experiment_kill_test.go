package main

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/miniature"
	"github.com/thzlab/thzlab/internal/study"
	"github.com/thzlab/thzlab/scan"
)

// history is what an experiment's journals say was done.
type history struct {
	answered []answer
	scores   struct {
		Verdict     string
		Suppression float64
		Images      []struct {
			PCC   float64 `json:"pcc_simulation"`
			Noise float64 `json:"pcc_noise"`
			Power float64
		}
	}
	scans, calls int
	cut          map[string]int // how often each function was interrupted
}

type answer struct {
	call, session int
	text          string
}

func (l killedLab) history(run string) (h history) {
	h.cut = map[string]int{}
	dir, session := filepath.Join(l.dir, run), 0
	follower := logbook.Follow(dir)
	err := follower.Each(func(r logbook.Record) error {
		switch {
		case r.Kind == logbook.KindStart:
			if session++; follower.Pending != nil {
				h.cut[follower.Pending.Name]++
			}
		case r.Kind == logbook.KindPrompt:
			h.answered = append(h.answered, answer{follower.Pending.ID, session, r.Text})
		case r.Kind == logbook.KindResult && follower.Pending.Name == "report":
			return json.Unmarshal(r.Result, &h.scores)
		}
		return nil
	})
	if err != nil || !follower.Complete {
		l.Fatalf("%s is not complete: %v", run, err)
	}
	h.calls = len(follower.Calls)
	// The scans that find the axis count too.
	all, err := runs.List(dir, runs.Filter{})
	if err != nil {
		l.Fatal(err)
	}
	for _, summary := range all {
		folder, err := scan.Open(summary.Dir)
		completions := 0
		if err == nil {
			err = folder.Follow().Each(func(r scan.Record) error {
				if completions > 0 || r.Event != nil && r.Event.Kind == scan.EventComplete {
					completions++
				}
				return nil
			})
		}
		if h.scans++; err != nil || completions != 1 {
			l.Fatalf("%s has %d records from its completion on: %v", summary.Dir, completions, err)
		}
	}
	return h
}

// repeats counts the prompts that were carried out more often than in an unbroken run, apart from mounts and homing.
// A step of the calibration may be among them only if it was the last thing done before a kill: its reading was lost.
func (h history) repeats(t *testing.T, whole history) (unread int) {
	left := map[answer]int{}
	for _, a := range whole.answered {
		left[answer{call: a.call, text: a.text}]++
	}
	for i, a := range h.answered {
		key, cut := answer{call: a.call, text: a.text}, i+1 < len(h.answered) && h.answered[i+1].session != a.session
		if strings.Contains(a.text, "Leave the beam unblocked") || strings.Contains(a.text, "will now home") {
			continue
		}
		again := 0
		for _, later := range h.answered[i+1:] {
			if later.call == a.call && later.text == a.text {
				again++
			}
		}
		if cut && again >= left[key] && (strings.Contains(a.text, "attenuator") || strings.Contains(a.text, "lock the beam")) {
			unread++
		} else if left[key]--; left[key] < 0 {
			t.Errorf("the operator had to do this again: %s", a.text)
		}
	}
	return unread
}

// hangs is the time after which a command is taken to hang.
const hangs = 5 * time.Minute

// killAfter starts a command, and kills it some time after the experiment "run" has got through a number of calls.
func (l killedLab) killAfter(calls int, delay time.Duration, args ...string) {
	var output bytes.Buffer
	cmd := exec.Command("thzlab", args...)
	cmd.Dir, cmd.Stderr = l.dir, &output
	if err := cmd.Start(); err != nil {
		l.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	follower := logbook.Follow(filepath.Join(l.dir, "run"))
	for deadline := time.Now().Add(hangs); len(follower.Calls) < calls && len(ended) == 0 && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		_ = follower.Each(nil) // fails until the folder is there
	}
	select {
	case err := <-ended:
		if err != nil {
			l.Fatalf("thzlab %v: %v\n%s", args, err, &output)
		}
		l.Log("the run ended before it was killed")
		return
	case <-time.After(delay):
	}
	_ = cmd.Process.Kill()
	if err := <-ended; len(follower.Calls) < calls {
		l.Fatalf("thzlab %v hung until %v", args, err)
	}
}

func (l killedLab) startOrResume(start []string) []string {
	if logbook.IsExperiment(filepath.Join(l.dir, "run")) {
		return []string{"resume", "run"}
	}
	return slices.Clone(start)
}

// validate-imager is killed a random time after random calls. With THZLAB_STUDY=1 it takes all 20 images on "sim", through 50 kills.
func TestKilledExperimentsResume(t *testing.T) {
	if testing.Short() {
		t.Skip("fits two reports")
	}
	t.Setenv("THZLAB_CACHE", t.TempDir())
	kills, seed, speed, longest := 6, uint64(1), "600", 200*time.Millisecond
	start := []string{"run", "validate-imager", "--out", "run", "--bench", miniature.Path(t, miniature.SolidTwin), "--set", "objects=digit:3"}
	if study.Full() {
		kills, seed, speed, longest, start = 50, 300001, "300", 400*time.Millisecond, append(start[:5], "sim")
	}
	unbroken, l, random := killedLab{t, t.TempDir()}, killedLab{t, t.TempDir()}, rand.New(rand.NewPCG(seed, 0))
	unbroken.run(hangs, start...)
	moments, calls := make([]int, kills), unbroken.history("run").calls
	for i := range moments {
		moments[i] = random.IntN(calls - 1)
	}
	for _, calls := range slices.Sorted(slices.Values(moments)) {
		l.killAfter(calls, time.Duration(random.Int64N(int64(longest))), append(l.startOrResume(start), "--speed", speed)...)
	}
	l.run(hangs, l.startOrResume(start)...)
	got, want := l.history("run"), unbroken.history("run")
	if got.scans != want.scans || len(got.scores.Images) != len(want.scores.Images) || len(want.scores.Images) == 0 || got.scores.Verdict != want.scores.Verdict {
		t.Fatalf("after %d kills there are %d scans and %+v, want %d and %+v", kills, got.scans, got.scores, want.scans, want.scores)
	}
	var worstPCC, worstSigmas, worstPower float64
	for i, image := range got.scores.Images {
		whole := want.scores.Images[i]
		worstPCC, worstPower = max(worstPCC, math.Abs(image.PCC-whole.PCC)), max(worstPower, math.Abs(image.Power/whole.Power-1))
		worstSigmas = max(worstSigmas, math.Abs(image.PCC-whole.PCC)/math.Hypot(image.Noise, whole.Noise))
	}
	t.Logf("%d kills, with sessions resumed in %v; PCC within %.4f (%.1f standard deviations of its noise) "+
		"and power within %.1f%% of an unbroken run; %d calibration steps were cut before their reading",
		kills, got.cut, worstPCC, worstSigmas, 100*worstPower, got.repeats(t, want))
	if worstPCC > 0.02 || worstPower > 0.04 {
		t.Error("that is more than noise")
	}
}

// The kill falls between setting the source and scanning. The twin's instruments then start from power-on, and its stages unhomed.
func TestKilledAfterSettingTheSource(t *testing.T) {
	t.Parallel()
	const text = `calibrate()
set_lockin(time_constant_ms = 10)
set_source(385)
wait(30)
image = scan("digit:3", width_mm = 12)
export(image, "image.npz")`
	unbroken, l := killedLab{t, t.TempDir()}, killedLab{t, t.TempDir()}
	for _, lab := range []killedLab{unbroken, l} {
		if err := os.WriteFile(filepath.Join(lab.dir, "test.star"), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	start := []string{"run", "test.star", "--bench", "sim-sweep", "--out", "run"}
	unbroken.run(hangs, start...)

	l.killAfter(3, 0, append(start, "--speed", "300")...)
	if scan.IsFolder(filepath.Join(l.dir, "run", "scan-001")) {
		t.Skip("this machine is too busy: the scan had started before the kill arrived")
	}
	if err := os.RemoveAll(filepath.Join(l.dir, "twin")); err != nil {
		t.Fatal(err)
	}
	l.run(hangs, "resume", "run")
	got, want := l.measure("run/scan-001"), unbroken.measure("run/scan-001")
	folder, _ := scan.Open(filepath.Join(l.dir, "run", "scan-001"))
	pcc, power := metric.PCC(metric.Pixels(got), metric.Pixels(want)), mat.Sum(got)/mat.Sum(want)-1
	t.Logf("PCC %.4f and power %+.1f%% against an unbroken run", pcc, 100*power)
	if h := folder.Header; h.FrequencyGHz != 385 || h.LockIn.TimeConstantMS != 10 || pcc < 0.995 || math.Abs(power) > 0.03 {
		t.Errorf("scanned at %g GHz and %g ms", h.FrequencyGHz, h.LockIn.TimeConstantMS)
	}
}
