package thzlab

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

// ScanRequest is one image to take. Only Out and Object are required.
type ScanRequest struct {
	Out       string
	Object    string // as design.LoadObject takes it, or instruments.OpenBeam
	Direction string // forward by default
	Model     string // the bench config's by default
	Mode      string // step by default, or fly
	OneWay    bool

	// The raster, in design coordinates. A width of 0 is the model's field of view, a height of 0 the width, and a step of 0 is 1 mm.
	// With neither width nor height, only a classifier's detectors are scanned.
	Centre                    instruments.Point
	WidthMM, HeightMM, StepMM float64
	Patches                   []scan.Grid // take the place of that raster

	Uncalibrated bool // keep volts, whatever calibrations the lab has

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
	Calibration  string  `json:"calibration"` // its id; empty if the scan keeps volts
	Simulated    bool    `json:"simulated"`
}

// Scan checks a request and its whole path, has the object mounted unless it already is, and takes the image.
// If the error is a *scan.Stopped, the folder can be resumed.
func (l *Lab) Scan(ctx context.Context, request ScanRequest) (*ScanResult, error) {
	if err := scan.CheckFree(request.Out); err != nil {
		return nil, err
	}
	parts, mount, err := l.partsFor(request)
	if err != nil {
		return nil, err
	}
	plan, err := planFor(request, parts.Model)
	if err != nil {
		return nil, err
	}
	frame, frameSource, err := l.frame(mount.Direction)
	if err != nil {
		return nil, err
	}
	header, err := scan.Prepare(l.bench, plan, frame)
	if err != nil {
		return nil, err
	}
	header.Object, header.Direction, header.Model, header.FrameSource = mount.Object, mount.Direction, mount.Model, frameSource
	header.Run, header.Number = request.Run, request.Number
	var cal *calibrate.Calibration
	if !request.Uncalibrated {
		if cal, err = l.calibrationFor(&header); err != nil {
			return nil, err
		}
	}
	folder, err := l.createScan(request.Out, header, parts, cal)
	if err != nil {
		return nil, err
	}
	return l.acquire(ctx, folder)
}

// partsFor loads what a request names.
func (l *Lab) partsFor(request ScanRequest) (parts ScanParts, mount instruments.Mount, err error) {
	parts.Optics = l.config.Optics
	if parts.Direction, err = design.ParseDirection(cmp.Or(request.Direction, instruments.Forward)); err != nil {
		return parts, mount, err
	}
	mount = instruments.Mount{Object: request.Object, Direction: string(parts.Direction)}
	if request.Object == instruments.OpenBeam || request.Object == instruments.AlignmentTarget {
		return parts, mount, nil
	}
	if mount.Model = cmp.Or(request.Model, l.config.modelPath()); mount.Model == "" {
		return parts, mount, errors.New("no model is named; give --model, or set model in the bench config")
	}
	if parts.Model, err = design.LoadModel(mount.Model); err == nil {
		parts.Object, err = design.LoadObject(request.Object, parts.Model.Design)
	}
	return parts, mount, err
}

// modelPath looks for the config's model beside the config first.
func (c *BenchConfig) modelPath() string {
	beside := filepath.Join(filepath.Dir(c.Name), c.Model)
	if info, err := os.Stat(beside); err == nil && !info.IsDir() && strings.HasSuffix(c.Model, ".npz") {
		return beside
	}
	return c.Model
}

func planFor(request ScanRequest, model *design.Model) (scan.Plan, error) {
	plan := scan.Plan{Mode: scan.Mode(strings.ToLower(cmp.Or(request.Mode, string(scan.Step)))), OneWay: request.OneWay, Patches: request.Patches}
	if len(plan.Patches) > 0 {
		return plan, nil
	}
	if model != nil && model.Design.Task == design.TaskClassifier && request.WidthMM == 0 && request.HeightMM == 0 {
		var err error
		plan.Patches, err = detectorPatches(model.Design, cmp.Or(request.StepMM, 1))
		return plan, err
	}
	widthMM := 36.0 // without a model, the field of view of the paper's bench
	if model != nil {
		widthMM = model.Design.Output.SideMM()
	}
	widthMM = cmp.Or(request.WidthMM, widthMM)
	grid, err := scan.Centred(request.Centre, widthMM, cmp.Or(request.HeightMM, widthMM), cmp.Or(request.StepMM, 1))
	plan.Patches = []scan.Grid{grid}
	return plan, err
}

