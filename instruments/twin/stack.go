package twin

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
)

// Stack is how a printed stack differs from its model. The zero value is a flawless one. Layers count from 1.
type Stack struct {
	// Layers is how the light crosses them, however the model was trained. It is solid by default; see truthOf.
	Layers design.LayerModel `toml:"layers"`
	// Tolerance draws shifts and gap errors from this multiple of the model's vaccination range.
	Tolerance float64 `toml:"tolerance"`
	// Each list that is given takes the place of the drawn one.
	design.Misalignment
	Index      float64 `toml:"index"`      // 0 is the design's
	Extinction float64 `toml:"extinction"` // likewise

	RoughnessMM float64 `toml:"roughness_mm"` // rms, of each feature's height; 0 is that of the design's printer
	RotationDeg float64 `toml:"rotation_deg"` // each layer is turned by this, one way or the other
	Ripple      float64 `toml:"ripple"`       // amplitude of standing-wave fringes, as a fraction of the power

	FlippedLayer  int   `toml:"flipped_layer"` // turned over about y, so that it is mirrored in x and its relief faces A
	TurnedLayer   int   `toml:"turned_layer"`
	QuarterTurns  int   `toml:"quarter_turns"` // of that layer, x towards y; 0 means 1
	MissingLayer  int   `toml:"missing_layer"`
	SwappedLayers []int `toml:"swapped_layers"` // two of them
}

// Truth is a stack as it was built.
type Truth struct {
	Model *design.Model
	Setup design.Setup // the caller adds illumination, wavelength and window

	ripple, rippleKX, rippleKY, ripplePhase float64
}

// Build makes the true stack of a model, which it leaves unchanged. It propagates nothing, so it is cheap.
func (s Stack) Build(model *design.Model, seed uint64) (Truth, error) {
	// The errors count from the drawing. What a diagnosis has fitted is only an estimate of them, and must not become the truth.
	d := model.Design.Drawn()
	model = &design.Model{Design: d, ThicknessMM: model.ThicknessMM}
	if err := s.check(d); err != nil {
		return Truth{}, err
	}
	errs := design.Aligned(d)
	within := design.Vaccination{LateralMM: s.Tolerance * d.Vaccination.LateralMM, AxialMM: s.Tolerance * d.Vaccination.AxialMM}
	errs.Draw(d, within, stream(seed, streamMisalignment))
	copy(errs.ShiftXMM, s.ShiftXMM)
	copy(errs.ShiftYMM, s.ShiftYMM)
	copy(errs.GapErrorMM, s.GapErrorMM)
	t := Truth{Model: &design.Model{Design: s.truthOf(model), ThicknessMM: s.print(model, seed)}, Setup: design.Setup{Misalignment: errs}, ripple: s.Ripple}
	if s.FlippedLayer != 0 {
		t.Model.TurnedOver = []int{s.slotOf(s.FlippedLayer) - 1}
	}
	if s.MissingLayer != 0 {
		t.remove(s.MissingLayer - 1)
	}
	// Fringes of 5 to 15 mm, as between surfaces that are a few degrees from parallel.
	random := stream(seed, streamRipple)
	sin, cos := math.Sincos(plusMinus(random, math.Pi))
	k := 2 * math.Pi / (10 + plusMinus(random, 5))
	t.rippleKX, t.rippleKY, t.ripplePhase = k*cos, k*sin, plusMinus(random, math.Pi)
	return t, t.Model.Design.Check()
}

// A solid truth must not be the very model that is fitted to it. So it has finer cells and slices, and its heights have this much
// error, in waves of delay. Together they put it as far from the fit's model as Maxwell's equations are, by compare's study of that.
const solidErrorWaves = 0.028

// truthOf is the design in its true material and layer model.
func (s Stack) truthOf(model *design.Model) design.Design {
	d := model.Design
	l := &d.Layers
	if l.Model = cmp.Or(s.Layers, design.Solid); l.Model == design.Solid {
		cells, slices := d.SolidResolution()
		l.Cells, l.Slices = min(cells+1, design.MaxCells), min(slices+2, design.MaxSlices)
	}
	l.Index, l.Extinction = cmp.Or(s.Index, l.Index), cmp.Or(s.Extinction, l.Extinction)
	return d
}

// slotOf is where a layer stands.
func (s Stack) slotOf(layer int) int {
	if i := slices.Index(s.SwappedLayers, layer); i >= 0 {
		return s.SwappedLayers[1-i]
	}
	return layer
}

