package web

import (
	"slices"
	"time"

	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

// The states that the page has beside those of package runs. docs/live-page.md explains them, and the types below.
const (
	stateIdle    runs.State = "idle"
	stateWaiting runs.State = "waiting"
	statePausing runs.State = "pausing"
	statePaused  runs.State = "paused"
	stateRedone  runs.State = "redone"
)

type pageState struct {
	Run         string           `json:"run"`
	Folder      string           `json:"folder"`
	State       runs.State       `json:"state"`
	Reason      string           `json:"reason,omitempty"`
	Simulated   bool             `json:"simulated"`
	Control     bool             `json:"control"`
	Step        *pageStep        `json:"step"`
	Prompt      *Prompt          `json:"prompt"`
	Answered    *Answer          `json:"answered,omitempty"`
	Trouble     *pageTrouble     `json:"trouble,omitempty"`
	Outlook     *pageOutlook     `json:"outlook,omitempty"`
	Entry       *runs.Entry      `json:"entry,omitempty"`
	Files       []string         `json:"files,omitempty"`
	Scan        *pageScan        `json:"scan"`
	Scans       []*pageScan      `json:"scans"`
	Instruments *pageInstruments `json:"instruments"`
	Messages    []pageMessage    `json:"messages"`
}

type pageStep struct {
	Line int    `json:"line"`
	Call string `json:"call"`
	Text string `json:"text"`
}

// pageTrouble is a fault that the bench is trying to recover from.
type pageTrouble struct {
	Text          string   `json:"text"`
	GiveUpSeconds *float64 `json:"give_up_seconds,omitempty"` // known only to the process that acquires
}

type pageInstruments struct {
	Bench         string                     `json:"bench"`
	Identity      instruments.Identity       `json:"identity"`
	LockIn        instruments.LockInSettings `json:"lockin"`
	FrequencyGHz  float64                    `json:"frequency_ghz"`
	AttenuationDB float64                    `json:"attenuation_db"`
	Reading       *scan.Reading              `json:"reading"`
	Problem       string                     `json:"problem,omitempty"`
}

type pageMessage struct {
	Time    time.Time `json:"time"`
	Text    string    `json:"text"`
	Warning bool      `json:"warning"`
}

const maxMessages = 100

// keepLast appends, and never changes the messages that someone may be reading.
func keepLast(messages []pageMessage, m pageMessage) []pageMessage {
	return append(messages[max(len(messages)+1-maxMessages, 0):], m)
}

// tidyMessages puts them in order, and keeps the last few.
func (s *pageState) tidyMessages() {
	slices.SortStableFunc(s.Messages, func(a, b pageMessage) int { return a.Time.Compare(b.Time) })
	s.Messages = s.Messages[max(len(s.Messages)-maxMessages, 0):]
}
