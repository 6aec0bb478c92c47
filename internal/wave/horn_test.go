package wave

import (
	"math"
	"math/cmplx"
	"os"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
)

const hornPoints, hornPitchMM = 25, 140.0 / 24

// hornPlane reads one frequency of a measured near-field scan. A network analyser's phase has the opposite sign.
func hornPlane(t *testing.T, name string, frequency int) *Field {
	text, err := os.ReadFile("../../../shared/data/scans/" + name)
	if err != nil {
		t.Skip("the measured horn scans are not beside the repository:", err)
	}
	f := NewField(hornPoints)
	for line := range strings.Lines(string(text)) {
		if cells := strings.Split(line, ","); strings.HasPrefix(line, "Point ") {
			number := func(i int) float64 {
				v, err := strconv.ParseFloat(strings.TrimSpace(cells[i]), 64)
				if err != nil {
					t.Fatal(err)
				}
				return v
			}
			index := func(i int) int { return int(math.Round(number(i)/hornPitchMM)) + hornPoints/2 }
			f.Set(index(2), index(1), complex(number(4+2*frequency), -number(5+2*frequency)))
		}
	}
	return f
}

func TestHopCarriesAMeasuredBeam(t *testing.T) {
	for frequency, gigahertz := range map[int]float64{0: 18, 15: 22.25, 30: 26.5} {
		near, far := hornPlane(t, "horn_kband_plane00.txt", frequency), hornPlane(t, "horn_kband_plane09.txt", frequency)
		carried := oneHop(near, hornPoints, Geometry{Wavelength: 299.792458 / gigahertz, Pitch: hornPitchMM, Gap: 94.7368})
		var got, want []float64
		for i := range hornPoints * hornPoints {
			got = append(got, math.Pow(cmplx.Abs(carried.At(i/hornPoints, i%hornPoints)), 2))
			want = append(want, math.Pow(cmplx.Abs(far.At(i/hornPoints, i%hornPoints)), 2))
		}
		pcc := stat.Correlation(got, want, nil)
		if t.Logf("%g GHz: PCC %.4f", gigahertz, pcc); !(pcc >= 0.995) {
			t.Errorf("%g GHz: PCC %.4f", gigahertz, pcc)
		}
	}
}
