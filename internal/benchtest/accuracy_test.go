package benchtest

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/design/metric"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/sim"
	"github.com/thzlab/thzlab/instruments/twin"
	"github.com/thzlab/thzlab/internal/ndarray"
	"github.com/thzlab/thzlab/internal/study"
	"github.com/thzlab/thzlab/scan"
)

// ratioError is how far the measured forward/backward ratio is from the truth.
func ratioError(config *thzlab.BenchConfig, forward, backward image) float64 {
	_, f := forward.agreement(forward.truth(config, forward.Raster))
	_, b := backward.agreement(backward.truth(config, backward.Raster))
	return (1+f)/(1+b) - 1
}

func TestFlawlessStack(t *testing.T) {
	slow(t)
	var pccs, ratios, noises spread
	for _, seed := range seeds(1, 10) {
		config := benchConfig("sim", seed)
		config.Twin.Stack = twin.Stack{Layers: study.Size(design.Thin, design.Solid)}
		s := openCalibrated(t, thzlab.LabOptions{Config: config})
		forward, backward := s.scan(thzlab.ScanRequest{Object: digit(seed)}), s.scan(thzlab.ScanRequest{Object: digit(seed), Direction: "backward"})
		pcc, _ := forward.verify(t, config)
		pccs.add(pcc)
		ratios.add(100 * ratioError(config, forward, backward))
		var relative mat.Dense
		relative.DivElem(forward.Power, forward.truth(config, forward.Raster))
		noises.add(stat.StdDev(relative.RawMatrix().Data, nil))
		noises.add(forward.RelativeNoise)
		if backward.AtFloor() {
			t.Error("a backward image well above the floor counts as a bound")
		}
	}
	pccs.within(t, "forward PCC", 0.99, 1)
	ratios.within(t, "error of the power ratio (%)", -5, 5)
	noises.within(t, "noise of a reading, found and stated", 0.045, 0.056)
}

// The twin mirrors a backward image and the scan undoes that. Arrays computed elsewhere show that the two errors do not merely cancel.
func TestOrientationAgainstReference(t *testing.T) {
	slow(t)
	data := must(os.ReadFile("../../design/testdata/expected.npz"))
	expected := must(must(ndarray.DecodeNPZ(data)).Arrays["aligned_backward_image"].Planes())[2]
	config := benchConfig("sim", 1)
	config.Twin.Stack = twin.Stack{Layers: design.Thin} // as the reference has them
	s := openCalibrated(t, thzlab.LabOptions{Config: config})
	im := s.scan(thzlab.ScanRequest{Object: "digit:2", Direction: "backward", Mode: "fly"})
	got := calibrate.NewResampler(im.XMM, im.YMM, 15, 2.4).Resample(im.Power)
	if pcc := metric.PCC(metric.Pixels(expected), metric.Pixels(got)); pcc < 0.95 {
		t.Errorf("PCC with the reference is %.3f", pcc)
	}
	// On the stages, the image must be the mirrored one.
	must(0, s.Move(t.Context(), instruments.Point{XMM: config.Origin.Backward.XMM + 7, YMM: config.Origin.Backward.YMM + 3}, ""))
	power := *must(s.Read(t.Context())).Power
	if mirrored, plain := im.Power.At(21, 11), im.Power.At(21, 25); math.Abs(power/mirrored-1) > 0.25 || math.Abs(power/plain-1) < 0.25 {
		t.Errorf("stage x = +7 mm reads %.3g; the design has %.3g at -7 mm and %.3g at +7 mm", power, mirrored, plain)
	}
}

func TestCalibrationAccuracy(t *testing.T) {
	slow(t)
	for _, knee := range []string{"sum", "asinh", "hard", "wide"} {
		var errs, tops spread
		for _, seed := range seeds(2, 25) {
			random, config := rand.New(rand.NewPCG(seed, 0)), benchConfig("sim", seed)
			detector := &config.Twin.Detector
			detector.Knee, detector.OpenBeamDB, detector.CompressionDB = knee, 58+14*random.Float64(), 60+15*random.Float64()
			cal := must(open(t, thzlab.LabOptions{Config: config, Rehearse: true}).Calibrate(t.Context(), nil))
			var offsets spread
			for db := 10.0; db <= 50; db += 0.25 {
				power, _ := cal.Power(detector.Curve()(math.Pow(10, db/10)), 0)
				offsets.add(10*math.Log10(power) - db)
			}
			errs.add((offsets.high - offsets.low) / 2)
			// Whatever is not flagged as saturated has to be right, also above the first step.
			for db := 50.0; db < 90; db += 0.25 {
				if power, flags := cal.Power(detector.Curve()(math.Pow(10, db/10)), 0); flags == 0 {
					tops.add(10*math.Log10(power) - db - (offsets.high+offsets.low)/2)
				}
			}
		}
		tops.within(t, "error (dB) up to saturation with the knee "+knee, -0.6, 0.6)
		errs.within(t, "worst error (dB) with the knee "+knee, 0, 0.3)
	}
}

