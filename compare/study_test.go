package compare

import (
	"math"
	"testing"
	"time"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/study"
)

// onEachBench runs a study on each kind of bench, with imager-print on the twin's solid layers.
func onEachBench(t *testing.T, firstSeed uint64, run func(t *testing.T, realistic bool, next func() *bench)) {
	study.Only(t)
	model := must(design.LoadModel("imager-print"))
	for i, name := range []string{"aperture-ideal", "aperture-realistic", "point-ideal", "point-realistic"} {
		t.Run(name, func(t *testing.T) {
			seed := firstSeed + 1000*uint64(i)
			run(t, i%2 == 1, func() *bench {
				seed++
				b := newBench(t, model, design.Solid, seed, []design.Probe{aperture, point}[i/2])
				if i%2 == 1 {
					b.realistic()
				}
				return b
			})
		})
	}
}

func atLeast(t *testing.T, what string, count, of int, share float64) {
	t.Helper()
	if t.Logf("%s: %d of %d", what, count, of); float64(count) < share*float64(of) {
		t.Errorf("want %g%%", 100*share)
	}
}

func count(ok bool) int {
	if ok {
		return 1
	}
	return 0
}

func (b *bench) passes(t *testing.T) bool {
	return must(Compare(t.Context(), b.model, b.scans(), b.options())).Verdict == Pass
}

func TestStudyVerdicts(t *testing.T) {
	const seeds = 10
	onEachBench(t, 10000, func(t *testing.T, realistic bool, next func() *bench) {
		good, shifted, gross := 0, 0, 0
		for range seeds {
			good += count(next().passes(t))
			shifted += count(!next().shifted(1.5).passes(t))
			b := next()
			b.blunder(int(b.seed))
			gross += count(!b.passes(t))
		}
		atLeast(t, "good stacks that pass", good, seeds, map[bool]float64{false: 0.95, true: 0.9}[realistic])
		atLeast(t, "stacks with a layer 1.5 mm out that fail", shifted, seeds, 0.95)
		atLeast(t, "gross mistakes that fail", gross, seeds, 0.95)
	})
}

func TestStudyShifts(t *testing.T) {
	const seeds = 4
	onEachBench(t, 20000, func(t *testing.T, realistic bool, next func() *bench) {
		var right, wrong, mended, covered int
		var worstLateral, worstAxial float64
		var slowest, total time.Duration
		for range seeds {
			b, start := next(), time.Now()
			b.shifted(0.5 + b.random(4).Float64())
			d := must(Diagnose(t.Context(), b.model, b.scans(), b.options()))
			slowest, total = max(slowest, time.Since(start)), total+time.Since(start)
			lateral, axial := b.errors(d)
			ok := len(d.Mistakes) == 0 && (lateral <= 0.05 && axial <= 0.25 || realistic && lateral <= 0.15)
			if right += count(ok); !ok {
				t.Logf("seed %d: off by %.3f and %.3f mm; %s %v %+v", b.seed, lateral, axial, d.Summary, d.Advice, d.Fits)
			}
			if !d.Explained {
				continue
			}
			wrong, worstLateral, worstAxial = wrong+count(!ok), max(worstLateral, lateral), max(worstAxial, axial)
			for i, x := range d.ShiftXMM {
				covered += count(math.Abs(x-b.stack.ShiftXMM[i]) < 2*d.Uncertainty.ShiftXMM[i])
			}
			b.follow(d)
			mended += count(b.passes(t))
		}
		atLeast(t, "right", right, seeds, 0.9)
		atLeast(t, "pass after the advice", mended, right+wrong, 0.9)
		atLeast(t, "x shifts within two stated deviations", covered, 3*(right+wrong), 0.75)
		t.Logf("worst errors %.3f mm sideways, %.3f mm in gap; mean time %v, slowest %v", worstLateral, worstAxial, total/time.Duration(seeds), slowest)
		if t.Logf("explained but wrong: %d", wrong); wrong > 1 {
			t.Error("want at most 1")
		}
	})
}

func TestStudyMistakes(t *testing.T) {
	const seeds = 3
	onEachBench(t, 30000, func(t *testing.T, _ bool, next func() *bench) {
		named, wrong := 0, 0
		var slowest time.Duration
		for range seeds {
			b, start := next(), time.Now()
			want := b.blunder(int(b.seed))
			d := must(Diagnose(t.Context(), b.model, b.scans(), b.options()))
			slowest = max(slowest, time.Since(start))
			if named += count(names(d, want)); !names(d, want) {
				wrong += count(d.Explained)
				t.Logf("seed %d: want %v, got %s %v", b.seed, want, d.Summary, d.Mistakes)
			}
		}
		atLeast(t, "named", named, seeds, 0.9)
		if t.Logf("explained but wrong: %d; slowest %v", wrong, slowest); wrong > 1 {
			t.Error("want at most 1")
		}
	})
}
