package scan

import (
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
)

// estimate predicts Status.BenchSeconds from the motion profile and the time that one reading takes to fetch.
func estimate(stages bench.Stages, config bench.Scan, can bench.Abilities, h Header) float64 {
	const (
		handshakeS = 0.006 // from a command to motion, and from rest to the message that says so
		rowEndS    = 0.02  // of a fly row's last transfer, what does not fit into its braking
	)
	at, total, checked := stages.Park, 0.0, 0.0
	goTo := func(p instruments.Point) {
		if seconds, _ := stages.TravelSeconds(at, p); seconds > 0 { // CheckPath has passed
			total += seconds + handshakeS
		}
		at = p
	}
	readS := can.ReadTime.Seconds()
	pointS := max(h.LockIn.Settling().Seconds(), 2*readS/3) + readS
	check := func() {
		if h.Fly.Rowmark {
			return
		}
		for _, p := range landmarkPattern(h.firstLandmark()) {
			goTo(h.Frame.ToStage(p))
			total += pointS + (landmarkSamples-1)*max(readS, 1/(2*h.LockIn.NoiseBandwidthHz()))
		}
		checked = total
	}
	check()
	segments := h.Plan.Segments()
	if h.Fly.Rowmark {
		segments = append(segments, rowmarkOf(segments[0]))
	} else if h.Plan.Mode == Fly { // the return sweep, somewhere near the end
		back := segments[len(segments)*7/8]
		segments = append(segments, Segment{back.Grid, -1, back.Row, !back.Reversed})
	}
	chained := false
	for i, s := range segments {
		first, last := h.ends(s)
		if !chained {
			goTo(first)
		}
		if h.Plan.Mode == Fly {
			total += h.sweepOf(s).Seconds() + rowEndS
			chained = i+1 < len(segments) && follows(s, segments[i+1])
		} else {
			stepS := instruments.Move{ToMM: s.Grid.StepMM, Profile: stages.Profile}.Seconds() + handshakeS
			total += float64(s.Grid.Columns)*(pointS+stepS) - stepS
		}
		at = last
		if total-checked > config.CheckEveryS && i+1 < len(segments) {
			check()
			chained = false
		}
	}
	check()
	if can.ChecksHome {
		total += stages.HomeCheckSeconds(at, can)
	} else if stages.PathClear {
		goTo(stages.Park)
		total += max(at.XMM-min(stages.X.MinMM, 0), at.YMM-min(stages.Y.MinMM, 0)) / stages.HomeSpeedMMS // if home is at the low ends
		check()
	}
	return total
}
