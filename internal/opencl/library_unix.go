//go:build !windows

package opencl

import (
	"runtime"

	"github.com/ebitengine/purego"
)

var libraryName = map[string]string{"linux": "libOpenCL.so.1", "darwin": "/System/Library/Frameworks/OpenCL.framework/OpenCL"}[runtime.GOOS]

func openLibrary() (lookUp func(name string) (uintptr, error), err error) {
	opened, err := purego.Dlopen(libraryName, purego.RTLD_NOW)
	return func(name string) (uintptr, error) { return purego.Dlsym(opened, name) }, err
}
