package main

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/safefile"
)

// timedCommands run in order in one lab, as later ones use what earlier ones made. "small" is the usual job, and "large" about ten times that.
var timedCommands = []struct{ name, small, large string }{
	{"start", "--version", ""},
	{"init", "init starter", ""},
	{"doctor", "doctor --bench sim", ""},
	{"home", "home --bench sim", ""},
	{"move", "move --bench sim --x-mm 41 --y-mm 57", ""},
	{"read", "read --bench sim --count 1", "read --bench sim --count 10"},
	{"calibrate", "calibrate --bench sim", ""},
	{"align", "align --bench sim --lab aligned", ""},
	{"scan-step", "scan --bench sim --object digit:4 --out step", "scan --bench sim --object digit:4 --step-mm 0.31 --out step10"},
	{"scan-fly", "scan --bench sim --object digit:9 --mode fly --out fly", "scan --bench sim --object digit:9 --mode fly --step-mm 0.31 --out fly10"},
	{"resume", "resume step", "resume step10"},
	{"export", "export step -o step.npz", "export step10 -o step10.npz"},
	{"export-fly", "export fly -o fly.mat", "export fly10 -o fly10.mat"},
	{"import", "import points.csv --out imported", "import points10.csv --out imported10"},
	{"run", "run validate-imager --bench sim --set objects=digit:6 --out one", "run validate-imager --bench sim --out ten"},
	{"run-dry", "run validate-imager --bench sim --set objects=digit:6 --dry-run", "run validate-imager --bench sim --dry-run"},
	{"script-calls", "run calls.star --bench sim --out calls", "run calls.star --bench sim --set times=100 --out calls10"},
	{"runs", "runs one", "runs ten"},
	{"compare-cached", "compare one", "compare ten"},
	{"compare-new-envelope", "compare one --lateral-mm 0.45", "compare ten --lateral-mm 0.47"},
	{"diagnose", "diagnose one", "diagnose ten"},
	{"report", "report one", "report ten"},
	{"demo", "demo --out demo", ""},
	{"design-simulate", "design simulate imager-bench digit:8 -o one.npz", "design simulate imager-bench objects.npz -o ten.npz"},
	{"design-import", "design import imager-bench step/model.npz --as thickness-mm -o copy.npz", ""},
	{"design-train", "design train imager --samples 500 -o a.npz", "design train imager --samples 5000 -o b.npz"},
	{"design-eval", "design eval imager --images 50", "design eval imager --images 500"},
	{"design-eval-report", "design eval imager-bench --images 10 --report r", "design eval imager-bench --images 100 --report r10"},
	{"design-explain", "design explain classifier digit:2 -o why.npz", ""},
	{"design-decoder", "design decoder overlap-d2 --samples 320 -o c.npz", "design decoder overlap-d2 --samples 3200 -o d.npz"},
	{"design-stl", "design stl imager-bench --out stl", "design stl imager --out stl10"},
}

const callsScript = `
mount("digit:1")
for i in range(param("times", 10)):
    move(i % 7, 1, "forward")
    set_lockin(time_constant_ms = 3)
    wait(0.1)
    note("%s at %s" % (read().volts, now()))
`

// BenchmarkEverything times each command once, from start to exit, and each request of the page. Run it with -benchtime 1x.
func BenchmarkEverything(b *testing.B) {
	lab := b.TempDir()
	writeTimingInputs(b, lab)
	env := []string{"THZLAB_CACHE=" + b.TempDir(), "XDG_CACHE_HOME=" + b.TempDir()}
	for _, c := range timedCommands {
		b.Run(c.name, func(b *testing.B) {
			for i, arguments := range []string{c.small, c.large} {
				if size := []string{"small", "large"}[i]; arguments != "" {
					elapsed, megabytes := timeCommand(b, lab, env, strings.Fields(arguments)...)
					b.ReportMetric(1000*elapsed.Seconds(), size+"-ms")
					b.ReportMetric(megabytes, size+"-MB")
				}
			}
			b.ReportMetric(0, "ns/op")
		})
	}
	address, token := startPage(b, lab, env)
	for _, c := range []struct{ name, small, large string }{
		{"page-state", "state?run=one", "state?run=ten"},
		{"page-image", "image?scan=step", "image?scan=step10"},
		{"page-report", "report?run=one", "report?run=ten"},
		{"page-runs", "runs?", ""},
	} {
		b.Run(c.name, func(b *testing.B) {
			for i, request := range []string{c.small, c.large} {
				if request != "" {
					b.ReportMetric(1000*timeRequest(b, address+"api/"+request+"&"+token).Seconds(), []string{"small", "large"}[i]+"-ms")
				}
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func writeTimingInputs(b *testing.B, lab string) {
	write := func(name string, content func(io.Writer) error) {
		if err := safefile.Create(filepath.Join(lab, name), content); err != nil {
			b.Fatal(err)
		}
	}
	write("calls.star", safefile.Bytes([]byte(callsScript)))
	for name, side := range map[string]int{"points.csv": 316, "points10.csv": 1000} {
		// Streamed, as Linux starts a child's peak memory at its parent's.
		write(name, func(w io.Writer) error {
			_, err := fmt.Fprintln(w, "x (mm),y (mm),power")
			for i := 0; i < side*side && err == nil; i++ {
				_, err = fmt.Fprintf(w, "%.3f,%.3f,%.6g\n", float64(i%side)*0.07, float64(i/side)*0.07, 1+math.Sin(float64(i)))
			}
			return err
		})
	}
	objects := make([]*mat.Dense, 10)
	for i := range objects {
		objects[i] = mat.NewDense(15, 15, nil)
		objects[i].Set(i, 7, 1)
	}
	write("objects.npz", ndarray.Archive{Arrays: map[string]ndarray.Array{"object": ndarray.Stack(objects)}}.Write)
}

func startPage(b *testing.B, lab string, env []string) (address, token string) {
	cmd := exec.CommandContext(b.Context(), "thzlab", "page")
	output, writer := io.Pipe()
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = lab, append(os.Environ(), env...), writer, writer
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	go func() { _ = writer.CloseWithError(cmd.Wait()) }()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if url := regexp.MustCompile(`(http://\S+/)\?(token=\S+)`).FindStringSubmatch(lines.Text()); url != nil {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return url[1], url[2]
		}
	}
	b.Fatal("the page printed no URL")
	return "", ""
}

func timeRequest(b *testing.B, url string) time.Duration {
	start := time.Now()
	response, err := http.Get(url)
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
		b.Fatal(url, response.Status, err)
	}
	return time.Since(start)
}
