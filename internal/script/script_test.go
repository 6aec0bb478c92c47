package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/thzlab/thzlab/internal/logbook"
)

var errCut = errors.New("power cut")

// toy is a bench with one function, whose result depends on how often it has really been called.
type toy struct {
	path    string
	made    []float64 // the calls that ran to their end
	printed []string
	cutAt   int // fails the call that would be the nth of those, once

	maxComputing time.Duration
}

func init() { Interpret(new(toy).functions) }

func newToy(t testing.TB) *toy { return &toy{path: filepath.Join(t.TempDir(), "journal.log")} }

func (b *toy) functions() []Function {
	type args struct {
		X     float64  `json:"x"`
		Names []string `json:"names,omitzero"`
	}
	type value struct {
		Sum  float64 `json:"sum"`
		List []int   `json:"list"`
	}
	probe := func(_ context.Context, a args) (value, error) {
		if b.cutAt == len(b.made)+1 {
			b.cutAt = 0
			return value{}, errCut
		}
		b.made = append(b.made, a.X)
		return value{a.X + float64(len(b.made))/8, []int{1, 2}}, nil
	}
	return []Function{Func("probe", probe), Func("fit", probe, Desk, Costly)}
}

func (b *toy) run(ctx context.Context, text string, settings map[string]string) error {
	program, err := Compile("test.star", []byte(text), b.functions(), settings)
	if err != nil {
		return err
	}
	program.maxComputing = cmp.Or(b.maxComputing, maxComputing)
	j := &logbook.Journal{Scratch: true}
	if err := j.Open(filepath.Dir(b.path)); err != nil {
		return err
	}
	defer j.Close()
	return program.Run(ctx, Host{j, func(context.Context, Function) error { return nil }, func(text string) { b.printed = append(b.printed, text) }})
}

func TestErrorsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"x = 1\nif x\n  pass":                         "test.star:3: syntax error: got newline, want ':'",
		"probe(1)\nprob(2)":                           "test.star:2: undefined: prob",
		"def f():\n  return 1 // 0\n\nf()":            "test.star:2: floored division by zero",
		"probe(1)\n#\x00\nprobe(2)":                   "test.star:2: there is a NUL byte",
		"# nothing\n":                                 "test.star has no statements",
		"\nprobe()":                                   "test.star:2: probe: x is missing; it takes x, names",
		"probe(1, y = 2)":                             "test.star:1: probe: there is no argument y",
		"probe(1, x = 2)":                             "x is given twice",
		"probe(1, [], 3)":                             "3 arguments are too many",
		"probe('1')":                                  `x must be a finite number, not "1"`,
		"probe(float('nan'))":                         "x must be a finite number, not nan",
		"probe(1, 'a')":                               "names must be a list, each item text",
		"l = []\nl.append(l)\nprobe(1, l)":            "test.star:3: probe: names must be",
		"probe(1, ['a' * 2000000])":                   "the limit is",
		"probe(1).summ":                               "did you mean .sum?",
		"\nload('other.star', 'x')":                   "test.star:2: a script cannot load other files",
		"open('file')":                                "undefined: open",
		"def f():\n  f()\nf()":                        "called recursively",
		"\n\nfail('too dim')":                         "test.star:3: fail: too dim",
		"n = 'a'\nparam(n, 1)":                        "test.star:2: param needs its name first",
		"probe(1)\nwhile True:\n  probe(2)":           "test.star:2: this loop never ends",
		"n = 0\nwhile n >= 0: n += 1":                 "test.star:2: the script has used 30 million steps",
		"n = 1\nwhile n:\n  fit(n)":                   "test.star:3: the script has used 500 calls of fit",
		"fail('a\\nb' * 1000000)":                     "test.star:1: fail: a ba b",
		"1 * None":                                    "test.star:1: unknown binary op: int * NoneType",
		"probe(1, ['a', None])":                       "names holds None",
		`probe(1, ["C:\data"])`:                       `invalid escape sequence \d; write a path with /`,
		"#" + strings.Repeat(" ", MaxBytes) + "\nx=1": "give a Starlark file",
	} {
		if err := newToy(t).run(t.Context(), text, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.60q: got %v, want one line with %q", text, err, want)
		}
	}
}

// endlessHash is one operation that takes 2^60 steps.
const endlessHash = "a = (1,)\nfor i in range(60):\n  a = (a, a)\nd = {a: 1}"

