package gpam

import (
	"cmp"
	"context"
	"errors"
	"image"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/classifier"
	"github.com/thzlab/thzlab/design/dataset"
	"github.com/thzlab/thzlab/design/metric"
)

// Ratios are the shares of the input's pixels, most relevant first, that a Study segments and masks.
var Ratios = []float64{0, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5}

// The ways of ranking pixels that a Study compares. All but the first are controls.
const (
	methodGPAM          = "gpam"
	methodField         = "field alone"
	methodRandomNetwork = "random network"
	methodRandom        = "random"
)

var methods = []string{methodGPAM, methodField, methodRandomNetwork, methodRandom}

// Measures are one method's means over the pictures that were classified rightly. Lists follow Ratios.
type Measures struct {
	Method string `json:"method"`
	// Pointing is the share of maps whose peak is on the object.
	Pointing float64 `json:"pointing"`
	// Foreground is the share of the relevance on the object, and Gain that over the object's share of the area.
	Foreground float64 `json:"foreground_ratio"`
	Gain       float64 `json:"gain"`
	// IoU is of the object and the top pixels. The next four are at each picture's best ratio, the poster's k*.
	IoU              []float64 `json:"iou"`
	BestIoU          float64   `json:"best_iou"`
	BestRatio        float64   `json:"best_ratio"`
	BoxIoU           float64   `json:"box_iou"`
	CentreDistanceMM float64   `json:"centre_distance_mm"`
	// Confidence and Accuracy are with the top pixels made opaque.
	Confidence []float64 `json:"confidence"`
	Accuracy   []float64 `json:"accuracy"`
	// FlipRatio is the least ratio that changes the decision, or 1 if none does: the poster's k**.
	FlipRatio float64 `json:"flip_ratio"`
}

// A Study says how well maps at the input find the object, and how much masking by them hurts.
type Study struct {
	// Lit says that light passes beside the object. If it does not, no map of |U G| can point off the object.
	Lit      bool       `json:"lit"`
	Pictures int        `json:"pictures"`
	Right    int        `json:"right"`
	Ratios   []float64  `json:"ratios"`
	Methods  []Measures `json:"methods"`
}

// Evaluate studies a single-object classifier on a labelled set.
func Evaluate(ctx context.Context, m *design.Model, set *dataset.Set) (*Study, error) {
	d := m.Design
	if err := classifier.CheckLabels(d, set); err != nil {
		return nil, err
	}
	each, randomized := make([][]Measures, set.Len()), randomNetwork(m)
	err := design.Each(ctx, m, design.Setup{}, set.Len(), func(simulator *design.Simulator) func(int) error {
		control, err := design.NewSimulator(randomized, design.Setup{})
		e := examiner{d, simulator, control, classifier.NewHead(d)}
		loader := set.Loader(d.Input)
		return func(i int) error {
			if err == nil {
				each[i] = e.examine(loader.Object(i), int(set.Labels[i]), rand.New(rand.NewPCG(0, uint64(i))))
			}
			return err
		}
	})
	if err != nil {
		return nil, err
	}
	if each = slices.DeleteFunc(each, func(m []Measures) bool { return m == nil }); len(each) == 0 {
		return nil, errors.New("no picture was classified rightly, so there is nothing to explain")
	}
	study := &Study{Lit: d.Input.Background > 0 || d.Input.Encoding == design.EncodingPhase, Pictures: set.Len(), Right: len(each), Ratios: Ratios}
	for i, method := range methods {
		mean := newMeasures(method)
		for k, picture := range each {
			mean.include(&picture[i], k+1)
		}
		study.Methods = append(study.Methods, mean)
	}
	return study, nil
}

func newMeasures(method string) Measures {
	n := len(Ratios)
	return Measures{Method: method, IoU: make([]float64, n), Confidence: make([]float64, n), Accuracy: make([]float64, n)}
}

func (m *Measures) numbers() []*float64 {
	all := []*float64{&m.Pointing, &m.Foreground, &m.Gain, &m.BestIoU, &m.BestRatio, &m.BoxIoU, &m.CentreDistanceMM, &m.FlipRatio}
	for i := range Ratios {
		all = append(all, &m.IoU[i], &m.Confidence[i], &m.Accuracy[i])
	}
	return all
}

// include makes m the mean of count pictures, from the mean of all but the latest.
func (m *Measures) include(latest *Measures, count int) {
	values := latest.numbers()
	for i, mean := range m.numbers() {
		*mean += (*values[i] - *mean) / float64(count)
	}
}

func randomNetwork(m *design.Model) *design.Model {
	rng, l := rand.New(rand.NewPCG(0, 0)), m.Design.Layers
	randomized := &design.Model{Design: m.Design}
	for _, layer := range m.ThicknessMM {
		var random mat.Dense
		random.Apply(func(int, int, float64) float64 { return l.BaseMM + l.ReliefMM*rng.Float64() }, layer)
		randomized.ThicknessMM = append(randomized.ThicknessMM, &random)
	}
	return randomized
}

