package design

import (
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/safefile"
)

// What the values of imported layers can be.
const (
	AsThicknessMM = "thickness-mm"
	AsPhaseRad    = "phase-rad"
)

// Import makes a model from layers made elsewhere: .npy, .npz or CSV files, each with one layer or several, from A to B.
// A phase is wrapped to one wave and added to the design's base thickness.
func Import(d Design, paths []string, as string) (*Model, error) {
	var c checker
	if c.oneOf("the layers' unit", as, AsThicknessMM, AsPhaseRad); c.err != nil {
		return nil, c.err
	}
	m := &Model{Design: d, Provenance: Provenance{Source: "imported"}}
	for _, path := range paths {
		data, err := safefile.Read(path)
		if err != nil {
			return nil, err
		}
		layers, _, err := decodePlanes(path, data, strings.ReplaceAll(as, "-", "_"))
		if err != nil {
			return nil, err
		}
		m.ThicknessMM = append(m.ThicknessMM, layers...)
	}
	if as == AsPhaseRad {
		for _, layer := range m.ThicknessMM {
			layer.Apply(func(_, _ int, phase float64) float64 {
				turns := phase / (2 * math.Pi)
				return d.Layers.BaseMM + (turns-math.Floor(turns))*d.WaveMM()
			}, layer)
		}
	}
	if err := m.Check(); err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(paths, ", "), err)
	}
	return m, m.checkUnit()
}

// checkUnit catches phases or micrometres that were declared as thickness in mm.
func (m *Model) checkUnit() error {
	l := m.Design.Layers
	for i, layer := range m.ThicknessMM {
		if thickest := mat.Max(layer); thickest > 2*(l.BaseMM+max(l.ReliefMM, m.Design.WaveMM())) {
			return fmt.Errorf("layer %d is up to %.4g mm thick, but the design's base_mm + relief_mm is %.4g; check the unit and --as, or raise relief_mm",
				i+1, thickest, l.BaseMM+l.ReliefMM)
		}
	}
	return nil
}
