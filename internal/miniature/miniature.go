// Package miniature gives tests a small imager, and twins that mount it. It has three layers and a field of 10 mm.
// A verdict on it takes a tenth of the time of one on a built-in model.
package miniature

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// The files that Write makes.
const (
	Design    = "small.toml"
	Model     = "small.npz"
	SolidTwin = "solid-twin.toml" // as the bench "sim"
	ThinTwin  = "thin-twin.toml"  // its scans are to be compared with thin layers
)

//go:embed files
var files embed.FS

// Write puts the files into a folder.
func Write(dir string) error {
	all, err := fs.Sub(files, "files")
	if err != nil {
		return err
	}
	return os.CopyFS(dir, all)
}

// Path is where one of the files lies until a test ends.
func Path(t testing.TB, name string) string {
	dir := t.TempDir()
	if err := Write(dir); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, name)
}
