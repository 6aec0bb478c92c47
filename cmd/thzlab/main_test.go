package main

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"thzlab": main}) }

func TestScripts(t *testing.T) { testscript.Run(t, scriptParams(t, "testdata")) }

func scriptParams(t *testing.T, dir string) testscript.Params {
	cache := t.TempDir()
	return testscript.Params{
		Dir:  dir,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"within": within},
		Setup: func(env *testscript.Env) error {
			env.Setenv("THZLAB_KERNELS", os.Getenv("THZLAB_KERNELS"))
			env.Setenv("THZLAB_CACHE", cache)
			return nil
		},
	}
}

// within checks a number in the last command's JSON: "within images.0.pcc_simulation 0.9 1".
func within(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 3 {
		ts.Fatalf("usage: within PATH LOW HIGH")
	}
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for key := range strings.SplitSeq(args[0], ".") {
		if index, err := strconv.Atoi(key); err == nil {
			value = value.([]any)[index]
		} else {
			value = value.(map[string]any)[key]
		}
	}
	low, err := strconv.ParseFloat(args[1], 64)
	ts.Check(err)
	high, err := strconv.ParseFloat(args[2], 64)
	ts.Check(err)
	if got, ok := value.(float64); !ok || got < low || got > high {
		ts.Fatalf("%s is %v, want %v to %v", args[0], value, low, high)
	}
}
