// Package configs embeds the built-in benches, designs, experiments and models, so that each works by name from any folder.
package configs

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/thzlab/thzlab/internal/safefile"
)

//go:embed */*
var files embed.FS

// Kind is one folder of built-in files.
type Kind struct {
	noun, folder, extension string
	maxBytes                int64 // of a user's file
}

// The kinds of built-in file.
var (
	Benches     = Kind{"bench", "benches", ".toml", safefile.MaxSmallBytes}
	Designs     = Kind{"design", "designs", ".toml", safefile.MaxSmallBytes}
	Experiments = Kind{"experiment", "experiments", ".star", safefile.MaxSmallBytes}
	Models      = Kind{"model", "models", ".npz", safefile.MaxBytes}
)

// BridgeServer is the Python server for the bench "bridge", for its user to fill in.
//
//go:embed benches/bridge.py
var BridgeServer []byte

// Names lists the built-in files of this kind.
func (k Kind) Names() []string {
	entries, _ := fs.ReadDir(files, k.folder) // a missing folder has no names
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), k.extension); ok {
			names = append(names, name)
		}
	}
	return names
}

// Read returns the built-in file of that name or, if there is none, the file at that path.
func (k Kind) Read(nameOrPath string) ([]byte, error) {
	if data, err := files.ReadFile(k.folder + "/" + nameOrPath + k.extension); err == nil {
		return data, nil
	}
	if _, err := os.Stat(nameOrPath); err != nil {
		return nil, fmt.Errorf("no %s %q; give the path of a file or one of: %s", k.noun, nameOrPath, strings.Join(k.Names(), ", "))
	}
	return safefile.ReadAtMost(nameOrPath, k.maxBytes)
}
