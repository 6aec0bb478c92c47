// Package opencl runs kernels on an OpenCL device. It loads the system's library when a device is first asked for, without cgo.
package opencl

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// A handle is one of OpenCL's objects.
type handle uintptr

// library holds the functions of OpenCL 1.2 that are used. Each has its name in the standard, without the prefix.
var library struct {
	getPlatformIDs          func(room uint32, platforms *handle, count *uint32) status
	getDeviceIDs            func(platform handle, kind uint64, room uint32, devices *handle, count *uint32) status
	getDeviceInfo           func(device handle, what uint32, room uintptr, value unsafe.Pointer, size *uintptr) status
	createContext           func(properties uintptr, count uint32, devices *handle, notify, data uintptr, s *status) handle
	createCommandQueue      func(context, device handle, properties uint64, s *status) handle
	createProgramWithSource func(context handle, count uint32, sources **byte, lengths *uintptr, s *status) handle
	buildProgram            func(program handle, count uint32, devices *handle, options string, notify, data uintptr) status
	getProgramBuildInfo     func(program, device handle, what uint32, room uintptr, value unsafe.Pointer, size *uintptr) status
	createKernel            func(program handle, name string, s *status) handle
	createBuffer            func(context handle, flags uint64, size, host uintptr, s *status) handle
	enqueueMapBuffer        func(queue, buffer handle, blocking uint32, flags uint64, offset, size, waits, waitList, event uintptr, s *status) *float32
	enqueueUnmapMemObject   func(queue, buffer handle, mapped *float32, waits, waitList, event uintptr) status
	releaseMemObject        func(handle) status
	releaseKernel           func(handle) status
	releaseCommandQueue     func(handle) status

	// These are called dozens of times in each step of a training, so they go by address, which is several times faster.
	setKernelArg, enqueueNDRangeKernel, enqueueReadBuffer, enqueueWriteBuffer, flush, finish uintptr
}

// ErrNoDevice is the cause of each error that means that this computer has no OpenCL at all.
var ErrNoDevice = errors.New("no OpenCL device was found")

var load = sync.OnceValue(func() error {
	lookUp, err := openLibrary()
	if err != nil {
		return fmt.Errorf("%w, as %s cannot be loaded", ErrNoDevice, libraryName)
	}
	l := &library
	for name, function := range map[string]any{
		"GetPlatformIDs": &l.getPlatformIDs, "GetDeviceIDs": &l.getDeviceIDs, "GetDeviceInfo": &l.getDeviceInfo, "CreateContext": &l.createContext,
		"CreateCommandQueue": &l.createCommandQueue, "CreateProgramWithSource": &l.createProgramWithSource, "BuildProgram": &l.buildProgram,
		"GetProgramBuildInfo": &l.getProgramBuildInfo, "CreateKernel": &l.createKernel, "CreateBuffer": &l.createBuffer,
		"EnqueueMapBuffer": &l.enqueueMapBuffer, "EnqueueUnmapMemObject": &l.enqueueUnmapMemObject, "ReleaseMemObject": &l.releaseMemObject,
		"ReleaseKernel": &l.releaseKernel, "ReleaseCommandQueue": &l.releaseCommandQueue, "SetKernelArg": &l.setKernelArg,
		"EnqueueNDRangeKernel": &l.enqueueNDRangeKernel, "EnqueueReadBuffer": &l.enqueueReadBuffer, "EnqueueWriteBuffer": &l.enqueueWriteBuffer,
		"Flush": &l.flush, "Finish": &l.finish,
	} {
		address, err := lookUp("cl" + name)
		if err != nil {
			return fmt.Errorf("%s is damaged: it has no function cl%s", libraryName, name)
		}
		if byAddress, ok := function.(*uintptr); ok {
			*byAddress = address
		} else {
			purego.RegisterFunc(function, address)
		}
	}
	return nil
})

// A status is what an OpenCL function returns: 0, or a negative code.
type status int32

func statusOf(result, _, _ uintptr) status { return status(result) }

// ErrMemory is the cause of an error from a device that is too small for a job.
var ErrMemory = errors.New("the OpenCL device has too little free memory")

const (
	allocationFailure = -4
	outOfHostMemory   = -6
	invalidBufferSize = -61
)

func (s status) err(doing string) error {
	switch s {
	case 0:
		return nil
	case allocationFailure, outOfHostMemory, invalidBufferSize:
		return ErrMemory
	}
	return fmt.Errorf("the OpenCL driver failed to %s, with error %d", doing, s)
}
