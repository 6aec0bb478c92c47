// Package scpi drives a microwave synthesizer through the SCPI commands that all makes share.
package scpi

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/transport"
)

// replyTimeout outlasts the 3 s for which a Prologix adapter waits for a synthesizer that is busy.
const replyTimeout = 4 * time.Second

// Dev is one synthesizer.
type Dev struct {
	link     transport.Messenger
	identity string
}

// Open identifies a synthesizer and changes nothing on it.
func Open(ctx context.Context, link transport.Messenger) (*Dev, error) {
	d := &Dev{link: link}
	if err := link.Clear(ctx); err != nil {
		return nil, err
	}
	reply, err := d.ask(ctx, "*IDN?")
	fields := strings.Split(reply, ",")
	if err == nil && len(fields) < 3 {
		err = transport.Garbled("*IDN?", reply)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; check that the synthesizer is on, and its port and address", err)
	}
	d.identity = strings.TrimSpace(fields[1]) + " " + strings.TrimSpace(fields[2])
	return d, nil
}

// Identity is the model and serial number.
func (d *Dev) Identity() string { return d.identity }

func (d *Dev) send(commands ...string) error {
	for _, command := range commands {
		if _, err := d.link.Send(command); err != nil {
			return err
		}
	}
	return nil
}

func (d *Dev) ask(ctx context.Context, query string) (string, error) {
	if err := d.send(query); err != nil {
		return "", err
	}
	reply, err := d.link.Line(ctx, replyTimeout)
	if errors.Is(err, instruments.ErrLink) {
		err = fmt.Errorf("%w to %s", err, query)
	}
	return reply, err
}

// switchWords turns the other form that a switch's state may have into a number.
var switchWords = strings.NewReplacer("ON", "1", "OFF", "0")

// State asks for frequency, power and output.
func (d *Dev) State(ctx context.Context) (instruments.SourceState, error) {
	var values [3]float64
	for i, query := range []string{"FREQ?", "POW?", "OUTP?"} {
		reply, err := d.ask(ctx, query)
		if err != nil {
			return instruments.SourceState{}, err
		}
		if values[i], err = strconv.ParseFloat(switchWords.Replace(strings.TrimSpace(reply)), 64); err != nil || !(math.Abs(values[i]) < 1e15) {
			return instruments.SourceState{}, transport.Garbled(query, reply)
		}
	}
	return instruments.SourceState{FrequencyHz: values[0], PowerDBm: values[1], On: values[2] != 0}, nil
}

// Set leaves a synthesizer that is already in that state alone, so that the multiplier behind it stays warm.
func (d *Dev) Set(ctx context.Context, want instruments.SourceState) error {
	if got, err := d.State(ctx); err != nil || same(got, want) {
		return err
	}
	// Every digit of the frequency: an error in it is multiplied too.
	if err := d.send("*CLS", "OUTP OFF", fmt.Sprintf("FREQ %.3f", want.FrequencyHz), fmt.Sprintf("POW %.2f", want.PowerDBm)); err != nil {
		return err
	}
	off := want
	off.On = false
	if err := d.verify(ctx, off); err != nil || !want.On {
		return err
	}
	if err := d.send("OUTP ON"); err != nil {
		return err
	}
	return d.verify(ctx, want)
}

func (d *Dev) verify(ctx context.Context, want instruments.SourceState) error {
	problem, err := d.ask(ctx, "SYST:ERR?")
	if err != nil {
		return err
	}
	digits, _, _ := strings.Cut(problem, ",")
	if code, err := strconv.Atoi(strings.TrimSpace(digits)); err != nil {
		return transport.Garbled("SYST:ERR?", problem)
	} else if code != 0 {
		return fmt.Errorf("%s refuses %g GHz at %g dBm with %+.80q; stay within its range", d.identity, want.FrequencyHz/1e9, want.PowerDBm, problem)
	}
	got, err := d.State(ctx)
	if err == nil && !same(got, want) {
		return fmt.Errorf("%s reads back %+v, not %+v; check its range and its front panel", d.identity, got, want)
	}
	return err
}

func same(a, b instruments.SourceState) bool {
	return a.On == b.On && math.Abs(a.FrequencyHz-b.FrequencyHz) <= 1e3 && math.Abs(a.PowerDBm-b.PowerDBm) <= 0.051
}

var _ instruments.Source = (*Dev)(nil)
