//go:build !race

package script

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// limits is not on the stack, which may move while Windows is given its address as a number.
var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION

// limitProcess has the system refuse this process more memory. If Windows declines, the other limits still hold.
func limitProcess(bytes uint64) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return
	}
	limits.ProcessMemoryLimit = uintptr(bytes)
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_PROCESS_MEMORY
	_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	_ = windows.AssignProcessToJobObject(job, windows.CurrentProcess())
}
