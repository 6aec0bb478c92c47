package experiment_test

import (
	"log"
	"os"
	"testing"
)

// TestMain keeps the tests' envelopes out of the user's cache.
func TestMain(m *testing.M) {
	cache, err := os.MkdirTemp("", "thzlab-cache-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(cache)
	os.Setenv("THZLAB_CACHE", cache)
	m.Run()
}
