package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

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
	if err := b.lockIn.Configure(ctx, settings); err != nil {
		return b.aboutLockIn(err)
	}
	b.config.LockIn.LockInSettings = settings
	return nil
}

// Revert goes back to settings that the lock-in has had. It cannot fail, as it leaves them to the next connect.
func (b *Bench) Revert(settings instruments.LockInSettings) {
	if settings != b.config.LockIn.LockInSettings {
		b.config.LockIn.LockInSettings = settings
		b.disconnect()
	}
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

func (b *Bench) readSettled(ctx context.Context, settings instruments.LockInSettings) (sample instruments.Sample, err error) {
	// While the filter settles, there is time to read the monitor and to clear the flags.
	settled, earlierV := b.Clock.Now().Add(settings.Settling()), math.Inf(1)
	if settings.MonitorInput != 0 {
		if earlierV, err = b.lockIn.Monitor(ctx); err != nil {
			return sample, err
		}
	}
	if _, err := b.lockIn.Flags(ctx); err != nil {
		return sample, err
	}
	if err := b.Clock.Sleep(ctx, settled.Sub(b.Clock.Now())); err != nil {
		return sample, err
	}
	sample, err = b.lockIn.Read(ctx)
	if earlierV < sample.MonitorV/2 {
		sample.MonitorV = earlierV // the source has only just come back, and the filter remembers
	}
	return sample, err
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

// Average is the mean of some samples, and the standard deviation of one.
type Average struct {
	Volts    float64 `json:"volts"`
	NoiseV   float64 `json:"noise_v"`
	MonitorV float64 `json:"monitor_v,omitempty"`
}

// Average takes n independent samples, at least 2, where the stages stand. A flagged one, or a source that is out, is a fault.
func (b *Bench) Average(ctx context.Context, n int) (Average, error) {
	volts, monitor := make([]float64, n), make([]float64, n)
	apart := instruments.Seconds(1 / (2 * b.config.LockIn.NoiseBandwidthHz()))
	sample, err := b.Read(ctx)
	for i := range n {
		if i > 0 {
			if err = b.Clock.Sleep(ctx, apart-b.readTime); err == nil {
				sample, err = b.lockIn.Read(ctx)
				err = b.aboutLockIn(err)
			}
		}
		if err = cmp.Or(err, FlagFault(sample.Flags), b.MonitorFault(sample.MonitorV, monitor[0])); err != nil {
			return Average{}, err
		}
		volts[i], monitor[i] = sample.Volts, sample.MonitorV
	}
	slices.Sort(monitor) // its median, as nothing else would catch a garbled digit
	mean, deviation := stat.MeanStdDev(volts, nil)
	return Average{mean, deviation, monitor[n/2]}, nil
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
