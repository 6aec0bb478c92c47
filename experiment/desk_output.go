package experiment

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/scan"
)

var (
	plainName  = regexp.MustCompile(`^[\pL\pN][\pL\pN ._-]{0,99}$`)
	deviceName = regexp.MustCompile(`(?i)^(con|prn|aux|nul|(com|lpt)[\d¹²³]) *(\.|$)`)
)

// output is the path of a file that a script names. No name leads out of the run, on any system.
func (d *desk) output(name string) (string, error) {
	if !plainName.MatchString(name) || deviceName.MatchString(name) {
		return "", fmt.Errorf("cannot name a file %.100q; use letters, digits, spaces, dots, - and _, and no folder: it goes into the run's %s",
			name, logbook.ResultsDir)
	}
	return filepath.Join(d.dir, logbook.ResultsDir, name), nil
}

var figureExtensions = []string{".csv", ".png", ".svg"}

// claimFigure returns the path of a figure's files, without their extensions.
func (d *desk) claimFigure(name string) (stem string, err error) {
	stem, err = d.output(name)
	for _, extension := range figureExtensions {
		if err == nil {
			err = d.claimName(name+extension, nil)
		}
	}
	return stem, err
}

// exportedScans is one scan or a list of them. A list of one still gets the file's layout for several scans.
type exportedScans struct {
	one     scanRef
	several []scanRef
}

func (exportedScans) Describe() string { return scanRefs{}.Describe() }

func (e *exportedScans) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &e.one) == nil {
		return nil
	}
	return json.Unmarshal(data, &e.several)
}

func (e exportedScans) MarshalJSON() ([]byte, error) {
	if e.several != nil {
		return json.Marshal(e.several)
	}
	return json.Marshal(e.one)
}

// refs is nil for all scans so far.
func (e *exportedScans) refs() scanRefs {
	switch {
	case e == nil:
		return nil
	case e.several != nil:
		return e.several
	}
	return scanRefs{e.one}
}

type exportArgs struct {
	Scan *exportedScans `json:"scan,omitzero"`
	Name string         `json:"name"`
}

// export replaces an earlier export of the same scans, and only once the new file is whole.
func (d *desk) export(ctx context.Context, a exportArgs) (*nothing, error) {
	path, err := d.output(a.Name)
	if err != nil {
		return nil, err
	}
	numbers, err := d.chosenScans(a.Scan.refs())
	if err != nil {
		return nil, err
	}
	if err := d.claimName(a.Name, numbers); err != nil {
		return nil, err
	}
	work := d.workFolder()
	defer os.RemoveAll(work)
	if err := os.RemoveAll(work); err != nil { // an earlier try's
		return nil, err
	}
	o := runs.ExportOptions{Run: d.dir, Scans: numbers, Out: filepath.Join(work, a.Name)}
	if a.Scan != nil && a.Scan.several == nil {
		o.Run, o.Scans = scan.Numbered(d.dir, numbers[0]), nil
	}
	exported, err := runs.Export(ctx, o)
	if err != nil {
		return nil, err
	}
	for _, note := range exported.Notes {
		d.notify(note)
	}
	return nil, cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.Rename(o.Out, path))
}

// claimName takes a file for some scans, or for a figure if there are none. It fails if that would lose what an earlier call has
// put there: a figure gives way only to a figure, and scans only to a file that has them all. It ignores letter case, as Windows and macOS do.
func (d *desk) claimName(name string, scans []int) error {
	if d.outputs == nil {
		d.outputs = journalledOutputs(d.journal.Calls)
	}
	key := strings.ToLower(name)
	lost := func(number int) bool { return !slices.Contains(scans, d.journal.Current(number)) }
	if earlier, taken := d.outputs[key]; taken && ((earlier == nil) != (scans == nil) || slices.ContainsFunc(earlier, lost)) {
		return fmt.Errorf("%s already holds another scan or a plot; give each its own name", name)
	}
	d.outputs[key] = scans
	return nil
}

// journalledOutputs is desk.outputs as earlier sessions left it.
func journalledOutputs(calls []logbook.Call) map[string][]int {
	outputs := map[string][]int{}
	var scans []int
	for _, call := range calls {
		var a exportArgs // a figure's name decodes too
		switch {
		case call.Scan != 0:
			scans = append(scans, call.Scan)
		case call.Name == "export" && json.Unmarshal(call.Args, &a) == nil:
			held := scans
			if a.Scan != nil {
				held = nil
				for _, ref := range a.Scan.refs() {
					held = append(held, int(ref))
				}
			}
			outputs[strings.ToLower(a.Name)] = held
		case (call.Name == "plot" || call.Name == "focus") && json.Unmarshal(call.Args, &a) == nil:
			for _, extension := range figureExtensions {
				outputs[strings.ToLower(a.Name)+extension] = nil
			}
		}
	}
	return outputs
}
