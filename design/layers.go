package design

import (
	"cmp"
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/wave"
)

// A LayerModel is a way to compute how light crosses a layer.
type LayerModel string

// The layer models, from the cheapest to the most exact.
const (
	// Thin takes a layer for a screen without height, as the papers do.
	Thin LayerModel = "thin"
	// Solid cuts a layer into slices, between which the light spreads.
	Solid LayerModel = "solid"
	// FullWave solves Maxwell's equations. It takes seconds for each image and has no gradients,
	// so it serves Simulate and a Survey, but not a Simulator or a design file.
	FullWave LayerModel = "full-wave"
)

// The axes along which the beam's electric field may lie.
const (
	AlongX = "x"
	AlongY = "y"
)

// As returns the same layers under another layer model, or under their own for "". The copy shares their heights.
func (m *Model) As(layers LayerModel) (*Model, error) {
	other := *m
	other.Design.Layers.Model = cmp.Or(layers, m.Design.Layers.Model)
	return &other, other.Design.Check()
}

// SolidResolution gives the least number of cells in a feature's width, and the slices in the relief, with which solid layers are simulated.
func (d Design) SolidResolution() (cells, slices int) {
	return d.part(d.WavelengthMM).SolidResolution()
}

// part describes the design's layers to the engine, at a wavelength.
func (d Design) part(wavelengthMM float64) wave.Part {
	l := d.Layers
	return wave.Part{
		Features: d.featurePixels(), Wavelength: wavelengthMM, Pitch: d.SamplingMM, Index: complex(l.Index, l.Extinction),
		Base: l.BaseMM, Top: l.BaseMM + l.ReliefMM, Cells: l.Cells, Slices: l.Slices, AlongY: d.Polarization == AlongY,
	}
}

// A layer is one of a Simulator's, with the engine's model of it.
type layer struct {
	wave.Layer
	heightsMM  []float32
	turnedOver bool
	stale      bool // the engine's model no longer follows from the heights and the setup
	// leadMM is how far towards B from the layer's mean height the engine's fields enter and leave it.
	leadMM float64
}

// newLayers copies a model's heights. It also returns the range in which they are sliced: the design's, or their own if they stray far from it.
func newLayers(m *Model) (layers []layer, baseMM, topMM float64) {
	l := m.Design.Layers
	baseMM, topMM = math.Inf(1), 0
	for i, thickness := range m.ThicknessMM {
		made := layer{Layer: new(wave.Solid), heightsMM: make([]float32, l.Features*l.Features), turnedOver: m.IsTurnedOver(i), stale: true}
		if l.Model == Thin {
			made.Layer = new(wave.Thin)
		}
		narrow(made.heightsMM, thickness, 1)
		layers = append(layers, made)
		baseMM, topMM = min(baseMM, mat.Min(thickness)), max(topMM, mat.Max(thickness))
	}
	// Heights that rounding or roughness has taken a little outside the relief do not change the slices.
	if slack := 0.15 * l.ReliefMM; baseMM >= l.BaseMM-slack && topMM <= l.BaseMM+l.ReliefMM+slack {
		return layers, l.BaseMM, l.BaseMM + l.ReliefMM
	}
	return layers, baseMM, topMM
}

// partOf describes one layer to the engine, in the current setup.
func (s *Simulator) partOf(l *layer) wave.Part {
	p := s.design.part(s.setup.WavelengthMM)
	p.Base, p.Top, p.TurnedOver = s.baseMM, s.topMM, l.turnedOver
	if s.design.Layers.Model == FullWave || cmplx.Abs(s.material()-p.Index) > mostChange {
		p.Index = s.material()
	}
	return p
}

// material is the setup's index, with the extinction as its imaginary part.
func (s *Simulator) material() complex128 { return complex(s.setup.Index, s.setup.Extinction) }

// mostChange is the largest change of material that leaves a solid layer's tables as they are for the design's own.
// A fit stays within it, and so has a smooth model with exact gradients.
const mostChange = 0.25

// shape brings the engine's layers up to date.
func (s *Simulator) shape() {
	for i := range s.layers {
		if l := &s.layers[i]; l.stale {
			part := s.partOf(l)
			l.Shape(part, l.heightsMM, s.material()-part.Index)
			l.stale = false
		}
	}
}

// place finds the layer's lead, since gaps run between the planes of mean height.
func (s *Simulator) place(l *layer) {
	if s.design.Layers.Model == Thin {
		return
	}
	sum := 0.0
	for _, mm := range l.heightsMM {
		sum += float64(mm)
	}
	if l.leadMM = (s.baseMM+s.topMM)/2 - sum/float64(len(l.heightsMM)); l.turnedOver {
		l.leadMM = -l.leadMM
	}
}

// layerBytes estimates the memory of one layer in training: a screen, a field and a gradient for each slice, and the tables.
func (d Design) layerBytes() float64 {
	side, sheets := d.Layers.SideMM()/d.SamplingMM, 3.0
	if d.Layers.Model != Thin {
		const margin, tables = 1.2, 5
		cells, slices := d.SolidResolution()
		side, sheets = margin*float64(cells*d.Layers.Features), sheets*float64(slices+1)+math.Ceil(tables/float64(d.Layers.Count))
	}
	return bytesPerSample * side * side * sheets
}
