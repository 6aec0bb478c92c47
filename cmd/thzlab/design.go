package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/thzlab/thzlab"
)

func designCommands() []*cobra.Command {
	return []*cobra.Command{
		group("design", "Train, simulate and print diffractive networks", importLayersCommand(), simulateCommand()),
	}
}

func importLayersCommand() *cobra.Command {
	var as, out string
	cmd := &cobra.Command{
		Use:   "import DESIGN LAYERS...",
		Short: "Make a model from layers made elsewhere (.npy, .npz or CSV), given from plane A to plane B",
		Args:  cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			model, err := thzlab.ImportLayers(args[0], args[1:], as, out)
			if err != nil {
				return err
			}
			return show(cmd, map[string]any{"out": out, "layers": len(model.ThicknessMM)}, func(w io.Writer) {
				fmt.Fprintf(w, "Wrote %s with %d layers.\n", out, len(model.ThicknessMM))
			})
		},
	}
	cmd.Flags().StringVar(&as, "as", "", "what the values are: thickness-mm or phase-rad")
	cmd.Flags().StringVarP(&out, "out", "o", "", "the model file to make")
	require(cmd, "as", "out")
	return cmd
}

func simulateCommand() *cobra.Command {
	var o thzlab.SimulateOptions
	cmd := &cobra.Command{
		Use:   "simulate MODEL OBJECT",
		Short: "Propagate an object, or a stack of objects, through a model",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Model, o.Object = args[0], args[1]
			result, err := thzlab.Simulate(cmd.Context(), o)
			if err != nil {
				return err
			}
			return show(cmd, result, func(w io.Writer) {
				fmt.Fprintln(w, "object\tefficiency")
				for i, efficiency := range result.Efficiency {
					fmt.Fprintf(w, "%d\t%.3f%%\n", i, 100*efficiency)
				}
				fmt.Fprintf(w, "Wrote %s.\n", result.Out)
			})
		},
	}
	cmd.Flags().StringVar(&o.Direction, "direction", "forward", "forward or backward")
	cmd.Flags().StringVar(&o.Misalignment, "misalign", "", "TOML file with shift_x_mm, shift_y_mm and gap_error_mm")
	cmd.Flags().Float64Var(&o.WavelengthMM, "wavelength-mm", 0, "another wavelength than the design's")
	cmd.Flags().StringVarP(&o.Out, "out", "o", "", "the .npz file to make")
	require(cmd, "out")
	return cmd
}
