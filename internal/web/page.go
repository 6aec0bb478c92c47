package web

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/thzlab/thzlab/compare"
	"github.com/thzlab/thzlab/internal/safefile"
)

// maxRunViews is how many runs the page keeps in memory, with their images.
const maxRunViews = 8

// page is the Source of a lab folder. A request never supplies a path, only a name that the page has listed.
type page struct {
	root string // absolute
	live *Live  // nil unless this process acquires

	runs     []*runEntry // the newest first
	listedAt time.Time
	views    []*runView // the most recently used last
}

// NewPage shows the runs in a folder. live is nil unless this process acquires one.
func NewPage(root string, live *Live) Source {
	return &page{root: safefile.Absolute(root), live: live}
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

// view starts afresh if a run has been deleted, and another made under its name.
func (p *page) view(dir string) *runView {
	view := newRunView(p, dir)
	if i := slices.IndexFunc(p.views, func(v *runView) bool { return v.dir == dir }); i >= 0 {
		if p.views[i].made.Equal(view.made) {
			view = p.views[i]
		}
		p.views = slices.Delete(p.views, i, i+1)
	}
	p.views = append(p.views[max(len(p.views)+1-maxRunViews, 0):], view)
	return view
}

// find returns the folder of a listed run. The empty name is this process's run, else one that is running, else the newest, if any.
func (p *page) find(name string) (dir string, err error) {
	if name == "" && p.live != nil {
		return p.live.dir, nil
	}
	entries := p.list()
	i := slices.IndexFunc(entries, func(e *runEntry) bool { return e.Run == name || name == "" && e.version.inUse })
	switch {
	case i < 0 && name != "":
		return "", ErrNotFound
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
	var live *Live
	if p.live != nil && dir == p.live.dir {
		live = p.live
	}
	return p.view(dir).state(live), nil
}

// Image is a scan that a state names, by default the current one.
func (p *page) Image(name string) (any, error) {
	if name == "" {
		state, err := p.state("")
		if err != nil || state.Scan == nil {
			return nil, ErrNotFound
		}
		name = state.Scan.Scan
	}
	if dir := p.runHolding(name); dir != "" {
		if view := p.view(dir).scanNamed(name); view != nil {
			return view.image()
		}
	}
	return nil, ErrNotFound
}

// runHolding is the folder of the run that a scan of this name would be in, or empty.
func (p *page) runHolding(scanName string) string {
	holds := func(dir string) bool { return strings.HasPrefix(scanName+"/", p.name(dir)+"/") }
	if p.live != nil && holds(p.live.dir) {
		return p.live.dir
	}
	for _, entry := range p.list() {
		if holds(entry.dir) {
			return entry.dir
		}
	}
	if isRun(p.root) { // its scans' names do not start with its own
		return p.root
	}
	return ""
}

// Report is the page that compare, report or a script has left in a run.
func (p *page) Report(run string) ([]byte, error) {
	dir, err := p.find(run)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, compare.ReportFile)
	if info, err := os.Lstat(path); dir == "" || err != nil || !info.Mode().IsRegular() { // a link could lead anywhere
		return nil, ErrNotFound
	}
	return safefile.Read(path)
}
