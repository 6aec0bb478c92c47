package scan

import (
	"slices"

	"github.com/thzlab/thzlab/instruments"
)

// Ledger is what a journal adds up to. Its size depends on the number of rows, not of readings.
type Ledger struct {
	Segments    []Segment
	status      Status
	rows        []rowState
	last        Stamp
	running     bool     // between a start and its pause, stop or completion
	landmark    *Event   // the latest
	first       rowSweep // of the first row; zero unless that has been swept
	homing      string   // under which the unchecked rows were measured
	homeChecked bool     // since the last reading
	extraDB     float64  // of attenuation, for the rows to come
	references  []Event
}

// rowSweep is a sweep with the monitor's reading during it.
type rowSweep struct {
	*Sweep
	monitorV float64
}

type rowState struct {
	next     int // points measured without a fault, in order
	attempt  int
	checked  bool // a landmark check has passed since its last reading
	returned bool // swept back to measure lag
	peakV    float64
	peakAt   instruments.Point
}

// Status sums up a scan.
type Status struct {
	Points   int  `json:"points"` // grid points that have a good reading
	Total    int  `json:"total"`
	Complete bool `json:"complete"`
	// BenchSeconds is the time spent acquiring, with checks and recovery, without set-up, pauses and gaps between sessions.
	BenchSeconds float64  `json:"bench_seconds"`
	Faults       int      `json:"faults"`
	Stopped      string   `json:"stopped,omitempty"` // why it ended early, if it had the time to say
	Warnings     []string `json:"warnings,omitempty"`
}

func newLedger(h Header) *Ledger {
	l := &Ledger{Segments: h.Plan.Segments()}
	l.rows = make([]rowState, len(l.Segments))
	l.status.Total = h.Plan.Points()
	if h.Import != nil {
		l.status.Points, l.status.Total = h.Import.Points, h.Import.Points
	}
	return l
}

// Status sums up the records so far.
func (l *Ledger) Status() Status { return l.status }

// References lists the open-beam readings that count.
func (l *Ledger) References() []Event { return l.references }

func (l *Ledger) apply(r Record) {
	for _, segment := range r.Voided() {
		if segment == 0 {
			l.first = rowSweep{}
		}
		l.status.Points -= l.rows[segment].next
		l.rows[segment] = rowState{attempt: l.rows[segment].attempt}
	}
	if r.Event != nil {
		l.applyEvent(r.Event)
		return
	}
	row := &l.rows[r.Segment]
	row.returned = r.Readings == nil
	if row.returned {
		return
	}
	row.attempt, row.checked, l.homeChecked = r.Attempt, false, false
	for _, reading := range r.Readings {
		l.advance(reading.Stamp)
	}
	good := r.Good()
	if r.Segment == 0 && r.Sweep != nil && len(good) == len(r.Readings) {
		l.first = rowSweep{r.Sweep, good[0].MonitorV}
	}
	for _, reading := range good {
		if l.Segments[r.Segment].Column(reading.Column) == row.next {
			if row.next == 0 || reading.Volts > row.peakV {
				row.peakV, row.peakAt = reading.Volts, reading.Point
			}
			row.next++
			l.status.Points++
		}
	}
}

func (l *Ledger) applyEvent(e *Event) {
	// After a kill no stop is on record, and set-up must not count as acquisition.
	if e.Kind == EventStart || e.Kind == EventReference || e.Kind == EventPrompt {
		l.running = false
	}
	l.advance(e.Stamp)
	switch e.Kind {
	case EventStart:
		l.running, l.status.Stopped = true, ""
	case EventLandmark:
		l.landmark, l.homing = e, e.Homing
	case EventAttenuate:
		l.extraDB, l.landmark = e.ExtraDB, nil
	case EventReference:
		l.references = append(l.references, *e)
	case EventRescale:
		l.references, l.homeChecked = nil, false
	case EventHomeCheck:
		l.homeChecked = true
		l.status.BenchSeconds -= e.WaitedS
	case EventCheck:
		l.homing = e.Homing
		for i := range l.rows {
			l.rows[i].checked = true
		}
	case EventFault:
		l.status.Faults++
	case EventWarning:
		if !slices.Contains(l.status.Warnings, e.Text) {
			l.status.Warnings = append(l.status.Warnings, e.Text)
		}
	case EventPause:
		l.running = false
	case EventStop:
		l.running, l.status.Stopped = false, e.Text
	case EventComplete:
		l.running, l.status.Complete = false, l.status.Points == l.status.Total
	}
}

func (l *Ledger) advance(to Stamp) {
	if l.running {
		l.status.BenchSeconds += max(to.BenchS-l.last.BenchS, 0)
	}
	l.last = to
}

// unfinished returns the first segment from a given one on that lacks points, or len(Segments).
func (l *Ledger) unfinished(from int) int {
	for from < len(l.rows) && l.rows[from].next == l.Segments[from].Grid.Columns {
		from++
	}
	return from
}

// measured lists the segments that have points, or only those among them that no check has vouched for.
func (l *Ledger) measured(onlyUnchecked bool) []int {
	var segments []int
	for i, row := range l.rows {
		if row.next > 0 && (!onlyUnchecked || !row.checked) {
			segments = append(segments, i)
		}
	}
	return segments
}

// brightest returns the segment with the highest reading, or -1.
func (l *Ledger) brightest() int {
	best := -1
	for i, row := range l.rows {
		if row.next > 0 && (best < 0 || row.peakV > l.rows[best].peakV) {
			best = i
		}
	}
	return best
}
