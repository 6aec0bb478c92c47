package runs_test

import (
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments/twin"
	"github.com/thzlab/thzlab/internal/study"
	"github.com/thzlab/thzlab/scan"
)

const smallModel = "../testdata/small.npz"

// scanStack scans objects both ways, over the wire, on the twin "sim" with its settings changed.
func scanStack(t *testing.T, mode string, change func(*thzlab.BenchConfig), objects ...string) (run string) {
	t.Helper()
	config, err := thzlab.LoadBench("sim")
	if err != nil {
		t.Fatal(err)
	}
	run, config.Model = t.TempDir(), "imager-bench-reference"
	change(config)
	_, err = thzlab.WithLab(t.Context(), thzlab.LabOptions{Dir: t.TempDir(), Config: config}, func(lab *thzlab.Lab) (_ any, err error) {
		_, err = lab.Calibrate(t.Context(), nil)
		for i := 0; i < 2*len(objects) && err == nil; i++ {
			_, err = lab.Scan(t.Context(), thzlab.ScanRequest{Out: scan.Numbered(run, i+1), Object: objects[i/2], Direction: []string{"forward", "backward"}[i%2], Mode: mode})
		}
		return nil, err
	})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// diagnosisErrors are the largest, sideways and in gap, of a run's diagnosis.
func diagnosisErrors(t *testing.T, run string, want design.Misalignment) (lateralMM, axialMM float64) {
	t.Helper()
	d, err := runs.Diagnose(t.Context(), runs.Options{Runs: []string{run}})
	if err != nil || !d.Explained || len(d.Mistakes) > 0 || !d.Simulated {
		t.Fatalf("got %+v, %v", d, err)
	}
	return floats.Distance(slices.Concat(d.ShiftXMM, d.ShiftYMM), slices.Concat(want.ShiftXMM, want.ShiftYMM), math.Inf(1)),
		floats.Distance(d.GapErrorMM, want.GapErrorMM, math.Inf(1))
}

func TestDiagnosisOverTheWire(t *testing.T) {
	if testing.Short() {
		t.Skip("skipped by -short")
	}
	want := design.Misalignment{ShiftXMM: []float64{0.2, -1.1, 0.1}, ShiftYMM: []float64{-0.3, 0.4, 0}, GapErrorMM: []float64{1, -0.5, 0.2, -1.2}}
	for _, mode := range []string{"step", "fly"} {
		run := scanStack(t, mode, func(c *thzlab.BenchConfig) { c.Model, c.Twin.Stack.Misalignment = smallModel, want }, "digit:4")
		if lateral, axial := diagnosisErrors(t, run, want); lateral > 0.05 || axial > 0.1 {
			t.Errorf("%s: off by %.3f mm sideways and %.3f mm in gap", mode, lateral, axial)
		}
	}
}

// TestStudyOverTheWire confirms package compare's studies through drivers, detector and calibration. The benches take turns: step or fly,
// ideal or realistic, good or with a layer 1.5 mm out. The last two have Maxwell's equations for their truth, and scan fewer digits.
func TestStudyOverTheWire(t *testing.T) {
	study.Only(t)
	const solid, fullWave = 8, 2
	model, err := design.LoadModel("imager-print")
	if err != nil {
		t.Fatal(err)
	}
	for n := range solid + fullWave {
		mode, realistic, bad := []string{"step", "fly"}[n%2], n/2%2 == 1, n/4%2 == 1
		layers, objects := design.Solid, []string{"digit:0", "digit:4", "digit:6", "digit:9"}
		if n >= solid {
			layers, objects, bad = design.FullWave, objects[:1], n%2 == 1
		}
		want := design.Aligned(model.Design)
		want.Draw(model.Design, model.Design.Vaccination, rand.New(rand.NewPCG(uint64(n), 20000)))
		if bad {
			[][]float64{want.ShiftXMM, want.ShiftYMM}[n%2][n%3] = 1.5
		}
		run := scanStack(t, mode, func(c *thzlab.BenchConfig) {
			c.Model, c.Twin.Seed, c.Twin.Stack.Misalignment, c.Twin.Stack.Layers = "imager-print", uint64(20000+n), want, layers
			if realistic {
				c.Twin.Stack.RoughnessMM, c.Twin.Stack.RotationDeg, c.Twin.Stack.Ripple = 0.03, 0.5, 0.05
				c.Twin.Illumination = &design.Illumination{RadiusMM: 600}
			}
		}, objects...)
		c, err := runs.Compare(t.Context(), runs.Options{Runs: []string{run}})
		if err != nil {
			t.Fatal(err)
		}
		lateral, axial := diagnosisErrors(t, run, want)
		t.Logf("%s, %s, realistic %t, bad %t: %s at %.2f; off by %.3f mm sideways and %.3f mm in gap", layers, mode, realistic, bad, c.Verdict, c.Distance, lateral, axial)
		if c.Passed() == bad || lateral > 0.15 || !realistic && (lateral > 0.05 || axial > 0.25) {
			t.Fail()
		}
	}
}

// The run was made by the first release, whose twin had thin layers. That release passed it at this distance.
func TestARunOnTheThinTwinKeepsItsVerdict(t *testing.T) {
	run := t.TempDir()
	if err := os.CopyFS(run, os.DirFS("testdata/run-format-1")); err != nil {
		t.Fatal(err)
	}
	c, err := runs.Compare(t.Context(), runs.Options{Runs: []string{run}, Model: "imager-bench"}) // the copy of which is left out, for its size
	if err != nil || !c.Passed() || c.Layers != design.Thin || math.Abs(c.Distance-0.585) > 0.005 {
		t.Fatalf("got %+v, %v", c, err)
	}
}

func TestAScanWithoutItsOpticsIsRefused(t *testing.T) {
	run := scanStack(t, "fly", func(c *thzlab.BenchConfig) { c.Model = smallModel }, "digit:4")
	if err := os.Remove(filepath.Join(scan.Numbered(run, 2), scan.OpticsFile)); err != nil {
		t.Fatal(err)
	}
	if _, err := runs.Compare(t.Context(), runs.Options{Runs: []string{run}}); err == nil || !strings.Contains(err.Error(), "optics.json is missing") {
		t.Errorf("got %v", err)
	}
}

func TestSciPyReadsEveryExport(t *testing.T) {
	python := os.Getenv("THZLAB_PYTHON")
	if python == "" {
		t.Skip("set THZLAB_PYTHON to a Python with SciPy")
	}
	run := scanStack(t, "step", func(c *thzlab.BenchConfig) { c.Twin.Stack = twin.Stack{Layers: design.Thin} }, "digit:4")
	for _, format := range []string{".npz", ".mat", ".csv"} {
		for name, number := range map[string]int{"e": 1, "all": 0} {
			if _, err := runs.Export(t.Context(), runs.ExportOptions{Run: run, Scan: number, Layers: design.Thin, Out: filepath.Join(run, name+format)}); err != nil {
				t.Fatal(err)
			}
		}
	}
	cmd := exec.Command(python, "-c", `import numpy as np, scipy.io
z, m, c = np.load("e.npz"), scipy.io.loadmat("e.mat", squeeze_me=True), np.genfromtxt("e.csv", delimiter=",", names=True)
assert z["power"].shape == (37, 37) and z["image"].shape == (15, 15) and z["simulated"] == 1
for key in z:
    assert np.array_equal(z[key], m[key]), key
x, y = np.meshgrid(z["x_mm"], z["y_mm"])
for key, want in dict(x_mm=x, y_mm=y, **{key: z[key] for key in ["power", "volts", "phase_deg", "simulation"]}).items():
    assert np.array_equal(c[key], want.ravel()), key
one = z
z, m = np.load("all.npz"), scipy.io.loadmat("all.mat", squeeze_me=True)
c = np.genfromtxt("all.csv", delimiter=",", names=True, dtype=None, encoding="utf-8")
assert list(z["scans"]) == [1, 2] and z["simulated"] == 1
for key in z:
    assert np.array_equal(z[key], m[key]), key
for key in one:
    assert np.array_equal(z["scan_001_" + key], one[key]), key
for n, direction in [(1, "forward"), (2, "backward")]:
    rows = c[c["scan"] == n]
    for key in ["power", "volts", "simulation", "z_mm", "frequency_ghz", "direction", "object"]:
        assert np.all(rows[key] == z[f"scan_00{n}_{key}"].ravel()), key
    # The stack is flawless, so the simulation is the scan without its noise.
    assert rows["direction"][0] == direction and np.corrcoef(rows["power"], rows["simulation"])[0, 1] > 0.99
    assert abs(rows["power"].sum() / rows["simulation"].sum() - 1) < 0.03`)
	cmd.Dir = run
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}
