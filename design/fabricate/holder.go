package fabricate

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
)

// A Holder keeps the plates on the design's planes. They drop into it with their label at the top.
// Its x is the design's, its y runs from plane A to plane B, and its z is up.
type Holder struct {
	// Body is a base with two slotted rails. It ends short of both end planes, as the probe moves in one or the other.
	// Only the rail at -x has room for the key, so a layer goes in only one way.
	Body Solid
	// Carrier holds the object, and is shown at end A. It fits end B when turned round. As there is only one, none is left at the probe's end.
	Carrier Solid
	// How far the body's ends are from planes A and B.
	RoomAMM, RoomBMM float64
}

// mostSlotShift is the furthest that a slot can move sideways before a rail covers some of its layer.
const mostSlotShift = (frameWidth - grip) / 2.0

// rails is the section that the body and the carrier share.
type rails struct {
	half         float64 // of a plate
	inner, outer float64 // from the axis
	floor        float64 // on which a plate stands that is centred on the axis
}

// Holder makes the holder, with its slots moved by some amounts from where they were drawn.
func (k *Kit) Holder(moves design.Misalignment) (*Holder, error) {
	sideways := floats.Norm(moves.ShiftXMM, math.Inf(1))
	if most := max(sideways, floats.Norm(moves.ShiftYMM, math.Inf(1))); most > mostSlotShift {
		return nil, fmt.Errorf("a slot would move by %.2f mm, and the frames allow %g mm", most, mostSlotShift)
	}
	r := rails{half: k.half, inner: k.half - grip - sideways, outer: k.half + holderWall + sideways, floor: holderBase + max(0, floats.Max(moves.ShiftYMM))}
	gaps := floats.AddTo(make([]float64, len(moves.GapErrorMM)), k.model.Design.Drawn().GapsMM, moves.GapErrorMM)
	faces, length, object := k.faces(gaps), floats.Sum(gaps), k.objectPlane()
	// The object's frame is equally far from the body at either end, so that one carrier serves both.
	reach := probeRoom + max(0, object-frameHeight)
	front, back := frameHeight-object+reach, length-object-reach
	// The wall before a slot, and the slot itself with the wall behind it.
	before, behind := clearance+thinnestWall, k.tallest()+clearance
	for i, z := range slices.Concat(faces, []float64{back}) {
		free := front
		if i > 0 {
			free = faces[i-1] + behind
		}
		if short := free + before - z; short > 0 {
			return nil, fmt.Errorf("gap %d is %.3g mm, and needs about %.1f mm", i+1, gaps[i], gaps[i]+short)
		}
	}
	if back-front < tenonLength+holderWall {
		return nil, errors.New("the stack is too short for the joint with the object's carrier")
	}
	if !k.model.Design.Printer.Fits(2*r.outer, back-front) {
		return nil, fmt.Errorf("it would measure %.1f x %.1f mm, and not fit printer.bed_mm", 2*r.outer, back-front)
	}
	body := r.span(front, back)
	for i, z := range faces {
		body = append(body, r.slot(z, frameHeight, design.Point{XMM: moves.ShiftXMM[i], YMM: moves.ShiftYMM[i]})...)
	}
	// The target has a slot near each end, unless a layer's is already about there.
	for _, foil := range []float64{targetGap, length - targetGap} {
		z := foil - targetHeight
		if z-before > front && z+behind < back && !slices.ContainsFunc(faces, func(face float64) bool { return math.Abs(face-z) < before+behind }) {
			body, faces = append(body, r.slot(z, targetHeight, design.Point{})...), append(faces, z)
		}
	}
	mortise := r.tenon(front, clearance, 0)
	body = slices.Concat(body, mortise, mortise.turned((front+back)/2))
	slot := r.slot(-object, frameHeight, design.Point{})
	carrier := slices.Concat(r.span(-object-holderWall, front), slot, slot.turned(frameHeight/2-object), r.tenon(front, 0, holderBase))
	return &Holder{body, carrier, front, length - back}, nil
}

// objectPlane is the height of an object's foil, or of its mean relief, above its flat face.
func (k *Kit) objectPlane() float64 {
	if d := k.model.Design; d.Input.Encoding == design.EncodingPhase {
		return sheetHeight + d.WaveMM()/4
	}
	return sheetHeight + maskHeight
}

// faces gives the place along the axis of each layer's flat face. The gaps run between the layers' mean heights.
func (k *Kit) faces(gapsMM []float64) (faces []float64) {
	for i := range k.model.ThicknessMM {
		faces = append(faces, floats.Sum(gapsMM[:i+1])-stat.Mean(metric.Pixels(k.LayerHeights(i)), nil))
	}
	return faces
}

func (k *Kit) tallest() float64 {
	tallest := frameHeight + keyHeight
	for i := range k.model.ThicknessMM {
		tallest = max(tallest, mat.Max(k.LayerHeights(i)))
	}
	return tallest
}

func (r rails) span(from, to float64) Solid {
	top := r.floor + 2*r.half
	return Solid{{-r.outer, r.outer, from, to, r.floor}, {-r.outer, -r.inner, from, to, top}, {r.inner, r.outer, from, to, top}}
}

// slot cuts the rails for a plate of some thickness whose flat face is at z. The design's y points down.
func (r rails) slot(z, thickness float64, centre design.Point) Solid {
	left, right, floor := centre.XMM-r.half-clearance, centre.XMM+r.half+clearance, r.floor-centre.YMM
	return Solid{
		{left, right, z - clearance, z + thickness + clearance, floor},
		{left, left + keyWidth + 2*clearance, z - clearance, z + thickness + keyHeight + clearance, floor},
	}
}

// tenon is a T that points from end A into the base, grown by some play. It lies to one side, so that those of both ends fit a short body.
func (r rails) tenon(front, play, height float64) Solid {
	centre, neck, head := r.inner/2, r.inner/8+play, r.inner/4+play
	return Solid{
		{centre - neck, centre + neck, front, front + tenonLength/2, height},
		{centre - head, centre + head, front + tenonLength/2 - play, front + tenonLength + play, height},
	}
}

// turned is the solid after half a turn about the upright line through x = 0 and some y.
func (s Solid) turned(y float64) (turned Solid) {
	for _, b := range s {
		turned = append(turned, box{-b.x1, -b.x0, 2*y - b.y1, 2*y - b.y0, b.height})
	}
	return turned
}
