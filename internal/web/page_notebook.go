package web

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/internal/journal"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/parallel"
	"github.com/thzlab/thzlab/scan"
)

const (
	listEvery = 2 * time.Second
	// listingShare is the most of the time that may go into listing a large folder, as a bench may share the computer.
	listingShare = 10
)

// notebook is the list of a folder's runs. A slow listing holds up only those who ask for a new one.
type notebook struct {
	root string // absolute
	also string // a run that may lie elsewhere

	listing sync.Mutex
	due     time.Time
	last    atomic.Pointer[[]listedRun] // the newest first
}

type listedRun struct {
	runs.Entry // with the run's name in place of its folder
	dir        string
	version    runVersion
}

// name is what the API calls a folder.
func (n *notebook) name(dir string) string {
	if short, err := filepath.Rel(n.root, dir); err == nil && short == "." {
		dir = filepath.Base(dir)
	} else if err == nil && filepath.IsLocal(short) {
		dir = short
	}
	return filepath.ToSlash(dir)
}

// known is the last list, however old.
func (n *notebook) known() []listedRun { return *cmp.Or(n.last.Load(), new([]listedRun)) }

// find returns the folder of a run by its name, or nothing.
func (n *notebook) find(wanted func(name string) bool) string {
	for _, list := range []func() []listedRun{n.known, n.list} {
		for _, run := range list() {
			if wanted(run.Dir) && runs.IsRun(run.dir) {
				return run.dir
			}
		}
	}
	return ""
}

// current is the folder of a run that is under way, else of the newest, or nothing.
func (n *notebook) current() string {
	if n.last.Load() == nil {
		n.list()
	} else if n.listing.TryLock() {
		go func() {
			defer n.listing.Unlock()
			n.refresh()
		}()
	}
	list := n.known()
	if i := slices.IndexFunc(list, func(run listedRun) bool { return run.State == runs.Running }); i >= 0 {
		return list[i].dir
	}
	if i := slices.IndexFunc(list, func(run listedRun) bool { return runs.IsRun(run.dir) }); i >= 0 {
		return list[i].dir
	}
	return ""
}

func (n *notebook) list() []listedRun {
	n.listing.Lock()
	defer n.listing.Unlock()
	n.refresh()
	return n.known()
}

// refresh describes anew only the runs that have changed.
func (n *notebook) refresh() {
	start := time.Now()
	if start.Before(n.due) {
		return
	}
	before := map[string]listedRun{}
	for _, run := range n.known() {
		before[run.dir] = run
	}
	dirs := n.folders()
	list := make([]listedRun, len(dirs))
	_ = parallel.Do(context.Background(), runtime.GOMAXPROCS(0), len(dirs), func() (func(int) error, error) { // no job fails
		return func(i int) error {
			list[i] = n.updated(before[dirs[i]], dirs[i])
			return nil
		}, nil
	})
	slices.SortFunc(list, func(a, b listedRun) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.Dir, b.Dir)) })
	n.last.Store(&list)
	n.due = start.Add(max(listEvery, listingShare*time.Since(start)))
}

func (n *notebook) updated(run listedRun, dir string) listedRun {
	if version := versionOf(dir); run.dir != dir || run.version != version {
		run = listedRun{runs.Describe(dir), dir, version}
		run.Dir = n.name(dir)
	}
	return run
}

func (n *notebook) folders() (dirs []string) {
	found := map[string]bool{}
	logbook.Walk(n.root, func(dir string) (skip bool) {
		if dir == filepath.Join(n.root, calibrate.AlignmentsDir) || scan.Number(dir) > 0 && found[filepath.Dir(dir)] {
			return true
		}
		if found[dir] = runs.IsRun(dir); found[dir] {
			dirs = append(dirs, dir)
		}
		return scan.IsFolder(dir) || logbook.IsExperiment(dir) // beside mere numbered scans there may be other runs
	})
	if n.also != "" && !found[n.also] && runs.IsRun(n.also) {
		dirs = append(dirs, n.also)
	}
	return dirs
}

// runVersion changes whenever a run's entry may.
type runVersion struct {
	stamps int64 // the sum of the times and sizes of the files that an entry is made from
	inUse  bool
}

func versionOf(dir string) runVersion {
	paths := []string{dir, filepath.Join(dir, scan.JournalFile), filepath.Join(dir, runs.LabelFile)}
	for _, scanDir := range logbook.ScanDirs(dir) {
		paths = append(paths, filepath.Join(scanDir, runs.ScoresFile))
	}
	version := runVersion{inUse: journal.InUse(paths[1])}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			version.stamps += info.ModTime().UnixNano() + info.Size()
		}
	}
	return version
}
