package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

const (
	homingPoll = 100 * time.Millisecond
	// wrongWayMM is how far a homing may go forward: more than backing off the switch takes.
	wrongWayMM = 3
	// idleTime is how long a stage may make no progress, in a homing or in a move that is overdue.
	idleTime = 5 * time.Second
	// shortestStageMM bounds the time of a homing where the config's travel is only a part of the stage's.
	shortestStageMM = 100
)

// sidewaysOrder is the order in which x and y home.
func (s Stages) sidewaysOrder() []AxisIndex {
	if s.HomeFirst == "y" {
		return []AxisIndex{Y, X}
	}
	return []AxisIndex{X, Y}
}

// homingOrder has z last, when the probe is clear of the assembly, unless the config says that z takes it clear.
func (s Stages) homingOrder() []AxisIndex {
	switch {
	case s.Z == nil:
		return s.sidewaysOrder()
	case s.HomeFirst == "z":
		return []AxisIndex{Z, X, Y}
	}
	return append(s.sidewaysOrder(), Z)
}

func (m *Mover) askToHome(ctx context.Context) error {
	order := m.bench.config.Stages.HomeFirst + " first"
	if m.driver.Gantry {
		order = "together"
	}
	text := fmt.Sprintf("The stages will now home, %s, running to the ends of their travel. Make sure that their path is clear.", order)
	return m.ask(ctx, instruments.Prompt{Kind: instruments.PromptConfirm, Text: text})
}

// ask passes a prompt to the operator, who may switch anything off and on meanwhile.
func (m *Mover) ask(ctx context.Context, prompt instruments.Prompt) error {
	m.heard = time.Time{}
	return m.bench.options.Operator.Ask(ctx, prompt)
}

// Home homes the stages in the configured order. It asks first unless told that the operator has already agreed.
func (m *Mover) Home(ctx context.Context, agreed bool) error {
	if !agreed {
		if err := m.askToHome(ctx); err != nil {
			return err
		}
	}
	if err := m.renameHoming(); err != nil {
		return err
	}
	order := m.bench.config.Stages.homingOrder()
	groups := slices.Collect(slices.Chunk(order, 1))
	if m.driver.Gantry {
		groups = [][]AxisIndex{order}
	}
	for _, axes := range groups {
		if _, err := m.home(ctx, 0, axes...); err != nil {
			return err
		}
	}
	if err := m.setDoubt(false); err != nil {
		return err
	}
	return m.learnHoming(ctx)
}

// EnsureHomed homes, after asking, unless the position can be trusted.
func (m *Mover) EnsureHomed(ctx context.Context) error {
	if err := m.locate(ctx); err != nil || m.trusted() {
		return err
	}
	return m.Home(ctx, false)
}

// home homes some stages at the same time. With a speed they are closely timed, and it returns how far each ran by that time.
func (m *Mover) home(ctx context.Context, timedMMS float64, axes ...AxisIndex) (runs homingRuns, err error) {
	defer func() {
		if err != nil {
			_ = m.setDoubt(true) // the stages may have been left anywhere; the first error says more
		}
	}()
	poll := homingPoll
	if timedMMS > 0 {
		poll = timedPoll
	}
	var homings [Z + 1]*homing
	for _, i := range axes {
		if homings[i], err = m.startHoming(ctx, i, timedMMS); err != nil {
			return runs, m.about(i, err)
		}
	}
	for left := len(axes); left > 0; {
		if err := m.bench.Clock.Sleep(ctx, poll); err != nil {
			return runs, err
		}
		for _, i := range axes {
			if !m.stages[i].homing {
				continue
			}
			if err := m.pollHoming(ctx, i, homings[i]); err != nil {
				return runs, m.about(i, err)
			}
			if !m.stages[i].homing {
				runs[i], left = homings[i].run, left-1
			}
		}
	}
	return runs, nil
}

