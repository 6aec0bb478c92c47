package experiment

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/scan"
)

type measureArgs struct {
	Scan scanRef `json:"scan"`
}

type measureValue struct {
	Power    float64 `json:"power_mm2"` // integrated over the raster
	Peak     float64 `json:"peak"`
	XMM      float64 `json:"x_mm"`
	YMM      float64 `json:"y_mm"`
	WidthXMM float64 `json:"width_x_mm"`
	WidthYMM float64 `json:"width_y_mm"`
	AtFloor  bool    `json:"at_floor"`

	AxisXMM  []float64 `json:"axis_x_mm"`
	AxisYMM  []float64 `json:"axis_y_mm"`
	ProfileX []float64 `json:"profile_x"` // the mean of each column
	ProfileY []float64 `json:"profile_y"`
}

// measure sums a scan up by its moments. The widths are four standard deviations, which is the 1/e² diameter of a Gaussian beam.
func (d *desk) measure(_ context.Context, a measureArgs) (v measureValue, err error) {
	number, err := d.current(a.Scan)
	if err != nil {
		return v, err
	}
	folder, err := scan.Open(scan.Numbered(d.dir, number))
	if err != nil {
		return v, err
	}
	m, err := calibrate.Measure(folder, nil)
	if err == nil {
		err = m.RequirePower(folder.Dir)
	}
	if err != nil {
		return v, err
	}
	if len(m.Patches) > 1 {
		return v, fmt.Errorf("scan %d is of separate detectors, which have no profile; compare gives their powers", number)
	}
	v = measureValue{AtFloor: m.AtFloor(), AxisXMM: m.XMM, AxisYMM: m.YMM, ProfileX: make([]float64, len(m.XMM)), ProfileY: make([]float64, len(m.YMM))}
	for y := range m.YMM {
		for x, power := range m.Power.RawRowView(y) {
			v.ProfileX[x] += power / float64(len(m.YMM))
			v.ProfileY[y] += power / float64(len(m.XMM))
			v.Peak = max(v.Peak, power)
		}
	}
	stepMM := folder.Header.Plan.Patches[0].StepMM
	v.Power = floats.Sum(v.ProfileX) * float64(len(m.YMM)) * stepMM * stepMM
	v.XMM, v.WidthXMM = centreAndWidth(m.XMM, v.ProfileX)
	v.YMM, v.WidthYMM = centreAndWidth(m.YMM, v.ProfileY)
	return v, nil
}

func centreAndWidth(axisMM, profile []float64) (centreMM, widthMM float64) {
	if floats.Sum(profile) <= 0 {
		return 0, 0
	}
	centreMM, variance := stat.PopMeanVariance(axisMM, profile)
	return centreMM, 4 * math.Sqrt(max(variance, 0))
}
