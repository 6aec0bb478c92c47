package thzlab

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/figure"
	"github.com/thzlab/thzlab/internal/figure/detector"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/scan"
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
	if path := filepath.Join(work, calibrate.DraftFile); work != "" {
		if draft, err = calibrate.LoadDraft(path); err != nil {
			return nil, err
		}
		keep = func() error { return safefile.Replace(path, safefile.JSON(draft)) }
	}
	if !draft.Finished {
		if err := l.openBeam(ctx); err != nil {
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
		err = figure.Save(stem, detector.Charts(cal))
	}
	return &CalibrationResult{cal, path, stem + ".png", l.Now().Sub(start).Seconds()}, err
}

// openBeam has the assembly taken out, and the probe put where calibrations read the beam.
func (l *Lab) openBeam(ctx context.Context) error {
	if _, err := l.mount(ctx, instruments.Mount{Object: instruments.OpenBeam}); err != nil {
		return err
	}
	return l.MoveZ(ctx, 0, instruments.Forward)
}

func (l *Lab) conditions() calibrate.Conditions {
	return calibrate.ConditionsOf(l.bench)
}

// ErrCalibrationMismatch is in the error of a scan for which the lab has calibrations, but none that holds.
var ErrCalibrationMismatch = errors.New("calibrate again, or scan uncalibrated")

// powerChanged reports whether the synthesizer is set to another power than the config's.
func (l *Lab) powerChanged() bool {
	synthesizer := l.config.Source.Synthesizer
	return synthesizer != nil && *l.SourceDBm() != *synthesizer.PowerDBm
}

// calibrationFor picks a scan's calibration.
func (l *Lab) calibrationFor(ctx context.Context, h scan.Header) (*calibrate.Calibration, error) {
	cal, mismatch, err := l.store.Calibration(l.conditions(), h.OpenBeam, l.simulated)
	switch {
	case err != nil:
		return nil, err
	case mismatch != nil:
		return nil, fmt.Errorf("%w; %w", mismatch, ErrCalibrationMismatch)
	case cal == nil && h.Response.Proportional():
		return nil, nil
	case cal == nil:
		l.notify("This lab has no calibration of this bench, so the scan keeps volts only.")
		return nil, nil
	}
	l.announced = cal.ID
	l.notify("Power is by %s.", cal.Describe())
	// Under another source the open beam has no known level, and a wire log holds only what was done when it was recorded.
	comparable := !l.powerChanged() && h.FrequencyGHz == cal.FrequencyGHz && l.options.Replay == ""
	if comparable && l.store.Stale(cal) {
		l.notify("It is checked against the open beam first.")
		return cal, l.confirm(ctx, cal)
	}
	return cal, nil
}

// confirm fails unless the open beam still reads as a calibration says.
func (l *Lab) confirm(ctx context.Context, cal *calibrate.Calibration) error {
	const samples = 200
	if err := l.openBeam(ctx); err != nil {
		return err
	}
	if err := l.Move(ctx, cal.Spot, ""); err != nil {
		return err
	}
	level, err := l.Average(ctx, samples)
	if err == nil {
		err = l.store.Confirm(cal, level.Volts, level.MonitorV, l.config.Receiver.AttenuationDB)
	}
	if err != nil {
		l.mounted = "" // the next try asks for the open beam again
	}
	return err
}

// imitateCalibrations gives a rehearsal's twin stand-ins for the calibrations of a lab. Making them is no part of what is rehearsed.
func (l *Lab) imitateCalibrations(ctx context.Context, lab *calibrate.Store) error {
	if all, err := lab.Calibrations(); len(all) == 0 {
		return err
	}
	watched := l.options
	defer func() { l.options, l.mounted = watched, "" }()
	l.options = LabOptions{Dir: watched.Dir, Rehearse: true}
	made, err := l.Calibrate(ctx, nil)
	if err == nil {
		l.store, err = lab.StandIn(filepath.Join(watched.Dir, "stand-ins"), made.Calibration, l.config.Twin != nil || l.config.Served != nil)
	}
	return err
}
