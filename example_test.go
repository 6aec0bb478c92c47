package thzlab_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design"
)

// A lab is opened for one job: here a calibration and a scan on the simulated bench, which is then judged.
// The twin is given thin layers, which are quicker to simulate than printed ones.
func ExampleWithLab() {
	dir, err := os.MkdirTemp("", "lab")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	config, err := thzlab.LoadBench("sim")
	if err != nil {
		log.Fatal(err)
	}
	config.Model, config.Twin.Stack.Layers = "imager-bench", design.Thin
	ctx := context.Background()
	scanned, err := thzlab.WithLab(ctx, thzlab.LabOptions{Dir: dir, Config: config}, func(lab *thzlab.Lab) (*thzlab.ScanResult, error) {
		if _, err := lab.Calibrate(ctx, nil); err != nil {
			return nil, err
		}
		return lab.Scan(ctx, thzlab.ScanRequest{Out: filepath.Join(dir, "three"), Object: "digit:3", Mode: "fly"})
	})
	if err != nil {
		log.Fatal(err)
	}
	comparison, err := runs.Compare(ctx, runs.Options{Runs: []string{scanned.Dir}, Layers: design.Thin})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(scanned.Points, comparison.Verdict)
	// Output: 1369 pass
}
