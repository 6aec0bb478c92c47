package web

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/journal"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/script"
	"github.com/thzlab/thzlab/scan"
)

// The states of a run or a scan. docs/live-page.md explains them, and the types below.
const (
	stateIdle        = "idle"
	stateRunning     = "running"
	stateWaiting     = "waiting"
	statePaused      = "paused"
	stateComplete    = "complete"
	stateStopped     = "stopped"
	stateInterrupted = "interrupted"
	stateRedone      = "redone"
	stateUnreadable  = "unreadable"
)

type pageState struct {
	Run         string           `json:"run"`
	State       string           `json:"state"`
	Reason      string           `json:"reason,omitempty"`
	Simulated   bool             `json:"simulated"`
	Control     bool             `json:"control"`
	Step        *pageStep        `json:"step"`
	Prompt      *Prompt          `json:"prompt"`
	Scan        *pageScan        `json:"scan"`
	Scans       []*pageScan      `json:"scans"`
	Instruments *pageInstruments `json:"instruments"`
	Messages    []pageMessage    `json:"messages"`
}

type pageStep struct {
	Line int    `json:"line"`
	Call string `json:"call"`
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

func runState(complete, inUse bool, stopped string) string {
	switch {
	case inUse:
		return stateRunning
	case complete:
		return stateComplete
	case stopped != "":
		return stateStopped
	}
	return stateInterrupted
}

// runView follows the journals of one run.
type runView struct {
	page   *page
	dir    string
	made   time.Time
	header logbook.Header
	script *logbook.Follower // nil unless the run is an experiment
	notes  []pageMessage
	scans  map[string]*scanView // by name
}

func newRunView(p *page, dir string) *runView {
	return &runView{page: p, dir: dir, made: madeAt(dir), scans: map[string]*scanView{}}
}

// scansIn brings the views of some scans up to date. The first time, that is a whole journal each, so they are read side by side.
func (v *runView) scansIn(dirs ...string) (views []*scanView) {
	var reading sync.WaitGroup
	defer reading.Wait()
	for _, dir := range dirs {
		name := v.page.name(dir)
		if v.scans[name] == nil {
			v.scans[name] = &scanView{pageScan: pageScan{Scan: name}, dir: dir}
		}
		views = append(views, v.scans[name])
		reading.Go(v.scans[name].update)
	}
	return views
}

// scanNamed is nil unless the run has such a scan.
func (v *runView) scanNamed(name string) *scanView {
	if v.scans[name] != nil {
		return v.scans[name]
	}
	for _, dir := range logbook.ScanDirs(v.dir) {
		if v.page.name(dir) == name {
			return v.scansIn(dir)[0]
		}
	}
	return nil
}

// followScript returns the state of an experiment, and the reason for it.
func (v *runView) followScript() (state, reason string) {
	inUse := journal.InUse(filepath.Join(v.dir, scan.JournalFile)) // first, or a run that ends just now would seem interrupted
	var err error
	if v.script == nil {
		if v.header, err = logbook.ReadHeader(v.dir); err != nil {
			return stateUnreadable, err.Error()
		}
		v.script = logbook.Follow(v.dir)
	}
	err = v.script.Each(func(r logbook.Record) error {
		if r.Kind == logbook.KindNote {
			v.notes = keepLast(v.notes, pageMessage{Time: time.Unix(0, r.UnixNS), Text: r.Text})
		}
		return nil
	})
	if err != nil {
		return stateUnreadable, err.Error()
	}
	return runState(v.script.Complete, inUse, v.script.Stopped), v.script.Stopped
}

// state adds what a live run knows, if there is one, to what the journals say.
func (v *runView) state(live *Live) *pageState {
	s := &pageState{Run: v.page.name(v.dir), Scans: []*pageScan{}, Messages: []pageMessage{}}
	var news liveNews
	if live != nil {
		news = live.latest()
	}
	if logbook.IsExperiment(v.dir) {
		v.describeScript(s)
	}
	current := v.listScans(s)
	if news.scanDir != "" {
		current = v.scansIn(news.scanDir)[0]
	}
	if current != nil {
		v.describeScan(s, current)
	}
	if live != nil {
		s.addLive(news, live.control)
	} else {
		s.Messages = append(s.Messages, v.notes...)
	}
	slices.SortStableFunc(s.Messages, func(a, b pageMessage) int { return a.Time.Compare(b.Time) })
	s.Messages = s.Messages[max(len(s.Messages)-maxMessages, 0):]
	return s
}

// listScans returns the scan that is running, or else the last.
func (v *runView) listScans(s *pageState) (current *scanView) {
	for _, view := range v.scansIn(logbook.ScanDirs(v.dir)...) {
		listed := view.pageScan
		if v.script != nil && v.script.Replaced[listed.Number] != 0 {
			listed.State = stateRedone
		}
		s.Scans = append(s.Scans, &listed)
		s.Messages = append(s.Messages, view.messages...)
		if current == nil || current.State != stateRunning {
			current = view
		}
	}
	return current
}

func (v *runView) describeScript(s *pageState) {
	s.State, s.Reason = v.followScript()
	if v.script == nil {
		return
	}
	s.Simulated = v.header.Simulated
	if call := v.script.Pending; call != nil {
		s.Step = &pageStep{call.Line, script.Spell(*call)}
	}
	if s.State == stateRunning && v.script.Asking != "" {
		s.State, s.Prompt = stateWaiting, &Prompt{Text: v.script.Asking}
	}
	var state logbook.BenchState
	if json.Unmarshal(v.script.State, &state) == nil {
		s.Instruments = &pageInstruments{Bench: filepath.Base(v.header.Bench), Identity: v.header.Instruments, LockIn: state.LockIn, FrequencyGHz: state.FrequencyGHz}
	}
}

func (v *runView) describeScan(s *pageState, current *scanView) {
	h := current.header
	s.Scan = new(current.pageScan)
	if v.script == nil {
		s.State, s.Reason, s.Simulated = current.State, current.reason, h.Simulated
	}
	if h.Bench != "" && (v.script == nil || current.State == stateRunning) {
		s.Instruments = &pageInstruments{filepath.Base(h.Bench), h.Instruments, h.LockIn, h.FrequencyGHz, h.AttenuationDB, current.last, current.problem}
	}
}

func (s *pageState) addLive(news liveNews, control *Control) {
	s.Messages = append(s.Messages, news.messages...)
	s.Prompt, s.Control, s.Reason = control.Pending(), !news.ended, ""
	switch {
	case news.ended && news.err != nil:
		s.State, s.Reason = stateStopped, news.err.Error()
	case news.ended:
		s.State = stateComplete
	case control.Pauser.Paused():
		s.State = statePaused
	case s.Prompt != nil:
		s.State = stateWaiting
	default:
		s.State = stateRunning
	}
}
