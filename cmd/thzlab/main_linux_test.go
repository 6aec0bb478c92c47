package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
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

// A terminal sends Ctrl-C to the whole process group, and a service manager sends SIGTERM to the command alone.
func TestSignalsStopAScriptInTheMiddleOfAnOperation(t *testing.T) {
	const text = "home()\nnote('begun')\na = (1,)\nfor i in range(60):\n  a = (a, a)\nd = {a: 1}"
	for signal, sign := range map[syscall.Signal]int{syscall.SIGINT: -1, syscall.SIGTERM: 1} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "a.star"), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		cmd := exec.CommandContext(ctx, "thzlab", "run", "a.star", "--bench", "sim", "--out", "run")
		pipe, err := cmd.StderrPipe()
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
		if err != nil || cmd.Start() != nil {
			t.Fatalf("cannot start: %v", err)
		}
		output := bufio.NewScanner(pipe)
		for output.Scan() && output.Text() != "begun" {
		}
		time.Sleep(200 * time.Millisecond)
		signalled := time.Now()
		_ = syscall.Kill(sign*cmd.Process.Pid, signal) // the status tells if it had ended
		output.Scan()
		_ = cmd.Wait()
		took, want := time.Since(signalled), "thzlab: a.star: stopped by the operator; all so far is kept"
		if cmd.ProcessState.ExitCode() != 2 || took > 2*time.Second || !strings.HasPrefix(output.Text(), want) {
			t.Errorf("%v: %v after %s, with %q", signal, cmd.ProcessState, took, output.Text())
		}
		if syscall.Kill(-cmd.Process.Pid, 0) == nil {
			t.Errorf("%v: the interpreter is still running", signal)
		}
	}
}

func TestAtATerminalThePageStaysUntilItIsDismissed(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a.star"), []byte("note('begun')"), 0o666); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), hangs)
	defer cancel()
	cmd := exec.CommandContext(ctx, "thzlab", "run", "a.star", "--bench", "sim", "--out", "run", "--page")
	cmd.Dir = dir
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	var shown string
	for lines := bufio.NewScanner(terminal); !strings.Contains(shown, "Press Enter") && lines.Scan(); {
		shown += lines.Text() + "\n"
	}
	parts := regexp.MustCompile(`(?s)Live page: (\S+).*run is complete.*Press Enter`).FindStringSubmatch(shown)
	if parts == nil {
		t.Fatalf("the terminal shows:\n%s", shown)
	}
	reply, err := http.Get(strings.Replace(parts[1], "/?", "/api/state?", 1))
	if err != nil {
		t.Fatalf("after the run, the page gave %v", err)
	}
	defer reply.Body.Close()
	if state, _ := io.ReadAll(reply.Body); !strings.Contains(string(state), `"state":"complete"`) {
		t.Errorf("after the run, the page's state is %s", state)
	}
	time.Sleep(100 * time.Millisecond) // a line typed before the question would not count
	if _, err := terminal.WriteString("\n"); err != nil || cmd.Wait() != nil {
		t.Errorf("Enter gave %v, %v", err, cmd.ProcessState)
	}
}
