package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/safefile"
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

// stages is what the bench knows about its axes.
type stages struct {
	axes     [2]instruments.Axis
	from, to [2]float64 // each axis is somewhere between these
	homed    bool       // says the controller
	doubted  bool       // a stall is suspected
	heard    time.Time
	homings  int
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
func (b *Bench) Homed() bool { return b.homed && !b.doubted }

// Homings counts how often this Bench has begun to home. Homing erases the evidence of a stall.
func (b *Bench) Homings() int { return b.homings }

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
		if mm := statuses[i].PositionMM; math.Abs(mm-b.to[i]) > 1e-4 { // more than rounding to counts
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
	if math.Abs(toMM-b.from[i]) < 1e-4 {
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
	route, err := b.config.Stages.Route(b.Position(), to)
	if err != nil {
		return fmt.Errorf("%w; choose a place that the bench config allows", err)
	}
	for _, next := range route {
		for i, mm := range []float64{next.XMM, next.YMM} {
			if _, err := b.Start(ctx, AxisIndex(i), mm, b.config.Stages.Profile); err != nil {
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

// Home homes both stages in the configured order. It asks first unless told that the operator has already agreed.
func (b *Bench) Home(ctx context.Context, agreed bool) error {
	order := []AxisIndex{X, Y}
	if b.config.Stages.HomeFirst == "y" {
		order = []AxisIndex{Y, X}
	}
	if !agreed {
		text := fmt.Sprintf("The stages will now home, %s first, running to the ends of their travel. Make sure that their path is clear.", order[0])
		if err := b.options.Operator.Ask(ctx, instruments.Prompt{Kind: instruments.PromptConfirm, Text: text}); err != nil {
			return err
		}
	}
	b.homings++
	for _, i := range order {
		if err := b.axes[i].Home(ctx); err != nil {
			return b.aboutAxis(i, err)
		}
	}
	if _, err := b.Locate(ctx); err != nil {
		return err
	}
	return b.setDoubt(false)
}

// EnsureHomed homes, after asking, unless the position can be trusted.
func (b *Bench) EnsureHomed(ctx context.Context) error {
	if _, err := b.Locate(ctx); err != nil || b.Homed() {
		return err
	}
	return b.Home(ctx, false)
}

// Refresh homes if that needs no operator and takes only a moment, which undoes steps lost since the last scan.
func (b *Bench) Refresh(ctx context.Context) error {
	const nearHomeMM = 5
	if b.config.Stages.PathClear && max(b.to[X], b.to[Y]) <= nearHomeMM {
		return b.Home(ctx, true)
	}
	return nil
}

func (b *Bench) setDoubt(doubted bool) error {
	was := b.doubted
	b.doubted = doubted
	switch path := b.options.DoubtFile; {
	case path == "" || was == doubted:
		return nil
	case doubted:
		return safefile.Replace(path, safefile.Bytes([]byte("The stages may have lost steps. Homing removes this file.\n")))
	case doubtRecorded(path):
		return os.Remove(path)
	}
	return nil
}

func doubtRecorded(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Ask passes a prompt to the operator. Before a mount it parks the probe out of the way of their hands.
func (b *Bench) Ask(ctx context.Context, prompt instruments.Prompt) error {
	if prompt.Kind == instruments.PromptMount {
		err := b.Do(ctx, func() error {
			if err := b.EnsureHomed(ctx); err != nil {
				return err
			}
			return b.MoveTo(ctx, b.config.Stages.Park)
		})
		if err != nil {
			return err
		}
	}
	return b.options.Operator.Ask(ctx, prompt)
}

// MountPrompt asks for a mount, and for the receiver's working state, which an interrupted calibration may have left otherwise.
func (b *Bench) MountPrompt(m instruments.Mount) instruments.Prompt {
	way := "forward, with plane A towards the source"
	if m.Direction == instruments.Backward {
		way = "backward, turned round so that plane B is towards the source"
	}
	text := fmt.Sprintf("Mount %s with the stack %s %s.", m.Object, m.Model, way)
	switch m.Object {
	case instruments.OpenBeam:
		text = "Take the assembly out of the beam."
	case instruments.AlignmentTarget:
		text = fmt.Sprintf("Mount the holder %s, with only the alignment target in it, at the end next to the probe.", way)
	}
	db := b.config.Receiver.AttenuationDB
	text += fmt.Sprintf(" Leave the beam unblocked and the attenuator at %g dB.", db)
	return instruments.Prompt{Kind: instruments.PromptMount, Text: text, Mount: m, AttenuationDB: db}
}
