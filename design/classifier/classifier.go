// Package classifier holds the decision rules, losses and analyses of diffractive classifiers, for single objects
// and for phase objects that overlap. Equation numbers are those of Mengu et al., "Classification and reconstruction
// of spatially overlapping phase images using diffractive optical networks" (2022).
package classifier

import (
	"cmp"
	"image"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
)

// leastPower keeps a dark output from dividing by zero.
const leastPower = 1e-30

// A Head turns a classifier's output into detector powers, and those into a decision or a loss. It belongs to one goroutine.
type Head struct {
	design         design.Design
	places         []image.Rectangle
	powers, slopes []float64 // by detector
	scores, target []float64 // by signal
	choice         choice
	order          []int
	slope          *mat.Dense
}

// NewHead returns the head of a classifier's design.
func NewHead(d design.Design) *Head {
	places, signals := d.DetectorPixels(), d.Signals()
	return &Head{
		design: d, places: places, powers: make([]float64, len(places)), slopes: make([]float64, len(places)),
		scores: make([]float64, signals), target: make([]float64, signals),
		order: make([]int, signals), slope: mat.NewDense(d.Output.Pixels, d.Output.Pixels, nil),
	}
}

// Powers sums an image over each detector. The result lasts until the next call.
func (h *Head) Powers(image *mat.Dense) []float64 {
	for i, place := range h.places {
		h.powers[i] = 0
		for y := place.Min.Y; y < place.Max.Y; y++ {
			h.powers[i] += floats.Sum(image.RawRowView(y)[place.Min.X:place.Max.X])
		}
	}
	return h.powers
}

// imageSlope is the adjoint of Powers.
func (h *Head) imageSlope(byDetector []float64) *mat.Dense {
	for i, place := range h.places {
		for y := place.Min.Y; y < place.Max.Y; y++ {
			row := h.slope.RawRowView(y)[place.Min.X:place.Max.X]
			for x := range row {
				row[x] = byDetector[i]
			}
		}
	}
	return h.slope
}

// Scores gives each signal, over the largest power and the temperature (Eq. 8). Signal i stands for class i mod Classes.
func (h *Head) Scores(powers []float64) []float64 {
	copy(h.scores, powers)
	if h.design.Detectors.Differential {
		floats.Sub(h.scores, powers[len(h.scores):2*len(h.scores)])
	}
	floats.Scale(h.scale(powers), h.scores)
	return h.scores
}

func (h *Head) scale(powers []float64) float64 {
	return 1 / (h.design.Training.Temperature*floats.Max(powers) + leastPower)
}

// indicator is positive where the D-2 layout takes both objects for one class.
func indicator(powers []float64) float64 { return powers[len(powers)-2] - powers[len(powers)-1] }

// ranked lists the signals from the largest score down.
func (h *Head) ranked(scores []float64) []int {
	for i := range h.order {
		h.order[i] = i
	}
	slices.SortStableFunc(h.order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return h.order
}

// Decide returns the classes of a known number of objects, in rising order (Eq. 1 and 9).
func (h *Head) Decide(powers []float64, objects int) []int {
	classes := slices.Clone(h.ranked(h.Scores(powers))[:min(objects, len(h.scores))])
	if h.design.Detectors.Layout == design.LayoutIndicator && objects == 2 && indicator(powers) >= 0 {
		classes[1] = classes[0]
	}
	for i := range classes {
		classes[i] %= h.design.Detectors.Classes
	}
	slices.Sort(classes)
	return classes
}

// distinct returns the count classes with the largest scores, in rising order: the rule for objects known to differ.
func (h *Head) distinct(powers []float64, count int) (classes []int) {
	for _, signal := range h.ranked(h.Scores(powers)) {
		if class := signal % h.design.Detectors.Classes; len(classes) < count && !slices.Contains(classes, class) {
			classes = append(classes, class)
		}
	}
	slices.Sort(classes)
	return classes
}

// Confidence is the softmax of the scores, summed over a class's signals.
func (h *Head) Confidence(powers []float64, class int) (probability float64) {
	scores := h.Scores(powers)
	total := floats.LogSumExp(scores)
	for signal := class; signal < len(scores); signal += h.design.Detectors.Classes {
		probability += math.Exp(scores[signal] - total)
	}
	return probability
}

// Winner is the signal with the largest score, and so also the number of its positive detector.
func (h *Head) Winner(powers []float64) int { return floats.MaxIdx(h.Scores(powers)) }
