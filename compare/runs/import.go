package runs

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare/foreign"
	"github.com/thzlab/thzlab/design"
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
	Dir     string     `json:"run"`
	Points  int        `json:"points"`
	Missing int        `json:"missing"`
	Columns int        `json:"columns"`
	Rows    int        `json:"rows"`
	XMM     [2]float64 `json:"x_mm"`    // first and last
	YMM     [2]float64 `json:"y_mm"`    // first and last
	PeakMM  [2]float64 `json:"peak_mm"` // x and y
	Note    string     `json:"note"`    // how the file was read
}

// Import makes a run folder from a scan made elsewhere.
func Import(o ImportOptions) (*Imported, error) {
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
	header := scan.Header{Program: version.Program(), Object: o.Object, Direction: string(parts.Direction), Model: o.Model, FrequencyGHz: o.FrequencyGHz, AttenuationDB: o.AttenuationDB}
	if o.Calibration != "" {
		calibration, err := calibrate.Load(o.Calibration)
		if err != nil {
			return nil, err
		}
		if files[scan.CalibrationFile], err = calibration.Encode(); err != nil {
			return nil, err
		}
		header.Simulated, o.Format.Scale = calibration.Simulated, cmp.Or(o.Format.Scale, "volts")
	}
	data, err := safefile.Read(o.File)
	if err != nil {
		return nil, err
	}
	o.Format.FieldMM = d.Output.SideMM()
	s, err := foreign.Read(o.File, data, o.Format)
	if err != nil {
		return nil, err
	}
	if o.Calibration != "" && !s.Volts {
		return nil, errors.New("--calibration converts volts; leave it out, or --scale")
	}
	header.Import, header.Simulated = &scan.Import{Source: filepath.Base(o.File), Note: s.Note, Volts: s.Volts}, header.Simulated || s.Simulated
	folder, err := scan.CreateImported(o.Out, header, s.Table, files)
	if err != nil {
		return nil, err
	}
	return summarizeImport(folder, s.Table), nil
}

func (o ImportOptions) check() error {
	switch {
	case (o.Object == "") != (o.Direction == ""):
		return errors.New("give --object and --direction together")
	case !(o.FrequencyGHz >= 0 && o.FrequencyGHz <= 1e6):
		return fmt.Errorf("--frequency-ghz is %g; it must be from 0 to 1e6", o.FrequencyGHz)
	case !(o.AttenuationDB >= 0 && o.AttenuationDB <= 200):
		return fmt.Errorf("--attenuation-db is %g; it must be from 0 to 200", o.AttenuationDB)
	case o.Probe.SizeMM != 0 && cmp.Or(o.Probe.Kind, design.ProbePoint) == design.ProbePoint:
		return errors.New("a point has no size; add --probe aperture or --probe mode")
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
		XMM: [2]float64{t.XMM[0], t.XMM[columns-1]}, YMM: [2]float64{t.YMM[0], t.YMM[rows-1]}, Note: described.Note}
	peak := math.Inf(-1)
	for y := range rows {
		for x, value := range t.Values.RawRowView(y) {
			if value > peak {
				peak, r.PeakMM = value, [2]float64{t.XMM[x], t.YMM[y]}
			}
		}
	}
	return r
}
