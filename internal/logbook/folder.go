// Package logbook is an experiment's folder: its header, its journal of a script's calls, and which of its scans count.
// Scripts write it; comparisons, the page and InfluxDB read it.
package logbook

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
	"github.com/thzlab/thzlab/internal/version"
	"github.com/thzlab/thzlab/scan"
)

// An experiment folder holds these files, a journal, a copy of the bench config, and numbered scans.
const (
	format     = 1
	HeaderFile = "experiment.json"
	ScriptFile = "script.star"
	ResultsDir = "results" // holds the files that a script names
)

// Header is what is known of an experiment before it starts. It never changes.
type Header struct {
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

// IsExperiment reports whether dir is an experiment's folder.
func IsExperiment(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, HeaderFile))
	return err == nil
}

// NewRunName is the name that the scans in a new folder share. It is unique, and stays whatever becomes of the folder.
func NewRunName(dir string) string {
	return filepath.Base(safefile.Absolute(dir)) + "-" + strings.ToLower(rand.Text()[:6])
}

// Create makes the folder, whole or not at all.
func (h *Header) Create(dir string, files map[string][]byte) error {
	h.Run = NewRunName(dir)
	h.Format, h.Created, h.Program = format, time.Now().UTC(), version.Program()
	text, err := json.MarshalIndent(h, "", "  ")
	if err != nil {
		return err
	}
	files[HeaderFile], files[scan.JournalFile] = append(text, '\n'), nil
	return scan.CreateWhole(dir, files)
}

// ReadHeader reads and checks the header of an experiment.
func ReadHeader(dir string) (h Header, err error) {
	if !IsExperiment(dir) {
		return h, fmt.Errorf("%s is not an experiment, as it has no %s; give a folder made by run", dir, HeaderFile)
	}
	path := filepath.Join(dir, HeaderFile)
	data, err := safefile.ReadAtMost(path, safefile.MaxSmallBytes)
	if err != nil {
		return h, err
	}
	err = version.DecodeJSON(path, data, &h, &h.Format, format, nil)
	return h, err
}

// CurrentScans is scan.List without the attempts that were redone, or given up when the script was edited.
func CurrentScans(run string) ([]*scan.Folder, error) {
	folders, err := scan.List(run)
	if err != nil || !IsExperiment(run) {
		return folders, err
	}
	if _, err := ReadHeader(run); err != nil {
		return nil, err
	}
	follower := Follow(run)
	if err := follower.Each(nil); err != nil {
		return nil, err
	}
	current := follower.CurrentScans()
	if follower.Pending != nil {
		current = append(current, follower.Pending.Scan)
	}
	return slices.DeleteFunc(folders, func(f *scan.Folder) bool { return !slices.Contains(current, scan.Number(f.Dir)) }), nil
}
