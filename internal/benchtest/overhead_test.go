package benchtest

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/scan"
)

// BenchmarkStepScan times everything but the waiting: drivers, journal and fsync, and the twin's own work too.
func BenchmarkStepScan(b *testing.B) {
	for _, side := range []int{37, 1000} {
		b.Run(fmt.Sprint(side, "x", side), func(b *testing.B) {
			var first, last time.Duration
			var memory runtime.MemStats
			for b.Loop() {
				var marks [11]time.Time // at each tenth
				options := thzlab.LabOptions{Config: benchConfig("sim", 1), Dir: b.TempDir(), Progress: func(p scan.Progress) {
					if tenth := p.Points * 10 / p.Total; p.Event == nil && marks[tenth].IsZero() {
						marks[tenth] = time.Now()
					}
				}}
				must(thzlab.WithLab(b.Context(), options, func(l *thzlab.Lab) (*thzlab.ScanResult, error) {
					return l.Scan(b.Context(), thzlab.ScanRequest{Out: options.Dir + "/run", Object: "digit:3", StepMM: 36 / float64(side-1)})
				}))
				first, last = first+marks[1].Sub(marks[0]), last+marks[10].Sub(marks[9])
			}
			runtime.ReadMemStats(&memory)
			points := float64(b.N * side * side)
			b.ReportMetric(b.Elapsed().Seconds()*1000/points, "ms/point")
			b.ReportMetric(first.Seconds()*10000/points, "ms/point-first-tenth")
			b.ReportMetric(last.Seconds()*10000/points, "ms/point-last-tenth")
			b.ReportMetric(float64(memory.Sys)/1e6, "MB")
		})
	}
}
