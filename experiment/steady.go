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

type steadyArgs struct {
	WindowS  *float64 `json:"window_s,omitzero"`
	Within   *float64 `json:"within,omitzero"`
	TimeoutS *float64 `json:"timeout_s,omitzero"`
}

type steadyValue struct {
	Seconds float64 `json:"seconds"`
	Change  float64 `json:"change"`
}

// waitSteady watches the open beam until its power has stayed within a fraction for a whole window, and plots it.
func (e *session) waitSteady(ctx context.Context, a steadyArgs) (v steadyValue, err error) {
	windowS, within := valueOr(a.WindowS, 300), valueOr(a.Within, 0.01)
	timeoutS := valueOr(a.TimeoutS, max(2*3600, 2*windowS))
	err = cmp.Or(bench.Within("window_s", windowS, 1, maxWaitS/2), bench.Within("within", within, 1e-6, 1), bench.Within("timeout_s", timeoutS, windowS, maxWaitS))
	if err == nil {
		err = e.faceOpenBeam(ctx)
	}
	if err != nil {
		return v, err
	}
	var minutes, levels []float64
	for start := e.seconds(); ; {
		level, err := e.sourceLevel(ctx)
		if err != nil {
			return v, err
		}
		v.Seconds = e.seconds() - start
		minutes, levels = append(minutes, v.Seconds/60), append(levels, level)
		if n := len(levels); n >= windowLevels {
			if v.Change = spread(levels[n-windowLevels:]); v.Change <= within || v.Seconds > timeoutS {
				break
			} else if n%windowLevels == 0 {
				e.notify(fmt.Sprintf("After %.0f minutes the source still changes by %.2f%% in %g s.", v.Seconds/60, 100*v.Change, windowS))
			}
		}
		nextS := float64(len(levels)) * windowS / (windowLevels - 1)
		if err := e.lab.Wait(ctx, instruments.Seconds(max(nextS-v.Seconds, 0))); err != nil {
			return v, err
		}
	}
	if err := e.plotWarmUp(minutes, levels); err != nil {
		return v, err
	}
	if v.Change > within {
		return v, fmt.Errorf("after %.0f minutes the source still changes by %.2f%% in %g s; check it, or raise within or timeout_s", v.Seconds/60, 100*v.Change, windowS)
	}
	e.notify(fmt.Sprintf("The source has steadied: it changed by %.2f%% in the last %g s.", 100*v.Change, windowS))
	return v, nil
}

func (e *session) faceOpenBeam(ctx context.Context) error {
	if _, err := e.mount(ctx, logbook.Mount{Object: instruments.OpenBeam}); err != nil {
		return err
	}
	_, err := e.move(ctx, moveArgs{Direction: instruments.Forward})
	return err
}

// sourceLevel is the natural logarithm of the source's power, up to a constant: by the monitor, which is the quieter,
// or by the detector's nominal slope, which needs no calibration.
func (e *session) sourceLevel(ctx context.Context) (float64, error) {
	const leastDB = 10
	samples := 200
	if e.lab.LockIn().MonitorInput != 0 {
		samples = 20
	}
	level, err := e.lab.Average(ctx, samples)
	db := e.lab.Config().Receiver.Nominal().LevelDB(level.Volts)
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

func (e *session) plotWarmUp(minutes, levels []float64) error {
	percent := make([]float64, len(levels))
	for i, level := range levels {
		percent[i] = 100 * math.Expm1(level-levels[len(levels)-1])
	}
	return figure.Save(e.workFolder(), figure.Chart{Title: e.title("Warm-up"), XLabel: "time (min)", YLabel: "source power, from its last value (%)",
		Series: []figure.Series{{X: minutes, Y: percent}}})
}
