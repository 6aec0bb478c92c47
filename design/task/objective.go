package task

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
)

// An Objective draws samples and gives the loss of their images. It belongs to one goroutine.
//
// The trainer draws many samples before it asks for their loss. So Draw must not depend on Loss,
// and Loss must take all that it needs from the sample.
type Objective interface {
	// Draw adds count samples to a group.
	Draw(group Group, count int)
	// Loss returns a sample's loss, and its slope with respect to each pixel of the image. A nil slope skips backpropagation.
	// The slope has to last only until the next call.
	Loss(sample Sample, result Result) (loss float64, slope *mat.Dense)
}

// NewObjective makes an Objective. Training calls it once for each core. Data is nil if training was given none.
type NewObjective func(d design.Design, data *dataset.Set) (Objective, error)

// A Group is a few samples that share one draw of assembly errors.
type Group interface {
	// Rand is the group's generator. An objective that uses no other trains repeatably, also across checkpoints.
	Rand() *rand.Rand
	// SetWavelength lights the samples that follow at one of the recipe's multiples of a wavelength, drawn at random.
	// Until it is called, that wavelength is the design's.
	SetWavelength(mm float64)
	// Add sends a sample through the stack, and returns the power that leaves its object. An opaque object is left out.
	// The caller may use the sample's arrays again afterwards.
	Add(sample Sample) (inputPower float64)
}

// A Sample is an object, the way that its light goes, and what is wanted of it.
type Sample struct {
	Object    *mat.Dense // on the design's input pixels
	Direction design.Direction
	// Target and Classes pass unread from Draw to Loss.
	Target  *mat.Dense // the wanted image, on the output pixels
	Classes []int
	// Penalty marks a sample whose loss adds to that of the others in its group, and which does not count as one more.
	Penalty bool
}

// A Result is what became of a sample's light.
type Result struct {
	// Image is the mean intensity in each output pixel, or the mean reading there when training through a probe.
	Image *mat.Dense
	// InputPower is the power that left the object.
	InputPower float64
	// EfficiencyPerLevel turns a sum over the image's pixels into a share of InputPower.
	EfficiencyPerLevel float64
	// Rand is a generator for this sample, which gives the same numbers on every device and after a checkpoint.
	Rand *rand.Rand
}
