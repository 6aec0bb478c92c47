package watch

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

type browser struct {
	*testing.T
	ctx context.Context
}

// chromium is the one browser of all the tests, as starting it takes seconds. TestMain closes it.
var chromium struct {
	start sync.Once
	ctx   context.Context
	err   error
	close func()
}

func startChromium() {
	profile, err := os.MkdirTemp("", "thzlab-chromium-")
	if chromium.err = err; err != nil {
		return
	}
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath("chromium"), chromedp.UserDataDir(profile), chromedp.WSURLReadTimeout(2 * time.Minute),
		chromedp.Flag("no-sandbox", os.Getuid() == 0)}
	const flags = `headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync disable-extensions
		disable-background-timer-throttling disable-backgrounding-occluded-windows disable-renderer-backgrounding`
	for flag := range strings.FieldsSeq(flags) {
		options = append(options, chromedp.Flag(flag, true))
	}
	// The browser's own toolbar and pop-ups are pages too, which would take more time than ours.
	const features = "InitialWebUI,PreloadTopChromeWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIReloadButton,SpareRendererForSitePerProcess"
	options = append(options, chromedp.Flag("disable-features", features))
	allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, quit := chromedp.NewContext(allocator)
	chromium.ctx, chromium.close = ctx, func() { quit(); free(); os.RemoveAll(profile) }
	chromium.err = chromedp.Do(ctx)
}

// openWindow gives a test a window of its own.
func openWindow(t *testing.T) browser {
	if _, err := exec.LookPath("chromium"); err != nil {
		t.Skip("chromium is not on the PATH")
	}
	if chromium.start.Do(startChromium); chromium.err != nil {
		t.Fatal(chromium.err)
	}
	ctx, closeWindow := chromedp.NewContext(chromium.ctx, chromedp.WithNewBrowserContext())
	t.Cleanup(closeWindow)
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
const pageHelpers = `var $ = (id) => document.getElementById(id);
var text = (id) => $(id).checkVisibility({visibilityProperty: true}) ? $(id).innerText : "";
var pixels = (id) => {
  const canvas = $(id).querySelector(".image");
  return canvas.checkVisibility() ? new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer) : [];
};
var filled = (id) => pixels(id).filter((p) => p && p !== 0xff968070).length;
var reddest = (id) => Math.max(...pixels(id).map((p) => p & 255));`

func (b browser) await(condition string) {
	b.Helper()
	for deadline := time.Now().Add(time.Minute); !b.is(condition); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("waited a minute for %s; the page says:\n%s", condition, from(b, chromedp.Evaluate[string]("document.body.innerText")))
		}
	}
}

func (b browser) is(condition string) bool {
	b.Helper()
	return from(b, chromedp.Evaluate[bool](pageHelpers+"Boolean("+condition+")"))
}

// follow clicks the button in a list that holds some text.
func (b browser) follow(list, text string) {
	b.Helper()
	button := fmt.Sprintf(`[...$(%q).querySelectorAll("button")].find((b) => b.textContent == %q)`, list, text)
	b.await(button + " && (" + button + ".click(), true)")
}

// opens fails unless a link on the page leads to something that holds some text.
func (b browser) opens(selector, want string) {
	b.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q)?.checkVisibility()", selector))
	reply, err := http.Get(from(b, chromedp.Evaluate[string](fmt.Sprintf("document.querySelector(%q).href", selector))))
	if err != nil {
		b.Fatal(err)
	}
	defer reply.Body.Close()
	if body, _ := io.ReadAll(reply.Body); !strings.Contains(string(body), want) {
		b.Errorf("%s leads to %.200s", selector, body)
	}
}

func (b browser) click(id string) {
	b.Helper()
	b.await(fmt.Sprintf("text(%q) && !$(%[1]q).disabled && $(%[1]q).ariaDisabled != 'true'", id))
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
