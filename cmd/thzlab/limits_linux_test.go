package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// The caps that a refusal must come within. CPU time, unlike wall time, does not grow on a busy machine.
const (
	usualCapMB         = 512
	usualCapCPUSeconds = 5
	raceCapFactor      = 16 // the race detector's own cost, in both
)

// limitCase is an input past one of the limits in docs/limits.md. It is tried in an empty folder.
type limitCase struct {
	name string

	files   map[string]string              // the content of each, by name
	zeros   map[string]int64               // the size of each; they take no disk space
	prepare func(t *testing.T, dir string) // makes any other input
	before  []string                       // commands that must succeed first, under the same caps

	command string // the arguments, separated by spaces
	want    string // a regular expression for the refusal, which should name the limit

	capMB, capCPUSeconds int // where reaching the limit needs more than the usual caps
}

// requireRefusals runs each case through the real command. It must exit with 2 and end with one line of error, within the caps.
func requireRefusals(t *testing.T, cases []limitCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			c.writeInputs(t, dir)
			for _, command := range c.before {
				if state, stderr := c.runCapped(t, dir, command); !state.Success() {
					t.Fatalf("thzlab %s: %v\n%.2000s", command, state, stderr)
				}
			}
			state, stderr := c.runCapped(t, dir, c.command)
			// Progress may come first. A crash has the same exit status, but no such last line.
			refusal := regexp.MustCompile(`(?m)(^|\r)thzlab: .{1,500}\n\z`).FindString(stderr)
			if state.ExitCode() != 2 || refusal == "" || !regexp.MustCompile(c.want).MatchString(refusal) {
				t.Fatalf("thzlab %.200s: %v, want one line that matches %q; it wrote:\n%.2000s", c.command, state, c.want, stderr)
			}
			t.Logf("after %.2f s of CPU time: %s", (state.UserTime() + state.SystemTime()).Seconds(), strings.TrimSpace(refusal))
		})
	}
}

func (c limitCase) writeInputs(t *testing.T, dir string) {
	write := func(name, content string, size int64) {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666), os.Truncate(path, size)); err != nil {
			t.Fatal(err)
		}
	}
	for name, content := range c.files {
		write(name, content, int64(len(content)))
	}
	for name, size := range c.zeros {
		write(name, "", size)
	}
	if c.prepare != nil {
		c.prepare(t, dir)
	}
}

func underRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// runCapped has the kernel enforce the caps: past them an allocation fails, or the process is killed.
func (c limitCase) runCapped(t *testing.T, dir, command string) (state *os.ProcessState, stderr string) {
	megabytes, seconds := cmp.Or(c.capMB, usualCapMB), cmp.Or(c.capCPUSeconds, usualCapCPUSeconds)
	if underRaceDetector() {
		megabytes, seconds = megabytes*raceCapFactor, seconds*raceCapFactor
	}
	ctx, cancel := context.WithTimeout(t.Context(), hangs)
	defer cancel()
	shell := fmt.Sprintf(`ulimit -d %d && ulimit -t %d && exec thzlab "$@"`, megabytes<<10, seconds)
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", shell, "sh"}, strings.Fields(command)...)...)
	var output bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &output
	// Each thread's stack counts as data, so the number of cores must not matter.
	cmd.Env = append(os.Environ(), "GOMAXPROCS=2", "INFLUX_HOST=", "THZLAB_CACHE="+t.TempDir())
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return cmd.ProcessState, output.String()
}
