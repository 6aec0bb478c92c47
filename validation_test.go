package thzlab

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/scan"
)

// scanStack scans a digit both ways, over the wire, on a twin with the given assembly errors.
func scanStack(t *testing.T, mode string, errs design.Misalignment) (run string) {
	t.Helper()
	config, err := LoadBench("sim")
	if err != nil {
		t.Fatal(err)
	}
	run, config.Model, config.Twin.Stack.Misalignment = t.TempDir(), "imager-bench-reference", errs
	_, err = WithLab(t.Context(), LabOptions{Dir: t.TempDir(), Config: config}, func(lab *Lab) (_ any, err error) {
		_, err = lab.Calibrate(t.Context(), nil)
		for i, direction := range []string{"forward", "backward"} {
			if err == nil {
				_, err = lab.Scan(t.Context(), ScanRequest{Out: scan.Numbered(run, i+1), Object: "digit:4", Direction: direction, Mode: mode})
			}
		}
		return nil, err
	})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestDiagnosisOverTheWire(t *testing.T) {
	want := design.Misalignment{ShiftXMM: []float64{0.2, -1.1, 0.1}, ShiftYMM: []float64{-0.3, 0.4, 0}, GapErrorMM: []float64{1, -0.5, 0.2, -1.2}}
	for _, mode := range []string{"step", "fly"} {
		d, err := Diagnose(t.Context(), CompareOptions{Runs: []string{scanStack(t, mode, want)}})
		if err != nil || !d.Explained {
			t.Fatalf("%s: got %+v, %v", mode, d, err)
		}
		lateral := floats.Distance(slices.Concat(d.ShiftXMM, d.ShiftYMM), slices.Concat(want.ShiftXMM, want.ShiftYMM), math.Inf(1))
		axial := floats.Distance(d.GapErrorMM, want.GapErrorMM, math.Inf(1))
		if t.Logf("%s: off by %.3f mm sideways and %.3f mm in gap; %+v", mode, lateral, axial, d.FitTable()); lateral > 0.05 || axial > 0.1 || !d.Simulated {
			t.Fail()
		}
	}
}

func TestSciPyReadsEveryExport(t *testing.T) {
	python := os.Getenv("THZLAB_PYTHON")
	if python == "" {
		t.Skip("set THZLAB_PYTHON to a Python with SciPy")
	}
	run := scanStack(t, "step", design.Misalignment{})
	for _, name := range []string{"e.npz", "e.mat", "e.csv"} {
		if _, err := Export(ExportOptions{Run: run, Scan: 1, Out: filepath.Join(run, name)}); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command(python, "-c", `import numpy as np, scipy.io
z, m, c = np.load("e.npz"), scipy.io.loadmat("e.mat", squeeze_me=True), np.genfromtxt("e.csv", delimiter=",", names=True)
assert z["power"].shape == (37, 37) and z["image"].shape == (15, 15) and z["simulated"] == 1
for key in z:
    assert np.array_equal(z[key], m[key]), key
x, y = np.meshgrid(z["x_mm"], z["y_mm"])
for key, want in dict(x_mm=x, y_mm=y, power=z["power"], volts=z["volts"]).items():
    assert np.array_equal(c[key], want.ravel()), key`)
	cmd.Dir = run
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}
