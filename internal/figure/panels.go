package figure

import (
	"cmp"
	"image"
	"image/color"
	"math"
	"slices"

	xdraw "golang.org/x/image/draw"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// Palette is a colour map.
type Palette int

// The palettes.
const (
	Heat      Palette = iota // black through red and yellow to white, for power
	Gray                     // black to white, for objects and heights
	Diverging                // blue through white to red, for signed values
)

// Scale maps values to colours. Panels that point to the same Scale share it, and it gets one
// colour bar beside their rows if it has a Label.
type Scale struct {
	Label    string
	Palette  Palette
	Min, Max float64 // if equal, the range is that of the panels, from zero, or about zero if Diverging
}

// Panel is one image, drawn with row 0 at the top. NaN is drawn blue-grey.
type Panel struct {
	Image   *mat.Dense // nil leaves the cell empty
	Caption string     // one short line below the image
	Scale   *Scale     // nil is a Heat scale of its own
}

// Panels is a grid of images. Every field but Cells may be left out.
type Panels struct {
	Title   string
	Rows    []string // labels at the left; they may hold line breaks
	Columns []string // labels at the top
	Cells   [][]Panel
	Side    float64 // of one panel in points; 72 by default
	Extent  Extent  // of every image; unless it is zero, the grid has axes
}

const (
	panelGap  = 4
	barWidth  = 8
	barColumn = 58 // a bar with its ticks and label
	shades    = 255
)

// layout places the parts of Panels, measured from the top left corner.
type layout struct {
	left, top, side, pitchX, pitchY vg.Length
	yAxis, xAxis                    vg.Length // the room for them, left of the first column and below the last row
	columns                         int
	bars                            []bar
	barColumns                      int
}

type bar struct {
	scale                     *Scale
	firstRow, lastRow, column int
}

func (p Panels) layout() layout {
	l := layout{left: margin, top: margin, side: 72}
	if p.Side > 0 {
		l.side = vg.Length(p.Side)
	}
	l.pitchX, l.pitchY = l.side+panelGap, l.side+panelGap
	for _, label := range p.Rows {
		l.left = max(l.left, textStyle(labelSize, 0, 0).Width(label)+2*margin)
	}
	if p.Extent != (Extent{}) {
		l.yAxis, l.xAxis = yAxisWidth, xAxisHeight
		l.left += l.yAxis
	}
	if p.Title != "" {
		l.top += titleSize + margin
	}
	if len(p.Columns) > 0 {
		l.top += labelSize + panelGap
	}
	for y, row := range p.Cells {
		l.columns = max(l.columns, len(row))
		for _, cell := range row {
			if cell.Caption != "" {
				l.pitchY = l.side + panelGap + smallSize + 4
			}
			l.extendBar(cell.Scale, y)
		}
	}
	// Bars whose rows overlap stand side by side.
	for i := range l.bars {
		for _, earlier := range l.bars[:i] {
			if earlier.lastRow >= l.bars[i].firstRow {
				l.bars[i].column = max(l.bars[i].column, earlier.column+1)
			}
		}
		l.barColumns = max(l.barColumns, l.bars[i].column+1)
	}
	return l
}

func (l *layout) extendBar(scale *Scale, row int) {
	if i := slices.IndexFunc(l.bars, func(b bar) bool { return b.scale == scale }); i >= 0 {
		l.bars[i].lastRow = row
	} else if scale != nil && scale.Label != "" {
		l.bars = append(l.bars, bar{scale: scale, firstRow: row, lastRow: row})
	}
}

func (p Panels) size() vg.Point {
	l := p.layout()
	width := l.left + vg.Length(l.columns)*l.pitchX + vg.Length(l.barColumns)*barColumn
	return vg.Point{
		X: max(width, margin+textStyle(titleSize, 0, 0).Width(p.Title)) + margin,
		Y: l.top + vg.Length(len(p.Cells))*l.pitchY + l.xAxis + margin,
	}
}

func (p Panels) draw(c draw.Canvas) error {
	l := p.layout()
	left := func(column int) vg.Length { return c.Min.X + l.left + vg.Length(column)*l.pitchX }
	top := func(row int) vg.Length { return c.Max.Y - l.top - vg.Length(row)*l.pitchY }
	c.FillText(textStyle(titleSize, text.XLeft, text.YTop), vg.Point{X: c.Min.X + margin, Y: c.Max.Y - margin}, p.Title)
	for x, label := range p.Columns {
		c.FillText(textStyle(labelSize, text.XCenter, text.YBottom), vg.Point{X: left(x) + l.side/2, Y: top(0) + 2}, label)
	}
	for y, label := range p.Rows {
		c.FillText(textStyle(labelSize, text.XRight, text.YCenter), vg.Point{X: left(0) - l.yAxis - margin, Y: top(y) - l.side/2}, label)
	}
	shared := p.sharedScales()
	for y, row := range p.Cells {
		first, last := slices.IndexFunc(row, func(cell Panel) bool { return cell.Image != nil }), y == len(p.Cells)-1
		for x, cell := range row {
			if cell.Image != nil {
				scale, ok := shared[cell.Scale]
				if !ok {
					scale = Scale{}.fitted(cell.Image)
				}
				rows, cols := cell.Image.Dims()
				width, height := vg.Length(cmp.Or(p.Extent.Right-p.Extent.Left, float64(cols))), vg.Length(cmp.Or(p.Extent.Bottom-p.Extent.Top, float64(rows)))
				width, height = l.side*width/max(width, height), l.side*height/max(width, height)
				area := below(left(x)+(l.side-width)/2, top(y)-(l.side-height)/2, width, height)
				paint(c, area, cell.Image, scale)
				p.Extent.drawAxes(c, area, last, x == first)
			}
			caption := vg.Point{X: left(x) + l.side/2, Y: top(y) - l.side - 3}
			if last {
				caption.Y -= l.xAxis
			}
			c.FillText(textStyle(smallSize, text.XCenter, text.YTop), caption, cell.Caption)
		}
	}
	for _, b := range l.bars {
		height := top(b.firstRow) - top(b.lastRow) + l.side
		drawBar(c, below(left(l.columns)+vg.Length(b.column)*barColumn+2, top(b.firstRow), barWidth, height), shared[b.scale])
	}
	return nil
}

// sharedScales gives each Scale in use its final range.
func (p Panels) sharedScales() map[*Scale]Scale {
	users := map[*Scale][]*mat.Dense{}
	for _, cell := range slices.Concat(p.Cells...) {
		if cell.Scale != nil && cell.Image != nil {
			users[cell.Scale] = append(users[cell.Scale], cell.Image)
		}
	}
	scales := map[*Scale]Scale{}
	for scale, images := range users {
		scales[scale] = scale.fitted(images...)
	}
	return scales
}

func (s Scale) fitted(images ...*mat.Dense) Scale {
	if s.Min != s.Max {
		return s
	}
	s.Min, s.Max = 0, 0
	for _, m := range images {
		for y := range m.RawMatrix().Rows {
			for _, v := range m.RawRowView(y) {
				if finite(v) {
					s.Min, s.Max = min(s.Min, v), max(s.Max, v)
				}
			}
		}
	}
	if s.Min == s.Max {
		s.Max = 1
	}
	if s.Palette == Diverging {
		s.Max = max(s.Max, -s.Min)
		s.Min = -s.Max
	}
	return s
}

// colours returns the palette's shades, then the colour of NaN.
func (p Palette) colours() color.Palette {
	colours := make(color.Palette, shades, shades+1)
	gradient := moreland.BlackBody()
	if p == Diverging {
		gradient = moreland.SmoothBlueRed()
	}
	gradient.SetMin(0)
	gradient.SetMax(shades - 1)
	for i := range colours {
		colours[i] = color.Gray{Y: uint8(i * 255 / (shades - 1))}
		if shade, err := gradient.At(float64(i)); p != Gray && err == nil {
			colours[i] = color.RGBAModel.Convert(shade)
		}
	}
	return append(colours, color.RGBA{R: 120, G: 144, B: 156, A: 255})
}

// paint enlarges the image itself, because both back ends would blur it.
func paint(c draw.Canvas, area vg.Rectangle, values *mat.Dense, scale Scale) {
	rows, cols := values.Dims()
	small := image.NewPaletted(image.Rect(0, 0, cols, rows), scale.Palette.colours())
	for y := range rows {
		for x, v := range values.RawRowView(y) {
			shade := uint8(shades)
			if !math.IsNaN(v) {
				shade = uint8(math.Round((shades - 1) * max(0, min(1, (v-scale.Min)/(scale.Max-scale.Min)))))
			}
			small.SetColorIndex(x, y, shade)
		}
	}
	const svgPixels = 120
	factor := max(1, svgPixels/max(rows, cols))
	width, height := cols*factor, rows*factor
	if _, raster := c.Canvas.(*vgimg.Canvas); raster {
		width, height = int(math.Ceil(area.Size().X.Dots(dotsPerInch))), int(math.Ceil(area.Size().Y.Dots(dotsPerInch)))
	}
	// Scaling the indices as grey levels spares a search of the palette for every pixel.
	large := image.NewGray(image.Rect(0, 0, width, height))
	xdraw.NearestNeighbor.Scale(large, large.Rect, &image.Gray{Pix: small.Pix, Stride: small.Stride, Rect: small.Rect}, small.Rect, xdraw.Src, nil)
	c.DrawImage(area, &image.Paletted{Pix: large.Pix, Stride: large.Stride, Rect: large.Rect, Palette: small.Palette})
	c.SetLineStyle(hairline())
	c.Stroke(area.Path())
}

func drawBar(c draw.Canvas, area vg.Rectangle, scale Scale) {
	if scale.Min == scale.Max { // none of its panels has an image
		return
	}
	ramp := mat.NewDense(shades, 1, nil)
	for y := range shades {
		ramp.Set(y, 0, scale.Max-(scale.Max-scale.Min)*float64(y)/(shades-1))
	}
	paint(c, area, ramp, scale)
	ticks, widest := textStyle(smallSize, text.XLeft, text.YCenter), vg.Length(0)
	for _, tick := range linearTicks(min(scale.Min, scale.Max), max(scale.Min, scale.Max)) {
		if !tick.IsMinor() {
			y := area.Min.Y + area.Size().Y*vg.Length((tick.Value-scale.Min)/(scale.Max-scale.Min))
			c.StrokeLine2(hairline(), area.Max.X, y, area.Max.X+2, y)
			c.FillText(ticks, vg.Point{X: area.Max.X + 4, Y: y}, tick.Label)
			widest = max(widest, ticks.Width(tick.Label))
		}
	}
	label := textStyle(smallSize, text.XCenter, text.YBottom)
	label.Rotation = math.Pi / 2
	c.FillText(label, vg.Point{X: area.Max.X + widest + 8 + smallSize, Y: (area.Min.Y + area.Max.Y) / 2}, scale.Label)
}

func hairline() draw.LineStyle { return draw.LineStyle{Color: color.Gray{Y: 90}, Width: 0.4} }

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
