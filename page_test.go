package thzlab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

// pageClient uses the JSON API as docs/live-page.md describes it.
type pageClient struct {
	testing.TB
	url *url.URL
}

func (c pageClient) address(path string) string {
	if !strings.Contains(path, "?") {
		path += "?"
	}
	return "http://" + c.url.Host + path + "&" + c.url.RawQuery
}

func (c pageClient) get(path string, into any) (status int) {
	reply, err := http.Get(c.address(path))
	if err != nil {
		c.Fatal(err)
	}
	defer reply.Body.Close()
	if into != nil {
		if err := json.NewDecoder(reply.Body).Decode(into); err != nil {
			c.Fatal(err)
		}
	}
	return reply.StatusCode
}

// withPage starts a job under its page. The job's error comes on the channel.
func withPage[T any](ctx context.Context, t testing.TB, run string, o LabOptions, job func(context.Context, LabOptions) (T, error)) (pageClient, <-chan error) {
	urls, done := make(chan string, 1), make(chan error, 1)
	go func() {
		_, err := Watched(ctx, WatchOptions{Run: run, Page: true, Tell: func(text string) { urls <- strings.TrimPrefix(text, "Live page: ") }}, o, job)
		done <- err
	}()
	address, err := url.Parse(<-urls)
	if err != nil {
		t.Fatal(err)
	}
	return pageClient{t, address}, done
}

func TestAPageOfPastRuns(t *testing.T) {
	l := newScriptLab(t, "sim", "calibrate()\nscan('digit:7', mode = 'fly')\nscan('digit:1')")
	l.stopAt = "digit:1"
	if _, err := l.run(t.Context(), nil); !errors.Is(err, errWalkedAway) {
		t.Fatal(err)
	}
	l.write("report.html", "not a run's")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	urls := make(chan string, 1)
	go func() { _ = ServePage(ctx, l.dir, "", func(all []string) error { urls <- all[0]; return nil }) }()
	address, _ := url.Parse(<-urls)
	c := pageClient{t, address}

	var image struct{ Measured, Simulated [][]float64 }
	c.get("/api/image?scan=run/scan-001", &image)
	if pcc := metric.PCC(slices.Concat(image.Measured...), slices.Concat(image.Simulated...)); len(image.Measured) != 37 || !(pcc > 0.7) {
		t.Errorf("%d rows, with a PCC of %.2f against the simulation", len(image.Measured), pcc)
	}
	var state pageState
	if c.get("/api/state", &state); state.State != stateStopped || state.Control || state.Step.Line != 3 || len(state.Scans) != 2 ||
		state.Scans[0].State != stateComplete || state.Scans[1].State != stateStopped || !state.Simulated {
		t.Errorf("got %+v", state)
	}
	if listed := scanState(l.path("run/scan-002"), false); listed != stateStopped {
		t.Errorf("a stopped scan is listed as %s", listed)
	}
	if _, err := newPage(l.path("run"), nil).Image("scan-001"); err != nil {
		t.Errorf("a page of the run alone gave %v", err)
	}
	for _, path := range []string{"/api/report?run=.", "/api/report?run=run/..", "/api/report?run=run", "/api/state?run=..", "/api/image?scan=run/../run/scan-001",
		"/api/state?run=" + url.QueryEscape(l.path("run"))} {
		if status := c.get(path, nil); status != http.StatusNotFound {
			t.Errorf("%s gave %d", path, status)
		}
	}
}

func TestThePageShowsPatchesFineRastersAndImports(t *testing.T) {
	l := newScriptLab(t, "sim", "")
	requests := map[string]ScanRequest{
		"patches": {Patches: []scan.Grid{{XMM: -8, YMM: -3, StepMM: 1, Columns: 2, Rows: 2}, {XMM: 5.2, YMM: 4, StepMM: 1, Columns: 3, Rows: 2}}},
		"fine":    {Patches: []scan.Grid{{XMM: -10, StepMM: 0.1, Columns: 201, Rows: 3}}},
	}
	for name, request := range requests {
		request.Out, request.Object = l.path(name), "digit:3"
		if _, err := WithLab(t.Context(), LabOptions{Dir: l.dir, Bench: "sim"}, func(lab *Lab) (*ScanResult, error) { return lab.Scan(t.Context(), request) }); err != nil {
			t.Fatal(err)
		}
	}
	table := scan.Table{XMM: []float64{0, 1}, YMM: []float64{0, 1}, Values: mat.NewDense(2, 2, []float64{1, 2, 3, math.NaN()})}
	if _, err := scan.CreateImported(l.path("import"), scan.Header{Import: &scan.Import{}}, table, nil); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][3]int{"patches": {9, 16, 10}, "fine": {2, 101, 202}, "import": {2, 2, 3}} {
		image, err := newPage(l.dir, nil).Image(name)
		if err != nil {
			t.Fatal(err)
		}
		measured := image.(*pageImage).Measured
		rows, columns := measured.Dims()
		if got := [3]int{rows, columns, len(slices.DeleteFunc(measured.RawMatrix().Data, math.IsNaN))}; got != want {
			t.Errorf("%s: got rows, columns and values %v, want %v", name, got, want)
		}
		if state := scanState(l.path(name), false); state != stateComplete {
			t.Errorf("%s is listed as %s", name, state)
		}
	}
}

