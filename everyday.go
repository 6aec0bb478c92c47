package thzlab

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
)

// Position is where the stages stand, in stage coordinates. It means nothing unless they are homed.
func (l *Lab) Position() (at instruments.Point, homed bool) {
	return l.bench.Place()
}

// Home asks the operator, and homes the stages.
func (l *Lab) Home(ctx context.Context) error {
	agreed := false
	return l.bench.Do(ctx, func(ctx context.Context, on bench.Session) error {
		before := l.bench.Homing()
		err := on.Stages.Home(ctx, agreed)
		agreed = agreed || l.bench.Homing() != before
		return err
	})
}

// Move takes the probe to a place, homing first if need be. With a direction the place is in design coordinates, without one in stage coordinates.
// With a direction, the probe first goes to ZMM along the beam.
func (l *Lab) Move(ctx context.Context, to instruments.Point, direction string) error {
	limits := l.bench.Limits()
	if direction != "" {
		parsed, err := design.ParseDirection(direction)
		if err != nil {
			return err
		}
		frame, _, err := l.frame(string(parsed))
		if err != nil {
			return err
		}
		if limits, err = l.config.Stages.InPlane(l.zMM, string(parsed)); err != nil {
			return fmt.Errorf("%w; choose another z", err)
		}
		to = frame.ToStage(to)
	}
	if err := limits.Check(bench.Around(to)); err != nil {
		return fmt.Errorf("%w; choose a place that the bench config allows", err)
	}
	if direction != "" {
		if err := l.MoveZ(ctx, l.zMM, direction); err != nil {
			return err
		}
	}
	return l.bench.Do(ctx, func(ctx context.Context, on bench.Session) error {
		if err := on.Stages.EnsureHomed(ctx); err != nil {
			return err
		}
		return on.Stages.MoveTo(ctx, to)
	})
}

// Reading is the lock-in's value where the probe stands.
type Reading struct {
	instruments.Point // in stage coordinates
	instruments.Sample
	Power     *float64 `json:"power,omitempty"`   // as a fraction of the calibration's open beam, not corrected for drift; nil without one, or if saturated
	Problem   string   `json:"problem,omitempty"` // the flags in words
	Simulated bool     `json:"simulated"`
}

// Read takes one settled reading. An overload or a lost reference is flagged, not an error.
func (l *Lab) Read(ctx context.Context) (Reading, error) {
	return l.reading(ctx, func(ctx context.Context, on bench.Session) (instruments.Sample, error) {
		if err := on.Source.Drive(ctx); err != nil {
			return instruments.Sample{}, err
		}
		return on.LockIn.Read(ctx)
	})
}

// Average is the mean of some independent readings. An overload or a lost reference is a fault, from which the bench tries to recover.
func (l *Lab) Average(ctx context.Context, samples int) (Reading, error) {
	return l.reading(ctx, func(ctx context.Context, on bench.Session) (instruments.Sample, error) {
		level, err := on.LockIn.Average(ctx, samples)
		return instruments.Sample{Volts: level.Volts, MonitorV: level.MonitorV}, err
	})
}

// reading takes a sample, and converts it by the lab's calibration if there is one.
func (l *Lab) reading(ctx context.Context, take func(context.Context, bench.Session) (instruments.Sample, error)) (Reading, error) {
	cal, _, err := l.store.Calibration(l.conditions(), false, l.simulated)
	if err != nil {
		return Reading{}, err
	}
	if cal != nil && cal.ID != l.announced && l.store.Stale(cal) {
		l.announced = cal.ID
		l.notify("Readings are converted by %s, which has not been checked lately.", cal.Describe())
	}
	reading := Reading{Simulated: l.simulated}
	reading.Point, _ = l.Position()
	err = l.bench.Do(ctx, func(ctx context.Context, on bench.Session) (err error) {
		reading.Sample, err = take(ctx, on)
		return err
	})
	if cal != nil {
		power, flags := cal.Power(reading.Volts, l.config.Receiver.AttenuationDB)
		if reading.Flags |= flags; flags&instruments.AboveSpan == 0 {
			reading.Power = &power
		}
	}
	reading.Problem = reading.Flags.String()
	return reading, err
}

// ReadLive passes readings to show a few times a second: count of them or, if that is 0, until the context ends. It returns the last.
func (l *Lab) ReadLive(ctx context.Context, count int, show func(Reading)) (last Reading, err error) {
	if count == 0 && l.twin != nil && l.twin.Speed == 0 {
		l.twin.Speed = 1 // someone is watching
		defer func() { l.twin.Speed = 0 }()
	}
	for n := 1; err == nil; n++ {
		var reading Reading
		if reading, err = l.Read(ctx); err != nil {
			break
		}
		last = reading
		if show(last); n == count {
			break
		}
		err = l.Wait(ctx, 150*time.Millisecond)
	}
	if count == 0 && errors.Is(err, context.Canceled) {
		err = nil
	}
	return last, err
}

// LockIn returns the lock-in's settings.
func (l *Lab) LockIn() instruments.LockInSettings { return l.bench.Config().LockIn.LockInSettings }

// SetLockIn changes the lock-in's settings and reads them back.
func (l *Lab) SetLockIn(ctx context.Context, settings instruments.LockInSettings) error {
	return l.bench.Do(ctx, func(ctx context.Context, on bench.Session) error { return on.LockIn.Set(ctx, settings) })
}

// FrequencyGHz is the source's frequency after the multiplier.
func (l *Lab) FrequencyGHz() float64 { return l.bench.Config().Source.FrequencyGHz }

// SourceDBm is the synthesizer's power, or nil if the bench has no synthesizer.
func (l *Lab) SourceDBm() *float64 {
	if synthesizer := l.bench.Config().Source.Synthesizer; synthesizer != nil {
		return synthesizer.PowerDBm
	}
	return nil
}

// SetSource moves the source and the local oscillator together, within the config's limits. A nil power keeps the source's.
// The operator is asked to tune whatever has no synthesizer under control.
func (l *Lab) SetSource(ctx context.Context, frequencyGHz float64, powerDBm *float64) error {
	return l.bench.Do(ctx, func(ctx context.Context, on bench.Session) error { return on.Source.Set(ctx, frequencyGHz, powerDBm) })
}
