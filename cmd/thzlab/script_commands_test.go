package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/thzlab/thzlab/internal/miniature"
)

// scriptCommands are what the scripts in testdata have besides testscript's own.
var scriptCommands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	"within":    within,
	"still-has": stillHas,
	"miniature": func(ts *testscript.TestScript, _ bool, _ []string) { ts.Check(miniature.Write(ts.MkAbs("."))) },
	"copy-testdata": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(os.CopyFS(ts.MkAbs("."), os.DirFS(filepath.Join("testdata", args[0]))))
	},
}

// leaves gives each plain value in a file of JSON by its path, such as images.0.pcc_simulation.
func leaves(ts *testscript.TestScript, file string) map[string]any {
	found := map[string]any{}
	var add func(path string, value any)
	add = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, child := range value {
				add(path+"."+key, child)
			}
		case []any:
			for i, child := range value {
				add(fmt.Sprint(path, ".", i), child)
			}
		default:
			found[strings.TrimPrefix(path, ".")] = value
		}
	}
	var all any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(file)), &all))
	add("", all)
	return found
}

// within checks a number in the last command's JSON: "within images.0.pcc_simulation 0.9 1".
func within(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 3 {
		ts.Fatalf("usage: within PATH LOW HIGH")
	}
	low, err := strconv.ParseFloat(args[1], 64)
	ts.Check(err)
	high, err := strconv.ParseFloat(args[2], 64)
	ts.Check(err)
	value := leaves(ts, "stdout")[args[0]]
	if got, ok := value.(float64); !ok || got < low || got > high {
		ts.Fatalf("%s is %v, want %v to %v", args[0], value, low, high)
	}
}

// stillHas checks that the last command's JSON has every path of a file's, and its numbers to 1%, but for the numbers that are named.
func stillHas(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) == 0 {
		ts.Fatalf("usage: still-has FILE [PATH...]")
	}
	now := leaves(ts, "stdout")
	for path, former := range leaves(ts, args[0]) {
		value, found := now[path]
		want, isNumber := former.(float64)
		if got, _ := value.(float64); !found || isNumber && !slices.Contains(args[1:], path) && math.Abs(got-want) > 0.01*math.Abs(want) {
			ts.Fatalf("%s is %v, and was %v", path, value, former)
		}
	}
}
