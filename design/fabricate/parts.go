// Package fabricate turns a model into printable parts: its layers, objects, and a holder for them.
//
// Layers and objects are plates in the design's coordinates: centred on the axis, x with the column, y with
// the row, flat at z = 0 and with the relief towards +z, which is towards plane B.
package fabricate

import (
	"errors"
	"fmt"
	"image"
	"math"

	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
)

// Sizes in mm.
const (
	frameWidth   = 8
	frameHeight  = 1.6
	keyWidth     = 1.5 // a rib along the edge at -x
	keyHeight    = 0.8 // above the frame
	labelDot     = 0.45
	labelHeight  = 0.4                       // above the frame
	thinnest     = 0.3                       // that can be handled
	sheetHeight  = 0.5                       // under an object
	maskHeight   = frameHeight - sheetHeight // of an amplitude object's blocked pixels above the sheet, so that one foil covers them and the frame
	targetHeight = 1.2                       // of the alignment target, so that no layer fits its slots
	targetGap    = 10                        // from there to the probe
	grip         = 3                         // of a slot on a plate's edge
	clearance    = 0.1                       // of a slot, on each side
	thinnestWall = 0.6
	holderBase   = 3
	holderWall   = 4
	probeRoom    = 2 // between the holder and either end plane, in which the probe moves
	tenonLength  = 6 // of the carrier's, which drops into the holder's base
)

// MaxFeatures is the most features on the side of a plate; its file then has 400 MB.
const MaxFeatures = 1000

// Kit makes the parts of one model.
type Kit struct {
	model *design.Model
	half  float64 // of the side of every plate
	// BackingMM is added to every layer, if the thinnest feature could not be printed. It costs only absorption.
	BackingMM float64
}

// NewKit checks that a model can be printed.
func NewKit(model *design.Model) (*Kit, error) {
	d := model.Design
	if n := max(d.Layers.Features, d.Input.Pixels); n > MaxFeatures {
		return nil, fmt.Errorf("%s has %d features a side; an STL holds at most %d", d.Name, n, MaxFeatures)
	}
	if smallest := min(d.Layers.FeatureMM, d.Input.PixelMM); smallest < 20*draftMM {
		return nil, fmt.Errorf("%s has features of %g mm; an STL needs %g mm or more", d.Name, smallest, 20*draftMM)
	}
	k := &Kit{model: model, half: max(d.Layers.SideMM(), d.Input.SideMM(), d.Output.SideMM())/2 + frameWidth}
	for _, layer := range model.ThicknessMM {
		k.BackingMM = max(k.BackingMM, thinnest-mat.Min(layer))
	}
	if step := d.Printer.LayerHeightMM; step > 0 {
		k.BackingMM = step * math.Ceil(k.BackingMM/step-1e-6)
	}
	if !d.Printer.Fits(2*k.half, 2*k.half) {
		return nil, fmt.Errorf("the plates of %s are %.1f mm wide with their frames, and do not fit printer.bed_mm", d.Name, 2*k.half)
	}
	return k, nil
}

// LayerHeights are those of a layer, counted from 0, as printed.
func (k *Kit) LayerHeights(layer int) *mat.Dense {
	return affine(k.model.ThicknessMM[layer], k.BackingMM, 1)
}

func affine(m *mat.Dense, offset, scale float64) *mat.Dense {
	var result mat.Dense
	result.Apply(func(_, _ int, v float64) float64 { return offset + scale*v }, m)
	return &result
}

// Layer is a layer, counted from 0, in its frame.
func (k *Kit) Layer(layer int) Solid {
	return k.plate(k.LayerHeights(layer), k.model.Design.Layers.FeatureMM, fmt.Sprint("L", layer+1))
}

// ObjectHeights puts an object on a sheet, which holds its islands. An amplitude object is raised where it
// blocks, to take foil; a phase object is a relief that delays by pi where it is 1.
func (k *Kit) ObjectHeights(object *mat.Dense) (*mat.Dense, error) {
	d := k.model.Design
	if d.Input.Encoding == design.EncodingPhase {
		return affine(object, sheetHeight, d.WaveMM()/2), nil
	}
	for _, v := range metric.Pixels(object) {
		if v != 0 && v != 1 {
			return nil, errors.New("it has grey pixels, and foil is either open or closed; give an object of zeros and ones")
		}
	}
	return affine(object, sheetHeight+maskHeight, -maskHeight), nil
}

// Object is the plate for heights from ObjectHeights.
func (k *Kit) Object(heights *mat.Dense, label string) Solid {
	return k.plate(heights, k.model.Design.Input.PixelMM, label)
}

// Target is the plate for finding the axis. Like an amplitude object it takes foil, and its square holes are recesses.
func (k *Kit) Target(holes []design.Point, holeMM float64) (Solid, error) {
	s := k.blank(targetHeight, "align", labelDot)
	for _, hole := range holes {
		if reach := max(math.Abs(hole.XMM), math.Abs(hole.YMM)) + holeMM/2; reach > k.half-grip {
			return nil, fmt.Errorf("its holes reach %g mm from the axis, and the holder's rails stand at %g mm", reach, k.half-grip)
		}
		s = append(s, box{hole.XMM - holeMM/2, hole.XMM + holeMM/2, hole.YMM - holeMM/2, hole.YMM + holeMM/2, sheetHeight})
	}
	return s, nil
}

// blank is a flat plate with its key and label.
func (k *Kit) blank(height float64, label string, pitchMM float64) Solid {
	return append(Solid{
		{-k.half, k.half, -k.half, k.half, height},
		{-k.half, -k.half + keyWidth, -k.half, k.half, height + keyHeight},
	}, k.lettering(label, pitchMM, height+labelHeight)...)
}

func (k *Kit) plate(heights *mat.Dense, pitchMM float64, label string) Solid {
	s := k.blank(frameHeight, label, pitchMM)
	n := heights.RawMatrix().Rows
	edge := func(i int) float64 { return (float64(i) - float64(n)/2) * pitchMM }
	for y := range n {
		for x, height := range heights.RawRowView(y) {
			s = append(s, box{edge(x), edge(x + 1), edge(y), edge(y + 1), height})
		}
	}
	return s
}

// lettering stands on the top of the frame, and reads upright from the relief's side, where x runs to the left.
func (k *Kit) lettering(text string, pitchMM, height float64) (dots []box) {
	// Dots that share the features' edges add no lines to the mesh.
	dot, face := pitchMM/math.Ceil(pitchMM/(labelDot+0.1)), basicfont.Face7x13
	if dot < labelDot/1.5 {
		dot = labelDot
	}
	width := min(font.MeasureString(face, text).Ceil(), int(2*(k.half-frameWidth)/dot))
	canvas := image.NewAlpha(image.Rect(0, 0, width, face.Height))
	(&font.Drawer{Dst: canvas, Src: image.Opaque, Face: face, Dot: fixed.P(0, face.Ascent)}).DrawString(text)
	for y := range face.Height {
		for x := range width {
			if right, top := float64(width/2-x)*dot, -k.half+0.5+float64(y)*dot; canvas.AlphaAt(x, y).A > 0 {
				dots = append(dots, box{right - dot, right, top, top + dot, height})
			}
		}
	}
	return dots
}
