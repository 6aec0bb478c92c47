package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

// Controllers report positions that are a little off or out of date, and now and then rest in mid-move. So a move fails only on
// evidence of harm: the stage has left its span, has lost its homing, or stays away from its target.
const (
	// arrivedMM is how near its target a stage has to come: a fortieth of a wavelength at 400 GHz.
	arrivedMM = 0.02
	// strayMM is how far a stage may leave the span of its move.
	strayMM = 0.5
	// settlingTime is how long a controller may report rest before a move begins, or before its position is final.
	settlingTime = time.Second
	// lateness is how long after its predicted end a move's message may still be expected.
	lateness                  = 15 * time.Millisecond
	shortestPoll, longestPoll = 10 * time.Millisecond, 200 * time.Millisecond
)

// trip is a move under way.
type trip struct {
	instruments.Move
	started, due time.Time
	announced    bool // the controller should say when it ends
	punctual     bool // the stage follows the profile
	nextPoll     time.Time

	ended     bool // it has said so
	resting   int  // how many reports in a row have said that it is not moving
	lastMM    float64
	changed   time.Time // when the stage last showed a sign of motion
	closestMM float64
	neared    time.Time // when it last came closer to its target
}

func newTrip(move instruments.Move, now time.Time, announced, punctual bool) *trip {
	t := &trip{Move: move, started: now, due: now.Add(instruments.Seconds(move.Seconds())), announced: announced, punctual: punctual}
	t.lastMM, t.changed, t.closestMM, t.neared = move.FromMM, now, math.Abs(move.ToMM-move.FromMM), now
	t.schedule(now)
	return t
}

// leewayMM is how far the stage may still go, either way, before it has strayed.
func (t *trip) leewayMM(mm float64) float64 {
	return strayMM + min(mm-min(t.FromMM, t.ToMM), max(t.FromMM, t.ToMM)-mm)
}

// schedule sets the next poll for when the stage could first have strayed, or should have arrived.
func (t *trip) schedule(now time.Time) {
	elapsedS, leewayMM := now.Sub(t.started).Seconds(), max(t.leewayMM(t.lastMM), 0)
	strayS := max(leewayMM/t.SpeedMMS, math.Sqrt(elapsedS*elapsedS+2*leewayMM/t.AccelerationMMS2)-elapsedS)
	wait := min(max(instruments.Seconds(strayS), shortestPoll), longestPoll)
	switch {
	case t.resting == 1: // the next report confirms or corrects that
		wait = 0
	case t.announced && !t.ended:
		wait = min(wait, max(t.due.Sub(now), 0)+lateness)
	default: // it may well be faster than its profile says
		wait = min(wait, now.Sub(t.started)/4, lateness)
	}
	t.nextPoll = now.Add(wait)
}

// judge says whether a status shows the stage at its target, or that the move has failed.
func (t *trip) judge(s instruments.AxisStatus, now time.Time) (arrived bool, err error) {
	if s.Moving || math.Abs(s.PositionMM-t.lastMM) > sameMM {
		t.changed = now
	}
	if awayMM := math.Abs(s.PositionMM - t.ToMM); awayMM < t.closestMM-arrivedMM {
		t.closestMM, t.neared = awayMM, now
	}
	t.lastMM, t.resting = s.PositionMM, t.resting+1
	if s.Moving {
		t.resting = 0
	}
	overdue := now.After(t.due.Add(2*settlingTime + t.due.Sub(t.started)/2))
	fault := func(what string) error {
		return instruments.Fault(instruments.ErrPosition, fmt.Sprintf("the stage %s at %.3f mm on its way to %.3f mm", what, s.PositionMM, t.ToMM))
	}
	switch {
	case !s.Homed:
		return false, instruments.Fault(instruments.ErrPosition, "the stage is no longer homed, as after a power cut to the controller")
	case t.leewayMM(s.PositionMM) < 0:
		return false, strayed{t.Move, s.PositionMM}
	case math.Abs(s.PositionMM-t.ToMM) <= arrivedMM:
		// A tiny move is near its target from the start, and a stage that follows its profile is near it before it has stopped.
		possible := now.After(t.due) || !t.punctual && math.Abs(t.ToMM-t.FromMM) > 2*arrivedMM
		atRest := t.resting > 1 || t.resting == 1 && math.Abs(s.PositionMM-t.ToMM) < sameMM
		return t.ended || overdue || atRest && possible, nil
	case s.AtLimit && now.Sub(t.changed) > settlingTime:
		return false, fault("hit a limit switch")
	case now.Sub(t.changed) > settlingTime:
		return false, fault("stopped")
	case overdue && now.Sub(t.neared) > idleTime: // a stage may be slower than the config says
		return false, fault("is overdue")
	}
	return false, nil
}

