package thzlab

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/thzlab/thzlab/compare"
	"github.com/thzlab/thzlab/internal/journal"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/web"
	"github.com/thzlab/thzlab/scan"
)

const (
	maxMessages   = 100
	maxRunViews   = 8
	maxRunDepth   = 3
	listRunsEvery = 2 * time.Second
)

// liveRun is the little that the page learns from the process that acquires, and not from journals.
// Its lock is the only one that the page shares with the bench, and is never held for longer than a copy takes.
type liveRun struct {
	dir     string
	control *web.Control

	mu   sync.Mutex
	news liveNews
}

type liveNews struct {
	messages []pageMessage
	scanDir  string // the latest to start, which may be part of finding the axis
	ended    bool
	err      error
}

func (l *liveRun) update(change func(*liveNews)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.news)
}

func (l *liveRun) say(text string, warning bool) {
	l.update(func(n *liveNews) { n.messages = keepLast(n.messages, pageMessage{time.Now(), text, warning}) })
}

func (l *liveRun) scanning(dir string) { l.update(func(n *liveNews) { n.scanDir = absolute(dir) }) }
func (l *liveRun) end(err error)       { l.update(func(n *liveNews) { n.ended, n.err = true, err }) }

func (l *liveRun) latest() (news liveNews) {
	l.update(func(n *liveNews) { news = *n })
	return news
}

// keepLast appends, and never changes the messages that someone may be reading.
func keepLast(messages []pageMessage, m pageMessage) []pageMessage {
	return append(messages[max(len(messages)+1-maxMessages, 0):], m)
}

// page is the web.Source of a lab folder. A request never supplies a path, only a name that the page has listed.
type page struct {
	root string   // absolute
	live *liveRun // nil unless this process acquires

	runs     map[string]*runEntry // by name
	listedAt time.Time
	views    []*runView // the most recently used last
}

// runEntry is one line of the list of runs.
type runEntry struct {
	Run       string    `json:"run"`
	Created   time.Time `json:"created"`
	State     string    `json:"state"`
	Verdict   string    `json:"verdict,omitempty"`
	Report    bool      `json:"report"`
	Simulated bool      `json:"simulated"`

	dir     string
	version runVersion
}

// runVersion changes whenever a run's entry may.
type runVersion struct {
	journalBytes int64
	inUse        bool
}

func newPage(root string, live *liveRun) *page {
	return &page{root: absolute(root), live: live}
}

// name is what the API calls a folder.
func (p *page) name(dir string) string {
	if short, err := filepath.Rel(p.root, dir); err == nil && short == "." {
		dir = filepath.Base(dir)
	} else if err == nil && filepath.IsLocal(short) {
		dir = short
	}
	return filepath.ToSlash(dir)
}

// Runs lists the lab's scans and experiments, the newest first.
func (p *page) Runs() (any, error) {
	p.listedAt = time.Time{}
	return map[string]any{"runs": p.list()}, nil
}

func (p *page) list() []*runEntry {
	if time.Since(p.listedAt) > listRunsEvery {
		runs := map[string]*runEntry{}
		for _, dir := range p.findRuns() {
			runs[p.name(dir)] = p.entry(dir)
		}
		p.runs, p.listedAt = runs, time.Now()
	}
	entries := make([]*runEntry, 0, len(p.runs))
	for _, entry := range p.runs {
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b *runEntry) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.Run, b.Run)) })
	return entries
}

func isRun(dir string) bool { return scan.IsFolder(dir) || IsExperiment(dir) }

func (p *page) findRuns() (dirs []string) {
	if p.live != nil && isRun(p.live.dir) {
		dirs = append(dirs, absolute(p.live.dir))
	}
	// A folder that cannot be read has no runs to show.
	_ = fs.WalkDir(os.DirFS(p.root), ".", func(path string, entry fs.DirEntry, _ error) error {
		switch dir := filepath.Join(p.root, path); {
		case entry == nil || !entry.IsDir():
			return nil
		case path != "." && strings.HasPrefix(entry.Name(), "."), path == alignmentsDir:
		case isRun(dir):
			dirs = append(dirs, dir)
		case strings.Count(path, "/") < maxRunDepth-1:
			return nil
		}
		return fs.SkipDir
	})
	return dirs
}

// entry reads a run's journal again only if that has changed.
func (p *page) entry(dir string) *runEntry {
	path := filepath.Join(dir, scan.JournalFile)
	version := runVersion{inUse: journal.InUse(path)}
	if info, err := os.Stat(path); err == nil {
		version.journalBytes = info.Size()
	}
	entry := p.runs[p.name(dir)]
	if entry == nil || entry.version != version {
		entry = &runEntry{Run: p.name(dir), dir: dir, version: version}
		view := newRunView(p, dir)
		if version.inUse { // it changes all the time, so follow it
			view = p.view(dir)
		}
		view.summarize(entry)
	}
	_, err := os.Stat(filepath.Join(dir, compare.ReportFile))
	entry.Report = err == nil
	return entry
}

func (p *page) view(dir string) *runView {
	view := newRunView(p, dir)
	if i := slices.IndexFunc(p.views, func(v *runView) bool { return v.dir == dir }); i >= 0 {
		view = p.views[i]
		p.views = slices.Delete(p.views, i, i+1)
	}
	p.views = append(p.views[max(len(p.views)+1-maxRunViews, 0):], view)
	return view
}

// find returns the folder of a listed run. The empty name is this process's run, else one that is running, else the newest, if any.
func (p *page) find(name string) (dir string, err error) {
	if name == "" && p.live != nil {
		return absolute(p.live.dir), nil
	}
	entries := p.list()
	i := slices.IndexFunc(entries, func(e *runEntry) bool { return e.Run == name || name == "" && e.version.inUse })
	switch {
	case i < 0 && name != "":
		return "", web.ErrNotFound
	case len(entries) == 0:
		return "", nil
	}
	return entries[max(i, 0)].dir, nil
}

// State is where a run stands.
func (p *page) State(run string) (any, error) { return p.state(run) }

func (p *page) state(run string) (*pageState, error) {
	dir, err := p.find(run)
	if dir == "" {
		return &pageState{State: stateIdle, Scans: []*pageScan{}, Messages: []pageMessage{}}, err
	}
	var live *liveRun
	if p.live != nil && dir == absolute(p.live.dir) {
		live = p.live
	}
	return p.view(dir).state(live), nil
}

// Image is a scan of a run whose state has been asked for, or the current one.
func (p *page) Image(name string) (any, error) {
	state, err := p.state("")
	if err != nil {
		return nil, err
	}
	if name == "" && state.Scan != nil {
		name = state.Scan.Scan
	}
	for _, entry := range p.list() {
		if name == entry.Run || strings.HasPrefix(name, entry.Run+"/") {
			p.view(entry.dir).state(nil)
		}
	}
	for _, view := range p.views {
		if s := view.scans[name]; s != nil {
			return s.image()
		}
	}
	return nil, web.ErrNotFound
}

// Report is the page that compare, report or a script has left in a run.
func (p *page) Report(run string) ([]byte, error) {
	dir, err := p.find(run)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, compare.ReportFile)
	if info, err := os.Lstat(path); dir == "" || err != nil || !info.Mode().IsRegular() { // a link could lead anywhere
		return nil, web.ErrNotFound
	}
	return safefile.Read(path)
}
