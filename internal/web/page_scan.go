package web

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

// maxPagePixels is the most points on a side that the page gets; of a finer raster it gets every nth.
const maxPagePixels = 160

type pageScan struct {
	Scan         string     `json:"scan"`
	ID           string     `json:"id"` // differs from that of an earlier scan of the same name
	Number       int        `json:"number"`
	Object       string     `json:"object"`
	Direction    string     `json:"direction"`
	Mode         string     `json:"mode"`
	FrequencyGHz float64    `json:"frequency_ghz,omitempty"`
	ZMM          float64    `json:"z_mm,omitempty"`
	State        runs.State `json:"state"`
	Points       int        `json:"points"`
	Total        int        `json:"total"`
	LeftSeconds  float64    `json:"left_seconds"`
	Peak         float64    `json:"peak,omitempty"` // of the calibrated power so far
}

type pageImage struct {
	Scan       string     `json:"scan"`
	XMM        []float64  `json:"x_mm"`
	YMM        []float64  `json:"y_mm"`
	Unit       string     `json:"unit"`
	Calibrated bool       `json:"calibrated"` // the power is a fraction of the open beam, as the simulation's is
	Measured   *pixelRows `json:"measured"`
	Simulated  *pixelRows `json:"simulated"`
}

// scanView follows one scan's journal, so the work of showing it does not grow with what has been read.
type scanView struct {
	pageScan
	dir      string
	header   scan.Header
	reason   string
	last     *scan.Reading
	problem  string // the fault that has not been recovered from
	messages []pageMessage

	folder          *scan.Folder
	follower        *scan.Follower
	value           func(scan.Reading) float64
	picture         pageImage
	triedSimulating bool
}

func (v *scanView) update() {
	if v.State == runs.Complete {
		return
	}
	if err := v.follow(); err != nil {
		v.State, v.reason = runs.Unreadable, err.Error()
	}
}

func (v *scanView) follow() error {
	if v.follower == nil {
		if err := v.open(); err != nil {
			return err
		}
	}
	inUse := v.folder.Running()
	if err := v.follower.Each(v.take); err != nil {
		return err
	}
	status := v.follower.Status()
	v.State, v.reason = runs.StateOf(inUse, status.Complete, status.Stopped), status.Stopped
	if v.Points != status.Points && v.picture.Calibrated {
		v.Peak = v.picture.Measured.peak()
	}
	v.Points, v.Total = status.Points, status.Total
	v.LeftSeconds = v.header.EstimateS * (1 - float64(status.Points)/float64(max(status.Total, 1)))
	return nil
}

func (v *scanView) open() (err error) {
	if v.folder, err = scan.Open(v.dir); err != nil {
		return err
	}
	h := v.folder.Header
	v.header = h
	v.pageScan = pageScan{Scan: v.Scan, ID: h.ID, Number: h.Number, Object: h.Object, Direction: h.Direction, Mode: string(h.Plan.Mode)}
	v.FrequencyGHz, v.ZMM = h.FrequencyGHz, h.ZMM
	v.picture = pageImage{Scan: v.Scan, Unit: "power"}
	if h.Import != nil {
		v.Mode, v.follower = "import", v.folder.Follow()
		return nil
	}
	if v.value, err = calibrate.PowerFunc(v.folder); err != nil {
		return err
	}
	if v.picture.Calibrated = v.value != nil; v.value == nil {
		v.picture.Unit, v.value = "volts", func(r scan.Reading) float64 { return r.Volts }
	}
	v.layOut(enclosing(h.Plan.Patches).Axes())
	v.follower = v.folder.Follow()
	return nil
}

// layOut makes an empty picture of every stride-th point of a raster.
func (v *scanView) layOut(xMM, yMM []float64) (stride int) {
	stride = (max(len(xMM), len(yMM)) + maxPagePixels - 1) / maxPagePixels
	thin := func(axis []float64) (kept []float64) {
		for i := 0; i < len(axis); i += stride {
			kept = append(kept, axis[i])
		}
		return kept
	}
	v.picture.XMM, v.picture.YMM = thin(xMM), thin(yMM)
	v.picture.Measured = &pixelRows{mat.NewDense(len(v.picture.YMM), len(v.picture.XMM), nil)}
	v.picture.Measured.Apply(func(int, int, float64) float64 { return math.NaN() }, v.picture.Measured.Dense)
	return stride
}

