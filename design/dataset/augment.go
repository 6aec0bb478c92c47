package dataset

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
)

// An Augmenter makes objects for training: it moves and mirrors pictures at random, as a design's recipe says.
// It belongs to one goroutine.
type Augmenter struct {
	loader *Loader
	recipe design.Training
	moved  *mat.Dense
}

// Augmenter returns an augmenter for a design's input and recipe.
func (s *Set) Augmenter(d design.Design) *Augmenter {
	return &Augmenter{s.Loader(d.Input), d.Training, mat.NewDense(d.Input.Pixels, d.Input.Pixels, nil)}
}

// Object is Loader.Object, moved and mirrored. What leaves the field of view is lost. It lasts until the next call.
func (a *Augmenter) Object(rng *rand.Rand, pictures ...int) *mat.Dense {
	object, n, reach := a.loader.Object(pictures...), a.loader.input.Pixels, a.recipe.ShiftPixels
	if reach == 0 && !a.recipe.Flip {
		return object
	}
	dx, dy := rng.IntN(2*reach+1)-reach, rng.IntN(2*reach+1)-reach
	flipX, flipY := a.recipe.Flip && rng.IntN(2) == 0, a.recipe.Flip && rng.IntN(2) == 0
	a.moved.Zero()
	for y := max(0, dy); y < min(n, n+dy); y++ {
		row := a.moved.RawRowView(y)
		if flipY {
			row = a.moved.RawRowView(n - 1 - y)
		}
		copy(row[max(0, dx):], object.RawRowView(y - dy)[max(0, -dx):])
		if flipX {
			slices.Reverse(row)
		}
	}
	return a.moved
}
