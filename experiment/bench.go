package experiment

import (
	"cmp"
	"context"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/internal/logbook"
)

func (e *session) home(ctx context.Context, _ nothing) (*nothing, error) {
	e.state.Place = nil
	return nil, e.lab.Home(ctx)
}

type moveArgs struct {
	XMM       float64 `json:"x_mm"`
	YMM       float64 `json:"y_mm"`
	Direction string  `json:"direction,omitzero"`
}

func (e *session) move(ctx context.Context, a moveArgs) (instruments.Point, error) {
	e.state.Place = nil
	err := e.restoreMount(ctx)
	if err == nil {
		err = e.lab.Move(ctx, instruments.Point{XMM: a.XMM, YMM: a.YMM}, a.Direction)
	}
	place, _ := e.lab.Position()
	e.state.Place = &place
	return place, err
}

type readArgs struct {
	Samples int `json:"samples,omitzero"`
}

func (e *session) read(ctx context.Context, a readArgs) (v logbook.Reading, err error) {
	if err := bench.Within("samples", float64(cmp.Or(a.Samples, 1)), 1, maxReadSamples); err != nil {
		return v, err
	}
	if err := e.restoreMount(ctx); err != nil {
		return v, err
	}
	r, err := e.lab.Read(ctx)
	seconds := e.seconds()
	if err == nil && a.Samples > 1 {
		r, err = e.lab.Average(ctx, a.Samples)
	}
	return logbook.Reading{Point: r.Point, Seconds: seconds, Volts: r.Volts, MonitorV: r.MonitorV, Power: r.Power, Problem: r.Problem}, err
}

type lockInArgs struct {
	TimeConstantMS *float64 `json:"time_constant_ms,omitzero"`
	SlopeDB        *int     `json:"slope_db,omitzero"`
	SensitivityV   *float64 `json:"sensitivity_v,omitzero"`
	AutoRange      *bool    `json:"auto_range,omitzero"`
	Reserve        *string  `json:"reserve,omitzero"`
}

func (e *session) setLockIn(ctx context.Context, a lockInArgs) (instruments.LockInSettings, error) {
	s := e.lab.LockIn()
	s.TimeConstantMS = valueOr(a.TimeConstantMS, s.TimeConstantMS)
	s.SlopeDB = valueOr(a.SlopeDB, s.SlopeDB)
	s.SensitivityV = valueOr(a.SensitivityV, s.SensitivityV)
	s.AutoRange = valueOr(a.AutoRange, s.AutoRange)
	s.Reserve = valueOr(a.Reserve, s.Reserve)
	err := e.lab.SetLockIn(ctx, s)
	e.noteSettings()
	return e.state.LockIn, err
}

type sourceArgs struct {
	FrequencyGHz *float64 `json:"frequency_ghz,omitzero"`
	PowerDBm     *float64 `json:"power_dbm,omitzero"`
}

type sourceValue struct {
	FrequencyGHz float64  `json:"frequency_ghz"`
	PowerDBm     *float64 `json:"power_dbm"`
}

func (e *session) setSource(ctx context.Context, a sourceArgs) (sourceValue, error) {
	err := e.lab.SetSource(ctx, valueOr(a.FrequencyGHz, e.lab.FrequencyGHz()), a.PowerDBm)
	e.noteSettings()
	return sourceValue{e.state.FrequencyGHz, e.state.PowerDBm}, err
}

func (e *session) mount(ctx context.Context, a logbook.Mount) (*nothing, error) {
	if err := checkPaths(a.Object, a.Model); err != nil {
		return nil, err
	}
	before, _ := e.lab.Position()
	place := e.state.Place
	err := e.lab.Mount(ctx, e.path(a.Object), a.Direction, e.path(a.Model))
	e.mounted(a)
	if after, _ := e.lab.Position(); after == before { // it was mounted already, so the probe was not parked
		e.state.Place = place
	}
	return nil, err
}

// seconds is the bench time since the experiment started, with the gaps between sessions.
func (e *session) seconds() float64 {
	now, _ := e.observe()
	return now.Sub(e.journal.Started).Seconds()
}

func (e *session) now(context.Context, nothing) (float64, error) { return e.seconds(), nil }

type waitArgs struct {
	Seconds float64 `json:"seconds"`
}

func (e *session) wait(ctx context.Context, a waitArgs) (*nothing, error) {
	if err := bench.Within("seconds", a.Seconds, 0, maxWaitS); err != nil {
		return nil, err
	}
	return nil, e.lab.Wait(ctx, instruments.Seconds(a.Seconds))
}

type calibrateArgs struct {
	StepsDB []float64 `json:"steps_db,omitzero"`
}

func (e *session) calibrate(ctx context.Context, a calibrateArgs) (calibrate.Summary, error) {
	r, err := e.lab.CalibrateIn(ctx, e.workFolder(), a.StepsDB)
	if err != nil {
		return calibrate.Summary{}, err
	}
	e.mounted(logbook.Mount{Object: instruments.OpenBeam})
	return r.Summary(), nil
}

type axisArgs struct {
	Direction string `json:"direction,omitzero"`
}

type axisValue struct {
	instruments.Point
	RotationDeg   float64 `json:"rotation_deg"`
	UncertaintyMM float64 `json:"uncertainty_mm"`
	MirrorX       bool    `json:"mirror_x"`
	MirrorY       bool    `json:"mirror_y"`
}

func (e *session) findAxis(ctx context.Context, a axisArgs) (axisValue, error) {
	r, err := e.lab.FindAxisIn(ctx, e.workFolder(), cmp.Or(a.Direction, instruments.Forward))
	if err != nil {
		return axisValue{}, err
	}
	e.mounted(logbook.Mount{Object: instruments.AlignmentTarget, Direction: a.Direction})
	f := r.Frame
	return axisValue{instruments.Point{XMM: f.XMM, YMM: f.YMM}, f.RotationDeg, r.UncertaintyMM, f.MirrorX, f.MirrorY}, nil
}
