package runs

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

func TestAStoppedImportOrExportLeavesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("a.csv", []byte("0,0,5\n0,9,2\n9,0,3\n9,9,1\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := Import(t.Context(), ImportOptions{File: "a.csv", Out: "run"}); err != nil {
		t.Fatal(err)
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	_, importErr := Import(stopped, ImportOptions{File: "a.csv", Out: "again"})
	_, exportErr := Export(stopped, ExportOptions{Run: "run", Out: "b.csv"})
	if left, _ := filepath.Glob("*"); !errors.Is(importErr, context.Canceled) || !errors.Is(exportErr, context.Canceled) || len(left) != 2 {
		t.Errorf("got %v and %v, and the files %v", importErr, exportErr, left)
	}
}

func TestStoppingDoesNotWaitForTheWork(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	_, err := unlessStopped(ctx, func() (*int, error) {
		stop()
		<-t.Context().Done()
		return nil, nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestASaturatedPointLeavesItsPixelWithoutAValue(t *testing.T) {
	axis := floats.Span(make([]float64, 9), -4, 4)
	r := calibrate.Raster{XMM: axis, YMM: axis, Power: mat.NewDense(9, 9, nil), Flags: make([]instruments.Flags, 81)}
	r.Power.Set(2, 6, math.NaN())
	r.Flags[2*9+6] = instruments.AboveSpan
	image := designImage(design.Design{Output: design.Grid{Pixels: 2, PixelMM: 4}}, r)
	if !math.IsNaN(image.At(0, 1)) || image.At(0, 0)+image.At(1, 0)+image.At(1, 1) != 0 {
		t.Errorf("got %v", image.RawMatrix().Data)
	}
}

func TestScansInDifferentUnitsComeOntoOneScale(t *testing.T) {
	t.Chdir(t.TempDir())
	var measurements []*calibrate.Measurement
	for _, unit := range [][2]string{{"mW", "100"}, {"uW", "100000"}, {"dBm", "20"}, {"W", "0.1"}} {
		file := fmt.Sprintf("x,y,P (%s)\n0,0,%s\n0,9,2\n9,0,3\n9,9,1\n", unit[0], unit[1])
		if err := os.WriteFile("a.csv", []byte(file), 0o666); err != nil {
			t.Fatal(err)
		}
		_, err := Import(t.Context(), ImportOptions{File: "a.csv", Out: unit[0]})
		folder, openErr := scan.Open(unit[0])
		if err != nil || openErr != nil {
			t.Fatal(err, openErr)
		}
		m, err := calibrate.Measure(folder, nil)
		if err != nil {
			t.Fatal(err)
		}
		measurements = append(measurements, m)
	}
	toOneUnit(measurements)
	for i, m := range measurements {
		if got := m.Power.At(0, 0); math.Abs(got-100) > 1e-9 {
			t.Errorf("scan %d has %v mW", i, got)
		}
	}
}

func TestPlanesKeepTheirDistanceThroughImportAndExport(t *testing.T) {
	t.Chdir(t.TempDir())
	file := "x,y,z,power\n"
	for i := range 8 {
		file += fmt.Sprintf("%d,%d,%d,%d\n", i%2*9, i/2%2*9, 50+i/4*3, 1+i*i)
	}
	if err := os.WriteFile("a.csv", []byte(file), 0o666); err != nil {
		t.Fatal(err)
	}
	o := ImportOptions{File: "a.csv", Out: "run", Object: "digit:3", Direction: "forward", Model: "imager-bench"}
	o.Format.OriginZMM = new(51.0)
	if r, err := Import(t.Context(), o); err != nil || r.Points != 8 || len(r.Planes) != 2 || r.Planes[0].ZMM != -1 || r.Planes[1].Dir != scan.Numbered("run", 2) {
		t.Fatalf("got %+v, %v", r, err)
	}
	for name, number := range map[string]int{"all.csv": 0, "one.csv": 2, "one.npz": 2, "one.mat": 2} {
		if _, err := Export(t.Context(), ExportOptions{Run: "run", Scan: number, Out: name}); err != nil {
			t.Fatal(err)
		}
		r, err := Import(t.Context(), ImportOptions{File: name, Out: "from-" + name})
		if err == nil && number == 0 {
			r = &r.Planes[1]
		}
		if err != nil || r.ZMM != 2 || r.Points != 4 {
			t.Errorf("%s came back as %+v, %v", name, r, err)
		}
	}
}
