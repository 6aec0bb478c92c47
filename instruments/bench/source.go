package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

// Tuner is the source's synthesizer and the local oscillator's, in that order, as far as the bench has them.
type Tuner struct {
	bench        *shared
	synthesizers [2]instruments.Source
	found        [2]*instruments.SourceState // before the first change
	driven       bool                        // Drive has succeeded, so a reconnect repeats it
	byHand       handSetting
	stages       *Mover // keeps the record, and must know of every prompt
}

func (t *Tuner) connect(ctx context.Context, links *Links) error {
	known := []*string{&t.bench.identity.Source, &t.bench.identity.Oscillator}
	for i, config := range t.bench.config.Source.synthesizers() {
		if config == nil {
			continue
		}
		synthesizer, err := openSynthesizer(ctx, links, config.Link)
		if err == nil {
			t.synthesizers[i], err = synthesizer, recognize(known[i], synthesizer.Identity())
		}
		if err != nil {
			return about(synthesizerKeys[i], config.Endpoint, err)
		}
	}
	if t.driven {
		return t.Drive(ctx)
	}
	return nil
}

// Drive switches on the synthesizers, if there are any, at the frequency and power last set.
// It has a source or receiver without one tuned by hand, if that may be at another frequency.
func (t *Tuner) Drive(ctx context.Context) error { return t.drive(ctx, t.bench.config.Source) }

// drive keeps a setting only once both synthesizers have taken it. After a refusal, the next connect puts the last one back.
func (t *Tuner) drive(ctx context.Context, source Source) error {
	t.bench.mustBeInJob()
	if prompt := source.tunePrompt(t.bench.config.Receiver.Response); prompt.Kind != "" {
		if err := t.stages.setByHand(ctx, &t.byHand, &t.stages.record.SourceTuned, source.FrequencyGHz, prompt); err != nil {
			return err
		}
	}
	for i, config := range source.synthesizers() {
		if config == nil {
			continue
		}
		if t.found[i] == nil {
			state, err := t.synthesizers[i].State(ctx)
			if err != nil {
				return about(synthesizerKeys[i], config.Endpoint, err)
			}
			t.found[i] = &state
		}
		state := instruments.SourceState{FrequencyHz: source.driveGHz()[i] * 1e9, PowerDBm: *config.PowerDBm, On: true}
		if err := t.synthesizers[i].Set(ctx, state); err != nil {
			return about(synthesizerKeys[i], config.Endpoint, err)
		}
	}
	t.bench.config.Source, t.driven = source, true
	return nil
}

// Set moves the source and the local oscillator together. A nil power keeps the source's.
func (t *Tuner) Set(ctx context.Context, frequencyGHz float64, powerDBm *float64) error {
	if err := Within("the frequency in GHz", frequencyGHz, 1, MaxFrequencyGHz); err != nil {
		return err
	}
	next := t.bench.config.Source
	next.FrequencyGHz = frequencyGHz
	if powerDBm != nil {
		if next.Synthesizer == nil {
			return errors.New("cannot set the source's power; add source.synthesizer to the bench config")
		}
		changed := *next.Synthesizer
		changed.PowerDBm, next.Synthesizer = new(*powerDBm), &changed
	}
	if err := next.validate(); err != nil {
		return err
	}
	return t.drive(ctx, next)
}

// restore uses links of its own, so that it works whatever became of the stages and the lock-in.
func (t *Tuner) restore() (err error) {
	const patience = 20 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	links := newLinks(t.bench.options)
	defer links.close()
	for i, config := range t.bench.config.Source.synthesizers() {
		if t.found[i] == nil {
			continue
		}
		synthesizer, failure := openSynthesizer(ctx, links, config.Link)
		if failure == nil {
			failure = synthesizer.Set(ctx, *t.found[i])
		}
		if failure != nil && err == nil {
			err = fmt.Errorf("%s may still be on, so check its front panel: %w", synthesizerKeys[i], failure)
		}
		t.found[i] = nil
	}
	return err
}
