package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "doctor", Short: "List the serial ports and check a bench's instruments; nothing moves", Args: cobra.NoArgs}
	options := benchFlags(cmd)
	ports := cmd.Flags().StringSlice("port", nil, "ask these ports whether an SR830 is on them")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		checkup, err := thzlab.Doctor(cmd.Context(), options(), *ports)
		if err != nil {
			return err
		}
		err = show(cmd, checkup, func(w io.Writer) {
			fmt.Fprintf(w, "This computer has %s.\n", counted(len(checkup.Ports), "serial port"))
			for _, p := range checkup.Ports {
				if p.USBID == "" && p.USBSerial == "" {
					fmt.Fprintf(w, "  %s\n", p.Name)
				} else {
					fmt.Fprintf(w, "  %s\tUSB id %s\tusb_serial %s\n", p.Name, cmp.Or(p.USBID, "-"), cmp.Or(p.USBSerial, "-"))
				}
			}
			for _, f := range checkup.Findings {
				fmt.Fprintf(w, "%s\t%s\t%s\n", grade(f), f.Part, f.Text)
			}
		})
		if err == nil && !checkup.Healthy {
			err = errors.New("the bench has faults; each is listed with its remedy")
		}
		return err
	}
	return cmd
}

func grade(f bench.Finding) string {
	switch {
	case !f.Healthy:
		return "FAULT"
	case f.Doubtful:
		return "check"
	}
	return "ok"
}

// withPosition runs a job that moves the stages, and shows where they are afterwards.
func withPosition(cmd *cobra.Command, o thzlab.LabOptions, job func(*thzlab.Lab) error) error {
	at, err := thzlab.WithLab(cmd.Context(), o, func(l *thzlab.Lab) (instruments.Point, error) {
		if err := job(l); err != nil {
			return instruments.Point{}, err
		}
		at, _ := l.Position()
		return at, nil
	})
	if err != nil {
		return err
	}
	return show(cmd, at, func(w io.Writer) { fmt.Fprintf(w, "the stages are at x = %.3f mm, y = %.3f mm\n", at.XMM, at.YMM) })
}

func homeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "home", Short: "Home the stages, after asking", Args: cobra.NoArgs}
	options := benchFlags(cmd)
	require(cmd, "bench")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withPosition(cmd, options(), func(l *thzlab.Lab) error { return l.Home(cmd.Context()) })
	}
	return cmd
}

func moveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "move", Short: "Move the probe to a place", Args: cobra.NoArgs}
	options := benchFlags(cmd)
	var to instruments.Point
	cmd.Flags().Float64Var(&to.XMM, "x-mm", 0, "x, from the stage's home")
	cmd.Flags().Float64Var(&to.YMM, "y-mm", 0, "y, from the stage's home")
	zMM := cmd.Flags().Float64("z-mm", 0, "with --direction: distance from the design's output plane; positive is further from the source")
	direction := cmd.Flags().String("direction", "", "forward or backward: count x and y from that direction's optical axis instead")
	require(cmd, "bench", "x-mm", "y-mm")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *zMM != 0 && *direction == "" {
			return errors.New("--z-mm counts from the design's output plane, which depends on how the assembly is mounted; add --direction")
		}
		return withPosition(cmd, options(), func(l *thzlab.Lab) error {
			if *zMM != 0 {
				if err := l.MoveZ(cmd.Context(), *zMM, *direction); err != nil {
					return err
				}
			}
			return l.Move(cmd.Context(), to, *direction)
		})
	}
	return cmd
}

func readCommand() *cobra.Command {
	const maxReadings = 1_000_000
	cmd := &cobra.Command{Use: "read", Short: "Show the lock-in's reading live, for aligning by hand", Args: cobra.NoArgs}
	options := benchFlags(cmd)
	count := cmd.Flags().Uint("count", 0, "readings to take (default until Ctrl-C on a terminal, otherwise 1)")
	require(cmd, "bench")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *count > maxReadings {
			return fmt.Errorf("--count is %d; take at most %d readings", *count, maxReadings)
		}
		asJSON, _ := cmd.Flags().GetBool("json")
		live := !asJSON && term.IsTerminal(int(os.Stdout.Fd()))
		if !live {
			*count = max(*count, 1)
		}
		peak := 0.0
		last, err := thzlab.WithLab(cmd.Context(), options(), func(l *thzlab.Lab) (thzlab.Reading, error) {
			return l.ReadLive(cmd.Context(), int(*count), func(r thzlab.Reading) {
				if peak = max(peak, r.Volts); live {
					bar := strings.Repeat("#", int(30*math.Pow(r.Volts/max(peak, 1e-12), 8)))
					fmt.Printf("\r%-30s %-48s", bar, describeReading(r))
				} else if !asJSON {
					fmt.Println(describeReading(r))
				}
			})
		})
		if err != nil {
			return err
		}
		return show(cmd, last, func(w io.Writer) {
			if live {
				fmt.Fprintf(w, "\nhighest: %#.5g V\n", peak)
			}
		})
	}
	return cmd
}

func describeReading(r thzlab.Reading) string {
	text := fmt.Sprintf("%#.5g V", r.Volts)
	if r.Power != nil && *r.Power > 0 {
		text += fmt.Sprintf("  %+6.2f dB", 10*math.Log10(*r.Power))
	}
	return strings.TrimSpace(text + simulatedNote(r.Simulated) + "  " + r.Problem)
}

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Run the twin on ptys or loopback TCP, in real time, until stopped", Args: cobra.NoArgs}
	var o thzlab.ServeOptions
	cmd.Flags().StringVar(&o.Bench, "bench", "sim", "the twin, or a real bench's config to imitate")
	cmd.Flags().BoolVar(&o.TCP, "tcp", false, "use loopback TCP even where there are ptys")
	cmd.Flags().Float64Var(&o.Speed, "speed", 1, "run at this multiple of real time")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return thzlab.ServeTwin(cmd.Context(), o, func(ports thzlab.ServedPorts) error { return json.NewEncoder(cmd.OutOrStdout()).Encode(ports) })
	}
	return cmd
}
