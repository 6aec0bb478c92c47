// Package study is the one switch for the tests that take minutes. With THZLAB_STUDY set to any text, each runs
// at the full size for which the manual gives its figures. Without it, each runs a quick part, or not at all.
package study

import (
	"os"
	"testing"
)

// Full reports whether the studies are to run in full.
func Full() bool { return os.Getenv("THZLAB_STUDY") != "" }

// Size picks a test's size, or any other setting that differs in a full study.
func Size[T any](quick, full T) T {
	if Full() {
		return full
	}
	return quick
}

// Only skips a study that has no quick part.
func Only(t testing.TB) {
	if !Full() {
		t.Skip("takes minutes; set THZLAB_STUDY=1")
	}
}
