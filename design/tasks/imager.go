package tasks

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/imager"
	"github.com/thzlab/thzlab/design/task"
)

type imagerTask struct{ onPictures }

// ImagerScores has the performance at the design's wavelength, and what else was asked for.
type ImagerScores struct {
	imager.Performance
	Reverse    *imager.Performance `json:"reverse,omitempty"` // at the wavelength that passes from B to A
	Misaligned *imager.Performance `json:"misaligned,omitempty"`
	OnBench    *imager.Performance `json:"on_bench,omitempty"`
	Analyses   []*imager.Analysis  `json:"analyses,omitempty"` // one for each wavelength
}

func (imagerTask) NewObjective(d design.Design, data *dataset.Set) (task.Objective, error) {
	return imager.NewObjective(d, data)
}

func (imagerTask) Score(ctx context.Context, test task.Test) (task.Scores, error) {
	plain, channels := imager.Test{Model: test.Model, Set: test.Data}, imager.Channels(test.Model.Design)
	onBench := plain
	onBench.Probe, onBench.Illumination = opticsOf(test)
	channels[0].WavelengthMM = cmp.Or(test.WavelengthMM, channels[0].WavelengthMM)
	main, err := plain.Score(ctx, channels[0])
	if err != nil {
		return nil, err
	}
	test.Scored(test.Data.Len(), test.Data.Len())
	s := &ImagerScores{Performance: main}
	keep := func(p imager.Performance, failure error) *imager.Performance {
		err = cmp.Or(err, failure)
		return &p
	}
	if len(channels) > 1 {
		s.Reverse = keep(plain.Score(ctx, channels[1]))
	}
	if test.Misaligned {
		s.Misaligned = keep(plain.ScoreMisaligned(ctx, channels[0], test.Tolerance))
	}
	if test.Bench != nil {
		s.OnBench = keep(onBench.Score(ctx, channels[0]))
	}
	if err != nil || !test.Studies {
		return s, err
	}
	for _, channel := range channels {
		analysis, err := onBench.Analyze(ctx, channel, test.Tolerance)
		if err != nil {
			return nil, err
		}
		s.Analyses = append(s.Analyses, analysis)
	}
	return s, nil
}

// Main implements task.Scores.
func (s *ImagerScores) Main() task.Scores {
	return &ImagerScores{Performance: s.Performance, Reverse: s.Reverse}
}

// SaveFigures implements task.Scores.
func (s *ImagerScores) SaveFigures(prefix string) error {
	for _, analysis := range s.Analyses {
		if err := analysis.SaveFigures(prefix); err != nil {
			return err
		}
		prefix += "reverse-"
	}
	return nil
}

// SaveComparison saves the figures that show several models together, of which only imagers have one.
func SaveComparison(prefix string, names []string, scores []task.Scores) error {
	var curves []imager.Curve
	for i, each := range scores {
		if s, isImager := each.(*ImagerScores); isImager && s.Analyses != nil {
			curves = append(curves, imager.Curve{Name: names[i], Analysis: s.Analyses[0]})
		}
	}
	if curves == nil {
		return nil
	}
	return imager.SaveTolerances(prefix, curves)
}

// Print implements task.Scores.
func (s *ImagerScores) Print(w io.Writer) {
	fmt.Fprintln(w, "case\tdirection\tPCC\tnormalized MSE\tefficiency, %\tsuppression")
	printPerformance(w, "aligned", &s.Performance)
	printPerformance(w, "aligned", s.Reverse)
	printPerformance(w, "misaligned", s.Misaligned)
	printPerformance(w, "on the bench", s.OnBench)
	for _, a := range s.Analyses {
		printAnalysis(w, a)
	}
}

func printPerformance(w io.Writer, name string, p *imager.Performance) {
	if p == nil {
		return
	}
	suppression := fmt.Sprintf("%.1fx", p.Suppression)
	for _, direction := range []design.Direction{design.Forward, design.Backward} {
		s := p.In(direction)
		fmt.Fprintf(w, "%s, %.4g mm\t%s\t%.4f ± %.4f\t%.2e ± %.1e\t%.2f ± %.2f\t%s\n", name, p.WavelengthMM, direction,
			s.PCC, s.PCCStd, s.NMSE, s.NMSEStd, 100*s.Efficiency, 100*s.EfficiencyStd, suppression)
		suppression = ""
	}
}

func printAnalysis(w io.Writer, a *imager.Analysis) {
	fmt.Fprintf(w, "\nAt %.4g mm, on up to %d images:\n\npower, %%\tin view\toutside\tunbound\tabsorbed\n", a.WavelengthMM, imager.AnalysisImages)
	for _, b := range a.Budgets {
		fmt.Fprintf(w, "%s\t%.2f\t%.2f\t%.2f\t%.2f\n", b.Direction, 100*b.InView, 100*b.Outside, 100*b.Unbound, 100*b.Absorbed)
	}
	heading := func(name string) { fmt.Fprintf(w, "\n%s\t%s PCC\tefficiency, %%\tsuppression\n", name, a.Passes) }
	row := func(name string, p imager.Performance) {
		fmt.Fprintf(w, "%s\t%.3f\t%.2f\t%.1fx\n", name, p.In(a.Passes).PCC, 100*p.In(a.Passes).Efficiency, p.Suppression)
	}
	heading("wavelength")
	for _, p := range a.Spectrum {
		row(fmt.Sprintf("%.2f", p.WavelengthMM/a.WavelengthMM), p)
	}
	heading("errors, mm")
	for _, t := range a.Misalignment {
		row(fmt.Sprintf("±%.2f sideways, ±%.2f in gaps", t.LateralMM, t.AxialMM), t.Performance)
	}
	heading("probe")
	for _, p := range a.Probes {
		row(fmt.Sprintf("%s, %.3g mm", p.Probe.Kind, p.Probe.SizeMM), p.Performance)
	}
	fmt.Fprintln(w, "\ngrating line, mm\twavelengths\tcontrast")
	for _, g := range a.Gratings {
		fmt.Fprintf(w, "%.3g\t%.2f\t%.2f\n", g.LineMM, g.LineMM/a.WavelengthMM, g.Contrast)
	}
}
