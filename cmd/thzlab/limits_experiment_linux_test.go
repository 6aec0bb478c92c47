package main

import "testing"

func TestExperimentLimits(t *testing.T) {
	script := func(name, text, want string) limitCase {
		return limitCase{name: name, files: map[string]string{"a.star": text}, command: "run a.star --bench sim --dry-run", want: want}
	}
	requireRefusals(t, []limitCase{
		{name: "file size", zeros: map[string]int64{"a.star": 2 << 30}, command: "run a.star --bench sim --dry-run", want: "the limit is 1024 MB"},
		script("steps", "for i in range(1000000000): pass", "a.star:1: .*30 million steps"),
		script("wait", "wait(1e9)", "a.star:1: "),
	})
}
