package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

// AxisIndex names a stage.
type AxisIndex int

// The stages.
const (
	X AxisIndex = iota
	Y
)

func (i AxisIndex) String() string { return "xy"[i : i+1] }

// trustedFor is how long a position is believed without asking; a controller needs longer than this to restart.
const trustedFor = time.Second

// sameMM is more than rounding to counts does to a position.
const sameMM = 1e-4

// stages is what the bench knows about its axes.
type stages struct {
	axes     [2]instruments.Axis
	from, to [2]float64 // each axis is somewhere between these
	homed    bool       // says the controller
	heard    time.Time
	record   stageRecord
}

func point(mm [2]float64) instruments.Point { return instruments.Point{XMM: mm[X], YMM: mm[Y]} }

func (b *Bench) aboutAxis(i AxisIndex, err error) error {
	if err == nil {
		return nil
	}
	return about("stage "+i.String(), b.config.Stages.Axes()[i].Endpoint, err)
}

// Position is where the stages are, or are going, in stage coordinates.
func (b *Bench) Position() instruments.Point { return point(b.to) }

// Homed reports whether the position can be trusted.
func (b *Bench) Homed() bool { return b.homed && !b.record.Doubted }

// Status asks one stage, which may be moving.
func (b *Bench) Status(ctx context.Context, i AxisIndex) (instruments.AxisStatus, error) {
	status, err := b.axes[i].Status(ctx)
	return status, b.aboutAxis(i, err)
}

// Locate asks both stages where they rest.
func (b *Bench) Locate(ctx context.Context) (statuses [2]instruments.AxisStatus, err error) {
	for _, i := range []AxisIndex{X, Y} {
		if statuses[i], err = b.Status(ctx, i); err != nil {
			return statuses, err
		}
		if mm := statuses[i].PositionMM; math.Abs(mm-b.to[i]) > sameMM {
			b.to[i] = mm
		}
	}
	b.from, b.heard, b.homed = b.to, b.Clock.Now(), statuses[X].Homed && statuses[Y].Homed
	return statuses, nil
}

func (b *Bench) halt() {
	for i, axis := range b.axes {
		if axis != nil && b.from[i] != b.to[i] {
			_ = axis.Halt() // with the cable out, the stage ends a move that was checked
		}
	}
}

// Start begins a move of one axis, no faster than the config allows, and returns it.
func (b *Bench) Start(ctx context.Context, i AxisIndex, toMM float64, profile instruments.Profile) (instruments.Move, error) {
	if err := b.Wait(ctx, i); err != nil {
		return instruments.Move{}, err
	}
	if b.from == b.to && b.Clock.Now().Sub(b.heard) > trustedFor {
		if _, err := b.Locate(ctx); err != nil {
			return instruments.Move{}, err
		}
	}
	if !b.Homed() {
		return instruments.Move{}, instruments.Fault(instruments.ErrPosition, "the stages are not homed, as after a power cut to the controller")
	}
	config, to := b.config.Stages, b.to
	to[i] = toMM
	if err := errors.Join([]Axis{config.X, config.Y}[i].check(i.String(), toMM), config.checkKeepOut(Around(point(b.from), point(to)))); err != nil {
		return instruments.Move{}, err
	}
	profile.SpeedMMS, profile.AccelerationMMS2 = min(profile.SpeedMMS, config.SpeedMMS), min(profile.AccelerationMMS2, config.AccelerationMMS2)
	move := instruments.Move{FromMM: b.from[i], ToMM: toMM, Profile: profile}
	if math.Abs(toMM-b.from[i]) < sameMM {
		return move, nil
	}
	b.to = to
	return move, b.aboutAxis(i, b.axes[i].Start(ctx, move))
}

// Wait returns when an axis has arrived.
func (b *Bench) Wait(ctx context.Context, i AxisIndex) error {
	if b.from[i] == b.to[i] {
		return nil
	}
	if err := b.axes[i].Wait(ctx); err != nil {
		return b.aboutAxis(i, err)
	}
	b.from[i], b.heard = b.to[i], b.Clock.Now()
	return nil
}

// MoveTo goes to a place in stage coordinates, round any keep-out region, and waits.
func (b *Bench) MoveTo(ctx context.Context, to instruments.Point) error {
	return b.moveAt(ctx, to, b.config.Stages.Profile)
}

func (b *Bench) moveAt(ctx context.Context, to instruments.Point, profile instruments.Profile) error {
	route, err := b.config.Stages.Route(b.Position(), to)
	if err != nil {
		return fmt.Errorf("%w; choose a place that the bench config allows", err)
	}
	for _, next := range route {
		for i, mm := range []float64{next.XMM, next.YMM} {
			if _, err := b.Start(ctx, AxisIndex(i), mm, profile); err != nil {
				return err
			}
		}
		for _, i := range []AxisIndex{X, Y} {
			if err := b.Wait(ctx, i); err != nil {
				return err
			}
		}
	}
	return nil
}
