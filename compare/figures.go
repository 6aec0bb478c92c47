package compare

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/internal/figure"
)

const panelsPerRow = 10

// column holds the images of one object, by direction.
type column map[design.Direction]*Image

func (c column) either() *Image {
	if image := c[design.Forward]; image != nil {
		return image
	}
	return c[design.Backward]
}

func (r *Result) columns() (columns []column) {
	for i := range r.Images {
		image := &r.Images[i]
		k := slices.IndexFunc(columns, func(c column) bool {
			return c[image.Direction] == nil && c.either().WavelengthMM == image.WavelengthMM && mat.Equal(c.either().Ideal, image.Ideal)
		})
		if k < 0 {
			k, columns = len(columns), append(columns, column{})
		}
		columns[k][image.Direction] = image
	}
	return columns
}

// imageRow is one row of panels for each direction that was scanned.
type imageRow struct {
	label string
	panel func(*Image) figure.Panel
}

// grid lays out one column for each object, in blocks. Only the first block has the title.
func (r *Result) grid(title string, withObjects bool, rows ...imageRow) figure.Figure {
	var blocks figure.Column
	severalWavelengths := slices.ContainsFunc(r.Images, func(image Image) bool { return image.WavelengthMM != r.Images[0].WavelengthMM })
	for columns := range slices.Chunk(r.columns(), panelsPerRow) {
		block := figure.Panels{Title: title}
		objects, gray := []figure.Panel{}, &figure.Scale{Palette: figure.Gray}
		for _, c := range columns {
			label := shorten(c.either().Object)
			if severalWavelengths {
				label = fmt.Sprintf("%.8s, %.3g mm", label, c.either().WavelengthMM)
			}
			block.Columns, objects = append(block.Columns, label), append(objects, figure.Panel{Image: c.either().Ideal, Scale: gray})
		}
		if withObjects {
			block.Rows, block.Cells = []string{"Object"}, [][]figure.Panel{objects}
		}
		for _, direction := range []design.Direction{design.Forward, design.Backward} {
			if !slices.ContainsFunc(columns, func(c column) bool { return c[direction] != nil }) {
				continue
			}
			for _, row := range rows {
				cells := make([]figure.Panel, len(columns))
				for i, c := range columns {
					if c[direction] != nil {
						cells[i] = row.panel(c[direction])
					}
				}
				block.Rows, block.Cells = append(block.Rows, row.label+"\n"+string(direction)), append(block.Cells, cells)
			}
		}
		blocks, title = append(blocks, block), ""
	}
	return blocks
}

// shorten keeps the end of a name, which for a path is the part that differs.
func shorten(name string) string {
	const longest = 16
	if runes := []rune(name); len(runes) > longest {
		return "…" + string(runes[len(runes)-longest+1:])
	}
	return name
}

func peak(images []Image) (highest float64) {
	for _, image := range images {
		for _, p := range slices.Concat(metric.Pixels(image.Simulated), metric.Pixels(image.Measured)) {
			if p > highest {
				highest = p
			}
		}
	}
	return highest
}

func (r *Result) panels(title string, withObjects bool, scale func(*Image) *figure.Scale, more ...imageRow) figure.Figure {
	return r.grid(title, withObjects, append([]imageRow{
		{"Simulated", func(i *Image) figure.Panel { return figure.Panel{Image: i.Simulated, Scale: scale(i)} }},
		{"Measured", func(i *Image) figure.Panel {
			return figure.Panel{Image: i.Measured, Scale: scale(i), Caption: fmt.Sprintf("PCC %.3f", i.PCCSimulation)}
		}}}, more...)...)
}

// ImagesFigure shows each object with its simulated and measured images, both directions on one colour scale.
// For a classifier it shows the signals.
func (r *Result) ImagesFigure(title string) figure.Figure {
	if r.Decisions != nil {
		return r.decisionsFigure(title)
	}
	scale := &figure.Scale{Label: "Intensity (beam = 1)", Max: peak(r.Images)}
	return r.panels(title, true, func(*Image) *figure.Scale { return scale })
}

