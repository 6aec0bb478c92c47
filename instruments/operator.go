package instruments

import (
	"context"
	"fmt"
	"strings"
)

// Operator does what needs hands: a person at the terminal or the page, or the twin.
type Operator interface {
	// Ask returns once the prompt has been carried out. An error means that it was not.
	Ask(ctx context.Context, prompt Prompt) error
}

// OperatorFunc makes a function an Operator.
type OperatorFunc func(context.Context, Prompt) error

// Ask calls f.
func (f OperatorFunc) Ask(ctx context.Context, prompt Prompt) error { return f(ctx, prompt) }

// PromptKind says what a prompt asks for.
type PromptKind string

// The kinds of prompt.
const (
	PromptMount     PromptKind = "mount"
	PromptAttenuate PromptKind = "attenuate"
	PromptBlock     PromptKind = "block"
	PromptConfirm   PromptKind = "confirm"
	PromptPlace     PromptKind = "place" // the probe along the beam, on a bench without a z stage
	PromptTune      PromptKind = "tune"  // a source or a receiver without a synthesizer under control
)

// Prompt is one request. Text says it all to a person; the other fields say it to the twin.
type Prompt struct {
	Kind          PromptKind `json:"kind"`
	Text          string     `json:"text"`
	Mount         Mount      `json:"mount,omitzero"`
	AttenuationDB float64    `json:"attenuation_db,omitempty"` // the knob's marking; a mount states it too, and unblocks
	Blocked       bool       `json:"blocked,omitempty"`        // false asks to unblock
	ZMM           float64    `json:"z_mm,omitempty"`
	FrequencyGHz  float64    `json:"frequency_ghz,omitempty"`
}

// MaxRequests is how often a prompt is put while the readings show that it was not carried out.
const MaxRequests = 3

// Again is the prompt with the reason for repeating it, if there is one.
func (p Prompt) Again(why string) Prompt {
	if why != "" {
		p.Text = fmt.Sprintf("Once more, as %s: %s", why, p.Text)
	}
	return p
}

// Unheeded is the error for a prompt that has been put MaxRequests times in vain.
func (p Prompt) Unheeded(why string) error {
	request, _, _ := strings.Cut(strings.ToLower(p.Text[:1])+p.Text[1:], ".")
	return fmt.Errorf("after %d requests to %s, %s", MaxRequests, request, why)
}

// Mount is what stands in the beam.
type Mount struct {
	Object    string `json:"object"`
	Direction string `json:"direction,omitempty"` // Forward or Backward
	Model     string `json:"model,omitempty"`
	// Thin makes a twin's layers thin, as the first release's were, so that a run which was begun there ends as it began.
	Thin   bool   `json:"thin,omitempty"`
	Target Target `json:"target,omitzero"` // if the object is AlignmentTarget

	// The parts themselves, as a model file and an .npy file, for a twin to mount.
	ModelFile  []byte `json:"-"`
	ObjectFile []byte `json:"-"`
}

// Objects that are mounted without a stack.
const (
	OpenBeam        = "open-beam"
	AlignmentTarget = "alignment-target"
)

// The directions in which an assembly is mounted.
const (
	Forward  = "forward"
	Backward = "backward"
)

// Target is the alignment target: a plate with three square holes, whose whole pattern scales with their side.
type Target struct {
	HoleMM float64 `json:"hole_mm"`
}

// SmallestHoleMM is the side of the holes for short waves and a small probe.
const SmallestHoleMM = 4

// Holes are their centres in design coordinates. The unequal arms tell x from y.
func (t Target) Holes() [3]Point { return [3]Point{{0, 0}, {3 * t.HoleMM, 0}, {0, 2 * t.HoleMM}} }
