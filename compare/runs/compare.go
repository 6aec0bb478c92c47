// Package runs treats run folders as evidence. It lists them, judges them by package compare, and exchanges them with other programs.
package runs

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/thzlab/thzlab/compare"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/version"
)

// Options says which scans Compare, Diagnose and Report look at. Only Runs is required.
type Options struct {
	Runs        []string // scan folders, experiment folders, and plain folders that hold those
	Model       string   // takes the place of the scans' own
	Calibration string   // a calibration file that takes the place of the scans' own
	// Layers is design.Thin for scans that were simulated elsewhere with thin layers. The default is each scan's Parts.Layers.
	Layers design.LayerModel
	// SeparateScales is for scans that were each normalized, so that their powers cannot be compared.
	SeparateScales bool
	Tolerance      design.Vaccination // a zero range is the model's
	Out            string             // the folder for figures and the report; the first run by default
	AsBuilt        string             // a new model file, in which Diagnose and Report save the stack as it stands
	Device         design.Device      // where to simulate; by default a GPU, if there is one and the job is long enough
	// Rehearsal gives a quick and rough verdict, from the smallest envelope. It draws no figures, and adds nothing to the cache.
	Rehearsal bool
}

func (o Options) folder() string { return cmp.Or(o.Out, o.Runs[0]) }

func (o Options) checkAsBuilt() error {
	if o.AsBuilt == "" {
		return nil
	}
	return safefile.CheckWritable(o.AsBuilt)
}

// forCompare keeps envelopes in THZLAB_CACHE or else the user's cache folder, if there is one.
func (o Options) forCompare(e *evidence) compare.Options {
	dir := os.Getenv("THZLAB_CACHE")
	if user, err := os.UserCacheDir(); dir == "" && err == nil {
		dir = filepath.Join(user, "thzlab")
	}
	if dir != "" {
		dir = filepath.Join(dir, "envelopes")
	}
	options := compare.Options{Layers: e.layers, Tolerance: o.Tolerance, CacheDir: dir}
	if o.Rehearsal {
		options.Stacks, options.ReadOnlyCache = compare.FewestStacks, true
	}
	return options
}

// Comparison is a verdict with its scores.
type Comparison struct {
	*compare.Result
	Model     string   `json:"model"`
	Simulated bool     `json:"simulated"`
	Notes     []string `json:"notes"`
	Device    string   `json:"device"` // that did the simulations
	Figure    string   `json:"figure"` // the PNG, beside which is an SVG

	// Set by Report.
	Report    string             `json:"report,omitempty"`
	Diagnosis *compare.Diagnosis `json:"diagnosis,omitempty"`
}

// Passed reports whether the stack was built correctly.
func (c *Comparison) Passed() bool { return c.Verdict == compare.Pass }

func judgeRuns(ctx context.Context, o Options) (*Comparison, *evidence, error) {
	if err := o.checkAsBuilt(); err != nil {
		return nil, nil, err
	}
	e, err := gatherEvidence(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	c := &Comparison{Model: e.modelName, Simulated: e.simulated, Notes: e.notes, Figure: filepath.Join(o.folder(), compare.FigureName+".png")}
	if c.Result, err = compare.Compare(ctx, e.model, e.scans, o.forCompare(e)); err != nil {
		return nil, nil, err
	}
	c.keepScores()
	return c, e, nil
}

// Compare scores scans against their model, judges them, and draws them. A failed verdict is not an error.
func Compare(ctx context.Context, o Options) (*Comparison, error) {
	ctx, used := design.WithDevice(ctx, o.Device)
	c, e, err := judgeRuns(ctx, o)
	if err != nil {
		return nil, err
	}
	if c.Device = used(); o.Rehearsal {
		return c, nil
	}
	err = c.report(e).SaveImages(o.folder())
	if err != nil && o.Out == "" { // an archived run may be read-only, and still deserves its verdict
		c.Figure, c.Notes, err = "", append(c.Notes, fmt.Sprintf("There is no figure: %v.", err)), nil
	}
	return c, err
}

// Diagnosis says what is wrong with a stack.
type Diagnosis struct {
	*compare.Diagnosis
	Model     string   `json:"model"`
	Simulated bool     `json:"simulated"`
	Notes     []string `json:"notes"`
	Device    string   `json:"device"` // that did the simulations
}

// Diagnose fits the stack's errors to scans. It writes nothing but AsBuilt.
func Diagnose(ctx context.Context, o Options) (*Diagnosis, error) {
	if err := o.checkAsBuilt(); err != nil {
		return nil, err
	}
	e, err := gatherEvidence(ctx, o)
	if err != nil {
		return nil, err
	}
	ctx, used := design.WithDevice(ctx, o.Device)
	d, err := compare.Diagnose(ctx, e.model, e.scans, o.forCompare(e))
	if err != nil {
		return nil, err
	}
	if o.AsBuilt != "" {
		if err := d.SaveAsBuilt(ctx, o.AsBuilt); err != nil {
			return nil, err
		}
	}
	return &Diagnosis{d, e.modelName, e.simulated, e.notes, used()}, nil
}

// Report is Compare and Diagnose, written up as one HTML page with its figures beside it.
func Report(ctx context.Context, o Options) (*Comparison, error) {
	ctx, used := design.WithDevice(ctx, o.Device)
	c, e, err := judgeRuns(ctx, o)
	if err != nil {
		return nil, err
	}
	c.Diagnosis, err = c.Diagnose(ctx, e.model, e.scans, o.forCompare(e))
	if err == nil && o.AsBuilt != "" {
		if err := c.Diagnosis.SaveAsBuilt(ctx, o.AsBuilt); err != nil {
			c.Notes = append(c.Notes, fmt.Sprintf("On mending the stack: %v.", err))
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	report := c.report(e)
	if err != nil {
		report.WhyNoDiagnosis, c.Notes = err.Error(), append(c.Notes, fmt.Sprintf("There is no diagnosis: %v.", err))
	}
	if c.Report, c.Device = filepath.Join(o.folder(), compare.ReportFile), used(); o.Rehearsal {
		return c, nil
	}
	return c, report.Save(o.folder())
}

func (c *Comparison) report(e *evidence) compare.Report {
	id := e.identity
	return compare.Report{
		Run: firstFew(id.runs), Sample: firstFew(id.samples), Note: firstFew(id.notes), Date: id.date(),
		Model: c.Model, Design: e.model.Design, Simulated: c.Simulated, Result: c.Result, Diagnosis: c.Diagnosis,
		Calibrations: e.calibrations, Notes: c.Notes, Provenance: e.provenance,
		Footer: fmt.Sprintf("Model %s: design %s, layers %s. Report made by %s.", c.Model, e.model.Design.Name, layersHash(e.model), version.Program()),
	}
}
