package thzlab

import (
	"cmp"
	"math"
	"strings"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

func planFor(request ScanRequest, model *design.Model) (scan.Plan, error) {
	plan := scan.Plan{Mode: scan.Mode(strings.ToLower(cmp.Or(request.Mode, string(scan.Step)))), OneWay: request.OneWay, Patches: request.Patches}
	if len(plan.Patches) > 0 {
		return plan, nil
	}
	if model != nil && model.Design.Task == design.TaskClassifier && request.WidthMM == 0 && request.HeightMM == 0 {
		var err error
		plan.Patches, err = detectorPatches(model.Design, cmp.Or(request.StepMM, 1))
		return plan, err
	}
	widthMM := 36.0 // without a model, the field of view of the paper's bench
	if model != nil {
		widthMM = model.Design.Output.SideMM()
	}
	widthMM = cmp.Or(request.WidthMM, widthMM)
	grid, err := scan.Centred(request.Centre, widthMM, cmp.Or(request.HeightMM, widthMM), cmp.Or(request.StepMM, 1))
	plan.Patches = []scan.Grid{grid}
	return plan, err
}

// detectorPatches tiles each of a classifier's detectors with cells of at most one step, and reads each cell at its centre.
func detectorPatches(d design.Design, stepMM float64) (patches []scan.Grid, err error) {
	stepMM = d.Detectors.SizeMM / math.Ceil(d.Detectors.SizeMM/stepMM)
	for _, centre := range d.DetectorCentres() {
		patch, err := scan.Centred(instruments.Point{XMM: centre.XMM, YMM: centre.YMM}, d.Detectors.SizeMM-stepMM, d.Detectors.SizeMM-stepMM, stepMM)
		if err != nil {
			return nil, err
		}
		patches = append(patches, patch)
	}
	return patches, nil
}
