// Package decoder recovers both overlapping phase pictures from a classifier's detector powers, with the small
// electronic network of Mengu et al. (2022), Eq. 12-16.
package decoder

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab/design"
)

const (
	// Side is the size of the decoded pictures.
	Side        = 28
	pictureSize = Side * Side
	leak        = 0.1
	normEpsilon = 1e-3
)

var widths = []int{100, 400, 2 * pictureSize}

// A Network is a trained decoder. It belongs to one goroutine.
type Network struct{ layers []*layer }

// A layer is fully connected, then leaky, then batch-normalized. All its numbers are the rows of one matrix:
// a row of weights for each input, then the rows named below.
type layer struct {
	in, out int
	values  []float32
	// Of the latest batch:
	input, linear, normalized, output blas32.General
	deviation                         []float32
}

const (
	rowBias = iota
	rowScale
	rowShift
	rowMean // the last two are not trained, but follow the batches
	rowVariance
	extraRows
)

func (l *layer) row(of []float32, which int) []float32 { return of[(l.in+which)*l.out:][:l.out] }

func general(rows, columns int, data []float32) blas32.General {
	if cap(data) < rows*columns {
		data = make([]float32, rows*columns)
	}
	return blas32.General{Rows: rows, Cols: columns, Stride: columns, Data: data[:rows*columns]}
}

func newNetwork(inputs int, widths []int, rng *rand.Rand) *Network {
	n := &Network{}
	for _, width := range widths {
		l := &layer{in: inputs, out: width, values: make([]float32, (inputs+extraRows)*width)}
		for i := range inputs * width {
			l.values[i] = float32(rng.NormFloat64() / math.Sqrt(float64(inputs)))
		}
		for i := range width {
			l.row(l.values, rowScale)[i], l.row(l.values, rowVariance)[i] = 1, 1
		}
		n.layers, inputs = append(n.layers, l), width
	}
	return n
}

func (l *layer) forward(input blas32.General, training bool) blas32.General {
	batch := input.Rows
	l.input, l.linear = input, general(batch, l.out, l.linear.Data)
	l.normalized, l.output = general(batch, l.out, l.normalized.Data), general(batch, l.out, l.output.Data)
	l.deviation = general(1, l.out, l.deviation).Data
	blas32.Gemm(blas.NoTrans, blas.NoTrans, 1, input, general(l.in, l.out, l.values), 0, l.linear)
	bias, scale, shift := l.row(l.values, rowBias), l.row(l.values, rowScale), l.row(l.values, rowShift)
	means, variances := l.row(l.values, rowMean), l.row(l.values, rowVariance)
	for unit := range l.out {
		var sum, squares float32
		for at := unit; at < batch*l.out; at += l.out {
			l.linear.Data[at] += bias[unit]
			v := l.linear.Data[at] * slopeOfLeaky(l.linear.Data[at])
			l.normalized.Data[at], sum, squares = v, sum+v, squares+v*v
		}
		mean, variance := means[unit], variances[unit]
		if training {
			const memory = 0.02
			mean = sum / float32(batch)
			variance = max(0, squares/float32(batch)-mean*mean)
			means[unit] += memory * (mean - means[unit])
			variances[unit] += memory * (variance - variances[unit])
		}
		l.deviation[unit] = float32(math.Sqrt(float64(variance + normEpsilon)))
		for at := unit; at < batch*l.out; at += l.out {
			l.normalized.Data[at] = (l.normalized.Data[at] - mean) / l.deviation[unit]
			l.output.Data[at] = scale[unit]*l.normalized.Data[at] + shift[unit]
		}
	}
	return l.output
}

// slopeOfLeaky does not branch, as the sign is as good as random.
func slopeOfLeaky(x float32) float32 { return 1 - (1-leak)*float32(math.Float32bits(x)>>31) }

// backward takes the slope at the output, which it spoils, fills the gradient of values, and leaves the slope in place of the input.
func (l *layer) backward(slope blas32.General, gradient []float32) blas32.General {
	batch := slope.Rows
	for unit, scale := range l.row(l.values, rowScale) {
		var byShift, byScale, byBias float32
		for at := unit; at < batch*l.out; at += l.out {
			byShift, byScale = byShift+slope.Data[at], byScale+slope.Data[at]*l.normalized.Data[at]
		}
		gain, share := scale/l.deviation[unit], 1/float32(batch)
		for at := unit; at < batch*l.out; at += l.out {
			slope.Data[at] = (slope.Data[at] - (byShift+byScale*l.normalized.Data[at])*share) * gain * slopeOfLeaky(l.linear.Data[at])
			byBias += slope.Data[at]
		}
		l.row(gradient, rowBias)[unit], l.row(gradient, rowScale)[unit], l.row(gradient, rowShift)[unit] = byBias, byScale, byShift
	}
	blas32.Gemm(blas.Trans, blas.NoTrans, 1, l.input, slope, 0, general(l.in, l.out, gradient))
	blas32.Gemm(blas.NoTrans, blas.Trans, 1, slope, general(l.in, l.out, l.values), 0, l.input)
	return l.input
}

// forward takes each sample's detector powers, on any scale.
func (n *Network) forward(powers [][]float64, training bool) blas32.General {
	x := general(len(powers), n.layers[0].in, nil)
	for i, sample := range powers {
		mean := stat.Mean(sample, nil) + 1e-300
		for j, power := range sample {
			x.Data[i*x.Cols+j] = float32(power/mean - 1)
		}
	}
	for _, l := range n.layers {
		x = l.forward(x, training)
	}
	return x
}

// Decode returns the two pictures, in no particular order and with values from 0 to 1.
func (n *Network) Decode(powers []float64) (pictures [2]*mat.Dense) {
	output := n.forward([][]float64{powers}, false).Data
	for k := range pictures {
		pictures[k] = mat.NewDense(Side, Side, nil)
		pictures[k].Apply(func(y, x int, _ float64) float64 { return min(max(float64(output[k*pictureSize+y*Side+x]), 0), 1) }, pictures[k])
	}
	return pictures
}

func layerName(i int) string { return fmt.Sprint("layer", i+1) }

// weights rounds to 8 significant bits, which halves a model file.
func (n *Network) weights() map[string]*mat.Dense {
	all := map[string]*mat.Dense{}
	for i, l := range n.layers {
		values := make([]float64, len(l.values))
		for j, v := range l.values {
			const dropped = 1<<16 - 1 // the low bits of a float32
			values[j] = float64(math.Float32frombits((math.Float32bits(v) + dropped/2 + 1) &^ dropped))
		}
		all[layerName(i)] = mat.NewDense(l.in+extraRows, l.out, values)
	}
	return all
}

// Of returns a model's decoder.
func Of(m *design.Model) (*Network, error) {
	if m.Decoder == nil || m.Design.Task != design.TaskClassifier {
		return nil, errors.New("the model has no decoder; add one with \"thzlab design decoder\"")
	}
	n, inputs := &Network{}, len(m.Design.DetectorPixels())
	for i, width := range widths {
		weights := m.Decoder[layerName(i)]
		if weights == nil || weights.RawMatrix().Rows != inputs+extraRows || weights.RawMatrix().Cols != width {
			return nil, fmt.Errorf("the decoder's %s does not fit the model; train the decoder again", layerName(i))
		}
		l := &layer{in: inputs, out: width}
		for _, v := range weights.RawMatrix().Data {
			l.values = append(l.values, float32(v))
		}
		n.layers, inputs = append(n.layers, l), width
	}
	return n, nil
}
