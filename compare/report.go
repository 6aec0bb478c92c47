package compare

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/figure"
	"github.com/thzlab/thzlab/internal/figure/detector"
	"github.com/thzlab/thzlab/internal/safefile"
)

// The names, within a folder, of the page and of the figure of the images.
const (
	ReportFile = "report.html"
	FigureName = "comparison"
)

const cardsPerRow = 3 // in a figure's file

//go:embed report.html
var reportTemplate string

// Report is all that goes on the page. Design and Result are required.
type Report struct {
	Run, Sample, Note, Date string
	Model                   string
	Design                  design.Design
	Simulated               bool // any of the scans is from the twin
	Result                  *Result
	Diagnosis               *Diagnosis // may be nil
	WhyNoDiagnosis          string
	Calibrations            []*calibrate.Calibration
	Notes                   []string
	Provenance              [][]string // a row of text for each scan, headings first
	Footer                  string
}

// page is what the template reads.
type page struct {
	Report
	findings
	Accuracy string
	Cards    map[string][]figure.Figure
	// Provenance, divided into the headings and values that all scans share, and a table of the rest.
	Shared, Differing [][]string
}

// SaveImages writes the figure of the images, or of a classifier's signals, into a folder as SVG and PNG.
func (r Report) SaveImages(dir string) error {
	if r.Result.Decisions != nil {
		return r.saveCards(dir, FigureName, r.Model, r.Result.decisionCards(figure.Square(r.Design.Input.SideMM())))
	}
	return saveFigure(dir, FigureName, r.Result.comparisonFigure(r.title(r.Model)))
}

// Save writes the self-contained page into a folder, and each of its figures as SVG and PNG.
func (r Report) Save(dir string) error {
	if err := r.SaveImages(dir); err != nil {
		return err
	}
	p := page{Report: r, findings: r.findings(), Accuracy: r.Result.accuracy(), Cards: r.cards()}
	p.Shared, p.Differing = liftShared(r.Provenance)
	for name, title := range map[string]string{"stack": "The stack", "residuals": "Measured less simulated", "envelope": "The verdict",
		"diagnosis": "The fit, on each scan's own raster", "detector": "The detector"} {
		if err := r.saveCards(dir, name, title, p.Cards[name]); err != nil {
			return err
		}
	}
	html, err := template.New("report").Funcs(template.FuncMap{
		"svg": func(f figure.Figure) (template.HTML, error) {
			svg, err := figure.SVG(f)
			return template.HTML(svg), err // figure.SVG escapes its text
		},
		"sentence": func(text string) string { return strings.ToUpper(text[:1]) + text[1:] + "." },
		// A command stands between backquotes, so every second part is one.
		"splitCommands": func(text string) []string { return strings.Split(text, "`") },
		"isOdd":         func(i int) bool { return i%2 == 1 },
		"isFault":       func(cell string) bool { return strings.HasSuffix(cell, faultMark) },
	}).Parse(reportTemplate)
	if err != nil {
		return fmt.Errorf("the report's template: %w", err)
	}
	return safefile.Replace(filepath.Join(dir, ReportFile), func(w io.Writer) error { return html.Execute(w, p) })
}

func (r Report) cards() map[string][]figure.Figure {
	cards := map[string][]figure.Figure{"stack": r.stackCards()}
	if r.Result.Decisions == nil {
		cards["images"], cards["residuals"] = r.Result.imageCards(), r.Result.residualCards()
		cards["envelope"] = []figure.Figure{r.Result.envelopeCard()}
	} else {
		cards["decisions"] = r.Result.decisionCards(figure.Square(r.Design.Input.SideMM()))
	}
	if r.Diagnosis != nil {
		cards["errors"], cards["fits"] = r.Diagnosis.errorCards(), r.Diagnosis.fitCards()
		cards["diagnosis"] = slices.Concat(cards["fits"], cards["errors"])
	}
	for _, c := range r.Calibrations {
		cards["detector"] = append(cards["detector"], detector.Charts(c)...)
	}
	return cards
}

// title marks the title of a figure if its data is simulated.
func (r Report) title(text string) string {
	if r.Simulated {
		return text + " (simulated bench)"
	}
	return text
}

func (r Report) saveCards(dir, name, title string, cards []figure.Figure) error {
	if len(cards) == 0 {
		return nil
	}
	return saveFigure(dir, name, figure.Wrap(r.title(title), cardsPerRow, cards))
}

func saveFigure(dir, name string, f figure.Figure) error {
	if err := figure.Save(filepath.Join(dir, name), f); err != nil {
		return fmt.Errorf("%w; close any program that shows it, or write to another folder", err)
	}
	return nil
}

// liftShared takes out of a table the columns that are the same in every row, and drops those of them that are empty.
func liftShared(table [][]string) (shared, rest [][]string) {
	if len(table) < 2 {
		return nil, nil
	}
	rest = make([][]string, len(table))
	for column, heading := range table[0] {
		first := table[1][column]
		if slices.ContainsFunc(table[1:], func(row []string) bool { return row[column] != first }) {
			for i, row := range table {
				rest[i] = append(rest[i], row[column])
			}
		} else if first != "" {
			shared = append(shared, []string{heading, first})
		}
	}
	if rest[0] == nil {
		return shared, nil
	}
	return shared, rest
}