// set gives a pixel the value of a point that lies within half a step of it.
func (v *scanView) set(segment scan.Segment, column int, value float64) {
	at, reachMM := segment.Grid.At(segment.Row, column), segment.Grid.StepMM/2
	near := func(axis []float64, mm float64) (int, bool) {
		i, _ := slices.BinarySearch(axis, mm-reachMM)
		return i, i < len(axis) && axis[i] <= mm+reachMM
	}
	x, nearX := near(v.picture.XMM, at.XMM)
	y, nearY := near(v.picture.YMM, at.YMM)
	if nearX && nearY {
		v.picture.Measured.Set(y, x, value)
	}
}

// enclosing is one grid over all of a plan's patches.
func enclosing(patches []scan.Grid) scan.Grid {
	all, far := patches[0], patches[0].At(0, 0)
	for _, g := range patches {
		last := g.At(g.Rows-1, g.Columns-1)
		all.XMM, all.YMM, all.StepMM = min(all.XMM, g.XMM), min(all.YMM, g.YMM), min(all.StepMM, g.StepMM)
		far.XMM, far.YMM = max(far.XMM, last.XMM), max(far.YMM, last.YMM)
	}
	all.StepMM = max(all.StepMM, (far.XMM-all.XMM)/scan.MaxRowPoints, (far.YMM-all.YMM)/scan.MaxRowPoints)
	all.Columns, all.Rows = int(math.Round((far.XMM-all.XMM)/all.StepMM))+1, int(math.Round((far.YMM-all.YMM)/all.StepMM))+1
	return all
}

func (v *scanView) take(record scan.Record) error {
	if n := len(record.Readings); n > 0 {
		v.last = &record.Readings[n-1]
	}
	for _, reading := range record.Good() {
		v.set(v.follower.Segments[record.Segment], reading.Column, v.value(reading))
	}
	for _, i := range record.Voided() {
		for column := range v.follower.Segments[i].Grid.Columns {
			v.set(v.follower.Segments[i], column, math.NaN())
		}
	}
	if good := record.Good(); len(good) > 0 {
		v.recovered(good[0].UnixNS)
	} else if record.Event != nil {
		v.takeEvent(*record.Event)
	}
	return nil
}

// takeEvent tells of a fault once, however often it is retried.
func (v *scanView) takeEvent(event scan.Event) {
	switch event.Kind {
	case scan.EventFault:
		if v.problem == "" {
			v.say(event.UnixNS, event.Text, true)
		}
		v.problem = event.Text
	case scan.EventDoubt, scan.EventWarning, scan.EventAttenuate:
		v.say(event.UnixNS, event.Text, true)
	case scan.EventComplete:
		v.recovered(event.UnixNS)
	case scan.EventStop:
		v.problem = ""
	}
}

// recovered waits for a good reading, as a bench may reconnect many times before its signal is back.
func (v *scanView) recovered(unixNS int64) {
	if v.problem != "" {
		v.problem = ""
		v.say(unixNS, "recovered", false)
	}
}

func (v *scanView) say(unixNS int64, text string, warning bool) {
	who := "Scan " + strconv.Itoa(v.Number)
	if v.Object == instruments.AlignmentTarget {
		who = "Finding the axis"
	}
	v.messages = keepLast(v.messages, pageMessage{time.Unix(0, unixNS), who + ": " + text, warning})
}

func (v *scanView) image() (*pageImage, error) {
	v.update()
	if v.State == runs.Unreadable {
		return nil, errors.New(v.reason)
	}
	if v.picture.Measured == nil {
		if err := v.readImport(); err != nil {
			return nil, err
		}
	}
	if !v.triedSimulating {
		v.picture.Simulated, v.triedSimulating = v.simulate(), true
	}
	picture := v.picture // a copy, as it is encoded while the scan goes on
	picture.Measured = &pixelRows{mat.DenseCopyOf(picture.Measured)}
	return &picture, nil
}

func (v *scanView) readImport() error {
	m, err := calibrate.Measure(v.folder, nil)
	if err != nil {
		return err
	}
	values := m.Power
	if values == nil {
		values, v.picture.Unit = m.Volts, "volts"
	}
	stride := v.layOut(m.XMM, m.YMM)
	v.picture.Measured.Apply(func(y, x int, _ float64) float64 { return values.At(y*stride, x*stride) }, v.picture.Measured.Dense)
	return nil
}

// simulate is what the probe would read behind a flawless stack. It is nil if the scan names no stack and object,
// or lies beyond what can be simulated; the measured image is worth showing all the same.
func (v *scanView) simulate() *pixelRows {
	parts, err := runs.LoadParts(v.folder, nil)
	if err != nil || parts.Object == nil || parts.Direction == "" {
		return nil
	}
	patches, err := parts.Simulate(context.Background(), calibrate.Raster{XMM: v.picture.XMM, YMM: v.picture.YMM})
	if err != nil {
		return nil
	}
	return &pixelRows{patches[0]}
}
