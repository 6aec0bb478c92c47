package thzlab

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
)

// ZMM is the probe's distance from the design's output plane, as last asked for in this session. Positive is further from the source.
func (l *Lab) ZMM() float64 { return l.zMM }

// MoveZ takes the probe along the beam, to a distance from the output plane of an assembly that is mounted in a direction.
// It moves the z stage, or asks the operator if there is none. Later calls of Move keep that distance; a scan goes to its own.
func (l *Lab) MoveZ(ctx context.Context, zMM float64, direction string) error {
	parsed, err := design.ParseDirection(direction)
	if err != nil {
		return err
	}
	if m := l.stack; zMM < 0 && m.ModelFile != nil {
		model, err := design.DecodeModel(m.Model, m.ModelFile)
		if err == nil {
			err = checkClearance(model, design.Direction(m.Direction), zMM)
		}
		if err != nil {
			return err
		}
	}
	err = l.bench.Do(ctx, func(ctx context.Context, on bench.Session) error { return on.Stages.PlaceZ(ctx, zMM, string(parsed)) })
	if err == nil {
		l.zMM = zMM
	}
	return err
}

// checkClearance refuses a z at which the probe could touch the layer that faces it. The model may be nil.
func checkClearance(model *design.Model, direction design.Direction, zMM float64) error {
	if err := instruments.CheckZ(zMM); err != nil || model == nil || zMM >= 0 {
		return err
	}
	gapMM, layer := model.Design.GapsMM[len(model.ThicknessMM)], model.ThicknessMM[len(model.ThicknessMM)-1]
	if direction == design.Backward {
		gapMM, layer = model.Design.GapsMM[0], model.ThicknessMM[0]
	}
	if nearestMM := min(mat.Max(layer)-gapMM, 0); zMM < nearestMM {
		return fmt.Errorf("at z = %g mm the probe could touch the stack, whose last gap is %g mm; keep z above %.1f mm", zMM, gapMM, nearestMM)
	}
	return nil
}
