package decoder

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/classifier"
	"github.com/thzlab/thzlab/design/dataset"
)

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	set, _ := dataset.Load(dataset.Sample, dataset.Train, 0)
	trainer := newTrainer(newNetwork(3, []int{5, 2 * pictureSize}, rng), set)
	batch := make([]classifier.Trial, 8)
	for i := range batch {
		batch[i] = classifier.Trial{Pictures: []int{i, i + 8}, Powers: []float64{rng.Float64(), rng.Float64(), rng.Float64()}}
	}
	for i, l := range trainer.layers {
		for _, at := range []int{1, l.out + 2, (l.in+rowBias)*l.out + 3, (l.in+rowScale)*l.out + 4, (l.in + rowShift) * l.out} {
			const step = 1e-3
			trainer.differentiate(batch)
			got := float64(trainer.gradients[i][at])
			l.values[at] += step
			plus := trainer.differentiate(batch)
			l.values[at] -= 2 * step
			want := (plus - trainer.differentiate(batch)) / (2 * step)
			l.values[at] += step
			if math.Abs(got-want) > 0.03*math.Abs(want)+0.5 {
				t.Errorf("layer %d, value %d: got %v, want %v", i, at, got, want)
			}
		}
	}
}

func TestTheBuiltInDecoderBeatsClassMeans(t *testing.T) {
	model, err := design.LoadModel("overlap-d1d")
	if err != nil {
		t.Fatal(err)
	}
	test, _ := dataset.Load(dataset.Sample, dataset.Test, 0)
	training, _ := dataset.Load(dataset.Sample, dataset.Train, 0)
	p, err := Score(t.Context(), classifier.Test{Model: model, Set: test}, training, 100)
	if err != nil || p.Decoder.SSIM < p.ClassMeans.SSIM+0.05 || p.Decoder.PSNRDB < p.ClassMeans.PSNRDB+0.5 {
		t.Errorf("%+v, %v", p, err)
	}
}
