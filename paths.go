package thzlab

import "path/filepath"

// absolute leaves a path as it is if there is no current folder.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
