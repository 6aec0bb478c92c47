package sim

import (
	"errors"
	"slices"
	"time"
)

// Line is a cable between the host and one device. Its host end is a transport.Port.
type Line struct {
	world    *World
	byteTime time.Duration
	latency  time.Duration // each way; up to half as much again is random
	receive  func(data []byte)
	opened   func() // if set, called when the host opens the port

	inFree, outFree time.Duration // when the wire is next idle, in each direction
	out             []chunk

	checked   bool // it has checksums, so nothing is garbled
	unplugged bool
	broken    bool                      // unplugged since it was opened
	spoil     func(reply []byte) []byte // applied to the next reply
	holdBack  time.Duration             // delays the next reply
}

type chunk struct {
	at   time.Duration // of its last byte
	data []byte
}

// usbPacket is how many bytes a USB serial adapter passes on at once.
const usbPacket = 62

var errUnplugged = errors.New("input/output error")

func newLine(world *World, baud int, latencyMS float64) *Line {
	return &Line{world: world, byteTime: 10 * time.Second / time.Duration(baud), latency: milliseconds(latencyMS)}
}

func (l *Line) delay() time.Duration {
	return l.latency + time.Duration(l.world.rand.Float64()*float64(l.latency)/2)
}

// Write sends bytes to the device.
func (l *Line) Write(data []byte) (int, error) {
	if l.broken {
		return 0, errUnplugged
	}
	data = slices.Clone(data)
	l.inFree = max(l.inFree, l.world.now+l.delay()) + time.Duration(len(data))*l.byteTime
	l.world.At(l.inFree, func() {
		if !l.unplugged {
			l.receive(data)
		}
	})
	return len(data), nil
}

// send queues the device's bytes for the host.
func (l *Line) send(data []byte) {
	if l.unplugged || len(data) == 0 {
		return
	}
	if l.spoil != nil && !l.checked {
		data, l.spoil = l.spoil(slices.Clone(data)), nil
	}
	l.outFree, l.holdBack = max(l.outFree, l.world.now+l.delay()+l.holdBack), 0
	for packet := range slices.Chunk(data, usbPacket) {
		l.outFree += time.Duration(len(packet)) * l.byteTime
		l.out = append(l.out, chunk{l.outFree, packet})
	}
}

// next is when the next bytes reach the host, or limit if that is sooner.
func (l *Line) next(limit time.Duration) time.Duration {
	if len(l.out) > 0 {
		return min(l.out[0].at, limit)
	}
	return limit
}

// Read advances the time to the next bytes, or by the timeout.
func (l *Line) Read(into []byte, timeout time.Duration) (int, error) {
	defer l.world.waited()
	for deadline := l.world.now + timeout; !l.broken; {
		if data := l.Collect(); len(data) > 0 || l.world.now >= deadline {
			n := copy(into, data)
			if n < len(data) {
				l.out = slices.Insert(l.out, 0, chunk{l.world.now, data[n:]})
			}
			return n, nil
		}
		l.world.Advance(l.world.next(l.next(deadline)))
	}
	return 0, errUnplugged
}

// Feed and Collect are the host's end for a server, which keeps the time itself. With the cable out, the line is just silent.
func (l *Line) Feed(data []byte) {
	l.broken = false
	_, _ = l.Write(data) // fails only when broken
}

// Backlog is how long the bytes that have been written still need to reach the device.
func (l *Line) Backlog() time.Duration { return max(l.inFree-l.world.now, 0) }

// Collect returns the bytes that have arrived.
func (l *Line) Collect() []byte {
	var data []byte
	for len(l.out) > 0 && l.out[0].at <= l.world.now {
		data, l.out = append(data, l.out[0].data...), l.out[1:]
	}
	return data
}

// Close leaves unread bytes on the line, as a real port may.
func (l *Line) Close() error { return nil }

// textDevice takes lines of text, and answers each query in them with one terminated reply.
type textDevice interface {
	execute(line string, gpib bool) (replies [][]byte)
	// busy is how long it will be before it can reply.
	busy() time.Duration
}

// attachSerial wires a device straight to a line. CR and LF both end a command.
func attachSerial(line *Line, device textDevice) {
	var command []byte
	line.receive = func(data []byte) {
		for _, b := range data {
			if b != '\r' && b != '\n' {
				command = append(command[:min(len(command), 4096)], b)
				continue
			}
			for _, reply := range device.execute(string(command), false) {
				line.holdBack = max(line.holdBack, device.busy())
				line.send(reply)
			}
			command = command[:0]
		}
	}
}
