package figure

import (
	"fmt"
	"image/color"
	"math"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// SideView sketches a stack from plane A to plane B, not to scale.
type SideView struct {
	Marked    []bool    // for each layer, whether it needs attention
	GapsMM    []float64 // one more than the layers
	ChangesMM []float64 // what to add to each gap
}

// FaceView sketches one layer as seen from plane A.
type FaceView struct {
	Name            string
	RightMM, DownMM float64 // the move
	Fault           string  // a word or two
}

var (
	plainFill  = color.Gray{Y: 225}
	markedFill = color.NRGBA{253, 208, 178, 255}
)

func (s SideView) size() vg.Point {
	const usualWidth, leastPitch = 290, 40
	return vg.Point{X: max(usualWidth, leastPitch*vg.Length(len(s.GapsMM)+1)), Y: 124}
}

func (s SideView) draw(c draw.Canvas) error {
	const edge, height, thickness = 22, 60, 6
	pitch, top := (c.Size().X-2*edge)/vg.Length(len(s.GapsMM)), c.Max.Y-32
	label, small := textStyle(labelSize, text.XCenter, text.YBottom), textStyle(smallSize, text.XCenter, text.YTop)
	c.FillText(textStyle(labelSize, text.XLeft, text.YTop), vg.Point{X: c.Min.X + margin, Y: c.Max.Y - 3}, "From the side; forward light runs from A to B")
	for i := range len(s.GapsMM) + 1 {
		x, name := c.Min.X+edge+pitch*vg.Length(i), fmt.Sprint("layer ", i)
		if i == 0 || i == len(s.GapsMM) {
			name = "plane " + string("AB"[min(i, 1)])
			c.StrokeLine2(draw.LineStyle{Color: color.Black, Width: 0.8, Dashes: []vg.Length{3, 2}}, x, top, x, top-height)
		} else {
			drawLayer(c, below(x-thickness/2, top, thickness, height), s.Marked[i-1])
		}
		c.FillText(label, vg.Point{X: x, Y: top + 3}, name)
	}
	for i, gap := range s.GapsMM {
		middle, reach := vg.Point{X: c.Min.X + edge + pitch*(vg.Length(i)+0.5), Y: top - height/2}, pitch/2-thickness
		words := fmt.Sprintf("%.4g mm", gap)
		if change := s.ChangesMM[i]; change != 0 {
			words += "\n" + way(change, "\nshorter", "\nlonger")
			for _, side := range []vg.Length{-1, 1} {
				from, to := middle.Add(vg.Point{X: 2 * side}), middle.Add(vg.Point{X: reach * side})
				if change < 0 {
					from, to = to, from
				}
				drawArrow(c, from, to)
			}
		}
		c.FillText(small, vg.Point{X: middle.X, Y: top - height}, words)
	}
	return nil
}

func (FaceView) size() vg.Point { return vg.Point{X: 96, Y: 124} }

func (f FaceView) draw(c draw.Canvas) error {
	const side = 60
	centre, moved := vg.Point{X: c.Center().X, Y: c.Max.Y - 32 - side/2}, math.Hypot(f.RightMM, f.DownMM)
	drawLayer(c, below(centre.X-side/2, centre.Y+side/2, side, side), moved > 0 || f.Fault != "")
	c.FillText(textStyle(labelSize, text.XCenter, text.YBottom), vg.Point{X: centre.X, Y: centre.Y + side/2 + 3}, f.Name+",\nseen from plane A")
	words := f.Fault
	if moved > 0 {
		half := vg.Point{X: vg.Length(f.RightMM / moved), Y: vg.Length(-f.DownMM / moved)}.Scale(0.35 * side)
		drawArrow(c, centre.Sub(half), centre.Add(half))
		words = way(f.RightMM, " left", " right") + way(f.DownMM, " up", " down") + words
	}
	c.FillText(textStyle(smallSize, text.XCenter, text.YTop), vg.Point{X: centre.X, Y: centre.Y - side/2 - 2}, words)
	return nil
}

// way is a line of text for a move, or nothing for one that rounds to zero.
func way(mm float64, negative, positive string) string {
	switch {
	case math.Abs(mm) < 0.005:
		return ""
	case mm < 0:
		return fmt.Sprintf("%.2f mm%s\n", -mm, negative)
	}
	return fmt.Sprintf("%.2f mm%s\n", mm, positive)
}

func drawLayer(c draw.Canvas, area vg.Rectangle, marked bool) {
	if c.SetColor(plainFill); marked {
		c.SetColor(markedFill)
	}
	c.Fill(area.Path())
	c.SetLineStyle(hairline())
	c.Stroke(area.Path())
}

func drawArrow(c draw.Canvas, from, to vg.Point) {
	const head = 6
	colour, along := seriesColour(1), to.Sub(from)
	along = along.Scale(head / vg.Length(math.Hypot(float64(along.X), float64(along.Y))))
	neck, across := to.Sub(along), vg.Point{X: along.Y / 2, Y: -along.X / 2}
	c.StrokeLine2(draw.LineStyle{Color: colour, Width: 1.8}, from.X, from.Y, neck.X, neck.Y)
	c.FillPolygon(colour, []vg.Point{to, neck.Add(across), neck.Sub(across)})
}

var (
	_ Figure = SideView{}
	_ Figure = FaceView{}
)
