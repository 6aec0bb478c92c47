// Package sr830 drives a Stanford Research SR830 lock-in amplifier over RS-232 or GPIB, by revision 2.5 of its manual.
package sr830

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/transport"
)

const replyTimeout = time.Second

// Bits of LIAS? and *ESR?.
const (
	overloadBits  = 0x07
	unlockedBit   = 0x08
	disturbedBits = 0xC0 // a key was pressed, or the power came on
)

// Dev is one SR830.
type Dev struct {
	link     transport.Messenger
	identity string
	settings instruments.LockInSettings
	applied  []setting
	armed    string // the buffer settings last sent
}

// Open ends whatever an earlier session left going and identifies the instrument. It changes no measurement setting.
func Open(ctx context.Context, link transport.Messenger) (*Dev, error) {
	d := &Dev{link: link}
	// Both ports listen but only one answers: GPIB, until told otherwise.
	greeting, remedy := "OUTX 0;FAST 0;PAUS", "check the port, the baud rate on its front panel and that the cable is straight, not null-modem"
	if link.GPIB() {
		greeting, remedy = "OUTX 1;FAST 0;PAUS", "check that it is on and its GPIB address"
	}
	err := d.greet(ctx, greeting)
	if errors.Is(err, instruments.ErrLink) {
		return nil, fmt.Errorf("%w to *IDN?; %s", err, remedy)
	} else if err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Dev) greet(ctx context.Context, greeting string) error {
	if _, err := d.link.Send(greeting); err != nil {
		return err
	}
	if err := d.link.Clear(ctx); err != nil {
		return err
	}
	// Again, in case the first ran into half a command.
	if _, err := d.link.Send(greeting + ";*IDN?"); err != nil {
		return err
	}
	reply, err := d.awaitIdentity(ctx)
	if err != nil {
		return err
	}
	// Replies have no checksum, and a garbled identity would pass for another unit's.
	if _, err := d.link.Send("*IDN?"); err != nil {
		return err
	}
	again, err := d.link.Line(ctx, replyTimeout)
	switch fields := strings.Split(reply, ","); {
	case err != nil:
		return err
	case len(fields) != 3 || !strings.HasSuffix(again, reply):
		return errNoSR830
	case fields[0] != "SR830":
		return fmt.Errorf("the lock-in is an %+.40q, whose commands differ; connect an SR830", fields[0])
	default:
		d.identity = fields[0] + " " + fields[1]
		return nil
	}
}

var errNoSR830 = instruments.Fault(instruments.ErrLink, "no SR830's reply")

// awaitIdentity skips late replies to the last session, and returns what follows the maker's name.
func (d *Dev) awaitIdentity(ctx context.Context) (string, error) {
	for stale := range 100 {
		line, err := d.link.Line(ctx, replyTimeout)
		if stale > 0 && errors.Is(err, transport.ErrTimeout) {
			break
		} else if err != nil {
			return "", err
		}
		if _, rest, found := strings.Cut(line, "Stanford_Research_Systems,"); found {
			return rest, nil
		}
	}
	return "", errNoSR830
}

// Identity is the model and serial number.
func (d *Dev) Identity() string { return d.identity }

func parseNumbers(reply string) ([]float64, bool) {
	var values []float64
	for field := range strings.SplitSeq(reply, ",") {
		value, err := strconv.ParseFloat(strings.TrimSpace(field), 64)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, false
		}
		values = append(values, value)
	}
	return values, true
}

// ask sends a line and returns the numbers of its replies, which hold counts of them.
func (d *Dev) ask(ctx context.Context, line string, counts ...int) ([]float64, error) {
	if _, err := d.link.Send(line); err != nil {
		return nil, err
	}
	var all []float64
	for _, count := range counts {
		reply, err := d.link.Line(ctx, replyTimeout)
		if errors.Is(err, instruments.ErrLink) {
			return nil, fmt.Errorf("%w to %s", err, line)
		} else if err != nil {
			return nil, err
		}
		values, ok := parseNumbers(reply)
		if !ok || len(values) != count {
			return nil, transport.Garbled(line, reply)
		}
		all = append(all, values...)
	}
	return all, nil
}

// askInteger is ask for one whole number of at most limit.
func (d *Dev) askInteger(ctx context.Context, line string, limit int) (int, error) {
	values, err := d.ask(ctx, line, 1)
	if err != nil {
		return 0, err
	}
	return integer(line, values[0], limit)
}

func integer(query string, value float64, limit int) (int, error) {
	if value < 0 || value > float64(limit) || value != math.Trunc(value) {
		return 0, transport.Garbled(query, fmt.Sprint(value))
	}
	return int(value), nil
}

// Configure sends the settings that differ from the last ones, and reads each back.
func (d *Dev) Configure(ctx context.Context, settings instruments.LockInSettings) error {
	list, err := encode(settings)
	if err != nil {
		return err
	}
	if d.applied == nil {
		if _, err := d.link.Send("*CLS"); err != nil {
			return err
		}
	}
	before, changed := d.applied, false
	d.applied = nil // until all is well
	for i, s := range list {
		if slices.Contains(before, s) && (i < len(list)-1 || !changed) {
			continue
		}
		changed = true
		if err := d.apply(ctx, s); err != nil {
			return err
		}
	}
	d.settings, d.applied = settings, list
	return nil
}