func (s Stack) check(d design.Design) error {
	count := d.Layers.Count
	for _, layer := range append([]int{s.FlippedLayer, s.TurnedLayer, s.MissingLayer}, s.SwappedLayers...) {
		if layer < 0 || layer > count {
			return fmt.Errorf("twin.stack names layer %d; the model has layers 1 to %d", layer, count)
		}
	}
	wrong := func(list []float64, want int) bool { return list != nil && len(list) != want }
	switch {
	case s.SwappedLayers != nil && (len(s.SwappedLayers) != 2 || slices.Contains(s.SwappedLayers, 0)):
		return fmt.Errorf("twin.stack.swapped_layers is %v; give two layers, counted from 1", s.SwappedLayers)
	case s.MissingLayer != 0 && count == 1:
		return fmt.Errorf("twin.stack.missing_layer would leave %s without layers; remove it", d.Name)
	case wrong(s.ShiftXMM, count) || wrong(s.ShiftYMM, count) || wrong(s.GapErrorMM, count+1):
		return fmt.Errorf("twin.stack does not fit %s; give %d shifts on each axis and %d gap errors", d.Name, count, count+1)
	}
	return nil
}

// print returns the layers as printed and slotted in.
func (s Stack) print(model *design.Model, seed uint64) []*mat.Dense {
	layers := slices.Clone(model.ThicknessMM)
	roughnessMM := cmp.Or(s.RoughnessMM, model.Design.Printer.RoughnessMM)
	if cmp.Or(s.Layers, design.Solid) == design.Solid {
		roughnessMM = math.Hypot(roughnessMM, solidErrorWaves*model.Design.WaveMM())
	}
	roughness, rotation := stream(seed, streamRoughness), stream(seed, streamRotation)
	for i, layer := range layers {
		degrees := math.Copysign(s.RotationDeg, plusMinus(rotation, 1))
		if i+1 == s.TurnedLayer {
			degrees += 90 * float64(cmp.Or(s.QuarterTurns, 1))
		}
		if degrees == 0 && roughnessMM == 0 && i+1 != s.FlippedLayer {
			continue
		}
		layers[i] = reorient(layer, degrees, i+1 == s.FlippedLayer, model.Design.WaveMM())
		layers[i].Apply(func(_, _ int, mm float64) float64 { return max(mm+roughnessMM*roughness.NormFloat64(), 0) }, layers[i])
	}
	if pair := s.SwappedLayers; pair != nil {
		layers[pair[0]-1], layers[pair[1]-1] = layers[pair[1]-1], layers[pair[0]-1]
	}
	return layers
}

// reorient mirrors and rotates a layer. A feature that now straddles several gets their mean phase, since heights a wave apart are alike.
func reorient(layer *mat.Dense, degrees float64, mirror bool, waveMM float64) *mat.Dense {
	n, _ := layer.Dims()
	centre := float64(n-1) / 2
	sin, cos := math.Sincos(degrees * math.Pi / 180)
	at := func(y, x float64) float64 {
		return layer.At(min(max(int(y), 0), n-1), min(max(int(x), 0), n-1))
	}
	turned := mat.NewDense(n, n, nil)
	turned.Apply(func(row, column int, _ float64) float64 {
		u, v := float64(column)-centre, float64(row)-centre
		x, y := cos*u+sin*v, cos*v-sin*u
		if mirror {
			x = -x
		}
		x, y = x+centre, y+centre
		nearest := at(math.Round(y), math.Round(x))
		var re, im float64
		for _, cy := range [2]float64{math.Floor(y), math.Floor(y) + 1} {
			for _, cx := range [2]float64{math.Floor(x), math.Floor(x) + 1} {
				weight := (1 - math.Abs(cy-y)) * (1 - math.Abs(cx-x))
				s, c := math.Sincos(2 * math.Pi * (at(cy, cx) - nearest) / waveMM)
				re, im = re+weight*c, im+weight*s
			}
		}
		return nearest + math.Atan2(im, re)*waveMM/(2*math.Pi)
	}, turned)
	return turned
}

// remove takes a layer out, which joins the gaps on either side of it.
func (t *Truth) remove(layer int) {
	errs := &t.Setup.Misalignment
	t.Model.Design = t.Model.Design.Without(layer)
	errs.GapErrorMM = slices.Replace(errs.GapErrorMM, layer, layer+2, errs.GapErrorMM[layer]+errs.GapErrorMM[layer+1])
	t.Model.ThicknessMM = slices.Delete(t.Model.ThicknessMM, layer, layer+1)
	t.Model.TurnedOver = slices.DeleteFunc(t.Model.TurnedOver, func(i int) bool { return i == layer })
	if len(t.Model.TurnedOver) > 0 && t.Model.TurnedOver[0] > layer {
		t.Model.TurnedOver[0]--
	}
	errs.ShiftXMM, errs.ShiftYMM = slices.Delete(errs.ShiftXMM, layer, layer+1), slices.Delete(errs.ShiftYMM, layer, layer+1)
}

// Ripple is the factor that standing waves put on a reading at a place in design coordinates.
func (t Truth) Ripple(xMM, yMM float64) float64 {
	if t.ripple == 0 {
		return 1
	}
	return 1 + t.ripple*math.Cos(t.rippleKX*xMM+t.rippleKY*yMM+t.ripplePhase)
}
