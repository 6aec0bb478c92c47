package logbook

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/thzlab/thzlab/scan"
)

// Walk offers visit root and each folder below it that is not hidden, and goes into none for which it returns true.
// A folder that cannot be read has nothing to show.
func Walk(root string, visit func(dir string) (skip bool)) {
	_ = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // the others are still worth listing
		}
		hidden := path != "." && strings.HasPrefix(entry.Name(), ".")
		if hidden || visit(filepath.Join(root, path)) {
			return fs.SkipDir
		}
		return nil
	})
}

// ScanDirs is scan.List for those who poll: it opens nothing, and a run that is not there yet has no scans.
func ScanDirs(run string) (dirs []string) {
	if scan.IsFolder(run) {
		return []string{run}
	}
	entries, _ := os.ReadDir(run)
	for _, entry := range entries {
		if scan.Number(entry.Name()) > 0 && entry.IsDir() {
			dirs = append(dirs, filepath.Join(run, entry.Name()))
		}
	}
	return dirs
}
