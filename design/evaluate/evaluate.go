// Package evaluate scores a model of any task on a data set, and runs the papers' analyses.
package evaluate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"time"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/classifier"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/decoder"
	"github.com/thzlab/thzlab/design/gpam"
	"github.com/thzlab/thzlab/design/imager"
	"github.com/thzlab/thzlab/internal/figure"
	"github.com/thzlab/thzlab/internal/safefile"
)

// Job says what to measure.
type Job struct {
	Model        string
	Data         string            // as dataset.Load takes it
	Split        string            // empty is the test set
	Images       int               // the first so many; 0 is all, or FullWaveImages for full-wave layers
	Bench        *design.Optics    // to score an imager also through its illumination and probe, and a classifier only so
	WavelengthMM float64           // to score at another wavelength than the design's
	Misaligned   bool              // to score also under the vaccination's errors
	Report       string            // a folder for the full analysis, with figures
	Layers       design.LayerModel // empty is the design's
	Beside       string            // a second model, to evaluate alike
}

// How many images are scored where all would take long.
const (
	FullWaveImages  = 5
	AsPrintedImages = 300
)

// A Result holds a model's scores. Which parts are there depends on its task and on the options.
type Result struct {
	Model  string            `json:"model"`
	Data   string            `json:"data"`
	Images int               `json:"images"`
	Layers design.LayerModel `json:"layers"`
	// SamplesPerSecond counts from reading the model to the first scores. A sample is an object, in both directions for an imager.
	SamplesPerSecond float64 `json:"samples_per_second"`
	*ImagerResult
	*ClassifierResult
	// AsPrinted has the main scores for layers that have height. For thin layers it comes from solid ones, on fewer images,
	// and otherwise it repeats this result's. NotAsPrinted says why it is missing, if it is.
	AsPrinted    *Result `json:"as_printed,omitempty"`
	NotAsPrinted string  `json:"not_as_printed,omitempty"`
	Beside       *Result `json:"beside,omitempty"`
	figures      map[string]figure.Figure
}

// An ImagerResult has the performance at the design's wavelength, and more.
type ImagerResult struct {
	imager.Performance
	Reverse    *imager.Performance `json:"reverse,omitempty"` // at the wavelength that passes from B to A
	Misaligned *imager.Performance `json:"misaligned,omitempty"`
	OnBench    *imager.Performance `json:"on_bench,omitempty"`
	Analyses   []*imager.Analysis  `json:"analyses,omitempty"` // one for each wavelength
}

// A ClassifierResult has the accuracies, and more.
type ClassifierResult struct {
	classifier.Performance
	UnderErrors      *classifier.Performance `json:"under_errors,omitempty"`
	DifferentClasses []classifier.Crowd      `json:"different_classes,omitempty"`
	SameClass        []classifier.Crowd      `json:"same_class,omitempty"`
	Decoding         *decoder.Performance    `json:"decoding,omitempty"`
	GPAM             *gpam.Study             `json:"gpam,omitempty"`
}

// Run scores a model on a data set and, for a report, runs the papers' analyses.
func (o Job) Run(ctx context.Context) (*Result, error) {
	if o.Images < 0 {
		return nil, errors.New("the number of images must not be negative")
	}
	if o.Report != "" && o.Layers == design.FullWave {
		return nil, errors.New("a report takes thousands of images, which is too many for full-wave layers; make it with solid ones")
	}
	if o.Report != "" {
		if err := safefile.CheckFree(filepath.Join(o.Report, evaluationFile)); err != nil {
			return nil, err
		}
	}
	start := time.Now()
	model, err := o.load()
	if err != nil {
		return nil, err
	}
	tolerance := model.Design.Tolerated()
	e, err := o.evaluate(ctx, model, tolerance, start)
	if err != nil {
		return nil, err
	}
	if o.Beside != "" {
		o.Model, start = o.Beside, time.Now()
		if model, err = o.load(); err == nil {
			e.Beside, err = o.evaluate(ctx, model, tolerance, start)
		}
	}
	if err != nil || o.Report == "" {
		return e, err
	}
	return e, e.save(o.Report)
}

func (o Job) load() (*design.Model, error) {
	model, err := design.LoadModel(o.Model)
	if err != nil {
		return nil, err
	}
	return model.As(o.Layers)
}

func (o Job) evaluate(ctx context.Context, model *design.Model, tolerance design.Vaccination, start time.Time) (*Result, error) {
	set, err := dataset.Load(o.Data, cmp.Or(dataset.Split(o.Split), dataset.Test), model.Design.Input.Pixels)
	if err != nil {
		return nil, err
	}
	if o.Images == 0 && model.Design.Layers.Model == design.FullWave {
		o.Images = FullWaveImages
	}
	set = set.First(cmp.Or(o.Images, set.Len()))
	e, err := o.score(ctx, model, set, tolerance, start)
	if err != nil {
		return nil, err
	}
	if e.Layers != design.Thin {
		e.AsPrinted = e.mainScores()
		return e, nil
	}
	solid, err := model.As(design.Solid)
	if err != nil {
		e.NotAsPrinted = err.Error()
		return e, nil //nolint:nilerr // a design that is too large for solid layers still has its thin scores
	}
	e.AsPrinted, err = Job{Model: o.Model, WavelengthMM: o.WavelengthMM}.score(ctx, solid, set.First(AsPrintedImages), tolerance, time.Now())
	return e, err
}

// mainScores is a copy without the studies.
func (e *Result) mainScores() *Result {
	main := *e
	if r := e.ImagerResult; r != nil {
		main.ImagerResult = &ImagerResult{Performance: r.Performance, Reverse: r.Reverse}
	}
	if r := e.ClassifierResult; r != nil {
		main.ClassifierResult = &ClassifierResult{Performance: r.Performance}
	}
	return &main
}

