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

// AxisIndex names a stage.
type AxisIndex int

// The stages.
const (
	X AxisIndex = iota
	Y
	Z // only if the config has it
)

func (i AxisIndex) String() string { return "xyz"[i : i+1] }

const (
	// trustedFor is how long a position is believed without asking; a controller needs longer than this to restart.
	trustedFor = time.Second
	// sameMM is more than rounding to counts does to a position.
	sameMM = 1e-4
)

// Mover is the stages.
type Mover struct {
	bench      *shared
	stages     []stage
	heard      time.Time // when a stage last said where it rests
	record     stageRecord
	driver     StageDriver
	handZ      handSetting
	heldZMM    *float64 // where PlaceZ last sent the z stage
	nearestZMM float64  // the lowest z that the operator has agreed to
}

// stage is one axis, and what is known of it.
type stage struct {
	limits   Axis
	device   instruments.Axis
	targetMM float64                // where it was last sent
	reported instruments.AxisStatus // when it last came to rest
	trip     *trip                  // the move under way
	homing   bool
	wasHomed bool // by this program, with no sign of a power cut since; it counts for forgetful stages
}

func newMover(bench *shared) *Mover {
	m := &Mover{bench: bench}
	for _, axis := range bench.config.Stages.Axes() {
		m.stages = append(m.stages, stage{limits: axis})
	}
	return m
}

func (m *Mover) device(i AxisIndex) instruments.Axis {
	m.bench.mustBeInJob()
	return m.stages[i].device
}

func (m *Mover) about(i AxisIndex, err error) error {
	if err == nil {
		return nil
	}
	return about("stage "+i.String(), m.stages[i].limits.Endpoint, err)
}

func (m *Mover) connect(ctx context.Context, links *Links) error {
	config, identity := m.bench.config.Stages, &m.bench.identity
	driver, err := stageDrivers.find(config.Driver)
	if err != nil {
		return err
	}
	for i := range m.stages {
		m.stages[i].device = nil
	}
	m.bench.abilities.Sweeps, m.bench.abilities.ChecksHome = driver.Sweeps, true
	m.driver = driver
	for i, known := range []*string{X: &identity.StageX, Y: &identity.StageY, Z: &identity.StageZ}[:len(m.stages)] {
		device, err := driver.Open(ctx, links, config, AxisIndex(i))
		if err == nil {
			m.stages[i].device, err = device, recognize(known, device.Identity())
		}
		if err != nil {
			return m.about(AxisIndex(i), err)
		}
		if homer, can := device.(instruments.SlowHomer); can {
			m.bench.abilities.HomeOffsetMM = homer.HomeOffsetMM()
		} else {
			m.bench.abilities.ChecksHome = false
		}
	}
	return m.locate(ctx)
}

// Target is where the stages were last sent, in stage coordinates. They may still be on their way.
func (m *Mover) Target() instruments.Point {
	return instruments.Point{XMM: m.stages[X].targetMM, YMM: m.stages[Y].targetMM}
}

// position is where they last came to rest by their own report, to the micrometre.
func (m *Mover) position() instruments.Point {
	rounded := func(i AxisIndex) float64 { return math.Round(1000*m.stages[i].reported.PositionMM)/1000 + 0 } // adding 0 clears the sign of -0
	return instruments.Point{XMM: rounded(X), YMM: rounded(Y)}
}

func (m *Mover) trusted() bool {
	return m.homed() && !m.record.Doubted
}

func (m *Mover) homed() bool {
	return !slices.ContainsFunc(m.stages, func(s stage) bool { return !s.reported.Homed })
}

// mayBeAt is false for a position that the stage cannot have come to by what it was told, as after a power cut.
func (s stage) mayBeAt(mm float64) bool {
	if s.trip != nil {
		return s.trip.leewayMM(mm) >= 0
	}
	return !s.homing && math.Abs(mm-s.targetMM) <= strayMM
}

// poll asks one stage, and answers for a forgetful one whether it is homed.
func (m *Mover) poll(ctx context.Context, i AxisIndex) (instruments.AxisStatus, error) {
	status, err := m.device(i).Status(ctx)
	if m.driver.Forgetful {
		status.Homed = status.Homed && m.stages[i].wasHomed
	}
	return status, err
}

func (s stage) underWay() bool  { return s.trip != nil || s.homing }
func (m *Mover) underWay() bool { return slices.ContainsFunc(m.stages, stage.underWay) }

// locate asks the stages where they rest, once they do.
func (m *Mover) locate(ctx context.Context) error {
	for i := range m.stages {
		status, err := m.awaitRest(ctx, AxisIndex(i))
		if err != nil {
			return m.about(AxisIndex(i), err)
		}
		s := &m.stages[i]
		if m.driver.Forgetful && !s.mayBeAt(status.PositionMM) {
			s.wasHomed, status.Homed = false, false
		}
		if s.reported, s.trip, s.homing = status, nil, false; math.Abs(status.PositionMM-s.targetMM) > arrivedMM {
			s.targetMM = status.PositionMM
		}
	}
	m.heard = m.bench.Clock.Now()
	return nil
}

