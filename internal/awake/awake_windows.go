package awake

import (
	"runtime"

	"golang.org/x/sys/windows"
)

// Hold stops Windows from sleeping in the middle of a scan, and has its clock tick every millisecond.
// The usual tick of 16 ms is half a mm of a fly scan.
func Hold() (release func() error) {
	const continuous, systemRequired, tickMS = 0x80000000, 0x1, 1
	setExecutionState := windows.NewLazySystemDLL("kernel32.dll").NewProc("SetThreadExecutionState")
	released := make(chan struct{})
	go func() {
		runtime.LockOSThread() // the request belongs to a thread
		defer runtime.UnlockOSThread()
		_, _, _ = setExecutionState.Call(continuous | systemRequired)
		<-released
		_, _, _ = setExecutionState.Call(continuous)
	}()
	_ = windows.TimeBeginPeriod(tickMS) // fails only for a period that is out of range
	return func() error {
		close(released)
		_ = windows.TimeEndPeriod(tickMS)
		return nil
	}
}
