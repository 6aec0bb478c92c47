package design

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/configs"
	"github.com/thzlab/thzlab/internal/ndarray"
)

func TestBuiltInsLoad(t *testing.T) {
	for _, name := range configs.Designs.Names() {
		if d, err := Load(name); err != nil || d.Name != name {
			t.Errorf("design %s: named %q, %v", name, d.Name, err)
		}
	}
	for _, name := range configs.Models.Names() {
		m := must(LoadModel(name))
		if d, err := Load(name); err == nil && !reflect.DeepEqual(d, m.Design) {
			t.Errorf("the model %s was not made by its design:\n%+v\n%+v", name, m.Design, d)
		}
	}
}

func TestBadDesignsAreRefusedWithTheReason(t *testing.T) {
	for change, want := range map[string]string{
		"layers.feature_mm=0.5":        "layers.feature_mm = 0.5 is 1.25 times sampling_mm",
		"layers.features=5000":         "from 1 to 4096",
		"layers.features=4096":         "GB of memory",
		"gaps_mm=[1,2]":                "5 layers need 6",
		"gaps_mm=[1,1,1,1,1,nan]":      "gaps_mm is NaN",
		"layers.indx=1.5":              `the nearest is "layers.index"`,
		"output.pixels=14":             "as many output.pixels",
		"training.schedule=sawtooth":   "use one of: cosine",
		"task=classifier":              "detectors.layout",
		"training.wavelengths=[0.001]": "multiples of wavelength_mm",
	} {
		if _, err := Load("imager", change); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", change, err, want)
		}
	}
	for change, want := range map[string]string{
		"detectors.pitch_mm=3":          "overlap",
		"detectors.pitch_mm=20":         "outside the output",
		"detectors.centres_mm=[[0, 0]]": "this layout has 40",
	} {
		if _, err := Load("overlap-d1d", change); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", change, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(smallDesign))
	f.Add(must(configs.Designs.Read("overlap-d2d")))
	f.Fuzz(func(t *testing.T, text []byte) {
		if d, err := Parse("fuzz", text); err == nil && (d.MemoryBytes() <= 0 || d.featurePixels().Side() > MaxSamples) {
			t.Errorf("accepted %+v", d)
		}
	})
}

func FuzzDecodeModel(f *testing.F) {
	var file bytes.Buffer
	if err := smallModel(rand.New(rand.NewPCG(4, 4))).Write(&file); err != nil {
		f.Fatal(err)
	}
	f.Add(file.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := DecodeModel("fuzz", data); err == nil && m.Design.MemoryBytes() < 1<<24 {
			if _, err := NewSimulator(m, Setup{}); err != nil {
				t.Errorf("a model that opens cannot be simulated: %v", err)
			}
		}
	})
}

func TestModelFile(t *testing.T) {
	model := smallModel(rand.New(rand.NewPCG(4, 4)))
	model.Provenance = Provenance{Source: "trained", Probe: &Probe{ProbeMode, 1.3}}
	model.Decoder = map[string]*mat.Dense{"layer1": mat.NewDense(1, 2, []float64{0.5, -3})}
	model.Format = modelFormat
	var file bytes.Buffer
	if err := model.Write(&file); err != nil {
		t.Fatal(err)
	}
	if got := must(DecodeModel("m", file.Bytes())); !reflect.DeepEqual(got, model) {
		t.Errorf("got %+v, want %+v", got, model)
	}
	for cut := 0; cut < file.Len(); cut += 97 {
		if _, err := DecodeModel("m", file.Bytes()[:cut]); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Fatalf("cut at %d: %v", cut, err)
		}
	}
	archive := must(ndarray.DecodeNPZ(file.Bytes()))
	archive.Arrays["format_version"] = ndarray.Scalar(modelFormat + 1)
	file.Reset()
	_ = archive.Write(&file)
	if _, err := DecodeModel("m", file.Bytes()); err == nil || !strings.Contains(err.Error(), "update thzlab") {
		t.Errorf("a newer format: %v", err)
	}
}

// The built-in reference model is a file of format 1, and is never written again.
func TestFormat1Opens(t *testing.T) {
	m := must(LoadModel("imager-bench-reference"))
	if m.Design.Vaccination != (Vaccination{0.48, 1.5}) || m.Design.Input.Threshold != 0.4 || m.Provenance.Source != "imported" {
		t.Errorf("got %+v", m.Design)
	}
}

