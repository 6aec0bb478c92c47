package thzlab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/figure"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/scan"
)

// The lab folder's records. Their names start with the time, so the last name is the latest.
const (
	calibrationsDir = "calibrations"
	alignmentsDir   = "alignments"
	alignmentFile   = "alignment.json"
	recordTime      = "20060102-150405.000"
)

// records lists the paths in one of the lab's folders, the latest first.
func records(lab, folder string) []string {
	entries, _ := os.ReadDir(filepath.Join(lab, folder)) // a lab need not have the folder
	var paths []string
	for _, entry := range slices.Backward(entries) {
		paths = append(paths, filepath.Join(lab, folder, entry.Name()))
	}
	return paths
}

func calibrationFiles(lab string) []string {
	return slices.DeleteFunc(records(lab, calibrationsDir), func(path string) bool { return filepath.Ext(path) != ".json" })
}

// CalibrationResult is a new calibration and where it is kept.
type CalibrationResult struct {
	*calibrate.Calibration
	File         string  `json:"file"`
	Figure       string  `json:"figure"`
	BenchSeconds float64 `json:"bench_seconds"`
}

// Calibrate guides the operator through the attenuator's steps and keeps the result in the lab folder, for the scans that follow.
// stepsDB, if not nil, is the measured attenuation at each marking, in place of the config's.
func (l *Lab) Calibrate(ctx context.Context, stepsDB []float64) (*CalibrationResult, error) {
	return l.CalibrateIn(ctx, "", stepsDB)
}

// CalibrateIn is Calibrate with a work folder, which makes it resumable. Called again, it goes on at the next step,
// or returns the finished result without a prompt.
func (l *Lab) CalibrateIn(ctx context.Context, work string, stepsDB []float64) (_ *CalibrationResult, err error) {
	if config := l.bench.Config(); stepsDB != nil {
		config.Receiver.StepsDB = stepsDB
		if err := config.Validate(); err != nil {
			return nil, err
		}
	}
	// Better to fail now than after ten prompts.
	if err := os.MkdirAll(filepath.Join(l.options.Dir, calibrationsDir), 0o777); err != nil {
		return nil, fmt.Errorf("cannot keep a calibration (%w); give a writable folder as --lab", err)
	}
	start, draft, keep := l.Now(), new(calibrate.Draft), func() error { return nil }
	if path := filepath.Join(work, "draft.json"); work != "" {
		if draft, err = calibrate.LoadDraft(path); err != nil {
			return nil, err
		}
		keep = func() error { return safefile.Replace(path, indentedJSON(draft)) }
	}
	if !draft.Finished {
		if _, err := l.mount(ctx, instruments.Mount{Object: instruments.OpenBeam}); err != nil {
			return nil, err
		}
		if err := calibrate.Run(ctx, l.bench, draft, stepsDB, keep); err != nil {
			l.mounted = "" // the next mount has the attenuator put right
			return nil, err
		}
	}
	cal := &draft.Calibration
	cal.Simulated = l.simulated
	stem := filepath.Join(l.options.Dir, calibrationsDir, cal.Created.Format(recordTime)+"-"+cal.ID)
	if err = keepRecord(stem+".json", cal); err == nil && !l.options.Rehearse {
		err = figure.Save(stem, cal.Figure())
	}
	return &CalibrationResult{cal, stem + ".json", stem + ".png", l.Now().Sub(start).Seconds()}, err
}

func indentedJSON(content any) func(io.Writer) error {
	return func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(content)
	}
}

