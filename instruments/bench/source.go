package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

// source is what the bench knows about the source's synthesizer and the local oscillator's, in that order.
type source struct {
	synthesizers [2]instruments.Source
	found        [2]*instruments.SourceState // before the first change
	driven       bool                        // Drive has been called, so a reconnect repeats it
}

func (b *Bench) connectSource(ctx context.Context) error {
	for i, config := range b.config.Source.synthesizers() {
		if config == nil {
			continue
		}
		synthesizer, err := b.links.synthesizer(ctx, config.Link)
		if err == nil {
			b.synthesizers[i] = synthesizer
			err = recognize([]*string{&b.identity.Source, &b.identity.Oscillator}[i], synthesizer.Identity())
		}
		if err != nil {
			return about(synthesizerKeys[i], config.Endpoint, err)
		}
	}
	if b.driven {
		return b.Drive(ctx)
	}
	return nil
}

// Drive switches on the synthesizers, if there are any, at the configured frequency and power.
func (b *Bench) Drive(ctx context.Context) error {
	b.driven = true
	for i, config := range b.config.Source.synthesizers() {
		if config == nil {
			continue
		}
		if b.found[i] == nil {
			state, err := b.synthesizers[i].State(ctx)
			if err != nil {
				return about(synthesizerKeys[i], config.Endpoint, err)
			}
			b.found[i] = &state
		}
		state := instruments.SourceState{FrequencyHz: b.config.Source.driveGHz()[i] * 1e9, PowerDBm: *config.PowerDBm, On: true}
		if err := b.synthesizers[i].Set(ctx, state); err != nil {
			return about(synthesizerKeys[i], config.Endpoint, err)
		}
	}
	return nil
}

// SetSource moves the source and the local oscillator together. A nil power keeps the source's.
func (b *Bench) SetSource(ctx context.Context, frequencyGHz float64, powerDBm *float64) error {
	next := b.config.Source
	if frequencyGHz != next.FrequencyGHz && (next.Synthesizer == nil || next.Oscillator == nil) {
		return fmt.Errorf("cannot go from %g to %g GHz, as the receiver's filter needs the source and the local oscillator to move together; add source.synthesizer and source.oscillator to the bench config",
			next.FrequencyGHz, frequencyGHz)
	}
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
	b.config.Source = next
	return b.Drive(ctx)
}

// restoreSource uses links of its own, so that it works whatever became of the stages and the lock-in.
func (b *Bench) restoreSource() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	links := newLinks(b.options.Dial)
	defer links.close()
	for i, config := range b.config.Source.synthesizers() {
		if b.found[i] == nil {
			continue
		}
		synthesizer, failure := links.synthesizer(ctx, config.Link)
		if failure == nil {
			failure = synthesizer.Set(ctx, *b.found[i])
		}
		if failure != nil && err == nil {
			err = fmt.Errorf("%s may still be on, so check its front panel: %w", synthesizerKeys[i], failure)
		}
		b.found[i] = nil
	}
	return err
}
