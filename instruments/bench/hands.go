package bench

import (
	"context"
	"fmt"
	"math"

	"github.com/thzlab/thzlab/instruments"
)

// handSetting is something that only the operator can set, and that no instrument reports: the probe's z, or the source's frequency.
type handSetting struct {
	usual float64
	asked *float64 // what the operator last confirmed in this command
}

// setByHand puts a prompt unless the setting is known to be right. changed is the record's flag that it may not be the usual one,
// which makes the next command ask too, even if this one is killed at the prompt.
func (m *Mover) setByHand(ctx context.Context, s *handSetting, changed *bool, value float64, prompt instruments.Prompt) error {
	if s.asked != nil && *s.asked == value || value == s.usual && !*changed {
		return nil
	}
	s.asked = nil
	if err := m.updateRecord(func() { *changed = true }); err != nil {
		return err
	}
	if err := m.ask(ctx, prompt); err != nil {
		return err
	}
	s.asked = &value
	return m.updateRecord(func() { *changed = value != s.usual })
}

func placePrompt(zMM float64) instruments.Prompt {
	where := "back into the design's output plane"
	if zMM > 0 {
		where = fmt.Sprintf("until it is %g mm beyond the design's output plane, further from the source", zMM)
	} else if zMM < 0 {
		where = fmt.Sprintf("until it is %g mm short of the design's output plane, nearer to the source", math.Abs(zMM))
	}
	text := fmt.Sprintf("Move the probe along the beam %s (z = %g mm). Do not move it sideways.", where, zMM)
	if zMM < -holderRoomMM {
		text += " " + sidewaysWarning
	}
	return instruments.Prompt{Kind: instruments.PromptPlace, ZMM: zMM, Text: text}
}

// tunePrompt names what has no synthesizer under control. It is the zero prompt if there is nothing. A linear detector needs no tuning.
func (s Source) tunePrompt(response instruments.ResponseKind) instruments.Prompt {
	var what string
	switch source, receiver := s.Synthesizer == nil, s.Oscillator == nil && response != instruments.Linear; {
	case source && receiver:
		what = "the source and the receiver"
	case source:
		what = "the source"
	case receiver:
		what = "the receiver"
	default:
		return instruments.Prompt{}
	}
	return instruments.Prompt{Kind: instruments.PromptTune, FrequencyGHz: s.FrequencyGHz, Text: fmt.Sprintf("Tune %s to %g GHz.", what, s.FrequencyGHz)}
}
