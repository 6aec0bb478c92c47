package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/gpam"
)

func designCommands() []*cobra.Command {
	return []*cobra.Command{
		group("design", "Train, simulate and print diffractive networks",
			trainCommand(), evalCommand(), simulateCommand(), explainCommand(), importLayersCommand(), stlCommand(), decoderCommand()),
		group("data", "Get data sets for training", fetchCommand()),
	}
}

func importLayersCommand() *cobra.Command {
	var o design.ImportOptions
	var out string
	cmd := &cobra.Command{
		Use:   "import DESIGN LAYERS...",
		Short: "Make a model from layers made elsewhere (.pt, .npy, .npz, .mat, CSV or pictures), given from plane A to plane B",
		Args:  cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Files = args[1:]
			sources, err := design.ImportLayers(args[0], o, out)
			if err != nil {
				return inFlags(cmd, err)
			}
			return show(cmd, map[string]any{"out": out, "layers": len(sources), "sources": sources}, func(w io.Writer) {
				for i, source := range sources {
					fmt.Fprintf(w, "layer %d\t%s\n", i+1, source)
				}
				fmt.Fprintf(w, "Wrote %s with %d layers.\n", out, len(sources))
			})
		},
	}
	cmd.Flags().StringVar(&o.As, "as", "", "what the values are: "+strings.Join(design.LayerUnits(), ", "))
	cmd.Flags().StringSliceVar(&o.Arrays, "arrays", nil, "the arrays to take from a file, in order; * stands for any text")
	cmd.Flags().BoolVar(&o.Unchecked, "unchecked", false, "accept values that look as if they were in another unit")
	cmd.Flags().StringVarP(&out, "out", "o", "", "the model file to make")
	require(cmd, "as", "out")
	return cmd
}

func simulateCommand() *cobra.Command {
	var o design.SimulateJob
	cmd := &cobra.Command{
		Use:   "simulate MODEL OBJECT",
		Short: "Propagate an object, or a stack of objects, through a model",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Model, o.Object = args[0], args[1]
			result, err := o.Run(withFullWaveBar(cmd.Context()))
			if err != nil {
				return err
			}
			return show(cmd, result, func(w io.Writer) {
				fmt.Fprintln(w, "object\tefficiency")
				for i, efficiency := range result.Efficiency {
					fmt.Fprintf(w, "%d\t%.3f%%\n", i, 100*efficiency)
				}
				fmt.Fprintf(w, "Simulated on %s.\nWrote %s.\n", result.Device, result.Out)
			})
		},
	}
	cmd.Flags().StringVar(&o.Direction, "direction", "forward", "forward or backward")
	cmd.Flags().StringVar(&o.Misalignment, "misalign", "", "TOML file with shift_x_mm, shift_y_mm and gap_error_mm")
	layersFlag(cmd, &o.Layers, anyLayersHelp, design.Thin, design.Solid, design.FullWave)
	deviceFlag(cmd, &o.Device)
	cmd.Flags().Float64Var(&o.WavelengthMM, "wavelength-mm", 0, "another wavelength than the design's")
	cmd.Flags().StringVarP(&o.Out, "out", "o", "", "the .npz file to make")
	require(cmd, "out")
	return cmd
}

func explainCommand() *cobra.Command {
	var o gpam.Job
	var detector int
	cmd := &cobra.Command{
		Use:   "explain MODEL OBJECT",
		Short: "Map which parts of the input and of each layer make an output signal (GPAM)",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.Model, o.Object = args[0], args[1]; cmd.Flag("detector").Changed {
				o.Detector = &detector
			}
			e, err := o.Run()
			if err != nil {
				return err
			}
			return show(cmd, e, func(w io.Writer) {
				fmt.Fprintf(w, "Explained %s.\n", e.Target)
				fmt.Fprintf(w, "A feature printed %.2f mm off matters most in layer %d at (%.1f, %.1f) mm, where it changes that signal by %.2g%%.\n",
					e.Worst.ErrorMM, e.Worst.Layer, e.Worst.XMM, e.Worst.YMM, 100*e.Worst.Change)
				fmt.Fprintln(w, "Wrote", e.Out, e.Figure)
			})
		},
	}
	cmd.Flags().StringVar(&o.Direction, "direction", "forward", "forward or backward")
	cmd.Flags().IntVar(&detector, "detector", 0, "a classifier's detector, from 0 (default: the winner)")
	cmd.Flags().Float64SliceVar(&o.RegionMM, "region", nil, "x0,y0,x1,y1 of the output in mm (default for an imager: the object's image)")
	cmd.Flags().StringVarP(&o.Out, "out", "o", "", "the .npz file to make")
	require(cmd, "out")
	return cmd
}

// benchOptics is the probe and illumination of the bench that --bench names, or nil without one.
func benchOptics(cmd *cobra.Command) (*design.Optics, error) {
	name := cmd.Flag("bench").Value.String()
	if name == "" {
		return nil, nil
	}
	config, err := thzlab.LoadBench(name)
	if err != nil {
		return nil, err
	}
	return &config.Optics, nil
}
