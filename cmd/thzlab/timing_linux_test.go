package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/safefile"
)

// timedJob is one line of BenchmarkEverything. Its small input is the usual job; the large one, where size means anything, is about ten times that.
type timedJob struct {
	name         string
	needs        string // the job that makes its inputs
	small, large string
	measure      func(l timedLab, b *testing.B, input string) (elapsed time.Duration, peakMB float64)
}

// commandJobs are timed from start to exit.
func commandJobs() (jobs []timedJob) {
	for _, c := range []struct{ name, needs, small, large string }{
		{"start", "", "--version", ""},
		{"help", "", "help scan", ""},
		{"completion", "", "completion bash", ""},
		{"init", "", "init starter", ""},
		{"doctor", "", "doctor --bench sim", ""},
		{"home", "", "home --bench sim", ""},
		{"move", "home", "move --bench sim --x-mm 41 --y-mm 57", ""},
		{"read", "", "read --bench sim --count 1", "read --bench sim --count 10"},
		{"calibrate", "", "calibrate --bench sim", ""},
		{"align", "", "align --bench sim --lab aligned", ""},
		{"scan-step", "calibrate", "scan --bench sim --object digit:4 --out step", "scan --bench sim --object digit:4 --step-mm 0.31 --out step10"},
		{"scan-fly", "calibrate", "scan --bench sim --object digit:9 --mode fly --out fly",
			"scan --bench sim --object digit:9 --mode fly --step-mm 0.31 --out fly10"},
		{"resume", "scan-step", "resume step", "resume step10"},
		{"export", "scan-step", "export step -o step.npz", "export step10 -o step10.npz"},
		{"export-fly", "scan-fly", "export fly -o fly.mat", "export fly10 -o fly10.mat"},
		{"import", "", "import points.csv --out imported", "import points10.csv --out imported10"},
		{"run", "", "run validate-imager --bench sim --set objects=digit:6 --out one", "run validate-imager --bench sim --out ten"},
		{"run-dry", "run", "run validate-imager --bench sim --set objects=digit:6 --dry-run", "run validate-imager --bench sim --dry-run"},
		{"run-long-script", "calibrate", "run long.star --bench sim --out long", "run long10.star --bench sim --out long10"},
		{"resume-long-script", "run-long-script", "resume long", "resume long10"},
		{"runs", "run", "runs one", "runs ten"},
		{"runs-many", "copies", "runs copies-20", "runs copies-200"},
		{"compare-cached", "run", "compare one", "compare ten"},
		{"compare-new-envelope", "run", "compare one --lateral-mm 0.45", "compare ten --lateral-mm 0.47"},
		{"diagnose", "run", "diagnose one", "diagnose ten"},
		{"report", "run", "report one", "report ten"},
		{"demo", "", "demo --out demo", ""},
		{"influx-dashboard", "", "influx dashboard", ""},
		{"design-simulate", "", "design simulate imager-bench digit:8 -o one.npz", "design simulate imager-bench objects.npz -o ten.npz"},
		{"design-simulate-solid", "", "design simulate imager-print digit:8 -o solid.npz", "design simulate imager-print objects.npz -o solid10.npz"},
		{"design-simulate-full-wave", "", "design simulate imager-print digit:8 --layers full-wave -o maxwell.npz", ""},
		{"design-import", "scan-step", "design import imager-bench step/model.npz --as thickness-mm -o copy.npz", ""},
		{"design-train", "", "design train imager --samples 500 -o a.npz", "design train imager --samples 5000 -o b.npz"},
		{"design-eval", "", "design eval imager --images 50", "design eval imager --images 500"},
		{"design-eval-report", "", "design eval imager-bench --images 10 --report r", "design eval imager-bench --images 100 --report r10"},
		{"design-explain", "", "design explain classifier digit:2 -o why.npz", ""},
		{"design-decoder", "", "design decoder overlap-d2 --samples 320 -o c.npz", "design decoder overlap-d2 --samples 3200 -o d.npz"},
		{"design-stl", "", "design stl imager-bench --out stl", "design stl imager --out stl10"},
	} {
		jobs = append(jobs, timedJob{c.name, c.needs, c.small, c.large, timedLab.command})
	}
	return jobs
}

func timedJobs() []timedJob { return slices.Concat(commandJobs(), callJobs(), serverJobs()) }

