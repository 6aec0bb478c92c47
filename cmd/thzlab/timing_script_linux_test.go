package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/safefile"
)

// callJobs are scripts of which the last call is timed.
func callJobs() (jobs []timedJob) {
	const (
		coarse       = "scan('digit:5')"
		fine         = "scan('digit:5', step_mm = 0.31)"
		twoImages    = "[scan('digit:6', d, 'fly') for d in ['forward', 'backward']]\n"
		twentyImages = "[scan('digit:%d' % n, d, 'fly') for n in range(10) for d in ['forward', 'backward']]\n"
	)
	planes := func(n int) string {
		return fmt.Sprintf("[scan('none', model = 'lens.npz', width_mm = 8, step_mm = 0.4, z_mm = 16 * i / %d - 8) for i in range(%[1]d)]\n", n)
	}
	curves := func(points int) string {
		return fmt.Sprintf("plot('a', range(%d), [[i %% n for i in range(%[1]d)] for n in range(2, 8)])", points)
	}
	for _, c := range []struct{ name, needs, small, large string }{
		{"home", "", "home()", ""},
		{"move", "home", "move(41, 57)", ""},
		{"read", "calibrate", "read(40)", "read(400)"},
		{"set_lockin", "", "set_lockin(time_constant_ms = 10)", ""},
		{"set_source", "", "set_source(390)", ""},
		{"mount", "home", "mount('digit:1')", ""},
		{"prompt", "", "prompt('Close the lid.')", ""},
		{"now", "", "now()", ""},
		{"wait", "", "wait(60)", "wait(600)"},
		{"wait_steady", "home", "wait_steady(60)", "wait_steady(600)"},
		{"calibrate", "home", "calibrate()", ""},
		{"find_axis", "calibrate", "find_axis()", ""},
		{"scan", "calibrate", coarse, fine},
		{"measure", "calibrate", "measure(" + coarse + ")", "measure(" + fine + ")"},
		{"pixels", "calibrate", "pixels(" + coarse + ")", "pixels(" + fine + ")"},
		{"simulate", "", "simulate('digit:5')", "simulate('digit:5', step_mm = 0.31)"},
		{"focus", "run-through-focus", planes(11) + "focus('a')", planes(110) + "focus('a')"},
		{"plot-curves", "", curves(100), curves(1000)},
		{"export", "calibrate", "export(" + coarse + ", 'a.csv')", "export(" + fine + ", 'a.csv')"},
		{"plot", "", "plot('a', range(100), [i % 7 for i in range(100)])", "plot('a', range(1000), [i % 7 for i in range(1000)])"},
		{"note", "", "note('a' * 100)", "note('a' * 1000)"},
		{"compare", "run", twoImages + "compare()", twentyImages + "compare()"},
		{"diagnose", "run", twoImages + "diagnose()", twentyImages + "diagnose()"},
		{"report", "run", twoImages + "report()", twentyImages + "report()"},
	} {
		bench := "sim"
		if c.name == "set_source" {
			bench = "sim-sweep"
		}
		jobs = append(jobs, timedJob{"call-" + c.name, c.needs, c.small, c.large, func(l timedLab, b *testing.B, text string) cost {
			return l.lastCall(b, bench, text)
		}})
	}
	return jobs
}

// lastCall runs a script, and takes the time of its last call from the journal.
func (l timedLab) lastCall(b *testing.B, bench, text string) cost {
	l.write(b, "call.star", safefile.Bytes([]byte(text)))
	run := b.TempDir()
	took := timeCommand(b, l.dir, l.env, "run", "call.star", "--bench", bench, "--out", run)
	var beganNS int64
	err := logbook.Follow(run).Each(func(r logbook.Record) error {
		switch r.Kind {
		case logbook.KindCall:
			beganNS = r.UnixNS
		case logbook.KindResult:
			took.elapsed = time.Duration(r.UnixNS - beganNS)
		}
		return nil
	})
	if err != nil {
		b.Fatal(err)
	}
	return took
}
