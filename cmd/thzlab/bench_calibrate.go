package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/instruments"
)

func calibrateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "calibrate", Short: "Calibrate the detector against the attenuator's steps, or a blocked and an open beam", Args: cobra.NoArgs}
	options := benchFlags(cmd)
	steps := cmd.Flags().Float64Slice("steps-db", nil, "measured attenuation at each marking, such as 0,10.1,19.9,... (default the config's)")
	require(cmd, "bench")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, err := thzlab.WithLab(cmd.Context(), options(), func(l *thzlab.Lab) (*thzlab.CalibrationResult, error) {
			return l.Calibrate(cmd.Context(), *steps)
		})
		if err != nil {
			return err
		}
		return show(cmd, r, func(w io.Writer) {
			if r.Detector.Proportional() {
				fmt.Fprintf(w, "beam\tvolts\tnoise (V)\t\nopen\t%.5g\t%.5g\t\n", r.Steps[0].Volts, r.Steps[0].NoiseV)
			} else {
				fmt.Fprintln(w, "attenuator (dB)\tvolts\tnoise (V)\tresidual (dB)")
				for i, step := range r.Steps {
					fmt.Fprintf(w, "%g\t%.5g\t%.5g\t%+.2f\n", step.ActualDB, step.Volts, step.NoiseV, r.ResidualDB(i))
				}
			}
			fmt.Fprintf(w, "blocked\t%.5g\t%.5g\t\n\n", r.Blocked.Volts, r.Blocked.NoiseV)
			fmt.Fprintf(w, "%s%s\nkept as %s, plotted in %s\n", r.Finding(), simulatedNote(r.Simulated), r.File, r.Figure)
		})
	}
	return cmd
}

func alignCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "align", Short: "Find the optical axis, mirror and rotation from the alignment target", Args: cobra.NoArgs}
	options := benchFlags(cmd)
	directions := cmd.Flags().StringSlice("direction", []string{instruments.Forward, instruments.Backward}, "the ways of mounting to align")
	require(cmd, "bench")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		results, err := thzlab.WithLab(cmd.Context(), options(), func(l *thzlab.Lab) ([]*thzlab.AxisResult, error) {
			return l.FindAxes(cmd.Context(), *directions)
		})
		if err != nil {
			return err
		}
		return show(cmd, map[string]any{"alignments": results}, func(w io.Writer) {
			fmt.Fprintln(w, "direction\tx (mm)\ty (mm)\t± (mm)\trotation (deg)\tmirror x\tmirror y\tkept as")
			for _, r := range results {
				f := r.Frame
				fmt.Fprintf(w, "%s%s\t%.3f\t%.3f\t%.3f\t%+.2f ± %.2f\t%t\t%t\t%s\n", r.Direction, simulatedNote(r.Simulated),
					f.XMM, f.YMM, r.UncertaintyMM, f.RotationDeg, r.UncertaintyDeg, f.MirrorX, f.MirrorY, r.File)
			}
		})
	}
	return cmd
}
