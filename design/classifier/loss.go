package classifier

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/thzlab/thzlab/design"
)

// loss is the design's training loss for objects of these classes, with its slope with respect to each power.
func (h *Head) loss(powers []float64, classes []int) (loss float64, slopes []float64) {
	scores := h.Scores(powers)
	byScore := h.slopes[:len(scores)]
	clear(h.slopes)
	if h.design.Training.Loss == design.LossPaper {
		loss = h.paperLoss(byScore, scores, classes)
	} else {
		loss = h.decisionLoss(byScore, scores, classes)
	}
	if h.design.Detectors.Differential {
		floats.ScaleTo(h.slopes[len(scores):2*len(scores)], -1, byScore)
	}
	scale := h.scale(powers)
	if h.design.Detectors.Layout == design.LayoutIndicator { // Eq. 11
		sign := -1.0
		if classes[0] == classes[1] {
			sign = 1
		}
		margin := sign * indicator(powers) * scale
		total := logSum(0, margin)
		loss += total - margin
		h.slopes[len(powers)-2], h.slopes[len(powers)-1] = -sign*math.Exp(-total), sign*math.Exp(-total)
	}
	floats.Scale(scale, h.slopes)
	brightest := floats.MaxIdx(powers) // the scores are relative to this power, so it has a slope through each of them
	h.slopes[brightest] -= floats.Dot(h.slopes, powers) / (powers[brightest] + leastPower)
	return loss, h.slopes
}

// paperLoss is the cross-entropy with a label that the objects share (Eq. 2 and 3). Where a class has
// several signals, each object takes the largest that is still free, which is the least of Eq. 2's terms.
func (h *Head) paperLoss(slopes, scores []float64, classes []int) (loss float64) {
	clear(h.target)
	for _, class := range classes {
		best := class
		for signal := class; signal < len(scores); signal += h.design.Detectors.Classes {
			if h.target[signal] == 0 && (h.target[best] != 0 || scores[signal] > scores[best]) {
				best = signal
			}
		}
		h.target[best] += 1 / float64(len(classes))
	}
	total := floats.LogSumExp(scores)
	for i, score := range scores {
		loss -= h.target[i] * (score - total)
		slopes[i] = math.Exp(score-total) - h.target[i]
	}
	return loss
}

// decisionLoss takes a softmax over every set of signals that could win, by the sum of its scores,
// and is the negative log of the share that stands for the right classes.
func (h *Head) decisionLoss(slopes, scores []float64, classes []int) (loss float64) {
	stride, winners := h.design.Detectors.Classes, 0
	for i, class := range classes {
		if slices.Contains(classes[:i], class) {
			continue
		}
		objects := 0
		for _, other := range classes {
			if other == class {
				objects++
			}
		}
		own := min(objects, len(scores)/stride) // with an indicator, two objects of a class share one signal
		loss -= h.choice.logTotal(slopes[class:], scores[class:], stride, own, -1)
		winners += own
	}
	return loss + h.choice.logTotal(slopes, scores, 1, winners, 1)
}

// A choice sums over all ways of choosing some of the scores, without listing them.
type choice struct{ totals, slopes []float64 }

// logTotal is the log of the sum of exp(sum of the chosen scores), over all sets of count among every stride-th score.
// It adds its derivatives, times weight, to slopes.
func (c *choice) logTotal(slopes, scores []float64, stride, count int, weight float64) float64 {
	n, width := (len(scores)+stride-1)/stride, count+1
	c.totals, c.slopes = slices.Grow(c.totals[:0], (n+1)*width), slices.Grow(c.slopes[:0], width)[:width]
	// total(i, k) is the answer for sets of k among the first i scores.
	total := func(first, chosen int) *float64 { return &c.totals[:(n+1)*width][first*width+chosen] }
	for i := range n + 1 {
		*total(i, 0) = 0
		for k := 1; k <= count; k++ {
			*total(i, k) = math.Inf(-1)
			if k <= i {
				*total(i, k) = logSum(*total(i-1, k), *total(i-1, k-1)+scores[(i-1)*stride])
			}
		}
	}
	clear(c.slopes) // with respect to total(i, k), going back through i
	c.slopes[count] = weight
	for i := n; i > 0; i-- {
		for k := 1; k <= min(count, i); k++ {
			taken := c.slopes[k] * math.Exp(*total(i-1, k-1)+scores[(i-1)*stride]-*total(i, k))
			slopes[(i-1)*stride] += taken
			c.slopes[k-1], c.slopes[k] = c.slopes[k-1]+taken, c.slopes[k]-taken
		}
	}
	return *total(n, count)
}

// logSum is log(exp(a) + exp(b)).
func logSum(a, b float64) float64 { return max(a, b) + math.Log1p(math.Exp(-math.Abs(a-b))) }
