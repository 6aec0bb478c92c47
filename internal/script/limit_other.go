//go:build race || !(linux || windows)

package script

// limitProcess does nothing: macOS enforces no such limit, and the race detector needs far more memory than the script.
func limitProcess(uint64) {}
