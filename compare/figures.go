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

// A card is a figure narrow enough for a phone. The page lets cards reflow, and the files set them in rows.
const (
	panelsPerRow = 10
	cardWidth    = 300 // points
	cardPanel    = 60
	leastBoost   = 3 // an image that would be dimmer than the brightest by this factor is also shown brightened
)

var directions = []design.Direction{design.Forward, design.Backward}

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
			other := c.either()
			return c[image.Direction] == nil && other.WavelengthMM == image.WavelengthMM && other.ZMM == image.ZMM &&
				other.extent == image.extent && mat.Equal(other.Ideal, image.Ideal)
		})
		if k < 0 {
			k, columns = len(columns), append(columns, column{})
		}
		columns[k][image.Direction] = image
	}
	return columns
}

// blocks groups the columns into rows of a figure. Those in one row share their axes.
func (r *Result) blocks() (blocks [][]column) {
	for _, c := range r.columns() {
		k := slices.IndexFunc(blocks, func(b []column) bool { return len(b) < panelsPerRow && b[0].either().extent == c.either().extent })
		if k < 0 {
			k, blocks = len(blocks), append(blocks, nil)
		}
		blocks[k] = append(blocks[k], c)
	}
	return blocks
}

// label names a column's object, and its distance or its wavelength if the scans have several.
func (r *Result) label(c column) string {
	if slices.ContainsFunc(r.Images, func(image Image) bool { return image.ZMM != 0 }) {
		return fmt.Sprintf("%.8s, z = %.4g", shorten(c.either().Object), c.either().ZMM)
	}
	if slices.ContainsFunc(r.Images, func(image Image) bool { return image.WavelengthMM != r.Images[0].WavelengthMM }) {
		return fmt.Sprintf("%.8s, %.3g mm", shorten(c.either().Object), c.either().WavelengthMM)
	}
	return shorten(c.either().Object)
}

// shorten keeps the end of a name, which for a path is the part that differs.
func shorten(name string) string {
	const longest = 16
	if runes := []rune(name); len(runes) > longest {
		return "…" + string(runes[len(runes)-longest+1:])
	}
	return name
}

func peak(images ...Image) (highest float64) {
	for _, image := range images {
		for _, p := range slices.Concat(metric.Pixels(image.Simulated), metric.Pixels(image.Measured)) {
			if p > highest {
				highest = p
			}
		}
	}
	return highest
}

func (r *Result) intensityScale() *figure.Scale {
	return &figure.Scale{Label: "Intensity (beam = 1)", Max: peak(r.Images...)}
}

func (i *Image) objectPanel() figure.Panel {
	return figure.Panel{Image: i.Ideal, Scale: &figure.Scale{Palette: figure.Gray}}
}

func (i *Image) measuredPanel(scale *figure.Scale) figure.Panel {
	return figure.Panel{Image: i.Measured, Scale: scale, Caption: fmt.Sprintf("PCC %.3f", i.PCCSimulation)}
}

// boost is the round factor that brings a dim image up to a scale, or 1 for an image that needs none.
func (i *Image) boost(highest float64) float64 {
	if own := peak(*i); own > 0 && highest/own >= leastBoost {
		return figure.RoundDown(highest / own)
	}
	return 1
}

func times(factor float64, image *mat.Dense) *mat.Dense {
	scaled := new(mat.Dense)
	scaled.Scale(factor, image)
	return scaled
}

// comparisonFigure is for a paper: a column for each object, both directions on one colour scale. Only its first block has the title.
func (r *Result) comparisonFigure(title string) (blocks figure.Column) {
	scale := r.intensityScale()
	for _, columns := range r.blocks() {
		block := figure.Panels{Title: title, Extent: columns[0].either().extent, Rows: []string{"Object"}, Cells: make([][]figure.Panel, 1)}
		for _, c := range columns {
			block.Columns, block.Cells[0] = append(block.Columns, r.label(c)), append(block.Cells[0], c.either().objectPanel())
		}
		for _, direction := range directions {
			if !slices.ContainsFunc(columns, func(c column) bool { return c[direction] != nil }) {
				continue
			}
			simulated, measured := make([]figure.Panel, len(columns)), make([]figure.Panel, len(columns))
			for i, c := range columns {
				if image := c[direction]; image != nil {
					simulated[i], measured[i] = figure.Panel{Image: image.Simulated, Scale: scale}, image.measuredPanel(scale)
				}
			}
			block.Rows = append(block.Rows, "Simulated\n"+string(direction), "Measured\n"+string(direction))
			block.Cells = append(block.Cells, simulated, measured)
		}
		blocks, title = append(blocks, block), ""
	}
	return blocks
}

// imageCards has a card for each object, all on one colour scale. A dim image is followed by a brightened copy.
func (r *Result) imageCards() (cards []figure.Figure) {
	scale := r.intensityScale()
	for _, c := range r.columns() {
		card := figure.Panels{Title: r.label(c), Extent: c.either().extent, Side: cardPanel, Columns: []string{"Object", "Simulated", "Measured"}}
		for _, direction := range directions {
			image := c[direction]
			if image == nil {
				continue
			}
			card.Rows = append(card.Rows, string(direction))
			card.Cells = append(card.Cells, []figure.Panel{image.objectPanel(), {Image: image.Simulated, Scale: scale}, image.measuredPanel(scale)})
			if boost := image.boost(scale.Max); boost > 1 {
				card.Rows = append(card.Rows, fmt.Sprintf("%s\n× %g", direction, boost))
				card.Cells = append(card.Cells, []figure.Panel{
					{}, {Image: times(boost, image.Simulated), Scale: scale}, {Image: times(boost, image.Measured), Scale: scale},
				})
			}
		}
		cards = append(cards, card)
	}
	return cards
}

// residualCards brightens each residual as imageCards does its image.
func (r *Result) residualCards() (cards []figure.Figure) {
	highest := peak(r.Images...)
	scale := &figure.Scale{Label: "Difference", Palette: figure.Diverging}
	for _, c := range r.columns() {
		card := figure.Panels{Title: r.label(c), Extent: c.either().extent, Side: cardPanel, Cells: make([][]figure.Panel, 1)}
		for _, direction := range directions {
			image := c[direction]
			if image == nil {
				continue
			}
			residual, name, boost := new(mat.Dense), string(direction), image.boost(highest)
			if residual.Sub(image.Measured, image.Simulated); boost > 1 {
				name += fmt.Sprintf(" × %g", boost)
			}
			card.Columns, card.Cells[0] = append(card.Columns, name), append(card.Cells[0], figure.Panel{Image: times(boost, residual), Scale: scale})
		}
		cards = append(cards, card)
	}
	return cards
}

// envelopeCard shows the statistic that decides the verdict, among those of correctly built stacks.
func (r *Result) envelopeCard() figure.Figure {
	shares := floats.Span(make([]float64, len(r.distances)), 100/float64(len(r.distances)), 100)
	return figure.Chart{XLabel: "Distance", YLabel: "Stacks within it (%)", LogX: true, Width: cardWidth, Height: 180, Series: []figure.Series{
		{Name: "correctly built stacks", X: r.distances, Y: shares},
		{Name: "these scans", X: []float64{r.Distance, r.Distance}, Y: []float64{0, 100}},
		{Name: "limit", X: []float64{1, 1}, Y: []float64{0, 100}, Style: figure.Dashed}}}
}
