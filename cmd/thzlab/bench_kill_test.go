package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/internal/study"
	"github.com/thzlab/thzlab/scan"
)

// killedLab runs thzlab in a lab folder, as processes that can be killed.
type killedLab struct {
	*testing.T
	dir string
}

// run reports whether the command was still running after a time, and was killed. It fails the test if the command does.
func (l killedLab) run(after time.Duration, args ...string) (killed bool) {
	ctx, cancel := context.WithTimeout(l.Context(), after)
	defer cancel()
	cmd := exec.CommandContext(ctx, "thzlab", args...)
	cmd.Dir = l.dir
	output, err := cmd.CombinedOutput()
	if err != nil && ctx.Err() == nil {
		l.Fatalf("thzlab %v: %v\n%s", args, err, output)
	}
	return err != nil
}

// measure returns a run's power, and fails unless the run is complete with one reading of each point.
func (l killedLab) measure(run string) *mat.Dense {
	folder, err := scan.Open(filepath.Join(l.dir, run))
	if err != nil {
		l.Fatal(err)
	}
	readings := 0
	if err := folder.Follow().Each(func(r scan.Record) error { readings += len(r.Readings); return nil }); err != nil {
		l.Fatal(err)
	}
	m, err := calibrate.Measure(folder, nil)
	if err != nil || m.RequirePower(run) != nil || readings != m.Status.Total {
		l.Fatalf("%s: %v, with %d readings and the status %+v", run, err, readings, m.Status)
	}
	return calibrate.NewResampler(m.XMM, m.YMM, int(m.XMM[len(m.XMM)-1]/1.2+1e-9), 2.4).Resample(m.Power)
}

// Scans are killed at random moments, again and again, until they finish. THZLAB_STUDY=1 makes that 200 kills.
func TestKilledScansResume(t *testing.T) {
	if testing.Short() {
		t.Skip("times its kills for a program at full speed")
	}
	quota, seed := 3, uint64(1)
	if study.Full() {
		quota, seed = 50, 100001
	}
	for _, c := range []struct {
		mode, width, pace, served string
		longest                   time.Duration
	}{
		{"step", "36", "1500", "", 400 * time.Millisecond},
		{"fly", "36", "300", "", 500 * time.Millisecond},
		{"step", "8", "", "30", 1500 * time.Millisecond},
		{"fly", "8", "", "4", 8 * time.Second},
	} {
		t.Run(c.mode+c.served, func(t *testing.T) {
			if c.served == "4" && quota < 50 {
				t.Skip("needs a quiet machine and some minutes; set THZLAB_STUDY=1")
			}
			t.Parallel()
			l, random := killedLab{t, t.TempDir()}, rand.New(rand.NewPCG(seed, uint64(c.longest)))
			bench, pace := "sim", []string{"--speed", c.pace}
			if c.served != "" {
				bench, pace = serveTwin(t, "--speed", c.served).Bench, nil
			}
			const hang = 3 * time.Minute
			l.run(hang, "calibrate", "--bench", "sim")
			kills, runs, worst := 0, 0, 1.0
			for ; kills < quota; runs++ {
				run := fmt.Sprint("run", runs)
				object := fmt.Sprint("digit:", random.IntN(10))
				scanArgs := []string{"scan", "--model", "imager-bench-reference", "--object", object, "--mode", c.mode, "--width-mm", c.width}
				l.run(hang, append(scanArgs, "--bench", "sim", "--out", run+"-whole")...)
				for killed := true; killed; {
					args, after := []string{"resume", run}, time.Duration(random.Int64N(int64(c.longest)))
					if !scan.IsFolder(filepath.Join(l.dir, run)) {
						args = append(scanArgs, "--bench", bench, "--out", run)
					}
					if kills >= quota {
						after = hang
					}
					if killed = l.run(after, append(args, pace...)...); killed && after == hang {
						t.Fatalf("thzlab %v hangs", args)
					} else if killed {
						kills++
					}
				}
				got, want := l.measure(run), l.measure(run+"-whole")
				pcc, power := metric.PCC(metric.Pixels(want), metric.Pixels(got)), mat.Sum(got)/mat.Sum(want)-1
				if worst = min(worst, pcc); pcc < 0.98 || math.Abs(power) > 0.05 {
					t.Errorf("%s against an unbroken scan: PCC %.4f, power %+.1f%%", run, pcc, 100*power)
				}
			}
			t.Logf("%d kills in %d scans; the lowest PCC with an unbroken scan is %.4f", kills, runs, worst)
		})
	}
}
