package experiment

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thzlab/thzlab/internal/logbook"
)

func TestPathsCountFromTheScript(t *testing.T) {
	dir := t.TempDir()
	beside := func(name string) string { return filepath.Join(dir, name) }
	if err := os.WriteFile(beside("c+d.png"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	f := folder{header: logbook.Header{Base: dir}}
	for name, want := range map[string]string{
		"": "", "digit:3+digit:4": "digit:3+digit:4", "a.png": beside("a.png"), "c+d.png": beside("c+d.png"),
		"digit:3+b.png": "digit:3+" + beside("b.png"), "a.png+b.png": beside("a.png") + "+" + beside("b.png"),
	} {
		if got := f.path(name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func TestTheManualNamesEveryFunction(t *testing.T) {
	manual, err := os.ReadFile("../docs/scripting.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range new(session).functions() {
		names, optional := f.Params()
		for i := range names {
			if optional[i] {
				names[i] += "?"
			}
		}
		if signature := "`" + f.Name + "(" + strings.Join(names, ", ") + ")`"; !strings.Contains(string(manual), signature) {
			t.Errorf("docs/scripting.md lacks %s", signature)
		}
	}
}
