package opencl

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unsafe"
)

// A Device is open until the program ends, and keeps the programs that were compiled for it. It is safe for concurrent use.
type Device struct {
	Name string
	GPU  bool
	// MemoryBytes is all of its memory, and BufferBytes the most in one buffer.
	MemoryBytes, BufferBytes int
	// A work group has at most GroupSize items, which share LocalBytes.
	GroupSize, LocalBytes int

	id       handle
	power    int // to choose among devices
	context  func() (handle, error)
	programs sync.Map // from the source to a func() (handle, error)
}

// The standard's numbers for what is asked of a device or a program.
const (
	anyKind, gpuKind = 0xFFFFFFFF, 1 << 2

	infoKind         = 0x1000
	infoComputeUnits = 0x1002
	infoGroupSize    = 0x1004
	infoBufferBytes  = 0x1010
	infoMemoryBytes  = 0x101F
	infoLocalBytes   = 0x1023
	infoName         = 0x102B
	infoSharesMemory = 0x1035
	infoBuildLog     = 0x1183
)

// Best returns a GPU with memory of its own, or else any GPU, or else any device. It does not yet start the device.
var Best = sync.OnceValues(func() (*Device, error) {
	if err := load(); err != nil {
		return nil, err
	}
	var devices []*Device
	for _, platform := range list(library.getPlatformIDs) {
		for _, id := range list(func(room uint32, ids *handle, count *uint32) status {
			return library.getDeviceIDs(platform, anyKind, room, ids, count)
		}) {
			devices = append(devices, describe(id))
		}
	}
	if len(devices) == 0 {
		return nil, fmt.Errorf("%w, as no working driver is registered with %s", ErrNoDevice, libraryName)
	}
	return slices.MaxFunc(devices, func(a, b *Device) int { return cmp.Compare(a.power, b.power) }), nil
})

// list returns nothing on an error, so that one broken driver does not hide the others.
func list(get func(room uint32, handles *handle, count *uint32) status) []handle {
	var handles [64]handle
	var count uint32
	if get(uint32(len(handles)), &handles[0], &count) != 0 {
		return nil
	}
	return handles[:min(int(count), len(handles))]
}

// text reads a string that is asked for twice: for its size, and for itself.
func text(get func(room uintptr, value unsafe.Pointer, size *uintptr) status) string {
	var size uintptr
	get(0, nil, &size)
	value := make([]byte, size+1)
	get(size, unsafe.Pointer(&value[0]), nil)
	return string(bytes.Trim(value, "\x00 \n"))
}

func describe(id handle) *Device {
	number := func(what uint32) int {
		var value uint64 // all supported processors are little-endian, so a narrower value fills its low half
		library.getDeviceInfo(id, what, unsafe.Sizeof(value), unsafe.Pointer(&value), nil)
		return int(value)
	}
	d := &Device{
		id: id, GPU: number(infoKind)&gpuKind != 0, MemoryBytes: number(infoMemoryBytes), BufferBytes: number(infoBufferBytes),
		GroupSize: number(infoGroupSize), LocalBytes: number(infoLocalBytes), power: number(infoComputeUnits),
	}
	d.Name = text(func(room uintptr, value unsafe.Pointer, size *uintptr) status {
		return library.getDeviceInfo(id, infoName, room, value, size)
	})
	if d.GPU {
		const moreThanAnyUnits = 1 << 20
		d.power += moreThanAnyUnits * (2 - number(infoSharesMemory))
	}
	d.context = sync.OnceValues(func() (handle, error) {
		var s status
		context := library.createContext(0, 1, &id, 0, 0, &s)
		return context, s.err("start " + d.Name)
	})
	return d
}

const buildOptions = "-cl-mad-enable -cl-no-signed-zeros -cl-denorms-are-zero -w"

func (d *Device) program(context handle, source string) (handle, error) {
	build, _ := d.programs.LoadOrStore(source, sync.OnceValues(func() (handle, error) {
		var s status
		start, length := unsafe.StringData(source), uintptr(len(source))
		program := library.createProgramWithSource(context, 1, &start, &length, &s)
		if s == 0 {
			s = library.buildProgram(program, 1, &d.id, buildOptions, 0, 0)
		}
		if s == 0 {
			return program, nil
		}
		log, _, _ := strings.Cut(text(func(room uintptr, value unsafe.Pointer, size *uintptr) status {
			return library.getProgramBuildInfo(program, d.id, infoBuildLog, room, value, size)
		}), "\n")
		return 0, fmt.Errorf("%w (%s)", s.err("compile the kernels"), log)
	}))
	return build.(func() (handle, error))()
}
