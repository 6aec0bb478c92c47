package design

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Printer describes the machine that makes the parts. Each value that is zero is unknown, and changes nothing.
type Printer struct {
	// LayerHeightMM is the step in which it builds. A model's heights are whole multiples of it.
	LayerHeightMM float64   `toml:"layer_height_mm,omitzero"`
	BedMM         []float64 `toml:"bed_mm,omitempty"`      // its two sides
	RoughnessMM   float64   `toml:"roughness_mm,omitzero"` // rms error of each feature's height, besides the steps
}

// Fits reports whether a part lies on the bed, one way or the other.
func (p Printer) Fits(widthMM, lengthMM float64) bool {
	return len(p.BedMM) == 0 || min(widthMM, lengthMM) <= slices.Min(p.BedMM) && max(widthMM, lengthMM) <= slices.Max(p.BedMM)
}

// Round returns a copy of some heights, as the printer builds them.
func (p Printer) Round(heightsMM *mat.Dense) *mat.Dense {
	rounded := mat.DenseCopyOf(heightsMM)
	if step := p.LayerHeightMM; step > 0 {
		rounded.Apply(func(_, _ int, mm float64) float64 { return step * math.Round(mm/step) }, rounded)
	}
	return rounded
}

// PrintableRelief is the lowest and the highest of the printer's heights within the relief. The printer must have a layer height.
func (d Design) PrintableRelief() (lowMM, highMM float64) {
	const slack = 1e-6 // of a step, so that a relief may end exactly on one
	step, l := d.Printer.LayerHeightMM, d.Layers
	return step * math.Ceil(l.BaseMM/step-slack), step * math.Floor((l.BaseMM+l.ReliefMM)/step+slack)
}

func (d Design) checkPrinter(c *checker) {
	p, l := d.Printer, d.Layers
	c.between("printer.roughness_mm", p.RoughnessMM, 0, l.ReliefMM/4)
	c.require(len(p.BedMM) == 0 || len(p.BedMM) == 2, "printer.bed_mm has %d values; give the bed's two sides", len(p.BedMM))
	for _, side := range p.BedMM {
		c.between("a value of printer.bed_mm", side, 1e-3, 1e5)
	}
	c.require(p.Fits(l.SideMM(), l.SideMM()), "the layers are %g mm wide, and do not fit printer.bed_mm; use fewer features", l.SideMM())
	if p.LayerHeightMM != 0 {
		c.between("printer.layer_height_mm", p.LayerHeightMM, l.ReliefMM/1e5, l.ReliefMM)
		c.require(l.Bits == 0, "layers.bits and printer.layer_height_mm both set the heights; make one of them 0")
		low, high := d.PrintableRelief()
		c.require(high > low, "the relief holds fewer than two multiples of printer.layer_height_mm; use finer steps or a taller relief")
	}
}
