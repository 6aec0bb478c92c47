package opencl

import (
	"slices"
	"unsafe"

	"github.com/ebitengine/purego"
)

// A Queue gives a device work, which that does in order. It belongs to one goroutine, and owns its buffers and kernels.
// After a call has failed the later ones do nothing, and Wait returns the error.
type Queue struct {
	*Device
	context, queue handle
	err            error
	buffers        []*Buffer
	kernels        []*Kernel
}

// NewQueue starts the device, if that is not yet done.
func (d *Device) NewQueue() *Queue {
	q := &Queue{Device: d}
	if q.context, q.err = d.context(); q.err == nil {
		var s status
		q.queue = library.createCommandQueue(q.context, d.id, 0, &s)
		q.err = s.err("make a queue")
	}
	return q
}

// Err returns the first error so far.
func (q *Queue) Err() error { return q.err }

// Flush has the device start on the work, and does not wait.
func (q *Queue) Flush() error {
	if q.err == nil {
		q.err = statusOf(purego.SyscallN(library.flush, uintptr(q.queue))).err("start its work")
	}
	return q.err
}

// Wait returns when all the work is done.
func (q *Queue) Wait() error {
	if q.err == nil {
		q.err = statusOf(purego.SyscallN(library.finish, uintptr(q.queue))).err("finish its work")
	}
	return q.err
}

// Close frees the queue's memory.
func (q *Queue) Close() {
	if q.queue == 0 {
		return
	}
	for _, b := range q.buffers {
		q.release(b)
	}
	for _, k := range q.kernels {
		library.releaseKernel(k.handle)
	}
	purego.SyscallN(library.finish, uintptr(q.queue))
	library.releaseCommandQueue(q.queue)
	q.queue = 0
}

// A Buffer is an array of floats on the device. The zero value is empty.
type Buffer struct {
	// Host is the copy that Mirror gives it. The driver keeps that in pinned memory, so that it crosses the bus at full speed.
	Host           []float32
	device, pinned handle
	floats         int
	made           int // counts allocations, as a new one may get an old one's handle
}

const floatBytes = 4

// Len is the number of floats that the buffer has room for.
func (b *Buffer) Len() int { return b.floats }

// Reserve makes room for at least so many floats. A buffer that has to grow loses what it held.
func (q *Queue) Reserve(b *Buffer, floats int) {
	if floats <= b.floats || q.err != nil {
		return
	}
	if !slices.Contains(q.buffers, b) {
		q.buffers = append(q.buffers, b)
	}
	q.release(b)
	// Drivers allocate late, and some then swap or crash, so a job that cannot fit is refused here.
	total := floats
	for _, other := range q.buffers {
		total += other.floats
	}
	if floats*floatBytes > q.BufferBytes || total*floatBytes > q.MemoryBytes {
		q.err = ErrMemory
		return
	}
	const readWrite = 1
	b.device, b.floats = q.allocate(readWrite, floats), floats
}

// Mirror is Reserve for a buffer with a copy on the host. That must not be touched between an Upload or Download and the next Wait.
func (q *Queue) Mirror(b *Buffer, floats int) error {
	if floats <= len(b.Host) {
		return q.err
	}
	floats += floats / 8 // as batches differ a little, and pinning is slow
	if q.Reserve(b, floats); q.err != nil {
		return q.err
	}
	const onHost, readWrite = 1 << 4, 3
	if b.pinned = q.allocate(onHost, floats); q.err == nil {
		var s status
		start := library.enqueueMapBuffer(q.queue, b.pinned, 1, readWrite, 0, uintptr(floats*floatBytes), 0, 0, 0, &s)
		if q.err = s.err("map memory"); q.err == nil {
			b.Host = unsafe.Slice(start, floats)
		}
	}
	return q.err
}

func (q *Queue) allocate(flags uint64, floats int) handle {
	var s status
	memory := library.createBuffer(q.context, flags, uintptr(floats*floatBytes), 0, &s)
	q.err = s.err("allocate memory")
	return memory
}

