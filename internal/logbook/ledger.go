package logbook

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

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
		if call.Scan == 0 {
			continue
		}
		if current := l.Current(call.Scan); !slices.Contains(scans, current) {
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
		call.FromS = l.BenchSeconds
		if l.Pending != nil && l.Pending.ID == call.ID {
			call.Scan, call.Answered = l.Pending.Scan, l.Pending.Answered
		}
		l.Pending, l.lastID = &call, max(l.lastID, call.ID)
	case KindResult:
		l.Pending.Result, l.Pending.ToS = r.Result, l.BenchSeconds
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
		l.Asking = ""
		if l.Pending != nil && l.Redo == nil {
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
	l.Redo = nil
	if l.Pending != nil && !l.Pending.Desk {
		return
	}
	l.Pending = nil
	for len(l.Calls) > 0 && l.Calls[len(l.Calls)-1].Desk {
		l.Calls = slices.Clip(l.Calls[:len(l.Calls)-1])
	}
}

func (l *Ledger) decode(path string, line []byte) (r Record, err error) {
	if json.Unmarshal(line, &r) != nil || !l.fits(r) {
		return r, fmt.Errorf("%s is not the journal of an experiment; restore the folder from a copy", path)
	}
	return r, nil
}

// Verdict is that of the last comparison. It is empty if there has been none.
func (l *Ledger) Verdict() string {
	for _, call := range slices.Backward(l.Calls) {
		var result struct{ Verdict string }
		if (call.Name == "compare" || call.Name == "report") && json.Unmarshal(call.Result, &result) == nil {
			return result.Verdict
		}
	}
	return ""
}
