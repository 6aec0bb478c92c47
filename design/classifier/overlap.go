package classifier

import (
	"context"
	"math/rand/v2"
	"slices"
)

// An OverlapBin holds the pairs whose overlap is from FromPercent up to ten more.
type OverlapBin struct {
	FromPercent int     `json:"from_percent"`
	Pairs       int     `json:"pairs"`
	Accuracy    float64 `json:"accuracy"`
}

// overlap is the larger of the shares of each picture's sum that lies on the other (Eq. 18).
func overlap(a, b []byte) float64 {
	covered := func(picture, by []byte) float64 {
		on, all := 0, 0
		for i, grey := range picture {
			all += int(grey)
			if by[i] > 0 {
				on += int(grey)
			}
		}
		return float64(on) / float64(max(all, 1))
	}
	return max(covered(a, b), covered(b, a))
}

func (t Test) byOverlap(pairs []Trial, right []bool) (bins []OverlapBin) {
	const count = 10
	var binned [count][]bool
	for i, pair := range pairs {
		bin := min(int(count*overlap(t.Set.Picture(pair.Pictures[0]), t.Set.Picture(pair.Pictures[1]))), count-1)
		binned[bin] = append(binned[bin], right[i])
	}
	for bin, results := range binned {
		if len(results) > 0 {
			bins = append(bins, OverlapBin{100 / count * bin, len(results), share(results)})
		}
	}
	return bins
}

// A Crowd is the accuracy with some number of objects on top of one another.
type Crowd struct {
	Objects  int     `json:"objects"`
	Accuracy float64 `json:"accuracy"`
}

// Crowds tests beyond what the design was trained for: 3 to 5 objects of different classes, which must all
// be among the largest scores, and 2 to 12 of one class, which must have the largest. Each takes count trials.
func (t Test) Crowds(ctx context.Context, count int) (different, same []Crowd, err error) {
	if err := CheckLabels(t.Model.Design, t.Set); err != nil {
		return nil, nil, err
	}
	byClass := make([][]int, t.Model.Design.Detectors.Classes)
	for picture, class := range t.Set.Labels {
		byClass[class] = append(byClass[class], picture)
	}
	byClass = slices.DeleteFunc(byClass, func(pictures []int) bool { return len(pictures) == 0 })
	rng, head := rand.New(rand.NewPCG(0, 0)), NewHead(t.Model.Design)
	crowd := func(objects, classes int) (Crowd, error) {
		trials := make([]Trial, count)
		for i := range trials {
			chosen := rng.Perm(len(byClass))
			for k := range objects {
				pictures := byClass[chosen[k%classes]]
				trials[i].Pictures = append(trials[i].Pictures, pictures[rng.IntN(len(pictures))])
			}
		}
		if err := t.Measure(ctx, trials); err != nil {
			return Crowd{}, err
		}
		right := make([]bool, count)
		for i, trial := range trials {
			right[i] = slices.Equal(head.distinct(trial.Powers, classes), slices.Compact(t.classes(trial)))
		}
		return Crowd{objects, share(right)}, nil
	}
	const mostAlike, fewestDifferent, mostDifferent = 12, 3, 5
	for objects := 2; objects <= mostAlike; objects++ {
		c, err := crowd(objects, 1)
		if err != nil {
			return nil, nil, err
		}
		same = append(same, c)
		if objects < fewestDifferent || objects > min(mostDifferent, len(byClass)) {
			continue
		}
		if c, err = crowd(objects, objects); err != nil {
			return nil, nil, err
		}
		different = append(different, c)
	}
	return different, same, nil
}
