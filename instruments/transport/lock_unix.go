//go:build !windows

package transport

import (
	"errors"
	"os"
	"syscall"

	"github.com/gofrs/flock"
)

// lockDevice keeps other thzlab processes off a port. The libraries do not: one takes no lock, and root ignores the other's.
func lockDevice(name string) (unlock func() error, err error) {
	lock := flock.New(name, flock.SetFlag(os.O_RDONLY|syscall.O_NOCTTY|syscall.O_NONBLOCK))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = errBusy
	}
	return lock.Unlock, err
}

func isBusy(err error) bool { return errors.Is(err, syscall.EBUSY) }
