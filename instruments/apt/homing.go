package apt

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

const (
	homeOffsetMM = 0.1 // from the switch to position 0
	// A timed homing is slow and closely polled, so that a few hundredths of a mm show in its duration.
	timedSpeedMMS = 1
	timedPoll     = 5 * time.Millisecond
	// timedReachMM is how far past its place a timed homing looks for the switch.
	timedReachMM = 2
)

// homing is one run to the reference switch.
type homing struct {
	axis     *Axis
	speedMMS float64
	poll     time.Duration
	lowestMM float64 // of the counter

	sent       time.Time
	progressed time.Time // when the counter last changed
	lastMM     float64
	forwardMM  float64
}

// Home halts a stage that makes no progress or runs the wrong way.
func (a *Axis) Home(ctx context.Context) error {
	h := homing{axis: a, speedMMS: a.options.HomeSpeedMMS, poll: startGrace, lowestMM: math.Inf(-1)}
	_, err := h.run(ctx)
	return err
}

// TimeHoming goes by the clock, as the protocol does not report where the counter stood at the switch.
func (a *Axis) TimeHoming(ctx context.Context, fromMM float64) (instruments.Span, error) {
	h := homing{axis: a, speedMMS: min(a.options.HomeSpeedMMS, timedSpeedMMS), poll: timedPoll, lowestMM: -fromMM - timedReachMM}
	return h.run(ctx)
}

// TimeHomingSeconds predicts the duration of TimeHoming.
func TimeHomingSeconds(fromMM, homeSpeedMMS float64) float64 {
	const uploadAndRampsS = 0.12
	return (fromMM+2*homeOffsetMM)/min(homeSpeedMMS, timedSpeedMMS) + uploadAndRampsS
}

// run uploads the profile once more, since wrong homing settings drive a stage into its far end.
func (h *homing) run(ctx context.Context) (instruments.Span, error) {
	a := h.axis
	if err := a.upload(ctx, h.speedMMS); err != nil {
		return instruments.Span{}, err
	}
	h.sent = a.controller.clock.Now()
	h.progressed, h.lastMM = h.sent, math.NaN()
	if err := a.controller.conn.Write(short(moveHome, channel, 0, a.address)); err != nil {
		return instruments.Span{}, err
	}
	span, err := h.watch(ctx)
	if err != nil {
		_ = a.Halt() // the first error says more
	}
	return span, err
}

// watch polls until the stage is home. Its bounds hold however late the replies are: the command has arrived once
// any poll is answered, and homing ends after the last poll that finds it under way was sent.
func (h *homing) watch(ctx context.Context) (span instruments.Span, err error) {
	clock := h.axis.controller.clock
	var arrived time.Time
	for begun := false; ; {
		if err := clock.Sleep(ctx, h.poll); err != nil {
			return span, err
		}
		asked := clock.Now()
		s, err := h.axis.poll(ctx)
		if err != nil {
			return span, err
		}
		if arrived.IsZero() {
			arrived = clock.Now()
		}
		if atHome := s.trusted() && !s.moving() && s.position == 0; !atHome {
			begun, span.LeastMM = true, max(asked.Sub(arrived).Seconds(), 0)*h.speedMMS
		} else if begun || asked.Sub(h.sent) >= startGrace {
			span.MostMM = clock.Now().Sub(h.sent).Seconds() * h.speedMMS
			return span, nil
		}
		if err := h.judge(s, asked); err != nil {
			return span, err
		}
	}
}

// judge fails a homing that is going wrong.
func (h *homing) judge(s status, at time.Time) error {
	mm := h.axis.mm(s.position)
	if step := mm - h.lastMM; !(math.Abs(step) < 0.01) {
		// A jump is the counter being zeroed at the switch.
		if step > 0 && step < 2*h.speedMMS*at.Sub(h.progressed).Seconds() {
			h.forwardMM += step
		}
		h.progressed, h.lastMM = at, mm
	}
	switch {
	case s.bits&enabledBit == 0:
		return instruments.Fault(instruments.ErrPosition, "the motor was disabled while homing, as by a power cut to the controller")
	case mm < h.lowestMM:
		return instruments.Fault(instruments.ErrPosition, "the home switch is not where it should be, so the stage has stalled")
	case h.forwardMM > 3:
		return errors.New("homing runs away from the home switch; check the stage's cable and that it is an NRT stage")
	case at.Sub(h.progressed) > 5*time.Second:
		return fmt.Errorf("homing makes no progress (status %#x); check the motor cable and that nothing blocks the stage", s.bits)
	case at.Sub(h.sent).Seconds() > 1.2*h.axis.options.TravelMM/h.speedMMS+10:
		return fmt.Errorf("homing did not find the switch (status %#x); check the stage's cable", s.bits)
	}
	return nil
}
