package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/safefile"
)

// BenchmarkImportBesideNumPy times `import`, and the resampling of `export`, from start to exit beside a NumPy and SciPy
// script, and checks that both give the same numbers. THZLAB_PYTHON is a Python with SciPy. Run it with -benchtime 1x.
func BenchmarkImportBesideNumPy(b *testing.B) {
	python := os.Getenv("THZLAB_PYTHON")
	if python == "" {
		b.Skip("set THZLAB_PYTHON to a Python with SciPy")
	}
	script, err := filepath.Abs("testdata/import_peer.py")
	if err != nil {
		b.Fatal(err)
	}
	var dirs []string
	// The usual scan, one of ten times the points, and a very large one.
	for _, side := range []int{37, 117, 1000} {
		dir := b.TempDir()
		writePoints(b, dir, side)
		for _, c := range []struct{ name, ours, peers string }{
			{"import-csv", "import points.csv --out csv", "import points.csv csv.npz"},
			{"import-npy", "import points.npy --out npy --model imager-bench", "import points.npy npy.npz"},
			{"resample", "export npy -o ours.npz", "resample npy.npz peers.npz 15 2.4"},
		} {
			b.Run(fmt.Sprintf("%s/%d-points", c.name, side*side), func(b *testing.B) {
				took := timeCommand(b, dir, nil, strings.Fields(c.ours)...)
				b.ReportMetric(1000*took.elapsed.Seconds(), "ms")
				b.ReportMetric(took.peakMB, "peak-MB")
				b.ReportMetric(0, "ns/op")
				timePeer(b, dir, exec.Command(python, append([]string{script}, strings.Fields(c.peers)...)...))
			})
		}
		dirs = append(dirs, dir)
	}
	// Last, as Linux starts a child's peak memory at its parent's.
	for _, dir := range dirs {
		timeCommand(b, dir, nil, "export", "csv", "-o", "ours-csv.npz")
		requireSameArrays(b, dir, "ours-csv.npz", "csv.npz")
		requireSameArrays(b, dir, "ours.npz", "peers.npz")
	}
}

// writePoints saves a raster over imager-bench's field of view, in snake order, as points.csv and points.npy.
func writePoints(b *testing.B, dir string, side int) {
	each := func(write func(point []float64) error) (err error) {
		rng := rand.New(rand.NewPCG(uint64(side), 0))
		micrometres := (36000 + side - 2) / (side - 1)
		mm := func(line int) float64 { return float64(line*micrometres-18000) / 1000 }
		for i := 0; i < side*side && err == nil; i++ {
			row, column := i/side, i%side
			if row%2 == 1 {
				column = side - 1 - column
			}
			err = write([]float64{mm(column), mm(row), rng.ExpFloat64()})
		}
		return err
	}
	for name, content := range map[string]func(io.Writer) error{
		"points.csv": func(w io.Writer) error {
			fmt.Fprint(w, "x (mm),y (mm),power\r\n")
			return each(func(p []float64) error {
				_, err := fmt.Fprintf(w, "%.3f,%.3f,%.6e\r\n", p[0], p[1], p[2])
				return err
			})
		},
		"points.npy": func(w io.Writer) error {
			fmt.Fprint(w, npyHeader("<f8", fmt.Sprint(side*side, ", 3")))
			return each(func(p []float64) error { return binary.Write(w, binary.LittleEndian, p) })
		},
	} {
		if err := safefile.Create(filepath.Join(dir, name), content); err != nil {
			b.Fatal(err)
		}
	}
}

// timePeer reports the script's whole time, and that of its work alone, which it prints.
func timePeer(b *testing.B, dir string, cmd *exec.Cmd) {
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	start := time.Now()
	output, err := cmd.Output()
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(1000*time.Since(start).Seconds(), "peer-ms")
	seconds, err := strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(1000*seconds, "peer-work-ms")
	b.ReportMetric(costOf(0, cmd.ProcessState).peakMB, "peer-peak-MB")
}

// requireSameArrays checks each array of the peer's file against ours.
func requireSameArrays(b *testing.B, dir, ours, peers string) {
	read := func(name string) map[string]ndarray.Array {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			b.Fatal(err)
		}
		archive, err := ndarray.DecodeNPZ(data)
		if err != nil || len(archive.Arrays) == 0 {
			b.Fatalf("%s holds no arrays: %v", name, err)
		}
		return archive.Arrays
	}
	got := read(ours)
	for name, want := range read(peers) {
		if !floats.EqualApprox(got[name].Data, want.Data, 1e-9) {
			b.Errorf("%s of %s differs from that of %s", name, ours, peers)
		}
	}
}
