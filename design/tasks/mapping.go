package tasks

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/mapping"
	"github.com/thzlab/thzlab/design/task"
)

type mappingTask struct{}

// MappingScores has the performance on the design's cases, and what else was asked for.
type MappingScores struct {
	mapping.Performance
	Misaligned *mapping.Performance `json:"misaligned,omitempty"`
	OnBench    *mapping.Performance `json:"on_bench,omitempty"`
	drawn      *mapping.Performance // of the first few cases
}

func (mappingTask) Data(_ design.Design, source string, split dataset.Split) (*dataset.Set, error) {
	if source != "" || split == dataset.Validation {
		return nil, errors.New("a mapping takes no data set; its pictures are the [[cases]] of its design")
	}
	return nil, nil
}

func (mappingTask) NewObjective(d design.Design, data *dataset.Set) (task.Objective, error) {
	return mapping.NewObjective(d, data)
}

func (mappingTask) Score(ctx context.Context, test task.Test) (task.Scores, error) {
	plain := mapping.Test{Model: test.Model, Most: test.Most, WavelengthMM: test.WavelengthMM}
	main, err := plain.Score(ctx)
	if err != nil {
		return nil, err
	}
	test.Scored(len(main.Cases), len(main.Cases))
	s := &MappingScores{Performance: *main, drawn: main}
	if test.Misaligned {
		misaligned := plain
		misaligned.Errors = test.Tolerance
		s.Misaligned, err = misaligned.Score(ctx)
	}
	if err == nil && test.Bench != nil {
		onBench := plain
		onBench.Probe, onBench.Illumination = opticsOf(test)
		s.OnBench, err = onBench.Score(ctx)
	}
	if err == nil && test.Studies && len(main.Cases) > mapping.FewCases {
		plain.Most = mapping.FewCases
		s.drawn, err = plain.Score(ctx)
	}
	return s, err
}

// Main implements task.Scores.
func (s *MappingScores) Main() task.Scores { return &MappingScores{Performance: s.Performance} }

// SaveFigures implements task.Scores.
func (s *MappingScores) SaveFigures(prefix string) error { return s.drawn.SaveFigure(prefix) }

// Print implements task.Scores.
func (s *MappingScores) Print(w io.Writer) {
	fmt.Fprintln(w, "case\tGHz\tPCC\tin view, %\ton target, %\tseparation, dB")
	printCases(w, "", &s.Performance)
	printCases(w, ", misaligned", s.Misaligned)
	printCases(w, ", on the bench", s.OnBench)
}

func printCases(w io.Writer, condition string, p *mapping.Performance) {
	if p == nil {
		return
	}
	row := func(name, frequency string, s mapping.Scores, separation string) {
		fmt.Fprintf(w, "%s%s\t%s\t%.4f\t%.2f\t%.2f\t%s\n", name, condition, frequency, s.PCC, 100*s.Efficiency, 100*s.OnTarget, separation)
	}
	if len(p.Cases) > mapping.FewCases {
		row(fmt.Sprintf("the mean of %d", len(p.Cases)), "", p.Scores, "")
		return
	}
	for _, c := range p.Cases {
		separation := ""
		if c.SeparationDB != nil {
			separation = fmt.Sprintf("%.1f", *c.SeparationDB)
		}
		row(c.Name, fmt.Sprintf("%.4g", design.SpeedOfLight/c.WavelengthMM), c.Scores, separation)
	}
}
