package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/experiment"
	"github.com/thzlab/thzlab/internal/labtest"
	"github.com/thzlab/thzlab/internal/miniature"
)

// browse opens the page of a folder's past runs.
func (b browser) browse(dir string) {
	urls := make(chan string, 1)
	go func() { _ = ServePage(b.Context(), dir, "", func(all []string) error { urls <- all[0]; return nil }) }()
	b.do(chromedp.Navigate(<-urls))
}

// record runs a script into a folder of the lab.
func record(l *labtest.Lab, out, text string, label runs.Label) {
	l.Write("test.star", text)
	o := l.Options
	o.Bench = l.Bench
	l.Must(experiment.Run(l.Context(), experiment.Request{Script: l.Path("test.star"), Out: l.Path(out), Label: label}, o))
}

func TestBrowserKeepsTheLabsNotebook(t *testing.T) {
	t.Parallel()
	b, l := openWindow(t), labtest.New(t, "sim-sweep", "")
	b.browse(l.Dir)
	b.await(fmt.Sprintf(`text("reason").startsWith(%q) && text("reason").includes("thzlab demo")`, "There are no runs in "+l.Dir))
	b.look("empty")

	const both = "scan('digit:4', mode = 'fly')\nscan('digit:4', 'backward', 'fly')\n"
	record(l, "2026/march/week 2/day 3/first", "calibrate()\n"+both+"plot('curve', [1, 2, 3], [1, 4, 9])", runs.Label{Sample: "resin A", Note: "first print"})
	record(l, "second", "scan('digit:4', mode = 'fly')", runs.Label{Sample: "resin A"})
	small := fmt.Sprintf("for d in ['forward', 'backward']:\n  scan('digit:4', d, model = %q)\ncompare()", miniature.Path(t, miniature.Model))
	record(l, "judged", small, runs.Label{Sample: "resin C"})
	record(l, "sweep", "for ghz in [390, 410]:\n  set_source(ghz)\n  scan('digit:1', width_mm = 4, z_mm = 2)", runs.Label{Sample: "resin B"})
	b.await(`$("runs").children.length == 4 && /judged\s+pass\s+.*\d{4}.* · resin C · small.npz · 400 GHz/.test(text("runs"))`)
	b.do(chromedp.SendKeys(chromedp.CSS(`#filter [name="find"]`), "FIRST p"))
	b.await(`$("runs").children.length == 1`)

	b.follow("runs", "2026/march/week 2/day 3/first")
	b.await(`text("about").includes("first print") && $("plots").querySelector("img")?.naturalWidth > 0 && !text("verdict")`)
	b.opens(`#files a[href*="curve.csv"]`, "3,9,true")

	// The blocked direction is dark on the scale that both share, and the dB view shows it.
	b.await(`text("scan-title").startsWith("digit:4, backward") && filled("measured") == 1369 && reddest("measured") < 128`)
	b.await(`text("measured").includes("18 mm") && $("measured").querySelector(".levels").innerText == $("simulation").querySelector(".levels").innerText`)
	b.look("backward")
	b.do(chromedp.Click(chromedp.CSS("#decibels")))
	b.await(`reddest("measured") == 255 && text("measured").includes(" dB")`)
	b.look("decibels")

	b.follow("scans", "1. digit:4, forward")
	b.await(`text("beside-choice") && ($("beside").value = "second") && $("beside").dispatchEvent(new Event("change"))`)
	const compared = `text("scan-title").startsWith("digit:4, forward") && /^second.scan-001: correlation 0.9[89]/.test(text("simulation"))`
	b.await(compared)
	b.do(chromedp.Reload())
	b.await(compared)
	b.look("beside")
	b.await(`history.back() || true`)
	b.await(`text("simulation").startsWith("Simulation") && text("run").endsWith("first")`)

	b.follow("runs", "sweep")
	b.follow("scans", "1. digit:1, forward, z = 2 mm, 390 GHz")
	b.await(`text("about").includes("390 GHz") && filled("measured") == 25`)
	b.look("sweep")
}

func TestBrowserShowsThePlotOfADriftCheck(t *testing.T) {
	t.Parallel()
	b, lab := openWindow(t), t.TempDir()
	request := experiment.Request{Script: "drift-check", Out: filepath.Join(lab, "drift"), Settings: map[string]string{"minutes": "2"}}
	if _, err := experiment.Run(t.Context(), request, thzlab.LabOptions{Dir: lab, Bench: "sim"}); err != nil {
		t.Fatal(err)
	}
	b.browse(lab)
	b.await(`text("state") == "complete" && text("messages").includes("The power stayed between") && $("plots").querySelector("img")?.naturalWidth > 0`)
	b.opens(`#files a[href*="drift.csv"]`, "time (min)")
	b.look("drift-check")
}

func TestBrowserGetsOverDamagedAndDeletedRuns(t *testing.T) {
	t.Parallel()
	b, l := openWindow(t), labtest.New(t, smallTwin(t), "")
	record(l, "kept", "note('a')", runs.Label{})
	record(l, "run", "scan('digit:1', width_mm = 4)\nscan('digit:2', width_mm = 4)", runs.Label{})
	l.Write("run/scan-001/journal.log", "damaged\ntwice\n")
	b.browse(l.Dir)
	b.await(`filled("measured") == 25`)
	b.follow("scans", "1. digit:1, forward")
	b.await(`text("image-problem").includes("damaged record") && !text("images")`)
	b.look("damaged")
	if err := os.RemoveAll(l.Path("run")); err != nil {
		t.Fatal(err)
	}
	b.await(`text("reason").includes("moved or deleted") && $("runs").children.length == 1 && !text("scan")`)
	b.await(`location.assign("/?token=old") || true`)
	eventually(t, "a sentence", func() bool {
		text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText")) // it fails while the browser navigates
		return strings.HasPrefix(text, "thzlab: the token is missing or out of date")
	})
}
