//go:build !windows

package thzlab

// holdSystem leaves keeping the computer awake to the user's caffeinate or systemd-inhibit.
func holdSystem() (release func() error) { return func() error { return nil } }
