package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/configs"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/logbook"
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
	flags.StringVar(&o.Bench, "bench", "", "a bench config's path, or a built-in one (sim is simulated): "+strings.Join(configs.Benches.Names(), ", "))
	flags.Float64Var(&o.Speed, "speed", 0, "pace the twin at this multiple of real time (default unpaced)")
	flags.StringVar(&o.WireLog, "wire-log", "", "write all traffic with the instruments to this new file")
	flags.StringVar(&o.Replay, "replay", "", "take the instruments' replies from a wire log")
	return func() thzlab.LabOptions {
		display := &scanDisplay{terminal: term.IsTerminal(int(os.Stderr.Fd()))}
		o.Dir, o.Notify, o.Progress = labFolder(cmd), display.note, display.progress
		return o
	}
}

func simulatedNote(simulated bool) string {
	if simulated {
		return " (simulated)"
	}
	return ""
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func scanCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "scan", Short: "Scan one image into a new run folder", Args: cobra.NoArgs}
	options, flags := benchFlags(cmd), cmd.Flags()
	var r thzlab.ScanRequest
	flags.StringVar(&r.Out, "out", "", "the new run folder")
	flags.StringVar(&r.Object, "object", "", "digit:0 to digit:9, a .npy, PNG or CSV file, none for the stack alone, or open-beam for nothing at all")
	flags.StringVar(&r.Direction, "direction", instruments.Forward, "forward or backward")
	flags.StringVar(&r.Mode, "mode", string(scan.Step), "step, which stops at each point, or fly, which sweeps each row")
	flags.StringVar(&r.Model, "model", "", "the mounted stack (default the bench config's)")
	flags.Float64Var(&r.StepMM, "step-mm", 1, "distance between points")
	flags.Float64Var(&r.WidthMM, "width-mm", 0, "width of the raster (default the model's field of view)")
	flags.Float64Var(&r.HeightMM, "height-mm", 0, "height of the raster (default its width)")
	flags.Float64Var(&r.Centre.XMM, "x-mm", 0, "centre of the raster, from the optical axis")
	flags.Float64Var(&r.Centre.YMM, "y-mm", 0, "centre of the raster, from the optical axis")
	flags.Float64Var(&r.ZMM, "z-mm", 0, "distance from the design's output plane; positive is further from the source")
	flags.Float64Var(&r.FrequencyGHz, "frequency-ghz", 0, "scan at this frequency, whatever the model is for (default the bench config's)")
	flags.BoolVar(&r.OneWay, "one-way", false, "measure every row in the same direction, not as a snake")
	flags.BoolVar(&r.Uncalibrated, "uncalibrated", false, "keep volts, whatever calibrations the lab has")
	labelFlags(cmd, &r.Label)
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
		} else if r.Proportional {
			values = "power up to a scale factor"
		}
		fmt.Fprintf(w, "%s is complete%s: %d points in %.1f s of bench time, %s, %s\n",
			r.Dir, simulatedNote(r.Simulated), r.Points, r.BenchSeconds, counted(r.Faults, "fault"), values)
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
		if logbook.IsExperiment(args[0]) {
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
