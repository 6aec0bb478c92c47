package tasks

import (
	"context"
	"fmt"
	"strings"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/task"
)

// A Brief is the few scores by which two stacks for one task are weighed. Those that a task lacks are nil.
type Brief struct {
	Accuracy    *float64 `json:"accuracy,omitempty"`
	PCC         *float64 `json:"pcc_object,omitempty"`
	Efficiency  float64  `json:"efficiency"` // into the field of view, onto the detectors or onto the target
	Suppression *float64 `json:"suppression,omitempty"`
}

// Briefly scores a model on the first few test digits or, for a mapping, on its first few cases.
func Briefly(ctx context.Context, model *design.Model) (b Brief, err error) {
	purpose, err := Of(model.Design)
	if err != nil {
		return b, err
	}
	test := task.Test{Model: model, Most: 30, Scored: func(int, int) {}}
	if model.Design.Task == design.TaskClassifier {
		test.Most = 200 // as one picture says only right or wrong
	}
	if test.Data, err = purpose.Data(model.Design, "", dataset.Test); err != nil {
		return b, err
	}
	if test.Data != nil {
		test.Data = test.Data.First(test.Most)
	}
	scores, err := purpose.Score(ctx, test)
	switch s := scores.(type) {
	case *ImagerScores:
		b = Brief{PCC: &s.Forward.PCC, Efficiency: s.Forward.Efficiency, Suppression: &s.Suppression}
	case *ClassifierScores:
		b = Brief{Accuracy: &s.Accuracy, Efficiency: s.Efficiency}
	case *MappingScores:
		b = Brief{PCC: &s.PCC, Efficiency: s.OnTarget}
	}
	return b, err
}

func (b Brief) String() string {
	var parts []string
	if b.Accuracy != nil {
		parts = append(parts, fmt.Sprintf("accuracy %.1f%%", 100**b.Accuracy))
	}
	if b.PCC != nil {
		parts = append(parts, fmt.Sprintf("PCC with the wanted image %.3f", *b.PCC))
	}
	parts = append(parts, fmt.Sprintf("efficiency %.2f%%", 100*b.Efficiency))
	if b.Suppression != nil {
		parts = append(parts, fmt.Sprintf("forward/backward %.1f", *b.Suppression))
	}
	return strings.Join(parts, ", ")
}
