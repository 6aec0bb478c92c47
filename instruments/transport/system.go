package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/thzlab/thzlab/instruments"
)

// The serial libraries.
const (
	Bugst = "bugst" // go.bug.st/serial
	Tarm  = "tarm"  // github.com/tarm/serial
)

// PortInfo describes one of this computer's serial ports.
type PortInfo struct {
	Name      string `json:"name"`
	USBID     string `json:"usb_id,omitempty"` // vendor:product
	USBSerial string `json:"usb_serial,omitempty"`
}

// System returns the dialer of this computer's serial ports, through a library, and of TCP.
func System(library string) Dialer {
	finder := portFinder{ListPorts, map[string]string{}}
	return func(ctx context.Context, e Endpoint) (Port, error) {
		if address, found := strings.CutPrefix(e.Port, "tcp://"); found {
			return dialTCP(ctx, address)
		}
		name, err := finder.find(e)
		if err != nil {
			return nil, err
		}
		return openSerial(library, name, e.Baud)
	}
}

// portFinder follows a USB adapter that comes back under another name.
type portFinder struct {
	list    func() ([]PortInfo, error)
	serials map[string]string // by configured name, as seen when first opened
}

// usbName matches the ports that may be USB adapters. Listing ports is slow, so others are opened as they are.
var usbName = regexp.MustCompile(`^(COM\d|/dev/tty(USB|ACM)|/dev/(cu|tty)\.)`)

func (f portFinder) find(e Endpoint) (string, error) {
	name := e.portName()
	known, seen := f.serials[name]
	wanted := cmp.Or(e.USBSerial, known)
	if wanted != "" {
		return f.bySerial(wanted, name)
	}
	if !seen && usbName.MatchString(name) {
		f.remember(name)
	}
	return name, nil
}

func (f portFinder) remember(name string) {
	ports, _ := f.list() // a failed listing only loses the means to follow the port
	f.serials[name] = ""
	for _, port := range ports {
		if port.Name == name {
			f.serials[name] = port.USBSerial
		}
	}
}

// bySerial takes the preferred port if several share the serial number.
func (f portFinder) bySerial(wanted, preferred string) (string, error) {
	ports, err := f.list()
	if err != nil {
		return "", fmt.Errorf("cannot list the serial ports: %w", err)
	}
	var names []string
	for _, port := range ports {
		// FTDI's Windows driver appends a letter to the number.
		if port.USBSerial == wanted || port.USBSerial == wanted+"A" {
			if port.Name == preferred {
				return port.Name, nil
			}
			names = append(names, port.Name)
		}
	}
	switch len(names) {
	case 0:
		return "", unreachable("no port has the USB serial number %s; plug it in, or see the ports with: thzlab doctor", wanted)
	case 1:
		return names[0], nil
	}
	return "", fmt.Errorf("%s share the USB serial number %s; name one of them as port", strings.Join(names, " and "), wanted)
}

func unreachable(format string, args ...any) error {
	return instruments.Fault(instruments.ErrLink, fmt.Sprintf(format, args...))
}

type lockedPort struct {
	Port
	unlock func() error
}

func (p lockedPort) Close() error { return errors.Join(p.Port.Close(), p.unlock()) }
