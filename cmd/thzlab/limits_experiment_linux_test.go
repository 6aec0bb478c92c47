package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestExperimentLimits(t *testing.T) {
	const rehearse = "run a.star --bench sim --dry-run"
	script := func(name, text, want string) limitCase {
		return limitCase{name: name, files: map[string]string{"a.star": text}, command: rehearse, want: want}
	}
	config := func(name, text, want string) limitCase {
		return limitCase{name: name, files: map[string]string{"b.toml": text}, command: "doctor --bench b.toml", want: want}
	}
	keys := func(n int) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, "k%x=1\n", i)
		}
		return text.String()
	}
	requireRefusals(t, []limitCase{
		{name: "script file", zeros: map[string]int64{"a.star": 900 << 20}, command: rehearse, want: "the limit is 1 MB"},
		script("nesting", "x = "+strings.Repeat("[", 400_000), "a.star:1: .*excessive nesting"),
		script("steps", "n = 1\nwhile n: n += 1", "a.star:2: .*30 million steps"),
		{name: "memory by many steps", files: map[string]string{"a.star": "l = [0]\nwhile l: l.append('a' * 1000000)"}, command: rehearse,
			want: "a.star:2: .*512 MB", capMB: 1500, capCPUSeconds: 20},
		script("calls", "n = 1\nwhile n: now()", "a.star:2: .*50000 calls"),
		script("costly calls", "n = 1\ncalibrate()\ns = scan('digit:1', width_mm = 3)\nwhile n: measure(s)", "a.star:4: .*500 calls of measure"),
		script("arguments", "plot('a', range(200000), range(200000))", "a.star:1: .*the limit is 1 MB"),
		script("wait", "wait(1e9)", "a.star:1: .*604800"),
		script("not a number", "wait(float('nan'))", "a.star:1: .*a finite number"),
		script("pixels", "simulate('digit:1', step_mm = 0.01)", "a.star:1: .*262144"),
		script("curves", "plot('a', [1], [[1]] * 15)", "a.star:1: .*the limit is 14"),
		script("z", "scan('digit:1', z_mm = 1e300)", "a.star:1: .*1000"),
		script("samples", "read(1000000000)", "a.star:1: .*10000"),
		script("note", "note('a' * 10001)", "a.star:1: .*10000"),
		{name: "experiment header", zeros: map[string]int64{"run/experiment.json": 900 << 20}, command: "resume run", want: "the limit is 1 MB"},
		config("config file", keys(90_000), "the limit is 64 KB"),
		config("many unknown keys", keys(4000), `b.toml:1: unknown key "k0"`),
		config("longest key of a config", strings.Repeat("a.", 30_000)+"a = 1", "b.toml:1: unknown key"),
	})
	if underRaceDetector() {
		return // which cannot run within the cap on the interpreter's process, so that is left off
	}
	requireRefusals(t, []limitCase{
		script("memory by one product", "x = [0] * 1000000000", "a.star: .*out of memory"),
		script("memory by one range", "x = list(range(10000000000))", "a.star: .*out of memory"),
		script("memory by one replacement", "s = 'x' * 1000000\nt = s.replace('x', s)", "a.star: .*out of memory"),
		script("memory by doubling", "s = 'x'\nfor i in range(60):\n  s = s + s", "a.star: .*out of memory"),
	})
}
