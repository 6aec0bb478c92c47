package benchtest

import (
	"context"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/sim"
	"github.com/thzlab/thzlab/instruments/twin"
)

var proportional = []instruments.ResponseKind{instruments.Linear, instruments.Amplitude}

// detectorBench is sim with a detector straight into the lock-in, and no attenuator.
func detectorBench(kind instruments.ResponseKind, openBeamV float64, seed uint64) *thzlab.BenchConfig {
	config := benchConfig("sim", seed)
	config.Receiver.Response, config.Receiver.AttenuationDB = kind, 0
	config.Twin.Detector.OpenBeamV, config.Twin.Detector.OpenBeamDB = openBeamV, 55
	return config
}

func TestProportionalDetectorsAtAnyLevel(t *testing.T) {
	t.Parallel()
	slow(t)
	for _, kind := range proportional {
		for i, openBeamV := range []float64{2e-5, 0.005, 0.5} {
			t.Run(fmt.Sprint(kind, " ", openBeamV), func(t *testing.T) {
				config, prompts := detectorBench(kind, openBeamV, 3), 0
				config.LockIn.ChopHz, config.LockIn.MonitorInput = []float64{1000, 10, 20}[i], i%2
				count := instruments.OperatorFunc(func(context.Context, instruments.Prompt) error { prompts++; return nil })
				s := openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true, Operator: count})
				if prompts != 4 { // home, open beam, block, unblock
					t.Errorf("calibrating took %d prompts", prompts)
				}
				for _, mode := range []string{"step", "fly"} {
					for _, direction := range directions {
						im := s.scan(thzlab.ScanRequest{Object: "digit:4", Mode: mode, Direction: direction, WidthMM: 12})
						if im.verify(t, config); im.Status.Faults > 0 || (im.PhaseDeg != nil) != (mode == "step") {
							t.Errorf("%s %s: has a phase: %t; events: %q", mode, direction, im.PhaseDeg != nil, im.events())
						} else if mode == "step" && math.Abs(im.PhaseDeg.At(6, 6)-176) > 3 {
							t.Errorf("the phase is %g degrees, not 176", im.PhaseDeg.At(6, 6))
						}
					}
				}
			})
		}
	}
}

func TestProportionalDetectorsGivePowerWithoutACalibration(t *testing.T) {
	slow(t)
	for _, kind := range proportional {
		for reference, change := range map[string]func(*thzlab.BenchConfig){
			"monitor":   func(*thzlab.BenchConfig) {},
			"open-beam": func(c *thzlab.BenchConfig) { c.LockIn.MonitorInput = 0 },
			"none":      func(c *thzlab.BenchConfig) { c.LockIn.MonitorInput, c.Scan.OpenBeam = 0, new(false) },
		} {
			config := detectorBench(kind, 0.005, 2)
			change(config)
			var s *session
			stall := atPoint(60, func() { s.stall("x", 1) })
			s = open(t, thzlab.LabOptions{Config: config, Rehearse: true, Progress: stall})
			im := s.scan(thzlab.ScanRequest{Object: "digit:3", WidthMM: 12})
			if must(0, im.RequirePower("run")); reference != "open-beam" {
				im.Power.Scale(math.Pow(0.005, -kind.Exponent()), im.Power)
			}
			if im.verify(t, config); im.Drift != reference || im.Status.Faults != 1 || !im.hasEvent("bright feature has moved") {
				t.Errorf("%s by %s: drift is corrected by %s; events: %q", kind, reference, im.Drift, im.events())
			}
		}
	}
}

// Most of this image is in the noise, which must not pass for stalls or drop-outs.
func TestAWeakSignalIsKept(t *testing.T) {
	t.Parallel()
	slow(t)
	for _, kind := range proportional {
		for _, openBeamDB := range []float64{-10, 10, 20, 30} {
			for _, mode := range []string{"step", "fly"} {
				config := detectorBench(kind, 1e-4, 2)
				config.Twin.Detector.OpenBeamDB, config.LockIn.MonitorInput, config.Scan.OpenBeam = openBeamDB, 0, new(false)
				im := open(t, thzlab.LabOptions{Config: config, Rehearse: true}).scan(thzlab.ScanRequest{Object: "digit:3", Mode: mode, WidthMM: 16})
				if !im.Status.Complete || !(mat.Min(im.Volts) >= 0) || im.hasEvent("stalled") || im.Status.Faults > 1 {
					t.Errorf("%s at %g dB, %s: %q", kind, openBeamDB, mode, im.events())
				}
			}
		}
	}
}

func TestTheAxisIsFoundWithAProportionalDetector(t *testing.T) {
	slow(t)
	for _, kind := range proportional {
		config := detectorBench(kind, 0.001, 4)
		config.Twin.Axis, config.LockIn.ChopHz = twin.Axis{ErrorMM: 4, ErrorDeg: 2, MirrorY: true}, 20
		s := open(t, thzlab.LabOptions{Config: config})
		got, want := must(s.FindAxis(t.Context(), "backward")).Frame, s.Twin().TrueFrame("backward")
		if math.Hypot(got.XMM-want.XMM, got.YMM-want.YMM) > 0.1 || got.MirrorY != want.MirrorY {
			t.Errorf("%s: found %+v, want %+v", kind, got, want)
		}
	}
}

// An overload that passes must not leave a weak signal on a range that cannot resolve it.
func TestTheRangeComesBackAfterAnOverload(t *testing.T) {
	config := detectorBench(instruments.Linear, 2e-5, 2)
	var s *session
	s = openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true, Progress: atPoint(40, func() {
		s.injectAfter(0.3, sim.Fault{Kind: "overload", ForS: 6})
	})})
	s.scan(thzlab.ScanRequest{Object: "digit:3", Mode: "fly", WidthMM: 12}).verify(t, config)
}
