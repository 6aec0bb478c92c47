//go:build !windows

package twin

import (
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/thzlab/thzlab/instruments/sim"
)

const havePtys = true

// listenPty keeps the client's end open too, so that the port outlives its clients, stale bytes and all.
func (s *Server) listenPty(line *sim.Line) (string, error) {
	ours, theirs, err := pty.Open()
	if err != nil {
		return "", err
	}
	s.closers = append(s.closers, theirs, ours)
	fd := int(theirs.Fd())
	if _, err := term.MakeRaw(fd); err != nil {
		return "", err
	}
	control, err := theirs.SyscallConn()
	if err != nil {
		return "", err
	}
	go s.pump(line, ours)
	go func() {
		// A real port forgets a killed client's exclusive use at the last close, which here never comes.
		for control.Control(func(fd uintptr) { _ = unix.IoctlSetInt(int(fd), unix.TIOCNXCL, 0) }) == nil {
			time.Sleep(50 * time.Millisecond)
		}
	}()
	return theirs.Name(), nil
}
