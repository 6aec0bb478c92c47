package thzlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/version"
	"github.com/thzlab/thzlab/scan"
)

// ScanRequest is one image to take. Only Out and Object are required.
type ScanRequest struct {
	Out       string
	Object    string // as design.LoadObject takes it, or instruments.OpenBeam
	Direction string // forward by default
	Model     string // the bench config's by default
	Mode      string // step by default, fly, or fastest, which is fly where the bench can
	OneWay    bool

	// The raster, in design coordinates. A width of 0 is the model's field of view, a height of 0 the width, and a step of 0 is 1 mm.
	// With neither width nor height, only a classifier's detectors are scanned, and there is no centre to choose.
	Centre                    instruments.Point
	WidthMM, HeightMM, StepMM float64
	Patches                   []scan.Grid // take the place of that raster

	// ZMM is the distance from the design's output plane to scan at. Positive is further from the source.
	ZMM float64
	// FrequencyGHz, if not 0, is the frequency to scan at, whatever the model was designed for. The source is moved to it if need be.
	FrequencyGHz float64
	Uncalibrated bool // keep volts, whatever calibrations the lab has

	Label runs.Label

	// Run and Number go into the header of a scan that is part of an experiment.
	Run    string
	Number int
}

// ScanResult is a finished scan.
type ScanResult struct {
	Dir string `json:"run"`
	scan.Status
	EstimatedSeconds float64 `json:"estimated_seconds"`
	// TotalSeconds is the bench time of this call: homing and prompts too, earlier sessions not.
	TotalSeconds float64 `json:"total_seconds"`
	Calibration  string  `json:"calibration"` // its id; empty without one
	// Proportional says that the detector gives power up to a scale factor even without a calibration.
	Proportional       bool     `json:"proportional,omitempty"`
	CalibrationAgeDays *float64 `json:"calibration_age_days,omitempty"`
	Simulated          bool     `json:"simulated"`
}

// Scan checks a request and its whole path, has the object mounted unless it already is, and takes the image.
// If the error is a *scan.Stopped, the folder can be resumed.
func (l *Lab) Scan(ctx context.Context, request ScanRequest) (*ScanResult, error) {
	if err := scan.CheckFree(request.Out); err != nil {
		return nil, err
	}
	label, err := request.Label.Encode()
	if err != nil {
		return nil, err
	}
	parts, mount, err := l.config.partsFor(request)
	if err != nil {
		return nil, err
	}
	if l.thin {
		parts.Layers = design.Thin
	}
	if err := checkClearance(parts.Model, parts.Direction, request.ZMM); err != nil {
		return nil, err
	}
	plan, err := planFor(request, parts.Model)
	if err != nil {
		return nil, err
	}
	if err := l.tune(ctx, request.FrequencyGHz, parts.Model); err != nil {
		return nil, err
	}
	frame, frameSource, err := l.frame(mount.Direction)
	if err != nil {
		return nil, err
	}
	header, err := scan.Prepare(l.bench, scan.Header{
		Run: request.Run, Number: request.Number, Object: mount.Object, Direction: mount.Direction, Model: mount.Model, ZMM: request.ZMM,
		Plan: plan, Frame: frame, FrameSource: frameSource,
		// Once the source has been moved, only the open beam can set a calibration's scale.
		OpenBeam: l.config.ReadsOpenBeam() || !request.Uncalibrated && (l.powerChanged() || l.FrequencyGHz() != l.config.Source.FrequencyGHz),
	})
	if err != nil {
		return nil, err
	}
	var cal *calibrate.Calibration
	if !request.Uncalibrated {
		if cal, err = l.calibrationFor(ctx, header); err != nil {
			return nil, err
		}
	}
	folder, err := l.createScan(request.Out, header, parts, cal, label)
	if err != nil {
		return nil, err
	}
	return l.acquire(ctx, folder)
}

// The errors of a scan that the request could have avoided.
var (
	ErrNoModel   = errors.New("no model is named; set model in the bench config, or name one for the scan")
	ErrFrequency = errors.New("correct source.frequency_ghz in the bench config, or ask for that frequency")
)

