package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments/twin"
	"github.com/thzlab/thzlab/internal/labtest"
	"github.com/thzlab/thzlab/internal/miniature"
	"github.com/thzlab/thzlab/internal/study"
)

const (
	phoneWidth            = 390
	a4Width, a4Height     = 680, 1009 // CSS pixels within the report's margins
	smallestReadablePixel = 8
)

// openReport scans a stack of thin layers with a script, and opens the report on it.
func (b browser) openReport(model string, stack twin.Stack, script string) {
	config, _ := thzlab.LoadBench("sim")
	stack.Layers = design.Thin
	config.Model, config.Twin.Stack = model, stack
	l := labtest.New(b.T, "", "")
	l.Options.Config = config
	record(l, "monday", "calibrate()\n"+script, runs.Label{Sample: "resin <b>A</b>"})
	c, err := runs.Report(b.Context(), runs.Options{Runs: []string{l.Path("monday")}, Layers: design.Thin})
	if err != nil {
		b.Fatal(err)
	}
	b.do(chromedp.Navigate("file://" + filepath.ToSlash(c.Report)))
	b.check(`/Run\s+monday\s+Sample\s+resin <b>A<\/b>\s+Date\s+\d+ \w+ \d{4}/.test(text("summary"))`)
	b.check(`text("summary").includes("thin sheets")`)
	b.check(`!/distance|PCC|misfit|envelope|thzlab diagnose/.test(text("summary"))`)
	b.check(`/Efficiency forward: .* measured, .* predicted/.test(document.body.innerText)`)
	b.check(`["plane A", "layer 3", "plane B"].every((name) => $("stack").textContent.includes(name))`)
}

// check is await for a page that does not change.
func (b browser) check(condition string) {
	b.Helper()
	if !b.is(condition) {
		b.Errorf("false: %s; the page says:\n%.1500s", condition, from(b, chromedp.Evaluate[string]("document.body.innerText")))
	}
}

// checkLayout looks at a report on a phone, on a desktop and on paper.
func (b browser) checkLayout(name string, mostPages int) {
	b.Helper()
	b.do(chromedp.EmulateViewport(phoneWidth, 844, chromedp.EmulateMobile))
	b.check(fmt.Sprintf(`[...document.querySelectorAll("svg text")].every((t) =>
		parseFloat(getComputedStyle(t).fontSize) * Math.hypot(t.getScreenCTM().a, t.getScreenCTM().b) >= %d)`, smallestReadablePixel))
	b.look("report-" + name)

	pdf := from(b, chromedp.PrintToPDF(chromedp.PDFPreferCSSPageSize()))
	if pages := len(regexp.MustCompile(`/Type /Page\b`).FindAll(pdf, -1)); pages < 2 || pages > mostPages {
		b.Errorf("the report takes %d pages, want 2 to %d", pages, mostPages)
	}
	if dir := os.Getenv("THZLAB_SCREENSHOTS"); dir != "" {
		if err := os.WriteFile(filepath.Join(dir, "report-"+name+".pdf"), pdf, 0o666); err != nil {
			b.Fatal(err)
		}
	}
	// With the rules for print on the screen, what would be cut on paper can be measured.
	b.do(chromedp.EmulateViewport(a4Width, a4Height))
	b.check(`[...document.styleSheets[0].cssRules].filter((r) => r.media).map((r) => r.media.mediaText = r.media.mediaText == "print" ? "all" : "not all").length`)
	b.check(fmt.Sprintf(`document.documentElement.scrollWidth <= %d && $("provenance").offsetHeight < %d && $("summary").offsetHeight < %[2]d`, a4Width, a4Height))
	b.check(fmt.Sprintf(`[...document.querySelectorAll("figure")].every((f) => f.offsetHeight < %d / 2 && getComputedStyle(f).breakInside == "avoid")`, a4Height))
	b.check(`[...document.querySelectorAll("th")].every((th) => th.closest("thead"))`)
}

func scanBothWays(digits string) string {
	return "for d in " + digits + ":\n  scan('digit:%d' % d, 'forward', 'fly')\n  scan('digit:%d' % d, 'backward', 'fly')"
}

