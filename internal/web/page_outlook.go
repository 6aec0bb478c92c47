package web

import (
	"slices"
	"time"

	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/internal/logbook"
)

// Forecast is a script's rehearsal. Its times are bench seconds from the start.
type Forecast struct {
	Steps    []Step
	PromptsS []float64
	Speed    float64 // of bench time against the wall's
}

// Step is one call in a rehearsal.
type Step struct {
	Name, Text string
	FromS, ToS float64
}

// pageOutlook is how far a script has come, by its rehearsal.
type pageOutlook struct {
	Step          int      `json:"step"` // from 1
	Steps         int      `json:"steps"`
	Next          []string `json:"next"` // the steps to come, or the first few
	Done          float64  `json:"done"` // as a share of the bench time
	LeftSeconds   float64  `json:"left_seconds"`
	NeededSeconds *float64 `json:"needed_seconds"` // until the next prompt, if there is one
}

const maxNextSteps = 5

// placeInScript is how far the call under way has come.
type placeInScript struct {
	prompts int       // that it has had carried out
	since   time.Time // the last of those, or else its start
}

func (p *placeInScript) take(r logbook.Record) {
	switch r.Kind {
	case logbook.KindCall:
		*p = placeInScript{since: time.Unix(0, r.UnixNS)}
	case logbook.KindPrompt:
		*p = placeInScript{p.prompts + 1, time.Unix(0, r.UnixNS)}
	}
}

// outlook is nil once the script has taken another branch than its rehearsal.
func (f *Forecast) outlook(ledger logbook.Ledger, place placeInScript, scans []*pageScan) *pageOutlook {
	done := len(ledger.Calls)
	sameCall := func(step Step, call logbook.Call) bool { return step.Name == call.Name }
	if done >= len(f.Steps) || !slices.EqualFunc(f.Steps[:done], ledger.Calls, sameCall) {
		return nil
	}
	step := f.Steps[done]
	if ledger.Pending == nil {
		place = placeInScript{since: time.Now()}
	} else if !sameCall(step, *ledger.Pending) {
		return nil
	}
	// The prompts that are left, and the time of the last that has been carried out in this step.
	first, _ := slices.BinarySearch(f.PromptsS, step.FromS)
	promptsS, nowS := f.PromptsS[first:], step.FromS
	for i := 0; i < place.prompts && len(promptsS) > 0 && promptsS[0] < step.ToS; i++ {
		nowS, promptsS = promptsS[0], promptsS[1:]
	}
	limitS := step.ToS
	if len(promptsS) > 0 {
		limitS = min(limitS, promptsS[0])
	}
	nowS += time.Since(place.since).Seconds() * f.Speed
	if i := slices.IndexFunc(scans, func(s *pageScan) bool { return s.State == runs.Running && s.Points > 0 }); i >= 0 {
		nowS = limitS - scans[i].LeftSeconds
	}
	nowS = max(min(nowS, limitS), step.FromS)

	totalS := f.Steps[len(f.Steps)-1].ToS
	o := &pageOutlook{Step: done + 1, Steps: len(f.Steps), Next: []string{}, Done: nowS / max(totalS, 1), LeftSeconds: totalS - nowS}
	if len(promptsS) > 0 {
		o.NeededSeconds = new(promptsS[0] - nowS)
	}
	for _, next := range f.Steps[done+1 : min(done+1+maxNextSteps, len(f.Steps))] {
		o.Next = append(o.Next, next.Text)
	}
	return o
}