// apply tries twice, to tell a garbled reply from a refusal.
func (d *Dev) apply(ctx context.Context, s setting) (err error) {
	want, _ := parseNumbers(s.reply)
	var got []float64
	for range 2 {
		got, err = d.ask(ctx, s.command+";"+s.query, len(want))
		if err != nil || slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-4*b }) {
			return err
		}
	}
	return fmt.Errorf("%s reads back as %v; a short time constant needs a lower reserve or a steeper slope", s.command, got)
}

// Read asks for X and Y along with R. Replies have no checksum, so their agreement stands in for one. They are not taken at quite
// the same moment, so noise can part them too. Garbling does not strike twice, so the middle one of three such readings is taken.
func (d *Dev) Read(ctx context.Context) (instruments.Sample, error) {
	var doubted []instruments.Sample
	for range 3 {
		sample, agree, err := d.snap(ctx)
		if err != nil || agree || sample.Flags != 0 {
			return sample, err
		}
		doubted = append(doubted, sample)
	}
	slices.SortFunc(doubted, func(a, b instruments.Sample) int { return cmp.Compare(a.Volts, b.Volts) })
	return doubted[1], nil
}

func (d *Dev) snap(ctx context.Context) (sample instruments.Sample, agree bool, err error) {
	const agreement, firstAuxCode = 0.003, 5 // the former as a share of the range
	query, count := "SNAP?1,2,3", 3
	if input := d.settings.MonitorInput; input != 0 {
		query, count = fmt.Sprintf("%s,%d", query, firstAuxCode+input-1), 4
	}
	values, err := d.ask(ctx, query+";LIAS?", count, 1)
	if err != nil {
		return sample, false, err
	}
	x, y, r := values[0], values[1], values[2]
	bits, err := integer("LIAS?", values[count], math.MaxUint8)
	phaseDeg := math.Round(math.Atan2(y, x)*18000/math.Pi) / 100 // to the instrument's own 0.01 degrees
	sample = instruments.Sample{Volts: r, RangeV: d.settings.SensitivityV, PhaseDeg: &phaseDeg, Flags: flagsOf(bits)}
	if count == 4 {
		sample.MonitorV = values[3]
	}
	return sample, math.Abs(math.Hypot(x, y)-r) <= agreement*sample.RangeV, err
}

func flagsOf(bits int) (flags instruments.Flags) {
	if bits&overloadBits != 0 {
		flags |= instruments.Overload
	}
	if bits&unlockedBit != 0 {
		flags |= instruments.Unlocked
	}
	return flags
}

// Flags returns and clears the latched faults. It fails if the settings may have changed.
func (d *Dev) Flags(ctx context.Context) (instruments.Flags, error) {
	const query = "LIAS?;*ESR?"
	values, err := d.ask(ctx, query, 1, 1)
	if err != nil {
		return 0, err
	}
	if int(values[1])&disturbedBits != 0 {
		return 0, instruments.Fault(instruments.ErrLink, "it was switched off, or its front panel was touched")
	}
	bits, err := integer(query, values[0], math.MaxUint8)
	return flagsOf(bits), err
}

// Monitor reads the configured auxiliary input.
func (d *Dev) Monitor(ctx context.Context) (float64, error) {
	values, err := d.ask(ctx, fmt.Sprintf("OAUX?%d", d.settings.MonitorInput), 1)
	if err != nil {
		return 0, err
	}
	return values[0], nil
}

// Arm empties the buffer, and returns once that is done. The rate is a power of two.
func (d *Dev) Arm(ctx context.Context, rateHz float64, triggered bool) error {
	const oneHzCode = 4
	line, wanted := "REST;", fmt.Sprintf("SRAT %d;TSTR %d;", oneHzCode+int(math.Log2(rateHz)), onOff(triggered))
	if wanted != d.armed {
		line, d.armed = line+wanted, wanted
	}
	_, err := d.askInteger(ctx, line+"SPTS?", 0)
	return err
}

// StartBuffer starts storing.
func (d *Dev) StartBuffer(context.Context) (time.Duration, error) { return d.link.Send("STRT") }

// Fetch reads new samples in binary, by count: nothing marks their end, and they may hold any byte.
func (d *Dev) Fetch(ctx context.Context, volts []float64, last bool) ([]float64, error) {
	query := "SPTS?"
	if last {
		query = "PAUS;SPTS?"
	}
	stored, err := d.askInteger(ctx, query, bufferPoints)
	if err != nil || stored == len(volts) {
		return volts, err
	}
	if stored < len(volts) {
		return volts, instruments.Fault(instruments.ErrLink, "the buffer lost its samples")
	}
	query = fmt.Sprintf("TRCB?1,%d,%d", len(volts), stored-len(volts))
	if _, err := d.link.Send(query); err != nil {
		return volts, err
	}
	data, err := d.link.Bytes(ctx, sampleBytes*(stored-len(volts)), replyTimeout)
	if errors.Is(err, instruments.ErrLink) {
		err = fmt.Errorf("%w to %s", err, query)
	}
	for point := range slices.Chunk(data, sampleBytes) {
		value := float64(math.Float32frombits(binary.LittleEndian.Uint32(point)))
		if !(value >= 0 && value <= 10) { // R is never negative, nor near this even in overload
			return volts, transport.Garbled(query, string(point))
		}
		volts = append(volts, value)
	}
	return volts, err
}

var _ interface {
	instruments.LockIn
	instruments.Adjustable
	instruments.Buffered
} = (*Dev)(nil)