func TestFlyAgainstStep(t *testing.T) {
	t.Parallel()
	slow(t)
	var flyS, stepS, speedups, pccs, powers, estimates, lagErrors spread
	for _, seed := range seeds(3, 40) {
		random, config := rand.New(rand.NewPCG(seed, 0)), benchConfig("sim", seed)
		timing := &config.Twin.Timing
		timing.JitterMS, timing.StartLagMS, timing.BacklashMM = 3, 20*random.Float64(), 0.05*random.Float64()
		trueDelayMS := -2.5 * timing.LatencyMS // the buffer's start is timed by its count of samples
		if seed%3 == 0 {
			config.Stages.TriggerMode, trueDelayMS = 0x8A, -timing.StartLagMS-1
		}
		s := openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true})
		for _, direction := range directions {
			step := s.scan(thzlab.ScanRequest{Object: digit(seed), Direction: direction})
			must(0, s.Move(t.Context(), config.Stages.Park, ""))
			fly := s.scan(thzlab.ScanRequest{Object: digit(seed), Direction: direction, Mode: "fly"})
			pcc, power := fly.agreement(step.Power)
			pccs.add(pcc)
			powers.add(100 * power)
			flyS.add(fly.Status.BenchSeconds)
			stepS.add(step.Status.BenchSeconds)
			speedups.add(step.Status.BenchSeconds / fly.Status.BenchSeconds)
			estimates.add(100 * (fly.Header.EstimateS/fly.Status.BenchSeconds - 1))
			estimates.add(100 * (step.Header.EstimateS/step.Status.BenchSeconds - 1))
			const typicalSpeed = 20 // mm/s
			lagErrors.add((fly.Lag.DelayMS-trueDelayMS)*typicalSpeed/1000 + (fly.Lag.BacklashMM-timing.BacklashMM)/2)
		}
	}
	flyS.within(t, "fly scan (bench s)", 82, 97)
	stepS.within(t, "step scan (bench s)", 500, 650)
	speedups.within(t, "step over fly", 6.5, 8)
	pccs.within(t, "PCC of fly with step", 0.99, 1)
	powers.within(t, "power of fly against step (%)", -3, 3)
	estimates.within(t, "error of the estimated duration (%)", -5, 5)
	lagErrors.within(t, "lag left at 20 mm/s (mm)", -0.15, 0.15)
}

func TestDriftAndUnknownAxis(t *testing.T) {
	t.Parallel()
	slow(t)
	for _, reference := range []string{"monitor", "open-beam"} {
		var ratios, origins, rotations spread
		for _, seed := range seeds(1, 20) {
			config := benchConfig("sim", seed)
			config.Twin.Axis = twin.Axis{ErrorMM: 5, ErrorDeg: 2, MirrorX: seed%2 == 1, MirrorY: seed%3 == 1}
			config.Twin.Timing.JitterMS = 3
			const changeAtS = 5000
			config.Twin.Source.Steps = []twin.SourceStep{{AtS: changeAtS, Factor: 0.9}}
			if reference == "open-beam" {
				config.LockIn.MonitorInput, config.Scan.OpenBeam = 0, new(true)
			}
			s := openCalibrated(t, thzlab.LabOptions{Config: config})
			for _, found := range must(s.FindAxes(t.Context(), directions)) {
				got, want := found.Frame, s.Twin().TrueFrame(found.Direction)
				origins.add(math.Hypot(got.XMM-want.XMM, got.YMM-want.YMM))
				rotations.add(got.RotationDeg - want.RotationDeg)
				if got.MirrorX != want.MirrorX || got.MirrorY != want.MirrorY {
					t.Errorf("seed %d: found %+v, want %+v", seed, got, want)
				}
			}
			forward := s.scan(thzlab.ScanRequest{Object: digit(seed), Mode: "fly"})
			must(0, s.Wait(t.Context(), instruments.Seconds(changeAtS)-s.Twin().Elapsed()))
			backward := s.scan(thzlab.ScanRequest{Object: digit(seed), Mode: "fly", Direction: "backward"})
			if forward.verify(t, config); backward.Drift != reference {
				t.Errorf("drift is corrected by %q, want %q", backward.Drift, reference)
			}
			ratios.add(100 * ratioError(config, forward, backward))
		}
		ratios.within(t, reference+": error of the power ratio (%)", -2, 2)
		origins.within(t, reference+": error of the origin (mm)", 0, 0.1)
		rotations.within(t, reference+": error of the rotation (degrees)", -0.5, 0.5)
	}
}

