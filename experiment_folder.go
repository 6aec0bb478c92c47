package thzlab

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/script"
	"github.com/thzlab/thzlab/scan"
)

// An experiment folder holds these files, a journal, a copy of the bench config, and numbered scans.
const (
	experimentFormat = 1
	experimentFile   = "experiment.json"
	scriptFile       = "script.star"
)

// experimentHeader is what is known of an experiment before it starts. It never changes.
type experimentHeader struct {
	Format      int                  `json:"format"`
	Run         string               `json:"run"` // unique, and the same in each of its scans
	Created     time.Time            `json:"created"`
	Program     string               `json:"program"`
	Simulated   bool                 `json:"simulated"`
	Script      string               `json:"script"`
	Settings    map[string]string    `json:"settings,omitempty"`
	Base        string               `json:"base"` // the folder from which the script's paths count
	Bench       string               `json:"bench"`
	Lab         string               `json:"lab"`
	Instruments instruments.Identity `json:"instruments"`
}

// IsExperiment reports whether dir was made by RunScript, and so is for ResumeScript and not ResumeScan.
func IsExperiment(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, experimentFile))
	return err == nil
}

// create makes the folder, whole or not at all.
func (h *experimentHeader) create(dir string, files map[string][]byte) error {
	id := strings.ToLower(rand.Text()[:6])
	h.Run = filepath.Base(absolute(dir)) + "-" + id
	h.Format, h.Created, h.Program = experimentFormat, time.Now().UTC(), scanProgram()
	text, err := json.MarshalIndent(h, "", "  ")
	if err != nil {
		return err
	}
	files[experimentFile], files[scan.JournalFile] = append(text, '\n'), nil
	return scan.CreateWhole(dir, files)
}

func readExperiment(dir string) (h experimentHeader, err error) {
	if !IsExperiment(dir) {
		return h, fmt.Errorf("%s is not an experiment, as it has no %s; give a folder made by run", dir, experimentFile)
	}
	path := filepath.Join(dir, experimentFile)
	data, err := safefile.ReadAtMost(path, safefile.MaxSmallBytes)
	if err != nil {
		return h, err
	}
	switch err := json.Unmarshal(data, &h); {
	case h.Format > experimentFormat:
		return h, fmt.Errorf("%s has format %d, and this thzlab reads up to %d; update thzlab", dir, h.Format, experimentFormat)
	case err != nil || h.Format < 1:
		return h, fmt.Errorf("%s is damaged; restore it from a copy", path)
	}
	return h, nil
}

func followExperiment(dir string) *script.Follower {
	return script.Follow(filepath.Join(dir, scan.JournalFile))
}

// currentScans is scan.List without the attempts that were redone, or given up when the script was edited.
func currentScans(run string) ([]*scan.Folder, error) {
	folders, err := scan.List(run)
	if err != nil || !IsExperiment(run) {
		return folders, err
	}
	if _, err := readExperiment(run); err != nil {
		return nil, err
	}
	follower := followExperiment(run)
	if err := follower.Each(nil); err != nil {
		return nil, err
	}
	current := follower.CurrentScans()
	if follower.Pending != nil {
		current = append(current, follower.Pending.Scan)
	}
	return slices.DeleteFunc(folders, func(f *scan.Folder) bool { return !slices.Contains(current, scan.Number(f.Dir)) }), nil
}

// absolute leaves a path as it is if there is no current folder.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
