package runs

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thzlab/thzlab/compare"
)

// Filter picks runs by what a person types. An empty field matches all.
type Filter struct {
	Text          string // part of the folder's name, the sample or the note, in any letter case
	Sample, Model string // part of it, in any letter case
	FrequencyGHz  string
	State         string
	Verdict       string
	From, To      string // the first and the last day, local time, as in 2026-03-31
}

// Check fails if a field could match nothing.
func (f Filter) Check() error {
	for _, day := range []string{f.From, f.To} {
		if _, err := time.Parse(time.DateOnly, day); day != "" && err != nil {
			return fmt.Errorf("%.40q is no date; write it as in 2026-03-31", day)
		}
	}
	if _, err := strconv.ParseFloat(f.FrequencyGHz, 64); f.FrequencyGHz != "" && err != nil {
		return fmt.Errorf("%.40q is no frequency; give a number of GHz, as in 400", f.FrequencyGHz)
	}
	if f.Verdict != "" && !slices.Contains([]string{compare.Pass, compare.Fail}, strings.ToLower(f.Verdict)) {
		return fmt.Errorf("there is no verdict %.40q; use pass or fail", f.Verdict)
	}
	states := []State{Running, Complete, Partial, Stopped, Interrupted, Unreadable}
	if f.State != "" && !slices.Contains(states, State(f.State)) {
		return fmt.Errorf("there is no state %.40q; use one of %v", f.State, states)
	}
	return nil
}

// Matches reports whether a run passes a filter that has been checked.
func (f Filter) Matches(e Entry) bool {
	holds := func(part string, texts ...string) bool {
		return strings.Contains(strings.ToLower(strings.Join(texts, "\n")), strings.ToLower(part))
	}
	day := e.Created.Local().Format(time.DateOnly)
	frequencyGHz, _ := strconv.ParseFloat(f.FrequencyGHz, 64)
	return holds(f.Text, e.Dir, e.Sample, e.Note) && holds(f.Sample, e.Sample) && holds(f.Model, e.Models...) &&
		(f.FrequencyGHz == "" || slices.Contains(e.FrequenciesGHz, frequencyGHz)) &&
		(f.State == "" || State(f.State) == e.State || State(f.State) == e.State.coarse()) &&
		(f.Verdict == "" || strings.EqualFold(f.Verdict, e.Verdict)) &&
		day >= f.From && (f.To == "" || day <= f.To)
}
