package fabricate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/safefile"
)

const maxPrintedObjects = 256

// Job says what to make.
type Job struct {
	Model, Out string
	Objects    []string  // as design.LoadObject takes them; nil is the ten digits
	StepsMM    []float64 // printers' step heights, whose cost is reported unless the design has its own
	// TargetFor gives the alignment target for the model's wavelength. If it is nil, there is none.
	TargetFor func(wavelengthMM float64) AlignmentTarget
}

// AlignmentTarget is the plate with holes from which a bench finds its optical axis.
type AlignmentTarget struct {
	Name   string // of its file
	Holes  []design.Point
	HoleMM float64
}

// Summary sums up what a Job wrote.
type Summary struct {
	Out       string     `json:"out"`
	Files     []string   `json:"files"`
	BackingMM float64    `json:"backing_mm"` // added to every layer
	WhiteMM   float64    `json:"white_mm"`   // the height that is white in the PNGs
	StepCosts []StepCost `json:"step_costs"`
	Notes     []string   `json:"notes"`

	writers map[string]func(io.Writer) error
}

// Run writes a model's layers, objects, a holder and the alignment target as STL files, and the layers'
// heights as PNG and CSV. It writes nothing if any of the files exists.
func (o Job) Run(ctx context.Context) (*Summary, error) {
	if len(o.StepsMM) > 100 || slices.ContainsFunc(o.StepsMM, func(mm float64) bool { return !(mm >= 1e-6 && mm <= 10) }) {
		return nil, errors.New("--step-mm takes up to 100 step heights from 1e-6 to 10 mm")
	}
	if len(o.Objects) > maxPrintedObjects {
		return nil, fmt.Errorf("there are %d objects; print at most %d at a time", len(o.Objects), maxPrintedObjects)
	}
	model, err := design.LoadModel(o.Model)
	if err != nil {
		return nil, err
	}
	kit, err := NewKit(model)
	if err != nil {
		return nil, err
	}
	job := &Summary{Out: o.Out, BackingMM: kit.BackingMM, Notes: []string{}, writers: map[string]func(io.Writer) error{}}
	job.addStack(kit, model.Design.Layers.Count)
	if o.TargetFor != nil {
		job.addTarget(kit, o.TargetFor(model.Design.WavelengthMM))
	}
	if err := job.addObjects(kit, model.Design, o.Objects); err != nil {
		return nil, err
	}
	job.Files = slices.Sorted(maps.Keys(job.writers))
	for _, name := range job.Files {
		if err := safefile.CheckFree(filepath.Join(o.Out, name)); err != nil {
			return nil, err
		}
	}
	if model.Design.Printer.LayerHeightMM > 0 {
		o.StepsMM = nil // the model is in its printer's steps already
	}
	if job.StepCosts, err = kit.StepCosts(ctx, o.StepsMM); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		job.Notes = append(job.Notes, fmt.Sprintf("There are no figures for the printed stack: %v.", err))
	} else if model.Design.Layers.Model == design.Thin {
		job.Notes = append(job.Notes, "This model was trained with thin layers, and printed ones have height, "+
			"so expect the figures above and not those of its training.")
	}
	for _, name := range job.Files {
		if err := cmp.Or(safefile.Create(filepath.Join(o.Out, name), job.writers[name]), context.Cause(ctx)); err != nil {
			return nil, err
		}
	}
	return job, nil
}

func (j *Summary) addStack(kit *Kit, layers int) {
	for i := range layers {
		name, heights := fmt.Sprint("layer-", i+1), kit.LayerHeights(i)
		j.WhiteMM = max(j.WhiteMM, mat.Max(heights))
		j.writers[name+".stl"] = func(w io.Writer) error { return kit.Layer(i).WriteSTL(w) }
		j.writers[name+".csv"] = func(w io.Writer) error { return WriteHeightsCSV(w, heights) }
		j.writers[name+".png"] = func(w io.Writer) error { return WriteHeightsPNG(w, heights, j.WhiteMM) }
	}
	if kit.BackingMM > 0 {
		j.Notes = append(j.Notes, fmt.Sprintf("Every layer has %.3g mm of backing added, as its thinnest features could not be printed.", kit.BackingMM))
	}
	j.addHolder(kit, "", design.Aligned(kit.model.Design))
	if errs := kit.model.Provenance.Diagnosed; errs != nil {
		back := func(mm []float64) []float64 { return floats.ScaleTo(make([]float64, len(mm)), -1, mm) }
		j.addHolder(kit, "corrected-", design.Misalignment{ShiftXMM: back(errs.ShiftXMM), ShiftYMM: back(errs.ShiftYMM), GapErrorMM: back(errs.GapErrorMM)})
	}
	for _, layer := range kit.model.Provenance.Retrained {
		j.Notes = append(j.Notes, fmt.Sprintf("Layer %d is new. Print it, and put it where the old one stood.", layer))
	}
}

func (j *Summary) addHolder(kit *Kit, prefix string, moves design.Misalignment) {
	h, err := kit.Holder(moves)
	if err != nil {
		j.Notes = append(j.Notes, fmt.Sprintf("There is no %sholder.stl: %v.", prefix, err))
		return
	}
	j.writers[prefix+"holder.stl"], j.writers[prefix+"carrier.stl"] = h.Body.WriteSTL, h.Carrier.WriteSTL
	j.Notes = append(j.Notes, fmt.Sprintf("The probe moves %.1f mm beyond end B of %sholder.stl, or %.1f mm beyond its end A. "+
		"The object's carrier goes on the other end.", h.RoomBMM, prefix, h.RoomAMM))
}

func (j *Summary) addTarget(kit *Kit, t AlignmentTarget) {
	if target, err := kit.Target(t.Holes, t.HoleMM); err != nil {
		j.Notes = append(j.Notes, fmt.Sprintf("There is no alignment target: %v.", err))
	} else {
		j.writers[t.Name+".stl"] = target.WriteSTL
		j.Notes = append(j.Notes, fmt.Sprintf("The holes of %s.stl are %g mm wide. thzlab align names the width that it expects.", t.Name, t.HoleMM))
	}
}

func (j *Summary) addObjects(kit *Kit, d design.Design, specs []string) error {
	asked := specs != nil
	if !asked && d.Task != design.TaskMapping {
		for digit := range 10 {
			specs = append(specs, fmt.Sprint("digit:", digit))
		}
	}
	for _, spec := range specs {
		object, err := design.LoadObject(spec, d)
		if err != nil {
			return err
		}
		heights, err := kit.ObjectHeights(object)
		if err != nil && !asked {
			j.Notes = append(j.Notes, fmt.Sprintf("There is no plate for %s: %v.", spec, err))
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s cannot be printed: %w", spec, err)
		}
		label := strings.ReplaceAll(strings.TrimSuffix(filepath.Base(spec), filepath.Ext(spec)), ":", "-")
		name := "object-" + strings.ToLower(label) + ".stl"
		if j.writers[name] != nil {
			return fmt.Errorf("two objects would both be written as %s; rename one", name)
		}
		j.writers[name] = func(w io.Writer) error { return kit.Object(heights, label).WriteSTL(w) }
	}
	return nil
}
