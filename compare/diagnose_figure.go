package compare

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/figure"
)

// errorCards shows the fitted errors within their tolerance, if there are any.
func (r *Diagnosis) errorCards() []figure.Figure {
	if !r.Explained {
		return nil
	}
	var layers, gaps []string
	for _, axis := range []string{"x", "y"} {
		for i := range r.ShiftXMM {
			layers = append(layers, fmt.Sprintf("layer %d, %s", i+1, axis))
		}
	}
	for i := range r.GapErrorMM {
		gaps = append(gaps, gapName(i, len(r.ShiftXMM)))
	}
	u := r.Uncertainty
	return []figure.Figure{
		errorChart("Shift of each layer", layers, slices.Concat(r.ShiftXMM, r.ShiftYMM), slices.Concat(u.ShiftXMM, u.ShiftYMM), r.tolerance.LateralMM),
		errorChart("Error of each gap", gaps, r.GapErrorMM, u.GapErrorMM, r.tolerance.AxialMM)}
}

// fitCards sets each scan beside its fit.
func (r *Diagnosis) fitCards() (cards []figure.Figure) {
	scale := &figure.Scale{Label: "Amplitude (rms = 1)", Max: 4}
	amplitude := func(power *mat.Dense) (root *mat.Dense) {
		root = new(mat.Dense)
		root.Apply(func(_, _ int, p float64) float64 { return math.Sqrt(max(p, 0)) }, power)
		return root
	}
	for _, fit := range r.Fits {
		cards = append(cards, figure.Panels{Title: shorten(filepath.Base(fit.Scan)) + ": " + shortenLabel(fit.label), Columns: []string{"Scan", "Best fit"},
			Side: cardPanel, Extent: figure.Raster(fit.xMM, fit.yMM), Cells: [][]figure.Panel{{
				{Image: amplitude(fit.measured), Scale: scale, Caption: fmt.Sprintf("misfit %.3f", fit.Misfit)},
				{Image: amplitude(fit.fitted), Scale: scale, Caption: fmt.Sprintf("limit %.3f", fit.Limit)}}}})
	}
	return cards
}

func errorChart(title string, names []string, values, deviations []float64, tolerance float64) figure.Chart {
	off := func(sigmas float64) []float64 {
		return floats.AddScaledTo(make([]float64, len(values)), values, sigmas, deviations)
	}
	return figure.Chart{Title: title, YLabel: "mm", Categories: names, Width: cardWidth, Series: []figure.Series{
		{Name: "tolerance", X: []float64{-0.5, float64(len(names)) - 0.5}, Low: []float64{-tolerance, -tolerance}, High: []float64{tolerance, tolerance}},
		{Name: "fitted, ± 2 standard deviations", Y: values, Low: off(-2), High: off(2), Style: figure.Points}}}
}

// shortenLabel shortens the object in a view's label, and keeps the direction that follows it.
func shortenLabel(label string) string {
	space := strings.LastIndex(label, " ")
	return shorten(label[:space]) + label[space:]
}
