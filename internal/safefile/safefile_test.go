package safefile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestNothingIsLost(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a")
	if err := Create(path, Bytes([]byte("first"))); err != nil {
		t.Fatal(err)
	}
	if err := Create(path, Bytes([]byte("second"))); !errors.Is(err, fs.ErrExist) {
		t.Errorf("Create over a file: %v", err)
	}
	if err := Replace(path, func(io.Writer) error { return io.ErrShortWrite }); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("failed Replace: %v", err)
	}
	if got, _ := Read(path); string(got) != "first" {
		t.Errorf("content is %q", got)
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("files left: %v", left)
	}
}

func TestAFolderReplacesOnlyAnEmptyOne(t *testing.T) {
	dir := t.TempDir()
	run, files := filepath.Join(dir, "run"), map[string][]byte{"a": []byte("first")}
	if err := errors.Join(os.Mkdir(run, 0o777), CreateFolder(run, files)); err != nil {
		t.Fatal(err)
	}
	for _, taken := range []string{run, filepath.Join(run, "a")} {
		if err := CreateFolder(taken, map[string][]byte{"a": nil}); err == nil {
			t.Errorf("%s was replaced", taken)
		}
	}
	if got, _ := Read(filepath.Join(run, "a")); string(got) != "first" {
		t.Errorf("content is %q", got)
	}
}

func TestWindowsNames(t *testing.T) {
	for name, reserved := range map[string]bool{"run1": false, "com": false, ".": false, "..": false, "NUL": true, "com3": true, "digit:3": true} {
		if err := CheckName("lab/" + name); (err != nil) != (reserved && runtime.GOOS == "windows") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