// strayed is the error of a stage that does not obey. Trying again would only take it further.
type strayed struct {
	instruments.Move
	atMM float64
}

func (s strayed) Error() string {
	return fmt.Sprintf("halted at %.2f mm, as it was sent from %.2f to %.2f mm; check the stage's model and cable, and power-cycle the controller",
		s.atMM, s.FromMM, s.ToMM)
}

// Status asks one stage, which may be moving.
func (m *Mover) Status(ctx context.Context, i AxisIndex) (instruments.AxisStatus, error) {
	status, err := m.poll(ctx, i)
	if err != nil {
		return status, m.about(i, err)
	}
	return status, m.note(ctx, i, status)
}

// Watch polls each moving stage whose turn has come. Whoever does other work during a move calls it often.
func (m *Mover) Watch(ctx context.Context) error {
	for i := range m.stages {
		if t := m.stages[i].trip; t != nil && !m.bench.Clock.Now().Before(t.nextPoll) {
			if _, err := m.Status(ctx, AxisIndex(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

// note applies a status to the move under way. It asks again before it fails the move, as one reply may be garbled.
func (m *Mover) note(ctx context.Context, i AxisIndex, status instruments.AxisStatus) error {
	s, clock := &m.stages[i], m.bench.Clock
	if s.trip == nil {
		return nil
	}
	arrived, err := s.trip.judge(status, clock.Now())
	if err != nil {
		if status, err = m.poll(ctx, i); err == nil {
			arrived, err = s.trip.judge(status, clock.Now())
		}
	}
	if _, ranOff := errors.AsType[strayed](err); ranOff {
		_ = s.device.Halt(true) // the first error says more
		_ = m.setDoubt(true)
		if m.driver.Forgetful { // its counter may only have been zeroed by a power cut
			err = instruments.Fault(instruments.ErrPosition, err.Error())
		}
	}
	if s.trip.schedule(clock.Now()); arrived {
		s.reported, s.trip, m.heard = status, nil, clock.Now()
	}
	return m.about(i, err)
}

// Wait returns when an axis has arrived, and keeps watch on all meanwhile.
func (m *Mover) Wait(ctx context.Context, i AxisIndex) error {
	for m.stages[i].trip != nil {
		next := m.stages[i].trip.nextPoll
		for _, s := range m.stages {
			if s.trip != nil && s.trip.nextPoll.Before(next) {
				next = s.trip.nextPoll
			}
		}
		if err := m.listen(ctx, i, next.Sub(m.bench.Clock.Now())); err != nil {
			return err
		}
		if err := m.Watch(ctx); err != nil {
			return err
		}
	}
	return nil
}

// WaitUntilDue returns once an axis is due to arrive within some time, and keeps watch on all meanwhile.
func (m *Mover) WaitUntilDue(ctx context.Context, i AxisIndex, within time.Duration) error {
	for t, clock := m.stages[i].trip, m.bench.Clock; t != nil; t = m.stages[i].trip {
		if t.due.Sub(clock.Now()) <= within {
			break
		}
		if err := m.Watch(ctx); err != nil {
			return err
		}
		if err := clock.Sleep(ctx, min(t.due.Sub(clock.Now())-within, shortestPoll)); err != nil {
			return err
		}
	}
	return nil
}

// WaitAll returns when all axes have arrived.
func (m *Mover) WaitAll(ctx context.Context) error {
	for i := range m.stages {
		if err := m.Wait(ctx, AxisIndex(i)); err != nil {
			return err
		}
	}
	return nil
}

// listen lets some time pass, or less if the controller announces the end of the move.
func (m *Mover) listen(ctx context.Context, i AxisIndex, d time.Duration) error {
	announcer, announces := m.device(i).(instruments.Announcer)
	if !announces {
		return m.bench.Clock.Sleep(ctx, d)
	}
	status, ended, err := announcer.Listen(ctx, d)
	if err != nil || !ended {
		return m.about(i, err)
	}
	m.stages[i].trip.ended = true
	return m.note(ctx, i, status)
}
