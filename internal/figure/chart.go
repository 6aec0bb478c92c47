package figure

import (
	"cmp"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Style says how a Series is drawn.
type Style int

// The styles.
const (
	Line Style = iota
	Dashed
	Points
)

// Series is one curve or cloud. Points that are not finite, or not positive on a log axis, are left out.
type Series struct {
	Name      string    // in the legend, unless empty
	X, Y      []float64 // a nil X counts from 0; a nil Y leaves only Low and High
	Low, High []float64 // optional: a band round a line, or error bars on Points
	Style     Style
}

// Chart is a line or scatter plot.
type Chart struct {
	Title, XLabel, YLabel string
	LogX, LogY            bool
	Categories            []string // optional names for x = 0, 1, 2...
	Series                []Series
	Width, Height         float64 // in points; 320 x 220 by default
}

// Bars is a bar chart.
type Bars struct {
	Title, XLabel, YLabel string
	Labels                []string
	Values                []float64
	Beside                []float64 // optional: a second bar for each label
	Names                 [2]string // of Values and Beside, in the legend
	Width, Height         float64   // in points; 320 x 220 by default
}

func plotSize(width, height float64) vg.Point {
	return vg.Point{X: vg.Length(cmp.Or(width, 320)), Y: vg.Length(cmp.Or(height, 220))}
}

func (ch Chart) size() vg.Point { return plotSize(ch.Width, ch.Height) }
func (b Bars) size() vg.Point   { return plotSize(b.Width, b.Height) }

func (ch Chart) draw(c draw.Canvas) error {
	p := newPlot(ch.Title, ch.XLabel, ch.YLabel)
	var legend []legendEntry
	for i, s := range ch.Series {
		thumbnail, err := ch.add(p, s, seriesColour(i))
		if err != nil {
			return err
		}
		if s.Name != "" && thumbnail != nil {
			legend = append(legend, legendEntry{s.Name, thumbnail})
		}
	}
	finishAxis(&p.X, ch.LogX)
	finishAxis(&p.Y, ch.LogY)
	nameCategories(p, ch.Categories, c.Size().X)
	p.Draw(drawLegend(draw.Crop(c, margin, -2*margin, margin, -margin), legend))
	return nil
}

// points pairs ys with the series' x values, and drops what cannot be drawn.
func (ch Chart) points(s Series, ys []float64) (points plotter.XYs) {
	for i, y := range ys {
		x := float64(i)
		if s.X != nil {
			x = s.X[i]
		}
		if finite(x) && finite(y) && (x > 0 || !ch.LogX) && (y > 0 || !ch.LogY) {
			points = append(points, plotter.XY{X: x, Y: y})
		}
	}
	return points
}

// add draws a series and returns what stands for it in the legend, or nil if it is empty.
func (ch Chart) add(p *plot.Plot, s Series, colour color.NRGBA) (plot.Thumbnailer, error) {
	points := ch.points(s, s.Y)
	thumbnail, err := addSpread(p, ch.points(s, s.Low), ch.points(s, s.High), s.Style, colour)
	if err != nil || len(points) == 0 {
		return thumbnail, err
	}
	if s.Style == Points || len(points) == 1 {
		scatter := &plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: colour, Radius: 2.2, Shape: draw.CircleGlyph{}}}
		p.Add(scatter)
		return scatter, nil
	}
	stroke := draw.LineStyle{Color: colour, Width: 1.2}
	if s.Style == Dashed {
		stroke.Dashes = []vg.Length{4, 3}
	}
	for _, piece := range pieces(points) {
		p.Add(&plotter.Line{XYs: piece, LineStyle: stroke})
	}
	return &plotter.Line{LineStyle: stroke}, nil
}

// pieces cuts a long line into short ones that share their ends. The PNG rasterizer takes a time that grows
// with the square of the places where one path crosses a row of pixels, which for noise is most of them.
func pieces(line plotter.XYs) (all []plotter.XYs) {
	const long, short = 200, 8
	if len(line) <= long {
		return []plotter.XYs{line}
	}
	for first := 0; first < len(line)-1; first += short {
		all = append(all, line[first:min(first+short+1, len(line))])
	}
	return all
}

