package bench

import (
	"context"
	"fmt"
	"slices"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/sr830"
)

// lowestAutoRangeV keeps auto-ranging out of the noise: a logarithmic detector gives about this for 1 dB.
const lowestAutoRangeV = 0.01

// SetLockIn changes the lock-in's settings, which then also hold after a reconnect.
func (b *Bench) SetLockIn(ctx context.Context, settings instruments.LockInSettings) error {
	if err := sr830.Validate(settings); err != nil {
		return err
	}
	b.config.LockIn.LockInSettings = settings
	return b.aboutLockIn(b.lockIn.Configure(ctx, settings))
}

// Read lets the filter settle and takes a sample, changing range first if the settings allow it.
// Faults from before the settling do not show in its flags.
func (b *Bench) Read(ctx context.Context) (sample instruments.Sample, err error) {
	for range 10 {
		settings := b.config.LockIn.LockInSettings
		if sample, err = b.readSettled(ctx, settings); err != nil || !settings.AutoRange {
			return sample, b.aboutLockIn(err)
		}
		if settings.SensitivityV = rangeFor(sample); settings.SensitivityV == sample.RangeV {
			break
		}
		if err := b.SetLockIn(ctx, settings); err != nil {
			return sample, err
		}
	}
	return sample, nil
}

func (b *Bench) readSettled(ctx context.Context, settings instruments.LockInSettings) (instruments.Sample, error) {
	// The flags are cleared while the filter settles.
	settled := b.Clock.Now().Add(settings.Settling())
	if _, err := b.lockIn.Flags(ctx); err != nil {
		return instruments.Sample{}, err
	}
	if err := b.Clock.Sleep(ctx, settled.Sub(b.Clock.Now())); err != nil {
		return instruments.Sample{}, err
	}
	return b.lockIn.Read(ctx)
}

// rangeFor keeps a range while the signal is between a tenth of it and an overload.
func rangeFor(s instruments.Sample) float64 {
	ranges := sr830.Sensitivities()
	switch {
	case s.Flags&instruments.Overload != 0:
		return slices.Max(ranges)
	case s.Volts > s.RangeV/10:
		return s.RangeV
	}
	fitting, _ := slices.BinarySearch(ranges, max(2*s.Volts, lowestAutoRangeV))
	return min(ranges[fitting], s.RangeV)
}

// ReadClean is Read, but a flagged sample is a fault.
func (b *Bench) ReadClean(ctx context.Context) (instruments.Sample, error) {
	sample, err := b.Read(ctx)
	if err != nil {
		return sample, err
	}
	return sample, FlagFault(sample.Flags)
}

// FlagFault explains a lock-in's flags. It is nil without any.
func FlagFault(flags instruments.Flags) error {
	switch {
	case flags&instruments.Unlocked != 0:
		return instruments.Fault(instruments.ErrSignal, "the lock-in's reference is unlocked; check the cable from the modulation to REF IN")
	case flags&instruments.Overload != 0:
		return instruments.Fault(instruments.ErrSignal, "the lock-in is overloaded; add attenuation, or raise lockin.sensitivity_v")
	}
	return nil
}

// MonitorFault fails if the monitor says that the source is out, given its usual reading or 0 if that is not known.
func (b *Bench) MonitorFault(volts, usualV float64) error {
	const lowestV = 0.02 // 60 steps of the auxiliary input's converter
	input := b.config.LockIn.MonitorInput
	if input == 0 || volts >= lowestV && (usualV == 0 || volts > usualV/2 && volts < usualV*2) {
		return nil
	}
	return instruments.Fault(instruments.ErrSignal, fmt.Sprintf("the source is out, as its monitor reads %.3g V; check the source and the cable to aux input %d", volts, input))
}
