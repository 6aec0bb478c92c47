package experiment

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/scan"
)

// Limits on the pixels that a script is given, all of which go into its journal.
const (
	maxPixels       = 512 * 512 // in one call
	maxResultsBytes = 64 << 20  // of all calls so far, past which there are no more pixels
)

type measureArgs struct {
	Scan scanRef `json:"scan"`
}

type measureValue struct {
	Power    float64 `json:"power_mm2"` // integrated over the raster
	Peak     float64 `json:"peak"`
	PeakXMM  float64 `json:"peak_x_mm"`
	PeakYMM  float64 `json:"peak_y_mm"`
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

type pixelsValue struct {
	measureValue
	Pixels [][]float64 `json:"power"` // [y][x]
}

// picture is power on one evenly spaced raster.
type picture struct {
	calibrate.Raster
	stepMM  float64
	atFloor bool
}

func (d *desk) measure(_ context.Context, a measureArgs) (measureValue, error) {
	_, p, err := d.measured(a.Scan)
	if err != nil {
		return measureValue{}, err
	}
	return p.summary(), nil
}

func (d *desk) pixels(_ context.Context, a measureArgs) (pixelsValue, error) {
	_, p, err := d.measured(a.Scan)
	if err == nil {
		err = d.checkRoom(len(p.XMM) * len(p.YMM))
	}
	if err != nil {
		return pixelsValue{}, err
	}
	return p.pixels(), nil
}

// openRaster opens the scan that counts for a reference, which must be of one raster.
func (d *desk) openRaster(ref scanRef) (*scan.Folder, error) {
	number, err := d.current(ref)
	if err != nil {
		return nil, err
	}
	folder, err := scan.Open(scan.Numbered(d.dir, number))
	if err == nil && len(folder.Header.Plan.Patches) > 1 {
		err = fmt.Errorf("scan %d is of separate detectors, and not one picture; compare gives their powers", number)
	}
	return folder, err
}

func (d *desk) measured(ref scanRef) (*scan.Folder, picture, error) {
	folder, err := d.openRaster(ref)
	if err != nil {
		return nil, picture{}, err
	}
	m, err := calibrate.Measure(folder, nil)
	if err != nil {
		return nil, picture{}, err
	}
	return folder, picture{m.Raster, folder.Header.Plan.Patches[0].StepMM, m.AtFloor()}, m.RequirePower(folder.Dir)
}

// checkRoom fails unless the script may be given that many pixels.
func (d *desk) checkRoom(pixels int) error {
	if pixels > maxPixels {
		return fmt.Errorf("the raster has %d points, and the limit for a script is %d; use measure, or export the scan", pixels, maxPixels)
	}
	total := 0
	for _, call := range d.journal.Calls {
		total += len(call.Result)
	}
	if total > maxResultsBytes {
		return fmt.Errorf("the script has been given %d MB of results, which is the limit; use measure, or export the scans", maxResultsBytes>>20)
	}
	return nil
}

// summary sums a picture up by its moments. The widths are four standard deviations, which is the 1/e² diameter of a Gaussian beam.
func (p picture) summary() measureValue {
	v := measureValue{AtFloor: p.atFloor, AxisXMM: p.XMM, AxisYMM: p.YMM, ProfileX: make([]float64, len(p.XMM)), ProfileY: make([]float64, len(p.YMM))}
	for y := range p.YMM {
		for x, power := range p.Power.RawRowView(y) {
			v.ProfileX[x] += power / float64(len(p.YMM))
			v.ProfileY[y] += power / float64(len(p.XMM))
		}
	}
	all := metric.Pixels(p.Power)
	top := floats.MaxIdx(all)
	v.Peak, v.PeakXMM, v.PeakYMM = all[top], p.XMM[top%len(p.XMM)], p.YMM[top/len(p.XMM)]
	v.Power = floats.Sum(all) * p.stepMM * p.stepMM
	v.XMM, v.WidthXMM = centreAndWidth(p.XMM, v.ProfileX)
	v.YMM, v.WidthYMM = centreAndWidth(p.YMM, v.ProfileY)
	return v
}

func (p picture) pixels() pixelsValue {
	v := pixelsValue{measureValue: p.summary()}
	for y := range p.YMM {
		v.Pixels = append(v.Pixels, p.Power.RawRowView(y))
	}
	return v
}

func centreAndWidth(axisMM, profile []float64) (centreMM, widthMM float64) {
	if floats.Sum(profile) <= 0 {
		return 0, 0
	}
	centreMM, variance := stat.PopMeanVariance(axisMM, profile)
	return centreMM, 4 * math.Sqrt(max(variance, 0))
}
