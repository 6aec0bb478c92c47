package runs

import (
	"context"
	"fmt"
	"os"

	"github.com/thzlab/thzlab/internal/journal"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/scan"
)

// Summary is one line of a list of scans.
type Summary struct {
	Entry
	Object    string  `json:"object"`
	Direction string  `json:"direction"`
	ZMM       float64 `json:"z_mm"`
	Mode      string  `json:"mode"` // step, fly or import
	scan.Status
}

// List finds the scan folders in and below a folder. It reads the whole journal of each that passes the filter.
func List(dir string, filter Filter) ([]Summary, error) {
	return list(dir, filter, (*scan.Folder).Status)
}

// ListBriefly is List, but ten times as quick. The Status of a complete scan has only its points.
func ListBriefly(dir string, filter Filter) ([]Summary, error) { return list(dir, filter, briefStatus) }

// briefStatus checks the sums in a complete scan's journal, and parses none of its readings.
func briefStatus(folder *scan.Folder) (scan.Status, error) {
	if glanceAtState(folder.Dir) != Complete {
		return folder.Status()
	}
	points := pointsIn([]*scan.Folder{folder})
	return scan.Status{Points: points, Total: points, Complete: true}, journal.NewReader(folder.Path(scan.JournalFile)).Each(func([]byte) error { return nil })
}

type statusReader func(*scan.Folder) (scan.Status, error)

func list(dir string, filter Filter, status statusReader) ([]Summary, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, fmt.Errorf("cannot list %s; give a folder that holds runs", dir)
	}
	if err := filter.Check(); err != nil {
		return nil, err
	}
	var dirs []string
	logbook.Walk(dir, func(path string) bool {
		if scan.IsFolder(path) {
			dirs = append(dirs, path)
			return true
		}
		return false
	})
	anyState := filter
	anyState.State = "" // only the whole journal shows damage
	found, err := inParallel(context.Background(), dirs, func(path string) (*Summary, error) {
		if entry := Describe(path); anyState.Matches(entry) {
			return new(summarize(entry, status)), nil
		}
		return nil, nil
	})
	summaries := []Summary{}
	for _, s := range found {
		if s != nil && filter.Matches(s.Entry) {
			s.State = s.State.coarse()
			summaries = append(summaries, *s)
		}
	}
	return summaries, err
}

func summarize(entry Entry, status statusReader) Summary {
	s := Summary{Entry: entry}
	folder, err := scan.Open(entry.Dir)
	if err == nil {
		h := folder.Header
		s.Object, s.Direction, s.ZMM, s.Mode = h.Object, h.Direction, h.ZMM, string(h.Plan.Mode)
		if h.Import != nil {
			s.Mode = "import"
		}
		s.Status, err = status(folder)
	}
	if err != nil {
		s.State, s.Stopped = Unreadable, err.Error()
	}
	return s
}
