// Package sr860 drives a Stanford Research SR860, SR865 or SR865A lock-in amplifier, with the commands that the drivers of QCoDeS
// and PyMeasure use. It sends one query a line, and does not use the capture buffer.
package sr860

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/internal/srs"
	"github.com/thzlab/thzlab/instruments/transport"
)

const (
	model = "SR860"
	// overloadBits of LIAS? are those of the two outputs, the input and the synchronous filter. The strip charts' do not touch a reading.
	overloadBits = 0x53
	// shorterTimeConstants is how many this family has below the SR830's shortest.
	shorterTimeConstants = 2
)

// inputRangesV lists the input amplifier's peak ranges by IRNG code.
var inputRangesV = []float64{1, 0.3, 0.1, 0.03, 0.01}

// Dev is one lock-in.
type Dev struct {
	srs.Choices
	link     srs.Link
	identity string
	settings instruments.LockInSettings
}

// Open identifies the instrument, and changes nothing on it.
func Open(ctx context.Context, link transport.Messenger) (*Dev, error) {
	d := &Dev{link: srs.Link{Messenger: link}}
	if err := link.Clear(ctx); err != nil {
		return nil, err
	}
	found, serial, err := d.link.Identify(ctx, "*IDN?")
	switch {
	case errors.Is(err, instruments.ErrLink):
		return nil, fmt.Errorf("%w to *IDN?; check that it is an SR860 or SR865, and its port, baud rate or GPIB address", err)
	case err != nil:
		return nil, err
	case !strings.HasPrefix(found, "SR86"):
		return nil, fmt.Errorf(`the lock-in is an %+.40q, whose commands differ; for an SR830, set lockin.driver = "sr830"`, found)
	}
	d.identity = found + " s/n" + serial
	return d, nil
}

// Identity is the model and serial number.
func (d *Dev) Identity() string { return d.identity }

// Choose returns settings as they will be applied, or says why they cannot be.
func Choose(s instruments.LockInSettings) (instruments.LockInSettings, error) {
	return srs.Choose(model, s)
}

// inputRange stands in for the SR830's reserve: it leaves more or less room above the full scale for noise and interference.
func inputRange(sensitivityV float64, reserve int) int {
	peakV := sensitivityV * []float64{100, 10, 2}[reserve]
	tooSmall := slices.IndexFunc(inputRangesV, func(v float64) bool { return v < peakV })
	if tooSmall < 0 {
		return len(inputRangesV) - 1
	}
	return max(tooSmall-1, 0)
}

// Configure sends the settings that differ from the last ones, and reads each back.
func (d *Dev) Configure(ctx context.Context, s instruments.LockInSettings) error {
	codes, err := srs.Encode(model, s)
	if err != nil {
		return err
	}
	// An external reference goes into 1 MΩ, as 50 Ω would load a chopper's output.
	list := []srs.Setting{srs.Plain("RSRC", 1), srs.Plain("RTRG", codes.Reference), srs.Plain("REFZ", 1)}
	if codes.Reference == srs.InternalReference {
		list = []srs.Setting{srs.Plain("RSRC", 0), srs.Plain("FREQ", s.ChopHz)}
	}
	list = append(list, srs.Plain("HARM", 1), srs.Plain("IVMD", 0), srs.Plain("ISRC", 0), srs.Plain("ICPL", 0),
		srs.Plain("ADVFILT", 0), // the plain poles, whose settling is known
		srs.Plain("SYNC", codes.Synchronous))
	for output := range 3 { // no offset and no ratio on X, Y and R
		for _, name := range []string{"COFA", "CRAT"} {
			list = append(list, srs.Setting{Command: fmt.Sprintf("%s %d,0", name, output), Query: fmt.Sprint(name, "? ", output), Reply: "0"})
		}
	}
	list = append(list, srs.Plain("IRNG", inputRange(s.SensitivityV, codes.Reserve)),
		srs.Plain("SCAL", len(srs.RangesV)-1-codes.Sensitivity), // from 1 V down
		srs.Plain("OFSL", codes.Slope), srs.Plain("OFLT", shorterTimeConstants+codes.TimeConstant))
	if err := d.link.Apply(ctx, list); err != nil {
		return err
	}
	d.settings = s
	return nil
}

// Read takes one sample.
func (d *Dev) Read(ctx context.Context) (instruments.Sample, error) {
	return srs.Read(func() (s srs.Snap, err error) {
		values, err := d.link.Ask(ctx, "SNAP? 0,1,2", 3)
		if err != nil {
			return s, err
		}
		s.X, s.Y, s.Volts, s.RangeV = values[0], values[1], values[2], d.settings.SensitivityV
		if d.settings.MonitorInput != 0 {
			if s.MonitorV, err = d.Monitor(ctx); err != nil {
				return s, err
			}
		}
		s.Flags, err = d.latched(ctx)
		return s, err
	})
}

func (d *Dev) latched(ctx context.Context) (instruments.Flags, error) {
	word, err := d.link.AskInteger(ctx, "LIAS?", math.MaxUint16)
	return srs.FlagsOf(word, overloadBits), err
}

// Flags returns and clears the latched faults. It fails if the settings may have changed.
func (d *Dev) Flags(ctx context.Context) (instruments.Flags, error) {
	register, err := d.link.AskInteger(ctx, "*ESR?", math.MaxUint8)
	if err == nil {
		err = srs.Disturbed(register)
	}
	if err != nil {
		return 0, err
	}
	return d.latched(ctx)
}

// Monitor reads the configured auxiliary input, which this family counts from 0.
func (d *Dev) Monitor(ctx context.Context) (float64, error) {
	return d.link.AskNumber(ctx, fmt.Sprint("OAUX? ", d.settings.MonitorInput-1))
}

var _ interface {
	instruments.LockIn
	instruments.Adjustable
	instruments.Latched
} = (*Dev)(nil)
