package foreign

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/thzlab/thzlab/internal/ndarray"
)

// The sample scan has 4 x 3 points, and the power 1 + column + 10 row.
const wantSample = "[-1 0 1 2] [-2 0 2] [1 2 3 4 11 12 13 14 21 22 23 24]"

// listed writes the sample in snake order.
func listed(header string, row func(x, y, power float64) string) string {
	lines := []string{header}
	for i := range 12 {
		r, c := i/4, i%4
		if r%2 == 1 {
			c = 3 - c
		}
		lines = append(lines, row(float64(c-1), float64(2*r-2), float64(1+c+10*r)))
	}
	return strings.Join(lines, "\n") + "\n"
}

// readOne returns the last plane, of which most of these files have one.
func readOne(name string, data []byte, o Options) (*Scan, error) {
	scans, err := Read(name, data, o)
	if err != nil {
		return nil, err
	}
	return scans[len(scans)-1], nil
}

func plain(x, y, p float64) string { return fmt.Sprint(x, ",", y, ",", p) }

func npz(arrays map[string]ndarray.Array) string {
	var file bytes.Buffer
	_ = ndarray.Archive{Arrays: arrays}.Write(&file)
	return file.String()
}

func grid(values ...float64) ndarray.Array { return ndarray.Array{Shape: []int{3, 4}, Data: values} }

type form struct {
	file    string
	options Options
}

func forms() map[string]form {
	power := grid(1, 2, 3, 4, 11, 12, 13, 14, 21, 22, 23, 24)
	x, y := ndarray.Vector([]float64{-1, 0, 1, 2}), ndarray.Vector([]float64{-2, 0, 2})
	twoPlanes := func(x, y, p float64) string { return fmt.Sprint(x, " ", y, " 0 7\n", x, " ", y, " 5 ", p) }
	return map[string]form{
		"no header": {file: listed("", plain)},
		"names and units": {file: listed("Time (s),Power [dBm],StageY_cm,X Position (µm)", func(x, y, p float64) string {
			return fmt.Sprint(p*p, ",", 10*math.Log10(p), ",", y/10, ",", x*1000)
		})},
		"lock-in X and Y": {listed("X (V),Y (V),x (mm),y (mm)", func(x, y, p float64) string {
			return fmt.Sprint(0.6*math.Sqrt(p), ",", 0.8*math.Sqrt(p), ",", x, ",", y)
		}), Options{Real: "X (V)", Imag: "2"}},
		"complex":              {file: listed("x,y,Re,Im", func(x, y, p float64) string { return plain(x, y, 0) + fmt.Sprint(",", -math.Sqrt(p)) })},
		"starts as a zip file": {file: "PK 7, second scan\n" + listed("x,y,p", plain)},
		"z is the reading":     {file: listed("x,y,z", plain)},
		"stage frame": {listed("", func(x, y, p float64) string { return plain(50-y, 40-x, p) }),
			Options{SwapAxes: true, OriginMM: [2]float64{40, 50}, MirrorX: true, MirrorY: true}},
		"named planes":    {listed("x y z power", twoPlanes), Options{Plane: 2}},
		"unnamed planes":  {listed("", twoPlanes), Options{Plane: 2, Value: "4"}},
		"repeats":         {listed("", func(x, y, p float64) string { return plain(x, y, p-1) + "\n" + plain(x, y, p+1) }), Options{Repeats: "mean"}},
		"matrix and axes": {file: ";-1;0;1;2\n2;21;22;23;24\n0;11;12;13;14\n-2;1;2;3;4\n"},
		"npz with axes":   {file: npz(map[string]ndarray.Array{"x_mm": x, "y_mm": y, "power": power, "volts": power, "image": x})},
		"npz of meshgrid": {file: npz(map[string]ndarray.Array{"Z": power,
			"X": grid(-1, 0, 1, 2, -1, 0, 1, 2, -1, 0, 1, 2), "Y": grid(-2, -2, -2, -2, 0, 0, 0, 0, 2, 2, 2, 2)})},
	}
}

func TestFormsReadAlike(t *testing.T) {
	for name, f := range forms() {
		s, err := readOne(name, []byte(f.file), f.options)
		if err != nil {
			t.Error(err)
		} else if got := fmt.Sprintf("%.6g %.6g %.6g", s.XMM, s.YMM, s.Values.RawMatrix().Data); got != wantSample {
			t.Errorf("%s: got %s, want %s", name, got, wantSample)
		}
	}
}

