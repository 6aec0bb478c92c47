package web

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/internal/journal"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/script"
	"github.com/thzlab/thzlab/scan"
)

// runView follows the journals of one run.
type runView struct {
	notebook *notebook
	dir      string
	made     time.Time
	listed   listedRun
	scans    map[string]*scanView // by name

	// Of an experiment only.
	script *logbook.Follower
	header logbook.Header
	notes  []pageMessage
	place  placeInScript
}

func newRunView(n *notebook, dir string) *runView {
	return &runView{notebook: n, dir: dir, made: madeAt(dir), scans: map[string]*scanView{}}
}

// madeAt tells a run from an earlier one of the same name. It is zero until there is one.
func madeAt(dir string) time.Time {
	for _, header := range []string{scan.HeaderFile, logbook.HeaderFile, filepath.Join(scan.Numbered("", 1), scan.HeaderFile)} {
		if info, err := os.Stat(filepath.Join(dir, header)); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}

// axisScanDirs lists the scans that a script has taken to find the axis.
func (v *runView) axisScanDirs() (dirs []string) {
	headers, _ := fs.Glob(os.DirFS(v.dir), "find_axis-*/*/"+scan.HeaderFile) // the pattern is well formed
	for _, header := range headers {
		dirs = append(dirs, filepath.Join(v.dir, filepath.Dir(header)))
	}
	return dirs
}

// scansIn brings the views of some scans up to date. The first time, that is a whole journal each, so they are read side by side.
func (v *runView) scansIn(dirs ...string) (views []*scanView) {
	var reading sync.WaitGroup
	defer reading.Wait()
	for _, dir := range dirs {
		name := v.notebook.name(dir)
		if v.scans[name] == nil {
			v.scans[name] = &scanView{pageScan: pageScan{Scan: name, Number: scan.Number(dir)}, dir: dir}
		}
		views = append(views, v.scans[name])
		reading.Go(v.scans[name].update)
	}
	return views
}

// scanNamed is nil unless the run has such a scan.
func (v *runView) scanNamed(name string) *scanView {
	for _, dir := range append(logbook.ScanDirs(v.dir), v.axisScanDirs()...) {
		if v.notebook.name(dir) == name {
			return v.scansIn(dir)[0]
		}
	}
	return nil
}

// state is what the journals say, with one scan in detail: the named one, else one that is running, else the last.
func (v *runView) state(scanName string) *pageState {
	s := &pageState{Run: v.notebook.name(v.dir), Folder: v.dir, Scans: []*pageScan{}, Messages: []pageMessage{}}
	if logbook.IsExperiment(v.dir) {
		v.describeScript(s)
	}
	numbered := v.scansIn(logbook.ScanDirs(v.dir)...)
	var shown *scanView
	for _, view := range numbered {
		listed := view.pageScan
		if v.script != nil && v.script.Replaced[listed.Number] != 0 {
			listed.State = stateRedone
		}
		s.Scans, shown = append(s.Scans, &listed), view
		if v.script == nil && (s.State == "" || s.State == runs.Complete) {
			s.State, s.Reason, s.Simulated = view.State, view.reason, view.header.Simulated
		}
	}
	for _, view := range append(numbered, v.scansIn(v.axisScanDirs()...)...) {
		s.Messages = append(s.Messages, view.messages...)
		if view.State == runs.Running && view.problem != "" {
			s.Trouble = &pageTrouble{Text: view.problem}
		}
		if view.Scan == scanName || view.State == runs.Running && v.scans[scanName] == nil {
			shown = view
		}
	}
	if shown != nil {
		s.describeScan(shown, shown.Scan == scanName)
	}
	if runs.IsRun(v.dir) {
		v.listed = v.notebook.updated(v.listed, v.dir)
		s.Entry, s.Files = new(v.listed.Entry), filesOf(v.dir)
	}
	s.tidyMessages()
	return s
}

// followScript returns the state of an experiment, and the reason for it.
func (v *runView) followScript() (state runs.State, reason string) {
	inUse := journal.InUse(filepath.Join(v.dir, scan.JournalFile))
	var err error
	if v.script == nil {
		if v.header, err = logbook.ReadHeader(v.dir); err != nil {
			return runs.Unreadable, err.Error()
		}
		v.script = logbook.Follow(v.dir)
	}
	err = v.script.Each(func(r logbook.Record) error {
		v.place.take(r)
		if r.Kind == logbook.KindNote {
			v.notes = keepLast(v.notes, pageMessage{Time: time.Unix(0, r.UnixNS), Text: r.Text})
		}
		return nil
	})
	if err != nil {
		return runs.Unreadable, err.Error()
	}
	return runs.StateOf(inUse, v.script.Complete, v.script.Stopped), v.script.Stopped
}

func (v *runView) describeScript(s *pageState) {
	s.State, s.Reason = v.followScript()
	if v.script == nil {
		return
	}
	s.Simulated, s.Messages = v.header.Simulated, append(s.Messages, v.notes...)
	if call := v.script.Pending; call != nil {
		s.Step = &pageStep{call.Line, script.Spell(*call), call.Words()}
	}
	if s.State == runs.Running && v.script.Asking != "" {
		s.State, s.Prompt = stateWaiting, &Prompt{Text: v.script.Asking}
	}
	var state logbook.BenchState
	if json.Unmarshal(v.script.State, &state) == nil {
		s.Instruments = &pageInstruments{
			Bench: filepath.Base(v.header.Bench), Identity: v.header.Instruments, LockIn: state.LockIn, FrequencyGHz: state.FrequencyGHz,
		}
	}
}

// describeScan also gives the instruments as they were for the scan, unless a script has gone on and no one has asked for that.
func (s *pageState) describeScan(view *scanView, asked bool) {
	s.Scan = new(view.pageScan)
	h := view.header
	if movedOn := s.Step != nil && view.State != runs.Running; h.Bench == "" || movedOn && !asked {
		return
	}
	if h.Plan.Mode == scan.Fly {
		h.LockIn.TimeConstantMS = h.Fly.TimeConstantMS
	}
	s.Instruments = &pageInstruments{filepath.Base(h.Bench), h.Instruments, h.LockIn, h.FrequencyGHz, h.AttenuationDB, view.last, view.problem}
}

// liveState adds what only the acquiring process knows.
func (v *runView) liveState(live *Live, scanName string) *pageState {
	news := live.latest()
	s := v.state(scanName)
	news.addTo(s, live.control)
	if news.forecast != nil && v.script != nil && !news.ended {
		s.Outlook = news.forecast.outlook(v.script.Ledger, v.place, s.Scans)
	}
	return s
}
