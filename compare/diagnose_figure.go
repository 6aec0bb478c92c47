package compare

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/figure"
)

// figure shows the fitted errors within their tolerance, if there are any, and the fit beside the scans.
func (r *Diagnosis) figure(title string) figure.Figure {
	var all figure.Column
	if r.Explained {
		var layers, gaps []string
		for _, axis := range []string{"x", "y"} {
			for i := range r.ShiftXMM {
				layers = append(layers, fmt.Sprint(axis, i+1))
			}
		}
		for i := range r.GapErrorMM {
			gaps = append(gaps, gapName(i, len(r.ShiftXMM)))
		}
		all = append(all, figure.Row{
			errorChart("Shift of each layer", layers, slices.Concat(r.ShiftXMM, r.ShiftYMM), slices.Concat(r.Uncertainty.ShiftXMM, r.Uncertainty.ShiftYMM), r.tolerance.LateralMM),
			errorChart("Error of each gap", gaps, r.GapErrorMM, r.Uncertainty.GapErrorMM, r.tolerance.AxialMM)})
	}
	scale := &figure.Scale{Label: "Amplitude (rms = 1)", Max: 4}
	amplitude := func(power *mat.Dense) (root *mat.Dense) {
		root = new(mat.Dense)
		root.Apply(func(_, _ int, p float64) float64 { return math.Sqrt(max(p, 0)) }, power)
		return root
	}
	for fits := range slices.Chunk(r.Fits, 8) {
		block := figure.Panels{Title: title, Rows: []string{"Scan", "Best fit"}, Cells: make([][]figure.Panel, 2)}
		for _, fit := range fits {
			block.Columns = append(block.Columns, shorten(fit.label))
			block.Cells[0] = append(block.Cells[0], figure.Panel{Image: amplitude(fit.measured), Scale: scale})
			block.Cells[1] = append(block.Cells[1], figure.Panel{Image: amplitude(fit.fitted), Scale: scale, Caption: fmt.Sprintf("misfit %.3f", fit.Misfit)})
		}
		all, title = append(all, block), ""
	}
	return all
}

func errorChart(title string, names []string, values, deviations []float64, tolerance float64) figure.Chart {
	off := func(sigmas float64) []float64 {
		return floats.AddScaledTo(make([]float64, len(values)), values, sigmas, deviations)
	}
	return figure.Chart{Title: title, YLabel: "mm", Categories: names, Width: 340, Height: 240, Series: []figure.Series{
		{Name: "tolerance", X: []float64{-0.5, float64(len(names)) - 0.5}, Low: []float64{-tolerance, -tolerance}, High: []float64{tolerance, tolerance}},
		{Name: "fitted, ± 2 standard deviations", Y: values, Low: off(-2), High: off(2), Style: figure.Points}}}
}
