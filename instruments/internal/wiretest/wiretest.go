// Package wiretest lets a test of a driver put any bytes on its wire.
package wiretest

import (
	"fmt"
	"testing"

	"github.com/thzlab/thzlab/instruments/transport"
)

// Hearing is a link that delivers some bytes and then falls silent, whatever is sent to it. Its timeouts take no time.
func Hearing(t testing.TB, data string) *transport.Conn {
	playback, err := transport.Replay(fmt.Appendf(nil, "0 \"p\" < %+q", data))
	if err != nil {
		t.Fatal(err)
	}
	port, _ := playback.Dial(t.Context(), transport.Endpoint{Port: "p"}) // a playback has every port
	return transport.NewConn(deaf{port}, 0)
}

type deaf struct{ transport.Port }

func (deaf) Write(p []byte) (int, error) { return len(p), nil }
