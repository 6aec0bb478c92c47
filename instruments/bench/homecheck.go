package bench

import (
	"context"
	"fmt"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/apt"
)

// The home switches are the stages' only absolute reference. A stage that has lost steps is not where its counter says,
// so homing from there takes longer, or less long, than it does a second time. Nothing else about homing needs to be known.

const (
	// nearHomeMM is where the stages slow down to the homing speed, as after a stall they may meet the switch early.
	nearHomeMM = 2
	// gentleness is the share of the configured speed and acceleration that is used on the way home,
	// so that whatever stalled a stage on the way out does not undo that on the way back.
	gentleness = 0.75
	// maxReferences is how many more homings may show that a difference is only the controller's own scatter.
	maxReferences = 3
)

// leg is one move of the way home.
type leg struct {
	to      instruments.Point
	profile instruments.Profile
}

// parksAtHome says that the park position, which the user has vouched for, is within a few mm of home.
func (s Stages) parksAtHome() bool { return max(s.Park.XMM, s.Park.YMM) <= 2*nearHomeMM }

// wayHome retraces the way by the park position to home. It ends at the former if the travel or a keep-out region bars the rest.
func (s Stages) wayHome(from instruments.Point) []leg {
	gentle := instruments.Profile{SpeedMMS: gentleness * s.SpeedMMS, AccelerationMMS2: gentleness * s.AccelerationMMS2}
	creeping := instruments.Profile{SpeedMMS: s.HomeSpeedMMS, AccelerationMMS2: s.AccelerationMMS2}
	home, near := instruments.Point{}, instruments.Point{XMM: min(s.Park.XMM, nearHomeMM), YMM: min(s.Park.YMM, nearHomeMM)}
	open := func(a, b instruments.Point) bool {
		_, err := s.Route(a, b)
		return err == nil
	}
	legs := []leg{{s.Park, gentle}, {near, gentle}, {home, creeping}}
	switch {
	case !open(s.Park, near) || !open(near, home):
		return legs[:1]
	case s.parksAtHome() && open(from, near): // the park position is on the way
		return legs[1:]
	}
	return legs
}

// HomeCheckSeconds is how long CheckHome takes from a place that has a route to the park position.
func (s Stages) HomeCheckSeconds(from instruments.Point) float64 {
	total, slower := 0.0, s
	for _, next := range s.wayHome(from) {
		slower.Profile = next.profile
		seconds, _ := slower.TravelSeconds(from, next.to)
		total, from = total+seconds, next.to
	}
	back, _ := s.TravelSeconds(instruments.Point{}, from)
	return total + back + 2*(apt.TimeHomingSeconds(from.XMM, s.HomeSpeedMMS)+apt.TimeHomingSeconds(from.YMM, s.HomeSpeedMMS))
}

// CheckHome fails with an ErrPosition if a stage has lost steps since it was homed, and leaves both at home.
// It gets there by ordinary, checked moves. Unless the config says that the path is clear, it asks the operator
// before it goes on from a park position that is far from home, or from which the limits allow no such move.
func (b *Bench) CheckHome(ctx context.Context) error {
	config := b.config.Stages
	legs := config.wayHome(b.Position())
	ask := !config.PathClear && (!config.parksAtHome() || legs[len(legs)-1].to != instruments.Point{})
	for i, next := range legs {
		err := b.moveAt(ctx, next.to, next.profile)
		if err == nil && ask && i == 0 { // the first leg is then to the park position
			err = b.askToHome(ctx)
		}
		if err != nil {
			return err
		}
	}
	from := b.Position()
	if err := b.renameHoming(); err != nil {
		return err
	}
	first, err := b.timeHomings(ctx, from)
	if err != nil {
		return err
	}
	return b.compareHomings(ctx, from, first)
}

// compareHomings repeats the homings, now that no steps are missing, until they account for the first ones.
func (b *Bench) compareHomings(ctx context.Context, from instruments.Point, first [2]instruments.Span) error {
	var usual [2]instruments.Span
	worst := X
	for try := range maxReferences {
		again, err := b.timeHomings(ctx, from)
		if err != nil {
			return err
		}
		if try == 0 {
			usual = again
		}
		usual = [2]instruments.Span{usual[X].Union(again[X]), usual[Y].Union(again[Y])}
		worst = X
		if first[Y].Gap(usual[Y]) > first[X].Gap(usual[X]) {
			worst = Y
		}
		if first[worst].Gap(usual[worst]) <= b.config.Stages.HomeToleranceMM {
			return nil
		}
	}
	message := fmt.Sprintf("stage %s was at least %.2f mm out at its home switch, so it has stalled", worst, first[worst].Gap(usual[worst]))
	return instruments.Fault(instruments.ErrPosition, message)
}

func (b *Bench) timeHomings(ctx context.Context, from instruments.Point) (runs [2]instruments.Span, err error) {
	if err := b.MoveTo(ctx, from); err != nil {
		return runs, err
	}
	for _, i := range b.config.Stages.homingOrder() {
		if runs[i], err = b.axes[i].TimeHoming(ctx, b.to[i]); err != nil {
			_ = b.setDoubt(true) // the stage may have been left anywhere; the first error says more
			return runs, b.aboutAxis(i, err)
		}
	}
	_, err = b.Locate(ctx)
	return runs, err
}
