package script

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thzlab/thzlab/internal/journal"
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
}

func (c Call) same(other Call) bool { return c.Name == other.Name && bytes.Equal(c.Args, other.Args) }

// String writes the call much as a script would.
func (c Call) String() string {
	var args []string
	decoder := json.NewDecoder(bytes.NewReader(c.Args))
	decoder.UseNumber()
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var value any
		name, _ := decoder.Token()
		err = decoder.Decode(&value)
		args = append(args, fmt.Sprintf("%v=%s", name, fromJSON(value)))
	}
	return fmt.Sprintf("%s(%.200s)", c.Name, strings.Join(args, ", "))
}

// Ledger is what a journal adds up to.
type Ledger struct {
	Calls    []Call  // that have returned, in order
	Pending  *Call   // that has begun and not returned
	Redo     *Record // that has begun and is not complete
	Replaced map[int]int
	Scans    int // the highest number given to a scan
	Source   Source
	State    json.RawMessage

	Started, Last time.Time // bench time
	BenchSeconds  float64   // without the gaps between sessions
	Asking        string    // the prompt that was last waiting
	Complete      bool
	Stopped       string // why it ended early, if it had the time to say

	lastNS int64
	lastID int
}

// Current is the scan that counts for a scan: itself, or its latest complete redo.
func (l *Ledger) Current(scan int) int {
	for l.Replaced[scan] != 0 {
		scan = l.Replaced[scan]
	}
	return scan
}

// CurrentScans lists the scans that count for the calls that have returned.
func (l *Ledger) CurrentScans() (scans []int) {
	for _, call := range l.Calls {
		if current := l.Current(call.Scan); current != 0 && !slices.Contains(scans, current) {
			scans = append(scans, current)
		}
	}
	return scans
}

// fits reports whether a record can follow the others.
func (l *Ledger) fits(r Record) bool {
	switch r.Kind {
	case KindStart:
		return r.Source != nil
	case KindCall:
		return r.Call != nil
	case KindResult:
		return l.Pending != nil && r.Result != nil
	case KindScan:
		return l.Pending != nil && r.Scan > l.Scans
	case KindRedo:
		return r.Scan > l.Scans && r.Replaces > 0
	case KindReplaced:
		return r.Replaces > 0 && r.Replaces < r.Scan
	}
	return true
}

func (l *Ledger) apply(r Record) {
	l.advance(r)
	if r.State != nil {
		l.State = r.State
	}
	switch r.Kind {
	case KindStart:
		l.Source, l.Complete, l.Stopped, l.Asking = *r.Source, false, "", ""
	case KindCall:
		call := *r.Call
		if l.Pending != nil && l.Pending.ID == call.ID {
			call.Scan, call.Answered = l.Pending.Scan, l.Pending.Answered
		}
		l.Pending, l.lastID = &call, max(l.lastID, call.ID)
	case KindResult:
		l.Pending.Result = r.Result
		l.Calls, l.Pending = append(l.Calls, *l.Pending), nil
	case KindScan:
		l.Pending.Scan, l.Scans = r.Scan, r.Scan
	case KindRedo:
		l.Redo, l.Scans = &r, r.Scan
	case KindReplaced:
		l.replace(r)
	case KindAsk:
		l.Asking = r.Text
	case KindPrompt:
		if l.Asking = ""; l.Pending != nil && l.Redo == nil {
			l.Pending.Answered = true
		}
	case KindStop:
		l.Stopped, l.Asking = r.Text, ""
	case KindComplete:
		l.Complete, l.Pending = true, nil
	}
}

func (l *Ledger) advance(r Record) {
	l.lastNS = r.UnixNS
	if r.BenchTime.IsZero() {
		return
	}
	if l.Started.IsZero() {
		l.Started = r.BenchTime
	} else if r.Kind != KindStart {
		l.BenchSeconds += max(r.BenchTime.Sub(l.Last).Seconds(), 0)
	}
	l.Last = r.BenchTime
}

// replace also forgets the desk work that no call on the bench has acted on, which the replaced scan may have gone into.
func (l *Ledger) replace(r Record) {
	if l.Replaced == nil {
		l.Replaced = map[int]int{}
	}
	l.Replaced[r.Replaces] = r.Scan
	if l.Redo == nil || l.Redo.Scan != r.Scan {
		return
	}
	if l.Redo = nil; l.Pending != nil && !l.Pending.Desk {
		return
	}
	for l.Pending = nil; len(l.Calls) > 0 && l.Calls[len(l.Calls)-1].Desk; {
		l.Calls = slices.Clip(l.Calls[:len(l.Calls)-1])
	}
}

func (l *Ledger) decode(path string, line []byte) (r Record, err error) {
	if json.Unmarshal(line, &r) != nil || !l.fits(r) {
		return r, fmt.Errorf("%s is not the journal of an experiment; restore the folder from a copy", path)
	}
	return r, nil
}

// Follower reads a journal, which may be growing.
type Follower struct {
	Ledger
	path   string
	reader *journal.Reader
}

// Follow starts at the first record.
func Follow(path string) *Follower { return &Follower{path: path, reader: journal.NewReader(path)} }

// Each passes visit, which may be nil, each record written since the last call, before the Ledger has taken it in.
// After an error from visit, the next call starts at that record.
func (f *Follower) Each(visit func(Record) error) error {
	return f.reader.Each(func(line []byte) error {
		record, err := f.decode(f.path, line)
		if err == nil && visit != nil {
			err = visit(record)
		}
		if err == nil {
			f.apply(record)
		}
		return err
	})
}

// Journal appends to a journal. The zero value has an empty Ledger and no file: it must be opened before Append.
type Journal struct {
	Ledger
	// Observe, if set, gives the bench's time and state for each record.
	Observe func() (now time.Time, state any)
	// Scratch says that the journal need not survive a power cut.
	Scratch bool

	writer *journal.Writer
}

// Open locks the journal at path and reads it.
func (j *Journal) Open(path string) (err error) {
	j.writer, err = journal.Open(path, func(line []byte) error {
		record, err := j.decode(path, line)
		if err == nil {
			j.apply(record)
		}
		return err
	})
	return err
}

// Close unlocks the journal, if it was opened.
func (j *Journal) Close() error {
	if j.writer == nil {
		return nil
	}
	return j.writer.Close()
}

// Append dates a record and writes it to the disk.
func (j *Journal) Append(r Record) (err error) {
	r.UnixNS = max(j.lastNS+1, time.Now().UnixNano())
	if j.Observe != nil {
		var state any
		if r.BenchTime, state = j.Observe(); r.Kind == KindStart || r.Kind == KindResult {
			if r.State, err = json.Marshal(state); err != nil {
				return err
			}
		}
		if bytes.Equal(r.State, j.State) {
			r.State = nil
		}
	}
	if err = j.writer.Append(r); err == nil && !j.Scratch {
		err = j.writer.Sync()
	}
	if err != nil {
		return fmt.Errorf("cannot write the journal (%w); free some disk space", err)
	}
	j.apply(r)
	return nil
}

// begin journals a call. If it is the one that was interrupted, it takes up that one's ID and scan.
func (j *Journal) begin(call Call) error {
	if call.ID = j.lastID + 1; j.Pending != nil && j.Pending.same(call) {
		call.ID = j.Pending.ID
	}
	return j.Append(Record{Kind: KindCall, Call: &call})
}
