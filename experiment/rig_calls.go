package experiment

import (
	"cmp"
	"context"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/internal/logbook"
)

func (r *rig) home(ctx context.Context, _ nothing) (*nothing, error) {
	r.state.Place = nil
	return nil, r.lab.Home(ctx)
}

type moveArgs struct {
	XMM       float64  `json:"x_mm"`
	YMM       float64  `json:"y_mm"`
	Direction string   `json:"direction,omitzero"`
	ZMM       *float64 `json:"z_mm,omitzero"`
}

func (r *rig) move(ctx context.Context, a moveArgs) (instruments.Point, error) {
	r.state.Place, r.state.ZMM, r.state.Facing = nil, valueOr(a.ZMM, r.state.ZMM), cmp.Or(a.Direction, r.state.Facing)
	err := r.restoreMount(ctx)
	if err == nil && a.ZMM != nil {
		err = r.lab.MoveZ(ctx, *a.ZMM, cmp.Or(r.state.Facing, instruments.Forward))
	}
	if err == nil {
		err = r.lab.Move(ctx, instruments.Point{XMM: a.XMM, YMM: a.YMM}, a.Direction)
	}
	if err != nil {
		return instruments.Point{}, err
	}
	place, _ := r.lab.Position()
	r.state.Place = &place
	return place, nil
}

type readArgs struct {
	Samples int `json:"samples,omitzero"`
}

func (r *rig) read(ctx context.Context, a readArgs) (v logbook.Reading, err error) {
	if err := bench.Within("samples", float64(cmp.Or(a.Samples, 1)), 1, maxReadSamples); err != nil {
		return v, err
	}
	if err := r.restoreMount(ctx); err != nil {
		return v, err
	}
	got, err := r.lab.Read(ctx)
	seconds := r.seconds()
	if err == nil && a.Samples > 1 {
		got, err = r.lab.Average(ctx, a.Samples)
	}
	return logbook.Reading{Point: got.Point, ZMM: r.state.ZMM, Seconds: seconds, Volts: got.Volts, MonitorV: got.MonitorV, Power: got.Power, Problem: got.Problem}, err
}

type lockInArgs struct {
	TimeConstantMS *float64 `json:"time_constant_ms,omitzero"`
	SlopeDB        *int     `json:"slope_db,omitzero"`
	SensitivityV   *float64 `json:"sensitivity_v,omitzero"`
	AutoRange      *bool    `json:"auto_range,omitzero"`
	Reserve        *string  `json:"reserve,omitzero"`
}

func (r *rig) setLockIn(ctx context.Context, a lockInArgs) (instruments.LockInSettings, error) {
	s := r.lab.LockIn()
	s.TimeConstantMS = valueOr(a.TimeConstantMS, s.TimeConstantMS)
	s.SlopeDB = valueOr(a.SlopeDB, s.SlopeDB)
	s.SensitivityV = valueOr(a.SensitivityV, s.SensitivityV)
	s.AutoRange = valueOr(a.AutoRange, s.AutoRange)
	s.Reserve = valueOr(a.Reserve, s.Reserve)
	err := r.lab.SetLockIn(ctx, s)
	r.noteSettings()
	return r.state.LockIn, err
}

type sourceArgs struct {
	FrequencyGHz *float64 `json:"frequency_ghz,omitzero"`
	PowerDBm     *float64 `json:"power_dbm,omitzero"`
}

type sourceValue struct {
	FrequencyGHz float64  `json:"frequency_ghz"`
	PowerDBm     *float64 `json:"power_dbm"`
}

func (r *rig) setSource(ctx context.Context, a sourceArgs) (sourceValue, error) {
	err := r.lab.SetSource(ctx, valueOr(a.FrequencyGHz, r.lab.FrequencyGHz()), a.PowerDBm)
	r.noteSettings()
	return sourceValue{r.state.FrequencyGHz, r.state.PowerDBm}, err
}

func (r *rig) mount(ctx context.Context, a logbook.Mount) (*nothing, error) {
	if err := checkPaths(a.Object, a.Model); err != nil {
		return nil, err
	}
	before, _ := r.lab.Position()
	place := r.state.Place
	err := r.lab.Mount(ctx, r.path(a.Object), a.Direction, r.path(a.Model))
	r.mounted(a, r.state.ZMM)
	if err != nil {
		return nil, err
	}
	if after, _ := r.lab.Position(); after == before { // it was mounted already, so the probe was not parked
		r.state.Place = place
	}
	return nil, nil
}

func (r *rig) now(context.Context, nothing) (float64, error) { return r.seconds(), nil }

type waitArgs struct {
	Seconds float64 `json:"seconds"`
}

func (r *rig) wait(ctx context.Context, a waitArgs) (*nothing, error) {
	if err := bench.Within("seconds", a.Seconds, 0, maxWaitS); err != nil {
		return nil, err
	}
	return nil, r.lab.Wait(ctx, instruments.Seconds(a.Seconds))
}

type calibrateArgs struct {
	StepsDB []float64 `json:"steps_db,omitzero"`
}

func (r *rig) calibrate(ctx context.Context, a calibrateArgs) (calibrate.Summary, error) {
	made, err := r.lab.CalibrateIn(ctx, r.workFolder(), a.StepsDB)
	if err != nil {
		return calibrate.Summary{}, err
	}
	r.mounted(logbook.Mount{Object: instruments.OpenBeam}, 0)
	return made.Summary(), nil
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

func (r *rig) findAxis(ctx context.Context, a axisArgs) (axisValue, error) {
	found, err := r.lab.FindAxisIn(ctx, r.workFolder(), cmp.Or(a.Direction, instruments.Forward))
	if err != nil {
		return axisValue{}, err
	}
	r.mounted(logbook.Mount{Object: instruments.AlignmentTarget, Direction: a.Direction}, 0)
	f := found.Frame
	return axisValue{instruments.Point{XMM: f.XMM, YMM: f.YMM}, f.RotationDeg, found.UncertaintyMM, f.MirrorX, f.MirrorY}, nil
}

func (r *rig) prompt(ctx context.Context, a textArgs) (*nothing, error) {
	if err := a.check(); err != nil || r.journal.Pending.Answered {
		return nil, err
	}
	return nil, r.lab.Confirm(ctx, a.Text)
}
