package web

import (
	"slices"
	"sync"
	"time"

	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/internal/safefile"
)

// Live is the little that the page learns from the process that acquires, and not from journals.
// Its lock is never held for longer than a copy takes, so no viewer can hold the bench up.
type Live struct {
	dir     string // absolute
	control *Control

	mu   sync.Mutex
	news liveNews
}

type liveNews struct {
	messages []pageMessage
	forecast *Forecast
	fault    error // that the bench is recovering from
	giveUpAt time.Time
	ended    bool
	err      error
}

// NewLive starts the record of a run that this process acquires.
func NewLive(run string, control *Control) *Live {
	return &Live{dir: safefile.Absolute(run), control: control}
}

func (l *Live) update(change func(*liveNews)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.news)
}

func (l *Live) latest() (news liveNews) {
	l.update(func(n *liveNews) { news = *n })
	return news
}

// Say adds a line to the page's messages.
func (l *Live) Say(text string, warning bool) {
	l.update(func(n *liveNews) { n.messages = keepLast(n.messages, pageMessage{time.Now(), text, warning}) })
}

// Troubled names the fault that the bench is recovering from, or nil once it has.
func (l *Live) Troubled(fault error, giveUpIn time.Duration) {
	l.update(func(n *liveNews) { n.fault, n.giveUpAt = fault, time.Now().Add(giveUpIn) })
}

// Expect gives the page a script's rehearsal.
func (l *Live) Expect(forecast *Forecast) { l.update(func(n *liveNews) { n.forecast = forecast }) }

// End says that the job is over, and why if it failed.
func (l *Live) End(err error) {
	l.update(func(n *liveNews) { n.ended, n.err, n.fault = true, err, nil })
}

func (n liveNews) addTo(s *pageState, control *Control) {
	journalled := len(s.Messages)
	for _, m := range n.messages { // a script's note is said as well as journalled
		if !slices.ContainsFunc(s.Messages[:journalled], func(other pageMessage) bool { return other.Text == m.Text }) {
			s.Messages = append(s.Messages, m)
		}
	}
	s.tidyMessages()
	s.Prompt, s.Answered = control.prompts()
	s.Control, s.Reason = !n.ended, ""
	if n.fault != nil {
		s.Trouble = &pageTrouble{n.fault.Error(), new(max(time.Until(n.giveUpAt).Seconds(), 0))}
	}
	switch {
	case n.ended && n.err != nil:
		s.State, s.Reason = runs.Stopped, n.err.Error()
	case n.ended:
		s.State = runs.Complete
	case control.Pauser.Paused() && control.Pauser.Working() && s.Prompt == nil:
		s.State = statePausing
	case control.Pauser.Paused():
		s.State = statePaused
	case s.Prompt != nil:
		s.State = stateWaiting
	default:
		s.State = runs.Running
	}
}
