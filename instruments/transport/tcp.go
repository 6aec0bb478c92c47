package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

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
