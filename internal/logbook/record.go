package logbook

import (
	"bytes"
	"encoding/json"
	"time"
)

// Kind says what a record is.
type Kind string

// The kinds of record.
const (
	KindStart    Kind = "start"    // a session begins, with its Source
	KindCall     Kind = "call"     // Call begins, or begins again
	KindResult   Kind = "result"   // that call has returned Result
	KindScan     Kind = "scan"     // that call acquires into the folder numbered Scan
	KindRedo     Kind = "redo"     // apart from any call, Scan begins as another attempt at Replaces
	KindReplaced Kind = "replaced" // Scan is complete, and counts in place of Replaces
	KindAsk      Kind = "ask"      // the operator is asked Text
	KindPrompt   Kind = "prompt"   // and has carried it out
	KindNote     Kind = "note"
	KindStop     Kind = "stop" // ended early because of Text
	KindComplete Kind = "complete"
)

// Record is one line of an experiment's journal.
type Record struct {
	UnixNS    int64     `json:"unix_ns"` // wall time, strictly increasing
	BenchTime time.Time `json:"bench_time,omitzero"`
	Kind      Kind      `json:"kind"`

	Text     string          `json:"text,omitempty"`
	Source   *Source         `json:"source,omitempty"`
	Call     *Call           `json:"call,omitempty"`
	Result   json.RawMessage `json:"result,omitempty"`
	Scan     int             `json:"scan,omitempty"`
	Replaces int             `json:"replaces,omitempty"`
	// State is what the calls so far have left set on the bench. A start or a result has it if it has changed.
	State json.RawMessage `json:"state,omitempty"`
}

// Source is a script as one session ran it.
type Source struct {
	Path string `json:"path,omitempty"` // absolute; empty for a built-in script
	Text string `json:"text"`
}

// Call is one call of a Function.
type Call struct {
	ID   int             `json:"id"` // from 1; a call that begins again keeps it
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
	Line int             `json:"line"`
	Desk bool            `json:"desk,omitempty"`

	Scan     int             `json:"-"` // the number of its folder, if it has one
	Answered bool            `json:"-"` // a prompt has been carried out since it first began
	Result   json.RawMessage `json:"-"`
	// FromS and ToS are the Ledger's BenchSeconds when it last began, and when it returned.
	FromS, ToS float64 `json:"-"`
}

// Same reports whether two calls ask for the same thing, from whichever line.
func (c Call) Same(other Call) bool { return c.Name == other.Name && bytes.Equal(c.Args, other.Args) }
