package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/thzlab/thzlab/design"
)

// assembly is a way in which the layers may have been put together.
type assembly struct {
	model   *design.Model
	mistake Mistake // the zero value for the right way
}

// wrongAssemblies lists those with one mistake.
func wrongAssemblies(model *design.Model) (all []assembly) {
	d := model.Design
	add := func(d design.Design, layers []*mat.Dense, m Mistake, turnedOver ...int) {
		all = append(all, assembly{&design.Model{Design: d, ThicknessMM: layers, TurnedOver: turnedOver}, m})
	}
	for i, layer := range model.ThicknessMM {
		for _, o := range wrongOrientations {
			layers := slices.Clone(model.ThicknessMM)
			layers[i] = o.apply(layer)
			turnBack := Mistake{Kind: LayerFlipped, Layers: []int{i + 1}, Text: fmt.Sprintf("Layer %d is %s; turn it back.", i+1, o.name)}
			switch {
			case !o.flips():
				turnBack.Kind = LayerRotated
				add(d, layers, turnBack)
			case d.Layers.Model == design.Thin:
				add(d, layers, turnBack)
			default: // a solid layer shows whether it was turned over or printed as its mirror image
				add(d, layers, turnBack, i)
				add(d, layers, Mistake{Kind: LayerFlipped, Layers: turnBack.Layers, Text: fmt.Sprintf(
					"Layer %d is %s, and yet its relief faces plane B, so it is a mirror image of the design; print it again.", i+1, o.name)})
			}
		}
		if d.Layers.Count > 1 {
			add(d.Without(i), slices.Delete(slices.Clone(model.ThicknessMM), i, i+1),
				Mistake{Kind: LayerMissing, Layers: []int{i + 1}, Text: fmt.Sprintf("Layer %d is missing; put it in.", i+1)})
		}
	}
	if d.Layers.Model != design.Thin {
		designed, crossed := cmp.Or(d.Polarization, design.AlongX), d
		if crossed.Polarization = design.AlongY; designed == design.AlongY {
			crossed.Polarization = design.AlongX
		}
		add(crossed, model.ThicknessMM, Mistake{Kind: WrongPolarization, Text: fmt.Sprintf(
			"The beam is polarized along %s, and the stack was designed for %s; turn the source and the detector by 90°, or train again with that polarization.",
			crossed.Polarization, designed)})
	}
	for _, order := range wrongOrders(d) {
		m, layers, numbers := Mistake{Kind: LayersOutOfOrder}, []*mat.Dense{}, []string{}
		for slot, i := range order {
			layers, numbers = append(layers, model.ThicknessMM[i]), append(numbers, fmt.Sprint(i+1))
			if slot != i {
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

// reversible reports whether the stack in reverse order is the stack in the other direction. Solid layers would also have to be turned over.
func reversible(d design.Design) bool {
	gaps := slices.Clone(d.GapsMM)
	slices.Reverse(gaps)
	return d.Layers.Model == design.Thin && d.AsBuilt == nil && slices.Equal(gaps, d.GapsMM)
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
