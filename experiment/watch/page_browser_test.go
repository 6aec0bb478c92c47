package watch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/experiment"
	"github.com/thzlab/thzlab/internal/labtest"
	"github.com/thzlab/thzlab/scan"
)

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
	l := labtest.New(t, "sim", "calibrate()\nscan('digit:4', mode = 'fly')\ncompare()")
	l.Must(l.Run(t.Context(), nil))
	l.Write("run/report.html", "<p>A stand-in, as a real report takes seconds.")
	l.Write("live.star", fmt.Sprintf("note(%q)\nscan('digit:3')", markup))
	// The scan takes as many points as the test allows it, so nothing depends on how fast the machine is.
	allowed, reached := make(chan int, 1), 0
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	c, done := withPage(ctx, t, l.Path("live"), thzlab.LabOptions{Dir: l.Dir, Bench: "sim"}, func(ctx context.Context, o thzlab.LabOptions) (*experiment.Result, error) {
		o.Progress = func(p scan.Progress) {
			if p.Event == nil && p.Points >= reached {
				select {
				case reached = <-allowed:
				case <-ctx.Done():
				}
			}
		}
		return experiment.Run(ctx, experiment.Request{Script: l.Path("live.star"), Out: l.Path("live")}, o)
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
	if r, err := experiment.Resume(t.Context(), experiment.ResumeRequest{Dir: l.Path("live")}, thzlab.LabOptions{}); err != nil || r.Scans != 1 {
		t.Errorf("resuming gave %+v, %v", r, err)
	}
}
