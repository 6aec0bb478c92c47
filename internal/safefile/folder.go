package safefile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/robustio"
)

// FillFolder makes a folder whole or not at all. fill makes the content, under another name that it is given and that does not exist yet.
// The folder takes the place of an empty one, and of nothing else.
func FillFolder(dir string, fill func(draft string) error) error {
	dir = filepath.Clean(dir)
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		dir = target // a link to an empty folder stays a link
	}
	draft := filepath.Join(filepath.Dir(dir), ".draft-"+rand.Text()[:12])
	defer os.RemoveAll(draft)
	if err := fill(draft); err != nil {
		return err
	}
	syncFolder(draft)
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return CheckFree(dir)
	}
	_ = os.Remove(dir) // takes an empty folder out of the way; Rename reports anything else
	if err := robustio.Rename(draft, dir); err != nil {
		return fmt.Errorf("cannot create %s: %w; choose another folder", dir, errors.Unwrap(err))
	}
	syncFolder(filepath.Dir(dir))
	return nil
}

// CreateFolder is FillFolder for some files, of which a nil one is empty.
func CreateFolder(dir string, files map[string][]byte) error {
	return FillFolder(dir, func(draft string) error {
		for name, data := range files {
			if err := Create(filepath.Join(draft, name), Bytes(data)); err != nil {
				return err
			}
		}
		return nil
	})
}

// syncFolder makes the names in a folder outlast a power cut. Windows and some network drives have no way to ask for that.
func syncFolder(dir string) {
	if f, err := os.Open(dir); err == nil {
		_ = f.Sync()
		f.Close()
	}
}
