package thzlab

import (
	"cmp"
	"context"
	"fmt"

	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

// Demo does the whole job on a twin, "sim" unless the options name another: it calibrates, scans four
// digits in both directions, and reports. The new folder out is both its lab and its run.
func Demo(ctx context.Context, out string, o LabOptions) (*runs.Comparison, error) {
	o.Dir, o.Bench = out, cmp.Or(o.Bench, "sim")
	err := scan.CheckFree(out)
	if err == nil && o.Config == nil {
		o.Config, err = LoadBench(o.Bench)
	}
	if err != nil {
		return nil, err
	}
	if o.Config.Twin == nil {
		return nil, fmt.Errorf("%s is not a twin; on a real bench, use: thzlab run validate-imager", o.Config.Name)
	}
	if _, err := WithLab(ctx, o, func(lab *Lab) (struct{}, error) { return struct{}{}, demoScans(ctx, lab, out) }); err != nil {
		return nil, err
	}
	return runs.Report(ctx, runs.Options{Runs: []string{out}})
}

func demoScans(ctx context.Context, lab *Lab, out string) error {
	if _, err := lab.Calibrate(ctx, nil); err != nil {
		return err
	}
	number := 0
	for _, object := range []string{"digit:2", "digit:3", "digit:5", "digit:7"} {
		for _, direction := range []string{instruments.Forward, instruments.Backward} {
			number++
			if _, err := lab.Scan(ctx, ScanRequest{Out: scan.Numbered(out, number), Object: object, Direction: direction}); err != nil {
				return err
			}
		}
	}
	return nil
}
