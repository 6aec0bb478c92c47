package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/design/fabricate"
)

func stlCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "stl MODEL", Short: "Write the layers, objects, a holder and the alignment target as STL files", Args: cobra.ExactArgs(1)}
	var o fabricate.Job
	bench := cmd.Flags().String("bench", "", "the bench config whose frequency and probe the alignment target is to suit")
	cmd.Flags().StringVar(&o.Out, "out", "", "the folder for the files")
	cmd.Flags().StringArrayVar(&o.Objects, "object", nil, "an object to print; repeat for more (default the ten digits, or none for a mapping)")
	cmd.Flags().Float64SliceVar(&o.StepsMM, "step-mm", []float64{0.025, 0.05, 0.1, 0.2}, "printers' step heights whose cost to report, unless the design has one")
	require(cmd, "out")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.Model, o.TargetFor = args[0], thzlab.AlignmentTargetFor(nil)
		if *bench != "" {
			config, err := thzlab.LoadBench(*bench)
			if err != nil {
				return err
			}
			o.TargetFor = thzlab.AlignmentTargetFor(config)
		}
		job, err := o.Run(cmd.Context())
		if err != nil {
			return err
		}
		return show(cmd, job, func(w io.Writer) {
			printStepCosts(w, job.StepCosts)
			printLines(w, "", job.Notes)
			fmt.Fprintf(w, "Wrote %d files to %s. In the PNGs, white is %.4f mm.\n", len(job.Files), job.Out, job.WhiteMM)
		})
	}
	return cmd
}

func printStepCosts(w io.Writer, costs []fabricate.StepCost) {
	switch {
	case len(costs) == 0:
		return
	case costs[0].Accuracy != nil:
		fmt.Fprintln(w, "As printed, with solid layers, for 200 test digits:")
		fmt.Fprintln(w, "step height (mm)\taccuracy\tpower on the detectors")
		for _, c := range costs {
			fmt.Fprintf(w, "%g\t%.1f%%\t%.2f%%\n", c.StepMM, 100**c.Accuracy, 100*c.Efficiency)
		}
	default:
		fmt.Fprintln(w, "As printed, with solid layers, on average over the ten digits (or, for a mapping, over its cases):")
		fmt.Fprintln(w, "step height (mm)\tPCC with the model\tPCC with the object\tefficiency\tforward/backward")
		for _, c := range costs {
			fmt.Fprintf(w, "%g\t%.4f\t%.4f\t%.2f%%\t%.3g\n", c.StepMM, c.PCCSimulation, c.PCCObject, 100*c.Efficiency, c.Suppression)
		}
	}
	fmt.Fprintln(w)
}
