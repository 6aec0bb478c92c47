package twin

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
)

// The open beam's closed form agrees with the wave engine, which carries the same beam through a layer of air.
func TestTheOpenBeamAgainstTheWaveEngine(t *testing.T) {
	const zMM, wavelengthMM, pixels = 30, 0.75, 32
	d, err := design.Parse("air", fmt.Appendf(nil, `
		name = "air"
		task = "unidirectional-imager"
		wavelength_mm = %g
		sampling_mm = 0.25
		gaps_mm = [0, %d]
		layers = {model = "thin", count = 1, features = %d, feature_mm = 1, index = 1.5, relief_mm = 1}
		input = {pixels = %[3]d, pixel_mm = 1, encoding = "amplitude"}
		output = {pixels = %[3]d, pixel_mm = 1}`, wavelengthMM, zMM, pixels))
	if err != nil {
		t.Fatal(err)
	}
	model, open := &design.Model{Design: d, ThicknessMM: []*mat.Dense{mat.NewDense(pixels, pixels, nil)}}, mat.NewDense(pixels, pixels, nil)
	open.Apply(func(int, int, float64) float64 { return 1 }, open)
	for _, beam := range []design.Illumination{{WaistMM: 3}, {WaistMM: 4, RadiusMM: -60}} {
		out, err := design.Simulate(t.Context(), model, design.Setup{Illumination: beam}, open, design.Forward)
		if err != nil {
			t.Fatal(err)
		}
		for _, probe := range []design.Probe{{}, {Kind: design.ProbeAperture, SizeMM: 3}, {Kind: design.ProbeMode, SizeMM: 2}} {
			for _, at := range []instruments.Point{{}, {XMM: 2, YMM: -1}} {
				got := (&Twin{illumination: beam, probe: probe}).openBeam(at, zMM, wavelengthMM)
				if want := design.NewReader(probe).At(&out.Field, at.XMM, at.YMM); math.Abs(got/want-1) > 0.02 {
					t.Errorf("%+v through %+v at %v: got %.4f, want %.4f", beam, probe, at, got, want)
				}
			}
		}
	}
}