// keepRecord writes a file of the lab's, unless an earlier try at the same job has.
func keepRecord(path string, content any) error {
	if err := safefile.Create(path, indentedJSON(content)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// calibration returns the lab's latest calibration that holds under some conditions. Failing that, mismatch says why
// the latest one for this lock-in does not, if there is one.
func (l *Lab) calibration(now calibrate.Conditions, openBeam bool) (cal *calibrate.Calibration, mismatch, err error) {
	for _, path := range calibrationFiles(l.options.Dir) {
		if cal, err = calibrate.Load(path); err != nil {
			return nil, nil, err
		}
		differs := cal.Check(now, openBeam)
		if differs == nil {
			return cal, nil, nil
		}
		if mismatch == nil && cal.Instruments.LockIn == now.Instruments.LockIn {
			mismatch = differs
		}
	}
	return nil, mismatch, nil
}

// AxisResult is a new alignment and where it is kept.
type AxisResult struct {
	*calibrate.Alignment
	File         string  `json:"file"`
	BenchSeconds float64 `json:"bench_seconds"`
}

// FindAxis scans the alignment target, coarsely and then finely, and keeps the origin, mirror and rotation
// in the lab folder, for the scans in that direction that follow.
func (l *Lab) FindAxis(ctx context.Context, direction string) (*AxisResult, error) {
	return l.FindAxisIn(ctx, "", direction)
}

// FindAxisIn is FindAxis with a work folder for its scans. Called again, it resumes or reuses them.
func (l *Lab) FindAxisIn(ctx context.Context, work, direction string) (*AxisResult, error) {
	parsed, err := design.ParseDirection(direction)
	if err != nil {
		return nil, err
	}
	start, configured := l.Now(), l.config.Origin.Frame(string(parsed))
	a := &calibrate.Alignment{Format: calibrate.Format, Created: time.Now().UTC(), Simulated: l.simulated, Direction: string(parsed),
		Instruments: l.bench.Identity(), Configured: configured, Axis: calibrate.Axis{Frame: configured}}
	record := func() string {
		return filepath.Join(l.options.Dir, alignmentsDir, a.Created.Format(recordTime)+"-"+a.Direction)
	}
	dir := cmp.Or(work, record())
	// The first finds the holes whichever way the axes run; the second covers them with 5 mm to spare.
	for _, pass := range []struct {
		name string
		grid scan.Grid
	}{
		{"coarse", scan.Grid{XMM: -20, YMM: -16, StepMM: 2, Columns: 21, Rows: 17}},
		{"fine", scan.Grid{XMM: -5, YMM: -5, StepMM: 0.5, Columns: 45, Rows: 37}},
	} {
		measurement, err := l.scanTarget(ctx, filepath.Join(dir, pass.name), pass.grid, a)
		if stopped, ok := errors.AsType[*scan.Stopped](err); ok { // resuming that scan alone would not finish the job
			err = fmt.Errorf("finding the axis ended early: %w", stopped.Unwrap())
		}
		if err == nil {
			a.Axis, err = calibrate.FindAxis(measurement, l.config.Receiver.VoltsPerDB)
		}
		if err != nil {
			return nil, err
		}
		if work != "" { // the same record, however often it is called
			a.Created = measurement.Header.Created
		}
	}
	path := filepath.Join(record(), alignmentFile)
	return &AxisResult{a, path, l.Now().Sub(start).Seconds()}, keepRecord(path, a)
}

// FindAxes is FindAxis for each of some directions.
func (l *Lab) FindAxes(ctx context.Context, directions []string) ([]*AxisResult, error) {
	for _, direction := range directions {
		if _, err := design.ParseDirection(direction); err != nil {
			return nil, err
		}
	}
	var results []*AxisResult
	for _, direction := range directions {
		result, err := l.FindAxis(ctx, direction)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

// scanTarget takes, or finishes, one scan of the target in the frame found so far.
func (l *Lab) scanTarget(ctx context.Context, dir string, grid scan.Grid, a *calibrate.Alignment) (*calibrate.Measurement, error) {
	if !scan.IsFolder(dir) {
		header, err := scan.Prepare(l.bench, scan.Plan{Mode: scan.Fly, Patches: []scan.Grid{grid}}, a.Frame)
		if err != nil {
			return nil, err
		}
		header.Object, header.Direction, header.OpenBeam = instruments.AlignmentTarget, a.Direction, false
		if _, err := l.createScan(dir, header, ScanParts{Optics: l.config.Optics}, nil); err != nil {
			return nil, err
		}
	}
	if _, err := l.Resume(ctx, dir); err != nil {
		return nil, err
	}
	folder, err := scan.Open(dir)
	if err != nil {
		return nil, err
	}
	return calibrate.Measure(folder, nil)
}

// frame returns the latest alignment of these stages in a direction or, without one, the config's origin, and says which.
func (l *Lab) frame(direction string) (frame instruments.Frame, source string, err error) {
	configured, identity := l.config.Origin.Frame(direction), l.bench.Identity()
	for _, dir := range records(l.options.Dir, alignmentsDir) {
		path := filepath.Join(dir, alignmentFile)
		if _, err := os.Stat(path); err != nil || !strings.HasSuffix(dir, direction) {
			continue
		}
		a, err := calibrate.LoadAlignment(path)
		if err != nil {
			return frame, "", err
		}
		if a.Configured == configured && a.Instruments.StageX == identity.StageX && a.Instruments.StageY == identity.StageY {
			return a.Frame, fmt.Sprintf("alignment %s, good to %.3f mm and %.2f degrees", filepath.Base(dir), a.UncertaintyMM, a.UncertaintyDeg), nil
		}
	}
	return configured, "the bench config", nil
}