func TestThePageForgetsADeletedRun(t *testing.T) {
	l := newScriptLab(t, "sim", "")
	p := newPage(l.dir, nil)
	for _, widthMM := range []float64{3, 6} {
		if err := os.RemoveAll(l.path("try")); err != nil {
			t.Fatal(err)
		}
		request := ScanRequest{Out: l.path("try"), Object: "digit:3", WidthMM: widthMM}
		scanned, err := WithLab(t.Context(), LabOptions{Dir: l.dir, Bench: "sim"}, func(lab *Lab) (*ScanResult, error) { return lab.Scan(t.Context(), request) })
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

// The manual's example answers the prompts of a scan, and sees it to its end.
func TestThePythonExample(t *testing.T) {
	t.Parallel()
	python := os.Getenv("THZLAB_PYTHON")
	if python == "" {
		t.Skip("THZLAB_PYTHON names no Python")
	}
	manual, err := os.ReadFile("docs/live-page.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(manual), "```python\n")
	example, _, _ = strings.Cut(example, "```")
	lab := t.TempDir()
	run := filepath.Join(lab, "run")
	c, done := withPage(t.Context(), t, run, LabOptions{Dir: lab, Bench: "sim", Speed: 500}, func(ctx context.Context, o LabOptions) (*ScanResult, error) {
		return WithLab(ctx, o, func(l *Lab) (*ScanResult, error) { return l.Scan(ctx, ScanRequest{Out: run, Object: "digit:3"}) })
	})
	cmd := exec.Command(python, "-c", example, c.url.String())
	cmd.Stdin = strings.NewReader("\n\n")
	output, err := cmd.CombinedOutput()
	if err != nil || <-done != nil || !strings.Contains(string(output), "Mount digit:3") || !strings.HasSuffix(strings.TrimSpace(string(output)), "complete") {
		t.Errorf("%v:\n%s", err, output)
	}
}

// crowd keeps some viewers polling as the page does, and one more that asks for images and never reads them.
func crowd(c pageClient, viewers int) (disperse func()) {
	stalled, err := net.Dial("tcp", c.url.Host)
	if err != nil {
		c.Fatal(err)
	}
	_ = stalled.(*net.TCPConn).SetReadBuffer(1024)
	ctx, cancel := context.WithCancel(context.Background())
	var all sync.WaitGroup
	all.Go(func() {
		_, _ = io.WriteString(stalled, strings.Repeat(fmt.Sprintf("GET /api/image?%s HTTP/1.1\r\nHost: %s\r\n\r\n", c.url.RawQuery, c.url.Host), 1000))
	})
	for range viewers - 1 {
		all.Go(func() {
			for ctx.Err() == nil {
				for _, path := range []string{"/api/state", "/api/image"} {
					if reply, err := http.Get(c.address(path)); err == nil {
						_, _ = io.Copy(io.Discard, reply.Body)
						reply.Body.Close()
					}
				}
				_ = instruments.WallClock(1).Sleep(ctx, 400*time.Millisecond)
			}
		})
	}
	return func() { cancel(); stalled.Close(); all.Wait() }
}

// timeWatchedScan takes a step scan, with the viewers arriving at its first point, and returns the wall time from there on.
func timeWatchedScan(t testing.TB, viewers int, speed, stepMM float64) time.Duration {
	lab, arrived := t.TempDir(), make(chan struct{})
	run, started := filepath.Join(lab, "run"), make(chan struct{})
	var first, last time.Time
	options := LabOptions{Dir: lab, Bench: "sim", Speed: speed, Operator: instruments.OperatorFunc(func(context.Context, instruments.Prompt) error { return nil })}
	options.Progress = func(p scan.Progress) {
		if last = time.Now(); p.Points == 1 && first.IsZero() {
			close(started)
			<-arrived
			first = time.Now()
		}
	}
	c, done := withPage(t.Context(), t, run, options, func(ctx context.Context, o LabOptions) (*ScanResult, error) {
		return WithLab(ctx, o, func(l *Lab) (*ScanResult, error) {
			return l.Scan(ctx, ScanRequest{Out: run, Object: "digit:3", StepMM: stepMM})
		})
	})
	if <-started; viewers > 0 {
		defer crowd(c, viewers)()
	}
	close(arrived)
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	return last.Sub(first)
}

// A stalled viewer that could hold up a scan would do so for the server's 30 s of patience.
func TestAScanEndsWhileAViewerIsStalled(t *testing.T) {
	t.Parallel()
	if took := timeWatchedScan(t, 20, 600, 1); took > 25*time.Second {
		t.Errorf("a scan of one second took %s", took)
	}
}

func BenchmarkViewers(b *testing.B) {
	for _, c := range []struct {
		name          string
		speed, stepMM float64
	}{{"paced", 100, 1}, {"unpaced", 0, 0.1}} {
		b.Run(c.name, func(b *testing.B) {
			var alone, watched time.Duration
			for b.Loop() {
				alone += timeWatchedScan(b, 0, c.speed, c.stepMM)
				watched += timeWatchedScan(b, 20, c.speed, c.stepMM)
			}
			b.ReportMetric(alone.Seconds()/float64(b.N), "s/scan")
			b.ReportMetric(watched.Seconds()/alone.Seconds(), "watched/alone")
		})
	}
}
