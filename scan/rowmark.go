package scan

import (
	"context"
	"math"

	"github.com/thzlab/thzlab/instruments/bench"
)

// Two visits to a ring and a sweep to measure lag would take a sixth of a short fly scan. So its first row serves as its landmark.
// The half of that row that is nearest to home, the rowmark, is swept again on the way there. That vouches for the scan and measures the lag.
// A scan that is disturbed in any way places a ring as well, and goes on as any other.
const (
	// leastRowmarkSteps and leastRowmarkMM are the shortest first row that will do.
	leastRowmarkSteps, leastRowmarkMM = 16, 16
	// rowmarkShiftMM is a movement that has to change the row's pattern by twice as much as a check allows.
	rowmarkShiftMM = 0.5
	// rowmarkNoise is the share of what a check allows that noise may take.
	rowmarkNoise = 0.8
	// Commands reach the instruments a little later than is reckoned, so on a quick link the signal seems to lead by this much.
	earliestUsualS, latestUsualS = -0.004, -0.001
)

// suitsRowmark leaves out the scans that need a ring from the start, to see a drop-out, to choose a range or to recognize the open beam,
// and those without a stack, which have no speckle.
func (h Header) suitsRowmark(can bench.Abilities) bool {
	g := h.Plan.Patches[0]
	snake := h.Plan.Mode == Fly && !h.Plan.OneWay && len(h.Plan.Patches) == 1 && g.Rows > 1
	wide := g.Columns > leastRowmarkSteps && g.StepMM*float64(g.Columns-1) >= leastRowmarkMM
	return snake && wide && can.ChecksHome && h.LockIn.MonitorInput != 0 && !h.LockIn.AutoRange && !h.OpenBeam && h.Model != ""
}

// rowmarkOf is the half of the first row at which it starts, to be swept the other way.
func rowmarkOf(first Segment) Segment {
	half := first
	half.Grid.Columns, half.Reversed = (first.Grid.Columns+1)/2, !first.Reversed
	half.Grid.XMM = min(first.At(0).XMM, first.At(half.Grid.Columns-1).XMM)
	return half
}

// byRowmark reports whether the first row is the only landmark so far.
func (r *run) byRowmark() bool { return r.Fly.Rowmark && r.landmark == nil && r.extraDB == 0 }

// trace is a sweep's mean volts over each half step of the rowmark, as a ring's readings. It allows for a delay of the signal.
func (r *run) trace(of rowSweep, delayS, shiftMM float64) Event {
	const samples = 8
	half := rowmarkOf(r.Segments[0])
	trace, widthMM := Event{MonitorV: of.monitorV}, half.Grid.StepMM/2
	for i := range 2 * (half.Grid.Columns - 1) {
		fromMM, sum := half.Grid.XMM+shiftMM+float64(i)*widthMM, 0.0
		for j := range samples {
			sum += of.VoltsAt(of.Move.SecondsTo(fromMM+widthMM*(float64(j)+0.5)/samples) + delayS)
		}
		trace.Volts = append(trace.Volts, sum/samples)
	}
	return trace
}

// rowmarkSlopeDB is how much the first row's pattern changes over rowmarkShiftMM.
func (r *run) rowmarkSlopeDB() float64 {
	inwards := math.Copysign(rowmarkShiftMM, r.first.Move.ToMM-r.first.Move.FromMM)
	_, pattern := r.change(r.trace(r.first, 0, 0), r.trace(r.first, 0, inwards))
	return pattern
}

// rowmarkServes reports whether the first row is so bright, quiet and speckled that it would look different if the probe had moved.
func (r *run) rowmarkServes() bool {
	if r.first.Sweep == nil {
		return false
	}
	samples := max(r.Segments[0].Grid.StepMM/2/r.Fly.SpeedMMS*r.Fly.RateHz, 1) // in each value of a trace, at the least
	noiseDB := r.sampleNoiseDB(r.first.Volts) * math.Sqrt(2/samples)
	return r.peakDB(r.trace(r.first, 0, 0)) > brightDB && r.rowmarkSlopeDB() > 2*patternDB && noiseDB < rowmarkNoise*r.rowmarkLimitDB()
}

// rowmarkLimitDB is the change of pattern that counts as movement. A sweep is placed less exactly than a ring, which shows in sharp speckle.
func (r *run) rowmarkLimitDB() float64 { return max(patternDB, r.rowmarkSlopeDB()/4) }

// bestDelay finds the delay, within some bounds, that makes two sweeps most alike.
func (r *run) bestDelay(a, b rowSweep, fromS, toS float64) (bestS float64) {
	const stepS = 0.0005
	leastDB := math.Inf(1)
	for delayS := fromS; delayS < toS+stepS/2; delayS += stepS {
		if _, pattern := r.change(r.trace(a, delayS, 0), r.trace(b, delayS, 0)); pattern < leastDB {
			bestS, leastDB = delayS, pattern
		}
	}
	return bestS
}

// sampleNoiseDB is the standard deviation of one sample of a sweep, from how far the samples lie off the line between their neighbours.
func (r *run) sampleNoiseDB(volts []float64) float64 {
	const sigmasPerMedian = 1.4826
	levels := r.levelsDB(volts)
	var bends []float64
	for i := 1; i+1 < len(levels); i++ {
		bends = append(bends, math.Abs(levels[i-1]-2*levels[i]+levels[i+1]))
	}
	return sigmasPerMedian * median(bends) / math.Sqrt(6)
}

// revisitRowmark vouches for the rows so far, or fails. In the sweep back, lag looks just like a movement along the row.
// So if the usual lag does not explain it, a sweep the first way measures the lag.
func (r *run) revisitRowmark(ctx context.Context) error {
	const tries = 4 // two each way, as noise alone does not fail twice
	half := rowmarkOf(r.Segments[0])
	var back rowSweep
	for try := range tries {
		f, err := r.sweepUnflagged(ctx, half)
		if err != nil {
			return err
		}
		now := rowSweep{f.sweep, median(f.monitor)}
		var delayS float64
		if half.Reversed = !half.Reversed; try%2 == 0 {
			back, delayS = now, r.bestDelay(r.first, now, earliestUsualS, latestUsualS)
		} else {
			delayS = r.bestDelay(back, now, -MaxDelayS, MaxDelayS)
		}
		is := r.trace(now, delayS, 0)
		if r.peakDB(is) < darkDB {
			return errGoneDark
		}
		if !r.alike(r.trace(r.first, delayS, 0), is, r.rowmarkLimitDB(), 0) {
			continue
		}
		if err := r.append(Record{Attempt: r.rows[0].attempt, Sweep: back.Sweep}); err != nil {
			return err
		}
		return r.event(Event{Kind: EventCheck, Homing: r.bench.Homing()})
	}
	if err := r.doubt(r.measured(false), "the first row has changed"); err != nil {
		return err
	}
	return errMoved
}

// checkByRowmark is check for a scan that has no ring. It reports whether the scan has to place one now.
func (r *run) checkByRowmark(ctx context.Context) (needsRing bool, err error) {
	switch {
	case r.status.Points == 0 && r.status.Faults == 0:
		return false, r.event(Event{Kind: EventCheck, Homing: r.bench.Homing()}) // it notes the homing under which the scan starts
	case r.rowmarkServes():
		return r.status.Points < r.status.Total, r.revisitRowmark(ctx)
	case r.mustCheck:
		return true, r.doubt(r.measured(false), "the first shows too little to tell whether anything has moved")
	}
	return true, nil
}
