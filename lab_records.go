package thzlab

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/thzlab/thzlab/internal/safefile"
)

// The lab folder's records. Their names start with the time.
const (
	calibrationsDir = "calibrations"
	alignmentsDir   = "alignments"
	alignmentFile   = "alignment.json"
	recordTime      = "20060102-150405.000"
)

type record[T any] struct {
	path    string
	content *T
}

// records lists the paths in one of the lab's folders, without the hidden files that macOS leaves on shared drives.
func records(lab, folder string) []string {
	entries, _ := os.ReadDir(filepath.Join(lab, folder)) // a lab need not have the folder
	var paths []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(lab, folder, entry.Name()))
		}
	}
	return paths
}

// latestFirst loads records and orders them by when they were made, whatever their files have been renamed to.
func latestFirst[T any](paths []string, load func(path string) (*T, error), created func(*T) time.Time) ([]record[T], error) {
	var list []record[T]
	for _, path := range paths {
		content, err := load(path)
		if err != nil {
			return nil, err
		}
		list = append(list, record[T]{path, content})
	}
	slices.SortStableFunc(list, func(a, b record[T]) int { return created(b.content).Compare(created(a.content)) })
	return list, nil
}

func alignmentFiles(lab string) []string {
	var paths []string
	for _, dir := range records(lab, alignmentsDir) {
		path := filepath.Join(dir, alignmentFile)
		if _, err := os.Stat(path); err == nil { // an alignment that ended early has only its scans
			paths = append(paths, path)
		}
	}
	return paths
}

func calibrationFiles(lab string) []string {
	return slices.DeleteFunc(records(lab, calibrationsDir), func(path string) bool { return filepath.Ext(path) != ".json" })
}

func indentedJSON(content any) func(io.Writer) error {
	return func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(content)
	}
}

// keepRecord writes a file of the lab's, unless an earlier try at the same job has.
func keepRecord(path string, content any) error {
	if err := safefile.Create(path, indentedJSON(content)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
