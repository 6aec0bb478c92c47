// Command example uses thzlab as a library from another module: it scans a digit on the simulated bench,
// and correlates the scan with a simulation of its own.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/scan"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: example NEW-LAB-FOLDER")
	}
	measured, err := measure(context.Background(), os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	pcc, err := score(measured)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d points, PCC %.3f with the simulation\n", measured.Status.Points, pcc)
	if pcc < 0.7 {
		log.Fatal("the scan does not show the object")
	}
}

func measure(ctx context.Context, dir string) (*calibrate.Measurement, error) {
	result, err := thzlab.WithLab(ctx, thzlab.LabOptions{Dir: dir, Bench: "sim"}, func(lab *thzlab.Lab) (*thzlab.ScanResult, error) {
		if _, err := lab.Calibrate(ctx, nil); err != nil {
			return nil, err
		}
		return lab.Scan(ctx, thzlab.ScanRequest{Out: filepath.Join(dir, "three"), Object: "digit:3", Mode: "fly"})
	})
	if err != nil {
		return nil, err
	}
	folder, err := scan.Open(result.Dir)
	if err != nil {
		return nil, err
	}
	return calibrate.Measure(folder, nil)
}

func score(measured *calibrate.Measurement) (float64, error) {
	model, err := design.LoadModel("imager-print") // the stack that the bench "sim" mounts
	if err != nil {
		return 0, err
	}
	object, err := design.LoadObject("digit:3", model.Design)
	if err != nil {
		return 0, err
	}
	simulator, err := design.NewSimulator(model, design.Setup{})
	if err != nil {
		return 0, err
	}
	simulated := simulator.Run(object, design.Forward).Image()
	scanned := compare.DesignImage(model.Design, measured.XMM, measured.YMM, measured.Power)
	return metric.PCC(metric.Pixels(simulated), metric.Pixels(scanned)), nil
}
