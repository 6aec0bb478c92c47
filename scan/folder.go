package scan

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/journal"
	"github.com/thzlab/thzlab/internal/safefile"
)

// Format is the version of the scan folder that this program writes.
const Format = 1

// The files of a scan folder. Only the first two are always there.
const (
	HeaderFile      = "scan.json"
	JournalFile     = "journal.log" // also the name of an experiment folder's own journal
	BenchFile       = "bench.toml"
	CalibrationFile = "calibration.json"
	ModelFile       = "model.npz"
	ObjectFile      = "object.npy"
	OpticsFile      = "optics.json" // probe and illumination
	importFile      = "imported.npz"
)

// Header is what is known about a scan before it starts. It never changes.
type Header struct {
	Format  int       `json:"format"`  // set by Create
	ID      string    `json:"id"`      // set by Create; unique
	Created time.Time `json:"created"` // set by Create
	// Run and Number name the run and the scan within it, whatever becomes of the folder. Create fills them in for a scan by itself.
	Run       string `json:"run"`
	Number    int    `json:"number"`
	Program   string `json:"program"`
	Simulated bool   `json:"simulated"`

	Object       string  `json:"object,omitempty"`
	Direction    string  `json:"direction,omitempty"`
	Model        string  `json:"model,omitempty"`
	FrequencyGHz float64 `json:"frequency_ghz,omitempty"`

	Import *Import `json:"import,omitempty"` // set for a scan made elsewhere, which has none of the fields below

	Bench         string                     `json:"bench,omitempty"`
	Lab           string                     `json:"lab,omitempty"` // the lab folder, for resuming from elsewhere
	BenchStart    time.Time                  `json:"bench_start,omitzero"`
	Instruments   instruments.Identity       `json:"instruments,omitzero"`
	LockIn        instruments.LockInSettings `json:"lockin,omitzero"`
	AttenuationDB float64                    `json:"attenuation_db,omitempty"`
	SourceDBm     *float64                   `json:"source_dbm,omitempty"` // with a controllable source
	OpenBeam      bool                       `json:"open_beam,omitempty"`  // open-beam readings set the power scale
	Frame         instruments.Frame          `json:"frame,omitzero"`
	FrameSource   string                     `json:"frame_source,omitempty"` // the config, or an alignment with its uncertainty
	Plan          Plan                       `json:"plan,omitzero"`
	Fly           FlySettings                `json:"fly,omitzero"`
	EstimateS     float64                    `json:"estimate_s,omitempty"` // of Status.BenchSeconds
}

// FlySettings is how the rows of a fly scan are swept.
type FlySettings struct {
	instruments.Profile
	BlurMM         float64 `json:"blur_mm"`
	RateHz         float64 `json:"rate_hz"`
	TimeConstantMS float64 `json:"time_constant_ms"`
	Triggered      bool    `json:"triggered"`
}

// Folder is a scan folder on disk.
type Folder struct {
	Dir    string
	Header Header
}

// Create makes a scan folder, whole or not at all, with an empty journal and copies of files by name.
// It refuses a dir that holds anything.
func Create(dir string, header Header, files map[string][]byte) (*Folder, error) {
	header.Format, header.ID, header.Created = Format, strings.ToLower(rand.Text()[:12]), time.Now().UTC()
	header.Run, header.Number = cmp.Or(header.Run, filepath.Base(dir)+"-"+header.ID[:6]), cmp.Or(header.Number, 1)
	text, err := json.MarshalIndent(header, "", "  ")
	if err != nil {
		return nil, err
	}
	all := map[string][]byte{HeaderFile: append(text, '\n'), JournalFile: nil}
	for name, data := range files {
		if data != nil {
			all[name] = data
		}
	}
	if err := CreateWhole(dir, all); err != nil {
		return nil, err
	}
	return &Folder{filepath.Clean(dir), header}, nil
}

// CreateWhole makes a run's folder with some files, of which a nil one is empty, or makes nothing. It refuses a dir that holds anything.
func CreateWhole(dir string, files map[string][]byte) error {
	if err := CheckFree(dir); err != nil {
		return err
	}
	dir = filepath.Clean(dir)
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		dir = target // a link to an empty folder stays a link
	}
	draft := filepath.Join(filepath.Dir(dir), ".draft-"+rand.Text()[:12])
	defer os.RemoveAll(draft)
	for name, data := range files {
		if err := safefile.Create(filepath.Join(draft, name), safefile.Bytes(data)); err != nil {
			return err
		}
	}
	_ = os.Remove(dir) // takes an empty folder out of the way; Rename reports anything else
	if err := os.Rename(draft, dir); err != nil {
		return fmt.Errorf("cannot create %s: %w; choose another folder", dir, errors.Unwrap(err))
	}
	return nil
}

