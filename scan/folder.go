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
	"strings"
	"time"

	"github.com/thzlab/thzlab/internal/journal"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/version"
)

// Format is the version of the scan folder that this program writes.
// Format 2 has readings with extra attenuation, which a reader of format 1 would take for weaker ones, and a z.
const Format = 2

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
	return safefile.CreateFolder(dir, files)
}

// CheckFree fails unless dir is missing or empty, so that a scan can refuse before anything moves.
func CheckFree(dir string) error {
	if dir == "" {
		return errors.New("a run needs a folder; give one")
	}
	if err := safefile.CheckName(dir); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	}
	if _, statErr := os.Stat(dir); statErr != nil {
		return fmt.Errorf("cannot create %s: %w; choose another folder", dir, errors.Unwrap(statErr))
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
		return nil, fmt.Errorf("%s is not a scan folder, as it has no %s; give a folder made by scan, run or import (thzlab runs lists them)", dir, HeaderFile)
	}
	f := &Folder{Dir: dir}
	data, err := safefile.ReadAtMost(f.Path(HeaderFile), safefile.MaxSmallBytes)
	if err != nil {
		return nil, err
	}
	validate := func() error { return f.Header.validate() }
	if err := version.DecodeJSON(f.Path(HeaderFile), data, &f.Header, &f.Header.Format, Format, validate); err != nil {
		return nil, err
	}
	return f, nil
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