// residualsFigure gives each direction its own scale, which shows what the dim one holds.
func (r *Result) residualsFigure(title string) figure.Figure {
	scales, signed := map[design.Direction]*figure.Scale{}, map[design.Direction]*figure.Scale{}
	for _, direction := range []design.Direction{design.Forward, design.Backward} {
		highest := peak(filter(r.Images, func(i Image) bool { return i.Direction == direction }))
		scales[direction] = &figure.Scale{Label: "Intensity (beam = 1)", Max: highest}
		signed[direction] = &figure.Scale{Label: "Difference", Palette: figure.Diverging}
	}
	return r.panels(title, false, func(i *Image) *figure.Scale { return scales[i.Direction] }, imageRow{"Residual", func(i *Image) figure.Panel {
		residual := new(mat.Dense)
		residual.Sub(i.Measured, i.Simulated)
		return figure.Panel{Image: residual, Scale: signed[i.Direction]}
	}})
}

// envelopeFigure shows each image, the power ratio and the joint statistic among correctly built stacks.
func (r *Result) envelopeFigure(title string) figure.Figure {
	const good = "98% of correctly built stacks"
	var names []string
	var pcc, low, high, distances []float64
	for _, image := range r.Images {
		names = append(names, shorten(image.Object)+" "+string(image.Direction))
		pcc, low, high = append(pcc, image.PCCSimulation), append(low, image.PCCEnvelope.Low), append(high, image.PCCEnvelope.High)
		distances = append(distances, image.Distance)
	}
	width := max(330, 16*float64(len(names)))
	ends := []float64{-0.5, float64(len(names)) - 0.5}
	shares := floats.Span(make([]float64, len(r.distances)), 100/float64(len(r.distances)), 100)
	lower := figure.Row{figure.Chart{Title: "The verdict", XLabel: "Joint distance", YLabel: "Stacks within it (%)", LogX: true, Width: width, Series: []figure.Series{
		{Name: "correctly built stacks", X: r.distances, Y: shares},
		{Name: "measured", X: []float64{r.Distance, r.Distance}, Y: []float64{0, 100}},
		{Name: "limit", X: []float64{1, 1}, Y: []float64{0, 100}, Style: figure.Dashed}}}}
	if len(r.Ratios) > 0 {
		chart := figure.Chart{Title: "Power ratio", YLabel: "Forward / backward", LogY: true, Width: width, Series: []figure.Series{
			{Name: good, Style: figure.Points}, {Name: "measured", Style: figure.Points}, {Name: "aligned design", Style: figure.Points}}}
		for _, ratio := range r.Ratios {
			s := chart.Series
			chart.Categories = append(chart.Categories, fmt.Sprintf("%.4g mm", ratio.WavelengthMM))
			s[0].Low, s[0].High = append(s[0].Low, ratio.Envelope.Low), append(s[0].High, ratio.Envelope.High)
			s[1].Y, s[2].Y = append(s[1].Y, ratio.Measured), append(s[2].Y, ratio.Simulated)
		}
		lower = append(lower, chart)
	}
	return figure.Column{figure.Row{
		figure.Chart{Title: title, YLabel: "PCC with the aligned simulation", Categories: names, Width: width, Height: 260, Series: []figure.Series{
			{Name: good, Low: low, High: high, Style: figure.Points}, {Name: "measured", Y: pcc, Style: figure.Points}}},
		figure.Chart{Title: "Distance of each image", YLabel: "Distance from the envelope", Categories: names, LogY: true, Width: width, Height: 260, Series: []figure.Series{
			{Name: "99% of correctly built stacks lie below", X: ends, Y: []float64{1, 1}, Style: figure.Dashed}, {Name: "measured", Y: distances, Style: figure.Points}}},
	}, lower}
}
