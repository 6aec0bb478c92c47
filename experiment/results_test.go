package experiment_test

import (
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/thzlab/thzlab/configs"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/labtest"
	"github.com/thzlab/thzlab/internal/miniature"
	"github.com/thzlab/thzlab/internal/ndarray"
)

func resultArrays(l *labtest.Lab, name string) map[string]ndarray.Array {
	l.Helper()
	archive, err := ndarray.DecodeNPZ([]byte(l.Files()[l.Path("run/results/"+name)]))
	if err != nil {
		l.Fatal(err)
	}
	return archive.Arrays
}

func TestAScriptReadsPixelsAndSimulatesThem(t *testing.T) {
	l := labtest.New(t, miniature.Path(t, miniature.SolidTwin), `
calibrate()
image = scan("digit:4", "backward", width_mm = 8, height_mm = 6, x_mm = 1, z_mm = 2)
seen, expected = pixels(image), simulate(image)
planned = simulate("digit:4", "backward", width_mm = 8, height_mm = 6, x_mm = 1, z_mm = 2)
note("alike %s %s" % (planned == expected, simulate(image, z_mm = 0) == expected))
row, column = seen.axis_y_mm.index(seen.peak_y_mm), seen.axis_x_mm.index(seen.peak_x_mm)
note("peak %s %s" % (seen.power[row][column] == seen.peak, seen.peak == max([max(r) for r in seen.power])))
note("values %s %s %s" % (seen.power[1][7], expected.power[1][7], seen.power_mm2 / expected.power_mm2))
plot("cut", seen.axis_x_mm, [seen.power[row], expected.power[row]], "x (mm)", "power", ["measured", "=simulation"])
plot("uneven", [[1, 2], [3]], [[4, 5], [6]], log_y = True)
export(image, "one.npz")`)
	l.Must(l.Run(t.Context(), nil))
	var planned, elsewhere, placed, highest bool
	var seen, expected, ratio float64
	l.Noted("alike", &planned, &elsewhere)
	l.Noted("peak", &placed, &highest)
	l.Noted("values", &seen, &expected, &ratio)
	file := resultArrays(l, "one.npz")
	if at := 1*9 + 7; !planned || elsewhere || !placed || !highest || seen != file["power"].Data[at] || expected != file["simulation"].Data[at] ||
		math.Abs(ratio-1) > 0.3 || file["z_mm"].Data[0] != 2 {
		t.Errorf("got %q", l.Notes)
	}
	for name, want := range map[string]string{
		"cut.csv":    "x (mm),measured,'=simulation,simulated\n-3,",
		"uneven.csv": "x of curve 1,curve 1,x of curve 2,curve 2,simulated\n1,4,3,6,true\n2,5,,,true\n",
	} {
		if got := l.Files()[l.Path("run/results/"+name)]; !strings.HasPrefix(got, want) {
			t.Errorf("%s holds %q", name, got)
		}
	}
}

func TestAWholeExperimentIsExportedWithoutWhatWasRedone(t *testing.T) {
	const text = `first = scan("open-beam", width_mm = 2)
export(name = "all.npz")
scan("open-beam", width_mm = 3)
scan("open-beam", width_mm = 4, redo = first)
export(name = "all.npz")
export([first], "some.npz")
`
	l := labtest.New(t, "sim", text)
	l.Must(l.Run(t.Context(), nil))
	all, some := resultArrays(l, "all.npz"), resultArrays(l, "some.npz")
	if !slices.Equal(all["scans"].Data, []float64{2, 3}) || !slices.Equal(all["scan_002_volts"].Shape, []int{4, 4}) || !slices.Equal(some["scans"].Data, []float64{3}) {
		t.Errorf("got the scans %v and %v", all["scans"], some["scans"])
	}
	l.Write("test.star", text+`export([2], "all.npz")`)
	if _, err := l.Resume(); err == nil || !strings.Contains(err.Error(), "already holds") {
		t.Errorf("exporting fewer scans over more gave %v", err)
	}
}

