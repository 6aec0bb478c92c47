package benchtest

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/internal/study"
	"github.com/thzlab/thzlab/scan"
)

// seeds gives the seeds of a study, quick or full.
func seeds(quick, full int) (list []uint64) {
	first, count := study.Size(1, 400001), study.Size(quick, full)
	for i := range count {
		list = append(list, uint64(first+i))
	}
	return list
}

// slow marks a test that takes many scans, all on one goroutine.
func slow(t *testing.T) {
	if testing.Short() {
		t.Skip("takes many scans")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got the error %q, want one line with %q", err, part)
		}
	}
}

// benchConfig is a built-in twin, pinned to the reference model. Its layers are thin, as optics is not the point here.
func benchConfig(name string, seed uint64) *thzlab.BenchConfig {
	c := must(thzlab.LoadBench(name))
	c.Model, c.Twin.Seed, c.Twin.Stack.Layers = "imager-bench-reference", seed, design.Thin
	return c
}

type session struct {
	*thzlab.Lab
	t     *testing.T
	dir   string
	scans int
}

func open(t *testing.T, o thzlab.LabOptions) *session {
	t.Helper()
	if o.Dir == "" {
		o.Dir = t.TempDir()
	}
	lab, err := thzlab.OpenLab(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { lab.Close() })
	return &session{Lab: lab, t: t, dir: o.Dir}
}

func openCalibrated(t *testing.T, o thzlab.LabOptions) *session {
	t.Helper()
	s := open(t, o)
	if _, err := s.Calibrate(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *session) nextRun() string {
	s.scans++
	return filepath.Join(s.dir, fmt.Sprint("run", s.scans))
}

// image is a finished scan.
type image struct {
	*calibrate.Measurement
	folder *scan.Folder
}

func read(dir string) image {
	folder := must(scan.Open(dir))
	return image{must(calibrate.Measure(folder, nil)), folder}
}

func (s *session) scan(request thzlab.ScanRequest) image {
	s.t.Helper()
	return s.scanTo(s.nextRun(), request)
}

func (s *session) scanTo(dir string, request thzlab.ScanRequest) image {
	s.t.Helper()
	request.Out = dir
	if _, err := s.Scan(s.t.Context(), request); err != nil {
		s.t.Fatal(err)
	}
	return read(request.Out)
}

// truth is the noiseless simulation of the twin's stack through the same probe and raster.
func (im image) truth(config *thzlab.BenchConfig, patch calibrate.Raster) *mat.Dense {
	parts := must(runs.LoadParts(im.folder, nil))
	built := must(config.Twin.Stack.Build(parts.Model, config.Twin.Seed))
	built.Setup.WindowMM, built.Setup.WavelengthMM = 46, parts.WavelengthMM
	lastGap := map[design.Direction]int{design.Forward: len(built.Setup.GapErrorMM) - 1}[parts.Direction]
	built.Setup.GapErrorMM[lastGap] += im.folder.Header.ZMM
	light := must(design.NewSimulator(built.Model, built.Setup)).Run(parts.Object, parts.Direction)
	return design.NewRaster(parts.Probe, patch.XMM, patch.YMM).Read(&light.Field)
}

// agreement compares power on the design grid: the PCC, and the relative error of the sum.
func (im image) agreement(want *mat.Dense) (pcc, powerError float64) {
	resampler := calibrate.NewResampler(im.XMM, im.YMM, int(im.XMM[len(im.XMM)-1]*2/2.4+1e-9), 2.4)
	a, b := resampler.Resample(im.Power), resampler.Resample(want)
	return metric.PCC(metric.Pixels(b), metric.Pixels(a)), mat.Sum(a)/mat.Sum(b) - 1
}

// errorsDB returns the largest error of any point, and the largest median error of any row.
func errorsDB(got, want *mat.Dense) (point, row float64) {
	rows, columns := got.Dims()
	for y := range rows {
		var errs []float64
		for x := range columns {
			errs = append(errs, math.Abs(10*math.Log10(got.At(y, x)/want.At(y, x))))
		}
		slices.Sort(errs)
		point, row = max(point, errs[columns-1]), max(row, errs[columns/2])
	}
	return point, row
}

// verify fails unless a scan is complete and is the right image, in every row and point.
func (im image) verify(t *testing.T, config *thzlab.BenchConfig) (pcc, powerError float64) {
	t.Helper()
	if !im.Status.Complete || im.Status.Points != im.Header.Plan.Points() {
		t.Fatalf("the scan is not complete: %+v", im.Status)
	}
	want := im.truth(config, im.Raster)
	pcc, powerError = im.agreement(want)
	if point, row := errorsDB(im.Power, want); !(pcc >= 0.99 && math.Abs(powerError) < 0.03 && point < 6 && row < 0.8) {
		t.Errorf("PCC %.4f, power %+.1f%%, worst point %.1f dB, worst row %.2f dB; events: %v", pcc, 100*powerError, point, row, im.events())
	}
	return pcc, powerError
}

func (im image) events() (events []string) {
	err := im.folder.Follow().Each(func(r scan.Record) error {
		if e := r.Event; e != nil && e.Kind != scan.EventPrompt {
			events = append(events, strings.TrimSpace(fmt.Sprintf("%s %s", e.Kind, e.Text)))
		}
		return nil
	})
	return must(events, err)
}

func (im image) hasEvent(text string) bool {
	return slices.ContainsFunc(im.events(), func(e string) bool { return strings.Contains(e, text) })
}

// spread keeps the range of a figure over a study.
type spread struct {
	low, high float64
	n         int
}

func (s *spread) add(value float64) {
	if s.n++; s.n == 1 {
		s.low, s.high = value, value
	}
	s.low, s.high = min(s.low, value), max(s.high, value)
}

func (s spread) String() string { return fmt.Sprintf("%.4g to %.4g", s.low, s.high) }

func (s spread) within(t *testing.T, what string, low, high float64) {
	t.Helper()
	if t.Logf("%s: %v (%d values)", what, s, s.n); !(s.n > 0 && s.low >= low && s.high <= high) {
		t.Errorf("%s is %v, want %g to %g", what, s, low, high)
	}
}

var directions = []string{"forward", "backward"}

func digit(seed uint64) string { return fmt.Sprint("digit:", seed%10) }
