package design

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// AsBuilt marks a design that describes one real stack. The design's gaps, index and extinction are then the fitted ones,
// and its layers stand off the axis. Copies of a design share it, so replace it rather than change it.
type AsBuilt struct {
	ShiftXMM []float64 `toml:"shift_x_mm"`
	ShiftYMM []float64 `toml:"shift_y_mm"`
	// Refit is how exactly a reprinted layer takes the old one's place. Training draws these errors instead of the vaccination's.
	Refit Vaccination `toml:"refit"`
	// What the parts were made to.
	DrawnGapsMM     []float64 `toml:"drawn_gaps_mm"`
	DrawnIndex      float64   `toml:"drawn_index"`
	DrawnExtinction float64   `toml:"drawn_extinction"`
}

// Careful is the range of assembly errors that careful hands achieve: 0.1 mm sideways and 0.25 mm along the axis at 400 GHz.
func (d Design) Careful() Vaccination {
	return Vaccination{LateralMM: d.WavelengthMM * 2 / 15, AxialMM: d.WavelengthMM / 3}
}

// Built returns the design of a stack that departs from this one by some errors, in lists of the design's lengths, and is of some material.
func (d Design) Built(errors Misalignment, index, extinction float64) Design {
	zeros := Aligned(d)
	b := AsBuilt{zeros.ShiftXMM, zeros.ShiftYMM, d.Careful(), d.GapsMM, d.Layers.Index, d.Layers.Extinction}
	if d.AsBuilt != nil {
		b = *d.AsBuilt
	}
	sum := func(a, b []float64) []float64 { return floats.AddTo(make([]float64, len(a)), a, b) }
	b.ShiftXMM, b.ShiftYMM = sum(b.ShiftXMM, errors.ShiftXMM), sum(b.ShiftYMM, errors.ShiftYMM)
	d.AsBuilt, d.GapsMM, d.Layers.Index, d.Layers.Extinction = &b, sum(d.GapsMM, errors.GapErrorMM), index, extinction
	return d
}

// Drawn is the design that the parts were made to, without what diagnoses have found since.
func (d Design) Drawn() Design {
	if b := d.AsBuilt; b != nil {
		d.AsBuilt, d.GapsMM, d.Layers.Index, d.Layers.Extinction = nil, b.DrawnGapsMM, b.DrawnIndex, b.DrawnExtinction
	}
	return d
}

// Without is the design with a layer, counted from 0, taken out. That joins the gaps on either side of it.
func (d Design) Without(layer int) Design {
	drop := func(list []float64) []float64 { return slices.Concat(list[:layer], list[layer+1:]) }
	join := func(gaps []float64) []float64 {
		return slices.Concat(gaps[:layer], []float64{gaps[layer] + gaps[layer+1]}, gaps[layer+2:])
	}
	d.Layers.Count--
	d.GapsMM = join(d.GapsMM)
	if d.AsBuilt != nil {
		b := *d.AsBuilt
		b.ShiftXMM, b.ShiftYMM, b.DrawnGapsMM = drop(b.ShiftXMM), drop(b.ShiftYMM), join(b.DrawnGapsMM)
		d.AsBuilt = &b
	}
	return d
}

// centre is where a layer stands under some further errors.
func (d *Design) centre(layer int, errors Misalignment) Point {
	p := Point{errors.ShiftXMM[layer], errors.ShiftYMM[layer]}
	if b := d.AsBuilt; b != nil {
		p.XMM, p.YMM = p.XMM+b.ShiftXMM[layer], p.YMM+b.ShiftYMM[layer]
	}
	return p
}

func (d Design) checkAsBuilt(c *checker) {
	b, n := d.AsBuilt, d.Layers.Count
	if b == nil {
		return
	}
	c.require(len(b.ShiftXMM) == n && len(b.ShiftYMM) == n && len(b.DrawnGapsMM) == n+1,
		"as_built needs %d values in shift_x_mm and in shift_y_mm, and %d in drawn_gaps_mm", n, n+1)
	for _, mm := range slices.Concat(b.ShiftXMM, b.ShiftYMM) {
		c.between("a shift in as_built", mm, -d.maxShiftMM(), d.maxShiftMM())
	}
	c.between("as_built.refit.lateral_mm", b.Refit.LateralMM, 0, d.maxShiftMM())
	c.between("as_built.refit.axial_mm", b.Refit.AxialMM, 0, 1e4*d.WavelengthMM)
	for _, gap := range b.DrawnGapsMM {
		c.between("a value of as_built.drawn_gaps_mm", gap, 0, 1e7*d.WavelengthMM)
	}
	c.between("as_built.drawn_index", b.DrawnIndex, 1.001, 20)
	c.between("as_built.drawn_extinction", b.DrawnExtinction, 0, 10)
}
