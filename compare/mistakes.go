package compare

import "gonum.org/v1/gonum/mat"

// The kinds of gross mistake.
const (
	LayerFlipped      = "layer-flipped"
	LayerRotated      = "layer-rotated"
	LayerMissing      = "layer-missing"
	LayersOutOfOrder  = "layers-out-of-order"
	WrongPolarization = "wrong-polarization"
	WrongObject       = "wrong-object"
	WrongDirection    = "wrong-direction"
	ImageTurned       = "image-turned" // mirrored or rotated, by the stages or on import
	ImageShifted      = "image-shifted"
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
