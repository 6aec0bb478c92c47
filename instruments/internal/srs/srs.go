// Package srs is what the drivers of Stanford Research's lock-ins share: replies that are lists of numbers with no checksum,
// and settings that are sent as codes and read back.
package srs

import (
	"cmp"
	"context"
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

// ReplyTimeout is how long a lock-in may be silent.
const ReplyTimeout = time.Second

// Link is the conversation with one lock-in.
type Link struct {
	transport.Messenger
	applied []Setting
}

var errNoIdentity = instruments.Fault(instruments.ErrLink, "no lock-in's reply")

// Identify sends a line that ends in *IDN?, and returns the model and the serial number.
func (l *Link) Identify(ctx context.Context, line string) (model, serial string, err error) {
	if _, err := l.Send(line); err != nil {
		return "", "", err
	}
	reply, err := l.awaitIdentity(ctx)
	if err != nil {
		return "", "", err
	}
	// A garbled identity would pass for another unit's.
	if _, err := l.Send("*IDN?"); err != nil {
		return "", "", err
	}
	again, err := l.Line(ctx, ReplyTimeout)
	fields := strings.Split(reply, ",")
	if err != nil || len(fields) != 3 || !strings.HasSuffix(again, reply) {
		return "", "", cmp.Or(err, errNoIdentity)
	}
	return fields[0], fields[1], nil
}

// awaitIdentity skips late replies to the last session, and returns what follows the maker's name.
func (l *Link) awaitIdentity(ctx context.Context) (string, error) {
	const maxStale = 100
	for stale := range maxStale {
		line, err := l.Line(ctx, ReplyTimeout)
		if stale > 0 && errors.Is(err, transport.ErrTimeout) {
			break
		} else if err != nil {
			return "", err
		}
		if _, rest, found := strings.Cut(line, "Stanford_Research_Systems,"); found {
			return rest, nil
		}
	}
	return "", errNoIdentity
}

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

// Ask sends a line and returns the numbers of its replies, which hold counts of them.
func (l *Link) Ask(ctx context.Context, line string, counts ...int) ([]float64, error) {
	if _, err := l.Send(line); err != nil {
		return nil, err
	}
	var all []float64
	for _, count := range counts {
		reply, err := l.Line(ctx, ReplyTimeout)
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

// AskNumber is Ask for one number.
func (l *Link) AskNumber(ctx context.Context, line string) (float64, error) {
	values, err := l.Ask(ctx, line, 1)
	if err != nil {
		return 0, err
	}
	return values[0], nil
}

// AskInteger is Ask for one whole number of at most limit.
func (l *Link) AskInteger(ctx context.Context, line string, limit int) (int, error) {
	value, err := l.AskNumber(ctx, line)
	if err != nil {
		return 0, err
	}
	return Integer(line, value, limit)
}

// Integer fails unless the reply to a query is a whole number of at most limit.
func Integer(query string, value float64, limit int) (int, error) {
	if value < 0 || value > float64(limit) || value != math.Trunc(value) {
		return 0, transport.Garbled(query, fmt.Sprint(value))
	}
	return int(value), nil
}

// Disturbed fails if the standard event register shows that the settings may have changed.
func Disturbed(register int) error {
	const keyOrPowerBits = 0xC0
	if register&keyOrPowerBits != 0 {
		return instruments.Fault(instruments.ErrLink, "it was switched off, or its front panel was touched")
	}
	return nil
}

// FlagsOf reads the lock-in's status word, given the bits of it that mean an overload.
func FlagsOf(word, overloadBits int) (flags instruments.Flags) {
	const unlockedBit = 0x08
	if word&overloadBits != 0 {
		flags |= instruments.Overload
	}
	if word&unlockedBit != 0 {
		flags |= instruments.Unlocked
	}
	return flags
}

// Snap is one reading, with X and Y beside R.
type Snap struct {
	instruments.Sample
	X, Y float64
}

// Read takes a snap whose X and Y agree with its R, which stands in for a checksum. They are not taken at quite the same moment,
// so noise can part them too. Garbling does not strike twice, so of three snaps that disagree the middle one is taken.
func Read(take func() (Snap, error)) (instruments.Sample, error) {
	const agreement = 0.003 // of the range
	var doubted []instruments.Sample
	for range 3 {
		s, err := take()
		if err != nil {
			return instruments.Sample{}, err
		}
		s.PhaseDeg = new(math.Round(math.Atan2(s.Y, s.X)*18000/math.Pi) / 100) // to 0.01 degrees
		if s.Flags != 0 || math.Abs(math.Hypot(s.X, s.Y)-s.Volts) <= agreement*s.RangeV {
			return s.Sample, nil
		}
		doubted = append(doubted, s.Sample)
	}
	slices.SortFunc(doubted, func(a, b instruments.Sample) int { return cmp.Compare(a.Volts, b.Volts) })
	return doubted[1], nil
}
