package classifier

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/figure"
)

// SaveFigures draws the confusion matrices and, for pairs, accuracy against overlap, into files whose paths start with the prefix.
func (p *Performance) SaveFigures(prefix string) error {
	panels := figure.Panels{Title: "Confusion: true class from the top, decision from the left", Cells: make([][]figure.Panel, 1), Side: 180}
	scale := &figure.Scale{Label: "% of the true class, cut off at 10", Max: 10} // or the diagonal would outshine every error
	add := func(name string, counts [][]int) {
		panels.Columns = append(panels.Columns, name)
		panels.Cells[0] = append(panels.Cells[0], figure.Panel{Image: rowPercentages(counts), Scale: scale})
	}
	add("single objects", p.Confusion)
	if p.ConfusionPairs != nil {
		add("objects in pairs", p.ConfusionPairs)
	}
	if err := figure.Save(prefix+"confusion", panels); err != nil || p.ByOverlap == nil {
		return err
	}
	bars := figure.Bars{Title: "Pairs with both classes right", XLabel: "overlap, from % (pairs)", YLabel: "accuracy, %", Width: 560}
	for _, bin := range p.ByOverlap {
		bars.Labels = append(bars.Labels, fmt.Sprintf("%d (%d)", bin.FromPercent, bin.Pairs))
		bars.Values = append(bars.Values, 100*bin.Accuracy)
	}
	return figure.Save(prefix+"overlap", bars)
}

func rowPercentages(counts [][]int) *mat.Dense {
	m := mat.NewDense(len(counts), len(counts), nil)
	for y, row := range counts {
		total := 0
		for _, count := range row {
			total += count
		}
		for x, count := range row {
			m.Set(y, x, 100*float64(count)/float64(max(total, 1)))
		}
	}
	return m
}

// SaveCrowds draws the results of Test.Crowds into files whose paths start with the prefix.
func SaveCrowds(prefix string, different, same []Crowd) error {
	curve := func(name string, crowds []Crowd) figure.Series {
		s := figure.Series{Name: name, Style: figure.Points}
		for _, c := range crowds {
			s.X, s.Y = append(s.X, float64(c.Objects)), append(s.Y, 100*c.Accuracy)
		}
		return s
	}
	return figure.Save(prefix+"crowds", figure.Chart{
		Title: "More objects than in training", XLabel: "objects", YLabel: "accuracy, %",
		Series: []figure.Series{curve("of one class", same), curve("of different classes", different)},
	})
}