// detectorPatches tiles each of a classifier's detectors with cells of at most one step, and reads each cell at its centre.
func detectorPatches(d design.Design, stepMM float64) (patches []scan.Grid, err error) {
	stepMM = d.Detectors.SizeMM / math.Ceil(d.Detectors.SizeMM/stepMM)
	for _, centre := range d.DetectorCentres() {
		patch, err := scan.Centred(instruments.Point{XMM: centre.XMM, YMM: centre.YMM}, d.Detectors.SizeMM-stepMM, d.Detectors.SizeMM-stepMM, stepMM)
		if err != nil {
			return nil, err
		}
		patches = append(patches, patch)
	}
	return patches, nil
}

// calibrationFor picks a scan's calibration. Once the source has been moved, only the open beam can set the scale.
func (l *Lab) calibrationFor(h *scan.Header) (*calibrate.Calibration, error) {
	if synthesizer := l.config.Source.Synthesizer; synthesizer != nil {
		h.OpenBeam = h.OpenBeam || h.FrequencyGHz != l.config.Source.FrequencyGHz || *h.SourceDBm != *synthesizer.PowerDBm
	}
	cal, mismatch, err := l.calibration(l.conditions(), h.OpenBeam)
	if mismatch != nil {
		return nil, fmt.Errorf("%w; run thzlab calibrate again, or scan with --uncalibrated", mismatch)
	}
	if cal == nil && err == nil {
		l.notify("This lab has no calibration of this bench, so the scan keeps volts only.")
	}
	return cal, err
}

func (l *Lab) createScan(dir string, header scan.Header, parts ScanParts, cal *calibrate.Calibration) (*scan.Folder, error) {
	header.Program, header.Simulated, header.Bench = scanProgram(), l.simulated, l.config.Name
	header.Lab, _ = filepath.Abs(l.options.Dir) // without it, resume takes the lab that it is given
	files, err := parts.files()
	if err == nil && cal != nil {
		files[scan.CalibrationFile], err = cal.Encode()
	}
	if err != nil {
		return nil, err
	}
	files[scan.BenchFile] = l.config.Text
	l.notify("%s: %d points in %s mode, about %s of scanning; origin from %s.", header.Object, header.Plan.Points(), header.Plan.Mode,
		instruments.Seconds(header.EstimateS).Round(time.Second), cmp.Or(header.FrameSource, "the search so far"))
	return scan.Create(dir, header, files)
}

// Mount has an object and its stack mounted as for a scan, unless they already are.
func (l *Lab) Mount(ctx context.Context, object, direction, model string) error {
	parts, mount, err := l.partsFor(ScanRequest{Object: object, Direction: direction, Model: model})
	if err != nil {
		return err
	}
	files, err := parts.files()
	if err != nil {
		return err
	}
	mount.ModelFile, mount.ObjectFile = files[scan.ModelFile], files[scan.ObjectFile]
	_, err = l.mount(ctx, mount)
	return err
}

