//go:build !race

package script

import "syscall"

// limitProcess has the system refuse this process more memory. A lower limit that is already set stays.
func limitProcess(bytes uint64) {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_DATA, &limit) == nil && limit.Cur > bytes {
		limit.Cur = bytes
		_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &limit) // lowering a limit cannot fail
	}
}
