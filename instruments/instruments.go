// Package instruments holds the interfaces and types of a bench: stages, lock-in, source, operator and clock.
// Drivers live in the packages below it. They start no goroutines and are not safe for concurrent use.
package instruments

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// Faults that a caller can recover from. Drivers wrap them.
var (
	// ErrLink is a dropped cable or a missing, late or garbled reply. Reconnecting may cure it.
	ErrLink = errors.New("link fault")
	// ErrPosition means that a stage's counter cannot be trusted until it is homed.
	ErrPosition = errors.New("position in doubt")
	// ErrSignal is an overload, a lost reference or a source that has dropped out. Waiting may cure it.
	ErrSignal = errors.New("signal fault")
)

// Fault returns an error that reads as message and matches kind under errors.Is.
func Fault(kind error, message string) error { return fault{kind, message} }

type fault struct {
	kind    error
	message string
}

func (f fault) Error() string { return f.message }
func (f fault) Unwrap() error { return f.kind }

// Identity names the instruments of a bench by model and serial number.
type Identity struct {
	StageX     string `json:"stage_x"`
	StageY     string `json:"stage_y"`
	StageZ     string `json:"stage_z,omitempty"`
	LockIn     string `json:"lockin"`
	Source     string `json:"source,omitempty"`
	Oscillator string `json:"oscillator,omitempty"`
}

func (i Identity) String() string {
	names := []string{i.StageX, i.StageY, i.StageZ, i.LockIn, i.Source, i.Oscillator}
	return strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == "" }), ", ")
}

// Source is a microwave synthesizer.
type Source interface {
	Identity() string
	State(ctx context.Context) (SourceState, error)
	// Set changes frequency and power with the output off, reads them back, and only then switches it on.
	Set(ctx context.Context, state SourceState) error
}

// SourceState is a synthesizer's output, before any multiplier.
type SourceState struct {
	FrequencyHz float64 `json:"frequency_hz"`
	PowerDBm    float64 `json:"power_dbm"`
	On          bool    `json:"on"`
}
