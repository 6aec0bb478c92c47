// Package testcache keeps the tests' envelopes out of the user's cache.
package testcache

import (
	"log"
	"os"
	"testing"
)

// Run runs a package's tests with a cache of their own.
func Run(m *testing.M) {
	cache, err := os.MkdirTemp("", "thzlab-cache-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(cache)
	os.Setenv("THZLAB_CACHE", cache)
	m.Run()
}
