package train

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
)

// The most that a recipe gives to layers that are trained already.
const (
	goingOnSamples = 4800
	goingOnBatch   = 16
	goingOnRate    = 0.3
)

// From returns the options that go on from a model's layers, through the same optics and by a short form of its recipe. The caller adds the data.
func From(m *design.Model) Options {
	o := Options{Design: m.Design, Start: m.ThicknessMM, Probe: m.Provenance.Probe}
	if m.Provenance.Illumination != nil {
		o.Illumination = *m.Provenance.Illumination
	}
	recipe := &o.Design.Training
	recipe.Samples, recipe.Batch, recipe.Rate = min(recipe.Samples, goingOnSamples), min(recipe.Batch, goingOnBatch), min(recipe.Rate, goingOnRate)
	return o
}

func (o Options) checkStart() error {
	if o.Start == nil {
		if o.OnlyLayers != nil {
			return errors.New("only some layers can be trained in a model, which has the others, and not in a design")
		}
		return nil
	}
	for _, layer := range o.OnlyLayers {
		if layer < 1 || layer > o.Design.Layers.Count {
			return fmt.Errorf("there is no layer %d; the model has layers 1 to %d", layer, o.Design.Layers.Count)
		}
	}
	for i, layer := range o.Start {
		if !o.trains(i) && !mat.EqualApprox(layer, o.Design.Printer.Round(layer), 1e-6) {
			return fmt.Errorf("layer %d is to stay as it is, but its heights are no multiples of printer.layer_height_mm", i+1)
		}
	}
	return (&design.Model{Design: o.Design, ThicknessMM: o.Start}).Check()
}

// trains reports whether a layer, counted from 0, changes.
func (o *Options) trains(layer int) bool {
	return len(o.OnlyLayers) == 0 || slices.Contains(o.OnlyLayers, layer+1)
}

// drawErrors gives the next group its assembly. A stack that stands already keeps its errors, and only its new parts are put in again.
func (w *worker) drawErrors() {
	d, e := &w.Design, w.errors
	if d.AsBuilt == nil {
		e.Draw(*d, d.Vaccination, w.rng)
		return
	}
	within := func(limit float64) float64 { return limit * (2*w.rng.Float64() - 1) }
	clear(e.GapErrorMM)
	for i := range e.ShiftXMM {
		if refit := d.AsBuilt.Refit; w.trains(i) {
			e.ShiftXMM[i], e.ShiftYMM[i] = within(refit.LateralMM), within(refit.LateralMM)
			along := min(max(within(refit.AxialMM), -d.GapsMM[i]-e.GapErrorMM[i]), d.GapsMM[i+1])
			e.GapErrorMM[i], e.GapErrorMM[i+1] = max(e.GapErrorMM[i]+along, -d.GapsMM[i]), -along
		}
	}
}
