package web

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare"
	"github.com/thzlab/thzlab/internal/journal"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/scan"
)

const listRunsEvery = 2 * time.Second

// runEntry is one line of the list of runs.
type runEntry struct {
	Run       string    `json:"run"`
	Created   time.Time `json:"created"`
	State     string    `json:"state"` // empty until the journal has been read
	Verdict   string    `json:"verdict,omitempty"`
	Report    bool      `json:"report"`
	Simulated bool      `json:"simulated"`

	dir     string
	version runVersion
}

// runVersion changes whenever a run's entry may.
type runVersion struct {
	madeNS, journalBytes int64
	inUse                bool
}

func isRun(dir string) bool { return scan.IsFolder(dir) || logbook.IsExperiment(dir) }

// madeAt tells a run from an earlier one of the same name. It is zero until there is one.
func madeAt(dir string) time.Time {
	for _, header := range []string{scan.HeaderFile, logbook.HeaderFile} {
		if info, err := os.Stat(filepath.Join(dir, header)); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}

// Runs lists the lab's scans and experiments, the newest first.
func (p *page) Runs() (any, error) {
	p.listedAt = time.Time{}
	for _, entry := range p.list() {
		if entry.State == "" {
			p.readJournal(entry)
		}
		_, err := os.Stat(filepath.Join(entry.dir, compare.ReportFile))
		entry.Report = err == nil
	}
	return map[string]any{"runs": p.runs}, nil
}

// list reads no journal, so that a lab with many runs shows its first at once. It keeps the entries that have not changed.
func (p *page) list() []*runEntry {
	if time.Since(p.listedAt) < listRunsEvery {
		return p.runs
	}
	known := map[string]*runEntry{}
	for _, entry := range p.runs {
		known[entry.dir] = entry
	}
	p.runs = []*runEntry{}
	for _, dir := range p.findRuns() {
		entry, version := known[dir], versionOf(dir)
		if entry == nil || entry.version != version {
			entry = &runEntry{Run: p.name(dir), dir: dir, version: version}
			entry.readHeader()
		}
		p.runs = append(p.runs, entry)
	}
	slices.SortFunc(p.runs, func(a, b *runEntry) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.Run, b.Run)) })
	p.listedAt = time.Now()
	return p.runs
}

func (p *page) findRuns() (dirs []string) {
	logbook.Walk(p.root, func(dir string) bool {
		if !isRun(dir) {
			return dir == filepath.Join(p.root, calibrate.AlignmentsDir)
		}
		dirs = append(dirs, dir)
		return true
	})
	if p.live != nil && isRun(p.live.dir) && !slices.Contains(dirs, p.live.dir) {
		dirs = append(dirs, p.live.dir)
	}
	return dirs
}

func versionOf(dir string) runVersion {
	path := filepath.Join(dir, scan.JournalFile)
	version := runVersion{madeNS: madeAt(dir).UnixNano(), inUse: journal.InUse(path)}
	if info, err := os.Stat(path); err == nil {
		version.journalBytes = info.Size()
	}
	return version
}

func (e *runEntry) readHeader() {
	if header, err := logbook.ReadHeader(e.dir); err == nil {
		e.Created, e.Simulated = header.Created, header.Simulated
	} else if folder, err := scan.Open(e.dir); err == nil {
		e.Created, e.Simulated = folder.Header.Created, folder.Header.Simulated
	} else {
		e.State = stateUnreadable
	}
}

// readJournal leaves an experiment's scans unread.
func (p *page) readJournal(entry *runEntry) {
	if !logbook.IsExperiment(entry.dir) {
		entry.State = scanState(entry.dir, entry.version.inUse)
		return
	}
	view := newRunView(p, entry.dir)
	if entry.version.inUse { // it changes all the time, so follow it
		view = p.view(entry.dir)
	}
	entry.State, _ = view.followScript()
	if view.script != nil {
		entry.Verdict = view.script.Verdict()
	}
}

// scanState decodes only the last record, which says how a scan ended if it had the time to.
func scanState(dir string, inUse bool) string {
	if inUse {
		return stateRunning
	}
	last := []byte("{}")
	err := journal.NewReader(filepath.Join(dir, scan.JournalFile)).Each(func(line []byte) error {
		last = append(last[:0], line...)
		return nil
	})
	var record scan.Record
	switch {
	case err != nil || json.Unmarshal(last, &record) != nil:
		return stateUnreadable
	case record.Event != nil && record.Event.Kind == scan.EventComplete:
		return stateComplete
	case record.Event != nil && record.Event.Kind == scan.EventStop:
		return stateStopped
	}
	return stateInterrupted
}
