//go:build !darwin || cgo

package transport

import "go.bug.st/serial/enumerator"

// ListPorts lists the serial ports. It sends nothing to them.
func ListPorts() ([]PortInfo, error) {
	details, err := enumerator.GetDetailedPortsList()
	var ports []PortInfo
	for _, port := range details {
		info := PortInfo{Name: port.Name, USBSerial: port.SerialNumber}
		if port.IsUSB {
			info.USBID = port.VID + ":" + port.PID
		}
		ports = append(ports, info)
	}
	return ports, err
}