// Each bench that a config can describe gives the right image, in about the predicted time.
func TestOtherBenches(t *testing.T) {
	t.Parallel()
	slow(t)
	variants := map[string]func(*thzlab.BenchConfig, *thzlab.ScanRequest){
		"one way":   func(_ *thzlab.BenchConfig, r *thzlab.ScanRequest) { r.OneWay = true },
		"9600 baud": func(c *thzlab.BenchConfig, _ *thzlab.ScanRequest) { c.LockIn.Baud = 9600 },
		"BSC103": func(c *thzlab.BenchConfig, _ *thzlab.ScanRequest) {
			c.Stages.Controller, c.Stages.Profile = "bsc10x", instruments.Profile{SpeedMMS: 10, AccelerationMMS2: 10}
		},
		"two BSC201": func(c *thzlab.BenchConfig, _ *thzlab.ScanRequest) {
			c.Stages.X.Port, c.Stages.X.Bay, c.Stages.Y.Port, c.Stages.Y.Bay = "x", 0, "y", 0
		},
		"two KDC101": func(c *thzlab.BenchConfig, _ *thzlab.ScanRequest) {
			c.Stages.Controller, c.Stages.Profile, c.Stages.HomeSpeedMMS = "kdc101-mts", instruments.Profile{SpeedMMS: 2.4, AccelerationMMS2: 4}, 1
			c.Stages.X.Port, c.Stages.X.MaxMM, c.Stages.Y.Port, c.Stages.Y.MaxMM = "x", 50, "y", 50
			c.Origin.Forward.XMM, c.Origin.Forward.YMM, c.Origin.Backward.XMM = 25, 25, 25
		},
		"GPIB": func(c *thzlab.BenchConfig, _ *thzlab.ScanRequest) {
			c.LockIn.GPIBAddress, c.LockIn.Baud, c.Twin.Quirks.TerminatedBinary = new(8), 0, true
		},
		"auto range": func(c *thzlab.BenchConfig, _ *thzlab.ScanRequest) {
			c.LockIn.AutoRange, c.LockIn.SensitivityV = true, 0.05
		},
		"slow filter": func(c *thzlab.BenchConfig, _ *thzlab.ScanRequest) { c.LockIn.TimeConstantMS, c.LockIn.SlopeDB = 30, 12 },
		"rotated": func(c *thzlab.BenchConfig, _ *thzlab.ScanRequest) {
			c.Origin.Forward.RotationDeg, c.Origin.Forward.MirrorY = -4, true
		},
	}
	for name, change := range variants {
		t.Run(name, func(t *testing.T) {
			config, request := benchConfig("sim", 7), thzlab.ScanRequest{Object: "digit:4", WidthMM: 12}
			change(config, &request)
			s := openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true})
			for _, request.Mode = range []string{"step", "fly"} {
				must(0, s.Move(t.Context(), config.Stages.Park, ""))
				im := s.scan(request)
				im.verify(t, config)
				if ratio := im.Header.EstimateS / im.Status.BenchSeconds; math.Abs(ratio-1) > 0.05 || im.Status.Faults > 0 {
					t.Errorf("%s: estimated %.1f s, took %.1f s; events: %v", request.Mode, im.Header.EstimateS, im.Status.BenchSeconds, im.events())
				}
			}
		})
	}
}

// Through a horn the centre of this image is dark, so the scan has to find another landmark before it can see a stall.
func TestDarkCentre(t *testing.T) {
	slow(t)
	config := benchConfig("sim", 7)
	config.Probe = design.Probe{Kind: design.ProbeMode, SizeMM: 2}
	var s *session
	s = openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true, Progress: atPoint(120, func() {
		s.Twin().Inject(sim.Fault{Kind: "stall-x", LostMM: 1})
	})})
	im := s.scan(thzlab.ScanRequest{Object: "digit:4", WidthMM: 12})
	if pcc, _ := im.agreement(im.truth(config, im.Raster)); pcc < 0.99 || !im.hasEvent("stalled") {
		t.Errorf("PCC %.4f after %q", pcc, im.events())
	}
}

