package experiment

import (
	"cmp"
	"context"
	"fmt"

	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/script"
	"github.com/thzlab/thzlab/scan"
)

type judgeArgs struct {
	Scans  scanRefs `json:"scans,omitzero"`
	Model  string   `json:"model,omitzero"`
	Layers string   `json:"layers,omitzero"`
}

// scanRefs is a list of scans, or one by itself.
type scanRefs []scanRef

func (scanRefs) Describe() string { return "a scan, or a list of scans or their numbers" }

func (r *scanRefs) UnmarshalJSON(data []byte) error { return unmarshalOneOrMany(data, (*[]scanRef)(r)) }

// judgement is the last result of a judge, and what it was asked.
type judgement struct {
	question string
	result   any
}

// judge makes a script function of Compare, Diagnose or Report. Without scans, it takes all so far.
// The same question twice running is answered once, or a rehearsal would take hours to find a loop that never ends.
func judge[R any](d *desk, name string, job func(context.Context, runs.Options) (R, error)) script.Function {
	return script.Func(name, func(ctx context.Context, a judgeArgs) (any, error) {
		o, err := d.compareOptions(a)
		if err != nil {
			return nil, err
		}
		if question := fmt.Sprint(name, o); question != d.judged.question {
			result, err := job(ctx, o)
			if err != nil {
				return nil, err
			}
			d.judged = judgement{question, result}
		}
		return d.judged.result, nil
	}, script.Desk, script.Costly)
}

func (d *desk) compareOptions(a judgeArgs) (runs.Options, error) {
	o := runs.Options{Model: d.path(a.Model), Layers: design.LayerModel(a.Layers), Out: d.dir, Rehearsal: d.rehearsal}
	numbers, err := d.chosenScans(a.Scans)
	for _, number := range numbers {
		o.Runs = append(o.Runs, scan.Numbered(d.dir, number))
	}
	return o, cmp.Or(err, checkPaths(a.Model))
}
