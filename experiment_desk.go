package thzlab

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/internal/figure"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/script"
	"github.com/thzlab/thzlab/scan"
)

// outputsDir holds the files that a script names, apart from the run's own.
const outputsDir = "results"

func (e *experiment) note(_ context.Context, a textArgs) (*nothing, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	e.notify(a.Text)
	return nil, e.journal.Append(script.Record{Kind: script.KindNote, Text: a.Text})
}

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
func (e *experiment) measure(_ context.Context, a measureArgs) (v measureValue, err error) {
	number, err := e.current(a.Scan)
	if err != nil {
		return v, err
	}
	folder, err := scan.Open(scan.Numbered(e.dir, number))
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

var (
	plainName  = regexp.MustCompile(`^[\pL\pN][\pL\pN ._-]{0,99}$`)
	deviceName = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)`)
)

// output is the path of a file that a script names. No name leads out of the run, on any system.
func (e *experiment) output(name string) (string, error) {
	if !plainName.MatchString(name) || deviceName.MatchString(name) {
		return "", fmt.Errorf("cannot name a file %.100q; use letters, digits, spaces, dots, - and _, and no folder: it goes into the run's %s", name, outputsDir)
	}
	return filepath.Join(e.dir, outputsDir, name), nil
}

func (e *experiment) title(text string) string {
	if e.header.Simulated {
		return text + " (simulated)"
	}
	return text
}

type plotArgs struct {
	Name   string     `json:"name"`
	X      []float64  `json:"x"`
	Y      []*float64 `json:"y"`
	XLabel string     `json:"x_label,omitzero"`
	YLabel string     `json:"y_label,omitzero"`
}

// plot writes a curve as PNG, SVG and CSV.
func (e *experiment) plot(_ context.Context, a plotArgs) (*nothing, error) {
	stem, err := e.output(a.Name)
	if err != nil {
		return nil, err
	}
	if len(a.X) != len(a.Y) || len(a.X) == 0 {
		return nil, fmt.Errorf("plot: x has %d values and y %d; give as many of each, and at least one", len(a.X), len(a.Y))
	}
	ys := make([]float64, len(a.Y))
	rows := [][]string{{cellText(cmp.Or(a.XLabel, "x")), cellText(cmp.Or(a.YLabel, "y")), "simulated"}}
	for i, y := range a.Y {
		if y == nil {
			return nil, errors.New("plot: y holds None, as the power of a reading does without a calibration; calibrate first")
		}
		ys[i] = *y
		rows = append(rows, []string{strconv.FormatFloat(a.X[i], 'g', -1, 64), strconv.FormatFloat(*y, 'g', -1, 64), strconv.FormatBool(e.header.Simulated)})
	}
	chart := figure.Chart{Title: e.title(a.Name), XLabel: a.XLabel, YLabel: a.YLabel, Series: []figure.Series{{X: a.X, Y: ys}}}
	if len(ys) == 1 {
		chart.Series[0].Style = figure.Points
	}
	if err := figure.Save(stem, chart); err != nil {
		return nil, err
	}
	return nil, safefile.Replace(stem+".csv", func(w io.Writer) error { return csv.NewWriter(w).WriteAll(rows) })
}

// cellText keeps a spreadsheet from taking a label for a formula.
func cellText(text string) string {
	if strings.IndexAny(text, "=+-@\t\r") == 0 {
		return "'" + text
	}
	return text
}