// awaitRest wants two reports that agree, unless the first is of a stage at rest where it should be. One may be garbled or out of date.
func (m *Mover) awaitRest(ctx context.Context, i AxisIndex) (instruments.AxisStatus, error) {
	const maxPolls = 100
	s, lastMM := m.stages[i], math.NaN()
	mayBeMoving := s.underWay() || m.bench.Clock.Now().Sub(m.heard) < trustedFor
	for poll := range maxPolls {
		status, err := m.poll(ctx, i)
		expected := poll == 0 && !s.underWay() && !status.Moving && status.Homed && math.Abs(status.PositionMM-s.targetMM) <= arrivedMM
		if err != nil || expected || math.Abs(status.PositionMM-lastMM) < arrivedMM/10 {
			return status, err
		}
		if lastMM, mayBeMoving = status.PositionMM, mayBeMoving || status.Moving; !mayBeMoving {
			continue
		}
		if err := m.bench.Clock.Sleep(ctx, longestPoll); err != nil {
			return status, err
		}
	}
	return instruments.AxisStatus{}, errors.New("the stage does not stop; switch the controller off")
}

// refresh locates stages that have rested for long enough to have been switched off and on.
func (m *Mover) refresh(ctx context.Context) error {
	if m.underWay() || m.bench.Clock.Now().Sub(m.heard) <= trustedFor {
		return nil
	}
	return m.locate(ctx)
}

func (m *Mover) halt() {
	for _, s := range m.stages {
		if s.device != nil && s.underWay() {
			_ = s.device.Halt(false) // with the cable out, the stage ends a move that was checked
		}
	}
}

// Start begins a move of one axis, no faster than the config allows, and returns it.
func (m *Mover) Start(ctx context.Context, i AxisIndex, toMM float64, profile instruments.Profile) (instruments.Move, error) {
	if err := m.awaitTurn(ctx, i); err != nil {
		return instruments.Move{}, err
	}
	if err := m.refresh(ctx); err != nil {
		return instruments.Move{}, err
	}
	if !m.trusted() {
		return instruments.Move{}, instruments.Fault(instruments.ErrPosition, "the stages are not homed, as after a power cut to the controller")
	}
	if err := m.checkMove(i, toMM); err != nil {
		return instruments.Move{}, err
	}
	s, fastest := &m.stages[i], m.bench.config.Stages.Profile
	profile = instruments.Profile{
		SpeedMMS: min(profile.SpeedMMS, fastest.SpeedMMS), AccelerationMMS2: min(profile.AccelerationMMS2, fastest.AccelerationMMS2)}
	move := instruments.Move{FromMM: s.targetMM, ToMM: toMM, Profile: profile}
	if math.Abs(toMM-move.FromMM) < sameMM {
		return move, nil
	}
	if ctx.Err() != nil {
		return move, context.Cause(ctx)
	}
	if err := m.setOff(); err != nil {
		return move, err
	}
	_, announced := s.device.(instruments.Announcer)
	s.targetMM, s.trip = toMM, newTrip(move, m.bench.Clock.Now(), announced, m.driver.Sweeps)
	return move, m.about(i, m.device(i).Start(ctx, move))
}

func (m *Mover) awaitTurn(ctx context.Context, i AxisIndex) error {
	if m.driver.Gantry {
		return m.WaitAll(ctx)
	}
	return m.Wait(ctx, i)
}

// checkMove allows for the other axes being anywhere on their own moves.
func (m *Mover) checkMove(i AxisIndex, toMM float64) error {
	var from, to [Z + 1]float64
	for j, s := range m.stages {
		if from[j], to[j] = s.targetMM, s.targetMM; s.trip != nil {
			from[j] = s.trip.FromMM
		}
	}
	to[i] = toMM
	swept := Around(instruments.Point{XMM: from[X], YMM: from[Y]}, instruments.Point{XMM: to[X], YMM: to[Y]})
	return errors.Join(m.stages[i].limits.check(i.String(), toMM), m.bench.config.Stages.between(from[Z], to[Z]).checkKeepOut(swept))
}

// MoveTo goes to a place in stage coordinates, round any keep-out region, and waits.
func (m *Mover) MoveTo(ctx context.Context, to instruments.Point) error {
	return m.moveAt(ctx, to, m.bench.config.Stages.Profile)
}

func (m *Mover) moveAt(ctx context.Context, to instruments.Point, profile instruments.Profile) error {
	route, err := m.Limits().Route(m.Target(), to)
	if err != nil {
		return fmt.Errorf("%w; choose a place that the bench config allows", err)
	}
	if err := m.restoreZ(ctx); err != nil {
		return err
	}
	for _, next := range route {
		for i, mm := range []float64{X: next.XMM, Y: next.YMM} {
			if _, err := m.Start(ctx, AxisIndex(i), mm, profile); err != nil {
				return err
			}
		}
		if err := m.WaitAll(ctx); err != nil {
			return err
		}
	}
	return nil
}
