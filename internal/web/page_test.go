package web

import (
	"errors"
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/internal/labtest"
	"github.com/thzlab/thzlab/scan"
)

func TestThePageShowsPatchesFineRastersAndImports(t *testing.T) {
	l := labtest.New(t, "sim", "")
	requests := map[string]thzlab.ScanRequest{
		"patches": {Patches: []scan.Grid{{XMM: -8, YMM: -3, StepMM: 1, Columns: 2, Rows: 2}, {XMM: 5.2, YMM: 4, StepMM: 1, Columns: 3, Rows: 2}}},
		"fine":    {Patches: []scan.Grid{{XMM: -10, StepMM: 0.1, Columns: 201, Rows: 3}}},
	}
	for name, request := range requests {
		request.Out, request.Object = l.Path(name), "digit:3"
		if _, err := scanIn(l, request); err != nil {
			t.Fatal(err)
		}
	}
	table := scan.Table{XMM: []float64{0, 1}, YMM: []float64{0, 1}, Values: mat.NewDense(2, 2, []float64{1, 2, 3, math.NaN()})}
	if _, err := scan.CreateImported(l.Path("import"), scan.Header{Import: &scan.Import{}}, table, nil); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][3]int{"patches": {9, 16, 10}, "fine": {2, 101, 202}, "import": {2, 2, 3}} {
		image, err := NewPage(l.Dir, nil).Image(name)
		if err != nil {
			t.Fatal(err)
		}
		measured := image.(*pageImage).Measured
		rows, columns := measured.Dims()
		if got := [3]int{rows, columns, len(slices.DeleteFunc(measured.RawMatrix().Data, math.IsNaN))}; got != want {
			t.Errorf("%s: got rows, columns and values %v, want %v", name, got, want)
		}
		if state := runs.Describe(l.Path(name)).State; state != runs.Complete {
			t.Errorf("%s is listed as %s", name, state)
		}
	}
}

func TestThePageForgetsADeletedRun(t *testing.T) {
	l := labtest.New(t, "sim", "")
	p := NewPage(l.Dir, nil)
	for _, widthMM := range []float64{3, 6} {
		if err := os.RemoveAll(l.Path("try")); err != nil {
			t.Fatal(err)
		}
		request := thzlab.ScanRequest{Out: l.Path("try"), Object: "digit:3", WidthMM: widthMM}
		scanned, err := scanIn(l, request)
		if err != nil {
			t.Fatal(err)
		}
		image, err := p.Image("try")
		if err != nil {
			t.Fatal(err)
		}
		if rows, columns := image.(*pageImage).Measured.Dims(); rows*columns != scanned.Points {
			t.Errorf("the page shows %d x %d points of a scan of %d", rows, columns, scanned.Points)
		}
	}
}

func scanIn(l *labtest.Lab, request thzlab.ScanRequest) (*thzlab.ScanResult, error) {
	return thzlab.WithLab(l.Context(), thzlab.LabOptions{Dir: l.Dir, Bench: l.Bench}, func(lab *thzlab.Lab) (*thzlab.ScanResult, error) {
		return lab.Scan(l.Context(), request)
	})
}

func TestOnlyListedFilesAreServed(t *testing.T) {
	l := labtest.New(t, "sim", "plot('curve', [1, 2], [1, 2])")
	l.Must(l.Run(t.Context(), nil))
	_ = os.Symlink(l.Path("test.star"), l.Path("run/results/link.csv")) // Windows may not allow it, and then there is no such file
	p := NewPage(l.Dir, nil)
	for name, want := range map[string]error{
		"results/curve.csv": nil, "results/link.csv": ErrNotFound, "bench.toml": ErrNotFound, "../test.star": ErrNotFound, "results/../bench.toml": ErrNotFound,
	} {
		if _, err := p.File("run", name); !errors.Is(err, want) {
			t.Errorf("%s gave %v, want %v", name, err, want)
		}
	}
}
