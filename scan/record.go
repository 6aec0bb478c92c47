package scan

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/journal"
)

// Record is one line of a scan's journal: an event, or readings from one attempt at one segment.
// A sweep without readings went over the segment again in the other direction, to measure lag.
type Record struct {
	Segment  int       `json:"segment,omitempty"`
	Attempt  int       `json:"attempt,omitempty"` // from 1
	Readings []Reading `json:"readings,omitempty"`
	Sweep    *Sweep    `json:"sweep,omitempty"`
	Event    *Event    `json:"event,omitempty"`
}

// Good returns the readings that count. A flagged one does not, and its point is measured again.
func (r Record) Good() []Reading {
	flagged := func(reading Reading) bool { return reading.Flags != 0 }
	if !slices.ContainsFunc(r.Readings, flagged) {
		return r.Readings
	}
	return slices.DeleteFunc(slices.Clone(r.Readings), flagged)
}

// Voided lists the segments whose readings so far no longer count after this record.
func (r Record) Voided() []int {
	if r.Event == nil || r.Event.Kind != EventDoubt {
		return nil
	}
	return r.Event.Segments
}

// Stamp is when something happened.
type Stamp struct {
	UnixNS int64   `json:"unix_ns"` // wall time, strictly increasing through a journal and never in the future
	BenchS float64 `json:"bench_s"` // bench time since Header.BenchStart
}

// Reading is the raw value at one grid point. The last reading of a point is the one that counts.
// In a fly scan it is the sweep's value as it passed the point, before lag is removed.
type Reading struct {
	Stamp
	Column            int `json:"column"`
	instruments.Point     // in design coordinates
	instruments.Sample
	ExtraDB float64 `json:"extra_db,omitempty"` // attenuation on top of the header's, added because the detector saturated
}

// Sweep is the lock-in's buffer from one row of a fly scan.
type Sweep struct {
	Move   instruments.Move `json:"move"`    // along the design's x
	FirstS float64          `json:"first_s"` // time of Volts[0] from the start of the move, less the filter's lag
	RateHz float64          `json:"rate_hz"`
	Volts  []float64        `json:"volts"`
}

// EventKind says what an event records.
type EventKind string

// The kinds of event.
const (
	EventStart     EventKind = "start"      // acquisition begins or resumes
	EventPrompt    EventKind = "prompt"     // the operator carried out Text
	EventReference EventKind = "reference"  // an open-beam reading, in Volts[0]
	EventLandmark  EventKind = "landmark"   // the pattern Volts was measured around Place
	EventCheck     EventKind = "check"      // the landmark was found unmoved, so the rows so far are good
	EventHomeCheck EventKind = "home-check" // the home switches show no lost steps, so the rows are in the right place
	EventAttenuate EventKind = "attenuate"  // the rows from here on are measured with ExtraDB
	EventRescale   EventKind = "rescale"    // the open-beam readings so far no longer count
	EventFault     EventKind = "fault"
	EventDoubt     EventKind = "doubt" // the readings so far of Segments no longer count
	EventRecovered EventKind = "recovered"
	EventWarning   EventKind = "warning"
	EventPause     EventKind = "pause"
	EventStop      EventKind = "stop" // ended early because of Text
	EventComplete  EventKind = "complete"
)

// Event is anything in a journal that is not a reading.
type Event struct {
	Stamp
	Kind     EventKind         `json:"kind"`
	Text     string            `json:"text,omitempty"`
	Segments []int             `json:"segments,omitempty"`
	Place    instruments.Point `json:"place,omitzero"`
	Volts    []float64         `json:"volts,omitempty"`
	MonitorV float64           `json:"monitor_v,omitempty"`
	Homing   string            `json:"homing,omitempty"` // of a landmark or check: the stages' last homing
	ExtraDB  float64           `json:"extra_db,omitempty"`
	WaitedS  float64           `json:"waited_s,omitempty"` // of a home check: for the operator
}

// Follower reads a scan's journal, which may be growing, and keeps count of what it has read.
type Follower struct {
	*Ledger
	// Its Each passes on each record written since the last call. Segments and columns in it lie within the plan.
	*journal.Follower[Record]
}

// Follow starts at the first record.
func (f *Folder) Follow() *Follower {
	ledger := newLedger(f.Header)
	decode := func(line []byte) (Record, error) { return ledger.decode(f.Dir, line) }
	return &Follower{ledger, journal.Follow(f.Path(JournalFile), decode, ledger.apply)}
}

// decode parses a record and checks it against the plan.
func (l *Ledger) decode(dir string, line []byte) (Record, error) {
	var r Record
	err := json.Unmarshal(line, &r)
	if err != nil || !l.fits(r) {
		return r, fmt.Errorf("%s: the journal does not belong to the plan in %s; restore the folder from a copy", dir, HeaderFile)
	}
	return r, nil
}

func (l *Ledger) fits(r Record) bool {
	known := func(segment int) bool { return segment >= 0 && segment < len(l.Segments) }
	if e := r.Event; e != nil {
		for _, segment := range e.Segments {
			if !known(segment) {
				return false
			}
		}
		return r.Readings == nil && r.Sweep == nil &&
			(e.Kind != EventReference || len(e.Volts) == 1) && (e.Kind != EventLandmark || len(e.Volts) == landmarkPoints)
	}
	if !known(r.Segment) || len(r.Readings) == 0 && r.Sweep == nil {
		return false
	}
	for _, reading := range r.Readings {
		if reading.Column < 0 || reading.Column >= l.Segments[r.Segment].Grid.Columns {
			return false
		}
	}
	s := r.Sweep
	return s == nil || s.RateHz > 0 && s.Move.SpeedMMS > 0 && s.Move.AccelerationMMS2 > 0 && len(s.Volts) > 1
}

// VoltsAt interpolates the samples at a time from the start of the move.
func (s *Sweep) VoltsAt(seconds float64) float64 {
	at := min(max((seconds-s.FirstS)*s.RateHz, 0), float64(len(s.Volts)-1))
	if math.IsNaN(at) {
		return at
	}
	i := min(int(at), len(s.Volts)-2)
	return s.Volts[i] + (at-float64(i))*(s.Volts[i+1]-s.Volts[i])
}
