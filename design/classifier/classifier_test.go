package classifier

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/dataset"
)

func headOf(t *testing.T, name string, settings ...string) *Head {
	d, err := design.Load(name, append(settings, "training.temperature=0.1")...)
	if err != nil {
		t.Fatal(err)
	}
	return NewHead(d)
}

func randomPowers(h *Head, rng *rand.Rand) []float64 {
	powers := make([]float64, len(h.places))
	for i := range powers {
		powers[i] = rng.Float64()
	}
	return powers
}

func TestLossSlopeMatchesFiniteDifferences(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, name := range []string{"classifier", "overlap-d1", "overlap-d1d", "overlap-d2", "overlap-d2d", "overlap-five"} {
		for i := range 4 {
			h := headOf(t, name, "training.loss="+[]string{design.LossDecision, design.LossPaper}[i/2])
			classes := [][]int{{3, 3, 3, 1, 1}, {7, 2, 9, 0, 4}}[i%2]
			classes, powers := classes[:h.design.Input.Objects], randomPowers(h, rng)
			want := fd.Gradient(nil, func(x []float64) float64 {
				loss, _ := h.loss(x, classes)
				return loss
			}, powers, &fd.Settings{Formula: fd.Central})
			if _, got := h.loss(powers, classes); !floats.EqualApprox(got, want, 1e-5) {
				t.Errorf("%s, %v: got %v, want %v", name, classes, got, want)
			}
		}
	}
}

func TestLossIsTheLeastOfEquation2(t *testing.T) {
	h, rng := headOf(t, "overlap-d1", "training.loss=paper"), rand.New(rand.NewPCG(2, 2))
	for range 200 {
		powers, a, b := randomPowers(h, rng), rng.IntN(10), rng.IntN(10)
		normalized := floats.ScaleTo(make([]float64, 20), 10/floats.Max(powers), powers)
		entropy := func(i, j int) float64 { return floats.LogSumExp(normalized) - (normalized[i]+normalized[j])/2 }
		want := entropy(a, b+10)
		if a != b {
			want = min(want, entropy(b, a+10), entropy(a, b), entropy(a+10, b+10))
		}
		if got, _ := h.loss(powers, []int{a, b}); math.Abs(got-want) > 1e-9 {
			t.Fatalf("classes %d and %d: got %v, want %v", a, b, got, want)
		}
	}
}

func TestDecisionLossIsTheShareOfRightPairs(t *testing.T) {
	h, rng := headOf(t, "overlap-d1"), rand.New(rand.NewPCG(3, 3))
	for range 200 {
		powers, a, b := randomPowers(h, rng), rng.IntN(10), rng.IntN(10)
		var right, all float64
		for i := range powers {
			for j := range i {
				share := math.Exp((powers[i] + powers[j]) * 10 / floats.Max(powers))
				if all += share; i%10 == a && j%10 == b || i%10 == b && j%10 == a {
					right += share
				}
			}
		}
		if got, _ := h.loss(powers, []int{a, b}); math.Abs(got+math.Log(right/all)) > 1e-9 {
			t.Fatalf("classes %d and %d: got %v, want %v", a, b, got, -math.Log(right/all))
		}
	}
}

func TestDecisionRules(t *testing.T) {
	for _, c := range []struct {
		design string
		lit    map[int]float64
		want   []int
	}{
		{"overlap-d1", map[int]float64{7: 3, 16: 2, 1: 1}, []int{6, 7}},
		{"overlap-d1", map[int]float64{4: 3, 14: 2, 1: 1}, []int{4, 4}},
		{"overlap-d1d", map[int]float64{7: 3, 27: 2.5, 16: 2, 1: 1}, []int{1, 6}},
		{"overlap-d2", map[int]float64{7: 3, 2: 2, 10: 1}, []int{7, 7}},
		{"overlap-d2", map[int]float64{7: 3, 2: 2, 11: 9}, []int{2, 7}},
		{"overlap-d2d", map[int]float64{7: 3, 17: 3, 2: 2, 5: 1, 21: 1}, []int{2, 5}},
		{"overlap-d2d", map[int]float64{7: 3, 2: 2, 21: 1}, []int{7}},
	} {
		h := headOf(t, c.design)
		powers := make([]float64, len(h.places))
		for detector, power := range c.lit {
			powers[detector] = power
		}
		if got := h.Decide(powers, len(c.want)); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestPairsUseEachPictureTwice(t *testing.T) {
	set, _ := dataset.Load(dataset.Sample, dataset.Test, 0)
	uses := make([]int, set.Len())
	for _, pair := range (Test{Set: set}).Groups(2, set.Len()) {
		uses[pair.Pictures[0]]++
		uses[pair.Pictures[1]]++
	}
	if slices.Min(uses) != 2 || slices.Max(uses) != 2 {
		t.Errorf("from %d to %d uses", slices.Min(uses), slices.Max(uses))
	}
}

func TestOverlap(t *testing.T) {
	if got := overlap([]byte{100, 100, 200, 0}, []byte{0, 30, 0, 10}); got != 0.75 {
		t.Errorf("got %v", got)
	}
}

func TestRouletteIsUnbiased(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, loss := range []float64{0, 0.1, 0.39, 2} {
		const draws = 200_000
		sum, skipped := 0.0, 0
		for range draws {
			weight := rouletteWeight(loss, 0.4, rng)
			if sum += weight; weight == 0 {
				skipped++
			}
		}
		if math.Abs(sum/draws-1) > 0.04 || (skipped > 0) != (loss < 0.4) {
			t.Errorf("loss %v: mean weight %v, %d skipped", loss, sum/draws, skipped)
		}
	}
}
