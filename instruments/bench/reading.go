package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/instruments"
)

const (
	// Auto-ranging keeps a range from a fiftieth of it up to an overload, and changes to one that has room for headroom times the signal.
	leastOfRange, headroom = 0.02, 4
	maxRangeChanges        = 24
	// linkShare is how much of the lock-in's link the buffer's samples may fill; the rest is for commands.
	linkShare   = 0.6
	bitsPerByte = 10 // on a serial line
)

// Meter is the lock-in.
type Meter struct {
	bench   *shared
	lockIn  instruments.LockIn
	applied instruments.LockInSettings
	tried   bool // a connect has got as far as a reading
}

func (m *Meter) device() instruments.LockIn {
	m.bench.mustBeInJob()
	return m.lockIn
}

func (m *Meter) about(err error) error { return about("lock-in", m.bench.config.LockIn.Endpoint, err) }

func (m *Meter) connect(ctx context.Context, links *Links) error {
	config := m.bench.config.LockIn
	driver, err := lockInDrivers.find(config.Driver)
	if err != nil {
		return err
	}
	lockIn, err := driver.Open(ctx, links, config)
	if err == nil {
		m.lockIn, err = lockIn, recognize(&m.bench.identity.LockIn, lockIn.Identity())
	}
	if err == nil {
		m.noteAbilities()
		err = m.configure(ctx, m.bench.config.LockIn.LockInSettings)
	}
	if err == nil {
		err = m.trial(ctx)
	}
	return m.about(err)
}

// trial times one reading. A detector that reports a monitor without being asked has one.
func (m *Meter) trial(ctx context.Context) error {
	start, config := m.bench.Clock.Now(), &m.bench.config.LockIn
	sample, err := m.device().Read(ctx)
	m.bench.abilities.ReadTime = m.bench.Clock.Now().Sub(start)
	if sample.MonitorV != 0 && config.MonitorInput == 0 && !m.tried {
		config.MonitorInput = 1
	}
	m.tried = m.tried || err == nil
	return err
}

func (m *Meter) noteAbilities() {
	can := &m.bench.abilities
	if adjustable, is := m.lockIn.(instruments.Adjustable); is {
		// Forward and backward differ tenfold, and a proportional detector's volts with them.
		if !m.tried && m.bench.config.Receiver.Response.Proportional() {
			m.bench.config.LockIn.AutoRange = true
		}
		can.RangesV, can.TimeConstantsMS = adjustable.RangesV(), adjustable.TimeConstantsMS()
	}
	if buffered, is := m.lockIn.(instruments.Buffered); is {
		can.Buffer = buffered.Buffer()
		bytesPerS, rates := linkShare*float64(m.bench.config.LockIn.Resolved().Baud)/bitsPerByte, can.Buffer.RatesHz
		for len(rates) > 1 && rates[len(rates)-1]*float64(can.Buffer.SampleBytes) > bytesPerS {
			rates = rates[:len(rates)-1]
		}
		can.Buffer.RatesHz = rates
	}
}

func (m *Meter) configure(ctx context.Context, settings instruments.LockInSettings) error {
	if settings.AutoRange && len(m.bench.abilities.RangesV) == 0 {
		return errors.New("it has no ranges to choose from; leave out auto_range")
	}
	m.applied = settings
	return m.device().Configure(ctx, settings)
}

// catchUp applies settings that have been reverted.
func (m *Meter) catchUp(ctx context.Context) error {
	if settings := m.bench.config.LockIn.LockInSettings; settings != m.applied {
		return m.about(m.configure(ctx, settings))
	}
	return nil
}

// Set changes the lock-in's settings, which then also hold after a reconnect.
func (m *Meter) Set(ctx context.Context, settings instruments.LockInSettings) error {
	settings, err := m.bench.config.LockIn.choose(settings)
	if err != nil {
		return err
	}
	if err := m.configure(ctx, settings); err != nil {
		return m.about(err)
	}
	m.bench.config.LockIn.LockInSettings = settings
	return nil
}

// WithBuffer lends the lock-in's buffer to a function, and says in any error which instrument failed.
func (m *Meter) WithBuffer(use func(instruments.Buffered) error) error {
	buffered, is := m.device().(instruments.Buffered)
	if !is {
		return m.about(errors.New("it has no buffer; use step mode"))
	}
	return m.about(use(buffered))
}

// Sample takes one reading at once.
func (m *Meter) Sample(ctx context.Context) (instruments.Sample, error) {
	sample, err := m.device().Read(ctx)
	if err == nil && !(math.Abs(sample.Volts)+math.Abs(sample.MonitorV) < math.MaxFloat64) {
		err = instruments.Fault(instruments.ErrLink, "a reading that is not a number")
	}
	return sample, m.about(err)
}

// Read lets the filter settle and takes a sample, changing range first if the settings allow it.
// Faults from before the settling do not show in its flags.
func (m *Meter) Read(ctx context.Context) (sample instruments.Sample, err error) {
	ranger := m.bench.abilities.Ranger()
	for range maxRangeChanges {
		settings := m.bench.config.LockIn.LockInSettings
		if sample, err = m.readSettled(ctx, settings); err != nil || !settings.AutoRange {
			return sample, err
		}
		if settings.SensitivityV = ranger.Next(sample); settings.SensitivityV == sample.RangeV {
			break
		}
		if err := m.Set(ctx, settings); err != nil {
			return sample, err
		}
	}
	return sample, nil
}

