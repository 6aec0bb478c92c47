package scan

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
)

// Prepare completes the header of a scan on a bench as it is now set. It is given the plan, frame, direction and z, and whether
// to read the open beam. It checks the whole path and estimates the duration; nothing moves.
func Prepare(b *bench.Bench, h Header) (_ Header, err error) {
	config, can := b.Config(), b.Abilities()
	if h.Plan.Mode == Fastest {
		if h.Plan.Mode = Step; canFly(can) {
			h.Plan.Mode = Fly
		}
	}
	if err := h.Plan.Validate(); err != nil {
		return Header{}, err
	}
	h.BenchStart, h.Instruments, h.LockIn = b.Clock.Now().UTC(), b.Identity(), config.LockIn.LockInSettings
	h.FrequencyGHz, h.Response, h.AttenuationDB = config.Source.FrequencyGHz, config.Receiver.Response, config.Receiver.AttenuationDB
	if config.Source.Synthesizer != nil {
		h.SourceDBm = config.Source.Synthesizer.PowerDBm
	}
	if h.Plan.Mode == Fly {
		if h.Fly, err = chooseFly(config, can, h.Plan); err != nil {
			return Header{}, err
		}
	}
	if err := CheckPath(config.Stages, h); err != nil {
		return Header{}, err
	}
	limits, _ := config.Stages.InPlane(h.ZMM, h.Direction) // CheckPath has passed
	quick := h
	quick.Fly.Rowmark, quick.Plan.Flipped = true, h.Frame.ToDesign(limits.Park).XMM > h.firstLandmark().XMM
	if h.suitsRowmark(can) && CheckPath(config.Stages, quick) == nil {
		if quick.EstimateS = estimate(limits, config.Scan, can, quick); quick.EstimateS < config.Scan.CheckEveryS {
			return quick, nil
		}
	}
	h.EstimateS = estimate(limits, config.Scan, can, h)
	return h, nil
}

// samplingBlurs is the most travel between two samples, in units of the allowed blur.
const samplingBlurs = 1.5

func canFly(can bench.Abilities) bool { return can.Sweeps && can.Buffer.Samples > 0 }

// chooseFly goes as fast as the stages may, unless the filter or the sampling would then blur by more than is allowed.
func chooseFly(config bench.Config, can bench.Abilities, plan Plan) (FlySettings, error) {
	if !canFly(can) {
		return FlySettings{}, errors.New("a fly scan needs stages that follow a motion profile and a lock-in with a buffer; use step mode")
	}
	fly := FlySettings{Profile: config.Stages.Profile, BlurMM: math.Inf(1), Triggered: config.Stages.TriggerMode != 0}
	longestMM := 0.0
	for _, g := range plan.Patches {
		fly.BlurMM, longestMM = min(fly.BlurMM, config.Scan.BlurSteps*g.StepMM), max(longestMM, g.StepMM*float64(g.Columns+1))
	}
	rates, apartMM := can.Buffer.RatesHz, samplingBlurs*fly.BlurMM
	fly.SpeedMMS = min(fly.SpeedMMS, apartMM*slices.Max(rates))
	// The filter is shortened until it smears little enough, as long as it spans a period of the chopping and leaves no ripple.
	filter := config.LockIn.LockInSettings
	for _, ms := range slices.Backward(can.TimeConstantsMS) {
		shorter := filter
		shorter.TimeConstantMS = ms
		smooth := ms*filter.ChopHz >= 1000 && shorter.Ripple() <= instruments.MaxRipple
		if ms < filter.TimeConstantMS && fly.SpeedMMS*filter.SmearSeconds() > fly.BlurMM && smooth {
			filter = shorter
		}
	}
	fly.TimeConstantMS, fly.SpeedMMS = filter.TimeConstantMS, min(fly.SpeedMMS, fly.BlurMM/filter.SmearSeconds())
	enough, _ := slices.BinarySearch(rates, fly.SpeedMMS/apartMM)
	fly.RateHz = rates[min(enough, len(rates)-1)]
	if seconds := (instruments.Move{ToMM: longestMM, Profile: fly.Profile}).Seconds(); (seconds+1)*fly.RateHz > float64(can.Buffer.Samples) {
		return fly, fmt.Errorf("a row of %.4g mm at this step overfills the lock-in's buffer; use step mode, shorter rows or a larger step", longestMM)
	}
	return fly, nil
}

// sweepOf is the move along the design's x that covers a segment. It overshoots by half a step,
// which gives the other stage just the time to reach the next row.
func (h Header) sweepOf(s Segment) instruments.Move {
	first, last := s.At(0).XMM, s.At(s.Grid.Columns-1).XMM
	overshoot := math.Copysign(max(s.Grid.StepMM/2, 2*h.Fly.BlurMM), last-first)
	return instruments.Move{FromMM: first - overshoot, ToMM: last + overshoot, Profile: h.Fly.Profile}
}

// ends returns the stage positions at which a segment begins and ends.
func (h Header) ends(s Segment) (first, last instruments.Point) {
	first, last = h.Frame.ToStage(s.At(0)), h.Frame.ToStage(s.At(s.Grid.Columns-1))
	if h.Plan.Mode == Fly {
		move, y := h.sweepOf(s), s.At(0).YMM
		first.XMM = h.Frame.ToStage(instruments.Point{XMM: move.FromMM, YMM: y}).XMM
		last.XMM = h.Frame.ToStage(instruments.Point{XMM: move.ToMM, YMM: y}).XMM
	}
	return first, last
}

// corners returns the stage positions of a patch's corners.
func (h Header) corners(g Grid) []instruments.Point {
	a, b := h.ends(Segment{Grid: g, Reversed: h.Plan.Flipped})
	c, d := h.ends(Segment{Grid: g, Row: g.Rows - 1})
	return []instruments.Point{a, b, c, d}
}

// CheckPath fails if any move of a scan would leave the stages' travel or enter a keep-out region.
func CheckPath(stages bench.Stages, h Header) error {
	stages, err := stages.InPlane(h.ZMM, h.Direction)
	if err != nil {
		return fmt.Errorf("the scan does not fit: %w; choose another z", err)
	}
	previous := []instruments.Point{stages.Park}
	for _, g := range h.Plan.Patches {
		corners := h.corners(g)
		err := stages.Check(bench.Around(corners[0], corners...))
		for _, from := range previous {
			if err == nil {
				_, err = stages.Route(from, corners[0])
			}
		}
		if err != nil {
			return pathError(err)
		}
		previous = corners
	}
	if err := h.checkLandmark(stages, h.firstLandmark()); err != nil {
		return pathError(err)
	}
	return nil
}

func pathError(err error) error {
	return fmt.Errorf("the scan does not fit: %w; make it smaller, or correct the origin or the limits in the bench config", err)
}

// follows reports whether a segment starts one step from where another ends.
func follows(s, next Segment) bool {
	return next.Patch == s.Patch && next.Row == s.Row+1 && next.Reversed != s.Reversed
}