// mount returns the text of its prompt, or nothing if there was no need to ask. It leaves the source on.
func (l *Lab) mount(ctx context.Context, m instruments.Mount) (text string, err error) {
	if m.Object == instruments.OpenBeam {
		m = instruments.Mount{Object: m.Object}
	}
	key := fmt.Sprintf("%q %s %x %x", m.Object, m.Direction, sha256.Sum256(m.ModelFile), sha256.Sum256(m.ObjectFile))
	if key != l.mounted {
		l.mounted = ""
		prompt := l.bench.MountPrompt(m)
		if err := l.bench.Ask(ctx, prompt); err != nil {
			return "", err
		}
		l.mounted, text = key, prompt.Text
	}
	return text, l.bench.Do(ctx, func() error {
		if err := l.bench.EnsureHomed(ctx); err != nil {
			return err
		}
		return l.bench.Drive(ctx)
	})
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
	if l.options.Watch != nil {
		if ended := l.options.Watch(folder); ended != nil {
			defer ended()
		}
	}
	start := l.Now()
	status, err := scan.Acquire(ctx, l.bench, folder, scan.Options{
		Progress: l.options.Progress, Pauser: l.options.Pauser,
		Mount: func(ctx context.Context, m instruments.Mount) (string, error) {
			m.ModelFile, m.ObjectFile = modelFile, objectFile
			return l.mount(ctx, m)
		},
	})
	if err != nil {
		l.mounted = "" // whoever deals with the fault may touch anything
		return nil, err
	}
	return scanResult(folder, status, l.Now().Sub(start))
}

func scanResult(folder *scan.Folder, status scan.Status, took time.Duration) (*ScanResult, error) {
	result := &ScanResult{Dir: folder.Dir, Status: status, EstimatedSeconds: folder.Header.EstimateS, TotalSeconds: took.Seconds(), Simulated: folder.Header.Simulated}
	cal, err := calibrate.Of(folder)
	if cal != nil {
		result.Calibration = cal.ID
	}
	return result, err
}

// openUnfinished opens a scan folder to resume. For one that is complete, it returns the result too.
func openUnfinished(dir string) (*scan.Folder, *ScanResult, error) {
	folder, err := scan.Open(dir)
	if err != nil {
		return nil, nil, err
	}
	if folder.Running() {
		return nil, nil, fmt.Errorf("%s is in use by another process; wait for it or stop it", dir)
	}
	status, err := folder.Status()
	if err != nil || !status.Complete {
		return folder, nil, err
	}
	result, err := scanResult(folder, status, 0)
	return folder, result, err
}

// Resume continues a scan at its next point or row, once the instruments have proved to be the same ones and have been
// set as they were. For a scan that is complete it only returns the result.
func (l *Lab) Resume(ctx context.Context, dir string) (*ScanResult, error) {
	folder, done, err := openUnfinished(dir)
	if done != nil || err != nil {
		return done, err
	}
	h := folder.Header
	switch identity := l.bench.Identity(); {
	case h.Instruments != identity:
		return nil, fmt.Errorf("%s was started with %v, not %v; connect those instruments, or start a new scan", dir, h.Instruments, identity)
	case h.AttenuationDB != l.config.Receiver.AttenuationDB:
		return nil, fmt.Errorf("%s was started at %g dB of attenuation; set receiver.attenuation_db to that", dir, h.AttenuationDB)
	case h.Fly.SpeedMMS > l.config.Stages.SpeedMMS || h.Fly.AccelerationMMS2 > l.config.Stages.AccelerationMMS2:
		return nil, fmt.Errorf("%s sweeps faster than this bench config allows; use the config that it was started with, or start a new scan", dir)
	}
	if err := scan.CheckPath(l.config.Stages, h); err != nil {
		return nil, err
	}
	if err := l.SetLockIn(ctx, h.LockIn); err != nil {
		return nil, err
	}
	if err := l.SetSource(ctx, h.FrequencyGHz, h.SourceDBm); err != nil {
		return nil, err
	}
	return l.acquire(ctx, folder)
}

// ResumeScan opens the bench and the lab that a scan was started on, unless the options name others, and resumes it.
func ResumeScan(ctx context.Context, dir string, o LabOptions) (*ScanResult, error) {
	folder, done, err := openUnfinished(dir)
	if done != nil || err != nil {
		return done, err
	}
	if o.Bench == "" && o.Config == nil {
		o.Bench = folder.Path(scan.BenchFile)
	}
	if _, err := os.Stat(folder.Header.Lab); o.Dir == "" && err == nil {
		o.Dir = folder.Header.Lab
	}
	return WithLab(ctx, o, func(l *Lab) (*ScanResult, error) { return l.Resume(ctx, dir) })
}
