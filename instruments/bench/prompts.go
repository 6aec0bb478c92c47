package bench

import (
	"context"
	"fmt"

	"github.com/thzlab/thzlab/instruments"
)

// Ask passes a prompt to the operator. Before a mount it parks the probe out of the way of their hands.
func (b *Bench) Ask(ctx context.Context, prompt instruments.Prompt) error {
	if prompt.Kind == instruments.PromptMount {
		err := b.Do(ctx, func(ctx context.Context, on Session) error {
			if err := on.Stages.EnsureHomed(ctx); err != nil {
				return err
			}
			return on.Stages.MoveTo(ctx, b.config.Stages.Park)
		})
		if err != nil {
			return err
		}
	}
	return b.parts.Stages.ask(ctx, prompt)
}

// MountPrompt asks for a mount, and for the receiver's working state, which an interrupted calibration may have left otherwise.
func (b *Bench) MountPrompt(m instruments.Mount) instruments.Prompt {
	way := "forward, so that plane A faces the source"
	if m.Direction == instruments.Backward {
		way = "backward, turned round so that plane B faces the source"
	}
	text := fmt.Sprintf("Mount %s on the source's side of the stack %s. Stand the assembly %s.", m.Object, m.Model, way)
	switch m.Object {
	case instruments.OpenBeam:
		text = "Take the assembly out of the beam, so that the open beam can be read."
	case instruments.AlignmentTarget:
		text = fmt.Sprintf("Mount the holder with only the alignment target in it, at the end next to the probe. Use the target whose holes are %g mm wide. "+
			"Take the object's carrier off that end. Stand the holder %s.", m.Target.HoleMM, way)
	}
	receiver, state := b.config.Receiver, " Leave the beam unblocked."
	if !receiver.Response.Proportional() || receiver.AttenuationDB != 0 {
		state = fmt.Sprintf(" Leave the beam unblocked and the attenuator at %g dB.", receiver.AttenuationDB)
	}
	return instruments.Prompt{Kind: instruments.PromptMount, Text: text + state, Mount: m, AttenuationDB: receiver.AttenuationDB}
}

// AttenuatePrompt asks for a marking of the attenuator's knob.
func AttenuatePrompt(db float64) instruments.Prompt {
	return instruments.Prompt{Kind: instruments.PromptAttenuate, AttenuationDB: db, Text: fmt.Sprintf("Turn the attenuator to %g dB.", db)}
}
