package imager

import (
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/figure"
)

// Figures draws the analysis, by name.
func (a *Analysis) Figures() map[string]figure.Figure {
	var gratings []example
	for _, g := range a.Gratings {
		gratings = append(gratings, g.example)
	}
	figures := map[string]figure.Figure{
		"power-budget": a.budgetFigure(), "spectrum": a.spectrumFigure(),
		"images": a.panels("Images at one wavelength and in two bands", a.examples),
	}
	if len(gratings) > 0 {
		figures["gratings"] = a.panels("Gratings, by line width", gratings)
	}
	return figures
}

func (a *Analysis) panels(title string, examples []example) figure.Figure {
	p := figure.Panels{Title: title, Rows: []string{"object", string(a.Passes), string(a.Passes.Opposite())}, Cells: make([][]figure.Panel, 3)}
	objects, images := &figure.Scale{Palette: figure.Gray}, &figure.Scale{Label: "intensity"}
	for _, e := range examples {
		p.Columns = append(p.Columns, e.caption)
		p.Cells[0] = append(p.Cells[0], figure.Panel{Image: e.object, Scale: objects})
		p.Cells[1] = append(p.Cells[1], figure.Panel{Image: e.passed, Scale: images})
		p.Cells[2] = append(p.Cells[2], figure.Panel{Image: e.blocked, Scale: images})
	}
	return p
}

func (a *Analysis) budgetFigure() (row figure.Row) {
	for _, b := range a.Budgets {
		row = append(row, figure.Bars{
			Title: "Power budget, " + string(b.Direction), YLabel: "% of the input",
			Labels: []string{"in view", "outside", "unbound", "absorbed"},
			Values: []float64{100 * b.InView, 100 * b.Outside, 100 * b.Unbound, 100 * b.Absorbed},
		})
	}
	return row
}

func (a *Analysis) spectrumFigure() figure.Figure {
	const axis = "wavelength / design wavelength"
	pcc := figure.Chart{Title: "Image quality", XLabel: axis, YLabel: "PCC"}
	efficiency := figure.Chart{Title: "Efficiency", XLabel: axis, YLabel: "%", LogY: true}
	for _, direction := range []design.Direction{design.Forward, design.Backward} {
		quality, power := figure.Series{Name: string(direction)}, figure.Series{Name: string(direction)}
		for _, p := range a.Spectrum {
			s := p.In(direction)
			addPoint(&quality, p.WavelengthMM/a.WavelengthMM, s.PCC, s.PCCStd)
			addPoint(&power, p.WavelengthMM/a.WavelengthMM, 100*s.Efficiency, 100*s.EfficiencyStd)
		}
		pcc.Series, efficiency.Series = append(pcc.Series, quality), append(efficiency.Series, power)
	}
	return figure.Row{pcc, efficiency}
}

// ToleranceCurve is the passing direction's PCC against the range of sideways errors, for a chart of several models.
func (a *Analysis) ToleranceCurve(name string) figure.Series {
	curve := figure.Series{Name: name}
	for _, t := range a.Misalignment {
		addPoint(&curve, t.LateralMM, t.In(a.Passes).PCC, t.In(a.Passes).PCCStd)
	}
	return curve
}

func addPoint(s *figure.Series, x, mean, std float64) {
	s.X, s.Y, s.Low, s.High = append(s.X, x), append(s.Y, mean), append(s.Low, mean-std), append(s.High, mean+std)
}
