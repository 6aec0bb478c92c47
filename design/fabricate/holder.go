package fabricate

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
)

// slots gives the place along the axis of the flat face of each plate, from the object at plane A to the
// one at plane B. The gaps run between the layers' mean heights, and from an object's foil or mean relief.
func (k *Kit) slots() []float64 {
	d := k.model.Design
	objectPlane := sheetHeight + maskHeight
	if d.Input.Encoding == design.EncodingPhase {
		objectPlane = sheetHeight + d.WaveMM()/4
	}
	faces, z := []float64{-objectPlane}, 0.0
	for i, gap := range d.GapsMM {
		plane := objectPlane
		z += gap
		if i < d.Layers.Count {
			plane = stat.Mean(metric.Pixels(k.LayerHeights(i)), nil)
		}
		faces = append(faces, z-plane)
	}
	return faces
}

// Holder is a base with two slotted rails, into which the plates drop with their label at the top. Its x is
// the design's, its y runs from plane A to plane B, and its z is up. Only the rail at -x has room for the
// key, so a plate goes in only one way.
func (k *Kit) Holder() (Solid, error) {
	faces := k.slots()
	tallest := frameHeight + keyHeight
	for i := range k.model.ThicknessMM {
		tallest = max(tallest, mat.Max(k.LayerHeights(i)))
	}
	need := tallest + 2*clearance + thinnestWall
	for i := range faces[1:] {
		if faces[i+1]-faces[i] < need {
			return nil, fmt.Errorf("gap %d is %g mm, and a slot needs about %.1f mm", i+1, k.model.Design.GapsMM[i], need)
		}
	}
	front, back := faces[0]-holderWall, faces[len(faces)-1]+frameHeight+holderWall
	inner, outer, top := k.half-grip, k.half+holderWall, holderBase+2*k.half
	s := Solid{{-outer, outer, front, back, holderBase}, {-outer, -inner, front, back, top}, {inner, outer, front, back, top}}
	for _, z := range faces {
		s = append(s, k.slot(z, frameHeight)...)
	}
	// The target has a slot near each end, unless a layer's is already about there.
	length := floats.Sum(k.model.Design.GapsMM)
	for _, foil := range []float64{targetGap, length - targetGap} {
		z := foil - targetHeight
		if foil > 0 && foil < length && !slices.ContainsFunc(faces, func(face float64) bool { return math.Abs(face-z) < need }) {
			s, faces = append(s, k.slot(z, targetHeight)...), append(faces, z)
		}
	}
	return s, nil
}

// slot cuts the rails for a plate of some thickness whose flat face is at z.
func (k *Kit) slot(z, thickness float64) []box {
	edge := k.half + clearance
	return []box{
		{-edge, edge, z - clearance, z + thickness + clearance, holderBase},
		{-edge, -k.half + keyWidth + clearance, z - clearance, z + thickness + keyHeight + clearance, holderBase},
	}
}
