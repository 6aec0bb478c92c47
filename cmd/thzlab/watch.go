package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/experiment/watch"
	"github.com/thzlab/thzlab/instruments/terminal"
	"github.com/thzlab/thzlab/scan/influx"
)

const listenUsage = "the page's `address`, such as 0.0.0.0:8080 to reach it from a phone (default a free port, for this computer only)"

// watchFlags adds the flags that watched reads.
func watchFlags(cmd *cobra.Command) {
	cmd.Flags().Bool("page", false, "serve the live page, and take prompts there too")
	cmd.Flags().String("listen", "", listenUsage+"; implies --page")
}

// watched runs a job that acquires into a run, with InfluxDB and the page following it.
func watched[T any](cmd *cobra.Command, run string, o thzlab.LabOptions, job func(context.Context, thzlab.LabOptions) (T, error)) (T, error) {
	page, _ := cmd.Flags().GetBool("page")
	listen := cmd.Flag("listen").Value.String()
	options := watch.Options{Run: run, Influx: influx.FromEnv(), Page: page || listen != "", Listen: listen}
	options.Tell = func(text string) { fmt.Fprintln(screen(), text) }
	if asJSON, _ := cmd.Flags().GetBool("json"); !asJSON && term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd())) {
		options.Keep = func(closePage func()) { closeKeptPage = closePage }
	}
	return watch.Run(cmd.Context(), options, o, job)
}

// closeKeptPage is set if a live page has outlasted its run, for someone at a terminal.
var closeKeptPage func()

// dismissKeptPage comes after all other output.
func dismissKeptPage(ctx context.Context) {
	if closeKeptPage != nil {
		fmt.Fprintln(os.Stderr, "The page stays open, for the verdict and the report. Press Enter to close it.")
		terminal.AwaitEnter(ctx)
		closeKeptPage()
	}
}

func pageCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "page [DIR]", Short: "Show the runs in a folder (default the lab folder) on a page, until Ctrl-C", Args: cobra.MaximumNArgs(1)}
	listen := cmd.Flags().String("listen", "", listenUsage)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return watch.ServePage(cmd.Context(), append(args, labFolder(cmd))[0], *listen, func(urls []string) error {
			defer fmt.Fprintln(screen(), "Open that in a browser. Ctrl-C here closes the page.")
			return show(cmd, map[string]any{"urls": urls}, func(w io.Writer) { fmt.Fprintln(w, strings.Join(urls, "\n")) })
		})
	}
	return cmd
}

func influxCommand() *cobra.Command {
	return group("influx", "Send runs to an InfluxDB server, for Grafana", syncCommand(), dashboardCommand())
}

func syncCommand() *cobra.Command {
	return &cobra.Command{
		Use: "sync RUN", Short: "Send the server what it lacks of a run", Args: cobra.ExactArgs(1),
		Long: "Send the server what it lacks of a run. The environment variables INFLUX_HOST, INFLUX_TOKEN, INFLUX_ORG and INFLUX_BUCKET name it.",
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := watch.SyncInflux(cmd.Context(), args[0], influx.FromEnv())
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
