package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design"
)

func importScanCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "import FILE", Short: "Make a run from a scan made elsewhere (CSV, text, .lvm, .mat, .npy or .npz)", Args: cobra.ExactArgs(1)}
	var o runs.ImportOptions
	flags, format := cmd.Flags(), &o.Format
	flags.SortFlags = false
	flags.StringVar(&o.Out, "out", "", "the new run folder")
	flags.StringVar(&o.Object, "object", "", "what was scanned: digit:0 to digit:9, or a picture, an array or a table")
	flags.StringVar(&o.Direction, "direction", "", "forward or backward")
	flags.StringVar(&o.Model, "model", "", "the stack that was scanned; it can also be given to compare")
	flags.Float64Var(&o.FrequencyGHz, "frequency-ghz", 0, "of the source (default the model's)")
	flags.StringVar(&o.Probe.Kind, "probe", "point", "point, aperture or mode")
	flags.Float64Var(&o.Probe.SizeMM, "probe-mm", 0, "side of the aperture, or waist of the mode")
	flags.Float64Var(&o.Illumination.RadiusMM, "radius-mm", 0, "radius of the beam's wavefront at the object (default flat)")
	flags.Float64Var(&o.Illumination.WaistMM, "waist-mm", 0, "1/e radius of the beam's amplitude there (default uniform)")

	flags.StringVar(&format.Layout, "layout", "", "points or matrix (default by the content)")
	flags.StringVar(&format.Decimal, "decimal", "", "the decimal mark: point or comma (default by the content)")
	flags.StringVar(&format.X, "x", "", "column of x, by name or by number from 1")
	flags.StringVar(&format.Y, "y", "", "column of y")
	flags.StringVar(&format.Value, "value", "", "column of the readings")
	flags.StringVar(&format.Real, "real", "", "column of the field's real part")
	flags.StringVar(&format.Imag, "imag", "", "column of the field's imaginary part")
	flags.IntVar(&format.Plane, "plane", 0, "which of several planes to take, from 1 (default all)")
	flags.StringVar(&format.PlaneColumn, "plane-column", "", "column that tells the planes apart")
	flags.StringVar(&format.Repeats, "repeats", "", "mean or last, for points that are there more than once")
	flags.StringVar(&format.Scale, "scale", "", "linear, db, amplitude, volts or millivolts (default by the column's name, or linear)")
	flags.StringVar(&o.Calibration, "calibration", "", "calibration file that turns volts into power")
	flags.Float64Var(&o.AttenuationDB, "attenuation-db", 0, "the attenuator's marking while the volts were read")

	flags.StringVar(&format.Unit, "unit", "", "of x and y: mm, cm, m, um, nm or in (default by the column's name, or mm)")
	flags.Float64Var(&format.StepMM, "step-mm", 0, "pitch of a matrix without axes")
	flags.Float64Var(&format.StepYMM, "step-y-mm", 0, "pitch of its rows, if that is another")
	flags.StringVar(&format.Order, "order", "", "straight, or snake if every second row of such a matrix runs backwards")
	flags.BoolVar(&format.Centre, "centre", false, "the optical axis is in the middle of the raster")
	origin := flags.Float64Slice("origin-mm", nil, "the optical axis is at X,Y")
	flags.BoolVar(&format.MirrorX, "mirror-x", false, "mirror x about the axis, as a backward scan in stage coordinates needs")
	flags.BoolVar(&format.MirrorY, "mirror-y", false, "mirror y about the axis")
	flags.BoolVar(&format.SwapAxes, "swap-axes", false, "exchange x and y")
	flags.Float64SliceVar(&format.ZMM, "z-mm", nil, "each plane's distance beyond the design's output plane (default the file's z, or 0 for one plane)")
	originZ := flags.Float64("origin-z-mm", 0, "the design's output plane is at this z of the file")
	flags.BoolVar(&format.MirrorZ, "mirror-z", false, "the file's z grows towards the stack")
	require(cmd, "out")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(*origin) != 0 && len(*origin) != 2 {
			return errors.New("--origin-mm takes two numbers, such as 50,50.5")
		}
		o.File = args[0]
		copy(format.OriginMM[:], *origin)
		if flags.Changed("origin-z-mm") {
			format.OriginZMM = originZ
		}
		r, err := runs.Import(cmd.Context(), o)
		if err != nil {
			return inFlags(cmd, err)
		}
		return show(cmd, r, func(w io.Writer) {
			for _, plane := range r.Planes {
				printImported(w, plane)
			}
			if r.Planes == nil {
				printImported(w, *r)
			}
			fmt.Fprintf(w, "Read as: %s.\n", r.Note)
			if len(r.Planes) > 1 && r.Planes[0].ZMM != r.Planes[1].ZMM && format.ZMM == nil && format.OriginZMM == nil {
				fmt.Fprintln(w, "The file's z = 0 was taken as the design's output plane. If that is elsewhere, import again with --origin-z-mm.")
			}
		})
	}
	return cmd
}

func printImported(w io.Writer, r runs.Imported) {
	where := ""
	if r.ZMM != 0 {
		where = fmt.Sprintf(" at z = %g mm", r.ZMM)
	}
	if r.FrequencyGHz != 0 {
		where += fmt.Sprintf(" at %g GHz", r.FrequencyGHz)
	}
	fmt.Fprintf(w, "%s has %d x %d points%s, %d of them missing: x from %g to %g mm, y from %g to %g mm, and the peak at (%g, %g).\n",
		r.Dir, r.Columns, r.Rows, where, r.Missing, r.XMM[0], r.XMM[1], r.YMM[0], r.YMM[1], r.PeakMM[0], r.PeakMM[1])
}

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "export RUN", Short: "Write a scan or a whole experiment, with its simulation, as .npz, .csv or .mat", Args: cobra.ExactArgs(1)}
	var o runs.ExportOptions
	cmd.Flags().StringVarP(&o.Out, "out", "o", "", "the .npz, .csv or .mat file to make")
	cmd.Flags().IntVar(&o.Scan, "scan", 0, "one scan of an experiment, by its number (default all)")
	cmd.Flags().StringVar(&o.Model, "model", "", "the stack to simulate (default the scan's own copy)")
	layersFlag(cmd, &o.Layers, "solid (the default), thin or full-wave", design.Thin, design.Solid, design.FullWave)
	cmd.Flags().StringVar(&o.Calibration, "calibration", "", "a calibration file to use in place of the scan's own")
	require(cmd, "out")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.Run = args[0]
		r, err := runs.Export(cmd.Context(), o)
		if err != nil {
			return inFlags(cmd, err)
		}
		return show(cmd, r, func(w io.Writer) {
			if r.Scans > 1 {
				fmt.Fprintf(w, "Wrote %d scans with %d points to %s%s.\n", r.Scans, r.Points, r.Out, simulatedNote(r.Simulated))
			} else {
				fmt.Fprintf(w, "Wrote %d points to %s%s.\n", r.Points, r.Out, simulatedNote(r.Simulated))
			}
			printLines(w, "", r.Notes)
		})
	}
	return cmd
}
