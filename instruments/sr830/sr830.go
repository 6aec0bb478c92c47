// Package sr830 drives a Stanford Research SR830 lock-in amplifier over RS-232 or GPIB, by revision 2.5 of its manual.
package sr830

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/internal/srs"
	"github.com/thzlab/thzlab/instruments/transport"
)

const (
	model        = "SR830"
	overloadBits = 0x07 // of LIAS?
	bufferPoints = 16383
	sampleBytes  = 4
)

// Dev is one SR830.
type Dev struct {
	srs.Choices
	link     srs.Link
	identity string
	settings instruments.LockInSettings
	armed    string // the buffer settings last sent
}

// Open ends whatever an earlier session left going and identifies the instrument. It changes no measurement setting.
func Open(ctx context.Context, link transport.Messenger) (*Dev, error) {
	d := &Dev{link: srs.Link{Messenger: link}}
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
	found, serial, err := d.link.Identify(ctx, greeting+";*IDN?")
	if err == nil && found != model {
		return fmt.Errorf(`the lock-in is an %+.40q, whose commands differ; for an SR860 or SR865, set lockin.driver = "sr860"`, found)
	}
	d.identity = found + " " + serial
	return err
}

// Identity is the model and serial number.
func (d *Dev) Identity() string { return d.identity }

// Choose returns settings as they will be applied, or says why they cannot be.
func Choose(s instruments.LockInSettings) (instruments.LockInSettings, error) {
	return srs.Choose(model, s)
}

// Configure sends the settings that differ from the last ones, and reads each back.
func (d *Dev) Configure(ctx context.Context, s instruments.LockInSettings) error {
	codes, err := srs.Encode(model, s)
	if err != nil {
		return err
	}
	list := []srs.Setting{srs.Plain("FMOD", 0), srs.Plain("RSLP", codes.Reference)}
	if codes.Reference == srs.InternalReference {
		list = []srs.Setting{srs.Plain("FMOD", 1), srs.Plain("FREQ", s.ChopHz)}
	}
	list = append(list, srs.Plain("HARM", 1), srs.Plain("ISRC", 0),
		srs.Plain("ICPL", 0), // AC: a logarithmic detector's 2 V of DC would overload the input
		srs.Plain("ILIN", 0), srs.Plain("SYNC", codes.Synchronous))
	for output := 1; output <= 3; output++ { // no offset and no expansion of X, Y and R
		list = append(list, srs.Setting{Command: fmt.Sprintf("OEXP %d,0,0", output), Query: fmt.Sprint("OEXP? ", output), Reply: "0,0"})
	}
	list = append(list,
		srs.Setting{Command: "DDEF 1,1,0", Query: "DDEF? 1", Reply: "1,0"}, // the buffer stores the display, so that shows R
		srs.Plain("SEND", 0), // stop when full, so that the buffer can be read as it fills
		srs.Plain("RMOD", codes.Reserve), srs.Plain("SENS", codes.Sensitivity), srs.Plain("OFSL", codes.Slope),
		srs.Plain("OFLT", codes.TimeConstant)) // last, as the others can change it
	if err := d.link.Apply(ctx, list); err != nil {
		return err
	}
	d.settings = s
	return nil
}

// Read takes one sample.
func (d *Dev) Read(ctx context.Context) (instruments.Sample, error) {
	const firstAuxCode = 5
	query, count := "SNAP?1,2,3", 3
	if input := d.settings.MonitorInput; input != 0 {
		query, count = fmt.Sprintf("%s,%d", query, firstAuxCode+input-1), 4
	}
	return srs.Read(func() (s srs.Snap, err error) {
		values, err := d.link.Ask(ctx, query+";LIAS?", count, 1)
		if err != nil {
			return s, err
		}
		word, err := srs.Integer("LIAS?", values[count], math.MaxUint8)
		s.X, s.Y, s.Volts, s.RangeV, s.Flags = values[0], values[1], values[2], d.settings.SensitivityV, srs.FlagsOf(word, overloadBits)
		if count == 4 {
			s.MonitorV = values[3]
		}
		return s, err
	})
}

// Flags returns and clears the latched faults. It fails if the settings may have changed.
func (d *Dev) Flags(ctx context.Context) (instruments.Flags, error) {
	const query = "LIAS?;*ESR?"
	values, err := d.link.Ask(ctx, query, 1, 1)
	if err == nil {
		err = srs.Disturbed(int(values[1]))
	}
	if err != nil {
		return 0, err
	}
	word, err := srs.Integer(query, values[0], math.MaxUint8)
	return srs.FlagsOf(word, overloadBits), err
}

// Monitor reads the configured auxiliary input.
func (d *Dev) Monitor(ctx context.Context) (float64, error) {
	return d.link.AskNumber(ctx, fmt.Sprintf("OAUX?%d", d.settings.MonitorInput))
}

// Buffer describes the data buffer.
func (*Dev) Buffer() instruments.Buffer {
	return instruments.Buffer{Samples: bufferPoints, RatesHz: []float64{1, 2, 4, 8, 16, 32, 64, 128, 256, 512}, SampleBytes: sampleBytes}
}

// Arm empties the buffer, and returns once that is done. The rate is a power of two.
func (d *Dev) Arm(ctx context.Context, rateHz float64, triggered bool) error {
	const oneHzCode = 4
	line, wanted := "REST;", fmt.Sprintf("SRAT %d;TSTR %d;", oneHzCode+int(math.Log2(rateHz)), srs.OnOff(triggered))
	if wanted != d.armed {
		line, d.armed = line+wanted, wanted
	}
	_, err := d.link.AskInteger(ctx, line+"SPTS?", 0)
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
	stored, err := d.link.AskInteger(ctx, query, bufferPoints)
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
	data, err := d.link.Bytes(ctx, sampleBytes*(stored-len(volts)), srs.ReplyTimeout)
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
