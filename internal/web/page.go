package web

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/thzlab/thzlab/compare"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/safefile"
)

// maxRunViews is how many runs the page keeps in memory, with their images.
const maxRunViews = 8

// page is the Source of a lab folder. A request never supplies a path, only a name that the page has listed.
type page struct {
	live     *Live // nil unless this process acquires
	notebook *notebook

	mu    sync.Mutex // of the views
	views []*runView // the most recently used last
}

// NewPage shows the runs in a folder. live is nil unless this process acquires one.
func NewPage(root string, live *Live) Source {
	p := &page{live: live, notebook: &notebook{root: safefile.Absolute(root)}}
	if live != nil {
		p.notebook.also = live.dir
	}
	return p
}

// view starts afresh if a run has been deleted, and another made under its name.
func (p *page) view(dir string) *runView {
	view := newRunView(p.notebook, dir)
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
	if p.live != nil && (name == "" || name == p.notebook.name(p.live.dir)) {
		return p.live.dir, nil
	}
	if name == "" {
		return p.notebook.current(), nil
	}
	if dir = p.notebook.find(func(listed string) bool { return listed == name }); dir == "" {
		return "", ErrNotFound
	}
	return dir, nil
}

// State is where a run stands, with one of its scans in detail: the named one, or else the current one.
func (p *page) State(run, scanName string) (any, error) { return p.state(run, scanName) }

func (p *page) state(run, scanName string) (*pageState, error) {
	dir, err := p.find(run)
	if dir == "" {
		return &pageState{Folder: p.notebook.root, State: stateIdle, Scans: []*pageScan{}, Messages: []pageMessage{}}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.live != nil && dir == p.live.dir {
		return p.view(dir).liveState(p.live, scanName), nil
	}
	return p.view(dir).state(scanName), nil
}

// Image is a scan that a state names, by default the current one.
func (p *page) Image(name string) (any, error) {
	if name == "" {
		state, err := p.state("", "")
		if err != nil || state.Scan == nil {
			return nil, ErrNotFound
		}
		name = state.Scan.Scan
	}
	dir := p.runHolding(name)
	p.mu.Lock()
	defer p.mu.Unlock()
	view, err := p.scanIn(dir, name)
	if err != nil {
		return nil, err
	}
	return view.image()
}

func (p *page) scanIn(dir, name string) (*scanView, error) {
	if dir != "" {
		if view := p.view(dir).scanNamed(name); view != nil {
			return view, nil
		}
	}
	return nil, ErrNotFound
}

// runHolding is the folder of the run that a scan of this name would be in, or empty.
func (p *page) runHolding(scanName string) string {
	holds := func(run string) bool { return strings.HasPrefix(scanName+"/", run+"/") }
	if p.live != nil && holds(p.notebook.name(p.live.dir)) {
		return p.live.dir
	}
	if dir := p.notebook.find(holds); dir != "" || !runs.IsRun(p.notebook.root) {
		return dir
	}
	return p.notebook.root // its scans' names do not start with its own
}

// Runs lists the runs that pass a filter, the newest first: all of them if limit is 0.
func (p *page) Runs(filter runs.Filter, limit int) (any, error) {
	if err := filter.Check(); err != nil {
		return nil, badRequest{err}
	}
	listed := []runs.Entry{}
	for _, run := range p.notebook.list() {
		if filter.Matches(run.Entry) {
			listed = append(listed, run.Entry)
		}
	}
	total := len(listed)
	if limit > 0 {
		listed = listed[:min(limit, total)]
	}
	return map[string]any{"runs": listed, "total": total}, nil
}

// File is a run's report, or one of the files that its state lists.
func (p *page) File(run, name string) ([]byte, error) {
	dir, err := p.find(run)
	if dir == "" || name != compare.ReportFile && !slices.Contains(filesOf(dir), name) {
		return nil, cmp.Or(err, ErrNotFound)
	}
	path := filepath.Join(dir, filepath.FromSlash(name))
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() { // a link could lead anywhere
		return nil, ErrNotFound
	}
	return safefile.Read(path)
}

// filesOf lists what a script has plotted and exported, and the plots of its warm-ups.
func filesOf(dir string) (names []string) {
	for _, folder := range []string{".", logbook.ResultsDir} {
		if info, err := os.Lstat(filepath.Join(dir, folder)); folder != "." && (err != nil || !info.IsDir()) {
			continue
		}
		entries, _ := os.ReadDir(filepath.Join(dir, folder)) // a run that has just been deleted has none
		for _, entry := range entries {
			name := entry.Name()
			warmUp := strings.HasPrefix(name, "wait_steady-") && path.Ext(name) == ".png"
			if entry.Type().IsRegular() && !strings.HasPrefix(name, ".") && (folder != "." || warmUp) {
				names = append(names, path.Join(folder, name))
			}
		}
	}
	return names
}