// tune goes to a frequency that has been asked for. Otherwise, unless the source has been moved on purpose, it must suit the model.
func (l *Lab) tune(ctx context.Context, askedGHz float64, model *design.Model) error {
	const usableBand = 0.02 // either way, as a fraction of the design's wavelength
	nowGHz := l.FrequencyGHz()
	if askedGHz != 0 && askedGHz != nowGHz {
		return l.SetSource(ctx, askedGHz, nil)
	}
	if askedGHz != 0 || model == nil || nowGHz != l.config.Source.FrequencyGHz {
		return nil
	}
	d := model.Design
	for _, wavelengthMM := range []float64{d.WavelengthMM, d.ReverseWavelengthMM} {
		if math.Abs(wavelengthMM*nowGHz/design.SpeedOfLight-1) <= usableBand {
			return nil
		}
	}
	return fmt.Errorf("the model is for %.4g GHz, but the bench is at %g GHz; %w", design.SpeedOfLight/d.WavelengthMM, nowGHz, ErrFrequency)
}

// Preview returns what a request would mount and the raster that it would scan. It needs no bench.
func (c *BenchConfig) Preview(request ScanRequest) (runs.Parts, scan.Plan, error) {
	parts, _, err := c.partsFor(request)
	if err != nil {
		return parts, scan.Plan{}, err
	}
	plan, err := planFor(request, parts.Model)
	return parts, plan, err
}

// partsFor loads what a request names.
func (c *BenchConfig) partsFor(request ScanRequest) (parts runs.Parts, mount instruments.Mount, err error) {
	parts.Optics = c.Optics
	if parts.Direction, err = design.ParseDirection(cmp.Or(request.Direction, instruments.Forward)); err != nil {
		return parts, mount, err
	}
	mount = instruments.Mount{Object: request.Object, Direction: string(parts.Direction)}
	if request.Object == instruments.OpenBeam || request.Object == instruments.AlignmentTarget {
		if request.Model != "" {
			err = fmt.Errorf("%s is scanned without a stack; leave out the model", request.Object)
		}
		return parts, mount, err
	}
	if mount.Model = cmp.Or(request.Model, c.modelPath()); mount.Model == "" {
		return parts, mount, ErrNoModel
	}
	if parts.Model, err = design.LoadModel(mount.Model); err == nil {
		parts.Object, err = design.LoadObject(request.Object, parts.Model.Design)
	}
	return parts, mount, err
}

func (l *Lab) createScan(dir string, header scan.Header, parts runs.Parts, cal *calibrate.Calibration, label []byte) (*scan.Folder, error) {
	header.Program, header.Simulated, header.Bench = version.Program(), l.simulated, l.config.Name
	header.Lab = safefile.Absolute(l.options.Dir)
	files, err := parts.Files()
	if err == nil && cal != nil {
		files[scan.CalibrationFile], err = cal.Encode()
	}
	if err != nil {
		return nil, err
	}
	files[scan.BenchFile], files[runs.LabelFile] = l.config.Text, label
	l.notify("Object %s: %d points in %s mode, about %s of scanning; origin from %s.", header.Object, header.Plan.Points(), header.Plan.Mode,
		instruments.Seconds(header.EstimateS).Round(time.Second), cmp.Or(header.FrameSource, "the search so far"))
	return scan.Create(dir, header, files)
}

func (l *Lab) acquire(ctx context.Context, folder *scan.Folder) (*ScanResult, error) {
	modelFile, err := folder.File(scan.ModelFile)
	if err != nil {
		return nil, err
	}
	objectFile, err := folder.File(scan.ObjectFile)
	if err != nil {
		return nil, err
	}
	parts, err := runs.LoadParts(folder, nil)
	if err != nil {
		return nil, err
	}
	start := l.Now()
	status, err := calibrate.Acquire(ctx, l.bench, folder, scan.Options{
		Progress: l.options.Progress,
		Mount: func(ctx context.Context, m instruments.Mount) (string, error) {
			m.ModelFile, m.ObjectFile, m.Thin = modelFile, objectFile, parts.Layers == design.Thin
			return l.mount(ctx, m)
		},
	})
	if err != nil {
		l.mounted = "" // whoever deals with the fault may touch anything
		return nil, err
	}
	l.zMM = folder.Header.ZMM
	return scanResult(folder, status, l.Now().Sub(start))
}

func scanResult(folder *scan.Folder, status scan.Status, took time.Duration) (*ScanResult, error) {
	result := &ScanResult{
		Dir: folder.Dir, Status: status, Simulated: folder.Header.Simulated, Proportional: folder.Header.Response.Proportional(),
		EstimatedSeconds: folder.Header.EstimateS, TotalSeconds: took.Seconds(),
	}
	cal, err := calibrate.Of(folder)
	if cal != nil {
		result.Calibration, result.CalibrationAgeDays = cal.ID, new(cal.AgeDays())
	}
	return result, err
}
