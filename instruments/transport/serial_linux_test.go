package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/thzlab/thzlab/instruments"
)

// Both libraries must behave alike behind a Conn, although they differ on time-outs, locking and a vanished port.
func TestSerialConformance(t *testing.T) {
	for _, library := range []string{Bugst, Tarm} {
		t.Run(library, func(t *testing.T) {
			t.Parallel()
			device, terminal, err := pty.Open()
			if err != nil {
				t.Skip("needs a pty:", err)
			}
			defer device.Close()
			defer terminal.Close()
			ctx, endpoint := t.Context(), Endpoint{Port: terminal.Name(), Baud: 19200}
			port, err := System(library)(ctx, endpoint)
			if err != nil {
				t.Fatal(err)
			}
			conn := NewConn(port, 19200)
			defer conn.Close()

			all, echo := make([]byte, 256), make([]byte, 256)
			for i := range all {
				all[i] = byte(i)
			}
			err = conn.Write(all)
			_, readErr := io.ReadFull(device, echo)
			_, writeErr := device.Write(echo)
			got, peekErr := conn.Peek(ctx, 256, 10*time.Second)
			if err := errors.Join(err, readErr, writeErr, peekErr); err != nil || !bytes.Equal(got, all) {
				t.Fatalf("every byte value came back as % x, %v", got, err)
			}
			conn.Discard(256)

			if _, err := conn.Line(ctx, 80*time.Millisecond); !errors.Is(err, ErrTimeout) {
				t.Errorf("silence gave %v", err)
			}
			cancelled, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
			defer cancel()
			if _, err := conn.Line(cancelled, time.Hour); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("a cancelled read gave %v", err)
			}
			for _, other := range []string{Bugst, Tarm} {
				if _, err := System(other)(ctx, endpoint); err == nil || !strings.Contains(err.Error(), "is in use") {
					t.Errorf("opening it again through %s gave %v", other, err)
				}
			}
			device.Close()
			if _, err := conn.Line(ctx, 80*time.Millisecond); !errors.Is(err, instruments.ErrLink) {
				t.Errorf("a vanished port gave %v", err)
			}
			if _, err := System(library)(ctx, Endpoint{Port: t.TempDir() + "/ttyUSB9", Baud: 9600}); err == nil ||
				!strings.Contains(err.Error(), "there is no port") {
				t.Errorf("a wrong name gave %v", err)
			}
		})
	}
}
