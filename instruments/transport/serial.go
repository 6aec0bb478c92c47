package transport

import (
	"errors"
	"io/fs"
	"time"

	"go.bug.st/serial"
)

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
