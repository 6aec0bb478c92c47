package runs

import (
	"fmt"
	"os"
	"time"

	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/scan"
)

// Summary is one line of a list of scans.
type Summary struct {
	Dir       string    `json:"run"`
	Created   time.Time `json:"created,omitzero"`
	Object    string    `json:"object"`
	Direction string    `json:"direction"`
	Mode      string    `json:"mode"`  // step, fly or import
	State     string    `json:"state"` // complete, running, partial or unreadable
	Simulated bool      `json:"simulated"`
	scan.Status
}

// List finds the scan folders in a folder and up to three levels below it.
func List(dir string) ([]Summary, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, fmt.Errorf("cannot list %s; give a folder that holds runs", dir)
	}
	summaries := []Summary{}
	logbook.Walk(dir, func(path string) bool {
		found := scan.IsFolder(path)
		if found {
			summaries = append(summaries, summarizeScan(path))
		}
		return found
	})
	return summaries, nil
}

func summarizeScan(dir string) Summary {
	s := Summary{Dir: dir, State: "partial"}
	folder, err := scan.Open(dir)
	if err == nil {
		h := folder.Header
		s.Created, s.Object, s.Direction, s.Mode, s.Simulated = h.Created, h.Object, h.Direction, string(h.Plan.Mode), h.Simulated
		if h.Import != nil {
			s.Mode = "import"
		}
		s.Status, err = folder.Status()
	}
	switch {
	case err != nil:
		s.State, s.Stopped = "unreadable", err.Error()
	case s.Complete:
		s.State = "complete"
	case folder.Running():
		s.State = "running"
	}
	return s
}