func (m *Meter) readSettled(ctx context.Context, settings instruments.LockInSettings) (sample instruments.Sample, err error) {
	clock := m.bench.Clock
	// While the filter settles, there is time to read the monitor and to clear the flags.
	settled, earlierV := clock.Now().Add(settings.Settling()), math.Inf(1)
	latched, isLatched := m.device().(instruments.Latched)
	switch {
	case settings.MonitorInput != 0 && isLatched:
		earlierV, err = latched.Monitor(ctx)
	case settings.MonitorInput != 0:
		sample, err = m.device().Read(ctx)
		earlierV = sample.MonitorV
	}
	if err == nil && isLatched {
		_, err = latched.Flags(ctx)
	}
	if err != nil {
		return sample, m.about(err)
	}
	if err := clock.Sleep(ctx, settled.Sub(clock.Now())); err != nil {
		return sample, err
	}
	sample, err = m.Sample(ctx)
	if earlierV < sample.MonitorV/2 {
		sample.MonitorV = earlierV // the source has only just come back, and the filter remembers
	}
	return sample, err
}

// Ranger looks for the range for one reading or one sweep.
type Ranger struct {
	rangesV   []float64
	overloads map[float64]int // by range
}

// Ranger starts such a search.
func (a Abilities) Ranger() Ranger { return Ranger{a.RangesV, map[float64]int{}} }

// Next returns the range to try after a reading, or after the peak of a sweep. It is the same if that will do.
func (r Ranger) Next(s instruments.Sample) float64 {
	fitting := func(volts float64) float64 {
		i, _ := slices.BinarySearch(r.rangesV, volts)
		return r.rangesV[min(i, len(r.rangesV)-1)]
	}
	switch next := fitting(headroom * s.Volts); {
	case s.Flags&instruments.Overload != 0:
		r.overloads[s.RangeV]++
		return fitting(2 * headroom * s.RangeV)
	case s.Volts > leastOfRange*s.RangeV && s.Volts < s.RangeV:
		return s.RangeV
	case next < s.RangeV && len(r.overloads) > 0 && slices.Max(slices.Collect(maps.Values(r.overloads))) > 1:
		return s.RangeV // it is interference that overloads the lower ranges, time after time
	default:
		return next
	}
}

// Average is the mean of some samples, and the standard deviation of one.
type Average struct {
	Volts    float64 `json:"volts"`
	NoiseV   float64 `json:"noise_v"`
	MonitorV float64 `json:"monitor_v,omitempty"`
}

// AboveDB is how much stronger a is than b, apart from any drift that the monitor shows.
func (a Average) AboveDB(b Average, response instruments.Response) float64 {
	db := response.LevelDB(a.Volts) - response.LevelDB(b.Volts)
	if a.MonitorV > 0 && b.MonitorV > 0 {
		db -= 10 * math.Log10(a.MonitorV/b.MonitorV)
	}
	return db
}

// Average takes n independent samples, at least 2, where the stages stand. A flagged one, or a source that is out, is a fault.
func (m *Meter) Average(ctx context.Context, n int) (Average, error) {
	config := m.bench.config.LockIn
	volts, monitor := make([]float64, n), make([]float64, n)
	apart := instruments.Seconds(1 / (2 * config.NoiseBandwidthHz()))
	sample, err := m.Read(ctx)
	for i := range n {
		if i > 0 {
			if err = m.bench.Clock.Sleep(ctx, apart-m.bench.abilities.ReadTime); err == nil {
				sample, err = m.Sample(ctx)
			}
			if err == nil && config.AutoRange && sample.Flags&instruments.Overload != 0 {
				sample, err = m.Read(ctx)
			}
		}
		if err = cmp.Or(err, FlagFault(sample.Flags), config.MonitorFault(sample.MonitorV, monitor[0])); err != nil {
			return Average{}, err
		}
		volts[i], monitor[i] = sample.Volts, sample.MonitorV
	}
	slices.Sort(monitor) // its median, as nothing else would catch a garbled digit
	mean, deviation := stat.MeanStdDev(volts, nil)
	return Average{mean, deviation, monitor[n/2]}, nil
}

// Dark is Average for a reading that may be a millionth of the one before, which the filter needs longer to forget.
func (m *Meter) Dark(ctx context.Context, n int) (Average, error) {
	if err := m.bench.Clock.Sleep(ctx, 2*m.bench.config.LockIn.Settling()); err != nil {
		return Average{}, err
	}
	return m.Average(ctx, n)
}

// FlagFault explains a lock-in's flags. It is nil without any.
func FlagFault(flags instruments.Flags) error {
	switch {
	case flags&instruments.Unlocked != 0:
		return instruments.Fault(instruments.ErrSignal, "the lock-in's reference is unlocked; check the cable from the modulation to REF IN")
	case flags&instruments.Overload != 0:
		return instruments.Fault(instruments.ErrSignal, "the lock-in is overloaded; add attenuation, or choose a wider range")
	}
	return nil
}

// MonitorFault fails if the monitor says that the source is out, given its usual reading or 0 if that is not known.
func (l LockIn) MonitorFault(volts, usualV float64) error {
	driver, _ := lockInDrivers.find(l.Driver) // Validate has reported an unknown one
	if l.MonitorInput == 0 || volts > 0 && volts >= driver.LeastMonitorV && (usualV == 0 || volts > usualV/2 && volts < usualV*2) {
		return nil
	}
	return instruments.Fault(instruments.ErrSignal,
		fmt.Sprintf("the source is out, as its monitor reads %.3g V; check the source and the monitor's cable", volts))
}
