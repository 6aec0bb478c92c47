package thzlab

import (
	"cmp"
	"errors"
	"math"
	"strings"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

const (
	usualStepMM = 1
	// bareWidthMM is the width of a scan without a model: the field of view of the paper's bench.
	bareWidthMM = 36
)

func planFor(request ScanRequest, model *design.Model) (plan scan.Plan, err error) {
	mode := scan.Mode(strings.ToLower(request.Mode))
	plan = scan.Plan{Mode: cmp.Or(mode, scan.Step), OneWay: request.OneWay}
	stepMM := cmp.Or(request.StepMM, usualStepMM)
	sized, moved := request.WidthMM != 0 || request.HeightMM != 0, request.Centre != instruments.Point{}
	detectors := model != nil && model.Design.Task == design.TaskClassifier && !sized
	switch {
	case len(request.Patches) > 0 && (sized || moved):
		err = errors.New("patches have their own places and sizes; leave out the centre, width and height")
	case len(request.Patches) > 0:
		plan.Patches = request.Patches
	case detectors && moved:
		err = errors.New("a classifier's scan covers its detectors, so it has no centre to move; leave out x and y, or give a width to scan a raster")
	case detectors:
		plan.Patches, err = detectorPatches(model.Design, stepMM)
	default:
		widthMM := cmp.Or(request.WidthMM, fieldMM(model))
		plan.Patches = make([]scan.Grid, 1)
		plan.Patches[0], err = scan.Centred(request.Centre, widthMM, cmp.Or(request.HeightMM, widthMM), stepMM)
	}
	return plan, err
}

func fieldMM(model *design.Model) float64 {
	if model == nil {
		return bareWidthMM
	}
	return model.Design.Output.SideMM()
}

// detectorPatches tiles each of a classifier's detectors with cells of at most one step, and reads each cell at its centre.
func detectorPatches(d design.Design, stepMM float64) (patches []scan.Grid, err error) {
	stepMM = d.Detectors.SizeMM / math.Ceil(d.Detectors.SizeMM/stepMM)
	spanMM := d.Detectors.SizeMM - stepMM
	for _, centre := range d.DetectorCentres() {
		patch, err := scan.Centred(instruments.Point{XMM: centre.XMM, YMM: centre.YMM}, spanMM, spanMM, stepMM)
		if err != nil {
			return nil, err
		}
		patches = append(patches, patch)
	}
	return patches, nil
}
