//go:build !windows

package awake

// Hold leaves keeping the computer awake to the user's caffeinate or systemd-inhibit.
func Hold() (release func() error) { return func() error { return nil } }
