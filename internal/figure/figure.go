// Package figure draws the project's pictures: grids of images (Panels), sections (Heatmap), line and scatter plots
// (Chart), bar charts (Bars) and sketches of a stack (SideView, FaceView), alone or arranged by Row and Column, as PNG and SVG.
package figure

import (
	"bytes"
	"image/color"
	"image/png"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/thzlab/thzlab/internal/safefile"
)

const (
	dotsPerInch = 192
	margin      = 6  // points, as are all lengths here
	titleSize   = 11 // of fonts
	labelSize   = 9
	smallSize   = 7.5
)

// Figure is anything that this package can draw.
type Figure interface {
	size() vg.Point
	draw(c draw.Canvas) error
}

// Save writes stem.png and stem.svg, replacing earlier ones.
func Save(stem string, f Figure) error {
	for extension, render := range map[string]func(Figure) ([]byte, error){".png": PNG, ".svg": SVG} {
		data, err := render(f)
		if err != nil {
			return err
		}
		if err := safefile.Replace(stem+extension, safefile.Bytes(data)); err != nil {
			return err
		}
	}
	return nil
}

// PNG renders f as a PNG file.
func PNG(f Figure) ([]byte, error) {
	size := f.size()
	canvas := vgimg.NewWith(vgimg.UseWH(size.X, size.Y), vgimg.UseDPI(dotsPerInch))
	if err := f.draw(draw.New(canvas)); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err := png.Encode(&out, canvas.Image())
	return out.Bytes(), err
}

// SVG renders f as one <svg> element with its text escaped, fit for a file or for use inside a page.
func SVG(f Figure) ([]byte, error) {
	size := f.size()
	canvas := vgsvg.New(size.X, size.Y)
	c := draw.New(canvas)
	c.SetColor(color.White)
	c.Fill(c.Path())
	if err := f.draw(c); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	if _, err := canvas.WriteTo(&out); err != nil {
		return nil, err
	}
	svg := out.Bytes()
	svg = svg[bytes.Index(svg, []byte("<svg")):]
	// vgsvg labels its PNGs as JPEGs, lets viewers blur them, and names a font that Windows lacks.
	svg = bytes.ReplaceAll(svg, []byte(`xlink:href="data:image/jpg`),
		[]byte(`preserveAspectRatio="none" style="image-rendering:pixelated" xlink:href="data:image/png`))
	return bytes.ReplaceAll(svg, []byte("font-family:Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal"),
		[]byte("font-family:Arial,Liberation Sans,sans-serif")), nil
}

// Row sets figures side by side, aligned at the top.
type Row []Figure

func (r Row) size() (total vg.Point) {
	for _, f := range r {
		size := f.size()
		total = vg.Point{X: total.X + size.X, Y: max(total.Y, size.Y)}
	}
	return total
}

func (r Row) draw(c draw.Canvas) error { return drawInTurn(c, r, vg.Point{X: 1}) }

// Column sets figures one below another, aligned at the left.
type Column []Figure

func (col Column) size() (total vg.Point) {
	for _, f := range col {
		size := f.size()
		total = vg.Point{X: max(total.X, size.X), Y: total.Y + size.Y}
	}
	return total
}

func (col Column) draw(c draw.Canvas) error { return drawInTurn(c, col, vg.Point{Y: 1}) }

// Wrap sets figures in rows of at most n, under a title.
func Wrap(title string, n int, figures []Figure) Figure {
	all := Column{Panels{Title: title}}
	for row := range slices.Chunk(figures, n) {
		all = append(all, Row(row))
	}
	return all
}

// drawInTurn starts at the top left and advances by each figure's size along one axis.
func drawInTurn(c draw.Canvas, figures []Figure, axis vg.Point) error {
	left, top := c.Min.X, c.Max.Y
	for _, f := range figures {
		size := f.size()
		if err := f.draw(draw.Canvas{Canvas: c.Canvas, Rectangle: below(left, top, size.X, size.Y)}); err != nil {
			return err
		}
		left, top = left+axis.X*size.X, top-axis.Y*size.Y
	}
	return nil
}

// below is the rectangle with the given top left corner.
func below(left, top, width, height vg.Length) vg.Rectangle {
	return vg.Rectangle{Min: vg.Point{X: left, Y: top - height}, Max: vg.Point{X: left + width, Y: top}}
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func textStyle(size vg.Length, x text.XAlignment, y text.YAlignment) text.Style {
	return text.Style{Color: color.Black, Font: sans(size), XAlign: x, YAlign: y, Handler: plot.DefaultTextHandler}
}
