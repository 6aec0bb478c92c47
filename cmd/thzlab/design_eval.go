package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/evaluate"
)

func evalCommand() *cobra.Command {
	var o evaluate.Job
	cmd := &cobra.Command{
		Use:   "eval MODEL",
		Short: "Score a model on a data set; with --report, run the papers' analyses",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Model = args[0]
			var err error
			if o.Bench, err = benchOptics(cmd); err != nil {
				return err
			}
			result, err := o.Run(withFullWaveBar(cmd.Context()))
			if err != nil {
				return err
			}
			return show(cmd, result, func(w io.Writer) {
				for e := result; e != nil; e = e.Beside {
					printEvaluation(w, e)
					printAsPrinted(w, e)
				}
				mentionSample(w, result.Data)
				if o.Report != "" {
					fmt.Fprintln(w, "Figures and JSON are in", o.Report)
				}
			})
		},
	}
	cmd.Flags().StringVar(&o.Data, "data", "", dataHelp)
	cmd.Flags().StringVar(&o.Split, "split", "test", "test, validation (for tuning) or train")
	cmd.Flags().IntVar(&o.Images, "images", 0, fmt.Sprintf("use only the first so many images (default: all, or %d for full-wave layers)", evaluate.FullWaveImages))
	layersFlag(cmd, &o.Layers, anyLayersHelp, design.Thin, design.Solid, design.FullWave)
	deviceFlag(cmd, &o.Device)
	cmd.Flags().String("bench", "", "show what this bench's probe and illumination would read")
	cmd.Flags().Float64Var(&o.WavelengthMM, "wavelength-mm", 0, "score at another wavelength than the design's")
	cmd.Flags().BoolVar(&o.Misaligned, "misaligned", false, "also score under the vaccination's errors")
	cmd.Flags().StringVar(&o.Report, "report", "", "folder for the full analysis and its figures")
	cmd.Flags().StringVar(&o.Beside, "beside", "", "a second model to evaluate alike, such as an unvaccinated one")
	return cmd
}

func printEvaluation(w io.Writer, e *evaluate.Result) {
	fmt.Fprintf(w, "%s with %s layers, on %s (%.4g samples a second on %s)\n\n",
		e.Model, e.Layers, describeData(e.Images, e.Data), e.SamplesPerSecond, e.Device)
	e.Scores.Print(w)
	fmt.Fprintln(w)
}

func printAsPrinted(w io.Writer, e *evaluate.Result) {
	switch {
	case e.AsPrinted == nil:
		fmt.Fprintf(w, "Printed layers are not thin, and these cannot be simulated as solid ones: %s.\n", e.NotAsPrinted)
	case e.Layers == design.Thin:
		fmt.Fprint(w, "Printed layers are not thin. As printed, expect this:\n")
		printEvaluation(w, e.AsPrinted)
	case e.Layers == design.Solid:
		fmt.Fprint(w, "Those are the figures as printed, with solid layers. Check a design with --layers full-wave before you print it.\n")
	}
}
