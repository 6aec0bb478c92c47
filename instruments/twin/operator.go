package twin

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/thzlab/thzlab/instruments"
)

// maxPromptBytes has room for a large model.
const maxPromptBytes = 256 << 20

// wirePrompt is a prompt on the operator port: one line of JSON, answered by "ok" or by what went wrong.
type wirePrompt struct {
	instruments.Prompt
	Mount parts `json:"mount"`
}

func (s *Server) answer(conn net.Conn) {
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, maxPromptBytes)
	for lines.Scan() {
		var p wirePrompt
		if err := json.Unmarshal(lines.Bytes(), &p); err != nil {
			fmt.Fprintln(conn, "not a prompt:", err)
			return
		}
		p.Prompt.Mount = p.Mount.unpack()
		result := make(chan error, 1)
		if !s.submit(func() { result <- s.twin.carryOut(p.Prompt) }) {
			return
		}
		reply := "ok"
		if err := <-result; err != nil {
			reply = err.Error()
		}
		fmt.Fprintln(conn, reply)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		fmt.Fprintf(conn, "a prompt has at most %d MB\n", maxPromptBytes>>20)
	}
}

// RemoteOperator passes prompts to a server's operator port.
func RemoteOperator(port string) instruments.Operator {
	return instruments.OperatorFunc(func(ctx context.Context, prompt instruments.Prompt) error {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(port, "tcp://"))
		var reply string
		if err == nil {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			err = json.NewEncoder(conn).Encode(wirePrompt{prompt, pack(prompt.Mount)})
		}
		if err == nil {
			reply, err = bufio.NewReader(io.LimitReader(conn, 4096)).ReadString('\n')
		}
		switch {
		case errors.Is(ctx.Err(), context.Canceled):
			return context.Cause(ctx)
		case err != nil:
			return fmt.Errorf("the twin's operator does not answer (%w); start thzlab sim serve, and use the config that it names", err)
		case reply != "ok\n":
			return errors.New(strings.TrimSpace(reply))
		}
		return nil
	})
}
