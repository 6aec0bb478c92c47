// Package labtest gives tests a lab folder with a script, and an operator who keeps a record.
package labtest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/experiment"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/logbook"
)

// Lab is a lab folder with one script and its run, and a record of what its operator saw.
type Lab struct {
	*testing.T
	Dir, Bench string
	Asked      []instruments.Prompt
	Notes      []string
	StopAt     string // the operator refuses the next prompt that holds this text
	Options    thzlab.LabOptions
}

// ErrWalkedAway is how the operator refuses a prompt.
var ErrWalkedAway = errors.New("the operator walked away")

// New makes a lab whose script, test.star, runs into the folder "run".
func New(t *testing.T, bench, text string) *Lab {
	l := &Lab{T: t, Dir: t.TempDir(), Bench: bench}
	l.Options = thzlab.LabOptions{Dir: l.Dir, Notify: func(text string) { l.Notes = append(l.Notes, text) }}
	l.Options.Operator = instruments.OperatorFunc(func(_ context.Context, p instruments.Prompt) error {
		if l.StopAt != "" && strings.Contains(p.Text, l.StopAt) {
			l.StopAt = ""
			return ErrWalkedAway
		}
		l.Asked = append(l.Asked, p)
		return nil
	})
	l.Write("test.star", text)
	return l
}

func (l *Lab) Path(name string) string { return filepath.Join(l.Dir, name) }

func (l *Lab) Write(name, text string) {
	if err := os.WriteFile(l.Path(name), []byte(text), 0o666); err != nil {
		l.Fatal(err)
	}
}

func (l *Lab) Run(ctx context.Context, settings map[string]string) (*experiment.Result, error) {
	o := l.Options
	o.Bench = l.Bench
	return experiment.Run(ctx, experiment.Request{Script: l.Path("test.star"), Out: l.Path("run"), Settings: settings}, o)
}

func (l *Lab) Resume(redo ...int) (*experiment.Result, error) {
	l.Asked, l.Notes = nil, nil
	return experiment.Resume(l.Context(), experiment.ResumeRequest{Dir: l.Path("run"), Redo: redo}, l.Options)
}

func (l *Lab) Must(result *experiment.Result, err error) *experiment.Result {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
	return result
}

// Noted parses the numbers of the last note that starts with a word.
func (l *Lab) Noted(word string, numbers ...any) {
	l.Helper()
	for _, note := range slices.Backward(l.Notes) {
		if rest, found := strings.CutPrefix(note, word+" "); found {
			if _, err := fmt.Sscan(rest, numbers...); err != nil {
				l.Fatalf("%q: %v", note, err)
			}
			return
		}
	}
	l.Fatalf("no note starts with %q in %q", word, l.Notes)
}

func (l *Lab) CurrentNumbers() (numbers []int) {
	folders, err := logbook.CurrentScans(l.Path("run"))
	if err != nil {
		l.Fatal(err)
	}
	for _, folder := range folders {
		numbers = append(numbers, folder.Header.Number)
	}
	return numbers
}

// Files is the content of everything in the lab, by path.
func (l *Lab) Files() map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(l.Dir, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path) // a folder has none
		files[path] = string(content)
		return nil
	})
	return files
}
