package main

import (
	"encoding/json"
	"io"
	"os"
	"text/tabwriter"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// show prints a command's result: as JSON under --json, otherwise through text, whose tabs become columns.
func show(cmd *cobra.Command, result any, text func(w io.Writer)) error {
	screen().settle()
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(result)
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	text(table)
	return table.Flush()
}

// newProgressBar draws on stderr, and only seldom when that is a log file.
func newProgressBar(total int, label string) *progressbar.ProgressBar {
	interval := 10 * time.Second
	if term.IsTerminal(int(os.Stderr.Fd())) {
		interval = 100 * time.Millisecond
	}
	return progressbar.NewOptions(total,
		progressbar.OptionSetWriter(screen()),
		progressbar.OptionSetDescription(label),
		progressbar.OptionShowCount(),
		progressbar.OptionSetWidth(20),
		progressbar.OptionThrottle(interval),
		progressbar.OptionClearOnFinish())
}
