package design

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func relativeError(got, want []float64) float64 {
	return floats.Distance(got, want, 2) / floats.Norm(want, 2)
}

const smallDesign = `
wavelength_mm = 0.75
sampling_mm = 0.25
gaps_mm = [6, 5, 7]
layers = {count = 2, features = 21, feature_mm = 0.5, index = 1.7, extinction = 0.03, base_mm = 0.5, relief_mm = 1.07}
input = {pixels = 5, pixel_mm = 1.25}
output = {pixels = 5, pixel_mm = 1.5}
`

func randomMatrix(n int, low, high float64, rng *rand.Rand) *mat.Dense {
	m := mat.NewDense(n, n, nil)
	m.Apply(func(int, int, float64) float64 { return low + (high-low)*rng.Float64() }, m)
	return m
}

// eachLayerModel runs a test on thin layers, on solid ones, and on solid ones with finer cells than samples, of which one is turned over.
func eachLayerModel(t *testing.T, test func(t *testing.T, model *Model, rng *rand.Rand)) {
	for _, change := range []string{"layers.model=thin", "layers.model=solid", "layers.cells=3"} {
		rng := rand.New(rand.NewPCG(1, 1))
		model := smallModel(rng, change)
		if model.Design.Layers.Cells != 0 {
			model.TurnedOver = []int{1}
		}
		t.Run(change, func(t *testing.T) { test(t, model, rng) })
	}
}

func smallModel(rng *rand.Rand, changes ...string) *Model {
	return &Model{
		Design:      must(Parse("small", []byte(smallDesign), changes...)),
		ThicknessMM: []*mat.Dense{randomMatrix(21, 0.5, 1.5, rng), randomMatrix(21, 0.5, 1.5, rng)},
	}
}

func weightedSum(weights, values *mat.Dense) float64 {
	return floats.Dot(weights.RawMatrix().Data, values.RawMatrix().Data)
}

func TestSetupGradientMatchesFiniteDifferences(t *testing.T) { eachLayerModel(t, checkSetupGradient) }

func checkSetupGradient(t *testing.T, model *Model, rng *rand.Rand) {
	for _, probe := range []Probe{{}, {ProbeAperture, 0.9}, {ProbeMode, 0.3}, {ProbeMode, 0.7}} {
		object, weights := randomMatrix(5, 0, 1, rng), randomMatrix(4, -1, 1, rng)
		raster := NewRaster(probe, []float64{-3, -1.1, 0.4, 2.9}, []float64{-2, 0, 1.3, 4})
		setup := Setup{
			Misalignment: Aligned(model.Design), Index: 1.68, Extinction: 0.04, WindowMM: 11, ForwardOrigin: Point{0.2, -0.1},
			Illumination: Illumination{RadiusMM: 50, WaistMM: 5, TiltXDeg: 3, TiltYDeg: -2},
		}
		setup.Draw(model.Design, Vaccination{0.4, 1}, rng)
		simulator, curvature := must(NewSimulator(model, setup)), 1/setup.Illumination.RadiusMM
		loss := func(g *Gradient) (sum float64) {
			setup.Illumination.RadiusMM = 1 / curvature
			if err := simulator.Set(setup); err != nil {
				t.Fatal(err)
			}
			for _, direction := range []Direction{Forward, Backward} {
				out := simulator.Trace(object, direction)
				sum += weightedSum(weights, raster.Read(&out.Field))
				simulator.Backpropagate(raster.Seed(out, weights), g)
			}
			return sum
		}
		var g Gradient
		loss(&g)
		for name, c := range map[string]struct {
			value *float64
			slope float64
			step  float64
		}{
			"x of layer 1": {&setup.ShiftXMM[0], g.ShiftXMM[0], 5e-3}, "y of layer 2": {&setup.ShiftYMM[1], g.ShiftYMM[1], 5e-3},
			"gap 1": {&setup.GapErrorMM[0], g.GapErrorMM[0], 1e-2}, "gap 2": {&setup.GapErrorMM[1], g.GapErrorMM[1], 1e-2},
			"gap 3": {&setup.GapErrorMM[2], g.GapErrorMM[2], 1e-2}, "index": {&setup.Index, g.Index, 2e-3},
			"extinction":      {&setup.Extinction, g.Extinction, 1e-3},
			"forward origin":  {&setup.ForwardOrigin.XMM, g.ForwardOrigin.XMM, 5e-3},
			"backward origin": {&setup.BackwardOrigin.YMM, g.BackwardOrigin.YMM, 5e-3},
			"curvature":       {&curvature, g.Curvature, 5e-4},
			"tilt x":          {&setup.Illumination.TiltXDeg, g.TiltXDeg, 0.1}, "tilt y": {&setup.Illumination.TiltYDeg, g.TiltYDeg, 0.1},
		} {
			want := centralDifference(c.value, c.step, func() float64 { return loss(nil) })
			if !(math.Abs(c.slope-want) < 0.02*math.Abs(want)) {
				t.Errorf("%v, %s: got %.4g, want %.4g", probe, name, c.slope, want)
			}
		}
	}
}

