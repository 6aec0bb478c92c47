package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/thzlab/thzlab/internal/miniature"
	"github.com/thzlab/thzlab/internal/opencl/opencltest"
)

func inMiniature(t *testing.T, args string, env ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "thzlab", strings.Fields(args)...)
	cmd.Dir, cmd.Env = filepath.Dir(miniature.Path(t, miniature.Model)), append(os.Environ(), env...)
	return cmd
}

const (
	shortJob = "design simulate small.npz digit:3 -o out.npz --json"
	longJob  = "design train small.toml --samples 100000000 -o out.npz"
)

// interrupt stops a training once its progress shows that it has begun, and returns all that it wrote.
func interrupt(t *testing.T, cmd *exec.Cmd) string {
	pipe, err := cmd.StderrPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatalf("cannot start: %v", err)
	}
	var all strings.Builder
	output := bufio.NewReader(io.TeeReader(pipe, &all))
	for !strings.Contains(all.String(), "training") && err == nil {
		_, err = output.ReadByte()
	}
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Process.Signal(os.Interrupt) // the status tells if it had ended
	_, _ = io.ReadAll(output)
	_ = cmd.Wait()
	if _, err := os.Stat(filepath.Join(cmd.Dir, "out.npz.checkpoint")); err != nil || cmd.ProcessState.ExitCode() != 2 {
		t.Errorf("%v, %v after %s", err, cmd.ProcessState, all.String())
	}
	return all.String()
}

func TestWithoutAWorkingDriver(t *testing.T) {
	damaged, unregistered := t.TempDir(), t.TempDir()
	for path, text := range map[string]string{filepath.Join(damaged, "libOpenCL.so.1"): "not a library", filepath.Join(unregistered, "gone.icd"): "libgone.so\n"} {
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, env := range []string{"LD_LIBRARY_PATH=" + damaged, "OCL_ICD_VENDORS=" + unregistered} {
		cmd := inMiniature(t, shortJob+" --device opencl", env)
		output, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != 2 || strings.Count(string(output), "\n") != 1 || !strings.Contains(string(output), "no OpenCL device was found") {
			t.Errorf("%s: %v after %s", env, cmd.ProcessState, output)
		}
		interrupt(t, inMiniature(t, longJob, env))
	}
}

// The system's loader reports each library that it looks for.
func TestOnlyALongJobLoadsOpenCL(t *testing.T) {
	output, err := inMiniature(t, shortJob, "LD_DEBUG=libs").CombinedOutput()
	if err != nil || strings.Contains(string(output), "libOpenCL") || !strings.Contains(string(output), `"CPU (`) {
		t.Errorf("a short job: %v after %s", err, output)
	}
	if strings.Contains(interrupt(t, inMiniature(t, longJob+" --device cpu", "LD_DEBUG=libs")), "libOpenCL") {
		t.Error("a job on the CPU looked for it")
	}
	if !strings.Contains(interrupt(t, inMiniature(t, longJob, "LD_DEBUG=libs")), "libOpenCL") {
		t.Error("a long job did not look for it")
	}
}

// Drivers bring compilers that install signal handlers of their own.
func TestCtrlCOnADeviceKeepsTheCheckpoint(t *testing.T) {
	opencltest.Device(t)
	interrupt(t, inMiniature(t, longJob+" --device opencl --set layers.model=thin"))
}
