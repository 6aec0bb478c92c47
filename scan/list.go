package scan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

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
