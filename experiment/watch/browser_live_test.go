package watch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/experiment"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/sim"
	"github.com/thzlab/thzlab/internal/labtest"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/scan"
)

// liveScript is a script under its page, whose scans take only as many points as the test allows.
// So nothing depends on how fast the machine is.
type liveScript struct {
	pageClient
	allowed chan int
	done    <-chan error
	closing chan func() // closes the page, once the script has ended
}

const allPoints = 1 << 30

// startScript starts test.star or, if it has been run, resumes it.
func startScript(l *labtest.Lab, o thzlab.LabOptions) liveScript {
	urls, done := make(chan string, 1), make(chan error, 1)
	live := liveScript{allowed: make(chan int, 1), done: done, closing: make(chan func(), 1)}
	w := Options{Run: l.Path("run"), Page: true, Keep: func(closePage func()) { live.closing <- closePage }}
	w.Tell, o.Dir = func(text string) { urls <- strings.TrimPrefix(text, "Live page: ") }, l.Dir
	var running sync.WaitGroup
	l.Cleanup(running.Wait)
	running.Go(func() {
		_, err := Run(l.Context(), w, o, func(ctx context.Context, o thzlab.LabOptions) (*experiment.Result, error) {
			reached := 0
			o.Progress = func(p scan.Progress) {
				if p.Event == nil && p.Points >= reached {
					select {
					case reached = <-live.allowed:
					case <-ctx.Done():
					}
				}
			}
			if logbook.IsExperiment(w.Run) {
				return experiment.Resume(ctx, experiment.ResumeRequest{Dir: w.Run}, o)
			}
			return experiment.Run(ctx, experiment.Request{Script: l.Path("test.star"), Out: w.Run}, o)
		})
		done <- err
	})
	address, _ := url.Parse(<-urls)
	live.pageClient = pageClient{l.T, address}
	return live
}

// byItself is an operator who answers every prompt at once, and so before the page.
var byItself = instruments.OperatorFunc(func(context.Context, instruments.Prompt) error { return nil })

