package decoder

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design/classifier"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/internal/figure"
)

// Quality is the mean over pictures, each pair taken in the order that fits better.
type Quality struct {
	SSIM   float64 `json:"ssim"`
	PSNRDB float64 `json:"psnr_db"`
}

// A Performance sets the decoder beside what the decided classes alone give: each one's mean training picture.
type Performance struct {
	Pairs      int     `json:"pairs"`
	Decoder    Quality `json:"decoder"`
	ClassMeans Quality `json:"class_means"`
	examples   [][]figure.Panel
}

const (
	shownPairs = 8
	bestPSNRDB = 100 // a perfect picture's would be infinite
)

var exampleRows = []string{"overlap", "first", "decoded", "second", "decoded"}

// Score tests a model's decoder on count pairs.
func Score(ctx context.Context, test classifier.Test, training *dataset.Set, count int) (*Performance, error) {
	d := test.Model.Design
	network, err := Of(test.Model)
	if err != nil {
		return nil, err
	}
	if err := classifier.CheckLabels(d, training); err != nil {
		return nil, err
	}
	pairs := test.Groups(2, count)
	if err := test.Measure(ctx, pairs); err != nil {
		return nil, err
	}
	p := &Performance{Pairs: count, examples: make([][]figure.Panel, len(exampleRows))}
	head, loader, means := classifier.NewHead(d), pictureLoader(test.Set), classMeans(training, d.Detectors.Classes)
	for i, pair := range pairs {
		truth, classes := truths(loader, pair), head.Decide(pair.Powers, 2)
		decoded := p.Decoder.add(truth, network.Decode(pair.Powers), count)
		p.ClassMeans.add(truth, [2]*mat.Dense{means[classes[0]], means[classes[1]]}, count)
		if i < shownPairs {
			for row, picture := range []*mat.Dense{mat.DenseCopyOf(loader.Object(pair.Pictures...)), truth[0], decoded[0], truth[1], decoded[1]} {
				scale := &figure.Scale{Palette: figure.Gray, Max: max(1, mat.Max(picture))}
				p.examples[row] = append(p.examples[row], figure.Panel{Image: picture, Scale: scale})
			}
		}
	}
	return p, nil
}

// add counts one of count pairs, and returns the guesses in the truth's order.
func (q *Quality) add(truth, guess [2]*mat.Dense, count int) [2]*mat.Dense {
	psnr := func(k, j int) float64 {
		return min(metric.PSNR(metric.Pixels(truth[k]), metric.Pixels(guess[j]), 1), bestPSNRDB)
	}
	if psnr(0, 1)+psnr(1, 0) > psnr(0, 0)+psnr(1, 1) {
		guess[0], guess[1] = guess[1], guess[0]
	}
	for k := range truth {
		q.SSIM += metric.SSIM(truth[k], guess[k], 1) / float64(2*count)
		q.PSNRDB += psnr(k, k) / float64(2*count)
	}
	return guess
}

func classMeans(set *dataset.Set, classes int) []*mat.Dense {
	means, counts, loader := make([]*mat.Dense, classes), make([]float64, classes), pictureLoader(set)
	for class := range means {
		means[class] = mat.NewDense(Side, Side, nil)
	}
	for i, class := range set.Labels {
		means[class].Add(means[class], loader.Object(i))
		counts[class]++
	}
	for class, mean := range means {
		mean.Scale(1/max(counts[class], 1), mean)
	}
	return means
}

// SaveFigure shows the first pairs and what was decoded from them, in files whose paths start with the prefix.
func (p *Performance) SaveFigure(prefix string) error {
	return figure.Save(prefix+"decoder", figure.Panels{Title: "Decoded from the detectors' powers", Rows: exampleRows, Cells: p.examples, Side: 56})
}