func TestRunningOutOfTimeGivesOneLine(t *testing.T) {
	for text, want := range map[string]string{
		"l = list(range(10000))\nwhile l: l = sorted(l)": "test.star:2: the script has used 200ms of computing",
		endlessHash: "test.star: the script has used 200ms of computing",
	} {
		b := newToy(t)
		b.maxComputing = 200 * time.Millisecond
		if err := b.run(t.Context(), text, nil); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestRunningOutOfMemoryGivesOneLine(t *testing.T) {
	if testing.Short() || runtime.GOOS == "darwin" {
		t.Skip("takes 16 GB where the system does not limit the interpreter's memory")
	}
	for _, text := range []string{
		"s = 'x'\nfor i in range(60):\n  s = s + s",
		"s = 'x' * 1000000\nt = s.replace('x', s)",
		"l = [0] * 1000000000",
		"l = list(range(10000000000))",
	} {
		if err := newToy(t).run(t.Context(), text, nil); err == nil || !regexp.MustCompile(`^test.star.{0,50} of memory.{0,80}$`).MatchString(err.Error()) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestGarbageDoesNotCountAsMemory(t *testing.T) {
	if err := newToy(t).run(t.Context(), "for i in range(100):\n  s = 'x' * 20000000", nil); err != nil {
		t.Error(err)
	}
}

func TestCancellingEndsAnyOperation(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	start := time.Now()
	if err := newToy(t).run(ctx, endlessHash, nil); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) > 2*time.Second {
		t.Errorf("got %v after %s, want the context's error at once", err, time.Since(start))
	}
}

func TestSettingsTakeTheTypeOfTheirDefault(t *testing.T) {
	for _, c := range []struct{ usual, setting, want string }{
		{"1", "3", "3"}, {"1", " 0.5", "0.5"}, {"1.0", "3", "3.0"}, {"True", "false", "False"}, {"'a'", "b,c", `"b,c"`}, {"None", "7", `"7"`},
		{"[1.0]", "380, 400.5", "[380.0, 400.5]"}, {"['a']", `["digit:1", 'digit:2']`, `["digit:1", "digit:2"]`}, {"(1, 2)", "", "[]"},
		{"1", "0,5", `the setting of p: "0,5" is not a number`}, {"1.0", "NaN", "is not a number"}, {"True", "maybe", "neither true nor false"},
		{"{}", "a", "a dict cannot be set"}, {"[[1]]", "1", "a list of lists"},
	} {
		b := newToy(t)
		err := b.run(t.Context(), "print(repr(param('p', "+c.usual+")))", map[string]string{"p": c.setting})
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && b.printed[0] != c.want {
			t.Errorf("%s set to %q: got %v %v, want %s", c.usual, c.setting, b.printed, err, c.want)
		}
	}
	b := newToy(t)
	err := b.run(t.Context(), "probe(1)\nparam('speed', 1)", map[string]string{"sped": "2"})
	if err == nil || !strings.Contains(err.Error(), `no parameter "sped" to set; it has [speed]`) || len(b.made) > 0 {
		t.Errorf("a misspelt setting gave %v after %d calls", err, len(b.made))
	}
}

func TestHelpersAndWindowsText(t *testing.T) {
	b := newToy(t)
	err := b.run(t.Context(), "\ufeffif True:\r\n\tprint(round(2.567, 2), round(2.6), sum([1, 2.5]), math.sqrt(9), probe(1).list)\r\n", nil)
	if want := "2.57 3 3.5 3.0 [1, 2]"; err != nil || b.printed[0] != want {
		t.Errorf("got %v %v, want %s", b.printed, err, want)
	}
}

// However often it is cut, a script that branches on its results makes the same calls, each once.
func TestReplayMakesEachCallOnce(t *testing.T) {
	const text = "x = 0\nfor i in range(12):\n  x = probe(x).sum\n  if int(8 * x) % 3 == 0:\n    x = fit(-x).sum\nprint(x)"
	whole := newToy(t)
	if err := whole.run(t.Context(), text, nil); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(r *rapid.T) {
		b := newToy(t)
		for _, cut := range slices.Sorted(slices.Values(rapid.SliceOfN(rapid.IntRange(1, len(whole.made)), 1, 3).Draw(r, "cuts"))) {
			b.cutAt = cut
			if err := b.run(t.Context(), text, nil); !errors.Is(err, errCut) {
				r.Fatalf("got %v, want a cut", err)
			}
		}
		if err := b.run(t.Context(), text, nil); err != nil || !slices.Equal(b.made, whole.made) || !slices.Equal(b.printed, whole.printed) {
			r.Fatalf("got %v %v (%v), want %v %v", b.made, b.printed, err, whole.made, whole.printed)
		}
	})
}

func TestEditsAreAcceptedWhileTheCallsMatch(t *testing.T) {
	for edited, want := range map[string]string{
		"# a comment\nfor x in [1.0, 2]:\n  probe(x = x, names = None)\nprobe(4)": "[1 2 4]",
		"probe(1)\n\nprobe(2.5)\nprobe(3)":                                        "test.star:3: the script now calls probe(x=2.5) where the run has probe(x=2)",
		"probe(1)\nfit(2)":                                                        "test.star:2: the script now calls fit(x=2)",
		"probe(1)\n":                                                              "test.star:1: the script ends here, but the run went on with probe(x=2)",
	} {
		b := newToy(t)
		b.cutAt = 3
		if err := b.run(t.Context(), "probe(1)\nprobe(2)\nprobe(3)", nil); !errors.Is(err, errCut) {
			t.Fatal(err)
		}
		before, _ := os.ReadFile(b.path)
		err := b.run(t.Context(), edited, nil)
		if got := fmt.Sprint(b.made, err); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", edited, got, want)
		}
		if after, _ := os.ReadFile(b.path); err != nil && !slices.Equal(before, after) {
			t.Errorf("%q was refused, but changed the journal", edited)
		}
	}
}

// Whatever its text and settings, a script runs, or fails with an error that names it.
func FuzzScript(f *testing.F) {
	f.Add("x = [param('p', [1.0])] * 2\nprobe(round(sum(x[0]), 1), names = ['a'])", "1, 2.5")
	f.Add("def f(n):\n  n *= 2\n  return fit(n).sum\nprint([f(i) for i in range(param('p', 2))])", "3")
	f.Fuzz(func(t *testing.T, text, setting string) {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		err := newToy(t).run(ctx, text, map[string]string{"p": setting})
		if err != nil && !strings.HasPrefix(err.Error(), "test.star") {
			t.Errorf("the error names no file: %v", err)
		}
	})
}

func FuzzSpell(f *testing.F) {
	f.Add(`{"a":[1,null,{"b":"c"}]}`)
	f.Fuzz(func(t *testing.T, args string) {
		if text := Spell(logbook.Call{Name: "scan", Args: []byte(args)}); !strings.HasPrefix(text, "scan(") {
			t.Errorf("%s is no call", text)
		}
	})
}
