package thzlab

import (
	"cmp"
	"context"
	"fmt"

	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

// Demo does the whole job on a twin, "sim" unless the options name another: it calibrates, scans four
// digits in both directions, and reports. The new folder out is both its lab and its run. Notify is given a line for each step.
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
	tell := quieten(&o)
	if _, err := WithLab(ctx, o, func(lab *Lab) (struct{}, error) { return struct{}{}, demoScans(ctx, lab, out, tell) }); err != nil {
		return nil, err
	}
	var layers design.LayerModel
	if o.Config.Twin.Stack.Layers == design.Thin {
		layers = design.Thin
	}
	tell("Comparing the scans with the simulation, and writing the report.")
	return runs.Report(ctx, runs.Options{Runs: []string{out}, Layers: layers})
}

// quieten keeps the lab from repeating its prompts and its counts of points, and returns what tells the demo's own steps.
// Faults and warnings still reach Progress.
func quieten(o *LabOptions) (tell func(string)) {
	if tell, o.Notify = o.Notify, nil; tell == nil {
		tell = func(string) {}
	}
	if show := o.Progress; show != nil {
		o.Progress = func(p scan.Progress) {
			if p.Event == nil || p.Event.Kind != scan.EventComplete {
				show(p)
			}
		}
	}
	return tell
}

func demoScans(ctx context.Context, lab *Lab, out string, tell func(string)) error {
	tell("Calibrating the detector of the simulated bench, which turns its own knobs and mounts its own objects.")
	if _, err := lab.Calibrate(ctx, nil); err != nil {
		return err
	}
	number := 0
	for _, object := range []string{"digit:2", "digit:3", "digit:5", "digit:7"} {
		tell("Scanning " + object + ", forward and backward.")
		for _, direction := range []string{instruments.Forward, instruments.Backward} {
			number++
			if _, err := lab.Scan(ctx, ScanRequest{Out: scan.Numbered(out, number), Object: object, Direction: direction}); err != nil {
				return err
			}
		}
	}
	return nil
}
