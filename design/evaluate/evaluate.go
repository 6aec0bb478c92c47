// Package evaluate scores a model of any task on a data set, and runs the papers' analyses.
package evaluate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/task"
	"github.com/thzlab/thzlab/design/tasks"
	"github.com/thzlab/thzlab/internal/safefile"
)

// Job says what to measure.
type Job struct {
	Model        string
	Data         string            // as dataset.Load takes it
	Split        string            // empty is the test set
	Images       int               // the first so many; 0 is all, or FullWaveImages for full-wave layers
	Bench        *design.Optics    // to score through its illumination and probe
	WavelengthMM float64           // to score at another wavelength than the design's
	Misaligned   bool              // to score also under the vaccination's errors
	Report       string            // a folder for the full analysis, with figures
	Layers       design.LayerModel // empty is the design's
	Device       design.Device
	Beside       string // a second model, to evaluate alike
}

// How many images are scored where all would take long.
const (
	FullWaveImages  = 5
	AsPrintedImages = 50
)

// A Result holds a model's scores.
type Result struct {
	Model  string            `json:"model"`
	Data   string            `json:"data"`
	Images int               `json:"images"`
	Layers design.LayerModel `json:"layers"`
	Device string            `json:"device"`
	// SamplesPerSecond counts from reading the model to the first scores. A sample is an object, in both directions for an imager.
	SamplesPerSecond float64 `json:"samples_per_second"`
	// Scores are the task's, such as *tasks.ImagerScores. In JSON their keys stand beside the others.
	Scores task.Scores `json:"-"`
	// AsPrinted has the main scores for layers that have height. For thin layers it comes from solid ones, on fewer images,
	// and otherwise it repeats this result's. NotAsPrinted says why it is missing, if it is.
	AsPrinted    *Result `json:"as_printed,omitempty"`
	NotAsPrinted string  `json:"not_as_printed,omitempty"`
	Beside       *Result `json:"beside,omitempty"`
}

// MarshalJSON joins the result's keys and those of its scores in one object.
func (e *Result) MarshalJSON() ([]byte, error) {
	type withoutMethods Result
	own, err := json.Marshal((*withoutMethods)(e))
	if err != nil {
		return nil, err
	}
	scores, err := json.Marshal(e.Scores)
	if err != nil {
		return nil, err
	}
	return slices.Concat(own[:len(own)-1], []byte(","), scores[1:]), nil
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
		if err := safefile.CheckWritable(filepath.Join(o.Report, evaluationFile)); err != nil {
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
	purpose, err := tasks.Of(model.Design)
	if err != nil {
		return nil, err
	}
	data, err := purpose.Data(model.Design, o.Data, cmp.Or(dataset.Split(o.Split), dataset.Test))
	if err != nil {
		return nil, err
	}
	if o.Images == 0 && model.Design.Layers.Model == design.FullWave {
		o.Images = FullWaveImages
	}
	e, err := o.score(ctx, purpose, start, task.Test{
		Model: model, Data: data, Source: o.Data, Most: cmp.Or(o.Images, math.MaxInt), Bench: o.Bench, WavelengthMM: o.WavelengthMM,
		Misaligned: o.Misaligned, Studies: o.Report != "", Tolerance: tolerance,
	})
	if err != nil {
		return nil, err
	}
	if e.Layers != design.Thin {
		main := *e
		main.Scores, e.AsPrinted = e.Scores.Main(), &main
		return e, nil
	}
	solid, err := model.As(design.Solid)
	if err != nil {
		e.NotAsPrinted = err.Error()
		return e, nil //nolint:nilerr // a design that is too large for solid layers still has its thin scores
	}
	asPrinted := task.Test{Model: solid, Data: data, Most: min(e.Images, AsPrintedImages), WavelengthMM: o.WavelengthMM}
	e.AsPrinted, err = o.score(ctx, purpose, time.Now(), asPrinted)
	return e, err
}

func (o Job) score(ctx context.Context, purpose task.Task, start time.Time, test task.Test) (e *Result, err error) {
	e = &Result{Model: o.Model, Data: dataset.NameOf(test.Data), Layers: test.Model.Design.Layers.Model}
	if test.Data != nil {
		test.Data = test.Data.First(test.Most)
	}
	test.Scored = func(objects, samples int) {
		e.Images, e.SamplesPerSecond = objects, float64(samples)/time.Since(start).Seconds()
	}
	ctx, used := design.WithDevice(ctx, o.Device)
	e.Scores, err = purpose.Score(ctx, test)
	e.Device = used()
	return e, err
}

const evaluationFile = "evaluation.json"

func (e *Result) save(folder string) error {
	prefix := folder + string(filepath.Separator)
	names, scores := []string{filepath.Base(e.Model)}, []task.Scores{e.Scores}
	err := e.Scores.SaveFigures(prefix)
	if e.Beside != nil {
		names, scores = append(names, filepath.Base(e.Beside.Model)), append(scores, e.Beside.Scores)
		err = errors.Join(err, e.Beside.Scores.SaveFigures(prefix+"beside-"))
	}
	if err := errors.Join(err, tasks.SaveComparison(prefix, names, scores)); err != nil {
		return err
	}
	return safefile.Create(filepath.Join(folder, evaluationFile), safefile.JSON(e))
}
