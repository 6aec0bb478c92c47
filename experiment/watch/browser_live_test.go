package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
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
	b := openWindow(t)
	l := labtest.New(t, smallTwin(t), "calibrate()\nscan('digit:4', mode = 'fly')\ncompare()")
	l.Must(l.Run(t.Context(), nil))
	if err := os.Rename(l.Path("run"), l.Path("earlier")); err != nil {
		t.Fatal(err)
	}
	l.Write("test.star", fmt.Sprintf("note(%q)\nscan('digit:3', width_mm = 36)\nscan('digit:3', 'backward', width_mm = 36)", markup))
	live := startScript(l, thzlab.LabOptions{Bench: l.Bench})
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
	b.await(`text("scan-title").startsWith("digit:4") && filled("measured") == 144 && text("verdict-word") == "IMAGES PASS, BLOCKING NOT JUDGED"`)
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
	b := openWindow(t)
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
	b := openWindow(t)
	config, _ := thzlab.LoadBench(smallTwin(t))
	config.Twin.Stack.ShiftXMM = []float64{0, 1.5, 0}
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

// behind opens a page through a server that may hold up or lose what it passes on.
func (b browser) behind(live liveScript, handle func(w http.ResponseWriter, r *http.Request, page http.Handler)) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: live.url.Host})
	proxy.ErrorLog = log.New(io.Discard, "", 0) // the page ends before its window does
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, proxy) }))
	b.Cleanup(front.Close)
	b.do(chromedp.Navigate(front.URL + "/?" + live.url.RawQuery))
}

func TestBrowserGetsOverALostDoneAndFollowsTheTerminal(t *testing.T) {
	t.Parallel()
	b := openWindow(t)
	enter := make(chan struct{})
	terminal := instruments.OperatorFunc(func(ctx context.Context, _ instruments.Prompt) error {
		select {
		case <-enter:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	l := labtest.New(t, "sim", "prompt('first')\nprompt('second')\nprompt('third')")
	live := startScript(l, thzlab.LabOptions{Bench: "sim", Operator: terminal})
	var taps atomic.Int32
	b.behind(live, func(w http.ResponseWriter, r *http.Request, page http.Handler) {
		if r.Method != http.MethodPost {
			page.ServeHTTP(w, r)
		} else if taps.Add(1) > 1 { // the first tap is lost on its way, and of the second only the reply
			page.ServeHTTP(httptest.NewRecorder(), r)
		}
	})
	b.click("answer")
	b.await(`text("notice").includes("It may have arrived all the same") && text("prompt-text") == "first"`)
	b.click("answer")
	b.await(`text("prompt-text") == "second" && text("prompt-earlier").includes("has been answered on a page")`)
	enter <- struct{}{}
	b.await(`text("prompt-text") == "third" && text("prompt-earlier").startsWith("“\u2068second\u2069” has been answered at the terminal")`)
}

func TestBrowserSaysWhenTheProgramHasFrozen(t *testing.T) {
	t.Parallel()
	b := openWindow(t)
	l := labtest.New(t, "sim", `prompt("first")`)
	live := startScript(l, thzlab.LabOptions{Bench: "sim"})
	var frozen sync.RWMutex
	b.behind(live, func(w http.ResponseWriter, r *http.Request, page http.Handler) {
		frozen.RLock()
		defer frozen.RUnlock()
		page.ServeHTTP(w, r)
	})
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
	b := openWindow(t)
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
	b := openWindow(t)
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
	b.await(leftOf + `($("step-line"), "!", "ה") && ` + leftOf + `($("step-line"), "ה", "M") && ` + leftOf + `($("step-line"), "=", "!")`)
	b.look("right-to-left")
}

func TestBrowserShowsAFlyScansTimeConstantAndWhatFollowsItsLastPoint(t *testing.T) {
	t.Parallel()
	b := openWindow(t)
	l := labtest.New(t, "sim", "set_lockin(time_constant_ms = 100)\nscan('digit:1', mode = 'fly', width_mm = 10)")
	live := startScript(l, thzlab.LabOptions{Bench: smallTwin(t), Operator: byItself})
	live.allowed <- 11 * 11
	b.do(chromedp.Navigate(live.url.String()))
	b.await(`text("points") == "121 of 121 points" && text("left") == "checking the position" && text("state") == "running"`)
	b.await(`text("overall-left") == "almost done"`)
	folder, err := scan.Open(l.Path("run/scan-001"))
	if err != nil || folder.Header.Fly.TimeConstantMS == folder.Header.LockIn.TimeConstantMS {
		t.Fatalf("the fly scan needs a time constant of its own: %v", err)
	}
	b.await(fmt.Sprintf(`/Lock-in\s+%g ms/.test(text("about"))`, folder.Header.Fly.TimeConstantMS))
	b.look("checking")
	live.allowed <- allPoints
	b.await(`text("left") == "complete" && text("state") == "complete"`)
	(<-live.closing)()
}
