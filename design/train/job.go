package train

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/thzlab/thzlab/configs"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/decoder"
	"github.com/thzlab/thzlab/design/tasks"
	"github.com/thzlab/thzlab/internal/figure"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/internal/wave"
)

// Job says what to train.
type Job struct {
	// Design is a design, or a model to go on from. A built-in name that is both means the design, unless there are OnlyLayers.
	Design     string
	OnlyLayers []int          // counted from 1; the others stay as they are
	Changes    []string       // to the design's keys, such as "training.samples=1000"
	Data       string         // as dataset.Load takes it
	Bench      *design.Optics // to train through its illumination and probe, if any
	Device     design.Device
	Out        string // the model file to make
	// Progress, if not nil, is told how many of all the samples are done.
	Progress func(done, total int)
}

// A Summary sums up what a job did. Its rate counts everything from reading the design to writing the model.
type Summary struct {
	Out              string  `json:"out"`
	Figure           string  `json:"figure,omitempty"`
	Data             string  `json:"data"`
	Images           int     `json:"images"`
	Samples          int     `json:"samples"`
	ResumedAt        int     `json:"resumed_at"`
	Loss             float64 `json:"loss,omitempty"`
	Seconds          float64 `json:"seconds"`
	SamplesPerSecond float64 `json:"samples_per_second"`
	Kernels          string  `json:"kernels"`
	Device           string  `json:"device"`
}

func (t *Summary) finish(start time.Time, device string) *Summary {
	t.Seconds, t.Kernels, t.Device = time.Since(start).Seconds(), wave.Kernels(), device
	t.SamplesPerSecond = float64(t.Samples-t.ResumedAt) / t.Seconds
	return t
}

// Run trains a design and saves the model, with a plot of the loss beside it. Until it ends it keeps a checkpoint
// there too, from which the same call continues.
func (o Job) Run(ctx context.Context) (*Summary, error) {
	start := time.Now()
	job, err := o.options()
	if err != nil {
		return nil, err
	}
	ctx, used := design.WithDevice(ctx, o.Device)
	result, err := Run(ctx, job)
	if errors.Is(err, context.Canceled) {
		return nil, fmt.Errorf("training stopped (%w); repeat the command to continue from %s", err, job.Checkpoint)
	} else if err != nil {
		return nil, err
	}
	if err := result.Model.Save(o.Out); err != nil {
		return nil, err
	}
	if err := os.Remove(job.Checkpoint); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	t := &Summary{
		Out: o.Out, Figure: strings.TrimSuffix(o.Out, filepath.Ext(o.Out)) + "-loss.png", Data: dataset.NameOf(job.Data), Images: len(job.Design.Pairs),
		Samples: job.Design.Training.Samples, ResumedAt: result.ResumedAt, Loss: result.Loss[len(result.Loss)-1],
	}
	if job.Data != nil {
		t.Images = job.Data.Len()
	}
	picture, err := figure.PNG(figure.Chart{
		Title: "Training of " + job.Design.Name, XLabel: "samples", YLabel: "loss", LogY: true, Series: []figure.Series{{X: result.Samples, Y: result.Loss}},
	})
	if err == nil {
		err = safefile.Replace(t.Figure, safefile.Bytes(picture))
	}
	return t.finish(start, used()), err
}

func (o Job) options() (job Options, err error) {
	if job, err = o.load(); err != nil {
		return job, err
	}
	job.Checkpoint, job.OnlyLayers = o.Out+".checkpoint", o.OnlyLayers
	if o.Bench != nil {
		job.Probe, job.Illumination = &o.Bench.Probe, o.Bench.Illumination
	}
	if o.Progress != nil {
		job.Progress = func(done int) { o.Progress(done, job.Design.Training.Samples) }
	}
	purpose, err := tasks.Of(job.Design)
	if err != nil {
		return job, err
	}
	if job.Data, err = purpose.Data(job.Design, o.Data, dataset.Train); err != nil {
		return job, err
	}
	return job, safefile.CheckWritable(o.Out)
}

func (o Job) load() (job Options, err error) {
	isModel := strings.EqualFold(filepath.Ext(o.Design), ".npz") ||
		slices.Contains(configs.Models.Names(), o.Design) && (o.OnlyLayers != nil || !slices.Contains(configs.Designs.Names(), o.Design))
	if !isModel {
		job.Design, err = design.Load(o.Design, o.Changes...)
		return job, err
	}
	model, err := design.LoadModel(o.Design)
	if err != nil {
		return job, err
	}
	job = From(model)
	job.Design, err = job.Design.With(o.Changes...)
	return job, err
}

// DecoderJob says which model gets a decoder.
type DecoderJob struct {
	Model, Data, Out string
	Samples          int
	Progress         func(done, total int)
}

// Run saves a copy of a classifier of overlapping pairs with a decoder that recovers both pictures.
func (o DecoderJob) Run(ctx context.Context) (*Summary, error) {
	start := time.Now()
	model, err := design.LoadModel(o.Model)
	if err != nil {
		return nil, err
	}
	if err := safefile.CheckWritable(o.Out); err != nil {
		return nil, err
	}
	set, err := dataset.Load(o.Data, dataset.Train, model.Design.Input.Pixels)
	if err != nil {
		return nil, err
	}
	err = decoder.Train(ctx, model, set, o.Samples, func(done int) {
		if o.Progress != nil {
			o.Progress(done, o.Samples)
		}
	})
	if err == nil {
		err = model.Save(o.Out)
	}
	if err != nil {
		return nil, err
	}
	return (&Summary{Out: o.Out, Data: set.Name, Images: set.Len(), Samples: o.Samples}).finish(start, design.Hardware{}.String()), nil
}
