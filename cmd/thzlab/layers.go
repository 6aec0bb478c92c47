package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/thzlab/thzlab/design"
)

const anyLayersHelp = "thin, solid or full-wave (default: the design's)"

// layersFlag adds --layers, which takes one of the choices.
func layersFlag(cmd *cobra.Command, layers *design.LayerModel, help string, choices ...design.LayerModel) {
	cmd.Flags().Func("layers", "how the layers are simulated: "+help, func(text string) error {
		if *layers = design.LayerModel(text); !slices.Contains(choices, *layers) {
			return fmt.Errorf("use one of %q", choices)
		}
		return nil
	})
}

// deviceFlag adds --device.
func deviceFlag(cmd *cobra.Command, device *design.Device) {
	choices := []design.Device{design.Auto, design.CPU, design.OpenCL}
	const help = "`where` to compute: cpu, opencl, or auto, which takes a GPU if that is faster for the job (default auto)"
	cmd.Flags().Func("device", help, func(text string) error {
		if *device = design.Device(text); !slices.Contains(choices, *device) {
			return fmt.Errorf("use one of %q", choices)
		}
		return nil
	})
}

// withFullWaveBar shows the progress of full-wave simulations.
func withFullWaveBar(ctx context.Context) context.Context {
	var bar *progressbar.ProgressBar
	return design.WithFullWaveProgress(ctx, func(done, total int) {
		if done == 0 {
			bar = newProgressBar(total, "solving layers")
		}
		_ = bar.Set(done) // a broken terminal is no reason to stop
	})
}
