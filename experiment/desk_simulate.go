package experiment

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

// objectOrScan is the name of an object, or a scan that stands for its own object and raster.
type objectOrScan struct {
	object string
	scan   scanRef
}

func (objectOrScan) Describe() string { return "the name of an object, or a scan" }

func (o *objectOrScan) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &o.object) == nil {
		return nil
	}
	return json.Unmarshal(data, &o.scan)
}

func (o objectOrScan) MarshalJSON() ([]byte, error) {
	if o.scan != 0 {
		return json.Marshal(o.scan)
	}
	return json.Marshal(o.object)
}

type simulateArgs struct {
	Object    objectOrScan `json:"object"`
	Direction string       `json:"direction,omitzero"`
	Model     string       `json:"model,omitzero"`
	StepMM    *float64     `json:"step_mm,omitzero"`
	WidthMM   float64      `json:"width_mm,omitzero"`
	HeightMM  float64      `json:"height_mm,omitzero"`
	XMM       float64      `json:"x_mm,omitzero"`
	YMM       float64      `json:"y_mm,omitzero"`
	ZMM       *float64     `json:"z_mm,omitzero"`
	Layers    string       `json:"layers,omitzero"`
}

// simulate gives what pixels would give for a flawless stack and a detector without noise.
func (d *desk) simulate(ctx context.Context, a simulateArgs) (v pixelsValue, err error) {
	if err := checkPaths(a.Object.object, a.Model); err != nil {
		return v, err
	}
	describe := d.asPlanned
	if a.Object.scan != 0 {
		describe = d.asScanned
	}
	parts, plan, err := describe(a)
	switch {
	case err != nil:
		return v, err
	case parts.Object == nil:
		return v, errors.New(`there is no stack to simulate in the open beam; the object "none" is the bare beam through a stack`)
	case len(plan.Patches) > 1:
		return v, errors.New("a classifier's scan is of separate detectors; give a width, to simulate one picture")
	}
	parts.ZMM, parts.Layers = valueOr(a.ZMM, parts.ZMM), cmp.Or(design.LayerModel(a.Layers), parts.Layers)
	if err := cmp.Or(instruments.CheckZ(parts.ZMM), d.checkRoom(plan.Points())); err != nil {
		return v, err
	}
	p := picture{stepMM: plan.Patches[0].StepMM}
	p.XMM, p.YMM = plan.Patches[0].Axes()
	if p.Raster, err = simulated(ctx, parts, p.Raster); err != nil {
		return v, err
	}
	return p.pixels(), nil
}

// simulated is a raster with the simulation as its power.
func simulated(ctx context.Context, parts runs.Parts, r calibrate.Raster) (calibrate.Raster, error) {
	patches, err := parts.Simulate(ctx, r)
	if err != nil {
		return r, err
	}
	if r.Power = patches[0]; floats.HasNaN(metric.Pixels(r.Power)) {
		return r, errors.New("the raster reaches too far from the axis to be simulated; make it narrower")
	}
	return r, nil
}

func (d *desk) asScanned(a simulateArgs) (parts runs.Parts, plan scan.Plan, err error) {
	if a != (simulateArgs{Object: a.Object, Model: a.Model, ZMM: a.ZMM, Layers: a.Layers}) {
		return parts, plan, fmt.Errorf("scan %d has its own direction and raster; give only model, z_mm or layers with it", a.Object.scan)
	}
	folder, err := d.openRaster(a.Object.scan)
	var model *design.Model
	if err == nil && a.Model != "" {
		model, err = design.LoadModel(d.path(a.Model))
	}
	if err != nil {
		return parts, plan, err
	}
	parts, err = runs.LoadParts(folder, model)
	return parts, folder.Header.Plan, err
}

// asPlanned describes the scan that the same arguments would take, at the source's present frequency.
func (d *desk) asPlanned(a simulateArgs) (parts runs.Parts, plan scan.Plan, err error) {
	request, err := d.request(scanArgs{Object: a.Object.object, Direction: a.Direction, Model: a.Model,
		StepMM: a.StepMM, WidthMM: a.WidthMM, HeightMM: a.HeightMM, XMM: a.XMM, YMM: a.YMM})
	if err != nil {
		return parts, plan, err
	}
	config, err := ownBench(d.dir, d.header)
	if err != nil {
		return parts, plan, err
	}
	if parts, plan, err = config.Preview(request); err == nil && parts.Model != nil {
		parts.WavelengthMM = parts.Model.Design.WavelengthAt(d.state.FrequencyGHz)
	}
	return parts, plan, err
}
