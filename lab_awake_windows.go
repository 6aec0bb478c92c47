package thzlab

import (
	"runtime"

	"golang.org/x/sys/windows"
)

// keepAwake stops Windows from sleeping in the middle of a scan. The request belongs to a thread, and ends with it.
func keepAwake() (release func() error) {
	const continuous, systemRequired = 0x80000000, 0x1
	released := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		_, _, _ = windows.NewLazySystemDLL("kernel32.dll").NewProc("SetThreadExecutionState").Call(continuous | systemRequired)
		<-released
	}()
	return func() error { close(released); return nil }
}
