package design

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"
)

// The usual units of imported layers. LayerUnits lists all.
const (
	AsThicknessMM = "thickness-mm"
	AsPhaseRad    = "phase-rad"
)

const asRelief = "relief"

// A layerUnit is a length, a phase, or else the design's relief.
type layerUnit struct {
	mm    float64 // in one unit of thickness
	waves float64 // in one unit of phase
}

var layerUnits = map[string]layerUnit{
	AsThicknessMM: {mm: 1}, "thickness-um": {mm: 1e-3}, "thickness-m": {mm: 1e3},
	AsPhaseRad: {waves: 1 / (2 * math.Pi)}, "phase-deg": {waves: 1.0 / 360}, "phase-waves": {waves: 1}, "phase-levels": {waves: 1.0 / 255},
	asRelief: {},
}

// LayerUnits lists what the values of imported layers can be. In "phase-levels" 255 is one wave, and "relief" runs from 0 at the
// design's base to 1 at the top of its relief. In a picture, white is one wave for any phase, or the top of the relief.
func LayerUnits() []string { return slices.Sorted(maps.Keys(layerUnits)) }

// Import makes a model from layers made elsewhere, with no other options than ImportOptions.Files and As.
func Import(d Design, files []string, as string) (*Model, error) {
	m, _, err := ImportOptions{Files: files, As: as}.model(d)
	return m, err
}

func (o ImportOptions) model(d Design) (m *Model, sources []string, err error) {
	var c checker
	if c.oneOf("Options.As", o.As, LayerUnits()...); c.err != nil {
		return nil, nil, c.err
	}
	layers, err := o.readLayers(d.Layers)
	if err != nil {
		return nil, nil, err
	}
	m = &Model{Design: d, Provenance: Provenance{Source: "imported"}}
	var plain []*mat.Dense // the layers whose unit only the user knows
	for _, layer := range layers {
		thickness, err := o.thickness(layer, d)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", layer.source, err)
		}
		m.ThicknessMM, sources = append(m.ThicknessMM, thickness), append(sources, layer.source)
		if !layer.picture && layer.imag == nil {
			plain = append(plain, layer.values)
		}
	}
	if err = m.Check(); err == nil && !o.Unchecked && plain != nil {
		err = o.checkUnit(spreadOf(plain), d)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", strings.Join(o.Files, ", "), err)
	}
	return m, sources, nil
}

// thickness converts a layer to mm. A phase is a delay, which is wrapped to one wave and set on the design's base.
func (o ImportOptions) thickness(layer sourceLayer, d Design) (*mat.Dense, error) {
	unit, l := layerUnits[o.As], d.Layers
	onBase := func(waves float64) float64 {
		const rounding = 1e-6 // a full wave, even as a float32, stays at the top
		if waves < 0 || waves > 1+rounding {
			waves -= math.Floor(waves)
		}
		return l.BaseMM + waves*d.WaveMM()
	}
	var convert func(y, x int, value float64) float64
	switch {
	case layer.imag != nil && unit.waves == 0:
		return nil, errors.New("the values are complex, so they are a transmission; use Options.As=phase-rad")
	case layer.imag != nil:
		if err := checkMagnitudes(layer, d); err != nil && !o.Unchecked {
			return nil, err
		}
		convert = func(y, x int, re float64) float64 { return onBase(math.Atan2(layer.imag.At(y, x), re) / (2 * math.Pi)) }
	case layer.picture && unit.mm != 0:
		return nil, errors.New("a picture holds no lengths; use Options.As=phase-rad if white is one wave, or Options.As=relief if it is the top of the relief")
	case layer.picture && unit.waves != 0:
		convert = func(_, _ int, level float64) float64 { return onBase(level) }
	case unit.waves != 0:
		convert = func(_, _ int, phase float64) float64 { return onBase(phase * unit.waves) }
	case unit.mm != 0:
		convert = func(_, _ int, length float64) float64 { return length * unit.mm }
	default:
		convert = func(_, _ int, share float64) float64 { return l.BaseMM + share*l.ReliefMM }
	}
	var thickness mat.Dense
	thickness.Apply(convert, layer.values)
	return &thickness, nil
}
