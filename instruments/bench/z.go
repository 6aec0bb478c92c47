package bench

import (
	"context"

	"github.com/thzlab/thzlab/instruments"
)

// PlaceZ puts the probe at a distance from the design's output plane, for one way of mounting the assembly.
func (m *Mover) PlaceZ(ctx context.Context, zMM float64, direction string) error {
	if err := instruments.CheckZ(zMM); err != nil {
		return err
	}
	return m.setByHand(ctx, &m.handZ, &m.record.ProbeMoved, zMM, placePrompt(zMM))
}