func centralDifference(value *float64, step float64, loss func() float64) float64 {
	defer func(original float64) { *value = original }(*value)
	*value += step
	plus := loss()
	*value -= 2 * step
	return (plus - loss()) / (2 * step)
}

func TestThicknessGradientMatchesFiniteDifferences(t *testing.T) {
	eachLayerModel(t, checkThicknessGradient)
}

// Each feature rises as its neighbour in memory falls, so that the layer's mean height, and with it its place, stays the same.
func checkThicknessGradient(t *testing.T, model *Model, rng *rand.Rand) {
	object, weights := randomMatrix(5, 0, 1, rng), randomMatrix(5, -1, 1, rng)
	simulator := must(NewSimulator(model, Setup{WindowMM: 9}))
	for _, direction := range []Direction{Forward, Backward} {
		for layer, thickness := range model.ThicknessMM {
			gradient := make([]float32, 21*21)
			simulator.DrainThickness(layer, make([]float32, 21*21))
			simulator.BackpropagateThickness(simulator.Trace(object, direction).ImageSeed(weights))
			simulator.DrainThickness(layer, gradient)
			var got, want []float64
			heights := thickness.RawMatrix().Data
			for i := 0; i+1 < len(gradient); i += 13 {
				const step = 0.004
				if model.Design.Layers.Model != Thin && (nearSliceEdge(model.Design, heights[i], step) || nearSliceEdge(model.Design, heights[i+1], step)) {
					continue
				}
				pair := heights[i] + heights[i+1]
				got = append(got, float64(gradient[i]-gradient[i+1]))
				want = append(want, centralDifference(&heights[i], step, func() float64 {
					heights[i+1] = pair - heights[i]
					simulator.SetThickness(layer, thickness)
					return weightedSum(weights, simulator.Run(object, direction).Image())
				}))
				heights[i+1] = pair - heights[i]
			}
			simulator.SetThickness(layer, thickness)
			if e := relativeError(got, want); !(e < 0.005) {
				t.Errorf("%s, layer %d: off by %.2g", direction, layer, e)
			}
		}
	}
}

// nearSliceEdge reports a height at which the slope jumps.
func nearSliceEdge(d Design, heightMM, withinMM float64) bool {
	_, slices := d.SolidResolution()
	return math.Abs(math.Remainder(heightMM-d.Layers.BaseMM, d.Layers.ReliefMM/float64(slices))) < withinMM
}

func TestProbesReadPlaneWaves(t *testing.T) {
	const fx, fy = 0.9, -0.4 // cycles per mm
	f := NewField(80, 0.24)
	wave := func(x, y float64) complex128 { return 1 + cmplx.Rect(0.5, 2*math.Pi*(fx*x+fy*y)) }
	for y := range 80 {
		for x := range 80 {
			f.Set(y, x, wave(f.PositionMM(x), f.PositionMM(y)))
		}
	}
	const x, y = 1.013, -0.37
	sinc := func(v float64) float64 { return math.Sin(math.Pi*v) / (math.Pi * v) }
	mode := func(waist float64) float64 {
		return math.Pow(cmplx.Abs(1+(wave(x, y)-1)*complex(math.Exp(-math.Pi*math.Pi*waist*waist*(fx*fx+fy*fy)), 0)), 2)
	}
	for probe, want := range map[Probe]float64{
		{}:                   math.Pow(cmplx.Abs(wave(x, y)), 2),
		{ProbeAperture, 1.0}: 1.25 + 2*real(wave(x, y)-1)*sinc(fx)*sinc(fy),
		{ProbeMode, 0.2}:     mode(0.2),
		{ProbeMode, 0.5}:     mode(0.5),
	} {
		reader := NewReader(probe)
		if got := reader.At(f, x, y); math.Abs(got-want) > 0.015 {
			t.Errorf("%v: got %.4f, want %.4f", probe, got, want)
		}
		for _, far := range []float64{-20, 13, math.NaN(), math.Inf(1)} {
			if got := reader.At(f, far, 0) + reader.At(f, 0, far); got != 0 {
				t.Errorf("%v reads %v at %v mm, off the field", probe, got, far)
			}
		}
	}
}

func TestTheLoopDoesNotAllocate(t *testing.T) { eachLayerModel(t, checkAllocations) }

func checkAllocations(t *testing.T, model *Model, rng *rand.Rand) {
	object, setup := randomMatrix(5, 0, 1, rng), Setup{Misalignment: Aligned(model.Design)}
	simulator := must(NewSimulator(model, setup))
	allocations := testing.AllocsPerRun(10, func() {
		setup.Draw(model.Design, Vaccination{0.4, 1}, rng)
		_ = simulator.Set(setup)
		for _, direction := range [...]Direction{Forward, Backward} {
			out := simulator.Trace(object, direction)
			simulator.BackpropagateThickness(out.ImageSeed(out.Image()))
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations a step", allocations)
	}
}
