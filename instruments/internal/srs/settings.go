package srs

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/thzlab/thzlab/instruments"
)

// RangesV lists the full scales that both families have. It is the SR830's, by SENS code.
var RangesV = []float64{2e-9, 5e-9, 1e-8, 2e-8, 5e-8, 1e-7, 2e-7, 5e-7, 1e-6, 2e-6, 5e-6, 1e-5, 2e-5, 5e-5,
	1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1}

// TimeConstantsMS lists the time constants that both have. It is the SR830's, by OFLT code, as far as they are allowed above 200 Hz.
var TimeConstantsMS = []float64{0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000, 10000, 30000}

// Choices makes a driver an instruments.Adjustable.
type Choices struct{}

// RangesV lists the full scales.
func (Choices) RangesV() []float64 { return slices.Clone(RangesV) }

// TimeConstantsMS lists the time constants.
func (Choices) TimeConstantsMS() []float64 { return slices.Clone(TimeConstantsMS) }

// Codes is settings as their places in the lists above. A reference is sine, TTL or internal, and a reserve high, normal or low.
type Codes struct{ Sensitivity, TimeConstant, Slope, Reserve, Reference, Synchronous int }

// InternalReference is the code of the lock-in's own oscillator.
const InternalReference = 2

func code(table []float64, value float64) int {
	return slices.IndexFunc(table, func(v float64) bool { return math.Abs(value/v-1) < 1e-6 })
}

// Encode fails unless a model has these settings.
func Encode(model string, s instruments.LockInSettings) (Codes, error) {
	c := Codes{
		Sensitivity: code(RangesV, s.SensitivityV), TimeConstant: code(TimeConstantsMS, s.TimeConstantMS),
		Slope:     slices.Index([]int{6, 12, 18, 24}, s.SlopeDB),
		Reserve:   slices.Index([]string{"high", "normal", "low-noise"}, s.Reserve),
		Reference: slices.Index([]string{"sine", "ttl", "internal"}, s.Reference), Synchronous: OnOff(s.Synchronous),
	}
	switch {
	case c.Sensitivity < 0:
		return c, fmt.Errorf("an %s has no sensitivity_v of %g; use 1, 0.5, 0.2, 0.1 and so on", model, s.SensitivityV)
	case c.TimeConstant < 0:
		return c, fmt.Errorf("an %s has no time_constant_ms of %g; use 1, 3, 10, 30 and so on, up to 30000", model, s.TimeConstantMS)
	case c.Slope < 0:
		return c, fmt.Errorf("an %s has no slope_db of %d; use 6, 12, 18 or 24", model, s.SlopeDB)
	case c.Reserve < 0:
		return c, fmt.Errorf("an %s has no reserve %q; use high, normal or low-noise", model, s.Reserve)
	case c.Reference < 0:
		return c, fmt.Errorf("an %s has no reference %q; use ttl, sine or internal", model, s.Reference)
	case !(s.ChopHz >= 1 && s.ChopHz <= 102000):
		return c, fmt.Errorf("chop_hz is %g; use 1 to 102000", s.ChopHz)
	case s.MonitorInput < 0 || s.MonitorInput > 4:
		return c, fmt.Errorf("an %s has no monitor_input %d; use 1 to 4, or 0 for none", model, s.MonitorInput)
	}
	return c, nil
}

// Choose fails unless a model has these settings and they leave no ripple. It adds the synchronous filter where that is needed and acts.
func Choose(model string, s instruments.LockInSettings) (instruments.LockInSettings, error) {
	const synchronousBelowHz = 199 // an SR830 changes range at 199.21 Hz on the way down
	s.Synchronous = false
	if _, err := Encode(model, s); err != nil {
		return s, err
	}
	if s.Synchronous = s.ChopHz < synchronousBelowHz && s.Ripple() > instruments.MaxRipple; s.Ripple() > instruments.MaxRipple {
		return s, fmt.Errorf("at chop_hz = %g this filter leaves %.2g%% of ripple in each reading; raise time_constant_ms or slope_db",
			s.ChopHz, 100*s.Ripple())
	}
	return s, nil
}

// OnOff is the code of a switch.
func OnOff(on bool) int {
	if on {
		return 1
	}
	return 0
}

// Setting is a command and the reply that its query must then give.
type Setting struct{ Command, Query, Reply string }

// Plain is a setting that reads back as it was sent.
func Plain(name string, value any) Setting {
	return Setting{fmt.Sprint(name, " ", value), name + "?", fmt.Sprint(value)}
}

// Apply sends the settings that differ from the last ones, and reads each back. The last of the list is sent again after any change.
func (l *Link) Apply(ctx context.Context, list []Setting) error {
	if l.applied == nil {
		if _, err := l.Send("*CLS"); err != nil {
			return err
		}
	}
	before, changed := l.applied, false
	l.applied = nil // until all is well
	for i, s := range list {
		if slices.Contains(before, s) && (i < len(list)-1 || !changed) {
			continue
		}
		changed = true
		if err := l.apply(ctx, s); err != nil {
			return err
		}
	}
	l.applied = list
	return nil
}

// apply tries twice, to tell a garbled reply from a refusal.
func (l *Link) apply(ctx context.Context, s Setting) (err error) {
	want, _ := parseNumbers(s.Reply)
	var got []float64
	for range 2 {
		got, err = l.Ask(ctx, s.Command+";"+s.Query, len(want))
		if err != nil || slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-4*b }) {
			return err
		}
	}
	return fmt.Errorf("%s reads back as %v; a short time constant needs a lower reserve or a steeper slope", s.Command, got)
}