// release needs no wait, as the driver keeps a buffer until the work that uses it is done. The host's copy is not so kept.
func (q *Queue) release(b *Buffer) {
	if b.Host != nil {
		library.enqueueUnmapMemObject(q.queue, b.pinned, &b.Host[0], 0, 0, 0)
		purego.SyscallN(library.finish, uintptr(q.queue))
	}
	for _, memory := range [...]handle{b.device, b.pinned} {
		if memory != 0 {
			library.releaseMemObject(memory)
		}
	}
	*b = Buffer{made: b.made + 1}
}

func (q *Queue) transfer(function uintptr, b *Buffer, at int, host []float32, blocking uintptr) {
	if q.err == nil && len(host) > 0 {
		q.err = statusOf(purego.SyscallN(function, uintptr(q.queue), uintptr(b.device), blocking,
			uintptr(at*floatBytes), uintptr(len(host)*floatBytes), uintptr(unsafe.Pointer(&host[0])), 0, 0, 0)).err("copy memory")
	}
}

// Upload queues a copy of a mirror's first floats to the device, and Download one from it.
func (q *Queue) Upload(b *Buffer, floats int) {
	q.transfer(library.enqueueWriteBuffer, b, 0, b.Host[:min(floats, len(b.Host))], 0)
}

// Download is the reverse of Upload.
func (q *Queue) Download(b *Buffer, floats int) {
	q.transfer(library.enqueueReadBuffer, b, 0, b.Host[:min(floats, len(b.Host))], 0)
}

// Write copies values into any buffer, and waits for that.
func (q *Queue) Write(b *Buffer, at int, values []float32) {
	q.transfer(library.enqueueWriteBuffer, b, at, values, 1)
}

// Read is the reverse of Write.
func (q *Queue) Read(b *Buffer, at int, values []float32) {
	q.transfer(library.enqueueReadBuffer, b, at, values, 1)
}

// A Kernel takes some buffers, and then some unsigned integers.
type Kernel struct {
	handle
	given         []int // tells each argument's latest value, so that only changes are sent
	argument      handle
	global, local [2]uintptr
}

// Kernel returns one of a program's. The source is compiled once for each device.
func (q *Queue) Kernel(source, name string) *Kernel {
	k := new(Kernel)
	if q.err != nil {
		return k
	}
	var program handle
	if program, q.err = q.program(q.context, source); q.err == nil {
		var s status
		k.handle = library.createKernel(program, name, &s)
		if q.err = s.err("make a kernel"); q.err == nil {
			q.kernels = append(q.kernels, k)
		}
	}
	return k
}

// Launch queues a kernel on so many work groups of a size, in each of so many rows. A kernel must always get the same buffers.
func (q *Queue) Launch(k *Kernel, groupSize, groups, rows int, buffers []*Buffer, integers ...int) {
	for len(k.given) < len(buffers)+len(integers) {
		k.given = append(k.given, -1)
	}
	set := func(index, version int, value handle, size uintptr) {
		if q.err == nil && k.given[index] != version {
			k.given[index], k.argument = version, value
			q.err = statusOf(purego.SyscallN(library.setKernelArg, uintptr(k.handle), uintptr(index), size, uintptr(unsafe.Pointer(&k.argument)))).err("set an argument")
		}
	}
	for i, b := range buffers {
		set(i, b.made, b.device, unsafe.Sizeof(b.device))
	}
	for i, value := range integers {
		set(len(buffers)+i, value, handle(value), unsafe.Sizeof(uint32(0)))
	}
	if q.err == nil && groups*rows > 0 {
		k.global, k.local = [2]uintptr{uintptr(groups * groupSize), uintptr(rows)}, [2]uintptr{uintptr(groupSize), 1}
		q.err = statusOf(purego.SyscallN(library.enqueueNDRangeKernel, uintptr(q.queue), uintptr(k.handle), uintptr(len(k.global)), 0,
			uintptr(unsafe.Pointer(&k.global)), uintptr(unsafe.Pointer(&k.local)), 0, 0, 0)).err("start a kernel")
	}
}
