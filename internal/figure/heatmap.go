package figure

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Heatmap is one large image between two axes of any kind. Row 0 is at the top.
type Heatmap struct {
	Title, XLabel, YLabel string
	X, Y                  []float64 // of the columns and the rows, increasing; Y is evenly spaced
	Values                *mat.Dense
	Scale                 Scale
}

func (Heatmap) size() vg.Point { return plotSize(380, 200) }

func (h Heatmap) draw(c draw.Canvas) error {
	p, e := newPlot(h.Title, h.XLabel, h.YLabel), Raster(h.X, h.Y)
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = e.Left, e.Right, e.Top, e.Bottom
	p.Y.Scale, p.X.Padding, p.Y.Padding = plot.InvertedScale{Normalizer: plot.LinearScale{}}, 0, 0
	inner := draw.Crop(c, margin, -barColumn, margin, -margin)
	p.Draw(inner)
	area, scale := p.DataCanvas(inner).Rectangle, h.Scale.fitted(h.Values)
	paint(c, area, h.evenColumns(e), scale)
	drawBar(c, below(area.Max.X+margin, area.Max.Y, barWidth, area.Size().Y), scale)
	return nil
}

// evenColumns repeats each column over the part of the axis that is nearest to it.
func (h Heatmap) evenColumns(e Extent) *mat.Dense {
	const wanted = 600
	columns := len(h.X) * int(math.Ceil(wanted/float64(len(h.X))))
	even := mat.NewDense(len(h.Y), columns, nil)
	for i := range columns {
		even.SetCol(i, mat.Col(nil, floats.NearestIdx(h.X, e.Left+(e.Right-e.Left)*(float64(i)+0.5)/float64(columns)), h.Values))
	}
	return even
}
