package thzlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"time"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/fabricate"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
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
	target := l.config.target()
	for i, grid := range searchGrids(target) {
		measurement, err := l.scanTarget(ctx, filepath.Join(dir, []string{"coarse", "fine"}[i]), grid, a)
		if stopped, ok := errors.AsType[*scan.Stopped](err); ok { // resuming that scan alone would not finish the job
			err = fmt.Errorf("finding the axis ended early: %w", stopped.Unwrap())
		}
		if err == nil {
			a.Axis, err = calibrate.FindAxis(measurement, l.config.Receiver.Nominal(), target)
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

// searchGrids are two rasters. The first finds the holes whichever way the axes run, and the second covers them with a margin.
func searchGrids(target instruments.Target) [2]scan.Grid {
	hole, coarseMM := target.HoleMM, target.HoleMM/2
	steps := func(centreMM float64) int {
		return int(math.Ceil((centreMM + hole/2 + calibrate.OriginErrorMM) / coarseMM))
	}
	columns, rows := steps(target.Holes()[1].XMM), steps(target.Holes()[2].YMM)
	return [2]scan.Grid{
		{XMM: -float64(columns) * coarseMM, YMM: -float64(rows) * coarseMM, StepMM: coarseMM, Columns: 2*columns + 1, Rows: 2*rows + 1},
		{XMM: -1.25 * hole, YMM: -1.25 * hole, StepMM: hole / 8, Columns: 45, Rows: 37},
	}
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
		header, err := scan.Prepare(l.bench, scan.Header{
			Object: instruments.AlignmentTarget, Direction: a.Direction, Plan: scan.Plan{Mode: scan.Fastest, Patches: []scan.Grid{grid}}, Frame: a.Frame,
		})
		if err != nil {
			return nil, err
		}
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

// targetFor is the smallest target, in steps of 2 mm, whose holes are not blurred into each other by diffraction and by the probe.
func targetFor(wavelengthMM float64, probe design.Probe) instruments.Target {
	const stepMM, wavelengths = 2, 1.5
	probeMM := map[string]float64{design.ProbeAperture: 0.6, design.ProbeMode: 0.9}[probe.Kind] * probe.SizeMM
	holeMM := stepMM * math.Ceil(math.Hypot(wavelengths*wavelengthMM, probeMM)/stepMM)
	return instruments.Target{HoleMM: min(max(holeMM, instruments.SmallestHoleMM), bench.MaxTargetHoleMM)}
}

func (c *BenchConfig) target() instruments.Target {
	if c.Origin.TargetHoleMM != 0 {
		return instruments.Target{HoleMM: c.Origin.TargetHoleMM}
	}
	return targetFor(design.SpeedOfLight/c.Source.FrequencyGHz, c.Probe)
}

// AlignmentTargetFor gives a fabricate.Job the plate that FindAxis scans on a bench. Without a config, it is the one for the
// model's wavelength and a small probe.
func AlignmentTargetFor(config *BenchConfig) func(wavelengthMM float64) fabricate.AlignmentTarget {
	return func(wavelengthMM float64) fabricate.AlignmentTarget {
		target := targetFor(wavelengthMM, design.Probe{})
		if config != nil {
			target = config.target()
		}
		plate := fabricate.AlignmentTarget{Name: instruments.AlignmentTarget, HoleMM: target.HoleMM}
		for _, hole := range target.Holes() {
			plate.Holes = append(plate.Holes, design.Point{XMM: hole.XMM, YMM: hole.YMM})
		}
		return plate
	}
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
