package script

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/thzlab/thzlab/internal/logbook"
)

// childVariable is set in the environment of the child process.
const childVariable = "THZLAB_INTERPRETER"

// assignment is the first thing that the parent sends. After it, the parent only sends the result of each call.
type assignment struct {
	Code         []byte
	Settings     map[string]string
	Done         []logbook.Call // the calls that the journal answers
	MaxComputing time.Duration
}

// message is anything that the child sends.
type message struct {
	Kind messageKind
	Call logbook.Call
	Line int
	Text string
}

type messageKind int

const (
	called     messageKind = iota // make Call, and send its result
	printed                       // show Text
	failed                        // because of Text, at Line if that is not 0
	endedEarly                    // before the journal did, as Text says
	finished
)

// outOfMemory matches the ways in which Go's runtime says so.
var outOfMemory = regexp.MustCompile(`out of memory|cannot allocate memory|pthread_create failed|stack overflow`)

// child is the parent's end of an interpreter.
type child struct {
	process *exec.Cmd
	to      *gob.Encoder
	from    *gob.Decoder
	stderr  bytes.Buffer // what Go's runtime says if the child crashes
}

// startChild starts an interpreter, which is killed when the context ends.
func startChild(ctx context.Context) (*child, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find this program, to run the script in: %w", err)
	}
	c := &child{process: exec.CommandContext(ctx, program)}
	c.process.Env, c.process.Stderr = append(os.Environ(), childVariable+"=1", "GOTRACEBACK=none", "GOMAXPROCS=2"), &c.stderr
	to, err := c.process.StdinPipe()
	if err != nil {
		return nil, err
	}
	from, err := c.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	c.to, c.from = gob.NewEncoder(to), gob.NewDecoder(from)
	if err := c.process.Start(); err != nil {
		return nil, fmt.Errorf("cannot start the script's interpreter: %w", err)
	}
	return c, nil
}

// send fails only if the child has ended, which the next receive explains.
func (c *child) send(value any) { _ = c.to.Encode(value) }

// receive waits for the next message for as long as a script may compute.
func (c *child) receive(computing time.Duration) (m message, err error) {
	overdue := time.AfterFunc(computing+graceTime, func() { _ = c.process.Process.Kill() })
	err = c.from.Decode(&m)
	if inTime := overdue.Stop(); !inTime {
		return m, outOfTime(computing)
	} else if err == nil {
		return m, nil
	}
	c.kill()
	crash := c.stderr.String()
	if outOfMemory.MatchString(crash) {
		return m, errors.New("the script has run out of memory; look for a list or a text that grows without end")
	}
	firstLine, _, _ := strings.Cut(crash, "\n")
	return m, fmt.Errorf("the script's interpreter has ended (%.200s)", cmp.Or(firstLine, c.process.ProcessState.String()))
}

// kill may be called again, or for a child that has ended by itself.
func (c *child) kill() {
	_ = c.process.Process.Kill()
	_ = c.process.Wait()
}
