package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

// The home switches are the stages' only absolute reference. A stage that has lost steps is not where its counter says,
// so homing from there takes longer, or less long, than it does afterwards. Nothing else about homing needs to be known.

const (
	// nearHomeMM is where the stages slow down to the homing speed, as after a stall they may meet the switch early.
	nearHomeMM = 2
	// gentleness is the share of the configured speed and acceleration that is used on the way home,
	// so that whatever stalled a stage on the way out does not undo that on the way back.
	gentleness = 0.75
	// A timed homing is slow and closely polled, so that a few hundredths of a mm show beside the scatter of its duration.
	// From further away than home it has to be faster.
	timedNearMMS, timedFarMMS = 0.2, 1.0
	timedPoll                 = 5 * time.Millisecond
	// scatterHomings is how many homings are needed to know that scatter well enough to blame a stall.
	scatterHomings = 12
)

// span is a length that is known only to lie between two bounds.
type span struct {
	LeastMM float64 `json:"least_mm"`
	MostMM  float64 `json:"most_mm"`
}

// homingRuns is how far each stage ran to its switch and back to 0.
type homingRuns [Z + 1]span

// gap is how much two lengths are certain to differ by. It is 0 if they may be equal.
func (s span) gap(other span) float64 { return max(s.LeastMM-other.MostMM, other.LeastMM-s.MostMM, 0) }

// scatter is what homings without lost steps have given.
type scatter struct {
	hull    span // holds them all
	overlap span // is held by them all; its bounds cross by as much as they are certain to differ
	count   int
}

func (s *scatter) add(run span) {
	if s.count++; s.count == 1 {
		s.hull, s.overlap = run, run
	}
	s.hull = span{min(s.hull.LeastMM, run.LeastMM), max(s.hull.MostMM, run.MostMM)}
	s.overlap = span{max(s.overlap.LeastMM, run.LeastMM), min(s.overlap.MostMM, run.MostMM)}
}

// explains allows a run to lie outside the others by the tolerance or, if that is more, by as much as they differ among themselves.
func (s *scatter) explains(run span, toleranceMM float64) bool {
	return run.gap(s.hull) <= max(toleranceMM, s.overlap.LeastMM-s.overlap.MostMM)
}

// leg is one move of the way home.
type leg struct {
	to      instruments.Point
	profile instruments.Profile
}

func (s Stages) gentle() instruments.Profile {
	return instruments.Profile{SpeedMMS: gentleness * s.SpeedMMS, AccelerationMMS2: gentleness * s.AccelerationMMS2}
}

func (s Stages) creeping() instruments.Profile {
	return instruments.Profile{SpeedMMS: s.HomeSpeedMMS, AccelerationMMS2: s.AccelerationMMS2}
}

// wayHome retraces the way by the park position to home. It ends at the former if the travel or a keep-out region bars the rest.
func (s Stages) wayHome(from instruments.Point) []leg {
	home, near := instruments.Point{}, instruments.Point{XMM: min(s.Park.XMM, nearHomeMM), YMM: min(s.Park.YMM, nearHomeMM)}
	open := func(a, b instruments.Point) bool {
		_, err := s.Route(a, b)
		return err == nil
	}
	legs := []leg{{s.Park, s.gentle()}, {near, s.gentle()}, {home, s.creeping()}}
	switch parkIsOnTheWay := max(s.Park.XMM, s.Park.YMM) <= 2*nearHomeMM; {
	case !open(s.Park, near) || !open(near, home):
		return legs[:1]
	case s.PathClear && parkIsOnTheWay && open(from, near):
		return legs[1:]
	}
	return legs
}

// timedHomings says how fast x and y are homed from a place, and which of them together.
func (s Stages) timedHomings(from instruments.Point) (speedMMS float64, groups [][]AxisIndex) {
	order := s.sidewaysOrder()
	if from == (instruments.Point{}) {
		return min(s.HomeSpeedMMS, timedNearMMS), [][]AxisIndex{order}
	}
	return min(s.HomeSpeedMMS, timedFarMMS), [][]AxisIndex{order[:1], order[1:]}
}

// HomeCheckSeconds is how long CheckHome usually takes from a place that has a route to the park position.
func (s Stages) HomeCheckSeconds(from instruments.Point, can Abilities) float64 {
	const handshakeS = 0.2
	total, slower := 0.0, s
	for _, next := range s.wayHome(from) {
		slower.Profile = next.profile
		seconds, _ := slower.TravelSeconds(from, next.to)
		total, from = total+seconds, next.to
	}
	back, _ := s.TravelSeconds(instruments.Point{}, from)
	speedMMS, groups := s.timedHomings(from)
	homingS := (from.XMM+from.YMM)/speedMMS + float64(len(groups))*(2*can.HomeOffsetMM/speedMMS+handshakeS)
	if s.Z != nil {
		fromMM, speedMMS := s.zHoming()
		total += instruments.Move{FromMM: *s.Z.ForwardPlaneMM, ToMM: fromMM, Profile: s.gentle()}.Seconds() + nearHomeMM/s.HomeSpeedMMS
		homingS += (fromMM+2*can.HomeOffsetMM)/speedMMS + handshakeS
	}
	if can.KnowsHoming {
		return total + homingS
	}
	return total + back + 2*homingS
}

