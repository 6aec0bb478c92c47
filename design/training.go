package design

// Training is the recipe in a design's [training] table. Every key has a default that suits the task.
type Training struct {
	Samples     int     `toml:"samples"`
	Batch       int     `toml:"batch"`
	Seed        uint64  `toml:"seed"`
	Rate        float64 `toml:"rate"`         // Adam's step, in radians of phase
	Schedule    string  `toml:"schedule"`     // "cosine", "linear", "step" or "constant"
	Momentum    float64 `toml:"momentum"`     // Adam's beta 1
	WeightDecay float64 `toml:"weight_decay"` // above 0, the optimizer is AdamW
	ShiftPixels int     `toml:"shift_pixels"` // objects move by up to this many input pixels
	Flip        bool    `toml:"flip"`         // objects are mirrored at random in x and y
	// Group is the number of samples that share a draw of errors and wavelength, and an imager's pass in the blocked direction.
	Group int `toml:"group"`
	// Wavelengths are multiples of the design's, of which each group draws one. A repeated value is drawn more often.
	Wavelengths []float64 `toml:"wavelengths"`
	// WrapUntil is the share of training in which a feature that leaves the relief comes back a full wave away.
	// That frees it, but is a jump in absorption and at other wavelengths, so the rest of training holds it at the edge.
	WrapUntil float64 `toml:"wrap_until"`
	// RoundFrom is the share of training after which thicknesses are rounded to the printer's levels.
	RoundFrom float64 `toml:"round_from"`

	// An imager's loss is 1 - PCC - EfficiencyWeight log(passed) + BlockingWeight blocked.
	EfficiencyWeight float64 `toml:"efficiency_weight"`
	BlockingWeight   float64 `toml:"blocking_weight"`
	// Temperature scales a classifier's signals before the softmax.
	Temperature float64 `toml:"temperature"`
	// Loss is a classifier's: LossDecision or LossPaper. For single objects both are the cross-entropy.
	Loss string `toml:"loss,omitempty"`
	// SkipBelow is a classifier's loss under which a sample is backpropagated only now and then, with more weight.
	SkipBelow float64 `toml:"skip_below,omitzero"`
}

// The losses of a classifier of overlapping objects.
const (
	// LossDecision is the negative log of the chance that the right signals are the largest.
	LossDecision = "decision"
	// LossPaper is Mengu et al.'s, which also asks the right signals to be equal.
	LossPaper = "paper"
)

func defaultTraining(d Design) Training {
	t := Training{Samples: 400_000, Batch: 16, Seed: 1, Rate: 0.4, Schedule: "cosine", Momentum: 0.9,
		Group: 4, Wavelengths: []float64{1}, WrapUntil: 0.7}
	switch {
	case d.Task == TaskClassifier:
		t.Batch, t.Rate, t.Temperature, t.Loss = 32, 0.05, 0.1, LossDecision
		return t
	case d.Task == TaskMapping:
		t.Samples, t.Batch, t.Rate, t.EfficiencyWeight = 2400, 8, 0.3, 0.1
		return t
	case d.Layers.Extinction > 0:
		t.EfficiencyWeight, t.BlockingWeight = 0.08, 5 // absorption makes both efficiencies ten times smaller
	default:
		t.EfficiencyWeight, t.BlockingWeight = 0.2, 1.5
	}
	t.ShiftPixels, t.Flip = (d.Input.Pixels*5+7)/14, true // the paper's 10 of 28 and 5 of 15
	return t
}

func (t Training) check(c *checker, d Design) {
	c.between("training.samples", float64(t.Samples), 1, 1e10)
	c.between("training.batch", float64(t.Batch), 1, 4096)
	c.between("training.rate", t.Rate, 1e-9, 10)
	c.oneOf("training.schedule", t.Schedule, "cosine", "linear", "step", "constant")
	c.between("training.momentum", t.Momentum, 0, 0.999)
	c.between("training.weight_decay", t.WeightDecay, 0, 1)
	c.between("training.shift_pixels", float64(t.ShiftPixels), 0, float64(d.Input.Pixels/2))
	c.between("training.group", float64(t.Group), 1, 64)
	c.between("training.wrap_until", t.WrapUntil, 0, 1)
	c.between("training.round_from", t.RoundFrom, 0, 1)
	c.between("the number of training.wavelengths", float64(len(t.Wavelengths)), 1, 32)
	for _, factor := range t.Wavelengths {
		c.between("a value of training.wavelengths, which are multiples of wavelength_mm,", factor, 0.5, 2)
	}
	c.between("training.efficiency_weight", t.EfficiencyWeight, 0, 1e3)
	c.between("training.blocking_weight", t.BlockingWeight, 0, 1e6)
	if d.Task == TaskClassifier {
		c.between("training.temperature", t.Temperature, 1e-3, 1e3)
		c.oneOf("training.loss", t.Loss, LossDecision, LossPaper)
		c.between("training.skip_below", t.SkipBelow, 0, 10)
	}
}
