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

	"github.com/chromedp/chromedp"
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

type browser struct {
	*testing.T
	ctx context.Context
}

func startBrowser(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on the PATH")
	}
	profile, err := os.MkdirTemp("", "thzlab-chromium-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(profile) }) // not TempDir, which fails if a helper process is still writing
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.UserDataDir(profile), chromedp.WSURLReadTimeout(2 * time.Minute),
		chromedp.Flag("no-sandbox", os.Getuid() == 0)}
	for _, flag := range []string{"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, quit := chromedp.NewContext(allocator)
	t.Cleanup(func() { quit(); free() })
	b := browser{t, ctx}
	b.do()
	return b
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.Fatal(err)
	}
}

func from[T any](b browser, action chromedp.Action[T]) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, action)
	if err != nil {
		b.Fatal(err)
	}
	return value
}

// Helpers for the expressions below. filled counts the pixels of a canvas that are not the colour of a missing one.
const pageHelpers = `var $ = (id) => document.getElementById(id), text = (id) => $(id).checkVisibility() ? $(id).textContent : "";
var filled = (id) => new Uint32Array($(id).getContext("2d").getImageData(0, 0, $(id).width, $(id).height).data.buffer).filter((p) => p && p !== 0xff968070).length;`

func (b browser) await(condition string) {
	b.Helper()
	eventually(b.T, condition, func() bool { return from(b, chromedp.Evaluate[bool](pageHelpers+"Boolean("+condition+")")) })
}

func (b browser) click(id string) {
	b.Helper()
	b.await(fmt.Sprintf("text(%q) && !$(%[1]q).disabled", id))
	b.do(chromedp.Click(chromedp.CSS("#" + id)))
}

// look checks that the page fits a desktop and a phone. It keeps screenshots in the folder THZLAB_SCREENSHOTS, if that is set.
func (b browser) look(name string) {
	for _, size := range [][2]int64{{375, 740}, {1280, 800}} {
		if b.do(chromedp.EmulateViewport(size[0], size[1])); size[0] < size[1] {
			b.do(chromedp.EmulateViewport(size[0], size[1], chromedp.EmulateMobile))
		}
		b.await(fmt.Sprint("document.documentElement.scrollWidth <= ", size[0]))
		if dir := os.Getenv("THZLAB_SCREENSHOTS"); dir != "" {
			picture := from(b, chromedp.FullScreenshot(100))
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d.png", name, size[0])), picture, 0o666); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func TestThePageInABrowser(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror="document.body.remove()"> & <b>`
	b := startBrowser(t)
	l := newScriptLab(t, "sim", "calibrate()\nscan('digit:4', mode = 'fly')\ncompare()")
	l.must(l.run(t.Context(), nil))
	l.write("run/report.html", "<p>A stand-in, as a real report takes seconds.")
	l.write("live.star", fmt.Sprintf("note(%q)\nscan('digit:3')", markup))
	// The scan takes as many points as the test allows it, so nothing depends on how fast the machine is.
	allowed, reached := make(chan int, 1), 0
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	c, done := withPage(ctx, t, l.path("live"), LabOptions{Dir: l.dir, Bench: "sim"}, func(ctx context.Context, o LabOptions) (*ScriptResult, error) {
		o.Progress = func(p scan.Progress) {
			if p.Event == nil && p.Points >= reached {
				select {
				case reached = <-allowed:
				case <-ctx.Done():
				}
			}
		}
		return RunScript(ctx, ScriptRequest{Script: l.path("live.star"), Out: l.path("live")}, o)
	})
	b.do(chromedp.Navigate(c.url.String()))
	b.await(`text("prompt-text").startsWith("Mount digit:3") && text("state") == "needs you" && !$("answer").disabled`)
	b.await(fmt.Sprintf(`text("messages").includes(%q) && !document.querySelector("img, b") && text("runs").includes("pass")`, markup))
	b.look("prompt")
	b.click("answer")

	allowed <- 300
	b.await(`filled("measured") == 300 && filled("simulation") == 1369 && !text("prompt") && text("left").endsWith(" left")`)
	b.do(chromedp.Reload())
	b.await(`filled("measured") == 300 && text("points") == "300 of 1369 points" && text("instruments").includes("3 ms")`)
	allowed <- 900
	b.await(`filled("measured") == 900`)
	b.look("scanning")

	b.click("pause")
	b.await(`text("state") == "paused"`)
	allowed <- 1100
	time.Sleep(time.Second)
	b.await(`filled("measured") == 900`)
	b.click("resume")
	b.await(`filled("measured") == 1100 && text("state") == "running"`)

	b.do(chromedp.Click(chromedp.Search(`//ul[@id="runs"]//button[.="run"]`)))
	b.await(`text("scan-title").startsWith("digit:4") && filled("measured") == 1369 && text("state") == "complete" && !text("stop")`)
	link := from(b, chromedp.Evaluate[string](`document.querySelector("#runs a").href`))
	if reply, err := http.Get(link); err != nil || reply.Body.Close() != nil || reply.StatusCode != http.StatusOK {
		t.Errorf("the report's link gave %v, %v", reply, err)
	}
	b.click("back")

	b.click("stop")
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Fatalf("the run ended with %v", err)
	}
	b.await(`text("notice") && !text("stop")`)
	if r, err := ResumeScript(t.Context(), ResumeRequest{Dir: l.path("live")}, LabOptions{}); err != nil || r.Scans != 1 {
		t.Errorf("resuming gave %+v, %v", r, err)
	}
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
