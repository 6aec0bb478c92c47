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
	calibrationsDir = "calibrations"
	AlignmentsDir   = "alignments"
	recordTime      = "20060102-150405.000"
)

// The files in which an alignment and a calibration under way are kept, each in a folder of its own.
const (
	AlignmentFile = "alignment.json"
	DraftFile     = "draft.json"
)

// Store is the calibrations and alignments of a lab folder. It never overwrites one.
type Store struct {
	dir     string
	parsed  map[string]*Calibration // by path, as every reading looks through them all
	checked map[string]time.Time    // by ID, when each calibration last agreed with the open beam

	// These count as the lab's, though its folder may lack them.
	lentCalibrations []*Calibration
	lentFrames       []datedFrame
}

// NewStore reads nothing yet. The lab folder need not exist.
func NewStore(labDir string) *Store {
	return &Store{dir: labDir, parsed: map[string]*Calibration{}, checked: map[string]time.Time{}}
}

// CheckWritable fails if a calibration could not be kept.
func (s *Store) CheckWritable() error {
	if err := os.MkdirAll(filepath.Join(s.dir, calibrationsDir), 0o777); err != nil {
		return fmt.Errorf("cannot keep a calibration (%w); choose a lab folder that can be written to", err)
	}
	return nil
}

// KeepCalibration writes a calibration, unless an earlier try at the same job has, and returns its path.
func (s *Store) KeepCalibration(c *Calibration) (path string, err error) {
	path = filepath.Join(s.dir, calibrationsDir, c.Created.Format(recordTime)+"-"+c.ID+".json")
	return path, keep(path, c)
}

// Calibrations lists them all, the latest first.
func (s *Store) Calibrations() ([]*Calibration, error) {
	all := slices.Clone(s.lentCalibrations)
	for _, path := range s.calibrationFiles() {
		if s.parsed[path] == nil {
			cal, err := Load(path)
			if err != nil {
				return nil, err
			}
			s.parsed[path] = cal
		}
		all = append(all, s.parsed[path])
	}
	slices.SortStableFunc(all, func(a, b *Calibration) int { return latestFirst(a.Created, b.Created) })
	return all, nil
}

// Calibration returns the latest calibration that holds under some conditions. Failing that, mismatch says why
// the latest one for this lock-in does not, if there is one. A real bench never gets a simulated calibration.
func (s *Store) Calibration(now Conditions, openBeam, simulated bool) (cal *Calibration, mismatch, err error) {
	all, err := s.Calibrations()
	for _, cal := range all {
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
	return nil, mismatch, err
}

// AlignmentDir is the folder that keeps an alignment and its scans.
func (s *Store) AlignmentDir(a *Alignment) string {
	return filepath.Join(s.dir, AlignmentsDir, a.name())
}

// KeepAlignment writes an alignment, unless an earlier try at the same job has, and returns its path.
func (s *Store) KeepAlignment(a *Alignment) (path string, err error) {
	path = filepath.Join(s.AlignmentDir(a), AlignmentFile)
	return path, keep(path, a)
}

// datedFrame is a place of the optical axis, from an alignment or from a scan that used one.
type datedFrame struct {
	Alignment
	source string
}

func frameOf(a *Alignment) datedFrame {
	return datedFrame{*a, fmt.Sprintf("alignment %s, good to %.3f mm and %.2f degrees", a.name(), a.UncertaintyMM, a.UncertaintyDeg)}
}

func (a *Alignment) name() string { return a.Created.Format(recordTime) + "-" + a.Direction }

// Frame returns the latest alignment of a bench's stages in a direction or, without one, the configured origin, and says which.
func (s *Store) Frame(bench instruments.Identity, simulated bool, direction string, configured instruments.Frame) (instruments.Frame, string, error) {
	all := slices.Clone(s.lentFrames)
	for _, path := range s.alignmentFiles() {
		a, err := LoadAlignment(path)
		if err != nil {
			return instruments.Frame{}, "", err
		}
		all = append(all, frameOf(a))
	}
	slices.SortStableFunc(all, func(a, b datedFrame) int { return latestFirst(a.Created, b.Created) })
	for _, a := range all {
		sameStages := a.Instruments.StageX == bench.StageX && a.Instruments.StageY == bench.StageY && (simulated || !a.Simulated)
		if sameStages && a.Direction == direction && a.Configured == configured {
			return a.Frame, a.source, nil
		}
	}
	return configured, "the bench config", nil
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
		path := filepath.Join(dir, AlignmentFile)
		if _, err := os.Stat(path); err == nil { // an alignment that ended early has only its scans
			paths = append(paths, path)
		}
	}
	return paths
}

func (s *Store) calibrationFiles() []string {
	return slices.DeleteFunc(s.list(calibrationsDir), func(path string) bool { return filepath.Ext(path) != ".json" })
}

func keep(path string, content any) error {
	if err := safefile.Create(path, safefile.JSON(content)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
