package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/thzlab/thzlab/internal/study"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"thzlab": main}) }

func TestScripts(t *testing.T) { testscript.Run(t, scriptParams(t, "testdata")) }

func scriptParams(t *testing.T, dir string) testscript.Params {
	cache := t.TempDir()
	return testscript.Params{
		Dir:  dir,
		Cmds: scriptCommands,
		Condition: func(name string) (bool, error) {
			if name != "study" {
				return false, fmt.Errorf("there is no condition %q", name)
			}
			return study.Full(), nil
		},
		Setup: func(env *testscript.Env) error {
			env.Setenv("THZLAB_KERNELS", os.Getenv("THZLAB_KERNELS"))
			env.Setenv("THZLAB_CACHE", cache)
			return nil
		},
	}
}

func TestTheFirstReleasesCommandLinesExist(t *testing.T) {
	text, err := os.ReadFile("testdata/first-release/flags.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		name, flags, _ := strings.Cut(line, ":")
		cmd, rest, err := rootCommand().Find(strings.Fields(name))
		if err != nil || len(rest) > 0 {
			t.Fatalf("thzlab %s is gone", name)
		}
		for flag := range strings.FieldsSeq(flags) {
			if cmd.Flag(strings.TrimPrefix(flag, "--")) == nil {
				t.Errorf("thzlab %s has lost %s", name, flag)
			}
		}
	}
}
