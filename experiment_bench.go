package thzlab

import (
	"cmp"
	"context"
	"time"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
)

func (e *experiment) home(ctx context.Context, _ nothing) (*nothing, error) {
	e.state.Place = nil
	return nil, e.lab.Home(ctx)
}

type moveArgs struct {
	XMM       float64 `json:"x_mm"`
	YMM       float64 `json:"y_mm"`
	Direction string  `json:"direction,omitzero"`
}

func (e *experiment) move(ctx context.Context, a moveArgs) (instruments.Point, error) {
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

type readValue struct {
	instruments.Point
	Seconds  float64  `json:"seconds"`
	Volts    float64  `json:"volts"`
	MonitorV float64  `json:"monitor_v"`
	Power    *float64 `json:"power"`
	Problem  string   `json:"problem"`
}

func (e *experiment) read(ctx context.Context, a readArgs) (v readValue, err error) {
	if err := bench.Within("samples", float64(cmp.Or(a.Samples, 1)), 1, maxReadSamples); err != nil {
		return v, err
	}
	if err := e.restoreMount(ctx); err != nil {
		return v, err
	}
	r, err := e.lab.Read(ctx)
	if err != nil {
		return v, err
	}
	v = readValue{r.Point, e.seconds(), r.Volts, r.MonitorV, r.Power, r.Problem}
	if a.Samples < 2 {
		return v, nil
	}
	level, err := e.average(ctx, a.Samples)
	if err != nil {
		return v, err
	}
	v.Volts, v.MonitorV, v.Problem = level.Volts, level.MonitorV, ""
	cal, _, err := e.lab.calibration(e.lab.conditions(), false)
	if cal != nil {
		power, flags := cal.Power(level.Volts, e.lab.config.Receiver.AttenuationDB)
		v.Power, v.Problem = &power, flags.String()
	}
	return v, err
}

func (e *experiment) average(ctx context.Context, samples int) (level bench.Average, err error) {
	err = e.lab.bench.Do(ctx, func() error {
		level, err = e.lab.bench.Average(ctx, samples)
		return err
	})
	return level, err
}

type lockInArgs struct {
	TimeConstantMS *float64 `json:"time_constant_ms,omitzero"`
	SlopeDB        *int     `json:"slope_db,omitzero"`
	SensitivityV   *float64 `json:"sensitivity_v,omitzero"`
	AutoRange      *bool    `json:"auto_range,omitzero"`
	Reserve        *string  `json:"reserve,omitzero"`
}

func (e *experiment) setLockIn(ctx context.Context, a lockInArgs) (instruments.LockInSettings, error) {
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

func (e *experiment) setSource(ctx context.Context, a sourceArgs) (sourceValue, error) {
	err := e.lab.SetSource(ctx, valueOr(a.FrequencyGHz, e.lab.FrequencyGHz()), a.PowerDBm)
	e.noteSettings()
	return sourceValue{e.state.FrequencyGHz, e.state.PowerDBm}, err
}

type mountArgs struct {
	Object    string `json:"object"`
	Direction string `json:"direction,omitzero"`
	Model     string `json:"model,omitzero"`
}

func (e *experiment) mount(ctx context.Context, a mountArgs) (*nothing, error) {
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
func (e *experiment) seconds() float64 {
	now, _ := e.observe()
	return now.Sub(e.journal.Started).Seconds()
}

func (e *experiment) now(context.Context, nothing) (float64, error) { return e.seconds(), nil }

type waitArgs struct {
	Seconds float64 `json:"seconds"`
}

func (e *experiment) wait(ctx context.Context, a waitArgs) (*nothing, error) {
	if err := bench.Within("seconds", a.Seconds, 0, maxWaitS); err != nil {
		return nil, err
	}
	return nil, e.lab.Wait(ctx, instruments.Seconds(a.Seconds))
}

type calibrateArgs struct {
	StepsDB []float64 `json:"steps_db,omitzero"`
}

type calibrationValue struct {
	ID            string    `json:"id"`
	Created       time.Time `json:"created"`
	FrequencyGHz  float64   `json:"frequency_ghz"`
	VoltsPerDB    float64   `json:"volts_per_db"`
	FloorDB       float64   `json:"floor_db"`
	CompressionDB float64   `json:"compression_db"`
}

func summarizeCalibration(c *calibrate.Calibration) calibrationValue {
	return calibrationValue{c.ID, c.Created, c.FrequencyGHz, c.Curve.VoltsPerDB, c.Curve.FloorDB, c.Curve.CompressionDB}
}

func (e *experiment) calibrate(ctx context.Context, a calibrateArgs) (calibrationValue, error) {
	r, err := e.lab.CalibrateIn(ctx, e.workFolder(), a.StepsDB)
	if err != nil {
		return calibrationValue{}, err
	}
	e.mounted(mountArgs{Object: instruments.OpenBeam})
	return summarizeCalibration(r.Calibration), nil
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

func (e *experiment) findAxis(ctx context.Context, a axisArgs) (axisValue, error) {
	r, err := e.lab.FindAxisIn(ctx, e.workFolder(), cmp.Or(a.Direction, instruments.Forward))
	if err != nil {
		return axisValue{}, err
	}
	e.mounted(mountArgs{Object: instruments.AlignmentTarget, Direction: a.Direction})
	f := r.Frame
	return axisValue{instruments.Point{XMM: f.XMM, YMM: f.YMM}, f.RotationDeg, r.UncertaintyMM, f.MirrorX, f.MirrorY}, nil
}
