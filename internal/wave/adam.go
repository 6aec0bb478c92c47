package wave

import "math"

// Adam is the state of the Adam optimizer, with decoupled weight decay (AdamW), for one array of parameters.
// It stands here because an update in plain Go would take as long as the propagation of a small batch.
type Adam struct {
	Moments    []float32 // all that a checkpoint needs
	parameters [5]float32
	tail       [2 * lanes]float32
}

// AdamStep holds the settings of one update.
type AdamStep struct {
	Number                                   int // counted from 1
	Rate, Beta1, Beta2, Epsilon, WeightDecay float64
}

// NewAdam returns the state for n parameters.
func NewAdam(n int) *Adam { return &Adam{Moments: make([]float32, stripsFor(n)*rowSize)} }

// Update moves the parameters against their gradient.
func (a *Adam) Update(values, gradient []float32, step AdamStep) {
	mustMatch(len(gradient), len(values))
	mustMatch(stripsFor(len(values))*rowSize, len(a.Moments))
	unbias := func(beta float64) float64 { return 1 - math.Pow(beta, float64(step.Number)) }
	root := math.Sqrt(unbias(step.Beta2))
	a.parameters = [5]float32{
		float32(1 - step.Beta1), float32(1 - step.Beta2), float32(step.Rate * root / unbias(step.Beta1)),
		float32(step.Epsilon * root), float32(1 - step.Rate*step.WeightDecay),
	}
	whole := len(values) / lanes
	if whole > 0 {
		kernels.adam(whole, realRows(values), realRows(gradient), rows(a.Moments), fixed(a.parameters[:]))
	}
	if rest := values[whole*lanes:]; len(rest) > 0 {
		copy(a.tail[:lanes], rest)
		copy(a.tail[lanes:], gradient[whole*lanes:])
		kernels.adam(1, fixed(a.tail[:]), fixed(a.tail[lanes:]), fixed(a.Moments[whole*rowSize:]), fixed(a.parameters[:]))
		copy(rest, a.tail[:lanes])
	}
}
