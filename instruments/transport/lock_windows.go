package transport

import (
	"errors"
	"syscall"
)

// lockDevice has nothing to do, as Windows gives a port to one process at a time.
func lockDevice(string) (unlock func() error, err error) { return func() error { return nil }, nil }

func isBusy(err error) bool { return errors.Is(err, syscall.ERROR_ACCESS_DENIED) }
