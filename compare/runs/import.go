package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare/foreign"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/version"
	"github.com/thzlab/thzlab/scan"
)

// ImportOptions describes a scan made elsewhere. Only File and Out are required.
type ImportOptions struct {
	File, Out         string
	Object, Direction string // Compare needs both
	// Model is the stack that was scanned. Without one, an object from a file gets the size of imager-bench's input.
	Model         string
	FrequencyGHz  float64 // 0 is the model's
	design.Optics         // by default a point probe and a plane wave

	Calibration   string  // a calibration file, for readings in volts
	AttenuationDB float64 // the attenuator's marking during such a scan

	Format foreign.Options
}

// Imported sums up a new run.
type Imported struct {
	Dir          string     `json:"run"`
	Points       int        `json:"points"`
	Missing      int        `json:"missing"`
	Columns      int        `json:"columns"`
	Rows         int        `json:"rows"`
	XMM          [2]float64 `json:"x_mm"`    // first and last
	YMM          [2]float64 `json:"y_mm"`    // first and last
	PeakMM       [2]float64 `json:"peak_mm"` // x and y
	Note         string     `json:"note"`    // how the file was read
	ZMM          float64    `json:"z_mm"`
	FrequencyGHz float64    `json:"frequency_ghz,omitempty"`
	// Planes sums up each scan, if there are several. The fields above are then those of the first, but for Dir, Points and Missing.
	Planes []Imported `json:"planes,omitempty"`
}

// Import makes a run folder from a scan made elsewhere, with a numbered scan for each plane if there are several.
// If the context ends first, it leaves nothing.
// Errors name the fields of ImportOptions and of its Format as Options.Scale and so on.
func Import(ctx context.Context, o ImportOptions) (*Imported, error) {
	if err := cmp.Or(scan.CheckFree(o.Out), o.check()); err != nil {
		return nil, err
	}
	parts, d, err := o.parts()
	if err != nil {
		return nil, err
	}
	files, err := parts.Files()
	if err != nil {
		return nil, err
	}
	calibration, err := optionalCalibration(o.Calibration)
	if err != nil {
		return nil, err
	}
	o.Format.FieldMM = d.Output.SideMM()
	planes, err := unlessStopped(ctx, func() ([]*foreign.Scan, error) { return o.read(calibration) })
	if err != nil {
		return nil, err
	}
	header := scan.Header{Program: version.Program(), Object: o.Object, Direction: string(parts.Direction), Model: o.Model, AttenuationDB: o.AttenuationDB}
	if calibration != nil {
		if files[scan.CalibrationFile], err = calibration.Encode(); err != nil {
			return nil, err
		}
		header.Simulated = calibration.Simulated
	}
	if len(planes) == 1 {
		return o.create(o.Out, header, planes[0], files)
	}
	return o.createPlanes(ctx, header, planes, files)
}

// create writes one plane as a scan folder.
func (o ImportOptions) create(dir string, header scan.Header, s *foreign.Scan, files map[string][]byte) (*Imported, error) {
	header.ZMM, header.FrequencyGHz, header.Simulated = s.ZMM, cmp.Or(s.FrequencyGHz, o.FrequencyGHz), header.Simulated || s.Simulated
	header.Import = &scan.Import{Source: filepath.Base(o.File), Note: s.Note, Volts: s.Volts, PowerUnit: s.PowerUnit}
	folder, err := scan.CreateImported(dir, header, s.Table, files)
	if err != nil {
		return nil, err
	}
	return summarizeImport(folder, s.Table), nil
}

