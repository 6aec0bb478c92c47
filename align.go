package thzlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/fabricate"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/scan"
)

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
	dir := cmp.Or(work, l.store.AlignmentDir(a))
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
			a.Axis, err = calibrate.FindAxis(measurement, l.config.Receiver.Nominal())
		}
		if err != nil {
			return nil, err
		}
		if work != "" { // the same record, however often it is called
			a.Created = measurement.Header.Created
		}
	}
	path, err := l.store.KeepAlignment(a)
	if err == nil && work != "" {
		err = safefile.Replace(filepath.Join(work, calibrate.AlignmentFile), safefile.JSON(a))
	}
	return &AxisResult{a, path, l.Now().Sub(start).Seconds()}, err
}

// FindAxes is FindAxis for each of some directions.
func (l *Lab) FindAxes(ctx context.Context, directions []string) ([]*AxisResult, error) {
	if n := len(directions); n == 0 || n > 2 {
		return nil, fmt.Errorf("%d directions are named; give forward, backward or both", n)
	}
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
		header, err := scan.Prepare(l.bench, scan.Plan{Mode: scan.Fastest, Patches: []scan.Grid{grid}}, a.Frame, a.Direction, 0)
		if err != nil {
			return nil, err
		}
		header.Object, header.OpenBeam = instruments.AlignmentTarget, false
		if _, err := l.createScan(dir, header, runs.Parts{Optics: l.config.Optics}, nil, nil); err != nil {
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

// AlignmentTarget is the plate that FindAxis scans, for printing.
func AlignmentTarget() *fabricate.AlignmentTarget {
	target := &fabricate.AlignmentTarget{Name: instruments.AlignmentTarget, HoleMM: instruments.TargetHoleMM}
	for _, hole := range instruments.TargetHoles {
		target.Holes = append(target.Holes, design.Point{XMM: hole.XMM, YMM: hole.YMM})
	}
	return target
}

// frame returns the latest alignment in a direction or, without one, the config's origin, and says which.
func (l *Lab) frame(direction string) (frame instruments.Frame, source string, err error) {
	return l.store.Frame(l.Identity(), l.simulated, direction, l.config.Origin.Frame(direction))
}

// configuredOrigin is the origin in the bench config that a scan was taken with.
func configuredOrigin(folder *scan.Folder) (instruments.Frame, error) {
	config, err := LoadBench(folder.Path(scan.BenchFile))
	if err != nil {
		return instruments.Frame{}, err
	}
	return config.Origin.Frame(folder.Header.Direction), nil
}
