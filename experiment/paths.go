package experiment

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/script"
)

// path resolves the name of an object or a model. Files count from the script's folder, also those in a sum such as "a.png+digit:3".
func (e *session) path(name string) string {
	whole := e.filePath(name)
	if _, err := os.Stat(whole); err == nil {
		return whole
	}
	parts := strings.Split(name, "+")
	for i, part := range parts {
		parts[i] = e.filePath(part)
	}
	return strings.Join(parts, "+")
}

// filePath leaves built-in names, which have no extension, as they are.
func (e *session) filePath(name string) string {
	if filepath.Ext(name) == "" || filepath.IsAbs(name) {
		return name
	}
	full := filepath.Join(e.header.Base, name)
	if short, err := filepath.Rel(safefile.Absolute("."), full); err == nil && filepath.IsLocal(short) {
		return short
	}
	return full
}

// checkPaths catches a path such as "objects\three.png", whose \t has become a tab.
func checkPaths(names ...string) error {
	for _, name := range names {
		if strings.ContainsFunc(name, unicode.IsControl) {
			return fmt.Errorf("%.200q holds a control character; %s", name, script.BackslashHint)
		}
	}
	return nil
}
