package compare

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
)

// correction is a way in which a scan may differ from what is said about it. The zero value is none.
type correction struct {
	kind, text    string // text follows "In these scans"
	otherWay      bool
	image, object orientation // what has happened to them
	otherObject   *mat.Dense
	shift         design.Point // of the scan's origin from the others'
}

const labelsExchanged = "the light went in the other direction"

// corrections lists those worth trying.
func corrections(d design.Design, views []*view) []correction {
	mirrorX, mirrorY := wrongOrientations[0], wrongOrientations[1]
	const turnedAlone = "the light went in the other direction, as the stack was turned round without its object; turn it back and scan again"
	all := []correction{
		{kind: WrongDirection, otherWay: true, text: labelsExchanged + "; scan or import again with the right one"},
		{kind: WrongDirection, otherWay: true, image: mirrorX, text: "the assembly was mounted for the other direction; turn it round and scan again"},
		{kind: WrongDirection, otherWay: true, image: mirrorX, object: mirrorX, text: turnedAlone},
		{kind: WrongDirection, otherWay: true, image: mirrorY, object: mirrorY, text: turnedAlone},
	}
	for _, o := range wrongOrientations {
		all = append(all,
			correction{kind: ImageTurned, image: o, text: "the image is " + o.name + "; run `thzlab align`, or mirror or swap the axes on import"},
			correction{kind: WrongObject, object: o, text: "the object was " + o.name + "; turn it back and scan again"})
	}
	addObject := func(name string, object *mat.Dense) {
		if !slices.ContainsFunc(all, func(c correction) bool { return c.otherObject != nil && mat.Equal(c.otherObject, object) }) {
			all = append(all, correction{kind: WrongObject, otherObject: object, text: "the wrong object was mounted: it was " + name})
		}
	}
	for digit := range 10 {
		name := fmt.Sprint("digit:", digit)
		if object, err := design.LoadObject(name, d); err == nil {
			addObject(name, object)
		}
	}
	for _, v := range views {
		addObject(v.ObjectName, v.Object)
	}
	return all
}

// apply returns the scan as it really was. The result serves the fit, and has no design-grid image.
func (c correction) apply(v *view) *view {
	s := v.Scan
	if c.otherWay {
		s.Direction = s.Direction.Opposite()
	}
	if c.otherObject != nil {
		s.Object = c.otherObject
	}
	undo := c.image.inverse()
	s.Object, s.Power = c.object.apply(s.Object), undo.apply(s.Power)
	if undo.exchange {
		s.XMM, s.YMM = s.YMM, s.XMM
	}
	if undo.mirrorX {
		s.XMM = mirrored(s.XMM)
	}
	if undo.mirrorY {
		s.YMM = mirrored(s.YMM)
	}
	s.XMM, s.YMM = shifted(s.XMM, c.shift.XMM), shifted(s.YMM, c.shift.YMM)
	return &view{Scan: s}
}

// mirrored returns an axis mirrored about 0, still increasing.
func mirrored(axis []float64) []float64 {
	axis = floats.ScaleTo(make([]float64, len(axis)), -1, axis)
	slices.Reverse(axis)
	return axis
}

func shifted(axis []float64, mm float64) []float64 {
	axis = slices.Clone(axis)
	floats.AddConst(mm, axis)
	return axis
}

// scanMistakes words the corrections of the scans, each once.
func scanMistakes(d design.Design, views []*view, applied []correction) (mistakes []Mistake) {
	for i, c := range applied {
		if c.kind == "" && c.shift != (design.Point{}) {
			c.kind = ImageShifted
			c.text = fmt.Sprintf("the origin is %+.2f mm in x and %+.2f mm in y from the other scans'; run `thzlab align` and scan again", c.shift.XMM, c.shift.YMM)
		}
		if c.kind == "" {
			continue
		}
		k := slices.IndexFunc(mistakes, func(m Mistake) bool { return m.Text == c.text })
		if k < 0 {
			k, mistakes = len(mistakes), append(mistakes, Mistake{Kind: c.kind, Text: c.text})
		}
		mistakes[k].Scans = append(mistakes[k].Scans, views[i].Name)
	}
	for i, m := range mistakes {
		where := strings.Join(m.Scans, ", ")
		if len(m.Scans) == len(views) && len(views) > 1 {
			where = "every scan"
		}
		mistakes[i].Text = fmt.Sprintf("In %s, %s.", where, m.Text)
		if strings.HasPrefix(m.Text, labelsExchanged+";") && len(m.Scans) == len(views) && reversible(d) && d.Layers.Count > 1 {
			mistakes[i].Text = "Either every scan has the wrong direction, or the layers are out of order, in reverse; the scans cannot tell which. " +
				"Check that layer 1 is next to plane A."
		}
	}
	return mistakes
}
