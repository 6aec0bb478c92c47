package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/design"
)

func validationCommands() []*cobra.Command {
	return []*cobra.Command{
		demoCommand(),
		verdictCommand("compare", "Score scans against simulation, and pass or fail the stack", runs.Compare),
		diagnoseCommand(),
		verdictCommand("report", "Compare and diagnose, and write one HTML page with its figures", runs.Report),
		importScanCommand(), exportCommand(),
	}
}

// commandOnRuns is a command on RUN... with the flags that say how to read them.
func commandOnRuns(name, short string, o *runs.Options) *cobra.Command {
	cmd := &cobra.Command{Use: name + " RUN...", Short: short, Args: cobra.MinimumNArgs(1)}
	cmd.PreRun = func(_ *cobra.Command, args []string) { o.Runs = expandPatterns(args) }
	flags := cmd.Flags()
	flags.StringVar(&o.Model, "model", "", "the stack that was scanned (default the runs' own copy)")
	flags.StringVar(&o.Calibration, "calibration", "", "a calibration file to use in place of the runs' own")
	flags.Float64Var(&o.Tolerance.LateralMM, "lateral-mm", 0, "tolerance of each layer's x and y (default the model's vaccination)")
	flags.Float64Var(&o.Tolerance.AxialMM, "axial-mm", 0, "tolerance of each gap (default the model's vaccination)")
	layersFlag(cmd, &o.Layers, "solid (the default), or thin for scans that were simulated so", design.Thin, design.Solid)
	deviceFlag(cmd, &o.Device)
	if name != "compare" {
		flags.StringVar(&o.AsBuilt, "as-built", "", "also write the stack as it stands to this model file, and weigh moving parts against reprinting a layer")
	}
	flags.BoolVar(&o.SeparateScales, "separate-scales", false, "each scan was normalized by itself, so judge no power ratio")
	return cmd
}

// expandPatterns does for runs\* what a Windows shell does not.
func expandPatterns(args []string) (paths []string) {
	for _, arg := range args {
		matches, _ := filepath.Glob(arg)
		if _, err := os.Stat(arg); err == nil || len(matches) == 0 {
			matches = []string{arg}
		}
		paths = append(paths, matches...)
	}
	return paths
}

func verdictCommand(name, short string, judge func(context.Context, runs.Options) (*runs.Comparison, error)) *cobra.Command {
	var o runs.Options
	cmd := commandOnRuns(name, short, &o)
	cmd.Flags().StringVar(&o.Out, "out", "", "the folder to write to (default the first run)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := judge(cmd.Context(), o)
		if err != nil {
			return err
		}
		return showComparison(cmd, c)
	}
	return cmd
}

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "demo", Short: "Calibrate, scan, compare and report on the simulated bench", Args: cobra.NoArgs}
	options := benchFlags(cmd)
	out := cmd.Flags().String("out", "", "the new folder for all that it makes")
	cmd.Flag("bench").Usage = "the config of another twin (default sim)"
	require(cmd, "out")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := thzlab.Demo(cmd.Context(), *out, options())
		if err != nil {
			return err
		}
		return showComparison(cmd, c)
	}
	return cmd
}

func printRows(w io.Writer, rows [][]string) {
	for _, row := range rows {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	if len(rows) > 0 {
		fmt.Fprintln(w)
	}
}

func printLines(w io.Writer, prefix string, lines []string) {
	for _, line := range lines {
		fmt.Fprintln(w, prefix+line)
	}
}

// printDevice says nothing of the processor, which is the usual one.
func printDevice(w io.Writer, device string) {
	if device != (design.Hardware{}).String() {
		fmt.Fprintf(w, "Simulated on %s.\n", device)
	}
}

// showComparison ends with errVerdictFailed if the stack did not pass.
func showComparison(cmd *cobra.Command, c *runs.Comparison) error {
	err := show(cmd, c, func(w io.Writer) {
		printRows(w, c.Table())
		printLines(w, "", c.Notes)
		printDevice(w, c.Device)
		for _, ratio := range c.Ratios {
			fmt.Fprintln(w, ratio)
		}
		for _, efficiency := range c.Efficiencies {
			fmt.Fprintln(w, efficiency)
		}
		fmt.Fprintf(w, "Fitted before scoring: %s.\n", c.Fitted)
		fmt.Fprintln(w, c.Basis())
		if c.Decisions == nil {
			fmt.Fprintf(w, "The images lie at a distance of %.2f from those of such stacks, 99%% of which lie within 1.\n", c.Distance)
		}
		if c.Diagnosis != nil {
			fmt.Fprintln(w, c.Diagnosis.Summary)
			printLines(w, "- ", c.Diagnosis.Advice)
			printLines(w, "", c.Diagnosis.WaysOut.Lines())
		}
		if c.Figure != "" {
			fmt.Fprintln(w, "Figure:", c.Figure)
		}
		if c.Report != "" {
			fmt.Fprintln(w, "Report:", c.Report)
		}
		fmt.Fprintf(w, "\n%s for %s%s: %s.\n", c.Headline(), c.Model, simulatedNote(c.Simulated), c.Reason)
		if !c.Passed() && c.Report == "" {
			fmt.Fprintln(w, "`thzlab report` looks for the cause, and says what to do.")
		}
	})
	if err == nil && !c.Passed() {
		return errVerdictFailed
	}
	return err
}

func diagnoseCommand() *cobra.Command {
	var o runs.Options
	cmd := commandOnRuns("diagnose", "Find from scans what is wrong with a stack, and what to move", &o)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		d, err := runs.Diagnose(cmd.Context(), o)
		if err != nil {
			return err
		}
		return show(cmd, d, func(w io.Writer) {
			printRows(w, d.FitTable())
			printRows(w, d.Table())
			printLines(w, "", d.Notes)
			printDevice(w, d.Device)
			if d.Explained {
				fmt.Fprintf(w, "The scans cannot separate %s.\n", strings.Join(d.Inseparable, "; nor "))
			}
			fmt.Fprintf(w, "%s%s: %s\n", d.Model, simulatedNote(d.Simulated), d.Summary)
			printLines(w, "- ", d.Advice)
			printLines(w, "", d.WaysOut.Lines())
		})
	}
	return cmd
}
