package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

func benchCommands() []*cobra.Command {
	return []*cobra.Command{
		calibrateCommand(), alignCommand(), scanCommand(), resumeCommand(), runsCommand(),
		doctorCommand(), homeCommand(), moveCommand(), readCommand(),
		group("sim", "Work with the simulated bench", serveCommand()),
	}
}

// benchFlags adds the flags of a command that opens a bench. The function that it returns gives their values.
func benchFlags(cmd *cobra.Command) func() thzlab.LabOptions {
	var o thzlab.LabOptions
	flags := cmd.Flags()
	flags.StringVar(&o.Bench, "bench", "", "bench config: a path, or sim, sim-rough, sim-sweep")
	flags.Float64Var(&o.Speed, "speed", 0, "pace the twin at this multiple of real time (default unpaced)")
	flags.StringVar(&o.WireLog, "wire-log", "", "write all traffic with the instruments to this new file")
	flags.StringVar(&o.Replay, "replay", "", "take the instruments' replies from a wire log")
	return func() thzlab.LabOptions {
		display := &scanDisplay{terminal: term.IsTerminal(int(os.Stderr.Fd()))}
		o.Dir, o.Notify, o.Progress = labFolder(cmd), display.note, display.progress
		return o
	}
}

// scanDisplay shows progress and events on stderr.
type scanDisplay struct {
	bar      *progressbar.ProgressBar
	left     time.Duration
	terminal bool
	noted    time.Time
}

func (d *scanDisplay) note(text string) {
	if d.bar != nil {
		_ = d.bar.Clear()
		d.bar = nil
	}
	d.noted = time.Now()
	fmt.Fprintln(os.Stderr, text)
}

func (d *scanDisplay) progress(p scan.Progress) {
	if e := p.Event; e != nil {
		switch e.Kind {
		case scan.EventFault, scan.EventDoubt, scan.EventWarning:
			d.note(fmt.Sprintf("%s: %s", e.Kind, e.Text))
		case scan.EventRecovered:
			d.note("trying again")
		case scan.EventComplete, scan.EventStop:
			d.note(fmt.Sprintf("%d of %d points", p.Points, p.Total))
		}
		return
	}
	left := instruments.Seconds(p.LeftS).Round(time.Second)
	if !d.terminal { // a log file gets whole lines, and few of them
		if time.Since(d.noted) > 10*time.Second {
			d.note(fmt.Sprintf("%d of %d points, %s left", p.Points, p.Total, left))
		}
		return
	}
	if d.bar == nil {
		d.bar, d.left = newProgressBar(p.Total, ""), -1
		progressbar.OptionSetPredictTime(false)(d.bar) // the scan's own estimate is better
	}
	if left != d.left {
		d.left = left
		d.bar.Describe(fmt.Sprintf("%s of bench time left", left))
	}
	_ = d.bar.Set(p.Points) // it fails only if stderr does
}

func simulatedNote(simulated bool) string {
	if simulated {
		return " (simulated)"
	}
	return ""
}

func calibrateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "calibrate", Short: "Calibrate the detector against the attenuator's steps", Args: cobra.NoArgs}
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
			fmt.Fprintln(w, "attenuator (dB)\tvolts\tnoise (V)\tresidual (dB)")
			for i, step := range r.Steps {
				fmt.Fprintf(w, "%g\t%.5f\t%.5f\t%+.2f\n", step.ActualDB, step.Volts, step.NoiseV, r.ResidualDB(i))
			}
			fmt.Fprintf(w, "blocked\t%.5f\t%.5f\t\n\n", r.Blocked.Volts, r.Blocked.NoiseV)
			fmt.Fprintf(w, "%.2f mV/dB; floor at %.1f dB and compression at %+.1f dB from the open beam%s\nkept as %s, plotted in %s\n",
				1000*r.Curve.VoltsPerDB, r.Curve.FloorDB, r.Curve.CompressionDB, simulatedNote(r.Simulated), r.File, r.Figure)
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

func scanCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "scan", Short: "Scan one image into a new run folder", Args: cobra.NoArgs}
	options, flags := benchFlags(cmd), cmd.Flags()
	var r thzlab.ScanRequest
	flags.StringVar(&r.Out, "out", "", "the new run folder")
	flags.StringVar(&r.Object, "object", "", "digit:0 to digit:9, a .npy, PNG or CSV file, or open-beam")
	flags.StringVar(&r.Direction, "direction", instruments.Forward, "forward or backward")
	flags.StringVar(&r.Mode, "mode", string(scan.Step), "step, which stops at each point, or fly, which sweeps each row")
	flags.StringVar(&r.Model, "model", "", "the mounted stack (default the bench config's)")
	flags.Float64Var(&r.StepMM, "step-mm", 1, "distance between points")
	flags.Float64Var(&r.WidthMM, "width-mm", 0, "width of the raster (default the model's field of view)")
	flags.Float64Var(&r.HeightMM, "height-mm", 0, "height of the raster (default its width)")
	flags.Float64Var(&r.Centre.XMM, "x-mm", 0, "centre of the raster, from the optical axis")
	flags.Float64Var(&r.Centre.YMM, "y-mm", 0, "centre of the raster, from the optical axis")
	flags.BoolVar(&r.OneWay, "one-way", false, "measure every row in the same direction, not as a snake")
	flags.BoolVar(&r.Uncalibrated, "uncalibrated", false, "keep volts, whatever calibrations the lab has")
	watchFlags(cmd)
	require(cmd, "bench", "object", "out")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if r.StepMM == 0 {
			return errors.New("--step-mm is 0; give a positive step")
		}
		result, err := watched(cmd, r.Out, options(), func(ctx context.Context, o thzlab.LabOptions) (*thzlab.ScanResult, error) {
			return thzlab.WithLab(ctx, o, func(l *thzlab.Lab) (*thzlab.ScanResult, error) { return l.Scan(ctx, r) })
		})
		if err != nil {
			return err
		}
		return showScan(cmd, result)
	}
	return cmd
}

func showScan(cmd *cobra.Command, r *thzlab.ScanResult) error {
	return show(cmd, r, func(w io.Writer) {
		values := "volts only"
		if r.Calibration != "" {
			values = "calibration " + r.Calibration
		}
		fmt.Fprintf(w, "%s is complete%s: %d points in %.1f s of bench time, %d faults, %s\n", r.Dir, simulatedNote(r.Simulated), r.Points, r.BenchSeconds, r.Faults, values)
	})
}

func resumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume RUN", Short: "Continue a scan or a script where it ended", Args: cobra.ExactArgs(1)}
	options := benchFlags(cmd)
	cmd.Flag("bench").Usage = "bench config, if the ports have changed (default the run's own copy)"
	watchFlags(cmd)
	scriptResumeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o := options()
		if !cmd.Flag("lab").Changed {
			o.Dir = "" // the run's own
		}
		if thzlab.IsExperiment(args[0]) {
			return resumeExperiment(cmd, args[0], o)
		}
		if cmd.Flag("redo").Changed || cmd.Flag("script").Changed {
			return fmt.Errorf("%s is not an experiment, so --redo and --script do not apply; leave them out", args[0])
		}
		result, err := watched(cmd, args[0], o, func(ctx context.Context, o thzlab.LabOptions) (*thzlab.ScanResult, error) {
			return thzlab.ResumeScan(ctx, args[0], o)
		})
		if err != nil {
			return err
		}
		return showScan(cmd, result)
	}
	return cmd
}
