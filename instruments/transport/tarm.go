//go:build linux || windows || cgo

package transport

import (
	"errors"
	"io"
	"time"

	"github.com/tarm/serial"
)

type tarmPort struct{ *serial.Port }

// openTarm asks for the shortest time-out that the library has; it cannot be changed later.
func openTarm(name string, baud int) (Port, error) {
	port, err := serial.OpenPort(&serial.Config{Name: name, Baud: baud, ReadTimeout: slice})
	if err != nil {
		return nil, err
	}
	return tarmPort{port}, nil
}

func (p tarmPort) Read(data []byte, _ time.Duration) (int, error) {
	n, err := p.Port.Read(data)
	if errors.Is(err, io.EOF) { // its time-out on Linux
		err = nil
	}
	return n, err
}
