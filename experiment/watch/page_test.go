package watch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/labtest"
	"github.com/thzlab/thzlab/internal/web"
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

// scanWithPage starts a scan of a digit under its page. The scan's error comes on the channel.
func scanWithPage(t testing.TB, o thzlab.LabOptions, stepMM float64) (pageClient, <-chan error) {
	urls, done := make(chan string, 1), make(chan error, 1)
	o.Dir, o.Bench = t.TempDir(), "sim"
	w := Options{Run: filepath.Join(o.Dir, "run"), Page: true, Tell: func(text string) { urls <- strings.TrimPrefix(text, "Live page: ") }}
	go func() {
		_, err := watched(t, w, o, thzlab.ScanRequest{Out: w.Run, Object: "digit:3", StepMM: stepMM})
		done <- err
	}()
	address, err := url.Parse(<-urls)
	if err != nil {
		t.Fatal(err)
	}
	return pageClient{t, address}, done
}

func TestAPageOfPastRuns(t *testing.T) {
	l := labtest.New(t, "sim", "calibrate()\nscan('digit:7', mode = 'fly')\nscan('digit:1')")
	l.StopAt = "digit:1"
	if _, err := l.Run(t.Context(), nil); !errors.Is(err, labtest.ErrWalkedAway) {
		t.Fatal(err)
	}
	l.Write("report.html", "not a run's")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	urls := make(chan string, 1)
	go func() { _ = ServePage(ctx, l.Dir, "", func(all []string) error { urls <- all[0]; return nil }) }()
	address, _ := url.Parse(<-urls)
	c := pageClient{t, address}

	var image struct{ Measured, Simulated [][]float64 }
	c.get("/api/image?scan=run/scan-001", &image)
	if pcc := metric.PCC(slices.Concat(image.Measured...), slices.Concat(image.Simulated...)); len(image.Measured) != 37 || !(pcc > 0.7) {
		t.Errorf("%d rows, with a PCC of %.2f against the simulation", len(image.Measured), pcc)
	}
	var state struct {
		State              string
		Control, Simulated bool
		Step               struct{ Line int }
		Scans              []struct{ State string }
	}
	if c.get("/api/state", &state); state.State != "stopped" || state.Control || state.Step.Line != 3 || len(state.Scans) != 2 ||
		state.Scans[0].State != "complete" || state.Scans[1].State != "stopped" || !state.Simulated {
		t.Errorf("got %+v", state)
	}
	if listed, err := runs.List(l.Path("run/scan-002"), runs.Filter{}); err != nil || listed[0].Stopped == "" {
		t.Errorf("a stopped scan is listed as %+v, %v", listed, err)
	}
	if _, err := web.NewPage(l.Path("run"), nil).Image("scan-001"); err != nil {
		t.Errorf("a page of the run alone gave %v", err)
	}
	for _, path := range []string{"/api/report?run=.", "/api/report?run=run/..", "/api/report?run=run", "/api/state?run=..", "/api/image?scan=run/../run/scan-001",
		"/api/state?run=" + url.QueryEscape(l.Path("run"))} {
		if status := c.get(path, nil); status != http.StatusNotFound {
			t.Errorf("%s gave %d", path, status)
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
	manual, err := os.ReadFile("../../docs/live-page.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(manual), "```python\n")
	example, _, _ = strings.Cut(example, "```")
	c, done := scanWithPage(t, thzlab.LabOptions{Speed: 500}, 1)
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
	arrived, started := make(chan struct{}), make(chan struct{})
	var first, last time.Time
	options := thzlab.LabOptions{Speed: speed, Operator: byItself}
	options.Progress = func(p scan.Progress) {
		if last = time.Now(); p.Points == 1 && first.IsZero() {
			close(started)
			<-arrived
			first = time.Now()
		}
	}
	c, done := scanWithPage(t, options, stepMM)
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
