package design

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const smallMapping = `
task = "mapping"
frequency_ghz = 400
sampling_mm = 0.4
gaps_mm = [10, 10]
layers = {count = 1, features = 4, feature_mm = 0.4, index = 1.6, base_mm = 0.5, relief_mm = 1.25}
input = {pixels = 2, pixel_mm = 0.8}
output = {pixels = 3, pixel_mm = 0.4}
`

// loadMapping loads a design from another folder than the current one, with some pictures beside it.
func loadMapping(t *testing.T, cases string, changes ...string) (Design, error) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"d.toml": smallMapping + cases, "in/a.csv": "1,0\n0,0\n", "in/a-2.csv": "0,1\n0,0\n", "in/.DS_Store": "", "odd/a.csv": "1,0\n0,0\n",
		"out/a.txt": "0,8,0\n0,0,0\n0,0,2\n", "out/a-2.csv": "0,0,0\n5,0,0\n0,0,0\n", "dark.csv": "0,0\n0,0\n", "signed.csv": "1,0\n0,-1\n",
	} {
		name = filepath.Join(folder, name)
		if os.MkdirAll(filepath.Dir(name), 0o777) != nil || os.WriteFile(name, []byte(text), 0o666) != nil {
			t.Fatal("cannot write", name)
		}
	}
	return Load(filepath.Join(folder, "d.toml"), changes...)
}

const threeKinds = `cases = [
	{object = "in", target = "out"},
	{object = "none", target = "spot:0.4,-0.4,0.8", frequency_ghz = 500},
	{object = "none", target = "out/a-2.csv", wavelength_mm = 0.9}]`

func TestCasesAreReadAndKeptInTheModel(t *testing.T) {
	d := must(loadMapping(t, threeKinds))
	want := []string{
		"{a.csv to a.txt [1 0 0 0] [0 1 0 0 0 0 0 0 0.25] 0.7495}",
		"{a-2.csv to a-2.csv [0 1 0 0] [0 0 0 1 0 0 0 0 0] 0.7495}",
		"{none to spot:0.4,-0.4,0.8 [1 1 1 1] [0.0625 0.5 1 0.03125 0.25 0.5 0.003906 0.03125 0.0625] 0.5996}",
		"{none to a-2.csv [1 1 1 1] [0 0 0 1 0 0 0 0 0] 0.9}",
	}
	for i, p := range d.Pairs {
		if got := fmt.Sprintf("{%s %.4g %.4g %.4g}", p.Name, p.Object, p.Target, p.WavelengthMM); len(d.Pairs) != len(want) || got != want[i] {
			t.Fatalf("of %d pairs, got %s", len(d.Pairs), got)
		}
	}
	var file bytes.Buffer
	if err := (&Model{Design: d, ThicknessMM: []*mat.Dense{mat.NewDense(4, 4, nil)}}).Write(&file); err != nil {
		t.Fatal(err)
	}
	if got := must(DecodeModel("m", file.Bytes())).Design; !reflect.DeepEqual(got, d) {
		t.Errorf("got %+v, want %+v", got, d)
	}
	for wavelengthMM, pair := range map[float64]int{0.6: 2, 0.85: 3} {
		got := d.Ideal(mat.NewDense(3, 3, nil), must(LoadObject(NoObject, d)), wavelengthMM)
		if !floats.Equal(got.RawMatrix().Data, d.Pairs[pair].Target) {
			t.Errorf("the ideal image at %g mm is %v", wavelengthMM, got)
		}
	}
}

func TestAFrequencyGivesTheWavelength(t *testing.T) {
	for change, want := range map[string]float64{"name=a": 0.749481, "wavelength_mm=0.8": 0.8, "frequency_ghz=300": 0.999308} {
		if d := must(loadMapping(t, threeKinds, change)); math.Abs(d.WavelengthMM-want) > 1e-6 {
			t.Errorf("%s: got %v mm, want %v", change, d.WavelengthMM, want)
		}
	}
}

func TestBadCasesAreNamed(t *testing.T) {
	one := func(keys string) string { return "cases = [{" + keys + "}]" }
	for text, want := range map[string]string{
		"":                                     "one or more [[cases]]",
		"wavelength_mm = 0.75\n" + threeKinds:  "both wavelength_mm and frequency_ghz",
		"training.flip = true\n" + threeKinds:  "stay where they are",
		one(`target = "digit:1"`):              "needs an object",
		one(`object = "odd", target = "out"`):  "a-2.csv has no file of the same name",
		one(`object = "none", target = "out"`): "two folders, or two files",

		one(`object = "none", target = "absent.png"`):                   "check the path",
		one(`object = "none", target = "dark.csv"`):                     "is blank",
		one(`object = "none", target = "signed.csv"`):                   "from 0 up",
		one(`object = "none", target = "spot:5,0,0.8"`):                 "within 0.6 mm of the axis",
		one(`object = "none", target = "spot:0,0"`):                     "x, y and a width",
		one(`object = "none", target = "digit:1", frequency_ghz = 0.4`): "the wavelength of a case",
	} {
		if _, err := loadMapping(t, text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