// arrowInFace says which way the arrow on layer 2 points on the screen.
const arrowInFace = `(() => {
	const svg = [...$("stack").querySelectorAll("svg")].find((s) => s.textContent.includes("layer 2,"));
	const [shaft, head] = [...svg.querySelectorAll("path")].filter((p) => /d55e00/i.test(p.getAttribute("style"))).map((p) => p.getBoundingClientRect());
	return (head.x + head.width / 2 < shaft.x + shaft.width / 2 ? "left " : "right ") + (head.y + head.height / 2 < shaft.y + shaft.height / 2 ? "up" : "down");
})()`

func TestBrowserReadsEachKindOfReport(t *testing.T) {
	if testing.Short() {
		t.Skip("skipped by -short")
	}
	t.Parallel()
	imager := miniature.Path(t, miniature.Model)
	shifted := func(xMM, yMM, gapMM float64) twin.Stack {
		return twin.Stack{Misalignment: design.Misalignment{ShiftXMM: []float64{0, xMM, 0}, ShiftYMM: []float64{0, yMM, 0}, GapErrorMM: []float64{0, 0, gapMM, 0}}}
	}
	ctx := openWindow(t).ctx

	t.Run("a pass with advice", func(t *testing.T) {
		b, digits, mostPages := browser{t, ctx}, 1, 5
		if study.Full() {
			digits, mostPages = 10, 9
		}
		b.openReport(imager, shifted(-0.3, 0, 0), scanBothWays(fmt.Sprintf("[2, 0, 1, 3, 4, 5, 6, 7, 8, 9][:%d]", digits)))
		b.check(`text("summary").startsWith("PASS") && /^Layer 2 is 0\.(29|30|31) mm off the axis\.$/.test(text("cause")) && text("steps").includes("to the right")`)
		b.check(`[...$("images").children].filter((f) => /x \(mm\)/.test(f.textContent) && /× \d+/.test(f.textContent)).length == ` + fmt.Sprint(digits))
		b.check(`["PCC", "NMSE", "SSIM", "PSNR", "misfit", "distance", "residual", "floor"].every((term) =>
			[...document.querySelectorAll("dfn, p, th, svg")].filter((e) => e.textContent.includes(term))[1].tagName == "DFN")`)
		b.checkLayout("pass", mostPages)
	})
	t.Run("a fail with moves", func(t *testing.T) {
		b := browser{t, ctx}
		b.openReport(imager, shifted(1.5, -0.6, 1.8), scanBothWays("[2]"))
		b.check(`text("summary").startsWith("FAIL")`)
		b.check(`/^Layer 2 is 1\.6\d mm off the axis\. The gap from layer 2 to layer 3 is 1\.[78]\d mm too long\.$/.test(text("cause"))`)
		b.check(arrowInFace + ` == "left down"`)
		b.check(`[/left/, /down/, /1\.(79|80|81) mm/].every((word) => word.test(text("steps")) && word.test($("stack").textContent)) &&
			text("steps").includes("towards plane A") && $("stack").textContent.includes("shorter")`)
		b.checkLayout("move", 5)
	})
	t.Run("a gross mistake", func(t *testing.T) {
		b := browser{t, ctx}
		b.openReport(imager, twin.Stack{FlippedLayer: 2}, scanBothWays("[2]"))
		b.check(`text("cause") == "Layer 2 is flipped." && text("steps").includes("turn it back") && $("stack").textContent.includes("flipped")`)
		b.checkLayout("mistake", 5)
	})
	t.Run("unexplained, and forward only", func(t *testing.T) {
		if !study.Full() {
			t.Skip("a search that finds nothing is a long one")
		}
		b := browser{t, ctx}
		b.openReport(imager, twin.Stack{FlippedLayer: 2, TurnedLayer: 3}, "scan('digit:2', mode = 'fly')")
		b.check(`text("cause").startsWith("No cause was found") && !text("steps").includes("Move") && text("steps").includes("in both directions")`)
		b.checkLayout("unexplained", 4)
	})
	t.Run("a classifier", func(t *testing.T) {
		b := browser{t, ctx}
		b.openReport("overlap-d1d", twin.Stack{FlippedLayer: 3}, "scan('digit:3+digit:7')")
		b.check(`text("reason").includes("Right answers: 0 of 1 measured") && document.querySelector("td.wrong").cellIndex == 1`)
		b.check(`["(WRONG)", "measured: ", "simulated: 3 and 7", "class", "7b"].every((label) => $("decisions").textContent.includes(label))`)
		b.check(`text("provenance").includes("1000 points in 40 patches") && text("cause").includes("needs the whole output plane")`)
		b.checkLayout("classifier", 3)
	})
}