func (o Job) score(ctx context.Context, model *design.Model, set *dataset.Set, tolerance design.Vaccination, start time.Time) (*Result, error) {
	var probe *design.Probe
	var illumination design.Illumination
	if o.Bench != nil {
		probe, illumination = &o.Bench.Probe, o.Bench.Illumination
	}
	e := &Result{Model: o.Model, Data: set.Name, Images: set.Len(), Layers: model.Design.Layers.Model, figures: map[string]figure.Figure{}}
	scored := func(samples int) { e.SamplesPerSecond = float64(samples) / time.Since(start).Seconds() }
	if model.Design.Task == design.TaskClassifier {
		test := classifier.Test{Model: model, Set: set, Probe: probe, Illumination: illumination, WavelengthMM: o.WavelengthMM}
		return e, o.evaluateClassifier(ctx, e, test, tolerance, scored)
	}
	return e, o.evaluateImager(ctx, e, imager.Test{Model: model, Set: set, Probe: probe, Illumination: illumination}, tolerance, scored)
}

func (o Job) evaluateImager(ctx context.Context, e *Result, onBench imager.Test, tolerance design.Vaccination, scored func(int)) (err error) {
	test, channels := imager.Test{Model: onBench.Model, Set: onBench.Set}, imager.Channels(onBench.Model.Design)
	channels[0].WavelengthMM = cmp.Or(o.WavelengthMM, channels[0].WavelengthMM)
	e.ImagerResult = &ImagerResult{}
	if e.ImagerResult.Performance, err = test.Score(ctx, channels[0]); err != nil {
		return err
	}
	scored(e.Images)
	var errs []error
	keep := func(p imager.Performance, err error) *imager.Performance {
		errs = append(errs, err)
		return &p
	}
	if len(channels) > 1 {
		e.Reverse = keep(test.Score(ctx, channels[1]))
	}
	if o.Misaligned {
		e.Misaligned = keep(test.ScoreMisaligned(ctx, channels[0], tolerance))
	}
	if o.Bench != nil {
		e.OnBench = keep(onBench.Score(ctx, channels[0]))
	}
	if err := cmp.Or(errs...); err != nil || o.Report == "" {
		return err
	}
	prefix := ""
	for _, channel := range channels {
		analysis, err := onBench.Analyze(ctx, channel, tolerance)
		if err != nil {
			return err
		}
		e.Analyses = append(e.Analyses, analysis)
		for name, f := range analysis.Figures() {
			e.figures[prefix+name] = f
		}
		prefix = "reverse-"
	}
	return nil
}

// The sizes of a classifier's studies.
const (
	crowdTrials  = 1000
	decoderPairs = 2000
	gpamPictures = 500
)

func (o Job) evaluateClassifier(ctx context.Context, e *Result, test classifier.Test, tolerance design.Vaccination, scored func(int)) error {
	performance, err := test.Score(ctx)
	if err != nil {
		return err
	}
	scored(e.Images * min(test.Model.Design.Input.Objects, 3))
	e.ClassifierResult = &ClassifierResult{Performance: *performance}
	if o.Misaligned {
		misaligned := test
		misaligned.Errors = tolerance
		if e.UnderErrors, err = misaligned.Score(ctx); err != nil {
			return err
		}
	}
	if o.Report == "" {
		return nil
	}
	maps.Copy(e.figures, performance.Figures())
	return o.studyClassifier(ctx, e, test)
}

func (o Job) studyClassifier(ctx context.Context, e *Result, test classifier.Test) (err error) {
	if test.Model.Design.Input.Objects == 1 {
		if e.GPAM, err = gpam.Evaluate(ctx, test.Model, test.Set.First(gpamPictures)); err == nil {
			e.figures["gpam"] = e.GPAM.Figure()
		}
		return err
	}
	if e.DifferentClasses, e.SameClass, err = test.Crowds(ctx, min(crowdTrials, e.Images)); err != nil {
		return err
	}
	e.figures["crowds"] = classifier.CrowdsFigure(e.DifferentClasses, e.SameClass)
	if test.Model.Decoder == nil {
		return nil
	}
	training, err := dataset.Load(o.Data, dataset.Train, decoder.Side)
	if err != nil {
		return err
	}
	if e.Decoding, err = decoder.Score(ctx, test, training, min(decoderPairs, e.Images)); err == nil {
		e.figures["decoder"] = e.Decoding.Figure()
	}
	return err
}

const evaluationFile = "evaluation.json"

func (e *Result) save(folder string) error {
	figures := maps.Clone(e.figures)
	tolerance := figure.Chart{Title: "Score against assembly errors", YLabel: "PCC"}
	for each := e; each != nil; each = each.Beside {
		if each.ImagerResult != nil {
			a := each.Analyses[0]
			widest := a.Misalignment[len(a.Misalignment)-1]
			tolerance.XLabel = fmt.Sprintf("sideways range, mm (gaps: 0 to %.3g mm)", widest.AxialMM)
			tolerance.Series = append(tolerance.Series, a.ToleranceCurve(filepath.Base(each.Model)))
			figures["misalignment"] = tolerance
		}
	}
	if e.Beside != nil {
		for name, f := range e.Beside.figures {
			figures["beside-"+name] = f
		}
	}
	for name, f := range figures {
		if err := figure.Save(filepath.Join(folder, name), f); err != nil {
			return err
		}
	}
	text, err := json.MarshalIndent(e, "", "  ")
	if err != nil {
		return err
	}
	return safefile.Create(filepath.Join(folder, evaluationFile), safefile.Bytes(text))
}
