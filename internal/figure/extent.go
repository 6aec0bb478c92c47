package figure

import (
	"math"
	"strconv"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Extent is where the edges of an image lie, in mm. x grows to the right, and y downwards.
type Extent struct{ Left, Right, Top, Bottom float64 }

const (
	yAxisWidth  = 24
	xAxisHeight = 19
	tickLength  = 2
)

// Square is centred on the origin.
func Square(sideMM float64) Extent { return Extent{-sideMM / 2, sideMM / 2, -sideMM / 2, sideMM / 2} }

// Raster reaches half a step beyond the outer points of two rising axes.
func Raster(xMM, yMM []float64) Extent {
	edges := func(axis []float64) (low, high float64) {
		low, high = axis[0], axis[len(axis)-1]
		half := (high - low) / float64(2*max(len(axis)-1, 1))
		return low - half, high + half
	}
	var e Extent
	e.Left, e.Right = edges(xMM)
	e.Top, e.Bottom = edges(yMM)
	return e
}

// RoundDown gives the largest of ..., 0.5, 1, 2, 5, 10, 20, ... that is at most v, which must be positive.
func RoundDown(v float64) float64 {
	decade := math.Pow(10, math.Floor(math.Log10(v)))
	for _, digit := range []float64{5, 2} {
		if digit*decade <= v {
			return digit * decade
		}
	}
	return decade
}

// fewTicks suits a small panel. It keeps clear of the ends, where a label would touch the next panel's.
func fewTicks(low, high float64) (ticks []float64) {
	if !(high > low) {
		return nil
	}
	span := high - low
	step := RoundDown(0.44 * span)
	if span/step > 4.5 {
		step *= 2
	}
	for i := math.Ceil((low + 0.05*span) / step); i*step <= high-0.05*span; i++ {
		ticks = append(ticks, i*step+0) // adding 0 turns -0 into 0
	}
	return ticks
}

// drawAxes marks the bottom and left edges of an image, and numbers those that are at the edge of its grid.
func (e Extent) drawAxes(c draw.Canvas, area vg.Rectangle, numberX, numberY bool) {
	if e == (Extent{}) {
		return
	}
	number := func(mm float64) string { return strconv.FormatFloat(mm, 'g', 4, 64) }
	under, beside := textStyle(smallSize, text.XCenter, text.YTop), textStyle(smallSize, text.XRight, text.YCenter)
	for _, mm := range fewTicks(e.Left, e.Right) {
		x := area.Min.X + area.Size().X*vg.Length((mm-e.Left)/(e.Right-e.Left))
		if c.StrokeLine2(hairline(), x, area.Min.Y, x, area.Min.Y-tickLength); numberX {
			c.FillText(under, vg.Point{X: x, Y: area.Min.Y - tickLength}, number(mm))
		}
	}
	for _, mm := range fewTicks(e.Top, e.Bottom) {
		y := area.Max.Y - area.Size().Y*vg.Length((mm-e.Top)/(e.Bottom-e.Top))
		if c.StrokeLine2(hairline(), area.Min.X, y, area.Min.X-tickLength, y); numberY {
			c.FillText(beside, vg.Point{X: area.Min.X - tickLength - 1, Y: y}, number(mm))
		}
	}
	centre := area.Min.Add(area.Max).Scale(0.5)
	if numberX {
		c.FillText(under, vg.Point{X: centre.X, Y: area.Min.Y - tickLength - smallSize - 1}, "x (mm)")
	}
	if under.Rotation = math.Pi / 2; numberY {
		c.FillText(under, vg.Point{X: area.Min.X - yAxisWidth - 1, Y: centre.Y}, "y (mm)")
	}
}
