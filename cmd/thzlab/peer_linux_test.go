package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// BenchmarkBesidePeers times whole commands, from start to exit, beside the faster of PyTorch and JAX.
// THZLAB_PEER is the command line of the baseline script, and THZLAB_DATA a folder with MNIST.
func BenchmarkBesidePeers(b *testing.B) {
	peer, data := strings.Fields(os.Getenv("THZLAB_PEER")), os.Getenv("THZLAB_DATA")
	if len(peer) == 0 || data == "" {
		b.Skip("set THZLAB_PEER and THZLAB_DATA")
	}
	best := map[string]float64{}
	for _, c := range []struct {
		name, peer string
		samples    float64
		args       string
	}{
		{"train/imager", "imager train", 10000, "train imager --samples 10000"},
		{"train/imager-ungrouped", "imager train", 10000, "train imager --samples 10000 --set training.group=1"},
		{"train/imager-bench", "imager-bench train", 10000, "train imager-bench --samples 10000"},
		{"train/imager-print", "imager-solid train", 10000, "train imager-print --samples 10000"},
		{"train/overlap-d1d-short", "overlap train", 10000, "train overlap-d1d --samples 10000"},
		{"train/overlap-d1d-long", "overlap train", 200000, "train overlap-d1d --samples 200000"},
		{"eval/imager", "imager infer", 10000, "eval imager"},
		{"eval/imager-bench", "imager-bench infer", 10000, "eval imager-bench"},
		{"eval/overlap-d1d", "overlap infer", 20000, "eval overlap-d1d"},
	} {
		for _, kernels := range []string{"fastest", "avx2"} {
			b.Run(c.name+"/"+kernels, func(b *testing.B) {
				if best[c.peer] == 0 {
					workload, _, _ := strings.Cut(c.peer, " ")
					timePeers(b, append(peer, workload), best)
				}
				var took cost
				for b.Loop() {
					args := append(strings.Fields("design "+c.args), "--data", data)
					if args[1] == "train" {
						args = append(args, "-o", filepath.Join(b.TempDir(), "model.npz"))
					}
					took = timeCommand(b, ".", []string{"THZLAB_KERNELS=" + kernels}, args...)
				}
				rate := c.samples / took.elapsed.Seconds()
				b.ReportMetric(rate, "samples/s")
				b.ReportMetric(best[c.peer], "peer-samples/s")
				b.ReportMetric(rate/best[c.peer], "ratio")
				b.ReportMetric(took.peakMB, "peak-MB")
			})
		}
	}
}

// timePeers keeps the best samples a second by workload and mode.
func timePeers(b *testing.B, peer []string, best map[string]float64) {
	for _, framework := range []string{"torch", "jax"} {
		output, err := exec.Command(peer[0], append(peer[1:], "--framework", framework)...).Output()
		if err != nil {
			b.Fatal(framework, err)
		}
		for line := range bytes.Lines(output) {
			var row struct {
				Workload, Mode string
				Rate           float64 `json:"samples_per_second"`
			}
			if err := json.Unmarshal(line, &row); err != nil {
				b.Fatal(err)
			}
			key := row.Workload + " " + row.Mode
			best[key] = max(best[key], row.Rate)
		}
	}
}

// cost is what a job took. The processor time and the memory are those of its whole process, with any children.
type cost struct {
	elapsed, cpu time.Duration
	peakMB       float64
}

func costOf(elapsed time.Duration, process *os.ProcessState) cost {
	return cost{elapsed, process.UserTime() + process.SystemTime(), float64(process.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
}

// timeCommand runs thzlab in a folder. A failed verdict counts as success.
func timeCommand(b *testing.B, dir string, env []string, args ...string) cost {
	cmd := exec.Command("thzlab", args...) // testscript has put this test binary on the path
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	start := time.Now()
	output, err := cmd.CombinedOutput()
	if err != nil && cmd.ProcessState.ExitCode() != 1 {
		b.Fatalf("thzlab %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return costOf(time.Since(start), cmd.ProcessState)
}
