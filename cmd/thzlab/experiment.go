package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/compare"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/configs"
	"github.com/thzlab/thzlab/experiment"
	"github.com/thzlab/thzlab/instruments"
)

func experimentCommands() []*cobra.Command {
	return []*cobra.Command{initCommand(), runCommand(), pageCommand(), influxCommand()}
}

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "run SCRIPT", Short: "Run a Starlark experiment: a file, or " + strings.Join(configs.Experiments.Names(), ", "), Args: cobra.ExactArgs(1),
	}
	options, flags := benchFlags(cmd), cmd.Flags()
	watchFlags(cmd)
	out := flags.String("out", "", "the new experiment folder")
	dryRun := flags.Bool("dry-run", false, "rehearse on a twin with the bench's settings, print the times, and keep nothing")
	settings := flags.StringArray("set", nil, "give one of the script's params a value, as NAME=VALUE; may be repeated")
	var label runs.Label
	labelFlags(cmd, &label)
	require(cmd, "bench")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		values, err := parseSettings(*settings)
		if err != nil {
			return err
		}
		request, o := experiment.Request{Script: args[0], Out: *out, Settings: values, Label: label}, options()
		if *dryRun {
			o.Rehearse, o.Progress = true, nil
		} else if *out == "" {
			return errors.New("an experiment needs a folder; give --out, or rehearse with --dry-run")
		}
		result, err := watched(cmd, *out, o, func(ctx context.Context, o thzlab.LabOptions) (*experiment.Result, error) {
			return experiment.Run(ctx, request, o)
		})
		if err != nil {
			return err
		}
		return showScript(cmd, result)
	}
	return cmd
}

func parseSettings(settings []string) (map[string]string, error) {
	values := map[string]string{}
	for _, setting := range settings {
		name, value, found := strings.Cut(setting, "=")
		if !found {
			return nil, fmt.Errorf("--set %s has no value; write it as NAME=VALUE", setting)
		}
		values[strings.TrimSpace(name)] = value
	}
	return values, nil
}

// scriptResumeFlags adds the flags that resumeExperiment reads, apart from those of watchFlags.
func scriptResumeFlags(cmd *cobra.Command) {
	cmd.Flags().String("script", "", "for an experiment: its script, if that is now another file")
	cmd.Flags().IntSlice("redo", nil, "for an experiment: take these scans again first, keeping the earlier attempts")
}

func resumeExperiment(cmd *cobra.Command, dir string, o thzlab.LabOptions) error {
	request := experiment.ResumeRequest{Dir: dir, Script: cmd.Flag("script").Value.String()}
	request.Redo, _ = cmd.Flags().GetIntSlice("redo")
	result, err := watched(cmd, dir, o, func(ctx context.Context, o thzlab.LabOptions) (*experiment.Result, error) {
		return experiment.Resume(ctx, request, o)
	})
	if err != nil {
		return err
	}
	return showScript(cmd, result)
}

// showScript ends with errVerdictFailed if the script's last comparison failed.
func showScript(cmd *cobra.Command, r *experiment.Result) error {
	took := instruments.Seconds(r.BenchSeconds).Round(time.Second)
	if r.DryRun {
		return show(cmd, r, func(w io.Writer) {
			printPrompts(w, r.Prompts)
			fmt.Fprintf(w, "The rehearsal ran to its end within the bench's limits: %d scans and %d prompts in %s of bench time, the operator's included.\n",
				r.Scans, len(r.Prompts), took)
		})
	}
	err := show(cmd, r, func(w io.Writer) {
		fmt.Fprintf(w, "%s is complete%s: %d scans in %s of bench time\n", r.Dir, simulatedNote(r.Simulated), r.Scans, took)
		if r.Verdict != "" {
			fmt.Fprintln(w, "verdict:", r.Verdict)
		}
		if r.Report != "" {
			fmt.Fprintln(w, "report:", r.Report)
		}
	})
	if err == nil && r.Verdict == compare.Fail {
		return errVerdictFailed
	}
	return err
}

func printPrompts(w io.Writer, prompts []experiment.TimedPrompt) {
	if len(prompts) > 0 {
		fmt.Fprintln(w, "after\tline\tyou are asked")
	}
	for _, p := range prompts {
		s := int(p.AtSeconds + 0.5)
		fmt.Fprintf(w, "%d:%02d:%02d\t%d\t%s\n", s/3600, s/60%60, s%60, p.Line, p.Text)
	}
}

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init [DIR]", Short: "Write a starter lab folder (default the lab folder)", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := append(args, labFolder(cmd))[0]
			files, err := experiment.InitLab(dir)
			if err != nil {
				return err
			}
			return show(cmd, map[string]any{"lab": dir, "files": files}, func(w io.Writer) {
				fmt.Fprintf(w, "%s\n\nSet the lines marked SET in bench.toml. Then rehearse, in the folder that holds it:\n", strings.Join(files, "\n"))
				fmt.Fprintln(w, "  thzlab run experiments/validate-imager.star --bench bench.toml --dry-run")
			})
		},
	}
}
