//go:build !windows

package thzlab

// keepAwake leaves that to the user's caffeinate or systemd-inhibit.
func keepAwake() (release func() error) { return func() error { return nil } }
