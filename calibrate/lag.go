package calibrate

import (
	"math"

	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

// Lag is how far the signal of a fly scan trails the positions that were computed for it.
type Lag struct {
	DelayMS    float64 `json:"delay_ms"`    // beyond the lock-in's filter; its effect grows with speed
	BacklashMM float64 `json:"backlash_mm"` // the carriage trails by half of this in either direction
}

const (
	maxDelayMS  = int(1000 * scan.MaxDelayS)
	maxLagPairs = 40 // more rows add time, not accuracy
)

// passing is the time, from the start of a move, at which the signal from x is recorded.
func (l Lag) passing(move instruments.Move, xMM float64) float64 {
	return move.SecondsTo(xMM+math.Copysign(1, move.ToMM-move.FromMM)*l.BacklashMM/2) + l.DelayMS/1000
}

// position is the inverse of passing.
func (l Lag) position(move instruments.Move, seconds float64) float64 {
	xMM, _ := move.At(seconds - l.DelayMS/1000)
	return xMM - math.Copysign(1, move.ToMM-move.FromMM)*l.BacklashMM/2
}

// opposed is two sweeps in opposite directions, over one row or over neighbours. Lag pulls their features apart.
type opposed struct {
	a, b *scan.Sweep
	grid scan.Grid
}

// measureLag finds the lag that makes opposed sweeps most alike. The ramps tell delay from backlash, as speed varies there.
func measureLag(rows []row, blurMM float64) Lag {
	pairs := opposedSweeps(rows)
	if len(pairs) == 0 {
		return Lag{}
	}
	lagOf := func(p []float64) Lag { return Lag{p[0], p[1] / 25} } // both in about the same effect
	var a, b []float64
	cost := func(p []float64) float64 {
		lag := lagOf(p)
		delay, backlash := lag.DelayMS/20, lag.BacklashMM/0.1 // in units of what is usual
		sum := (delay*delay + backlash*backlash) / 2
		for _, pair := range pairs {
			a, b = lag.trace(a[:0], pair.a, pair.grid, blurMM), lag.trace(b[:0], pair.b, pair.grid, blurMM)
			if likeness := stat.Correlation(a, b, nil); likeness > 0 {
				// A log-likelihood, softened so that the jitter of one very alike pair does not decide alone.
				sum += float64(min(pair.grid.Columns, len(a))) / 2 * math.Log(1.02-likeness)
			}
		}
		return sum
	}
	best, lowest := []float64{0, 0}, cost([]float64{0, 0})
	for delay := -maxDelayMS; delay <= maxDelayMS; delay += 4 {
		if c := cost([]float64{float64(delay), 0}); c < lowest {
			best[0], lowest = float64(delay), c
		}
	}
	settings := &optimize.Settings{FuncEvaluations: 60}
	if result, err := optimize.Minimize(optimize.Problem{Func: cost}, best, settings, &optimize.NelderMead{SimplexSize: 2}); err == nil {
		best = result.X
	}
	return lagOf(best)
}

func opposedSweeps(rows []row) []opposed {
	var same, neighbours []opposed
	for i, r := range rows {
		if r.sweep != nil && r.back != nil {
			same = append(same, opposed{r.sweep, r.back, covered(r.Grid, r.back)})
		}
		if r.Row > 0 && r.sweep != nil && rows[i-1].sweep != nil && r.Reversed != rows[i-1].Reversed {
			neighbours = append(neighbours, opposed{r.sweep, rows[i-1].sweep, r.Grid})
		}
	}
	// An even number, so that a slanted stroke pulls both ways equally.
	count := min(len(neighbours), maxLagPairs) &^ 1
	first := (len(neighbours) - count) / 2
	return append(same, neighbours[first:first+count]...)
}

// covered is the part of a row that a sweep has samples of.
func covered(grid scan.Grid, sweep *scan.Sweep) scan.Grid {
	enteredMM, _ := sweep.Move.At(sweep.FirstS + scan.MaxDelayS) // they begin that much early, as lag may call for them
	lowMM, highMM := min(enteredMM, sweep.Move.ToMM), max(enteredMM, sweep.Move.ToMM)
	first := max(int(math.Ceil((lowMM-grid.XMM)/grid.StepMM)), 0)
	last := min(int(math.Floor((highMM-grid.XMM)/grid.StepMM)), grid.Columns-1)
	grid.XMM, grid.Columns = grid.At(0, first).XMM, max(last-first+1, 1)
	return grid
}

// trace appends a sweep's volts at even steps along its row.
func (l Lag) trace(dst []float64, sweep *scan.Sweep, grid scan.Grid, blurMM float64) []float64 {
	width := grid.StepMM * float64(grid.Columns-1)
	count := int(min(max(width/(3*blurMM), 4), 400))
	for i := range count + 1 {
		// Averaging over one sample period keeps the noise the same wherever the samples fall.
		t, half := l.passing(sweep.Move, grid.XMM+width*float64(i)/float64(count)), 0.5/sweep.RateHz
		dst = append(dst, sweep.VoltsAt(t-half)+sweep.VoltsAt(t+half))
	}
	return dst
}
