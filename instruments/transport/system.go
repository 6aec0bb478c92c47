package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"go.bug.st/serial"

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

var usbName = regexp.MustCompile(`(?i)^(com\d|/dev/tty(usb|acm)|/dev/(cu|tty)\.)`)

func (f portFinder) find(e Endpoint) (string, error) {
	wanted, seen := f.serials[e.Port]
	if e.USBSerial != "" {
		wanted = e.USBSerial
	}
	if wanted == "" && (seen || !usbName.MatchString(e.Port)) {
		return e.Port, nil
	}
	ports, err := f.list()
	if wanted == "" { // a failed listing only loses the means to follow the port
		f.serials[e.Port] = ""
		for _, port := range ports {
			if strings.EqualFold(port.Name, e.Port) {
				f.serials[e.Port] = port.USBSerial
			}
		}
		return e.Port, nil
	}
	if err != nil {
		return "", fmt.Errorf("cannot list the serial ports: %w", err)
	}
	var names []string
	for _, port := range ports {
		// FTDI's Windows driver appends a letter to the number.
		if port.USBSerial == wanted || port.USBSerial == wanted+"A" {
			if strings.EqualFold(port.Name, e.Port) {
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

func openSerial(library, name string, baud int) (Port, error) {
	unlock, err := lockDevice(name)
	if err != nil {
		return nil, explain(name, err)
	}
	open := openBugst
	if library == Tarm {
		open = openTarm
	}
	port, err := open(name, baud)
	if err != nil {
		return nil, errors.Join(explain(name, err), unlock())
	}
	return lockedPort{port, unlock}, nil
}

var errBusy = errors.New("busy")

func explain(name string, err error) error {
	code := serial.PortErrorCode(-1)
	if portErr, ok := errors.AsType[*serial.PortError](err); ok {
		code = portErr.Code()
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), code == serial.PortNotFound:
		return unreachable("there is no port %s; check the cable, or see the ports with: thzlab doctor", name)
	case errors.Is(err, errBusy), code == serial.PortBusy, isBusy(err):
		return unreachable("%s is in use; close Kinesis, the terminal program or the other thzlab that holds it", name)
	case errors.Is(err, fs.ErrPermission), code == serial.PermissionDenied:
		return unreachable("no permission to open %s; on Linux, join the dialout group and log in again", name)
	}
	return unreachable("cannot open %s as a serial port (%v); see the ports with: thzlab doctor", name, err)
}

type lockedPort struct {
	Port
	unlock func() error
}

func (p lockedPort) Close() error { return errors.Join(p.Port.Close(), p.unlock()) }

type bugstPort struct {
	serial.Port
	timeout time.Duration
}

// openBugst leaves the modem lines as opening sets them, raised, since asking for that fails on a pty.
func openBugst(name string, baud int) (Port, error) {
	port, err := serial.Open(name, &serial.Mode{BaudRate: baud})
	if err != nil {
		return nil, err
	}
	return &bugstPort{Port: port}, nil
}

func (p *bugstPort) Read(data []byte, timeout time.Duration) (int, error) {
	// Windows counts whole milliseconds.
	if timeout = max(timeout, time.Millisecond); timeout != p.timeout {
		if err := p.SetReadTimeout(timeout); err != nil {
			return 0, err
		}
		p.timeout = timeout
	}
	return p.Port.Read(data)
}

type tcpPort struct{ net.Conn }

// dialTCP keeps this user's other thzlab processes off the address, which an adapter may not do itself.
func dialTCP(ctx context.Context, address string) (Port, error) {
	lock := flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("thzlab-%d-%08x.lock", os.Getuid(), crc32.ChecksumIEEE([]byte(address)))))
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, explain(address, errBusy))
	}
	conn, err := (&net.Dialer{Timeout: 3 * time.Second}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, errors.Join(unreachable("cannot connect (%v); check the address and that the instrument is on", err), lock.Unlock())
	}
	return lockedPort{tcpPort{conn}, lock.Unlock}, nil
}

func (p tcpPort) Read(data []byte, timeout time.Duration) (int, error) {
	if err := p.SetReadDeadline(time.Now().Add(timeout)); err != nil {
		return 0, err
	}
	n, err := p.Conn.Read(data)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = nil
	}
	return n, err
}

func (p tcpPort) Write(data []byte) (int, error) {
	if err := p.SetWriteDeadline(time.Now().Add(2 * time.Second)); err != nil {
		return 0, err
	}
	return p.Conn.Write(data)
}
