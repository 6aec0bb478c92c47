//go:build darwin && !cgo

package transport

import (
	"errors"
	"strings"

	"go.bug.st/serial"
)

func openTarm(string, int) (Port, error) {
	return nil, errors.New(`the tarm library needs cgo on macOS, so set serial_library = "bugst"`)
}

// ListPorts lists the serial ports. Without cgo, macOS tells a USB serial number only through the port's name.
func ListPorts() ([]PortInfo, error) {
	names, err := serial.GetPortsList()
	var ports []PortInfo
	for _, name := range names {
		if strings.HasPrefix(name, "/dev/cu.") {
			_, number, _ := strings.Cut(name, "usbserial-")
			ports = append(ports, PortInfo{Name: name, USBSerial: number})
		}
	}
	return ports, err
}