func TestAmbiguityIsNamed(t *testing.T) {
	for file, want := range map[string]string{
		strings.Replace(forms()["named planes"].file, "z", "plane", 1): "holds 2 planes",
		forms()["unnamed planes"].file:                                 "column 3, column 4; choose with Options.Value",
		forms()["repeats"].file:                                        "every point is there 2 times",
		listed("", plain) + "0,0,99\n":                                 "x = 0, y = 0 has different readings",
		listed("x,y,signal (V)", plain):                                "the readings are volts",
		listed("x (steps),y (steps),p", plain):                         `"steps", which is no known length`,
		listed("x (\xb5m),y (\xb5m),p", plain):                         "no known length",
		"x set,x read,y,p\n1,1,1,1\n":                                  "choose with Options.X",
		"0,0,-3\n0,1,-9\n1,0,-7\n1,1,-5\n":                             "Options.Scale=db",
		"0,0,1\n0,1,inf\n1,0,1\n1,1,1\n":                               "out of range",
		"0,0,1\n1,0,2\n2,0,3\n":                                        "a line and not an image",
		"0,0,1\n1,1,2\n2,2,3\n3,3,4\n4,4,5\n":                          "do not lie on a raster",
		"5,1,,4,1\n2,7,,1,8\n3,1,,4,1\n5,9,,2,6\n":                     "column 3 holds no numbers",
		"y,a,b,c,d\n-1,5,1,4,1\n0,2,7,1,8\n1,3,1,4,1\n":                "the first row holds no x",
		"5,1,4,1\n2,7,1,8\n3,1,4,1\n5,9,2,6\n":                         "Options.StepMM",
		strings.Repeat(strings.Repeat("5,1,4,1\n", 4)+"\n", 2):         "holds 2 planes",
	} {
		if _, err := readOne("f", []byte(file), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnUnevenRasterKeepsItsLines(t *testing.T) {
	axis := []float64{-12, -6, -1, 0, 1, 6, 12}
	var file strings.Builder
	for i := range 49 {
		fmt.Fprintln(&file, plain(axis[i%7], axis[i/7], float64(i*i)))
	}
	if s, err := readOne("f", []byte(file.String()), Options{}); err != nil || !floats.Equal(s.XMM, axis) {
		t.Errorf("got %v, %v", s, err)
	}
	for _, corner := range []string{"", `y\x`} {
		matrix := corner + ",-12,-6,-1,0,1,6,12\n"
		for _, y := range axis {
			matrix += fmt.Sprint(y, ",3,1,4,1,5,9,2\n")
		}
		if s, err := readOne("f", []byte(matrix), Options{}); err != nil || !floats.Equal(s.XMM, axis) || !floats.Equal(s.YMM, axis) {
			t.Errorf("a matrix with the corner %q: got %v, %v", corner, s, err)
		}
	}
}

func TestShuffledRoundedAndGappyListsFindTheirRaster(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nx, ny := rapid.IntRange(6, 20).Draw(t, "nx"), rapid.IntRange(6, 20).Draw(t, "ny")
		step, jitter := rapid.Float64Range(0.2, 6).Draw(t, "step"), rapid.Float64Range(0, 0.04).Draw(t, "jitter")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		var file strings.Builder
		order := random.Perm(nx * ny)
		for _, i := range order[3:] {
			place := func(n int) float64 { return step * (float64(n) - 3 + jitter*(2*random.Float64()-1)) }
			fmt.Fprintf(&file, "%.2f\t%.2f\t%d\n", place(i%nx), place(i/nx), i)
		}
		s, err := readOne("f", []byte(file.String()), Options{})
		if err != nil || len(s.XMM) != nx || len(s.YMM) != ny || math.Abs(s.XMM[3]) > 0.06*step {
			t.Fatalf("got %v, %v", s, err)
		}
		for k, i := range order {
			if got := s.Values.At(i/nx, i%nx); math.IsNaN(got) != (k < 3) || k >= 3 && got != float64(i) {
				t.Fatalf("point %d is %v", i, got)
			}
		}
	})
}

func TestRealScans(t *testing.T) {
	for _, c := range []struct {
		file    string
		options Options
		want    string // points, first and last x, peak
	}{
		{"horn_kband_plane00.txt", Options{Real: "5", Imag: "6"}, "25 x 25, -70 to 70, peak at 0.00, 11.67"},
		{"horn_kband_plane09.txt", Options{Real: "5", Imag: "6"}, "25 x 25, -70 to 70, peak at 0.00, 0.00"},
		{"sma_240ghz_centre.csv", Options{Real: "3", Imag: "4"}, "71 x 71, -8.9 to 26.1, peak at 8.60, 19.10"},
	} {
		data, err := os.ReadFile(filepath.Join("../../../shared/data/scans", c.file))
		if err != nil {
			t.Skip("the public beam scans are absent:", err)
		}
		s, err := readOne(c.file, data, c.options)
		if err != nil {
			t.Fatal(err)
		}
		n, peak := len(s.XMM), floats.MaxIdx(s.Values.RawMatrix().Data)
		if got := fmt.Sprintf("%d x %d, %g to %g, peak at %.2f, %.2f", n, len(s.YMM), s.XMM[0], s.XMM[n-1], s.XMM[peak%n], s.YMM[peak/n]); got != c.want {
			t.Errorf("%s: got %s, want %s", c.file, got, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, all := range []map[string]form{forms(), awkwardForms()} {
		for _, form := range all {
			f.Add([]byte(form.file), uint8(form.options.Plane), form.options.StepMM, form.options.Value)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, plane uint8, step float64, value string) {
		if s, err := readOne("f", data, Options{Plane: int(plane), StepMM: step, Value: value}); err == nil {
			if rows, cols := s.Values.Dims(); rows != len(s.YMM) || cols != len(s.XMM) {
				t.Fatalf("%d x %d values on axes of %d x %d", cols, rows, len(s.XMM), len(s.YMM))
			}
		}
	})
}

func BenchmarkMillionPoints(b *testing.B) {
	var file bytes.Buffer
	for i := range 1_000_000 {
		fmt.Fprintf(&file, "%.3f,%.3f,%.6e\n", 0.036*float64(i%1000), 0.036*float64(i/1000), rand.Float64())
	}
	for b.Loop() {
		if _, err := readOne("f", file.Bytes(), Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