func TestBrowserFollowsPausesAndStopsAScan(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror="document.body.remove()"> & <b>`
	b := startBrowser(t)
	l := labtest.New(t, "sim", "calibrate()\nscan('digit:4', mode = 'fly')\ncompare()")
	l.Must(l.Run(t.Context(), nil))
	if err := os.Rename(l.Path("run"), l.Path("earlier")); err != nil {
		t.Fatal(err)
	}
	l.Write("test.star", fmt.Sprintf("note(%q)\nscan('digit:3')\nscan('digit:3', 'backward')", markup))
	live := startScript(l, thzlab.LabOptions{Bench: "sim"})
	b.do(chromedp.Navigate(live.url.String()))
	b.await(`text("prompt-text").startsWith("Mount digit:3") && text("state") == "needs you"`)
	b.await(fmt.Sprintf(`text("messages").split(%q).length == 2 && !document.querySelector("img, b")`, markup))
	b.await(`text("step") == "Step 2 of 3: Scan digit:3" && text("needed") == "needs you now" && text("next") == "Then: Scan digit:3, backward"`)
	b.look("prompt")
	b.click("answer")

	live.allowed <- 300
	b.await(`filled("measured") == 300 && filled("simulation") == 1369 && !text("prompt") && text("left").endsWith(" left")`)
	b.do(chromedp.Reload())
	b.await(`filled("measured") == 300 && text("points") == "300 of 1369 points" && text("about").includes("3 ms")`)
	live.allowed <- 900
	b.await(`filled("measured") == 900 && /^needs you in [34] min$/.test(text("needed")) && Math.abs($("overall-progress").value - 0.34) < 0.05`)
	b.look("scanning")

	// Two taps on one spot. The scan is held within a point, so its stages do not yet stand.
	b.click("pause")
	b.await(`text("state") == "pausing" && !text("resume")`)
	live.allowed <- 1100
	b.await(`text("state") == "paused"`)
	b.do(chromedp.Click(chromedp.CSS("#pause")))
	time.Sleep(time.Second)
	b.await(`text("state") == "paused" && filled("measured") == 900`)
	b.look("paused")
	b.click("resume")
	b.await(`filled("measured") == 1100 && text("state") == "running"`)

	b.follow("runs", "earlier")
	b.await(`text("scan-title").startsWith("digit:4") && filled("measured") == 1369 && text("verdict-word") == "IMAGES PASS, BLOCKING NOT JUDGED"`)
	b.await(`text("state") == "running" && text("pause") && text("viewing").includes("earlier/scan-001, which is complete")`)
	b.look("past")
	b.click("back")

	b.click("stop")
	b.click("stop-not")
	b.await(`!text("stop-now") && text("state") == "running"`)
	b.click("stop")
	b.look("stopping")
	b.click("stop-now")
	if err := <-live.done; !errors.Is(err, context.Canceled) || len(live.closing) > 0 {
		t.Fatalf("the run ended with %v, or its page was kept", err)
	}
	b.await(`text("contact").includes("thzlab has ended") && text("state") == "stopped" && !text("stop")`)

	live = startScript(l, thzlab.LabOptions{})
	b.do(chromedp.Navigate(live.url.String()))
	b.await(fmt.Sprintf(`text("messages").includes(%q) && text("prompt-text").startsWith("Mount digit:3")`, markup))
}

func TestBrowserLetsNoLateTapAnswerTheNextPrompt(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	l := labtest.New(t, "sim", `prompt("first")`+"\n"+`prompt("second\nline")`+"\n"+`prompt("third")`+"\n"+`prompt("fourth")`)
	live := startScript(l, thzlab.LabOptions{Bench: "sim"})
	b.do(chromedp.Navigate(live.url.String()))
	b.await(`text("prompt-text") == "first"`)
	reply, err := http.Post(live.address("/api/answer?prompt=1"), "", nil) // another viewer is first
	if err != nil || reply.Body.Close() != nil {
		t.Fatal(err)
	}
	b.await(`text("prompt-text") == "second\nline" && text("prompt-earlier").startsWith("“\u2068first\u2069” has been answered on a page at")`)
	b.look("answered-elsewhere")
	b.click("answer")
	b.await(`text("answer") == "Done" && $("answer").ariaDisabled == "false" && text("prompt-text") == "second\nline"`)
	b.click("answer")
	b.await(`text("prompt-text") == "third" && !text("prompt-earlier") && document.activeElement == $("answer") && $("answer").ariaDisabled == "false"`)
	b.do(chromedp.KeyEvent("\r"), chromedp.KeyEvent("\r"))
	b.await(`text("prompt-text") == "fourth" && $("answer").ariaDisabled == "false"`)
}

func TestBrowserLeadsWithTheVerdictOnceARunHasEnded(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	config, _ := thzlab.LoadBench("sim")
	config.Twin.Stack.ShiftXMM = []float64{0, 2.5, 0}
	l := labtest.New(t, "", "calibrate()\nscan('digit:4', mode = 'fly')\nscan('digit:4', 'backward', 'fly')\ncompare()")
	live := startScript(l, thzlab.LabOptions{Config: config, Operator: byItself})
	live.allowed <- allPoints
	if err := <-live.done; err != nil {
		t.Fatal(err)
	}
	l.Write("run/report.html", "<p>A stand-in, as a real report takes seconds.")
	b.do(chromedp.Navigate(live.url.String())) // as from a phone that was asleep
	b.await(`text("verdict-word") == "FAIL" && text("verdict-reason") && text("state") == "complete: fail" && !text("pause")`)
	b.opens("#report", "A stand-in")
	b.look("verdict")
	(<-live.closing)()
	b.await(`text("contact").includes("thzlab page") && text("verdict-word") == "FAIL" && !text("report")`)
}

func TestBrowserSaysWhenTheProgramHasFrozen(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	l := labtest.New(t, "sim", `prompt("first")`)
	live := startScript(l, thzlab.LabOptions{Bench: "sim"})
	var frozen sync.RWMutex
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: live.url.Host})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		frozen.RLock()
		defer frozen.RUnlock()
		proxy.ServeHTTP(w, r)
	}))
	defer front.Close()
	b.do(chromedp.Navigate(front.URL + "/?" + live.url.RawQuery))
	b.await(`text("state") == "needs you"`)
	func() {
		frozen.Lock()
		defer frozen.Unlock()
		start := time.Now()
		b.await(`text("state") == "no contact" && /No answer from thzlab since .* thzlab resume .*run$/.test(text("contact")) && !text("answer")`)
		t.Logf("the page said so after %s", time.Since(start))
		b.look("frozen")
	}()
	b.await(`text("state") == "needs you" && !text("contact") && text("answer")`)
}

func TestBrowserTellsOfAFaultOnce(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	config, _ := thzlab.LoadBench("sim")
	config.Twin.Faults = []sim.Fault{{Kind: "lockin-cable", AtS: 150, ForS: 100}}
	l := labtest.New(t, "", "find_axis()\nwait(1)")
	faults, seen := 0, make(chan struct{})
	o := thzlab.LabOptions{Config: config, Operator: byItself, Troubled: func(fault error, giveUpIn time.Duration) {
		if fault == nil || giveUpIn > 9*time.Minute {
			return
		}
		if faults++; faults == 1 { // a minute into the outage
			select {
			case <-seen:
			case <-t.Context().Done():
			}
		}
	}}
	live := startScript(l, o)
	live.allowed <- allPoints
	b.do(chromedp.Navigate(live.url.String()))
	b.await(`text("state") == "retrying" && /^Retrying, for [89] min more: lock-in/.test(text("trouble")) && text("left").startsWith("held up")`)
	b.look("retrying")
	close(seen)
	b.await(`text("state") == "complete" && !text("trouble")`)
	b.await(`text("messages").split("Finding the axis: lock-in").length == 2 && text("messages").split("recovered").length == 2`)
	(<-live.closing)()
}

func TestBrowserRunsRightToLeftTextInItsOwnDirection(t *testing.T) {
	t.Parallel()
	const hebrew, english = "הרכיבו שכבה 2 (B)!", "Mount layer 2!"
	b := startBrowser(t)
	l := labtest.New(t, "sim", fmt.Sprintf("note(%q)\nprompt(%q)", hebrew, hebrew+"\n"+english))
	live := startScript(l, thzlab.LabOptions{Bench: "sim"})
	b.do(chromedp.Navigate(live.url.String()))
	b.await(`text("prompt-text").includes("Mount") && text("messages")`)
	// In a paragraph that ran left to right, the closing mark would stand to the right of the first letter.
	const leftOf = `((holder, a, b) => {
		const node = [...holder.querySelectorAll("span"), holder].find((e) => e.textContent.includes(a)).firstChild;
		const x = (letter) => {
			const range = new Range(), i = node.data.indexOf(letter);
			range.setStart(node, i);
			range.setEnd(node, i + 1);
			return range.getBoundingClientRect().x;
		};
		return x(a) < x(b);
	})`
	b.await(leftOf + `($("prompt-text"), "!", "ה") && ` + leftOf + `($("messages"), "!", "ה") && ` + leftOf + `($("prompt-text"), "M", "y")`)
	b.await(leftOf + `($("step"), "!", "ה") && ` + leftOf + `($("step"), "A", "!")`)
	b.look("right-to-left")
}

func TestBrowserSaysWhatFollowsTheLastPoint(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	l := labtest.New(t, "sim", "scan('digit:1', mode = 'fly', width_mm = 10)")
	live := startScript(l, thzlab.LabOptions{Bench: "sim", Operator: byItself})
	live.allowed <- 11 * 11
	b.do(chromedp.Navigate(live.url.String()))
	b.await(`text("points") == "121 of 121 points" && text("left") == "checking the position" && text("state") == "running"`)
	b.await(`text("overall-left") == "almost done"`)
	b.look("checking")
	live.allowed <- allPoints
	b.await(`text("left") == "complete" && text("state") == "complete"`)
	(<-live.closing)()
}
