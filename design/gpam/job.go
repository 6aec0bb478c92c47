package gpam

import (
	"errors"
	"fmt"
	"image"
	"math"
	"path/filepath"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/classifier"
	"github.com/thzlab/thzlab/internal/figure"
	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/safefile"
)

// Job says what to map. With neither Detector nor RegionMM, that is a classifier's
// winning detector, or an imager's pixels where the object is open.
type Job struct {
	Model, Object, Direction string
	Detector                 *int
	RegionMM                 []float64 // of the output: least x, least y, greatest x, greatest y
	Out                      string    // the .npz file to make; the figure goes beside it
}

// An Explanation sums up what a Job wrote.
type Explanation struct {
	Out    string `json:"out"`
	Figure string `json:"figure"`
	Target string `json:"target"`
	// Worst is the feature where a print defect changes the signal most.
	Worst Defect `json:"worst_defect"`
}

// A Defect is a feature, and the share of the signal that an error of ErrorMM in its thickness changes.
type Defect struct {
	Layer   int     `json:"layer"`
	XMM     float64 `json:"x_mm"`
	YMM     float64 `json:"y_mm"`
	ErrorMM float64 `json:"error_mm"`
	Change  float64 `json:"change"`
}

// Run saves the GPAM relevance at the input and at each layer, and where a print defect would matter most.
func (o Job) Run() (*Explanation, error) {
	direction, err := design.ParseDirection(o.Direction)
	if err != nil {
		return nil, err
	}
	model, err := design.LoadModel(o.Model)
	if err != nil {
		return nil, err
	}
	simulator, err := design.NewSimulator(model, design.Setup{})
	if err != nil {
		return nil, err
	}
	d := simulator.Design()
	object, err := design.LoadObject(o.Object, d)
	if err != nil {
		return nil, err
	}
	figureStem := strings.TrimSuffix(o.Out, filepath.Ext(o.Out)) + "-gpam"
	e := &Explanation{Out: o.Out, Figure: figureStem + ".png"}
	var weights *mat.Dense
	if weights, e.Target, err = o.target(simulator, object, direction); err != nil {
		return nil, err
	}
	m := Explain(simulator, object, direction, weights)
	e.Worst = worstDefect(d, m)
	if err := safefile.Create(o.Out, ndarray.Archive{Arrays: map[string]ndarray.Array{
		"relevance": ndarray.Matrix(m.Input), "layer_relevance": ndarray.Stack(m.Layers), "defect": ndarray.Stack(m.Defects),
		"signal": ndarray.Scalar(m.Signal), "weights": ndarray.Matrix(weights),
	}}.Write); err != nil {
		return nil, err
	}
	return e, figure.Save(figureStem, m.figure("Relevance for "+e.Target, object))
}

func (o Job) target(simulator *design.Simulator, object *mat.Dense, direction design.Direction) (weights *mat.Dense, name string, err error) {
	d := simulator.Design()
	switch {
	case o.RegionMM != nil && o.Detector != nil:
		return nil, "", errors.New("give a detector or a region, not both")
	case o.RegionMM != nil:
		return regionTarget(d, o.RegionMM)
	case d.Task != design.TaskClassifier && o.Detector != nil:
		return nil, "", errors.New("only a classifier has detectors; give a region")
	case d.Task == design.TaskMapping:
		return d.Ideal(mat.NewDense(d.Output.Pixels, d.Output.Pixels, nil), object, 0), "the wanted image", nil
	case d.Task == design.TaskImager:
		return object, "the object's image", nil
	}
	head, places := classifier.NewHead(d), d.DetectorPixels()
	detector := head.Winner(head.Powers(simulator.Run(object, direction).Image()))
	if o.Detector != nil {
		detector = *o.Detector
	}
	if detector < 0 || detector >= len(places) {
		return nil, "", fmt.Errorf("no detector %d; this model has 0 to %d", detector, len(places)-1)
	}
	if name = fmt.Sprint("detector ", detector); detector < d.Signals() {
		name += fmt.Sprintf(" (class %d)", detector%d.Detectors.Classes)
	}
	return Region(d, places[detector]), name, nil
}

// regionTarget takes the pixels whose centres lie in the region.
func regionTarget(d design.Design, mm []float64) (weights *mat.Dense, name string, err error) {
	if len(mm) != 4 {
		return nil, "", errors.New("a region is four numbers in mm: x0,y0,x1,y1")
	}
	index := func(mm float64) float64 { return mm/d.Output.PixelMM + float64(d.Output.Pixels-1)/2 }
	weights = Region(d, image.Rectangle{
		image.Pt(int(math.Ceil(index(mm[0]))), int(math.Ceil(index(mm[1])))),
		image.Pt(int(math.Floor(index(mm[2])))+1, int(math.Floor(index(mm[3])))+1),
	})
	if mat.Sum(weights) == 0 {
		return nil, "", fmt.Errorf("the region %v holds no pixel's centre; the output runs from %.4g to %.4g mm", mm, -d.Output.SideMM()/2, d.Output.SideMM()/2)
	}
	return weights, fmt.Sprintf("x from %g to %g mm, y from %g to %g mm", mm[0], mm[2], mm[1], mm[3]), nil
}

func worstDefect(d design.Design, m *Map) Defect {
	worst, n := Defect{Layer: 1, ErrorMM: DefectWaves * d.WaveMM()}, d.Layers.Features
	place := func(index int) float64 { return (float64(index) - float64(n-1)/2) * d.Layers.FeatureMM }
	for layer, defects := range m.Defects {
		for i, change := range defects.RawMatrix().Data {
			if change > worst.Change {
				worst = Defect{layer + 1, place(i % n), place(i / n), worst.ErrorMM, change}
			}
		}
	}
	return worst
}
