package focus

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
)

const wavelengthMM = 0.75

// gaussianBeam is the closed form, for one of the two axes.
type gaussianBeam struct{ waistMM, centreMM, focusMM float64 }

func (g gaussianBeam) rayleighMM() float64 { return math.Pi * g.waistMM * g.waistMM / wavelengthMM }

func (g gaussianBeam) field(mm, zMM float64) complex128 {
	q := complex(1, (zMM-g.focusMM)/g.rayleighMM())
	radii := (mm - g.centreMM) / g.waistMM
	return cmplx.Exp(-complex(radii*radii, 0)/q) / cmplx.Sqrt(q)
}

// reading sums over the probe directly.
func (g gaussianBeam) reading(probe design.Probe, mm, zMM float64) float64 {
	const samples = 60
	var power float64
	var coupled complex128
	for i := range samples {
		u := (float64(i)+0.5)/samples - 0.5
		power += math.Pow(cmplx.Abs(g.field(mm+u*probe.SizeMM, zMM)), 2)
		coupled += g.field(mm+6*u*probe.SizeMM, zMM) * complex(math.Exp(-36*u*u), 0)
	}
	if probe.Kind == design.ProbeMode {
		return math.Pow(cmplx.Abs(coupled), 2)
	}
	return power
}

func scanned(x, y gaussianBeam, probe design.Probe, zMM []float64, noise float64, rng *rand.Rand) Stack {
	axis := floats.Span(make([]float64, 21), -5, 5)
	s := Stack{XMM: axis, YMM: axis, ZMM: zMM, Probe: probe}
	for _, z := range zMM {
		var across, down []float64
		for _, mm := range axis {
			across, down = append(across, x.reading(probe, mm, z)), append(down, y.reading(probe, mm, z))
		}
		plane := mat.NewDense(len(axis), len(axis), nil)
		plane.Apply(func(row, column int, _ float64) float64 {
			return down[row] * across[column] * (1 + noise*rng.NormFloat64())
		}, plane)
		s.Planes = append(s.Planes, plane)
	}
	return s
}

func TestGaussianBeamsThroughEachProbe(t *testing.T) {
	rng, zMM := rand.New(rand.NewPCG(1, 2)), floats.Span(make([]float64, 11), -15, 15)
	var worstWaist, worstPlace float64
	for i := range 30 {
		probe := []design.Probe{{}, {Kind: design.ProbeAperture, SizeMM: 1}, {Kind: design.ProbeMode, SizeMM: 0.8}}[i%3]
		x := gaussianBeam{1 + 0.6*rng.Float64(), 2*rng.Float64() - 1, 10*rng.Float64() - 5}
		y := gaussianBeam{x.waistMM * (0.9 + 0.2*rng.Float64()), 2*rng.Float64() - 1, x.focusMM}
		b, err := Find(scanned(x, y, probe, zMM, 0.05, rng))
		if err != nil || b.Focus == nil {
			t.Fatalf("%v through %v: got %+v, %v", x, probe, b, err)
		}
		f := b.Focus
		worstWaist = max(worstWaist, math.Abs(f.WaistXMM/x.waistMM-1), math.Abs(f.WaistYMM/y.waistMM-1))
		worstPlace = max(worstPlace, math.Abs(f.ZMM-x.focusMM)/x.rayleighMM())
		if math.Hypot(f.XMM-x.centreMM, f.YMM-y.centreMM) > 0.05 || math.Abs(b.SectionXMM-x.centreMM) > 0.3 ||
			probe.Kind == "" && math.Abs(f.DepthMM/(2*math.Sqrt(x.rayleighMM()*y.rayleighMM()))-1) > 0.15 {
			t.Errorf("%v and %v through %v: got %+v", x, y, probe, f)
		}
	}
	t.Logf("the waist is off by %.1f%% at worst, and its place by %.1f%% of the Rayleigh range", 100*worstWaist, 100*worstPlace)
	if worstWaist > 0.05 || worstPlace > 0.1 {
		t.Error("want 5% and 10%")
	}
}

func TestWhatIsNoFocusIsNotCalledOne(t *testing.T) {
	rng, zMM := rand.New(rand.NewPCG(3, 4)), floats.Span(make([]float64, 7), -9, 9)
	for want, beam := range map[string]gaussianBeam{
		"towards z = 9 mm": {1.5, 0, 12}, "towards z = -9 mm": {1.5, 0, -9}, "past the raster": {100, 0, 0}, "move its centre": {1, 4.8, 0}, "finer steps": {0.4, 0, 0},
	} {
		if b, err := Find(scanned(beam, beam, design.Probe{}, zMM, 0.05, rng)); err != nil || b.Focus != nil || !strings.Contains(b.Problem, want) {
			t.Errorf("%v: got %+v, %v; want %q", beam, b, err, want)
		}
	}
	beam := gaussianBeam{0.6, 0, 0}
	if b, _ := Find(scanned(beam, beam, design.Probe{Kind: design.ProbeMode, SizeMM: 1.2}, zMM, 0.05, rng)); !strings.Contains(b.Problem, "smaller probe") {
		t.Errorf("a wide probe gave %+v", b)
	}
	dark := scanned(beam, beam, design.Probe{}, zMM, 0, rng)
	for _, plane := range dark.Planes {
		plane.Zero()
	}
	if b, _ := Find(dark); !strings.Contains(b.Problem, "no power") {
		t.Errorf("no light gave %+v", b)
	}
	for want, zMM := range map[string][]float64{"3 or more": {0, 1}, "same z": {0, 1, 1}} {
		if _, err := Find(scanned(beam, beam, design.Probe{}, zMM, 0, rng)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v", zMM, err)
		}
	}
}
