package design

import (
	"image"
	"math"
)

// The ways in which a classifier's signals stand for classes.
const (
	// LayoutSets has one signal per class for each object; the largest signals win. With two objects it is the paper's D-1.
	LayoutSets = "sets"
	// LayoutIndicator has one signal per class, and a pair of detectors that says whether two objects are of one class: D-2.
	LayoutIndicator = "indicator"
)

// Detectors describes a classifier's square single-pixel detectors. In order they are: one for each signal; if
// Differential, a negative one for each signal; and for LayoutIndicator the positive and negative indicator.
type Detectors struct {
	Layout       string  `toml:"layout"`
	Classes      int     `toml:"classes"`
	Differential bool    `toml:"differential"`
	SizeMM       float64 `toml:"size_mm"`
	// Without CentresMM, a list of [x, y], detectors fill a centred grid of PitchMM.
	PitchMM   float64      `toml:"pitch_mm,omitempty"`
	CentresMM [][2]float64 `toml:"centres_mm,omitempty"`
}

// Signals is the number of class scores.
func (d Design) Signals() int {
	if d.Detectors.Layout == LayoutIndicator {
		return d.Detectors.Classes
	}
	return d.Detectors.Classes * d.Input.Objects
}

func (d Design) detectorCount() int {
	count := d.Signals()
	if d.Detectors.Differential {
		count *= 2
	}
	if d.Detectors.Layout == LayoutIndicator {
		count += 2
	}
	return count
}

// DetectorPixels gives each detector's place on the output grid, to the nearest pixel.
func (d Design) DetectorPixels() []image.Rectangle {
	size := int(math.Round(d.Detectors.SizeMM / d.Output.PixelMM))
	corner := func(centreMM float64) int {
		return int(math.Floor(centreMM/d.Output.PixelMM + float64(d.Output.Pixels-size)/2 + 0.5 + 1e-6))
	}
	centres := d.Detectors.CentresMM
	if centres == nil {
		centres = gridCentres(d.detectorCount(), d.Detectors.PitchMM, d.Detectors.SizeMM)
	}
	places := make([]image.Rectangle, len(centres))
	for i, centre := range centres {
		x, y := corner(centre[0]), corner(centre[1])
		places[i] = image.Rect(x, y, x+size, y+size)
	}
	return places
}

// DetectorCentres gives the centres of DetectorPixels.
func (d Design) DetectorCentres() (centres []Point) {
	mm := func(low, high int) float64 { return float64(low+high-d.Output.Pixels) / 2 * d.Output.PixelMM }
	for _, place := range d.DetectorPixels() {
		centres = append(centres, Point{mm(place.Min.X, place.Max.X), mm(place.Min.Y, place.Max.Y)})
	}
	return centres
}

// gridCentres fills a near-square grid row by row, and centres each row.
func gridCentres(count int, pitchMM, sizeMM float64) [][2]float64 {
	if pitchMM == 0 {
		pitchMM = 1.5 * sizeMM
	}
	columns := int(math.Ceil(math.Sqrt(float64(count))))
	rows := (count + columns - 1) / columns
	centres := make([][2]float64, count)
	for i := range centres {
		inRow := min(columns, count-i/columns*columns)
		centres[i] = [2]float64{(float64(i%columns) - float64(inRow-1)/2) * pitchMM, (float64(i/columns) - float64(rows-1)/2) * pitchMM}
	}
	return centres
}

func (d Design) checkDetectors(c *checker) {
	t := d.Detectors
	if d.Task != TaskClassifier {
		c.require(t.Classes == 0 && t.SizeMM == 0, "[detectors] belongs to a classifier; remove it or set task = %q", TaskClassifier)
		return
	}
	c.oneOf("detectors.layout", t.Layout, LayoutSets, LayoutIndicator)
	c.between("detectors.classes", float64(t.Classes), 2, 256)
	c.between("detectors.size_mm", t.SizeMM, d.Output.PixelMM, d.Output.SideMM())
	c.between("detectors.pitch_mm", t.PitchMM, 0, d.Output.SideMM())
	c.multiple("detectors.size_mm", t.SizeMM, "output.pixel_mm", d.Output.PixelMM)
	c.require(t.Layout != LayoutIndicator || d.Input.Objects == 2, "the %q layout is for input.objects = 2", LayoutIndicator)
	c.require(t.CentresMM == nil || len(t.CentresMM) == d.detectorCount(),
		"detectors.centres_mm lists %d detectors; this layout has %d", len(t.CentresMM), d.detectorCount())
	if c.err != nil {
		return
	}
	places := d.DetectorPixels()
	for i, place := range places {
		c.require(place.In(image.Rect(0, 0, d.Output.Pixels, d.Output.Pixels)) && !place.Empty(),
			"detector %d lies outside the output's field of view; move it or enlarge [output]", i)
		for j, other := range places[:i] {
			if place.Overlaps(other) {
				c.require(false, "detectors %d and %d overlap; move them apart", j, i)
			}
		}
	}
}
