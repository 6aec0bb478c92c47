package design

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/opencl"
	"github.com/thzlab/thzlab/internal/opencl/opencltest"
)

func eachDevice(t *testing.T, test func(t *testing.T, ctx context.Context)) {
	for _, device := range []Device{CPU, OpenCL} {
		t.Run(string(device), func(t *testing.T) {
			if device == OpenCL {
				opencltest.Device(t)
			}
			ctx, used := WithDevice(t.Context(), device)
			if test(t, ctx); !strings.HasPrefix(strings.ToLower(used()), string(device)) {
				t.Errorf("it ran on %s", used())
			}
		})
	}
}

// The expected arrays were computed apart from this program, in float64.
func TestReferenceCase(t *testing.T) {
	model := must(LoadModel("imager-bench-reference"))
	expected := must(ndarray.DecodeNPZ(must(os.ReadFile("testdata/expected.npz")))).Arrays
	setups := map[string]Setup{"aligned": {}, "misaligned": {Misalignment: must(LoadMisalignment("testdata/misalignment.toml", model.Design))}}
	eachDevice(t, func(t *testing.T, ctx context.Context) {
		for name, setup := range setups {
			for _, direction := range []Direction{Forward, Backward} {
				images, efficiencies, intensities := make([][]float64, 10), make([]float64, 10), make([][]float64, 10)
				object := func(digit int) *mat.Dense { return must(LoadObject(fmt.Sprint("digit:", digit), model.Design)) }
				take := func(i int, _ *mat.Dense, r Reading) {
					images[i], efficiencies[i] = slices.Clone(r.Image.RawMatrix().Data), r.Efficiency()
				}
				err := Survey{
					Model: model, Setup: setup, Direction: direction, Count: 10,
					Start:         func() (func(int) *mat.Dense, func(int, *mat.Dense, Reading)) { return object, take },
					takeIntensity: func(i int, intensity *mat.Dense) { intensities[i] = slices.Clone(intensity.RawMatrix().Data) },
				}.Run(ctx)
				if err != nil {
					t.Fatal(err)
				}
				for array, values := range map[string][]float64{"image": slices.Concat(images...), "efficiency": efficiencies, "intensity": slices.Concat(intensities[:2]...)} {
					key := fmt.Sprintf("%s_%s_%s", name, direction, array)
					e := relativeError(values, expected[key].Data)
					if t.Logf("%s: %.2g", key, e); !(e < 1e-3) {
						t.Errorf("%s is off by %.2g", key, e)
					}
				}
			}
		}
	})
}

// mixedQueues has both directions, two wavelengths, every kind of probe, and in the last queue layers of its own.
func mixedQueues(model *Model, rng *rand.Rand) []Queue {
	queues := make([]Queue, 3)
	for i := range queues {
		for _, probe := range []*Probe{nil, {}, {ProbeAperture, 0.9}, {ProbeMode, 0.7}} {
			setup := &Setup{
				Misalignment: Aligned(model.Design), Index: 1.68, Extinction: 0.04, WavelengthMM: []float64{0.75, 0.76}[rng.IntN(2)], WindowMM: 11,
				ForwardOrigin: Point{0.2, -0.1}, Illumination: Illumination{RadiusMM: 50, WaistMM: 5, TiltXDeg: 3, TiltYDeg: -2},
			}
			setup.Draw(model.Design, Vaccination{0.4, 1}, rng)
			var raster *Raster
			if probe != nil {
				raster = NewRaster(*probe, []float64{2.9, -3, 0.4, 30}, []float64{-2, 0, 5.3})
			}
			for _, direction := range []Direction{Forward, Backward} {
				queues[i].Passes = append(queues[i].Passes, Pass{setup, randomMatrix(5, 0, 1, rng), direction, raster})
			}
		}
		queues[i].Gradient = new(Gradient)
	}
	for range model.ThicknessMM {
		heights := make([]float32, 21*21)
		narrow(heights, randomMatrix(21, 0.5, 1.5, rng), 1)
		queues[2].ThicknessMM = append(queues[2].ThicknessMM, heights)
	}
	return queues
}

// runMixed returns the readings, and each kind of slope, from the second of two equal batches. Every third pass is not carried back.
func runMixed(t *testing.T, h Hardware, model *Model, slopes Slopes) (results map[string][]float64) {
	engine := must(h.NewEngine(model, 3))
	defer engine.Close()
	for range 2 {
		queues, readings := mixedQueues(model, rand.New(rand.NewPCG(7, 8))), make([][]float64, 3*8)
		err := engine.Run(t.Context(), queues, slopes, func(queue, pass int, of *mat.Dense) (*mat.Dense, error) {
			if readings[8*queue+pass] = slices.Clone(of.RawMatrix().Data); pass%3 == 2 {
				return nil, nil
			}
			rng, slope := rand.New(rand.NewPCG(uint64(queue), uint64(pass))), new(mat.Dense)
			slope.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, of)
			return slope, nil
		})
		if err != nil {
			t.Fatal(err)
		}
		results = map[string][]float64{"readings": slices.Concat(readings...)}
		for _, part := range must(engine.DrainThickness()) {
			all := slices.Concat(part...)
			results["thickness"] = append(results["thickness"], make([]float64, len(all)-len(results["thickness"]))...)
			for i, slope := range all {
				results["thickness"][i] += float64(slope)
			}
		}
		for _, q := range queues {
			g := q.Gradient
			for name, values := range map[string][]float64{
				"shifts": slices.Concat(g.ShiftXMM, g.ShiftYMM), "gaps": g.GapErrorMM, "material": {g.Index, g.Extinction}, "curvature": {g.Curvature},
				"tilts": {g.TiltXDeg, g.TiltYDeg}, "origins": {g.ForwardOrigin.XMM, g.ForwardOrigin.YMM, g.BackwardOrigin.XMM, g.BackwardOrigin.YMM},
			} {
				if slopes == SetupSlopes {
					results[name] = append(results[name], values...)
				}
			}
		}
	}
	return results
}