func addSpread(p *plot.Plot, low, high plotter.XYs, style Style, colour color.NRGBA) (plot.Thumbnailer, error) {
	if len(low) == 0 || len(high) == 0 {
		return nil, nil
	}
	if style == Points {
		colour.A = 110
		stroke := draw.LineStyle{Color: colour, Width: 4}
		for _, bottom := range low {
			if i := slices.IndexFunc(high, func(top plotter.XY) bool { return top.X == bottom.X }); i >= 0 {
				p.Add(&plotter.Line{XYs: plotter.XYs{bottom, high[i]}, LineStyle: stroke})
			}
		}
		return &plotter.Line{LineStyle: stroke}, nil
	}
	slices.Reverse(high)
	band, err := plotter.NewPolygon(slices.Concat(low, high))
	if err != nil {
		return nil, err
	}
	colour.A = 60
	band.Color, band.Width = colour, 0
	p.Add(band)
	return band, nil
}

func (b Bars) draw(c draw.Canvas) error {
	p := newPlot(b.Title, b.XLabel, b.YLabel)
	sets := slices.DeleteFunc([][]float64{b.Values, b.Beside}, func(values []float64) bool { return len(values) == 0 })
	var legend []legendEntry
	for i, values := range sets {
		bars, err := plotter.NewBarChart(plotter.Values(values), 0.55*c.Size().X/vg.Length(len(sets)*(len(values)+1)))
		if err != nil {
			return err
		}
		bars.Color, bars.LineStyle.Width, bars.Offset = seriesColour(i), 0, bars.Width*vg.Length(2*i+1-len(sets))/2
		if p.Add(bars); b.Names[i] != "" {
			legend = append(legend, legendEntry{b.Names[i], bars})
		}
	}
	nameCategories(p, b.Labels, c.Size().X)
	p.Draw(drawLegend(draw.Crop(c, margin, -2*margin, margin, -margin), legend))
	return nil
}

func newPlot(title, xLabel, yLabel string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, xLabel, yLabel
	p.Title.TextStyle.Font, p.Title.Padding = sans(titleSize), margin
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = sans(labelSize), sans(smallSize)
		axis.Label.Padding, axis.Tick.Length, axis.Tick.Marker = 3, 4, plot.TickerFunc(linearTicks)
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 225}, color.Gray{Y: 225}
	p.Add(grid)
	return p
}

type legendEntry struct {
	name      string
	thumbnail plot.Thumbnailer
}

// drawLegend writes the entries in lines at the foot of c, where they hide no data, and returns the rest of c.
func drawLegend(c draw.Canvas, entries []legendEntry) draw.Canvas {
	const swatch, lineHeight = 16, smallSize + 4
	style := textStyle(smallSize, text.XLeft, text.YCenter)
	places := make([]vg.Point, len(entries))
	var x, height vg.Length
	for i, entry := range entries {
		width := swatch + style.Width(entry.name) + 14
		if i == 0 || x+width > c.Size().X {
			x, height = 0, height+lineHeight
		}
		places[i], x = vg.Point{X: x, Y: height}, x+width
	}
	for i, entry := range entries {
		area := below(c.Min.X+places[i].X, c.Min.Y+height-places[i].Y+smallSize, swatch, smallSize)
		entry.thumbnail.Thumbnail(&draw.Canvas{Canvas: c.Canvas, Rectangle: area})
		c.FillText(style, vg.Point{X: area.Max.X + 3, Y: area.Min.Y + smallSize/2}, entry.name)
	}
	return draw.Crop(c, 0, 0, height, 0)
}

// Colours is the number of series that a Chart draws before its colours repeat.
const Colours = 7

// seriesColour follows Okabe and Ito's palette, which colour-blind readers can tell apart.
func seriesColour(i int) color.NRGBA {
	colours := [Colours]color.NRGBA{{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255},
		{204, 121, 167, 255}, {230, 159, 0, 255}, {86, 180, 233, 255}, {0, 0, 0, 255}}
	return colours[i%Colours]
}
