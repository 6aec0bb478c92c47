package calibrate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/safefile"
)

// The store's folders within a lab folder. The name of each record starts with its time.
const (
	CalibrationsDir = "calibrations"
	AlignmentsDir   = "alignments"
	alignmentFile   = "alignment.json"
	recordTime      = "20060102-150405.000"
)

// Store is the calibrations and alignments of a lab folder. It never overwrites one.
type Store struct {
	dir    string
	parsed map[string]*Calibration // by path, as every reading looks through them all
}

// NewStore reads nothing yet. The lab folder need not exist.
func NewStore(labDir string) *Store { return &Store{labDir, map[string]*Calibration{}} }

// HasCalibration reports whether the lab holds any calibration, of whichever bench.
func (s *Store) HasCalibration() bool { return len(s.calibrationFiles()) > 0 }

// CheckWritable fails if a calibration could not be kept.
func (s *Store) CheckWritable() error {
	if err := os.MkdirAll(filepath.Join(s.dir, CalibrationsDir), 0o777); err != nil {
		return fmt.Errorf("cannot keep a calibration (%w); choose a lab folder that can be written to", err)
	}
	return nil
}

// KeepCalibration writes a calibration, unless an earlier try at the same job has, and returns its path.
func (s *Store) KeepCalibration(c *Calibration) (path string, err error) {
	path = filepath.Join(s.dir, CalibrationsDir, c.Created.Format(recordTime)+"-"+c.ID+".json")
	return path, keep(path, c)
}

// Calibration returns the latest calibration that holds under some conditions. Failing that, mismatch says why
// the latest one for this lock-in does not, if there is one. A real bench never gets a simulated calibration.
func (s *Store) Calibration(now Conditions, openBeam, simulated bool) (cal *Calibration, mismatch, err error) {
	kept, err := latestFirst(s.calibrationFiles(), s.loadCalibration, func(c *Calibration) time.Time { return c.Created })
	if err != nil {
		return nil, nil, err
	}
	for _, record := range kept {
		cal := record.content
		if cal.Simulated && !simulated { // one made from a wire log has the real instruments' identities
			continue
		}
		differs := cal.Check(now, openBeam)
		if differs == nil {
			return cal, nil, nil
		}
		if mismatch == nil && cal.Instruments.LockIn == now.Instruments.LockIn {
			mismatch = differs
		}
	}
	return nil, mismatch, nil
}

func (s *Store) loadCalibration(path string) (cal *Calibration, err error) {
	if s.parsed[path] == nil {
		s.parsed[path], err = Load(path)
	}
	return s.parsed[path], err
}

// AlignmentDir is the folder that keeps an alignment and its scans.
func (s *Store) AlignmentDir(a *Alignment) string {
	return filepath.Join(s.dir, AlignmentsDir, a.Created.Format(recordTime)+"-"+a.Direction)
}

// KeepAlignment writes an alignment, unless an earlier try at the same job has, and returns its path.
func (s *Store) KeepAlignment(a *Alignment) (path string, err error) {
	path = filepath.Join(s.AlignmentDir(a), alignmentFile)
	return path, keep(path, a)
}

// Frame returns the latest alignment of a bench's stages in a direction or, without one, the configured origin, and says which.
func (s *Store) Frame(bench instruments.Identity, simulated bool, direction string, configured instruments.Frame) (instruments.Frame, string, error) {
	kept, err := latestFirst(s.alignmentFiles(), LoadAlignment, func(a *Alignment) time.Time { return a.Created })
	if err != nil {
		return instruments.Frame{}, "", err
	}
	for _, record := range kept {
		a := record.content
		sameStages := a.Instruments.StageX == bench.StageX && a.Instruments.StageY == bench.StageY && (simulated || !a.Simulated)
		if sameStages && a.Direction == direction && a.Configured == configured {
			name := filepath.Base(filepath.Dir(record.path))
			return a.Frame, fmt.Sprintf("alignment %s, good to %.3f mm and %.2f degrees", name, a.UncertaintyMM, a.UncertaintyDeg), nil
		}
	}
	return configured, "the bench config", nil
}

type stored[T any] struct {
	path    string
	content *T
}

// latestFirst loads records and orders them by when they were made, whatever their files have been renamed to.
func latestFirst[T any](paths []string, load func(path string) (*T, error), created func(*T) time.Time) ([]stored[T], error) {
	var list []stored[T]
	for _, path := range paths {
		content, err := load(path)
		if err != nil {
			return nil, err
		}
		list = append(list, stored[T]{path, content})
	}
	slices.SortStableFunc(list, func(a, b stored[T]) int { return created(b.content).Compare(created(a.content)) })
	return list, nil
}

// list gives the paths in one of the store's folders, without the hidden files that macOS leaves on shared drives.
func (s *Store) list(folder string) (paths []string) {
	entries, _ := os.ReadDir(filepath.Join(s.dir, folder)) // a lab need not have the folder
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(s.dir, folder, entry.Name()))
		}
	}
	return paths
}

func (s *Store) alignmentFiles() (paths []string) {
	for _, dir := range s.list(AlignmentsDir) {
		path := filepath.Join(dir, alignmentFile)
		if _, err := os.Stat(path); err == nil { // an alignment that ended early has only its scans
			paths = append(paths, path)
		}
	}
	return paths
}

func (s *Store) calibrationFiles() []string {
	return slices.DeleteFunc(s.list(CalibrationsDir), func(path string) bool { return filepath.Ext(path) != ".json" })
}

func keep(path string, content any) error {
	if err := safefile.Create(path, safefile.JSON(content)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
