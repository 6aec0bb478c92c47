package imager

import (
	"errors"
	"fmt"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/figure"
)

// SaveFigures draws the analysis into files whose paths start with the prefix.
func (a *Analysis) SaveFigures(prefix string) error {
	err := errors.Join(
		figure.Save(prefix+"power-budget", a.budgetFigure()),
		figure.Save(prefix+"spectrum", a.spectrumFigure()),
		figure.Save(prefix+"images", a.panels("Images at one wavelength and in two bands", a.examples)))
	if err != nil || a.Gratings == nil {
		return err
	}
	var gratings []example
	for _, g := range a.Gratings {
		gratings = append(gratings, g.example)
	}
	return figure.Save(prefix+"gratings", a.panels("Gratings, by line width", gratings))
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

// A Curve is one model's line in a chart.
type Curve struct {
	Name string
	*Analysis
}

// SaveTolerances charts the passing direction's PCC against the range of sideways errors, in files whose paths start with the prefix.
func SaveTolerances(prefix string, curves []Curve) error {
	chart := figure.Chart{Title: "Score against assembly errors", YLabel: "PCC"}
	for _, c := range curves {
		series := figure.Series{Name: c.Name}
		for _, t := range c.Misalignment {
			addPoint(&series, t.LateralMM, t.In(c.Passes).PCC, t.In(c.Passes).PCCStd)
			chart.XLabel = fmt.Sprintf("sideways range, mm (gaps: 0 to %.3g mm)", t.AxialMM)
		}
		chart.Series = append(chart.Series, series)
	}
	return figure.Save(prefix+"misalignment", chart)
}

func addPoint(s *figure.Series, x, mean, std float64) {
	s.X, s.Y, s.Low, s.High = append(s.X, x), append(s.Y, mean), append(s.Low, mean-std), append(s.High, mean+std)
}
