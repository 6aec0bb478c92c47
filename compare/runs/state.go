package runs

import (
	"encoding/json"
	"path/filepath"

	"github.com/thzlab/thzlab/internal/journal"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/scan"
)

// State is where a scan or an experiment stands.
type State string

// The states.
const (
	Running     State = "running"
	Complete    State = "complete"
	Stopped     State = "stopped"     // ended early, and said why
	Interrupted State = "interrupted" // killed, or lost its power
	Unreadable  State = "unreadable"
	// Partial is Stopped or Interrupted, in a Summary or a Filter.
	Partial State = "partial"
)

// StateOf is the state of a journal that a process has open or not, and that ends with completion, with the reason for a stop, or with neither.
// Ask whether it is in use before reading it, or a run that ends in between would seem interrupted.
func StateOf(inUse, complete bool, stopped string) State {
	switch {
	case inUse:
		return Running
	case complete:
		return Complete
	case stopped != "":
		return Stopped
	}
	return Interrupted
}

// coarse does not tell how a run ended early.
func (s State) coarse() State {
	if s == Stopped || s == Interrupted {
		return Partial
	}
	return s
}

// glanceAtState reads only the last record of a scan's or an experiment's journal.
func glanceAtState(dir string) State {
	path := filepath.Join(dir, scan.JournalFile)
	inUse := journal.InUse(path)
	line, err := journal.Last(path)
	var last struct {
		logbook.Record
		Event scan.Event `json:"event"`
	}
	if err != nil || line != nil && json.Unmarshal(line, &last) != nil {
		return Unreadable
	}
	var stopped string
	if last.Kind == logbook.KindStop || last.Event.Kind == scan.EventStop {
		stopped = last.Text + last.Event.Text
	}
	return StateOf(inUse, last.Kind == logbook.KindComplete || last.Event.Kind == scan.EventComplete, stopped)
}