// The CPU's slopes are tested against finite differences.
func TestADeviceAgreesWithTheCPU(t *testing.T) {
	device := opencltest.Device(t)
	eachLayerModel(t, func(t *testing.T, model *Model, _ *rand.Rand) {
		if model.Design.Layers.Cells != 0 {
			model.Design.Layers.Model = "" // which is solid too
		}
		if model.Design.Layers.Model == Thin {
			// With this little memory the device takes a batch in several parts.
			defer func(bytes int) { device.BufferBytes = bytes }(device.BufferBytes)
			device.BufferBytes = 12 << 20
		}
		for slopes, kinds := range map[Slopes]int{ThicknessSlopes: 2, SetupSlopes: 7} {
			got, want := runMixed(t, Hardware{device}, model, slopes), runMixed(t, Hardware{}, model, slopes)
			if len(got) != kinds || len(want) != kinds {
				t.Fatalf("%d and %d kinds of result", len(got), len(want))
			}
			for name := range want {
				e := relativeError(got[name], want[name])
				if t.Logf("%s: %.2g", name, e); !(e < 1e-3) || name == "readings" && e > 1e-4 {
					t.Errorf("%s are off by %.2g", name, e)
				}
			}
		}
	})
}

func TestTooLittleDeviceMemory(t *testing.T) {
	device := opencltest.Device(t)
	defer func(bytes int, find func() *opencl.Device) { device.MemoryBytes, findGPU = bytes, find }(device.MemoryBytes, findGPU)
	device.MemoryBytes, findGPU = 1<<16, func() *opencl.Device { return device }
	w := Workload{Model: smallModel(rand.New(rand.NewPCG(1, 1)), "layers.model=thin"), Passes: 1e9, AtOnce: 4}
	if h, err := Choose(t.Context(), w); h != (Hardware{}) || err != nil {
		t.Errorf("auto gave %v, %v", h, err)
	}
	if _, _, err := w.try(t.Context(), Hardware{device}); !errors.Is(err, opencl.ErrMemory) || strings.Contains(err.Error(), "\n") {
		t.Errorf("opencl gave %v", err)
	}
}

func TestAShortJobDoesNotLookForAGPU(t *testing.T) {
	looked := 0
	defer func(find func() *opencl.Device) { findGPU = find }(findGPU)
	findGPU = func() *opencl.Device { looked++; return nil }
	for passes, looks := range map[int]int{20: 0, 200_000: 1} {
		looked = 0
		h, err := Choose(t.Context(), Workload{Model: must(LoadModel("imager-bench")), Passes: passes, AtOnce: 32})
		if h != (Hardware{}) || err != nil || looked != looks {
			t.Errorf("%d passes: %v, %v after %d looks", passes, h, err, looked)
		}
	}
}

func TestOnlyAGPUThatIsRightAndFasterWinsTheTrial(t *testing.T) {
	device := opencltest.Device(t)
	thin := smallModel(rand.New(rand.NewPCG(1, 1)), "layers.model=thin")
	low := smallModel(rand.New(rand.NewPCG(1, 1)), "layers.relief_mm=0.2")
	low.ThicknessMM = []*mat.Dense{randomMatrix(21, 0.5, 0.7, rand.New(rand.NewPCG(1, 1))), low.ThicknessMM[1]}
	low.ThicknessMM[1].Copy(low.ThicknessMM[0])
	for _, w := range []Workload{
		{Model: thin, Setup: Setup{WindowMM: 11}, AtOnce: 4, Slopes: ThicknessSlopes}, {Model: thin, Setup: Setup{WindowMM: 11}, AtOnce: 1, Slopes: SetupSlopes},
		{Model: must(low.As(FullWave)), AtOnce: 1},
	} {
		got, _, err := w.try(t.Context(), Hardware{device})
		want, _, _ := w.try(t.Context(), Hardware{})
		if err != nil || !wins(got, want, time.Second, 2*time.Second) || wins(got, want, time.Second, time.Second) {
			t.Fatalf("slopes %d: the times do not decide: %v", w.Slopes, err)
		}
		for i := range got[w.Slopes] {
			got[w.Slopes][i] *= 1.01
		}
		if wins(got, want, time.Second, time.Minute) {
			t.Errorf("slopes %d: a wrong result wins", w.Slopes)
		}
	}
}
