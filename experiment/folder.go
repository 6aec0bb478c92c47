package experiment

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/thzlab/thzlab/compare"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/script"
)

// folder is the experiment on disk, which every kind of call reads or adds to.
type folder struct {
	dir     string
	header  logbook.Header
	journal logbook.Journal
	state   logbook.BenchState // as the calls so far have left it
}

// path resolves the name of an object or a model. Files count from the script's folder, also those in a sum such as "a.png+digit:3".
func (f *folder) path(name string) string {
	whole := f.filePath(name)
	if _, err := os.Stat(whole); err == nil {
		return whole
	}
	parts := strings.Split(name, "+")
	for i, part := range parts {
		parts[i] = f.filePath(part)
	}
	return strings.Join(parts, "+")
}

// filePath leaves built-in names, which have no extension, as they are.
func (f *folder) filePath(name string) string {
	if filepath.Ext(name) == "" || filepath.IsAbs(name) {
		return name
	}
	full := filepath.Join(f.header.Base, name)
	if short, err := filepath.Rel(safefile.Absolute("."), full); err == nil && filepath.IsLocal(short) {
		return short
	}
	return full
}

// checkPaths catches a path such as "objects\three.png", whose \t has become a tab.
func checkPaths(names ...string) error {
	for _, name := range names {
		if strings.ContainsFunc(name, unicode.IsControl) {
			return fmt.Errorf("%.200q holds a control character; %s", name, script.BackslashHint)
		}
	}
	return nil
}

// chosenScans gives the number of the scan that counts for each reference or, for nil, those of all scans so far.
func (f *folder) chosenScans(refs scanRefs) (numbers []int, err error) {
	complete := f.journal.CurrentScans()
	if refs == nil {
		numbers = complete
	}
	for _, ref := range refs {
		number := f.journal.Current(int(ref))
		if !slices.Contains(complete, number) {
			return nil, fmt.Errorf("there is no complete scan %d; the run has %v", ref, complete)
		}
		numbers = append(numbers, number)
	}
	if len(numbers) == 0 {
		return nil, errors.New("there are no scans to look at; scan first")
	}
	return numbers, nil
}

func (f *folder) current(ref scanRef) (int, error) {
	numbers, err := f.chosenScans(scanRefs{ref})
	if err != nil {
		return 0, err
	}
	return numbers[0], nil
}

// workFolder is where the call under way keeps its progress.
func (f *folder) workFolder() string {
	return f.workOf(*f.journal.Pending)
}

func (f *folder) workOf(call logbook.Call) string {
	return filepath.Join(f.dir, fmt.Sprintf("%s-%03d", call.Name, call.ID))
}

func (f *folder) title(text string) string {
	if f.header.Simulated {
		return text + " (simulated bench)"
	}
	return text
}

// reportPath is empty unless the script has made a report.
func (f *folder) reportPath() string {
	if !slices.ContainsFunc(f.journal.Calls, func(c logbook.Call) bool { return c.Name == "report" }) {
		return ""
	}
	return filepath.Join(f.dir, compare.ReportFile)
}
