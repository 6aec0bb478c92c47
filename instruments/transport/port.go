package transport

import (
	"context"
	"regexp"
	"strings"
	"time"
)

// Port is an open byte stream.
type Port interface {
	Write(p []byte) (int, error)
	// Read returns what has arrived, or 0 and no error if nothing does within about the timeout.
	Read(p []byte, timeout time.Duration) (int, error)
	Close() error
}

// Endpoint says where an instrument is plugged in.
type Endpoint struct {
	Port      string `toml:"port,omitempty"`       // COM4, /dev/ttyUSB0 or tcp://host:port
	USBSerial string `toml:"usb_serial,omitempty"` // finds the port when its name changes
	Baud      int    `toml:"baud,omitempty"`
}

// Name tells endpoints apart. It is empty for one that is not set.
func (e Endpoint) Name() string {
	if e.USBSerial != "" {
		return "USB serial " + e.USBSerial
	}
	return e.portName()
}

var comPort = regexp.MustCompile(`(?i)^(?:\\\\\.\\)?(com\d+):?$`)

// portName spells a Windows port one way: com12, COM12: and \\.\COM12 are all COM12.
func (e Endpoint) portName() string {
	if match := comPort.FindStringSubmatch(e.Port); match != nil {
		return strings.ToUpper(match[1])
	}
	return e.Port
}

// Dialer opens an endpoint.
type Dialer func(ctx context.Context, endpoint Endpoint) (Port, error)
