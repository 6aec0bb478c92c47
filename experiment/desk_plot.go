package experiment

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/thzlab/thzlab/internal/csvtext"
	"github.com/thzlab/thzlab/internal/figure"
	"github.com/thzlab/thzlab/internal/safefile"
)

// maxCurves can be told apart: each colour once as a line and once dashed.
const maxCurves = 2 * figure.Colours

// curves is several lists of numbers, or one by itself.
type curves [][]float64

func (curves) Describe() string { return "a list of finite numbers, or a list of such lists" }

func (c *curves) UnmarshalJSON(data []byte) error { return unmarshalOneOrMany(data, (*[][]float64)(c)) }

// MarshalJSON writes one curve as the journals of the first release have it.
func (c curves) MarshalJSON() ([]byte, error) {
	if len(c) == 1 {
		return json.Marshal(c[0])
	}
	return json.Marshal([][]float64(c))
}

type plotArgs struct {
	Name   string   `json:"name"`
	X      curves   `json:"x"` // one for all curves, or one for each
	Y      curves   `json:"y"`
	XLabel string   `json:"x_label,omitzero"`
	YLabel string   `json:"y_label,omitzero"`
	Labels []string `json:"labels,omitzero"`
	LogY   bool     `json:"log_y,omitzero"`
}

// plot writes curves as PNG, SVG and CSV.
func (d *desk) plot(_ context.Context, a plotArgs) (*nothing, error) {
	series, err := a.series()
	if err != nil {
		return nil, fmt.Errorf("plot: %w", err)
	}
	stem, err := d.claimFigure(a.Name)
	if err != nil {
		return nil, err
	}
	var columns []column
	for i, s := range series {
		if name := cmp.Or(a.XLabel, "x"); len(a.X) > 1 {
			columns = append(columns, column{name + " of " + s.Name, s.X})
		} else if i == 0 {
			columns = append(columns, column{name, s.X})
		}
		columns = append(columns, column{cmp.Or(s.Name, a.YLabel, "y"), s.Y})
	}
	return nil, d.saveFigure(stem, figure.Chart{Title: d.title(a.Name), XLabel: a.XLabel, YLabel: a.YLabel, LogY: a.LogY, Series: series}, columns)
}

func (a plotArgs) series() (all []figure.Series, err error) {
	switch n := len(a.Y); {
	case n > maxCurves:
		return nil, fmt.Errorf("y has %d curves, and the limit is %d; make several plots", n, maxCurves)
	case len(a.X) != 1 && len(a.X) != n:
		return nil, fmt.Errorf("x has %d lists and y %d; give one x for all curves, or one for each", len(a.X), n)
	case a.Labels != nil && len(a.Labels) != n:
		return nil, fmt.Errorf("there are %d labels for %d curves; give one for each", len(a.Labels), n)
	}
	for i, y := range a.Y {
		s := figure.Series{X: a.X[i%len(a.X)], Y: y}
		if len(s.X) != len(y) || len(y) == 0 {
			return nil, fmt.Errorf("x has %d values and y %d; give as many of each, and at least one", len(s.X), len(y))
		}
		if a.Labels != nil {
			s.Name = a.Labels[i]
		} else if len(a.Y) > 1 {
			s.Name = fmt.Sprint("curve ", i+1)
		}
		if i >= figure.Colours {
			s.Style = figure.Dashed
		}
		all = append(all, s)
	}
	return all, nil
}

// column is one of the table that goes with a figure.
type column struct {
	name   string
	values []float64
}

// saveFigure writes a figure, and its numbers as CSV. A column that is shorter than the others ends in empty cells.
func (d *desk) saveFigure(stem string, f figure.Figure, columns []column) error {
	if err := figure.Save(stem, f); err != nil {
		return err
	}
	var names []string
	rows := 0
	for _, c := range columns {
		names, rows = append(names, c.name), max(rows, len(c.values))
	}
	text := []byte(csvtext.Line(append(names, "simulated")...))
	for row := range rows {
		for _, c := range columns {
			if row < len(c.values) {
				text = strconv.AppendFloat(text, c.values[row], 'g', -1, 64)
			}
			text = append(text, ',')
		}
		text = append(strconv.AppendBool(text, d.header.Simulated), '\n')
	}
	return safefile.Replace(stem+".csv", safefile.Bytes(text))
}