func (o ImportOptions) createPlanes(ctx context.Context, header scan.Header, planes []*foreign.Scan, files map[string][]byte) (*Imported, error) {
	var each []Imported
	header.Run = logbook.NewRunName(o.Out)
	err := safefile.FillFolder(o.Out, func(draft string) error {
		for i, plane := range planes {
			if ctx.Err() != nil {
				return errStopped(ctx)
			}
			header.Number = i + 1
			imported, err := o.create(scan.Numbered(draft, i+1), header, plane, files)
			if err != nil {
				return err
			}
			imported.Dir = scan.Numbered(o.Out, i+1)
			each = append(each, *imported)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	all := each[0]
	all.Dir, all.Planes = o.Out, each
	for _, plane := range each[1:] {
		all.Points, all.Missing = all.Points+plane.Points, all.Missing+plane.Missing
	}
	return &all, nil
}

func errStopped(ctx context.Context) error {
	return fmt.Errorf("stopped (%w); nothing was written", ctx.Err())
}

// unlessStopped returns as soon as the context ends. The work, which must change nothing outside itself, then finishes unseen.
func unlessStopped[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var result T
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = work()
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return *new(T), errStopped(ctx)
	}
	return result, err
}

func (o ImportOptions) read(calibration *calibrate.Calibration) ([]*foreign.Scan, error) {
	data, err := safefile.Read(o.File)
	if err != nil {
		return nil, err
	}
	if calibration != nil {
		o.Format.Scale = cmp.Or(o.Format.Scale, "volts")
	}
	planes, err := foreign.Read(o.File, data, o.Format)
	for i := 0; i < len(planes) && err == nil; i++ {
		err = o.checkAgainst(planes[i], calibration)
	}
	return planes, err
}

// checkAgainst refuses the options that do not suit what the file has turned out to hold.
func (o ImportOptions) checkAgainst(s *foreign.Scan, calibration *calibrate.Calibration) error {
	switch {
	case s.FrequencyGHz != 0 && o.FrequencyGHz != 0:
		return errors.New("the file gives each plane's frequency; leave out Options.FrequencyGHz")
	case calibration != nil && !s.Volts:
		return errors.New("Options.Calibration converts volts; leave it out, or Options.Scale")
	case o.AttenuationDB != 0 && !s.Volts:
		return errors.New("the readings are not a detector's volts, so Options.AttenuationDB would have no effect; scale them in the file instead")
	case calibration == nil:
		return nil
	}
	const farAbove = 1000 // times the calibration's beam
	if peakV, _ := peakOf(s.Table); calibration.Curve.Power(peakV) > farAbove {
		return fmt.Errorf("%s: the readings reach %.4g V, and the calibration ends at %.4g V; if they are in mV, add Options.Scale=millivolts",
			o.File, peakV, calibration.Steps[0].Volts)
	}
	return nil
}

func (o ImportOptions) check() error {
	const mostDB = 200
	switch {
	case (o.Object == "") != (o.Direction == ""):
		return errors.New("give Options.Object and Options.Direction together")
	case !(o.FrequencyGHz >= 0 && o.FrequencyGHz <= foreign.MaxGHz):
		return fmt.Errorf("Options.FrequencyGHz is %g; it must be from 0 to 1e6", o.FrequencyGHz)
	case !(o.AttenuationDB >= 0 && o.AttenuationDB <= mostDB):
		return fmt.Errorf("Options.AttenuationDB is %g; it must be from 0 to %d", o.AttenuationDB, mostDB)
	case o.Probe.SizeMM != 0 && cmp.Or(o.Probe.Kind, design.ProbePoint) == design.ProbePoint:
		return errors.New("a point has no size; add Options.Probe=aperture or Options.Probe=mode")
	}
	return cmp.Or(o.Probe.Check(), o.Illumination.Check())
}

func (o ImportOptions) parts() (parts Parts, d design.Design, err error) {
	parts.Optics = o.Optics
	if o.Model == "" {
		d, err = design.Load("imager-bench")
	} else if parts.Model, err = design.LoadModel(o.Model); err == nil {
		d = parts.Model.Design
	}
	if err != nil || o.Object == "" {
		return parts, d, err
	}
	if parts.Direction, err = design.ParseDirection(o.Direction); err != nil {
		return parts, d, err
	}
	if o.Model == "" && isBuiltInObject(o.Object) { // Compare makes it, for the model that it is given
		d.Input.Encoding = design.EncodingPhase // which allows a sum
		_, err = design.LoadObject(o.Object, d)
		return parts, d, err
	}
	parts.Object, err = design.LoadObject(o.Object, d)
	return parts, d, err
}

func summarizeImport(folder *scan.Folder, t scan.Table) *Imported {
	described, columns, rows := folder.Header.Import, len(t.XMM), len(t.YMM)
	r := &Imported{Dir: folder.Dir, Points: described.Points, Missing: columns*rows - described.Points, Columns: columns, Rows: rows,
		XMM: [2]float64{t.XMM[0], t.XMM[columns-1]}, YMM: [2]float64{t.YMM[0], t.YMM[rows-1]}, Note: described.Note,
		ZMM: folder.Header.ZMM, FrequencyGHz: folder.Header.FrequencyGHz}
	_, r.PeakMM = peakOf(t)
	return r
}

// toOneUnit converts the imported scans whose files named a unit of power to the unit of the first, as from µW to mW.
func toOneUnit(measurements []*calibrate.Measurement) {
	var first float64
	for _, m := range measurements {
		if imported := m.Header.Import; imported != nil && imported.PowerUnit > 0 && m.Power != nil {
			first = cmp.Or(first, imported.PowerUnit)
			m.Power.Scale(imported.PowerUnit/first, m.Power)
		}
	}
}

func peakOf(t scan.Table) (peak float64, atMM [2]float64) {
	peak = math.Inf(-1)
	for y := range t.YMM {
		for x, value := range t.Values.RawRowView(y) {
			if value > peak {
				peak, atMM = value, [2]float64{t.XMM[x], t.YMM[y]}
			}
		}
	}
	return peak, atMM
}