func (m *Mover) startHoming(ctx context.Context, i AxisIndex, timedMMS float64) (h *homing, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	config := m.bench.config.Stages
	travelMM := func(a Axis) float64 { return max(a.MaxMM-min(a.MinMM, 0), shortestStageMM) }
	h = &homing{speedMMS: config.HomeSpeedMMS, travelMM: travelMM(m.stages[i].limits), lastMM: math.NaN()}
	if m.driver.Gantry && config.Z != nil { // it homes z before the others, and reports only the end
		h.travelMM = max(travelMM(config.X), travelMM(config.Y)) + travelMM(config.Z.Axis)
	}
	m.stages[i].homing, m.stages[i].trip, m.stages[i].wasHomed = true, nil, true
	_, h.downwards = m.stages[i].device.(instruments.SlowHomer)
	if timedMMS > 0 {
		h.speedMMS, err = timedMMS, m.device(i).(instruments.SlowHomer).HomeAt(ctx, timedMMS)
	} else {
		err = m.device(i).Home(ctx)
	}
	h.sent = m.bench.Clock.Now()
	h.active, h.progressed = h.sent, h.sent
	return h, err
}

func (m *Mover) pollHoming(ctx context.Context, i AxisIndex, h *homing) error {
	asked := m.bench.Clock.Now()
	status, err := m.poll(ctx, i)
	if err != nil {
		return err
	}
	now := m.bench.Clock.Now()
	if !h.ended(status, asked, now) {
		return h.judge(status, now)
	}
	m.stages[i], m.heard = stage{limits: m.stages[i].limits, device: m.stages[i].device, reported: status, wasHomed: true}, now
	if math.Abs(status.PositionMM) > arrivedMM {
		m.stages[i].targetMM = status.PositionMM
	}
	return nil
}

// homing is one run to the reference switch. It asks nothing of the counter, which may stand still meanwhile.
type homing struct {
	speedMMS, travelMM float64
	downwards          bool // the switch is known to be at the low end

	sent, delivered time.Time // the command has arrived once any poll is answered
	begun           bool
	rested          time.Time // since when the stage has been homed and at rest
	run             span

	active     time.Time // when the stage last showed a sign of motion
	progressed time.Time // when the counter last changed
	lastMM     float64
	forwardMM  float64
}

// ended wants two reports of rest in a row. The bounds of the run hold however late the replies are:
// homing ends after the last poll that finds it under way was sent, and before the next is answered.
func (h *homing) ended(s instruments.AxisStatus, asked, answered time.Time) bool {
	if h.delivered.IsZero() {
		h.delivered = answered
	}
	switch {
	case s.Moving || !s.Homed:
		h.begun, h.rested, h.run.LeastMM = true, time.Time{}, max(asked.Sub(h.delivered).Seconds(), 0)*h.speedMMS
		return false
	case h.rested.IsZero():
		h.rested, h.run.MostMM = answered, answered.Sub(h.sent).Seconds()*h.speedMMS
		return false
	}
	return h.begun && math.Abs(s.PositionMM) <= arrivedMM || answered.Sub(h.rested) > settlingTime
}

// judge fails a homing that is going wrong.
func (h *homing) judge(s instruments.AxisStatus, now time.Time) error {
	const noticeableMM, spareS = 0.01, 10
	if step := s.PositionMM - h.lastMM; !(math.Abs(step) < noticeableMM) {
		// A jump is the counter being zeroed at the switch.
		if s.Moving && step > 0 && step < 2*h.speedMMS*min(now.Sub(h.progressed), settlingTime/2).Seconds() {
			h.forwardMM += step
		}
		h.active, h.progressed, h.lastMM = now, now, s.PositionMM
	}
	if s.Moving {
		h.active = now
	}
	switch {
	case h.downwards && h.forwardMM > wrongWayMM:
		return errors.New("homing runs away from the home switch; check the stage's model and cable")
	case now.Sub(h.active) > idleTime:
		return instruments.Fault(instruments.ErrPosition, "the stage stopped without being homed, as after a power cut to the controller")
	case now.Sub(h.sent).Seconds() > 1.2*h.travelMM/h.speedMMS+spareS:
		return errors.New("homing did not find the switch; check the motor cable and that nothing blocks the stage")
	}
	return nil
}
