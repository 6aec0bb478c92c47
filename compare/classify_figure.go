package compare

import (
	"fmt"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design/decoder"
	"github.com/thzlab/thzlab/internal/figure"
)

// maxDecisionsDrawn keeps the figure to a size that can be looked at.
const maxDecisionsDrawn = 12

func classesText(classes []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(classes), "[]"), " ", " and ")
}

func (r *Result) decisionsTable() [][]string {
	rows := [][]string{{"object", "measured", "simulated", "PCC of the detectors' powers", "within noise and tolerance"}}
	for _, d := range r.Decisions {
		plausible := "no"
		if d.Plausible {
			plausible = "yes"
		}
		rows = append(rows, []string{d.Object, classesText(d.Measured), classesText(d.Simulated), fmt.Sprintf("%.3f", d.PCCSimulation), plausible})
	}
	return rows
}

// decisionsFigure has a row for each scan: the object and what is decoded from the detectors, and the signals.
func (r *Result) decisionsFigure(title string) (column figure.Column) {
	for _, d := range r.Decisions[:min(len(r.Decisions), maxDecisionsDrawn)] {
		panels := figure.Panels{Title: title, Side: 90, Columns: []string{d.Object}, Cells: [][]figure.Panel{{{Image: d.object, Scale: &figure.Scale{Palette: figure.Gray}}}}}
		var bars figure.Row
		for i, name := range []string{"measured", "simulated"} {
			if d.decoded[i] != nil {
				panels.Columns = append(panels.Columns, "decoded, "+name)
				panels.Cells[0] = append(panels.Cells[0], figure.Panel{
					Image: mat.NewDense(2*decoder.Side, decoder.Side, d.decoded[i]), Scale: &figure.Scale{Palette: figure.Gray, Max: 1}})
			}
			labels := make([]string, len(d.scores[i]))
			for signal := range labels {
				labels[signal] = fmt.Sprint(signal % d.classes)
			}
			bars = append(bars, figure.Bars{Title: name + ": " + classesText([][]int{d.Measured, d.Simulated}[i]), XLabel: "class", YLabel: "signal",
				Labels: labels, Values: d.scores[i], Width: 280, Height: 150})
		}
		column, title = append(column, append(figure.Row{panels}, bars...)), ""
	}
	return column
}
