package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/configs"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan/influx"
)

func experimentCommands() []*cobra.Command {
	return []*cobra.Command{
		initCommand(), runCommand(), pageCommand(),
		group("influx", "Ship runs to the InfluxDB that INFLUX_HOST, INFLUX_TOKEN, INFLUX_ORG and INFLUX_BUCKET name", syncCommand(), dashboardCommand()),
	}
}

const listenUsage = "the page's address, such as 0.0.0.0:8080 for a phone (default a free port on loopback)"

// watchFlags adds the flags that watched reads.
func watchFlags(cmd *cobra.Command) {
	cmd.Flags().Bool("page", false, "serve the live page, and take prompts there too")
	cmd.Flags().String("listen", "", listenUsage+"; implies --page")
}

// watched runs a job that acquires into a run, with InfluxDB and the page following it.
func watched[T any](cmd *cobra.Command, run string, o thzlab.LabOptions, job func(context.Context, thzlab.LabOptions) (T, error)) (T, error) {
	page, _ := cmd.Flags().GetBool("page")
	listen := cmd.Flag("listen").Value.String()
	return thzlab.Watched(cmd.Context(), thzlab.WatchOptions{
		Run: run, Influx: influx.FromEnv(), Page: page || listen != "", Listen: listen,
		Tell: func(text string) { fmt.Fprintln(os.Stderr, text) },
	}, o, job)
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
	require(cmd, "bench")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request, o := thzlab.ScriptRequest{Script: args[0], Out: *out, Settings: map[string]string{}}, options()
		for _, setting := range *settings {
			name, value, found := strings.Cut(setting, "=")
			if !found {
				return fmt.Errorf("--set %s has no value; write it as NAME=VALUE", setting)
			}
			request.Settings[strings.TrimSpace(name)] = value
		}
		if o.Rehearse = *dryRun; o.Rehearse {
			o.Progress = nil
		} else if *out == "" {
			return errors.New("an experiment needs a folder; give --out, or rehearse with --dry-run")
		}
		result, err := watched(cmd, *out, o, func(ctx context.Context, o thzlab.LabOptions) (*thzlab.ScriptResult, error) {
			return thzlab.RunScript(ctx, request, o)
		})
		if err != nil {
			return err
		}
		return showScript(cmd, result)
	}
	return cmd
}

// scriptResumeFlags adds the flags that resumeExperiment reads, apart from those of watchFlags.
func scriptResumeFlags(cmd *cobra.Command) {
	cmd.Flags().String("script", "", "for an experiment: its script, if that is now another file")
	cmd.Flags().IntSlice("redo", nil, "for an experiment: take these scans again first, keeping the earlier attempts")
}

func resumeExperiment(cmd *cobra.Command, dir string, o thzlab.LabOptions) error {
	request := thzlab.ResumeRequest{Dir: dir, Script: cmd.Flag("script").Value.String()}
	request.Redo, _ = cmd.Flags().GetIntSlice("redo")
	result, err := watched(cmd, dir, o, func(ctx context.Context, o thzlab.LabOptions) (*thzlab.ScriptResult, error) {
		return thzlab.ResumeScript(ctx, request, o)
	})
	if err != nil {
		return err
	}
	return showScript(cmd, result)
}

func showScript(cmd *cobra.Command, r *thzlab.ScriptResult) error {
	took := instruments.Seconds(r.BenchSeconds).Round(time.Second)
	err := show(cmd, r, func(w io.Writer) {
		if !r.DryRun {
			fmt.Fprintf(w, "%s is complete%s: %d scans in %s of bench time\n", r.Dir, simulatedNote(r.Simulated), r.Scans, took)
			if r.Verdict != "" {
				fmt.Fprintln(w, "verdict:", r.Verdict)
			}
			if r.Report != "" {
				fmt.Fprintln(w, "report:", r.Report)
			}
			return
		}
		if len(r.Prompts) > 0 {
			fmt.Fprintln(w, "after\tline\tyou are asked")
		}
		for _, p := range r.Prompts {
			s := int(p.AtSeconds + 0.5)
			fmt.Fprintf(w, "%d:%02d:%02d\t%d\t%s\n", s/3600, s/60%60, s%60, p.Line, p.Text)
		}
		fmt.Fprintf(w, "The rehearsal ran to its end within the bench's limits: %d scans and %d prompts in %s of bench time, the operator's included.\n",
			r.Scans, len(r.Prompts), took)
	})
	if err == nil && r.Verdict == "fail" && !r.DryRun {
		return errVerdictFailed
	}
	return err
}

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init [DIR]", Short: "Write a starter lab folder (default the lab folder)", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := append(args, labFolder(cmd))[0]
			files, err := thzlab.InitLab(dir)
			if err != nil {
				return err
			}
			return show(cmd, map[string]any{"lab": dir, "files": files}, func(w io.Writer) {
				fmt.Fprintf(w, "%s\n\nIn that folder, set the lines marked SET in bench.toml, and rehearse:\n", strings.Join(files, "\n"))
				fmt.Fprintln(w, "  thzlab run experiments/validate-imager.star --bench bench.toml --dry-run")
			})
		},
	}
}

func pageCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "page [DIR]", Short: "Show the runs in a folder (default the lab folder) on a page, until stopped", Args: cobra.MaximumNArgs(1)}
	listen := cmd.Flags().String("listen", "", listenUsage)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return thzlab.ServePage(cmd.Context(), append(args, labFolder(cmd))[0], *listen, func(urls []string) error {
			return show(cmd, map[string]any{"urls": urls}, func(w io.Writer) { fmt.Fprintln(w, strings.Join(urls, "\n")) })
		})
	}
	return cmd
}

func syncCommand() *cobra.Command {
	return &cobra.Command{
		Use: "sync RUN", Short: "Ship what the server lacks of a run", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := thzlab.SyncInflux(cmd.Context(), args[0], influx.FromEnv())
			if err != nil {
				return err
			}
			return show(cmd, r, func(w io.Writer) {
				fmt.Fprintf(w, "%s has all %d readings of %s; %d were sent now\n", r.Host, r.Readings, args[0], r.Shipped)
			})
		},
	}
}

func dashboardCommand() *cobra.Command {
	return &cobra.Command{
		Use: "dashboard", Short: "Print a dashboard to import into Grafana", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), influx.Dashboard)
			return err
		},
	}
}
