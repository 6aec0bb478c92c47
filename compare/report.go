package compare

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"path/filepath"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/internal/figure"
	"github.com/thzlab/thzlab/internal/safefile"
)

// The names, within a folder, of the page and of the figure of the images.
const (
	ReportFile = "report.html"
	FigureName = "comparison"
)

//go:embed report.html
var reportTemplate string

// Report is all that goes on the page.
type Report struct {
	Model        string
	Simulated    bool // any of the scans is from the twin
	Result       *Result
	Diagnosis    *Diagnosis // may be nil
	Calibrations []*calibrate.Calibration
	Notes        []string
	Provenance   [][]string // rows of text, headings first
	Footer       string
}

// Title marks the title of a figure if its data is simulated.
func Title(title string, simulated bool) string {
	if simulated {
		return title + " (simulated bench)"
	}
	return title
}

// Save writes the self-contained page into a folder, and each of its figures as SVG and PNG.
func (r Report) Save(dir string) error {
	figures := map[string]figure.Figure{FigureName: r.Result.ImagesFigure(Title(r.Model, r.Simulated))}
	if r.Result.Decisions == nil {
		figures["residuals"] = r.Result.residualsFigure(Title("Measured less simulated", r.Simulated))
		figures["envelope"] = r.Result.envelopeFigure(Title("PCC of each image", r.Simulated))
	}
	if r.Diagnosis != nil {
		figures["diagnosis"] = r.Diagnosis.figure(Title("The fit, on each scan's own raster", r.Simulated))
	}
	var calibrations figure.Column
	for _, c := range r.Calibrations {
		calibrations = append(calibrations, c.Figure())
	}
	if calibrations != nil {
		figures["detector"] = calibrations
	}
	for name, f := range figures {
		if err := figure.Save(filepath.Join(dir, name), f); err != nil {
			return fmt.Errorf("%w; close any program that shows it, or name another folder with --out", err)
		}
	}
	page, err := template.New("report").Funcs(template.FuncMap{"figure": func(name string) (template.HTML, error) {
		svg, err := figure.SVG(figures[name])
		return template.HTML(svg), err // figure.SVG escapes its text
	}}).Parse(reportTemplate)
	if err != nil {
		return fmt.Errorf("the report's template: %w", err)
	}
	return safefile.Replace(filepath.Join(dir, ReportFile), func(w io.Writer) error { return page.Execute(w, r) })
}
