// Command thzlab takes a diffractive network from design to a verdict on the printed part.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/thzlab/thzlab/internal/version"
)

// errVerdictFailed ends a command that has already printed a failed verdict.
var errVerdictFailed = errors.New("the verdict is fail")

func main() { os.Exit(run()) }

// run returns the exit status: 0 for success, 1 for a failed verdict, 2 for anything else.
func run() int {
	ctx, stop := untilSignalled()
	defer stop()
	defer dismissKeptPage(ctx)
	err := rootCommand().ExecuteContext(ctx)
	screen().settle()
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errVerdictFailed):
		return 1
	default:
		fmt.Fprintln(os.Stderr, "thzlab:", withHint(err))
		return 2
	}
}

// untilSignalled ends a context on Ctrl-C, on a request to terminate, or when the terminal closes, which Windows
// reports as SIGTERM. Once the stages have had the time to halt, a further signal kills a command that is stuck.
func untilSignalled() (context.Context, context.CancelFunc) {
	const timeToHalt = 5 * time.Second
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() { time.AfterFunc(timeToHalt, stop) })
	return ctx, stop
}

func rootCommand() *cobra.Command {
	root := group("thzlab", "Design, scan and validate terahertz diffractive networks")
	root.Version = version.Number()
	root.SilenceUsage, root.SilenceErrors = true, true
	root.PersistentFlags().String("lab", ".", "the lab `folder`, which keeps calibrations and the twin's state")
	root.PersistentFlags().Bool("json", false, "print the result as one JSON object")
	root.Example = "  thzlab demo --out demo    # the whole job on a simulated bench\n  thzlab init mylab         # a bench config and scripts to start from"
	for _, section := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Designing and printing:", designCommands()},
		{"At the bench:", benchCommands()},
		{"Judging and exchanging scans:", validationCommands()},
		{"Scripts, and following a run:", experimentCommands()},
	} {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title})
		for _, cmd := range section.commands {
			cmd.GroupID = section.title
			root.AddCommand(cmd)
		}
	}
	usePlainWords(root)
	return root
}

// group is a command that only holds others. Unlike cobra's default, it fails on an unknown one.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   use,
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

// require marks flags that have no default.
func require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}

func labFolder(cmd *cobra.Command) string { return cmd.Flag("lab").Value.String() }
