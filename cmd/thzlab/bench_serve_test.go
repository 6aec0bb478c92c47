package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/transport"
	"github.com/thzlab/thzlab/instruments/twin"
)

// serveTwin runs sim serve until the test ends, and returns once it has printed its ports.
func serveTwin(tb testing.TB, flags ...string) thzlab.ServedPorts {
	cmd := exec.Command("thzlab", append([]string{"sim", "serve"}, flags...)...)
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if runtime.GOOS == "windows" || cmd.Process.Signal(os.Interrupt) != nil {
			_ = cmd.Process.Kill()
		}
		_ = cmd.Wait()
	})
	var ports thzlab.ServedPorts
	if line, _ := bufio.NewReader(stdout).ReadBytes('\n'); json.Unmarshal(line, &ports) != nil {
		tb.Fatalf("sim serve printed %q", line)
	}
	return ports
}

// BenchmarkSimServe times the command up to its line of ports, and exchanges through those. Each exchange is timed on a twin in
// this process too: that is what the baud rate and the motion take, so the rest is the cost of serving. Run it with -benchtime 20x.
func BenchmarkSimServe(b *testing.B) {
	b.Run("start", func(b *testing.B) {
		for b.Loop() {
			serveTwin(b)
		}
		b.ReportMetric(1000*b.Elapsed().Seconds()/float64(b.N), "ms")
		b.ReportMetric(0, "ns/op")
	})
	for _, link := range []string{"pty", "tcp"} {
		b.Run(link, func(b *testing.B) {
			config, err := thzlab.LoadBench(serveTwin(b, fmt.Sprint("--tcp=", link == "tcp")).Bench)
			if err != nil {
				b.Fatal(err)
			}
			local, err := twin.Open(twin.Options{Bench: config.Config, Settings: twin.DefaultSettings()})
			if err != nil {
				b.Fatal(err)
			}
			served := homedBench(b, config, transport.System(config.SerialLibrary), instruments.WallClock(1))
			simulated := homedBench(b, config, local.Dial, local)
			b.Run("lockin-query", func(b *testing.B) { timeExchange(b, served, simulated, queryLockIn) })
			b.Run("stage-move", func(b *testing.B) { timeExchange(b, served, simulated, moveOneMM) })
		})
	}
}

func homedBench(b *testing.B, config *thzlab.BenchConfig, dial transport.Dialer, clock instruments.Clock) *bench.Bench {
	opened, err := bench.Open(b.Context(), config.Config, bench.Options{Dial: dial, Clock: clock})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { opened.Close() })
	if err := opened.Do(b.Context(), func(ctx context.Context, on bench.Session) error { return on.Stages.Home(ctx, true) }); err != nil {
		b.Fatal(err)
	}
	return opened
}

func queryLockIn(ctx context.Context, on bench.Session) error {
	_, err := on.LockIn.Sample(ctx)
	return err
}

func moveOneMM(ctx context.Context, on bench.Session) error {
	return on.Stages.MoveTo(ctx, instruments.Point{XMM: 1 - on.Stages.Target().XMM})
}

func timeExchange(b *testing.B, served, simulated *bench.Bench, exchange bench.Job) {
	for b.Loop() {
		if err := served.Try(b.Context(), exchange); err != nil {
			b.Fatal(err)
		}
	}
	start := simulated.Clock.Now()
	for range b.N {
		if err := simulated.Try(b.Context(), exchange); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(1000*b.Elapsed().Seconds()/float64(b.N), "ms")
	b.ReportMetric(1000*simulated.Clock.Now().Sub(start).Seconds()/float64(b.N), "simulated-ms")
	b.ReportMetric(0, "ns/op")
}
