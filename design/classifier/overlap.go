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
			if all += int(grey); by[i] > 0 {
				on += int(grey)
			}
		}
		return float64(on) / float64(max(all, 1))
	}
	return max(covered(a, b), covered(b, a))
}

func (t Test) byOverlap(pairs []Trial, right []bool) (bins []OverlapBin) {
	var binned [10][]bool
	for i, pair := range pairs {
		bin := min(int(10*overlap(t.Set.Picture(pair.Pictures[0]), t.Set.Picture(pair.Pictures[1]))), 9)
		binned[bin] = append(binned[bin], right[i])
	}
	for bin, results := range binned {
		if len(results) > 0 {
			bins = append(bins, OverlapBin{10 * bin, len(results), share(results)})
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
	crowd := func(objects, classes int) Crowd {
		trials := make([]Trial, count)
		for i := range trials {
			chosen := rng.Perm(len(byClass))
			for k := range objects {
				pictures := byClass[chosen[k%classes]]
				trials[i].Pictures = append(trials[i].Pictures, pictures[rng.IntN(len(pictures))])
			}
		}
		if err = t.Measure(ctx, trials); err != nil {
			return Crowd{}
		}
		right := make([]bool, count)
		for i, trial := range trials {
			right[i] = slices.Equal(head.Distinct(trial.Powers, classes), slices.Compact(t.Classes(trial)))
		}
		return Crowd{objects, share(right)}
	}
	for objects := 2; objects <= 12 && err == nil; objects++ {
		if same = append(same, crowd(objects, 1)); objects >= 3 && objects <= min(5, len(byClass)) && err == nil {
			different = append(different, crowd(objects, objects))
		}
	}
	return different, same, err
}
