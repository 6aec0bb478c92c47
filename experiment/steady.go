package experiment

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/internal/figure"
	"github.com/thzlab/thzlab/internal/logbook"
)

// windowLevels is how often the source is read in one window, which is judged by the means of its quarters.
const windowLevels = 12

// The defaults of wait_steady.
const (
	usualWindowS  = 300
	usualWithin   = 0.01
	usualTimeoutS = 2 * 3600
)

// warmUp waits for the source to steady.
type warmUp struct{ *rig }

type steadyArgs struct {
	WindowS  *float64 `json:"window_s,omitzero"`
	Within   *float64 `json:"within,omitzero"`
	TimeoutS *float64 `json:"timeout_s,omitzero"`
}

type steadyValue struct {
	Seconds float64 `json:"seconds"`
	Change  float64 `json:"change"`
}

// patience is steadyArgs with its defaults.
type patience struct{ windowS, within, timeoutS float64 }

func (a steadyArgs) patience() (patience, error) {
	const finest = 1e-6
	p := patience{windowS: valueOr(a.WindowS, usualWindowS), within: valueOr(a.Within, usualWithin)}
	p.timeoutS = valueOr(a.TimeoutS, max(usualTimeoutS, 2*p.windowS))
	return p, cmp.Or(
		bench.Within("window_s", p.windowS, 1, maxWaitS/2),
		bench.Within("within", p.within, finest, 1),
		bench.Within("timeout_s", p.timeoutS, p.windowS, maxWaitS))
}

func (p patience) stillChanging(v steadyValue) string {
	return fmt.Sprintf("%.0f minutes the source still changes by %.2f%% in %g s", v.Seconds/60, 100*v.Change, p.windowS)
}

// wait watches the open beam until its power has stayed within a fraction for a whole window, and plots it.
func (w warmUp) wait(ctx context.Context, a steadyArgs) (steadyValue, error) {
	p, err := a.patience()
	if err == nil {
		err = w.faceOpenBeam(ctx)
	}
	if err != nil {
		return steadyValue{}, err
	}
	v, err := w.watch(ctx, p)
	if err != nil {
		return v, err
	}
	if v.Change > p.within {
		return v, fmt.Errorf("after %s; check it, or raise within or timeout_s", p.stillChanging(v))
	}
	w.notify(fmt.Sprintf("The source has steadied: it changed by %.2f%% in the last %g s.", 100*v.Change, p.windowS))
	return v, nil
}

// watch reads the source until it is steady or the time is up.
func (w warmUp) watch(ctx context.Context, p patience) (v steadyValue, err error) {
	var minutes, levels []float64
	for start := w.seconds(); ; {
		level, err := w.sourceLevel(ctx)
		if err != nil {
			return v, err
		}
		v.Seconds = w.seconds() - start
		minutes, levels = append(minutes, v.Seconds/60), append(levels, level)
		if n := len(levels); n >= windowLevels {
			v.Change = spread(levels[n-windowLevels:])
			if v.Change <= p.within || v.Seconds > p.timeoutS {
				return v, w.plot(minutes, levels)
			}
			if n%windowLevels == 0 {
				w.notify("After " + p.stillChanging(v) + ".")
			}
		}
		nextS := float64(len(levels)) * p.windowS / (windowLevels - 1)
		if err := w.lab.Wait(ctx, instruments.Seconds(max(nextS-v.Seconds, 0))); err != nil {
			return v, err
		}
	}
}

func (w warmUp) faceOpenBeam(ctx context.Context) error {
	if _, err := w.mount(ctx, logbook.Mount{Object: instruments.OpenBeam}); err != nil {
		return err
	}
	_, err := w.move(ctx, moveArgs{Direction: instruments.Forward, ZMM: new(0.0)})
	return err
}

// sourceLevel is the natural logarithm of the source's power, up to a constant: by the monitor, which is the quieter,
// or by the detector's nominal slope, which needs no calibration.
func (w warmUp) sourceLevel(ctx context.Context) (float64, error) {
	const leastDB, detectorSamples, monitorSamples = 10, 200, 20
	samples := detectorSamples
	if w.lab.LockIn().MonitorInput != 0 {
		samples = monitorSamples
	}
	level, err := w.lab.Average(ctx, samples)
	db := w.lab.Config().Receiver.Nominal().LevelDB(level.Volts)
	switch {
	case err != nil:
		return 0, err
	case db < leastDB: // a source that is off is steady too
		return 0, fmt.Errorf("the open beam reads only %.4f V; check the source and the local oscillator", level.Volts)
	case level.MonitorV > 0:
		return math.Log(level.MonitorV), nil
	}
	return db * math.Ln10 / 10, nil
}

// spread is the fraction by which the power differs between the highest and the lowest quarter of a window.
func spread(levels []float64) float64 {
	var means []float64
	for quarter := range slices.Chunk(levels, len(levels)/4) {
		means = append(means, stat.Mean(quarter, nil))
	}
	// The quarters' centres span only three quarters of the window.
	return math.Expm1((slices.Max(means) - slices.Min(means)) * 4 / 3)
}

func (w warmUp) plot(minutes, levels []float64) error {
	percent := make([]float64, len(levels))
	for i, level := range levels {
		percent[i] = 100 * math.Expm1(level-levels[len(levels)-1])
	}
	return figure.Save(w.workFolder(), figure.Chart{
		Title: w.title("Warm-up"), XLabel: "time (min)", YLabel: "source power, from its last value (%)",
		Series: []figure.Series{{X: minutes, Y: percent}},
	})
}
