package classifier

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
)

// CheckLabels reports a set that cannot train or test a classifier.
func CheckLabels(d design.Design, set *dataset.Set) error {
	if set.Labels == nil {
		return fmt.Errorf("data %s has no labels; a classifier needs an IDX labels file, or a folder of PNGs for each class", set.Name)
	}
	if highest := int(slices.Max(set.Labels)); highest >= d.Detectors.Classes {
		return fmt.Errorf("data %s has labels up to %d, and the design has detectors.classes = %d", set.Name, highest, d.Detectors.Classes)
	}
	return nil
}

// A Test scores a classifier on a labelled set of pictures.
type Test struct {
	Model *design.Model
	Set   *dataset.Set
	// Probe and Illumination are a bench's. Without a probe, detectors take in all the power that falls on them.
	Probe        *design.Probe
	Illumination design.Illumination
	WavelengthMM float64            // 0 is the design's
	Errors       design.Vaccination // the range of random assembly errors, if any
}

// A Trial is pictures on top of one another, and what the detectors made of them.
type Trial struct {
	Pictures   []int
	Powers     []float64
	Efficiency float64 // the share of the input that the detectors received
}

// classes gives the true classes of a trial, in rising order.
func (t Test) classes(trial Trial) (classes []int) {
	for _, picture := range trial.Pictures {
		classes = append(classes, int(t.Set.Labels[picture]))
	}
	slices.Sort(classes)
	return classes
}

// Groups makes count trials of several pictures, drawn without replacement until the set is used up.
// Pairs, as many as the test set has pictures, are the paper's T2; single pictures are its T1.
func (t Test) Groups(objects, count int) []Trial {
	rng := rand.New(rand.NewPCG(uint64(objects), 0))
	var deck []int
	trials := make([]Trial, count)
	for i := range trials {
		for len(deck) < objects {
			deck = append(deck, rng.Perm(t.Set.Len())...)
		}
		trials[i].Pictures, deck = deck[:objects:objects], deck[objects:]
	}
	return trials
}

// Measure fills in each trial's powers.
func (t Test) Measure(ctx context.Context, trials []Trial) error {
	d := t.Model.Design
	if err := CheckLabels(d, t.Set); err != nil {
		return err
	}
	return design.Survey{
		Model: t.Model, Direction: design.Forward, Probe: t.Probe, Errors: t.Errors, Count: len(trials),
		Setup: design.Setup{WavelengthMM: t.WavelengthMM, Illumination: t.Illumination},
		Start: func() (func(int) *mat.Dense, func(int, *mat.Dense, design.Reading)) {
			loader, head := t.Set.Loader(d.Input), NewHead(d)
			object := func(i int) *mat.Dense { return loader.Object(trials[i].Pictures...) }
			return object, func(i int, _ *mat.Dense, r design.Reading) {
				trials[i].Powers = slices.Clone(head.Powers(r.Image))
				trials[i].Efficiency = floats.Sum(trials[i].Powers) * r.EfficiencyPerLevel
			}
		},
	}.Run(ctx)
}

// A Performance is how a classifier does on a test set.
type Performance struct {
	// Accuracy is on single objects (T1).
	Accuracy float64 `json:"accuracy"`
	// AccuracyPairs is the share of pairs with both classes right (T2), for a design that sees overlapping objects.
	AccuracyPairs *float64 `json:"accuracy_pairs,omitempty"`
	// AccuracyGroups is the same for groups of the design's size, where that is more than two.
	AccuracyGroups *float64 `json:"accuracy_groups,omitempty"`
	Efficiency     float64  `json:"efficiency"`
	// Confusion counts single objects by [true][decided] class, and ConfusionPairs the objects in pairs.
	Confusion      [][]int `json:"confusion"`
	ConfusionPairs [][]int `json:"confusion_pairs,omitempty"`
	// ByOverlap sorts the pairs by how far they overlap (Eq. 18).
	ByOverlap []OverlapBin `json:"by_overlap,omitempty"`
}

// Score measures single objects and, if the design is for them, overlapping ones.
func (t Test) Score(ctx context.Context) (*Performance, error) {
	p, objects := &Performance{}, t.Model.Design.Input.Objects
	for _, size := range slices.Compact([]int{1, min(2, objects), objects}) {
		trials := t.Groups(size, t.Set.Len())
		if err := t.Measure(ctx, trials); err != nil {
			return nil, err
		}
		right, confusion := t.judge(trials)
		switch accuracy := share(right); size {
		case 1:
			p.Accuracy, p.Confusion = accuracy, confusion
			for _, trial := range trials {
				p.Efficiency += trial.Efficiency / float64(len(trials))
			}
		case 2:
			p.AccuracyPairs, p.ConfusionPairs, p.ByOverlap = &accuracy, confusion, t.byOverlap(trials, right)
		default:
			p.AccuracyGroups = &accuracy
		}
	}
	return p, nil
}

// judge says which trials were decided rightly. For the confusion matrix, classes that were found count as
// right, and those that were missed pair up with the wrong ones in order.
func (t Test) judge(trials []Trial) (right []bool, confusion [][]int) {
	head := NewHead(t.Model.Design)
	confusion = make([][]int, t.Model.Design.Detectors.Classes)
	for i := range confusion {
		confusion[i] = make([]int, len(confusion))
	}
	for _, trial := range trials {
		decided := head.Decide(trial.Powers, len(trial.Pictures))
		var missed []int
		for _, class := range t.classes(trial) {
			if at := slices.Index(decided, class); at >= 0 {
				decided = slices.Delete(decided, at, at+1)
				confusion[class][class]++
			} else {
				missed = append(missed, class)
			}
		}
		for i, class := range missed {
			confusion[class][decided[i]]++
		}
		right = append(right, len(missed) == 0)
	}
	return right, confusion
}

func share(right []bool) float64 {
	count := 0
	for _, ok := range right {
		if ok {
			count++
		}
	}
	return float64(count) / float64(len(right))
}
