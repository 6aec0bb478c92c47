package compare

import (
	"fmt"
	"math"
	"strings"

	"github.com/thzlab/thzlab/design"
)

// leastMoveWaves is the shortest move that is worth advising, in wavelengths: 0.05 mm at 400 GHz.
const leastMoveWaves = 1.0 / 15

// adviseMoves names the parts to move, for the errors that are beyond a range.
func (r *Diagnosis) adviseMoves(d design.Design, within design.Vaccination) {
	r.Moves = new(design.Aligned(d))
	least := leastMoveWaves * d.WavelengthMM
	for i, x := range r.ShiftXMM {
		y := r.ShiftYMM[i]
		if !beyond(x, r.Uncertainty.ShiftXMM[i], within.LateralMM) && !beyond(y, r.Uncertainty.ShiftYMM[i], within.LateralMM) {
			continue
		}
		var ways []string
		if math.Abs(x) >= least {
			r.Moves.ShiftXMM[i], ways = -x, append(ways, way(-x, "to the left (-x)", "to the right (+x)"))
		}
		if math.Abs(y) >= least {
			r.Moves.ShiftYMM[i], ways = -y, append(ways, way(-y, "up (-y)", "down (+y)"))
		}
		if ways != nil {
			r.Advice = append(r.Advice, fmt.Sprintf("Move layer %d by %s, as seen from plane A.", i+1, strings.Join(ways, " and ")))
		}
	}
	// Plane A stays. To mend a gap, all behind it moves, until a later gap takes that back.
	moves, wanted, previous := make([]float64, len(r.GapErrorMM)), 0.0, 0.0
	for i, gap := range r.GapErrorMM {
		if beyond(gap, r.Uncertainty.GapErrorMM[i], within.AxialMM) {
			wanted -= gap
		}
		switch {
		case math.Abs(wanted) < least:
		case math.Abs(wanted-previous) < least:
			moves[i] = previous
		default:
			moves[i] = wanted
		}
		r.Moves.GapErrorMM[i], previous = moves[i]-previous, moves[i]
	}
	for first, end := 0, 1; first < len(moves); end++ {
		if end < len(moves) && moves[end] == moves[first] {
			continue
		}
		if moves[first] != 0 {
			parts := partNames(first+1, end, d.Layers.Count)
			r.Advice = append(r.Advice, fmt.Sprintf("Move %s by %s.", parts, way(moves[first], "towards plane A", "away from plane A")))
		}
		first = end
	}
}

func way(mm float64, negative, positive string) string {
	if mm < 0 {
		return fmt.Sprintf("%.2f mm %s", -mm, negative)
	}
	return fmt.Sprintf("%.2f mm %s", mm, positive)
}

// partNames names a run of planes, where the layers count from 1 and plane B follows them.
func partNames(first, last, layers int) string {
	const planeB = "plane B (the probe, or the object of a backward scan)"
	switch {
	case first > layers:
		return planeB
	case last > layers:
		return partNames(first, layers, layers) + " together with " + planeB
	case first == last:
		return planeName(first)
	case first+1 == last:
		return fmt.Sprintf("layers %d and %d", first, last)
	}
	return fmt.Sprintf("layers %d to %d", first, last)
}
