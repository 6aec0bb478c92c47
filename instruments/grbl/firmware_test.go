package grbl_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/transport"
)

// uno is the real firmware on a simulated processor, as a port.
type uno struct {
	io.Writer
	replies, truths *os.File
}

func (u uno) Close() error { return nil }

func (u uno) Read(data []byte, timeout time.Duration) (int, error) {
	must(0, u.replies.SetReadDeadline(time.Now().Add(timeout)))
	n, err := u.replies.Read(data)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = nil
	}
	return n, err
}

// truth is where the step pulses have taken the carriage, in mm from the home switches.
func (u uno) truth() instruments.Point {
	const stepsPerMM = 250
	var x, y float64
	must(u.Write([]byte("~")))
	must(fmt.Fscanln(u.truths, &x, &y))
	return instruments.Point{XMM: x / stepsPerMM, YMM: y / stepsPerMM}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startUno(t *testing.T) uno {
	firmware := os.Getenv("THZLAB_GRBL")
	if firmware == "" {
		t.Skip("needs a C compiler, simavr's library, and THZLAB_GRBL set to the main.elf of a build of GRBL 1.1")
	}
	program := filepath.Join(t.TempDir(), "uno")
	if out, err := exec.CommandContext(t.Context(), "cc", "-O2", "-o", program, "testdata/uno.c", "-lsimavr", "-lelf").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	cmd := exec.CommandContext(t.Context(), program, firmware)
	u := uno{must(cmd.StdinPipe()), must(cmd.StdoutPipe()).(*os.File), must(cmd.StderrPipe()).(*os.File)}
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	time.Sleep(2 * time.Second)          // it fills its empty EEPROM first
	return u
}

type noDetector struct{}

func (noDetector) Identity() string                                            { return "none" }
func (noDetector) Configure(context.Context, instruments.LockInSettings) error { return nil }
func (noDetector) Read(context.Context) (instruments.Sample, error)            { return instruments.Sample{}, nil }

func init() {
	open := func(context.Context, *bench.Links, bench.LockIn) (instruments.LockIn, error) {
		return noDetector{}, nil
	}
	bench.RegisterLockIn("none", bench.LockInDriver{Open: open})
}

func TestAgainstTheFirmware(t *testing.T) {
	u, c := startUno(t), bench.DefaultConfig()
	c.LockIn.Driver, c.Stages.Driver, c.Stages.Port, c.Stages.Park = "none", bench.GRBL, "uno", instruments.Point{XMM: -2, YMM: -2}
	c.Stages.X, c.Stages.Y, c.Stages.PathClear = bench.Axis{MinMM: -199, MaxMM: -1}, bench.Axis{MinMM: -199, MaxMM: -1}, true
	c.Origin.Forward, c.Origin.Backward = instruments.Frame{XMM: -9, YMM: -9}, instruments.Frame{XMM: -9, YMM: -9}
	c.Stages.HomeSpeedMMS = 8
	var faults []string
	options := bench.Options{
		Dial: func(context.Context, transport.Endpoint) (transport.Port, error) { return u, nil }, Clock: instruments.WallClock(1),
		Operator: instruments.OperatorFunc(func(context.Context, instruments.Prompt) error { return nil }),
		Notify:   func(fault error) { faults = append(faults, fault.Error()) },
	}
	if _, err := bench.Open(t.Context(), c, options); err == nil || !strings.Contains(err.Error(), "$22=1") {
		t.Fatalf("the factory's settings gave %v", err)
	}
	for _, setting := range []string{"$22=1", "$24=200", "$26=25"} {
		must(fmt.Fprintln(u, setting))
		time.Sleep(time.Second) // it is deaf while it writes its EEPROM
	}
	b := must(bench.Open(t.Context(), c, options))
	defer b.Close()
	goTo := func(ctx context.Context, to instruments.Point) error {
		return b.Do(ctx, func(ctx context.Context, on bench.Session) error {
			if err := on.Stages.EnsureHomed(ctx); err != nil {
				return err
			}
			return on.Stages.MoveTo(ctx, to)
		})
	}
	// Machine zero is at the switches, to within the few steps that homing overruns them by.
	verify := func(what string) instruments.Point {
		at, homed := b.Place()
		if truth := u.truth(); !homed || math.Hypot(at.XMM-truth.XMM, at.YMM-truth.YMM) > 0.05 {
			t.Errorf("%s: said to be at %v, homed %t, and truly at %v", what, at, homed, truth)
		}
		return at
	}
	cutShort := func(after time.Duration, to instruments.Point) {
		ctx, cancel := context.WithTimeout(t.Context(), after)
		defer cancel()
		if err := goTo(ctx, to); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("cut short after %v: %v", after, err)
		}
	}
	cutShort(500*time.Millisecond, c.Stages.Park) // in the first homing
	for _, to := range []instruments.Point{{XMM: -5, YMM: -3}, {XMM: -4.5, YMM: -3}, {XMM: -4.503, YMM: -3.001}, {XMM: -2.1234, YMM: -6}} {
		must(0, goTo(t.Context(), to))
		if at := verify("a move"); math.Hypot(at.XMM-to.XMM, at.YMM-to.YMM) > 0.005 {
			t.Errorf("sent to %v, it is at %v", to, at)
		}
	}
	cutShort(time.Second, instruments.Point{XMM: -90, YMM: -6})
	if at := verify("a cancelled move"); at.XMM < -20 || len(faults) > 0 {
		t.Errorf("it ran on to %v; faults: %q", at, faults)
	}
	reset := time.AfterFunc(700*time.Millisecond, func() { must(u.Write([]byte{0x18})) })
	defer reset.Stop()
	must(0, goTo(t.Context(), instruments.Point{XMM: -3, YMM: -3}))
	if verify("a reset in mid-move"); len(faults) != 1 {
		t.Errorf("faults: %q", faults)
	}
}
