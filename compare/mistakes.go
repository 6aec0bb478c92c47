package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/thzlab/thzlab/design"
)

// The kinds of gross mistake.
const (
	LayerFlipped     = "layer-flipped"
	LayerRotated     = "layer-rotated"
	LayerMissing     = "layer-missing"
	LayersOutOfOrder = "layers-out-of-order"
	WrongObject      = "wrong-object"
	WrongDirection   = "wrong-direction"
	ImageTurned      = "image-turned" // mirrored or rotated, by the stages or on import
	ImageShifted     = "image-shifted"
)

// Mistake is a gross one.
type Mistake struct {
	Kind   string   `json:"kind"`
	Layers []int    `json:"layers,omitempty"` // counted from 1
	Scans  []string `json:"scans,omitempty"`
	Text   string   `json:"text"`
}

// orientation is one of the eight ways in which a square fits its place. The exchange of x and y comes first.
type orientation struct {
	exchange, mirrorX, mirrorY bool
	name                       string // as seen from plane A
}

var wrongOrientations = [...]orientation{
	{false, true, false, "flipped left to right"},
	{false, false, true, "flipped top to bottom"},
	{true, true, false, "rotated 90° clockwise"},
	{false, true, true, "rotated 180°"},
	{true, false, true, "rotated 90° anticlockwise"},
	{true, false, false, "flipped about the diagonal from top left to bottom right"},
	{true, true, true, "flipped about the diagonal from bottom left to top right"},
}

func (o orientation) flips() bool { return o.exchange != o.mirrorX != o.mirrorY }

func (o orientation) inverse() orientation {
	if o.exchange {
		o.mirrorX, o.mirrorY = o.mirrorY, o.mirrorX
	}
	return o
}

func (o orientation) apply(m *mat.Dense) *mat.Dense {
	var source mat.Matrix = m
	if o.exchange {
		source = m.T()
	}
	rows, columns := source.Dims()
	turned := mat.NewDense(rows, columns, nil)
	turned.Apply(func(y, x int, _ float64) float64 {
		if o.mirrorX {
			x = columns - 1 - x
		}
		if o.mirrorY {
			y = rows - 1 - y
		}
		return source.At(y, x)
	}, turned)
	return turned
}

// assembly is a way in which the layers may have been put together.
type assembly struct {
	model   *design.Model
	mistake Mistake // the zero value for the right way
}

// wrongAssemblies lists those with one mistake.
func wrongAssemblies(model *design.Model) (all []assembly) {
	d := model.Design
	add := func(d design.Design, layers []*mat.Dense, m Mistake) {
		all = append(all, assembly{&design.Model{Design: d, ThicknessMM: layers}, m})
	}
	for i, layer := range model.ThicknessMM {
		for _, o := range wrongOrientations {
			layers, kind := slices.Clone(model.ThicknessMM), LayerRotated
			if layers[i] = o.apply(layer); o.flips() {
				kind = LayerFlipped
			}
			add(d, layers, Mistake{Kind: kind, Layers: []int{i + 1}, Text: fmt.Sprintf("Layer %d is %s; turn it back.", i+1, o.name)})
		}
		if fewer := d; d.Layers.Count > 1 {
			fewer.Layers.Count--
			fewer.GapsMM = slices.Concat(d.GapsMM[:i], []float64{d.GapsMM[i] + d.GapsMM[i+1]}, d.GapsMM[i+2:])
			add(fewer, slices.Delete(slices.Clone(model.ThicknessMM), i, i+1),
				Mistake{Kind: LayerMissing, Layers: []int{i + 1}, Text: fmt.Sprintf("Layer %d is missing; put it in.", i+1)})
		}
	}
	for _, order := range wrongOrders(d) {
		m, layers, numbers := Mistake{Kind: LayersOutOfOrder}, []*mat.Dense{}, []string{}
		for slot, i := range order {
			if layers, numbers = append(layers, model.ThicknessMM[i]), append(numbers, fmt.Sprint(i+1)); slot != i {
				m.Layers = append(m.Layers, slot+1)
			}
		}
		m.Text = fmt.Sprintf("The layers are out of order: from plane A they stand as %s; sort them.", strings.Join(numbers, ", "))
		add(d, layers, m)
	}
	return all
}

// wrongOrders lists all other orders of a few layers, and the exchanges of two among many. It leaves out
// a reversed stack that is the same as the wrong direction.
func wrongOrders(d design.Design) (orders [][]int) {
	n := d.Layers.Count
	if n <= 4 {
		orders = combin.Permutations(n, n)
	} else {
		for _, pair := range combin.Combinations(n, 2) {
			var order []int
			for i := range n {
				order = append(order, i)
			}
			order[pair[0]], order[pair[1]] = pair[1], pair[0]
			orders = append(orders, order)
		}
	}
	return filter(orders, func(order []int) bool {
		return !slices.IsSorted(order) && (!reversible(d) || !slices.IsSortedFunc(order, func(a, b int) int { return b - a }))
	})
}

// reversible reports whether the stack in reverse order is the stack in the other direction.
func reversible(d design.Design) bool {
	gaps := slices.Clone(d.GapsMM)
	slices.Reverse(gaps)
	return slices.Equal(gaps, d.GapsMM)
}

// restore gives a state of the assembly the entries of the whole model.
func (a assembly) restore(s state) state {
	if a.mistake.Kind != LayerMissing {
		return s
	}
	i, m := a.mistake.Layers[0]-1, s.misalignment()
	with := func(list []float64, skip int, values ...float64) []float64 {
		return slices.Concat(list[:i], values, list[i+skip:])
	}
	return slices.Concat(s[:atLayers], with(m.ShiftXMM, 0, 0), with(m.ShiftYMM, 0, 0), with(m.GapErrorMM, 1, m.GapErrorMM[i]/2, m.GapErrorMM[i]/2))
}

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
			correction{kind: ImageTurned, image: o, text: "the image is " + o.name + "; run `thzlab align`, or import with --mirror-x, --mirror-y or --swap-axes"},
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
	place := func(axis []float64, mirror bool, shiftMM float64) []float64 {
		if axis = slices.Clone(axis); mirror {
			slices.Reverse(axis)
			floats.Scale(-1, axis)
		}
		floats.AddConst(shiftMM, axis)
		return axis
	}
	s.XMM, s.YMM = place(s.XMM, undo.mirrorX, c.shift.XMM), place(s.YMM, undo.mirrorY, c.shift.YMM)
	return &view{Scan: s}
}

// scanMistakes words the corrections of the scans, each once.
func scanMistakes(d design.Design, views []*view, applied []correction) (mistakes []Mistake) {
	for i, c := range applied {
		if c.kind == "" && math.Hypot(c.shift.XMM, c.shift.YMM) > 0 {
			c.kind, c.text = ImageShifted, fmt.Sprintf("the origin is %+.2f mm in x and %+.2f mm in y from the other scans'; run `thzlab align` and scan again", c.shift.XMM, c.shift.YMM)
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
			mistakes[i].Text = "Either every scan has the wrong direction, or the layers are out of order, in reverse; the scans cannot tell which. Check that layer 1 is next to plane A."
		}
	}
	return mistakes
}