func writeFile(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func csvOf(m *mat.Dense) []byte {
	var text []byte
	for y := range m.RawMatrix().Rows {
		text = fmt.Appendln(text, strings.ReplaceAll(strings.Trim(fmt.Sprint(m.RawRowView(y)), "[]"), " ", ","))
	}
	return text
}

func TestEveryFormOfAnObject(t *testing.T) {
	d := must(Load("imager-bench"))
	digits, stack, err := LoadObjects("testdata/objects.npy", d)
	if err != nil || !stack || len(digits) != 10 {
		t.Fatal(len(digits), stack, err)
	}
	for digit, want := range digits {
		picture := image.NewGray(image.Rect(0, 0, 45, 45))
		for i := range picture.Pix {
			picture.Pix[i] = byte(230 * want.At(i/45/3, i%45/3))
		}
		var file bytes.Buffer
		_ = png.Encode(&file, picture)
		for _, spec := range []string{fmt.Sprint("digit:", digit), writeFile(t, "a+b.csv", csvOf(want)), writeFile(t, "big.PNG", file.Bytes())} {
			if got := must(LoadObject(spec, d)); !mat.Equal(got, want) {
				t.Errorf("%s is not digit %d", spec, digit)
			}
		}
	}
	for spec, want := range map[string]string{
		"digit:10":             "digit:0 to digit:9",
		"digit:1+digit:2":      "only phase objects",
		"absent.png":           "check the path",
		"testdata/objects.npy": "holds 10 objects",
		writeFile(t, "bytes.csv", []byte("0,255\n255,0\n")): "from 0 to 1",
		writeFile(t, "wide.csv", []byte("0,1,1\n1,0,0\n")):  "must be square",
	} {
		if _, err := LoadObject(spec, d); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}

func TestOverlappingObjectsAddTheirPhases(t *testing.T) {
	d := must(Load("overlap-d1"))
	var want mat.Dense
	want.Add(must(LoadObject("digit:3", d)), must(LoadObject("digit:7", d)))
	if got := must(LoadObject("digit:3+digit:7", d)); !mat.Equal(got, &want) || mat.Max(got) < 1.5 {
		t.Error("the pair is not the sum of its digits")
	}
}

// The expected values are those of PyTorch's interpolate in its bilinear and area modes.
func TestResize(t *testing.T) {
	picture := mat.NewDense(3, 3, []float64{0, 1, 4, 0, 1, 4, 0, 1, 4})
	for size, want := range map[int][]float64{5: {0, 0.4, 1, 2.8, 4}, 2: {0.5, 2.5}} {
		if got := (Input{Grid: Grid{Pixels: size}}).Prepare(picture).RawRowView(1); relativeError(got, want) > 1e-12 {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestImportedPhaseGivesTheSameLight(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	model := smallModel(rng, "layers.model=thin")
	model.Design.Layers.Extinction = 0
	var phases, thicknesses []string
	for _, layer := range model.ThicknessMM {
		var phase mat.Dense
		phase.Apply(func(_, _ int, h float64) float64 { return 2*math.Pi*0.7*h/0.75 - 9 }, layer)
		phases, thicknesses = append(phases, writeFile(t, "p.csv", csvOf(&phase))), append(thicknesses, writeFile(t, "h.csv", csvOf(layer)))
	}
	object := randomMatrix(5, 0, 1, rng)
	image := func(m *Model) []float64 {
		return must(NewSimulator(m, Setup{})).Run(object, Forward).Image().RawMatrix().Data
	}
	for as, paths := range map[string][]string{AsPhaseRad: phases, AsThicknessMM: thicknesses} {
		if e := relativeError(image(must(Import(model.Design, paths, as))), image(model)); e > 1e-4 {
			t.Errorf("%s: off by %.2g", as, e)
		}
	}
	if _, err := Import(model.Design, phases, AsThicknessMM); err == nil {
		t.Error("phases passed as thicknesses")
	}
	if _, err := Import(model.Design, phases[:1], AsPhaseRad); err == nil || !strings.Contains(err.Error(), "layers.count = 2") {
		t.Errorf("one layer of two: %v", err)
	}
}

func TestSurveyByBasisEqualsPropagation(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	model, setup := smallModel(rng), Setup{Illumination: Illumination{RadiusMM: 40, WaistMM: 4}}
	objects := make([]*mat.Dense, 70)
	for i := range objects {
		objects[i] = randomMatrix(5, 0, 1, rng)
	}
	got := make([][]float64, len(objects))
	survey := Survey{Model: model, Setup: setup, Direction: Backward, Count: len(objects), Start: func() (func(int) *mat.Dense, func(int, *mat.Dense, Reading)) {
		return func(i int) *mat.Dense { return objects[i] },
			func(i int, _ *mat.Dense, r Reading) {
				got[i] = append([]float64{r.Efficiency()}, r.Image.RawMatrix().Data...)
			}
	}}
	if err := survey.Run(t.Context()); err != nil || !survey.suitsBasis() {
		t.Fatal(err, survey.suitsBasis())
	}
	simulator := must(NewSimulator(model, setup))
	for i, object := range objects {
		out := simulator.Run(object, Backward)
		if e := relativeError(got[i], append([]float64{out.Efficiency()}, out.Image().RawMatrix().Data...)); !(e < 1e-5) {
			t.Fatalf("object %d is off by %.2g", i, e)
		}
	}
}