// CheckHome fails with an ErrPosition if a stage has lost steps since it was homed, and leaves all at home. It gets there by ordinary,
// checked moves. Unless the config says that the path is clear, it waits at the park position and asks the operator.
// It returns how long the answer took. The stages must have the ability.
func (m *Mover) CheckHome(ctx context.Context) (waited time.Duration, err error) {
	config := m.Limits()
	for i, next := range config.wayHome(m.Target()) {
		err := m.moveAt(ctx, next.to, next.profile)
		if err == nil && i == 0 && !config.PathClear {
			asked := m.bench.Clock.Now()
			err = m.askToHome(ctx)
			waited = m.bench.Clock.Now().Sub(asked)
		}
		if err != nil {
			return waited, err
		}
	}
	if err := m.renameHoming(); err != nil {
		return waited, err
	}
	from := m.Target()
	speedMMS, groups := config.timedHomings(from)
	err = m.compareHomings(ctx, func(ctx context.Context) error { return m.MoveTo(ctx, from) }, speedMMS, groups)
	if err == nil && config.Z != nil {
		err = m.checkZHome(ctx)
	}
	return waited, err
}

// checkZHome is the same check for the z stage, while the others are at home and so clear of the assembly.
func (m *Mover) checkZHome(ctx context.Context) error {
	config := m.bench.config.Stages
	fromMM, speedMMS := config.zHoming()
	if err := m.moveZ(ctx, min(max(fromMM, nearHomeMM), m.stages[Z].targetMM), config.gentle()); err != nil {
		return err
	}
	return m.compareHomings(ctx, func(ctx context.Context) error { return m.moveZ(ctx, fromMM, config.creeping()) }, speedMMS, [][]AxisIndex{{Z}})
}

// zHoming says where the z stage's timed homing starts, and how fast it is.
func (s Stages) zHoming() (fromMM, speedMMS float64) {
	fromMM = max(s.Z.MinMM, 0)
	speedMMS, _ = s.timedHomings(instruments.Point{XMM: fromMM})
	return fromMM, speedMMS
}

// compareHomings times the homing of some groups of stages from where approach takes them. It repeats that, now that no steps are missing,
// until the repeats explain the first or it is clear that they cannot. One from earlier may explain it at once.
func (m *Mover) compareHomings(ctx context.Context, approach func(context.Context) error, speedMMS float64, groups [][]AxisIndex) error {
	var way homingWay
	timeHomings := func() (runs homingRuns, err error) {
		if err := approach(ctx); err != nil {
			return runs, err
		}
		way = m.homingWay(speedMMS)
		return m.timeHomings(ctx, speedMMS, groups)
	}
	first, err := timeHomings()
	if err != nil {
		return err
	}
	axes, toleranceMM := slices.Concat(groups...), m.bench.config.Stages.HomeToleranceMM
	if !slices.ContainsFunc(axes, func(i AxisIndex) bool { return !m.record.Good[i].explain(way[i], first[i], toleranceMM) }) {
		return nil
	}
	var usual [Z + 1]scatter
	var suspect AxisIndex
	for range scatterHomings {
		again, err := timeHomings()
		if err != nil {
			return err
		}
		for _, i := range axes {
			usual[i].add(again[i])
		}
		if err := m.noteGoodHomings(axes, way, again); err != nil {
			return err
		}
		unexplained := slices.IndexFunc(axes, func(i AxisIndex) bool { return !usual[i].explains(first[i], toleranceMM) })
		if unexplained < 0 {
			return nil
		}
		suspect = axes[unexplained]
	}
	message := fmt.Sprintf("stage %s was at least %.2f mm out at its home switch, so it has stalled", suspect, first[suspect].gap(usual[suspect].hull))
	return instruments.Fault(instruments.ErrPosition, message)
}

func (m *Mover) timeHomings(ctx context.Context, speedMMS float64, groups [][]AxisIndex) (runs homingRuns, err error) {
	for _, axes := range groups {
		timed, err := m.home(ctx, speedMMS, axes...)
		if err != nil {
			return runs, err
		}
		for _, i := range axes {
			runs[i] = timed[i]
		}
	}
	return runs, nil
}
