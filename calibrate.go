package thzlab

import (
	"context"
	"path/filepath"
	"strings"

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
	if err := l.store.CheckWritable(); err != nil {
		return nil, err
	}
	start, draft, keep := l.Now(), new(calibrate.Draft), func() error { return nil }
	if path := filepath.Join(work, "draft.json"); work != "" {
		if draft, err = calibrate.LoadDraft(path); err != nil {
			return nil, err
		}
		keep = func() error { return safefile.Replace(path, safefile.JSON(draft)) }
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
	path, err := l.store.KeepCalibration(cal)
	stem := strings.TrimSuffix(path, filepath.Ext(path))
	if err == nil && !l.options.Rehearse {
		err = figure.Save(stem, cal.Figure())
	}
	return &CalibrationResult{cal, path, stem + ".png", l.Now().Sub(start).Seconds()}, err
}

func (l *Lab) conditions() calibrate.Conditions {
	return calibrate.Conditions{Instruments: l.bench.Identity(), LockIn: l.LockIn(), FrequencyGHz: l.FrequencyGHz()}
}
