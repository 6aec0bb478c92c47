// Package task is what training and evaluation know of a network's purpose. Package tasks has the built-in ones,
// and a Go program can train with an Objective of its own.
package task

import (
	"context"
	"io"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
)

// A Task is a purpose, such as imaging or classifying. It gives the samples and the loss for training, and the scores of a model.
type Task interface {
	// Data loads the pictures that the task takes from a source, as dataset.Load names it. It returns nil if it takes none.
	Data(d design.Design, source string, split dataset.Split) (*dataset.Set, error)
	// NewObjective is called once for each core that trains.
	NewObjective(d design.Design, data *dataset.Set) (Objective, error)
	Score(ctx context.Context, test Test) (Scores, error)
}

// A Test says what to score.
type Test struct {
	Model  *design.Model
	Data   *dataset.Set
	Source string // of Data, for a study that needs the training pictures too
	Most   int    // objects to score, for a task that takes no Data

	Bench        *design.Optics // nil is the true image under a plane wave
	WavelengthMM float64        // 0 is the design's
	Misaligned   bool           // to score also under errors from Tolerance
	Studies      bool           // to run the slower analyses, and prepare their figures
	Tolerance    design.Vaccination

	// Scored is told, as soon as the main scores are known, how many objects they are of and how many samples they took.
	Scored func(objects, samples int)
}

// Scores are a task's results. They encode as a JSON object.
type Scores interface {
	// Main returns a copy with only the main scores.
	Main() Scores
	// Print writes tables, with tabs between their columns.
	Print(w io.Writer)
	// SaveFigures saves the figures of a Test with Studies. Each file's path starts with the prefix.
	SaveFigures(prefix string) error
}