// The twin's beam is given by its radius and its curvature at z = 0. Its waist and that one's place follow in closed form.
func TestThroughFocusFindsAGaussianWaist(t *testing.T) {
	const radiusMM, curvatureMM, wavelengthMM = 1.5, -25.0, 299.792458 / 400
	spread := math.Pi * radiusMM * radiusMM / (wavelengthMM * curvatureMM)
	waistMM, placeMM := radiusMM/math.Hypot(1, spread), -curvatureMM/(1+1/(spread*spread))
	text, _ := configs.Experiments.Read("through-focus")
	sim, _ := configs.Benches.Read("sim")
	l := labtest.New(t, "", string(text)+`note("found %s %s" % (beam.focus.waist_mm, beam.focus.z_mm))`)
	l.Bench, l.StopAt = l.Path("bench.toml"), "z = 6 mm"
	l.Write("bench.toml", string(sim)+"\n[illumination]\nwaist_mm = 1.5\nradius_mm = -25.0\n")
	settings := map[string]string{"from_z_mm": "12", "to_z_mm": "-6", "planes": "7", "width_mm": "6", "step_mm": "0.5"}
	if _, err := l.Run(t.Context(), settings); !errors.Is(err, labtest.ErrWalkedAway) {
		t.Fatal(err)
	}
	l.Must(l.Resume())
	var gotWaistMM, gotPlaceMM float64
	l.Noted("found", &gotWaistMM, &gotPlaceMM)
	t.Logf("a waist of %.3f mm at z = %.2f mm, for a true %.3f mm at %.2f mm", gotWaistMM, gotPlaceMM, waistMM, placeMM)
	if math.Abs(gotWaistMM/waistMM-1) > 0.03 || math.Abs(gotPlaceMM-placeMM) > 0.4 {
		t.Error("want 3% and 0.4 mm")
	}
	section, _ := os.ReadFile(l.Path("run/results/section.csv"))
	if lines := strings.Split(string(section), "\n"); len(lines) != 2+7*13 || !strings.HasPrefix(lines[2], "-3,-3,") ||
		len(resultArrays(l, "planes.npz")["scans"].Data) != 7 {
		t.Errorf("the section is %.100q", section)
	}
}

func TestWhatIsSetByHandIsAskedForAgainOnResuming(t *testing.T) {
	sim, _ := configs.Benches.Read("sim")
	l := labtest.New(t, "", `
set_source(380)
mount("open-beam")
move(0, 0, "forward")
near = read(100)
move(0, 0, "forward", z_mm = 30)
before = read(100)
prompt("go on")
after = read(100)
note("volts %s %s %s %s" % (near.volts, before.volts, after.volts, after.z_mm))`)
	l.Bench, l.StopAt = l.Path("bench.toml"), "go on"
	l.Write("bench.toml", string(sim)+"\n[illumination]\nwaist_mm = 1.5\n")
	if _, err := l.Run(t.Context(), nil); !errors.Is(err, labtest.ErrWalkedAway) {
		t.Fatal(err)
	}
	if err := os.RemoveAll(l.Path("twin")); err != nil {
		t.Fatal(err)
	}
	l.Must(l.Resume())
	var near, before, after, zMM float64
	l.Noted("volts", &near, &before, &after, &zMM)
	tuned := slices.ContainsFunc(l.Asked, func(p instruments.Prompt) bool { return p.Kind == instruments.PromptTune && p.FrequencyGHz == 380 })
	if !tuned || zMM != 30 || math.Abs(after-before) > 0.05*math.Abs(near-before) {
		t.Errorf("got %q after %v", l.Notes, l.Asked)
	}
}

func TestASweepByHandAsksForEachFrequencyOnce(t *testing.T) {
	text, _ := configs.Experiments.Read("frequency-sweep")
	l := labtest.New(t, miniature.Path(t, miniature.SolidTwin), string(text))
	l.Must(l.Run(t.Context(), map[string]string{"frequencies_ghz": "390,410"}))
	var asked []float64
	for _, p := range l.Asked {
		if p.Kind == instruments.PromptTune {
			asked = append(asked, p.FrequencyGHz)
		}
	}
	if !slices.Equal(asked, []float64{390, 410}) {
		t.Errorf("the operator was asked for %v GHz", asked)
	}
}
