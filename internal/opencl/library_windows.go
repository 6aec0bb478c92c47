package opencl

import "golang.org/x/sys/windows"

const libraryName = "OpenCL.dll"

// openLibrary looks only in the system's folder, so that no file in a lab folder is taken for the driver.
func openLibrary() (lookUp func(name string) (uintptr, error), err error) {
	opened, err := windows.LoadLibraryEx(libraryName, 0, windows.LOAD_LIBRARY_SEARCH_SYSTEM32)
	return func(name string) (uintptr, error) { return windows.GetProcAddress(opened, name) }, err
}
