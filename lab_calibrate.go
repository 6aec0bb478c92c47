package thzlab

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/figure"
	"github.com/thzlab/thzlab/internal/safefile"
)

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

// calibration returns the lab's latest calibration that holds under some conditions. Failing that, mismatch says why
// the latest one for this lock-in does not, if there is one.
func (l *Lab) calibration(now calibrate.Conditions, openBeam bool) (cal *calibrate.Calibration, mismatch, err error) {
	kept, err := latestFirst(calibrationFiles(l.options.Dir), l.loadCalibration, func(c *calibrate.Calibration) time.Time { return c.Created })
	if err != nil {
		return nil, nil, err
	}
	for _, record := range kept {
		cal := record.content
		if cal.Simulated && !l.simulated { // a replay's has the real instruments' identities
			continue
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

// loadCalibration parses each file once, as every reading looks through them all and none is ever overwritten.
func (l *Lab) loadCalibration(path string) (cal *calibrate.Calibration, err error) {
	if l.calibrations[path] == nil {
		l.calibrations[path], err = calibrate.Load(path)
	}
	return l.calibrations[path], err
}

func (l *Lab) conditions() calibrate.Conditions {
	return calibrate.Conditions{Instruments: l.bench.Identity(), LockIn: l.LockIn(), FrequencyGHz: l.FrequencyGHz()}
}
