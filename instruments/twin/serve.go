package twin

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/thzlab/thzlab/instruments/sim"
)

// Server offers a twin to other programs, in real time.
type Server struct {
	// Ports gives, for each endpoint name of the bench config, the port that reaches it.
	Ports map[string]string
	// Operator is the port that takes prompts. They are carried out at once.
	Operator string

	twin    *Twin
	speed   float64     // set by Serve, before any job runs
	jobs    chan func() // run by the goroutine that owns the twin
	outputs map[*sim.Line]chan []byte
	done    chan struct{}
	closers []io.Closer
}

// Listen opens a pty or a loopback TCP port for each of the twin's lines. Serve must follow.
func (t *Twin) Listen(tcp bool) (*Server, error) {
	s := &Server{Ports: map[string]string{}, twin: t, jobs: make(chan func()), outputs: map[*sim.Line]chan []byte{}, done: make(chan struct{})}
	var err error
	for name, line := range t.Lines {
		s.outputs[line] = nil // until a client comes
		if tcp || !havePtys {
			s.Ports[name], err = s.listenTCP(func(conn net.Conn) { s.pump(line, conn) })
		} else {
			s.Ports[name], err = s.listenPty(line)
		}
		if err != nil {
			break
		}
	}
	if err == nil {
		s.Operator, err = s.listenTCP(s.answer)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot open the twin's ports: %w", err)
	}
	return s, nil
}

// listenTCP serves one client at a time, as a cable has one other end.
func (s *Server) listenTCP(serve func(net.Conn)) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	s.closers = append(s.closers, listener)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			served := make(chan struct{})
			go func() {
				select {
				case <-s.done:
				case <-served:
				}
				conn.Close()
			}()
			serve(conn)
			close(served)
		}
	}()
	return "tcp://" + listener.Addr().String(), nil
}

func (s *Server) submit(job func()) bool {
	select {
	case s.jobs <- job:
		return true
	case <-s.done:
		return false
	}
}

// pump carries bytes both ways until the client's end fails.
func (s *Server) pump(line *sim.Line, client io.ReadWriter) {
	output, gone := make(chan []byte, 4096), make(chan struct{})
	defer close(gone)
	if !s.submit(func() { s.outputs[line] = output }) {
		return
	}
	go func() {
		for {
			select {
			case data := <-output:
				_, _ = client.Write(data) // a client that has gone shows in Read
			case <-gone:
				return
			}
		}
	}()
	for buffer := make([]byte, 4096); ; {
		n, err := client.Read(buffer)
		if err != nil || !s.feed(line, slices.Clone(buffer[:n])) {
			return
		}
	}
}

// feed holds a client that writes faster than the baud rate, as a real port does. It returns false once the server has ended.
func (s *Server) feed(line *sim.Line, data []byte) bool {
	const bufferedFor = time.Second // of bench time
	backlog := make(chan time.Duration, 1)
	job := func() {
		line.Feed(data)
		backlog <- time.Duration(float64(line.Backlog()-bufferedFor) / s.speed)
	}
	if !s.submit(job) {
		return false
	}
	select {
	case <-time.After(<-backlog):
		return true
	case <-s.done:
		return false
	}
}

// Serve runs the twin at speed times real time until the context ends, and closes the ports.
func (s *Server) Serve(ctx context.Context, speed float64) {
	defer s.Close()
	s.speed = speed
	start, from := time.Now(), s.twin.Elapsed()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		job := func() {}
		select {
		case <-ctx.Done():
			return
		case job = <-s.jobs:
		case <-timer.C:
		}
		s.twin.Advance(from + time.Duration(float64(time.Since(start))*speed))
		job()
		for line, output := range s.outputs {
			if data := line.Collect(); len(data) > 0 && len(output) < cap(output) { // what nobody reads is lost
				output <- data
			}
		}
		timer.Reset(time.Duration(float64(s.twin.Idle(time.Minute)) / speed))
	}
}

// Close closes the ports of a server that will not be served.
func (s *Server) Close() {
	close(s.done)
	for _, closer := range s.closers {
		closer.Close()
	}
}
