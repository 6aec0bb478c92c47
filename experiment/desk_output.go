package experiment

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/internal/figure"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/safefile"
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

type plotArgs struct {
	Name   string    `json:"name"`
	X      []float64 `json:"x"`
	Y      []float64 `json:"y"`
	XLabel string    `json:"x_label,omitzero"`
	YLabel string    `json:"y_label,omitzero"`
}

var plotExtensions = []string{".csv", ".png", ".svg"}

// plot writes a curve as PNG, SVG and CSV.
func (d *desk) plot(_ context.Context, a plotArgs) (*nothing, error) {
	stem, err := d.output(a.Name)
	if err != nil {
		return nil, err
	}
	if len(a.X) != len(a.Y) || len(a.X) == 0 {
		return nil, fmt.Errorf("plot: x has %d values and y %d; give as many of each, and at least one", len(a.X), len(a.Y))
	}
	for _, extension := range plotExtensions {
		if err := d.claimName(a.Name+extension, 0); err != nil {
			return nil, err
		}
	}
	rows := [][]string{{cellText(cmp.Or(a.XLabel, "x")), cellText(cmp.Or(a.YLabel, "y")), "simulated"}}
	for i, x := range a.X {
		rows = append(rows, []string{strconv.FormatFloat(x, 'g', -1, 64), strconv.FormatFloat(a.Y[i], 'g', -1, 64), strconv.FormatBool(d.header.Simulated)})
	}
	chart := figure.Chart{Title: d.title(a.Name), XLabel: a.XLabel, YLabel: a.YLabel, Series: []figure.Series{{X: a.X, Y: a.Y}}}
	if len(a.Y) == 1 {
		chart.Series[0].Style = figure.Points
	}
	if err := figure.Save(stem, chart); err != nil {
		return nil, err
	}
	return nil, safefile.Replace(stem+".csv", func(w io.Writer) error { return csv.NewWriter(w).WriteAll(rows) })
}

// cellText keeps a spreadsheet from taking a label for a formula.
func cellText(text string) string {
	if strings.IndexAny(text, "=+-@\t\r") == 0 {
		return "'" + text
	}
	return text
}

type exportArgs struct {
	Scan scanRef `json:"scan"`
	Name string  `json:"name"`
}

// export replaces an earlier export of the same scan, and only once the new file is whole.
func (d *desk) export(ctx context.Context, a exportArgs) (*nothing, error) {
	path, err := d.output(a.Name)
	if err != nil {
		return nil, err
	}
	number, err := d.current(a.Scan)
	if err != nil {
		return nil, err
	}
	if err := d.claimName(a.Name, number); err != nil {
		return nil, err
	}
	work := d.workFolder()
	draft := filepath.Join(work, a.Name)
	defer os.RemoveAll(work)
	if err := os.RemoveAll(work); err != nil { // an earlier try's
		return nil, err
	}
	if _, err := runs.ExportContext(ctx, runs.ExportOptions{Run: scan.Numbered(d.dir, number), Out: draft}); err != nil {
		return nil, err
	}
	return nil, cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.Rename(draft, path))
}

// claimName fails if a file is to hold one scan, or a plot if that is 0, and an earlier call has filled it with something else.
// It ignores letter case, as Windows and macOS do.
func (d *desk) claimName(name string, scanNumber int) error {
	if d.outputs == nil {
		d.outputs = journalledOutputs(d.journal.Calls)
	}
	key := strings.ToLower(name)
	if earlier, taken := d.outputs[key]; taken && d.journal.Current(earlier) != scanNumber {
		return fmt.Errorf("%s already holds another scan or a plot; give each its own name", name)
	}
	d.outputs[key] = scanNumber
	return nil
}

// journalledOutputs is experiment.outputs as earlier sessions left it.
func journalledOutputs(calls []logbook.Call) map[string]int {
	outputs := map[string]int{}
	for _, call := range calls {
		var a exportArgs // a plot's name decodes too
		switch {
		case call.Name == "export" && json.Unmarshal(call.Args, &a) == nil:
			outputs[strings.ToLower(a.Name)] = int(a.Scan)
		case call.Name == "plot" && json.Unmarshal(call.Args, &a) == nil:
			for _, extension := range plotExtensions {
				outputs[strings.ToLower(a.Name)+extension] = 0
			}
		}
	}
	return outputs
}