// CheckFree fails unless dir is missing or empty, so that a scan can refuse before anything moves.
func CheckFree(dir string) error {
	if dir == "" {
		return errors.New("a run needs a folder; give one")
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	}
	return fmt.Errorf("%s already exists; choose another folder, or continue an unfinished run with: thzlab resume %[1]s", dir)
}

// IsFolder reports whether dir is a scan folder.
func IsFolder(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, HeaderFile))
	return err == nil
}

// Open reads the header of a scan folder.
func Open(dir string) (*Folder, error) {
	if !IsFolder(dir) {
		return nil, fmt.Errorf("%s is not a scan folder, as it has no %s; give a folder made by scan or import", dir, HeaderFile)
	}
	f := &Folder{Dir: dir}
	data, err := safefile.Read(f.Path(HeaderFile))
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &f.Header)
	if f.Header.Format > Format {
		return nil, fmt.Errorf("%s has format %d, and this thzlab reads up to %d; update thzlab", dir, f.Header.Format, Format)
	}
	if err == nil {
		err = f.Header.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); restore it from a copy", f.Path(HeaderFile), err)
	}
	return f, nil
}

func (h Header) validate() error {
	switch {
	case h.Format < 1:
		return errors.New("no format version")
	case h.Import != nil:
		return nil
	case h.LockIn.Poles() < 1 || h.LockIn.Poles() > 4 || h.LockIn.TimeConstantMS <= 0:
		return errors.New("no lock-in filter")
	case h.Plan.Mode == Fly && min(h.Fly.SpeedMMS, h.Fly.AccelerationMMS2, h.Fly.BlurMM, h.Fly.RateHz, h.Fly.TimeConstantMS) <= 0:
		return errors.New("no fly settings")
	}
	return h.Plan.Validate()
}

// Path is the path of one of the folder's files.
func (f *Folder) Path(name string) string { return filepath.Join(f.Dir, name) }

// File returns the content of one of the folder's files, or nil if it has none of that name.
func (f *Folder) File(name string) ([]byte, error) {
	if _, err := os.Stat(f.Path(name)); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return safefile.Read(f.Path(name))
}

// Status reads the whole journal.
func (f *Folder) Status() (Status, error) {
	follower := f.Follow()
	err := follower.Each(nil)
	return follower.Status(), err
}

// Running reports whether a process is acquiring into the folder.
func (f *Folder) Running() bool { return journal.InUse(f.Path(JournalFile)) }

// Numbered is the folder of an experiment's nth scan, counted from 1.
func Numbered(experiment string, n int) string {
	return filepath.Join(experiment, fmt.Sprintf("scan-%03d", n))
}

// Number is the inverse of Numbered. It is 0 for a folder with another name.
func Number(dir string) int {
	digits, found := strings.CutPrefix(filepath.Base(dir), "scan-")
	if n, err := strconv.Atoi(digits); found && err == nil && n > 0 {
		return n
	}
	return 0
}

// List opens the scans of a run: the folder itself, or an experiment's numbered scans in order.
// An experiment that has a journal but no scan yet gives none.
func List(run string) ([]*Folder, error) {
	if IsFolder(run) {
		f, err := Open(run)
		if err != nil {
			return nil, err
		}
		return []*Folder{f}, nil
	}
	entries, _ := os.ReadDir(run) // reported below, as a folder without scans
	var folders []*Folder
	for _, entry := range entries {
		if dir := filepath.Join(run, entry.Name()); Number(dir) > 0 && IsFolder(dir) {
			f, err := Open(dir)
			if err != nil {
				return nil, err
			}
			folders = append(folders, f)
		}
	}
	if _, err := os.Stat(filepath.Join(run, JournalFile)); err != nil && len(folders) == 0 {
		return nil, fmt.Errorf("%s is not a run; give a folder made by scan, import or run", run)
	}
	slices.SortFunc(folders, func(a, b *Folder) int { return Number(a.Dir) - Number(b.Dir) })
	return folders, nil
}
