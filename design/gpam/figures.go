package gpam

import (
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/figure"
)

// figure shows the object with its relevance laid over it, and each layer's relevance and defect map.
func (m *Map) figure(title string, object *mat.Dense) figure.Figure {
	side, _ := m.Input.Dims()
	pixels, _ := object.Dims()
	// The object shows as a dim ground under the map.
	var overlay mat.Dense
	peak, brightest := mat.Max(m.Input)+1e-300, mat.Max(object)+1e-300
	overlay.Apply(func(y, x int, r float64) float64 {
		return max(r/peak, 0.2*object.At(y*pixels/side, x*pixels/side)/brightest)
	}, m.Input)
	panels := figure.Panels{
		Title: title, Side: 110, Columns: []string{"input"}, Rows: []string{"relevance", "object;\ndefects"},
		Cells: [][]figure.Panel{{{Image: &overlay}}, {{Image: object, Scale: &figure.Scale{Palette: figure.Gray}}}},
	}
	defects := &figure.Scale{Label: "% of the signal per defect"}
	for i, layer := range m.Layers {
		var percent mat.Dense
		percent.Scale(100, m.Defects[i])
		panels.Columns = append(panels.Columns, fmt.Sprint("layer ", i+1))
		panels.Cells[0] = append(panels.Cells[0], figure.Panel{Image: layer})
		panels.Cells[1] = append(panels.Cells[1], figure.Panel{Image: &percent, Scale: defects})
	}
	return panels
}

// SaveFigure compares the methods at each ratio, in stem.png and stem.svg.
func (s *Study) SaveFigure(stem string) error {
	percent := floats.ScaleTo(make([]float64, len(s.Ratios)), 100, s.Ratios)
	chart := func(title, label string, of func(Measures) []float64) figure.Chart {
		c := figure.Chart{Title: title, XLabel: "top pixels, %", YLabel: label}
		for _, m := range s.Methods {
			c.Series = append(c.Series, figure.Series{Name: m.Method, X: percent, Y: of(m)})
		}
		return c
	}
	return figure.Save(stem, figure.Row{
		chart("Top pixels against the object", "IoU", func(m Measures) []float64 { return m.IoU }),
		chart("Top pixels masked", "confidence", func(m Measures) []float64 { return m.Confidence }),
		chart("Top pixels masked", "accuracy", func(m Measures) []float64 { return m.Accuracy }),
	})
}