// BenchmarkEverything times each command, script call and page request once, with the peak memory of its process.
// Any of them can be run alone, as in -bench Everything/page-state.
func BenchmarkEverything(b *testing.B) {
	lab := timedLab{dir: b.TempDir(), env: []string{"THZLAB_CACHE=" + b.TempDir(), "XDG_CACHE_HOME=" + b.TempDir(), "INFLUX_HOST="}}
	lab.writeInputs(b)
	jobs := map[string]timedJob{
		"copies":      {needs: "scan-step", small: "20", large: "200", measure: timedLab.copyScan},
		"copies-2000": {needs: "scan-step", small: "2000", measure: timedLab.copyScan},
	}
	measured := map[string]map[string]float64{}
	var measure func(b *testing.B, name string) map[string]float64
	measure = func(b *testing.B, name string) map[string]float64 {
		if name != "" && measured[name] == nil {
			measure(b, jobs[name].needs)
			measured[name] = jobs[name].metrics(lab, b)
		}
		return measured[name]
	}
	for _, job := range timedJobs() {
		jobs[job.name] = job
		b.Run(job.name, func(b *testing.B) {
			for unit, value := range measure(b, job.name) {
				b.ReportMetric(value, unit)
			}
		})
	}
}

func (j timedJob) metrics(lab timedLab, b *testing.B) map[string]float64 {
	metrics := map[string]float64{"ns/op": 0} // which hides it
	for _, size := range []struct{ name, input string }{{"small", j.small}, {"large", j.large}} {
		if size.input != "" {
			elapsed, peakMB := j.measure(lab, b, size.input)
			metrics[size.name+"-ms"], metrics[size.name+"-MB"] = 1000*elapsed.Seconds(), peakMB
		}
	}
	return metrics
}

// timedLab is the one folder in which all the jobs run.
type timedLab struct {
	dir string
	env []string
}

func (l timedLab) command(b *testing.B, arguments string) (time.Duration, float64) {
	return timeCommand(b, l.dir, l.env, strings.Fields(arguments)...)
}

func (l timedLab) write(b *testing.B, name string, content func(io.Writer) error) {
	if err := safefile.Replace(filepath.Join(l.dir, name), content); err != nil {
		b.Fatal(err)
	}
}

func (l timedLab) writeInputs(b *testing.B) {
	for name, side := range map[string]int{"points.csv": 316, "points10.csv": 1000} {
		// Streamed, as Linux starts a child's peak memory at its parent's.
		l.write(b, name, func(w io.Writer) error {
			_, err := fmt.Fprintln(w, "x (mm),y (mm),power")
			for i := 0; i < side*side && err == nil; i++ {
				_, err = fmt.Fprintf(w, "%.3f,%.3f,%.6g\n", float64(i%side)*0.07, float64(i/side)*0.07, 1+math.Sin(float64(i)))
			}
			return err
		})
	}
	const fiveLines = "move(41, 57)\nread()\nmove(42, 57)\nwait(0.1)\nnote('%s V' % read().volts)\n"
	for name, lines := range map[string]int{"long.star": 1000, "long10.star": 10_000} {
		l.write(b, name, safefile.Bytes([]byte(strings.Repeat(fiveLines, lines/5))))
	}
	objects := make([]*mat.Dense, 10)
	for i := range objects {
		objects[i] = mat.NewDense(15, 15, nil)
		objects[i].Set(i, 7, 1)
	}
	l.write(b, "objects.npz", ndarray.Archive{Arrays: map[string]ndarray.Array{"object": ndarray.Stack(objects)}}.Write)
}

// copyScan makes a lab with many runs. It is not timed.
func (l timedLab) copyScan(b *testing.B, count string) (time.Duration, float64) {
	copies, _ := strconv.Atoi(count) // from the table
	for i := range copies {
		if err := os.CopyFS(filepath.Join(l.dir, "copies-"+count, strconv.Itoa(i)), os.DirFS(filepath.Join(l.dir, "step"))); err != nil {
			b.Fatal(err)
		}
	}
	return 0, 0
}

// A job is named after its command, script function or request. The manual lists the last two.
func TestEverythingIsTimed(t *testing.T) {
	var wanted []string
	for _, cmd := range withDescendants(rootCommand()) {
		if !cmd.HasSubCommands() {
			wanted = append(wanted, strings.Join(strings.Fields(cmd.CommandPath())[1:], "-"))
		}
	}
	pages := manualPages(t)
	for _, function := range regexp.MustCompile("(?m)^\\| `(\\w+)\\(").FindAllStringSubmatch(pages["../../docs/scripting.md"], -1) {
		wanted = append(wanted, "call-"+function[1])
	}
	for _, request := range regexp.MustCompile(`/api/(\w+)`).FindAllStringSubmatch(pages["../../docs/live-page.md"], -1) {
		wanted = append(wanted, "page-"+request[1])
	}
	for _, name := range wanted {
		if !slices.ContainsFunc(timedJobs(), func(j timedJob) bool { return strings.HasPrefix(j.name+"-", name+"-") }) {
			t.Errorf("BenchmarkEverything has no job %s", name)
		}
	}
}
