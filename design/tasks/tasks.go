// Package tasks has the built-in tasks, each with its scores and their tables.
package tasks

import (
	"fmt"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/task"
)

var builtIn = map[string]task.Task{design.TaskImager: imagerTask{}, design.TaskClassifier: classifierTask{}, design.TaskMapping: mappingTask{}}

// Of returns a design's task.
func Of(d design.Design) (task.Task, error) {
	if t, found := builtIn[d.Task]; found {
		return t, nil
	}
	return nil, fmt.Errorf("there is no task %q", d.Task)
}

// onPictures is the part of a task that learns from a data set.
type onPictures struct{}

func (onPictures) Data(d design.Design, source string, split dataset.Split) (*dataset.Set, error) {
	return dataset.Load(source, split, d.Input.Pixels)
}

func opticsOf(test task.Test) (*design.Probe, design.Illumination) {
	if test.Bench == nil {
		return nil, design.Illumination{}
	}
	return &test.Bench.Probe, test.Bench.Illumination
}
