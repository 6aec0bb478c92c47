package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// timedJob is one line of BenchmarkEverything. Its small input is the usual job; the large one, where size means anything, is about ten times that.
type timedJob struct {
	name         string
	needs        string // the job that makes its inputs
	small, large string
	measure      func(l timedLab, b *testing.B, input string) cost
}

// commandJobs are timed from start to exit.
func commandJobs() (jobs []timedJob) {
	const throughFocus, oneLayer = "run through-focus --bench sim --set model=lens.npz ", "design train imager-print --only-layers 2 --samples "
	const closeUp = "scan --bench sim-bridge --lab lens-lab --model lens.npz --object none --width-mm "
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
		{"calibrate-linear", "", "calibrate --bench sim-bridge --lab linear", ""},
		{"align", "", "align --bench sim --lab aligned", ""},
		{"scan-step", "calibrate", "scan --bench sim --object digit:4 --out step", "scan --bench sim --object digit:4 --step-mm 0.31 --out step10"},
		{"scan-fly", "calibrate", "scan --bench sim --object digit:9 --mode fly --out fly",
			"scan --bench sim --object digit:9 --mode fly --step-mm 0.31 --out fly10"},
		{"scan-z", "", "scan --bench sim-z --lab deep --object digit:4 --z-mm 3.7 --out z",
			"scan --bench sim-z --lab deep --object digit:4 --z-mm -2 --step-mm 0.31 --out z10"},
		{"scan-grbl", "", "scan --bench sim-grbl --lab grbl --object digit:4 --out g",
			"scan --bench sim-grbl --lab grbl --object digit:4 --step-mm 0.31 --out g10"},
		{"scan-bridge", "", "scan --bench sim-bridge --lab br --object digit:4 --out b",
			"scan --bench sim-bridge --lab br --object digit:4 --step-mm 0.31 --out b10"},
		{"resume", "scan-step", "resume step", "resume step10"},
		{"export", "scan-step", "export step -o step.npz", "export step10 -o step10.npz"},
		{"export-fly", "scan-fly", "export fly -o fly.mat", "export fly10 -o fly10.mat"},
		{"import", "", "import points.csv --out imported", "import points10.csv --out imported10"},
		{"import-lvm", "", "import points.lvm --out lvm", "import points10.lvm --out lvm10"},
		{"import-mat", "export-fly", "import fly.mat --out mat --value power", "import fly10.mat --out mat10 --value power"},
		{"import-planes", "", "import planes.csv --out planes", "import planes10.csv --out planes10"},
		{"run", "", "run validate-imager --bench sim --set objects=digit:6 --out one", "run validate-imager --bench sim --out ten"},
		{"run-dry", "run", "run validate-imager --bench sim --set objects=digit:6 --dry-run", "run validate-imager --bench sim --dry-run"},
		{"run-through-focus", "design-train-mapping", throughFocus + "--out focus", throughFocus + "--set planes=110 --out focus10"},
		{"run-long-script", "calibrate", "run long.star --bench sim --out long", "run long10.star --bench sim --out long10"},
		{"resume-long-script", "run-long-script", "resume long", "resume long10"},
		{"runs", "run", "runs one", "runs ten"},
		{"runs-many", "copies", "runs copies-20", "runs copies-200"},
		{"runs-json", "copies", "runs copies-20 --json", "runs copies-200 --json"},
		{"runs-filtered", "copies", "runs copies-20 --find 1 --state complete", "runs copies-200 --find 1 --state complete"},
		{"export-experiment", "run", "export one -o one.mat", "export ten -o ten.mat"},
		{"compare-cached", "run", "compare one", "compare ten"},
		{"scan-close-up", "design-train-mapping", closeUp + "4 --step-mm 0.2 --out near", closeUp + "6.6 --step-mm 0.1 --out near10"},
		{"compare-close-up", "scan-close-up", "compare near", "compare near10"},
		{"compare-new-envelope", "run", "compare one --lateral-mm 0.45", "compare ten --lateral-mm 0.47"},
		{"diagnose", "run", "diagnose one", "diagnose ten"},
		{"diagnose-as-built", "run", "diagnose one --as-built built.npz", "diagnose ten --as-built built10.npz"},
		{"report", "run", "report one", "report ten"},
		{"demo", "", "demo --out demo", ""},
		{"influx-dashboard", "", "influx dashboard", ""},
		{"design-simulate", "", "design simulate imager-bench digit:8 -o one.npz", "design simulate imager-bench objects.npz -o ten.npz"},
		{"design-simulate-solid", "", "design simulate imager-print digit:8 -o solid.npz", "design simulate imager-print objects.npz -o solid10.npz"},
		{"design-simulate-full-wave", "", "design simulate imager-print digit:8 --layers full-wave -o maxwell.npz", ""},
		{"design-import", "scan-step", "design import imager-bench step/model.npz --as thickness-mm -o copy.npz", ""},
		{"design-import-mat", "", "design import layers.toml layers.mat --as relief -o m.npz", "design import layers10.toml layers10.mat --as relief -o m10.npz"},
		{"design-train-solid", "", "design train imager-print --samples 64 -o s.npz", "design train imager-print --samples 640 -o s10.npz"},
		{"design-train-one-layer", "", oneLayer + "64 -o o.npz", oneLayer + "640 -o o10.npz"},
		{"design-train-mapping", "", "design train lens --samples 240 -o lens.npz", "design train lens --samples 2400 -o lens10.npz"},
		{"design-train", "", "design train imager --samples 500 -o a.npz", "design train imager --samples 5000 -o b.npz"},
		{"design-eval", "", "design eval imager --images 50", "design eval imager --images 500"},
		{"design-eval-solid", "", "design eval imager-print --images 50", "design eval imager-print --images 500"},
		{"design-eval-mapping", "design-train-mapping", "design eval lens.npz --misaligned --report lens", ""},
		{"design-eval-report", "", "design eval imager-bench --images 10 --report r", "design eval imager-bench --images 100 --report r10"},
		{"design-explain", "", "design explain classifier digit:2 -o why.npz", ""},
		{"design-explain-solid", "", "design explain imager-print digit:2 -o why-solid.npz", ""},
		{"design-decoder", "", "design decoder overlap-d2 --samples 320 -o c.npz", "design decoder overlap-d2 --samples 3200 -o d.npz"},
		{"design-stl", "", "design stl imager-bench --out stl", "design stl imager --out stl10"},
	} {
		jobs = append(jobs, timedJob{c.name, c.needs, c.small, c.large, timedLab.command})
	}
	return jobs
}

func timedJobs() []timedJob { return slices.Concat(commandJobs(), callJobs(), serverJobs()) }

// BenchmarkEverything times each command, script call and page request once, with the processor time and the peak memory of its process.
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
	}
	for _, job := range timedJobs() {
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
			took := j.measure(lab, b, size.input)
			metrics[size.name+"-ms"], metrics[size.name+"-cpu-ms"], metrics[size.name+"-MB"] = 1000*took.elapsed.Seconds(), 1000*took.cpu.Seconds(), took.peakMB
		}
	}
	return metrics
}

// timedLab is the one folder in which all the jobs run.
type timedLab struct {
	dir string
	env []string
}

func (l timedLab) command(b *testing.B, arguments string) cost {
	return timeCommand(b, l.dir, l.env, strings.Fields(arguments)...)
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
