package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/thzlab/thzlab/instruments"
)

// ZAxis is a stage that moves the probe along the beam. A wrong guess at its keys could drive the probe into the stack, so they have no defaults.
type ZAxis struct {
	Axis
	// The positions at which the probe is in the design's output plane, for each way of mounting the assembly.
	ForwardPlaneMM  *float64 `toml:"forward_plane_mm"`
	BackwardPlaneMM *float64 `toml:"backward_plane_mm"`
	CountsUp        string   `toml:"counts_up"` // AwayFromSource or TowardsSource
}

// The ways in which a z stage's position may grow.
const (
	AwayFromSource = "away-from-source"
	TowardsSource  = "towards-source"
)

// holderRoomMM is the room that a printed holder leaves before the design's output plane. Any nearer, its rails may be in the probe's way.
const holderRoomMM = 2

const sidewaysWarning = "The probe will travel sideways at that distance, as far as its park position and home. Make sure that the holder is not in its way."

func (z *ZAxis) validate() error {
	switch {
	case z == nil:
		return nil
	case z.ForwardPlaneMM == nil || z.BackwardPlaneMM == nil:
		return errors.New("stages.z needs forward_plane_mm and backward_plane_mm; give its positions with the probe in the design's output plane")
	case z.CountsUp != AwayFromSource && z.CountsUp != TowardsSource:
		return fmt.Errorf("stages.z.counts_up is %.40q; use %s or %s, whichever way the probe goes as the stage's position grows",
			z.CountsUp, AwayFromSource, TowardsSource)
	case z.MinMM == z.MaxMM:
		return errors.New("stages.z has no travel; give its min_mm and max_mm")
	}
	return cmp.Or(z.Axis.validate("stages.z"),
		Within("stages.z.forward_plane_mm", *z.ForwardPlaneMM, z.MinMM, z.MaxMM), Within("stages.z.backward_plane_mm", *z.BackwardPlaneMM, z.MinMM, z.MaxMM))
}

func (z *ZAxis) plane(direction string) (positionMM, sign float64) {
	positionMM, sign = *z.ForwardPlaneMM, 1
	if direction == instruments.Backward {
		positionMM = *z.BackwardPlaneMM
	}
	if z.CountsUp == TowardsSource {
		sign = -1
	}
	return positionMM, sign
}

// ToStage is the stage's position for a distance from the design's output plane.
func (z *ZAxis) ToStage(zMM float64, direction string) float64 {
	planeMM, sign := z.plane(direction)
	return planeMM + sign*zMM
}

// ToDesign is the inverse of ToStage.
func (z *ZAxis) ToDesign(positionMM float64, direction string) float64 {
	planeMM, sign := z.plane(direction)
	return sign * (positionMM - planeMM)
}

// InPlane returns the limits that hold for x and y with the probe at a distance from the design's output plane.
// It fails if the z stage cannot go there.
func (s Stages) InPlane(zMM float64, direction string) (Stages, error) {
	if err := instruments.CheckZ(zMM); err != nil || s.Z == nil {
		return s, err
	}
	positionMM := s.Z.ToStage(zMM, direction)
	return s.between(positionMM, positionMM), s.Z.check("z", positionMM)
}

// between leaves out the keep-out regions that the z stage does not meet between two positions.
func (s Stages) between(aMM, bMM float64) Stages {
	s.KeepOut = slices.DeleteFunc(slices.Clone(s.KeepOut), func(b Box) bool {
		return b.hasZ() && (max(aMM, bMM) < b.MinZMM || min(aMM, bMM) > b.MaxZMM)
	})
	return s
}

// Limits is the stages' config with the keep-out regions that hold for x and y where the z stage is to stand.
func (m *Mover) Limits() Stages {
	config := m.bench.config.Stages
	if config.Z == nil {
		return config
	}
	positionMM := *cmp.Or(m.heldZMM, &m.stages[Z].targetMM)
	return config.between(positionMM, positionMM)
}

// PlaceZ puts the probe at a distance from the design's output plane, for one way of mounting the assembly.
// Without a z stage it asks the operator. With one, later moves in x and y first go back there if a homing has come between.
func (m *Mover) PlaceZ(ctx context.Context, zMM float64, direction string) error {
	config := m.bench.config.Stages
	if _, err := config.InPlane(zMM, direction); err != nil {
		return fmt.Errorf("%w; choose another z", err)
	}
	if config.Z == nil {
		return m.setByHand(ctx, &m.handZ, &m.record.ProbeMoved, zMM, placePrompt(zMM))
	}
	if err := m.EnsureHomed(ctx); err != nil {
		return err
	}
	positionMM := config.Z.ToStage(zMM, direction)
	if err := m.checkMove(Z, positionMM); err != nil {
		return fmt.Errorf("%w; move the probe aside in x or y first", err)
	}
	if err := m.askToApproach(ctx, zMM); err != nil {
		return err
	}
	m.heldZMM = &positionMM
	return m.restoreZ(ctx)
}

// askToApproach asks before the probe goes nearer to the stack than it has been, unless keep-out regions describe what stands there.
func (m *Mover) askToApproach(ctx context.Context, zMM float64) error {
	if zMM >= min(m.nearestZMM, -holderRoomMM) || slices.ContainsFunc(m.bench.config.Stages.KeepOut, Box.hasZ) {
		return nil
	}
	text := fmt.Sprintf("The z stage will take the probe %g mm short of the design's output plane, nearer to the stack. %s", -zMM, sidewaysWarning)
	if err := m.ask(ctx, instruments.Prompt{Kind: instruments.PromptConfirm, Text: text}); err != nil {
		return err
	}
	m.nearestZMM = zMM
	return nil
}

func (m *Mover) restoreZ(ctx context.Context) error {
	if m.heldZMM == nil {
		return nil
	}
	return m.moveZ(ctx, *m.heldZMM, m.bench.config.Stages.Profile)
}

func (m *Mover) moveZ(ctx context.Context, toMM float64, profile instruments.Profile) error {
	if s := m.stages[Z]; s.trip == nil && math.Abs(s.targetMM-toMM) < sameMM {
		return nil
	}
	if _, err := m.Start(ctx, Z, toMM, profile); err != nil {
		return err
	}
	return m.WaitAll(ctx)
}
