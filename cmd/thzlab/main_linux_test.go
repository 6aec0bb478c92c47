package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// However it is told to end, a run closes the bench and says how to go on. Under nohup, a hang-up does not end it.
func TestSignalsStopARun(t *testing.T) {
	for _, c := range []struct {
		signal syscall.Signal
		under  string
		waitS  string
		status int
		want   string
	}{
		{syscall.SIGINT, "env", "600", 2, "stopped by the operator; all so far is kept"},
		{syscall.SIGTERM, "env", "600", 2, "stopped by the operator"},
		{syscall.SIGHUP, "env --default-signal=HUP", "600", 2, "stopped by the operator"},
		{syscall.SIGHUP, "nohup", "5", 0, "run is complete"},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "a.star"), []byte("note('begun')\nwait("+c.waitS+")"), 0o666); err != nil {
			t.Fatal(err)
		}
		args := strings.Fields(c.under + " thzlab run a.star --bench sim --speed 10 --out run")
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		pipe, err := cmd.StdoutPipe()
		cmd.Dir, cmd.Stderr = dir, cmd.Stdout
		if err != nil || cmd.Start() != nil {
			t.Fatalf("cannot start %v: %v", args, err)
		}
		output := bufio.NewReader(pipe)
		first, _ := output.ReadString('\n')
		_ = cmd.Process.Signal(c.signal) // the status tells if it had ended
		rest, _ := io.ReadAll(output)
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != c.status || !strings.Contains(string(rest), c.want) {
			t.Errorf("%v under %s: %v after %s%s", c.signal, c.under, cmd.ProcessState, first, rest)
		}
	}
}