type examiner struct {
	design           design.Design
	network, control *design.Simulator
	head             *classifier.Head
}

// foregroundLevel is the value above which a pixel belongs to the object.
const foregroundLevel = 0.1

// examine returns nil for a picture that is empty or classified wrongly.
func (e examiner) examine(object *mat.Dense, class int, rng *rand.Rand) (all []Measures) {
	powers := e.head.Powers(e.network.Run(object, design.Forward).Image())
	if e.head.Decide(powers, 1)[0] != class || mat.Max(object) <= foregroundLevel {
		return nil
	}
	detector := Region(e.design, e.design.DetectorPixels()[e.head.Winner(powers)])
	for _, method := range methods {
		values := e.mapOf(method, object, detector, rng)
		order := rng.Perm(len(values)) // ties fall at random
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
		m := newMeasures(method)
		e.locate(&m, metric.Pixels(object), values, order)
		e.mask(&m, object, class, order)
		all = append(all, m)
	}
	return all
}

// mapOf gives a value for each of the input's pixels.
func (e examiner) mapOf(method string, object, detector *mat.Dense, rng *rand.Rand) []float64 {
	var samples *mat.Dense
	switch method {
	case methodGPAM:
		_, samples = explainInput(e.network, object, design.Forward, detector)
	case methodRandomNetwork:
		_, samples = explainInput(e.control, object, design.Forward, detector)
	case methodField:
		samples = e.network.Light(object, design.Forward).Intensity()
		// Rounded, so that float32 noise does not rank the equal pixels of a phase object.
		samples.Apply(func(_, _ int, v float64) float64 { return math.Round(1e4*math.Sqrt(v)) / 1e4 }, samples)
	default:
		samples = mat.DenseCopyOf(object)
		samples.Apply(func(int, int, float64) float64 { return rng.Float64() }, samples)
	}
	return metric.Pixels(design.Input{Grid: e.design.Input.Grid}.Prepare(samples))
}

func top(order []int, ratio float64) []int { return order[:int(math.Round(ratio*float64(len(order))))] }

func (e examiner) locate(m *Measures, object, values []float64, order []int) {
	var foreground []int
	for pixel, v := range object {
		if v > foregroundLevel {
			foreground = append(foreground, pixel)
			m.Foreground += values[pixel]
		}
	}
	hits := func(pixels []int) (count float64) {
		for _, pixel := range pixels {
			if object[pixel] > foregroundLevel {
				count++
			}
		}
		return count
	}
	m.Pointing, m.Foreground = hits(order[:1]), m.Foreground/floats.Sum(values)
	m.Gain = m.Foreground * float64(len(object)) / float64(len(foreground))
	for i, ratio := range Ratios {
		chosen := top(order, ratio)
		m.IoU[i] = hits(chosen) / (float64(len(chosen)+len(foreground)) - hits(chosen))
	}
	best := floats.MaxIdx(m.IoU)
	m.BestIoU, m.BestRatio = m.IoU[best], Ratios[best]
	found, truth := e.box(top(order, m.BestRatio)), e.box(foreground)
	area := func(r image.Rectangle) float64 { return float64(r.Dx() * r.Dy()) }
	m.BoxIoU = area(found.Intersect(truth)) / (area(found) + area(truth) - area(found.Intersect(truth)))
	apart := found.Min.Add(found.Max).Sub(truth.Min.Add(truth.Max))
	m.CentreDistanceMM = math.Hypot(float64(apart.X), float64(apart.Y)) / 2 * e.design.Input.PixelMM
}

func (e examiner) box(pixels []int) (box image.Rectangle) {
	n := e.design.Input.Pixels
	for _, pixel := range pixels {
		box = box.Union(image.Rect(pixel%n, pixel/n, pixel%n+1, pixel/n+1))
	}
	return box
}

func (e examiner) mask(m *Measures, object *mat.Dense, class int, order []int) {
	light, n := e.network.Light(object, design.Forward).Clone(), e.design.Input.Pixels
	samples, masked := light.Size()/n, 0
	m.FlipRatio = 1
	for i, ratio := range Ratios {
		for _, pixel := range top(order, ratio)[masked:] {
			for k := range samples * samples {
				light.Set(pixel/n*samples+k/samples, pixel%n*samples+k%samples, 0)
			}
			masked++
		}
		out := e.network.TraceField(light, design.Forward)
		powers := e.head.Powers(out.Image())
		m.Confidence[i] = e.head.Confidence(powers, class)
		if out.InputPower > 0 && e.head.Decide(powers, 1)[0] == class {
			m.Accuracy[i] = 1
		} else {
			m.FlipRatio = min(m.FlipRatio, ratio)
		}
	}
}
