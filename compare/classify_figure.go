package compare

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design/decoder"
	"github.com/thzlab/thzlab/internal/figure"
)

// maxDecisionsDrawn keeps the figure to a size that can be looked at.
const maxDecisionsDrawn = 12

// faultMark ends a wrong answer. The page highlights the cells that have it.
const faultMark = " (WRONG)"

func classesText(classes []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(classes), "[]"), " ", " and ")
}

// truth is the classes of built-in digits, in rising order. It is nil for any other object.
func (d Decision) truth() (classes []int) {
	for part := range strings.SplitSeq(d.Object, "+") {
		digit, builtIn := strings.CutPrefix(part, "digit:")
		class, err := strconv.Atoi(digit)
		if !builtIn || err != nil {
			return nil
		}
		classes = append(classes, class)
	}
	slices.Sort(classes)
	return classes
}

func (d Decision) isWrong(answer []int) bool {
	return d.truth() != nil && !slices.Equal(answer, d.truth())
}

func (d Decision) answerText(answer []int) string {
	if d.isWrong(answer) {
		return classesText(answer) + faultMark
	}
	return classesText(answer)
}

// accuracy counts the right answers, if any are known.
func (r *Result) accuracy() string {
	known := filter(r.Decisions, func(d Decision) bool { return d.truth() != nil })
	if len(known) == 0 {
		return ""
	}
	return fmt.Sprintf("Right answers: %d of %d measured, and %d of %[2]d simulated.",
		len(filter(known, func(d Decision) bool { return !d.isWrong(d.Measured) })), len(known),
		len(filter(known, func(d Decision) bool { return !d.isWrong(d.Simulated) })))
}

func (r *Result) decisionsTable() [][]string {
	rows := [][]string{{"object", "measured answer", "simulated answer", "PCC", "like a correct stack"}}
	for _, d := range r.Decisions {
		plausible := "no"
		if d.Plausible {
			plausible = "yes"
		}
		rows = append(rows, []string{d.Object, d.answerText(d.Measured), d.answerText(d.Simulated), fmt.Sprintf("%.3f", d.PCCSimulation), plausible})
	}
	return rows
}

// decisionCards has a card for each scan, the doubtful ones first: the object, what is decoded from the detectors, and the signals.
func (r *Result) decisionCards(input figure.Extent) (cards []figure.Figure) {
	sound := func(d Decision) bool {
		return d.Plausible && !d.isWrong(d.Measured) && slices.Equal(d.Measured, d.Simulated)
	}
	ordered := slices.Concat(filter(r.Decisions, func(d Decision) bool { return !sound(d) }), filter(r.Decisions, sound))
	for _, d := range ordered[:min(len(ordered), maxDecisionsDrawn)] {
		pictures := figure.Row{figure.Panels{Side: cardPanel, Extent: input, Columns: []string{"Object"},
			Cells: [][]figure.Panel{{{Image: d.object, Scale: &figure.Scale{Palette: figure.Gray}}}}}}
		for i, name := range []string{"Decoded, measured", "Decoded, simulated"} {
			if d.decoded[i] != nil {
				pictures = append(pictures, figure.Panels{Side: 80, Columns: []string{name}, Cells: [][]figure.Panel{{{
					Image: mat.NewDense(2*decoder.Side, decoder.Side, d.decoded[i]), Scale: &figure.Scale{Palette: figure.Gray, Max: 1}}}}})
			}
		}
		cards = append(cards, figure.Column{figure.Panels{Title: shorten(d.Object) + ", read as " + d.answerText(d.Measured)}, pictures, d.signalBars()})
	}
	return cards
}

func (d Decision) signalBars() figure.Bars {
	bars := figure.Bars{XLabel: "class", YLabel: "signal", Values: d.scores[0], Beside: d.scores[1], Width: cardWidth, Height: 130,
		Names: [2]string{"measured: " + d.answerText(d.Measured), "simulated: " + d.answerText(d.Simulated)}}
	for signal := range bars.Values {
		label := fmt.Sprint(signal % d.classes)
		if len(bars.Values) > d.classes {
			label, bars.XLabel = label+string(rune('a'+signal/d.classes)), "class, and its group of detectors"
		}
		bars.Labels = append(bars.Labels, label)
	}
	return bars
}
