package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/evaluate"
	"github.com/thzlab/thzlab/design/gpam"
	"github.com/thzlab/thzlab/design/imager"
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
	cmd.Flags().String("bench", "", "show what this bench's probe and illumination would read")
	cmd.Flags().Float64Var(&o.WavelengthMM, "wavelength-mm", 0, "score at another wavelength than the design's")
	cmd.Flags().BoolVar(&o.Misaligned, "misaligned", false, "also score under the vaccination's errors")
	cmd.Flags().StringVar(&o.Report, "report", "", "folder for the full analysis and its figures")
	cmd.Flags().StringVar(&o.Beside, "beside", "", "a second model to evaluate alike, such as an unvaccinated one")
	return cmd
}

func printEvaluation(w io.Writer, e *evaluate.Result) {
	fmt.Fprintf(w, "%s with %s layers, on %d images of %s (%.4g a second)\n\n", e.Model, e.Layers, e.Images, e.Data, e.SamplesPerSecond)
	if e.ClassifierResult != nil {
		printClassifier(w, e.ClassifierResult)
		return
	}
	fmt.Fprintln(w, "case\tdirection\tPCC\tnormalized MSE\tefficiency, %\tsuppression")
	for i, p := range []*imager.Performance{&e.ImagerResult.Performance, e.Reverse, e.Misaligned, e.OnBench} {
		if p == nil {
			continue
		}
		name, suppression := []string{"aligned", "aligned", "misaligned", "on the bench"}[i], fmt.Sprintf("%.1fx", p.Suppression)
		for _, direction := range []design.Direction{design.Forward, design.Backward} {
			s := p.In(direction)
			fmt.Fprintf(w, "%s, %g mm\t%s\t%.4f ± %.4f\t%.2e ± %.1e\t%.2f ± %.2f\t%s\n", name, p.WavelengthMM, direction,
				s.PCC, s.PCCStd, s.NMSE, s.NMSEStd, 100*s.Efficiency, 100*s.EfficiencyStd, suppression)
			suppression = ""
		}
	}
	for _, a := range e.Analyses {
		printAnalysis(w, a)
	}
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
		fmt.Fprint(w, "Those are the figures as printed, by slices. Check a design with --layers full-wave before you print it.\n")
	}
}

func printAnalysis(w io.Writer, a *imager.Analysis) {
	fmt.Fprintf(w, "\nAt %g mm, on up to %d images:\n\npower, %%\tin view\toutside\tunbound\tabsorbed\n", a.WavelengthMM, imager.AnalysisImages)
	for _, b := range a.Budgets {
		fmt.Fprintf(w, "%s\t%.2f\t%.2f\t%.2f\t%.2f\n", b.Direction, 100*b.InView, 100*b.Outside, 100*b.Unbound, 100*b.Absorbed)
	}
	heading := func(name string) { fmt.Fprintf(w, "\n%s\t%s PCC\tefficiency, %%\tsuppression\n", name, a.Passes) }
	row := func(name string, p imager.Performance) {
		fmt.Fprintf(w, "%s\t%.3f\t%.2f\t%.1fx\n", name, p.In(a.Passes).PCC, 100*p.In(a.Passes).Efficiency, p.Suppression)
	}
	heading("wavelength")
	for _, p := range a.Spectrum {
		row(fmt.Sprintf("%.2f", p.WavelengthMM/a.WavelengthMM), p)
	}
	heading("errors, mm")
	for _, t := range a.Misalignment {
		row(fmt.Sprintf("±%.2f sideways, ±%.2f in gaps", t.LateralMM, t.AxialMM), t.Performance)
	}
	heading("probe")
	for _, p := range a.Probes {
		row(fmt.Sprintf("%s, %.3g mm", p.Probe.Kind, p.Probe.SizeMM), p.Performance)
	}
	fmt.Fprintln(w, "\ngrating line, mm\twavelengths\tcontrast")
	for _, g := range a.Gratings {
		fmt.Fprintf(w, "%.3g\t%.2f\t%.2f\n", g.LineMM, g.LineMM/a.WavelengthMM, g.Contrast)
	}
}

func printClassifier(w io.Writer, e *evaluate.ClassifierResult) {
	percent := func(name string, share *float64) {
		if share != nil {
			fmt.Fprintf(w, "%s\t%.2f%%\n", name, 100**share)
		}
	}
	percent("single objects right (T1)", &e.Accuracy)
	percent("pairs right (T2)", e.AccuracyPairs)
	percent("groups of the design's size right", e.AccuracyGroups)
	percent("power on the detectors", &e.Efficiency)
	if m := e.UnderErrors; m != nil {
		percent("single objects right, misaligned", &m.Accuracy)
		percent("pairs right, misaligned", m.AccuracyPairs)
		percent("groups right, misaligned", m.AccuracyGroups)
	}
	for _, c := range e.DifferentClasses {
		percent(fmt.Sprintf("%d objects of different classes", c.Objects), &c.Accuracy)
	}
	for _, c := range e.SameClass {
		percent(fmt.Sprintf("%d objects of one class", c.Objects), &c.Accuracy)
	}
	if d := e.Decoding; d != nil {
		fmt.Fprintf(w, "\npictures of %d pairs\tSSIM\tPSNR, dB\n", d.Pairs)
		fmt.Fprintf(w, "decoder\t%.3f\t%.2f\nmean of the decided class\t%.3f\t%.2f\n", d.Decoder.SSIM, d.Decoder.PSNRDB, d.ClassMeans.SSIM, d.ClassMeans.PSNRDB)
	}
	if e.GPAM != nil {
		printGPAM(w, e.GPAM)
	}
	fmt.Fprintln(w)
}

func printGPAM(w io.Writer, s *gpam.Study) {
	const shown = 4 // the ratio whose masking is in the table; the figure has all
	background := map[bool]string{false: "dark", true: "lit"}[s.Lit]
	fmt.Fprintf(w, "\nGPAM on a %s background, for the %d of %d pictures that were classified rightly:\n\n", background, s.Right, s.Pictures)
	fmt.Fprintf(w, "map\tpointing\tforeground\tgain\tbest IoU\tk*\tbox IoU\tcentre, mm\tconfidence, accuracy at %g%% masked\tk**\n", 100*s.Ratios[shown])
	for _, m := range s.Methods {
		fmt.Fprintf(w, "%s\t%.3f\t%.3f\t%.2f\t%.3f\t%.1f%%\t%.3f\t%.2f\t%.3f, %.3f\t%.1f%%\n", m.Method, m.Pointing, m.Foreground, m.Gain,
			m.BestIoU, 100*m.BestRatio, m.BoxIoU, m.CentreDistanceMM, m.Confidence[shown], m.Accuracy[shown], 100*m.FlipRatio)
	}
}
