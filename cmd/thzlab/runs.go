package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/internal/safefile"
)

// labelFlags adds the flags by which a run is found later.
func labelFlags(cmd *cobra.Command, label *runs.Label) {
	cmd.Flags().StringVar(&label.Sample, "sample", "", "a name for the printed part, by which its runs can be found")
	cmd.Flags().StringVar(&label.Note, "note", "", "any text to keep with the run")
}

func runsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "runs [DIR]", Short: "List the scans in and below a folder (default the lab folder)", Args: cobra.MaximumNArgs(1)}
	var filter runs.Filter
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&filter.Text, "find", "", "only those with this in their folder's name, sample or note")
	flags.StringVar(&filter.Sample, "sample", "", "only those with this in their sample")
	flags.StringVar(&filter.Model, "model", "", "only those with this in their model's name")
	flags.StringVar(&filter.FrequencyGHz, "frequency-ghz", "", "only those at this frequency")
	flags.StringVar(&filter.State, "state", "", "only those that are complete, running, partial or unreadable")
	flags.StringVar(&filter.Verdict, "verdict", "", "only those that were last given this verdict: pass or fail")
	flags.StringVar(&filter.From, "from", "", "only those started on or after a day, such as 2026-03-31")
	flags.StringVar(&filter.To, "to", "", "only those started on or before a day")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir := append(args, labFolder(cmd))[0]
		list := runs.ListBriefly
		if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
			list = runs.List
		}
		scans, err := list(dir, filter)
		if err != nil {
			return err
		}
		return show(cmd, map[string]any{"runs": scans}, func(w io.Writer) {
			switch {
			case len(scans) > 0:
				fmt.Fprintln(w, "run\tstarted\tsample\tmodel\tGHz\tobject\tdirection\tmode\tpoints\tverdict\tstate")
			case filter == runs.Filter{}:
				fmt.Fprintf(w, "There are no scans in %s.\n", safefile.Absolute(dir))
			default:
				fmt.Fprintln(w, "No scans match.")
			}
			for _, s := range scans {
				printScan(w, s)
			}
		})
	}
	return cmd
}

func printScan(w io.Writer, s runs.Summary) {
	state := string(s.State) + simulatedNote(s.Simulated)
	if s.Stopped != "" {
		state += ": " + s.Stopped
	}
	direction := s.Direction
	if s.ZMM != 0 {
		direction += fmt.Sprintf(", z = %g mm", s.ZMM)
	}
	cells := []string{
		s.Dir, s.Created.Local().Format("2006-01-02 15:04"), s.Sample, strings.Join(s.Models, " "), strings.Trim(fmt.Sprint(s.FrequenciesGHz), "[]"),
		s.Object, direction, s.Mode, fmt.Sprintf("%d/%d", s.Points, s.Total), strings.ToLower(s.Headline), state,
	}
	for i, cell := range cells { // a tab or a line break in a user's text would break the table
		cells[i] = cmp.Or(strings.Join(strings.FieldsFunc(cell, unicode.IsControl), " "), "-")
	}
	fmt.Fprintln(w, strings.Join(cells, "\t"))
}