// A point probe sees the speckle whole, which is the hardest case for the filter and the sampling.
func TestFlyWithAPointProbe(t *testing.T) {
	slow(t)
	var pccs, powers, faults spread
	for _, seed := range seeds(1, 10) {
		config := benchConfig("sim", seed)
		config.Probe, config.Twin.Stack.Layers = design.Probe{}, study.Size(design.Thin, design.Solid)
		s := openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true})
		for _, direction := range directions {
			im := s.scan(thzlab.ScanRequest{Object: digit(seed), Direction: direction, Mode: "fly"})
			pcc, power := im.agreement(im.truth(config, im.Raster))
			pccs.add(pcc)
			powers.add(100 * power)
			faults.add(float64(im.Status.Faults))
		}
	}
	pccs.within(t, "PCC with the truth", 0.98, 1)
	powers.within(t, "power against the truth (%)", -3, 3)
	faults.within(t, "false alarms", 0, 1)
}

func TestPatches(t *testing.T) {
	config := benchConfig("sim", 3)
	s := openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true})
	patches := []scan.Grid{{XMM: -10, YMM: 2, StepMM: 0.5, Columns: 5, Rows: 4}, {XMM: 7.3, YMM: -9, StepMM: 1, Columns: 3, Rows: 1}}
	for _, mode := range []string{"step", "fly"} {
		im := s.scan(thzlab.ScanRequest{Object: "digit:8", Patches: patches, Mode: mode})
		for i, patch := range im.Patches {
			if point, _ := errorsDB(patch.Power, im.truth(config, patch)); !(point < 1.5) || len(im.Patches) != 2 {
				t.Errorf("%s: patch %d of %d is up to %.2f dB off", mode, i, len(im.Patches), point)
			}
		}
	}
}

func TestImageAtTheFloorIsABound(t *testing.T) {
	slow(t)
	config := benchConfig("sim", 1)
	config.Twin.Detector.OpenBeamDB = 42
	s := openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true})
	request := thzlab.ScanRequest{Object: "digit:3", Mode: "fly", Direction: "backward"}
	if im := s.scan(request); !im.AtFloor() || im.FloorPower < 5e-4 || im.FloorPower > 8e-4 {
		t.Errorf("at the floor: %t, with the floor at %g; want true, at 6.3e-4", im.AtFloor(), im.FloorPower)
	}
}

func TestFrequencySweep(t *testing.T) {
	config := benchConfig("sim-sweep", 1)
	s := openCalibrated(t, thzlab.LabOptions{Config: config})
	source, oscillator := s.Twin().Synthesizer, s.Twin().Oscillator
	for _, ghz := range []float64{385, 412.3456789} {
		must(0, s.SetSource(t.Context(), ghz, nil))
		if math.Abs(source.State.FrequencyHz*36-ghz*1e9) > 1 || math.Abs(oscillator.State.FrequencyHz*36-(ghz-1)*1e9) > 1 {
			t.Errorf("at %g GHz the synthesizers are at %+v and %+v", ghz, source.State, oscillator.State)
		}
		// The source is up to 40% weaker here, which only this frequency's open beam shows.
		if im := s.scan(thzlab.ScanRequest{Object: "digit:1", Mode: "fly", WidthMM: 12}); im.Drift != "open-beam" {
			t.Errorf("drift is corrected by %q", im.Drift)
		} else {
			im.verify(t, config)
		}
	}
	wantError(t, s.SetSource(t.Context(), 600, nil), "stay within its 9 to 14 GHz")
	wantError(t, s.SetSource(t.Context(), 400, new(12.5)), "power_dbm is 12.5")

	// The paper's rounded frequencies put the mixer's output 11.6 MHz off the filter.
	must(0, s.SetSource(t.Context(), 400, nil))
	tuned := *must(s.Read(t.Context())).Power
	s.Twin().LockIn.Sync()
	source.State.FrequencyHz, oscillator.State.FrequencyHz = 11.1111e9, 11.083e9
	volts := s.Twin().LockIn.Input.Volts(s.Twin().Elapsed())
	cal := must(calibrate.Load(must(filepath.Glob(filepath.Join(s.dir, "calibrations", "*.json")))[0]))
	if rounded, _ := cal.Power(volts, config.Receiver.AttenuationDB); rounded > tuned/2 {
		t.Errorf("the rounded frequencies give %.2f, the exact ones %.2f", rounded, tuned)
	}
	must(0, s.Close())
	if want := (instruments.SourceState{FrequencyHz: 1e9, PowerDBm: -110}); source.State != want || oscillator.State != want {
		t.Errorf("left the synthesizers at %+v and %+v, want them as found", source.State, oscillator.State)
	}
}
