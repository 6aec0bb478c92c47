package benchtest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/sim"
	"github.com/thzlab/thzlab/scan"
)

// atPoint returns a progress callback that does something once, when so many points are done.
func atPoint(points int, do func()) func(scan.Progress) {
	done := false
	return func(p scan.Progress) {
		if !done && p.Points >= points {
			done = true
			do()
		}
	}
}

func (s *session) injectAfter(seconds float64, f sim.Fault) {
	f.AtS = s.Twin().Elapsed().Seconds() + seconds
	s.Twin().Schedule(f)
}

// verifyTravel fails if a stage has left its travel. One that has stalled may have met its home switch on the way there.
func (s *session) verifyTravel(stalled bool) {
	s.t.Helper()
	lowestMM := -0.01
	if stalled {
		lowestMM = map[string]float64{"bsc20x": -0.1001, "lts": -0.5001}[s.Config().Stages.Controller]
	}
	for i, motor := range s.Twin().Motors {
		if axis := s.Config().Stages.Axes()[i]; motor.LowestMM < lowestMM || motor.HighestMM > axis.MaxMM-axis.MinMM {
			s.t.Errorf("stage %d went from %.2f to %.2f mm", i, motor.LowestMM, motor.HighestMM)
		}
	}
}

func TestEachFaultIsRecoveredFrom(t *testing.T) {
	t.Parallel()
	slow(t)
	explanations := map[string]string{
		"stage-cable": "connection lost", "stage-late": "no reply", "stage-power-cycle": "homed", "stall-x": "stalled", "stall-y": "stalled",
		"limit-switch": "stage x", "lockin-cable": "connection lost", "lockin-late": "no reply", "lockin-power-cycle": "lock-in",
		"lockin-knob": "front panel", "overload": "overloaded", "reference-lost": "unlocked", "source-dropout": "source", "synthesizer-power-cycle": "source",
	}
	for _, kind := range sim.FaultKinds() {
		t.Run(kind, func(t *testing.T) {
			config := benchConfig("sim-sweep", 2)
			var progress func(scan.Progress)
			s := openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true, Progress: func(p scan.Progress) { progress(p) }})
			for _, mode := range []string{"step", "fly"} {
				progress = atPoint(60, func() { s.injectAfter(0.3, sim.Fault{Kind: kind, ForS: 7, LostMM: 0.7}) })
				im := s.scan(thzlab.ScanRequest{Object: "digit:5", Mode: mode, WidthMM: 12})
				im.verify(t, config)
				// A garbled byte may be one that does not matter.
				if want := explanations[kind]; want != "" && (!im.hasEvent(want) || !im.hasEvent("recovered")) {
					t.Errorf("%s: the journal has %q, want a fault with %q", mode, im.events(), want)
				}
			}
			s.verifyTravel(false)
		})
	}
}

// A drop-out that begins or ends while the filter settles leaves a reading that is neither right nor dark.
func TestDropoutAtAnyMomentOfAPoint(t *testing.T) {
	t.Parallel()
	slow(t)
	for _, monitorInput := range []int{0, 1} {
		config := benchConfig("sim", 2)
		config.LockIn.MonitorInput = monitorInput
		var progress func(scan.Progress)
		s := openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true, Progress: func(p scan.Progress) { progress(p) }})
		for after := 0.36; after < 0.44; after += 0.008 {
			// With a monitor, it may also fit between two readings.
			for _, f := range []sim.Fault{{AtS: after, ForS: 2}, {AtS: 0.1, ForS: after - 0.1}}[:1+monitorInput] {
				f.Kind = "source-dropout"
				progress = atPoint(4, func() { s.injectAfter(f.AtS, f) })
				im := s.scan(thzlab.ScanRequest{Object: "digit:1", WidthMM: 2})
				if point, _ := errorsDB(im.Power, im.truth(config, im.Raster)); point > 1 {
					t.Errorf("monitor input %d, %+v: a point is %.1f dB off", monitorInput, f, point)
				}
			}
		}
	}
}

// Faults of every kind come at any time, on instruments with any of the quirks.
func TestRandomFaults(t *testing.T) {
	t.Parallel()
	randomFaults(t, seeds(16, 1000), map[string]float64{"step": 640, "fastest": 100}, func(seed uint64, random *rand.Rand) *thzlab.BenchConfig {
		config := benchConfig("sim", seed)
		config.Stages.PathClear = random.IntN(2) == 0
		if random.IntN(3) == 0 {
			config.Stages.TriggerMode = 0x8A
		}
		if random.IntN(3) == 0 {
			config.LockIn.GPIBAddress, config.LockIn.Baud = new(8), 0
		}
		return config
	})
}

// otherTwins are the built-in twins with other instruments than the paper's, and the seconds that their scans take in each mode.
var otherTwins = map[string]map[string]float64{
	"sim-bridge": {"step": 355, "fastest": 355},
	"sim-grbl":   {"step": 550, "fastest": 550},
	"sim-lts":    {"step": 780, "fastest": 150},
	"sim-z":      {"step": 650, "fastest": 110},
}

func TestFaultsOnOtherBenches(t *testing.T) {
	t.Parallel()
	for name, seconds := range otherTwins {
		t.Run(name, func(t *testing.T) {
			randomFaults(t, seeds(4, 50), seconds, func(seed uint64, _ *rand.Rand) *thzlab.BenchConfig { return benchConfig(name, seed) })
		})
	}
}

// givenUp matches the errors with which a scan may stop for faults, to be resumed.
var givenUp = regexp.MustCompile("gave up after|in a row")

func randomFaults(t *testing.T, seeds []uint64, seconds map[string]float64, benchOf func(uint64, *rand.Rand) *thzlab.BenchConfig) {
	slow(t)
	var pccs, powers spread
	injected, stops := 0, 0
	for _, seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			config := benchOf(seed, random)
			config.Scan.PatienceS, config.Twin.Quirks = 60, randomQuirks(random)
			if random.IntN(3) == 0 {
				config.LockIn.MonitorInput = 0
			}
			t.Logf("monitor %d, trigger %d, %+v", config.LockIn.MonitorInput, config.Stages.TriggerMode, config.Twin.Quirks)
			request := thzlab.ScanRequest{Object: digit(seed), Direction: directions[random.IntN(2)], Mode: []string{"step", "fastest"}[random.IntN(2)]}
			s := openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true})
			seconds := seconds[request.Mode] + map[bool]float64{false: 40, true: 140}[config.ReadsOpenBeam()] // with the prompts
			stalled := false
			for range 1 + random.IntN(5) {
				f := sim.RandomFault(random, sim.FaultKinds()[:len(sim.FaultKinds())-1], seconds*random.Float64())
				if injected++; random.IntN(8) == 0 {
					f.ForS += 100 // outlasts the patience
				}
				s.injectAfter(f.AtS, f)
				stalled = stalled || strings.HasPrefix(f.Kind, "stall")
				t.Logf("%+v", f)
			}
			request.Out = s.nextRun()
			_, err := s.Scan(t.Context(), request)
			for tries := 0; err != nil; tries++ {
				if stops++; tries == 6 || !givenUp.MatchString(err.Error()) {
					t.Fatalf("stopped with: %v", err)
				}
				if im := read(request.Out); im.Status.Complete {
					t.Fatal("a stopped scan counts as complete")
				}
				must(0, s.Wait(t.Context(), time.Minute))
				_, err = s.Resume(t.Context(), request.Out)
			}
			pcc, power := read(request.Out).verify(t, config)
			pccs.add(pcc)
			powers.add(100 * power)
			s.verifyTravel(stalled)
		})
	}
	t.Logf("%d scans, %d faults, %d stops that were resumed; PCC %v, power %v %%", pccs.n, injected, stops, pccs, powers)
}

func TestASourceThatIsOffIsNoImage(t *testing.T) {
	config := benchConfig("sim", 1)
	config.LockIn.MonitorInput, config.Scan.OpenBeam = 0, new(false)
	s := openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true})
	s.Twin().Inject(sim.Fault{Kind: "source-dropout", ForS: 200})
	run := s.nextRun()
	_, err := s.Scan(t.Context(), thzlab.ScanRequest{Out: run, Object: "digit:3", Mode: "fly", WidthMM: 12})
	wantError(t, err, "the source may be off", "0 of 169")
	must(0, s.Wait(t.Context(), 5*time.Minute))
	must(s.Resume(t.Context(), run))
	read(run).verify(t, config)
}

func TestStopAndResume(t *testing.T) {
	for _, mode := range []string{"step", "fly"} {
		config := benchConfig("sim", 4)
		ctx, cancel := context.WithCancel(t.Context())
		var s *session
		s = openCalibrated(t, thzlab.LabOptions{Config: config, Progress: atPoint(70, func() { s.Twin().At(s.Twin().Elapsed()+250*time.Millisecond, cancel) })})
		run := s.nextRun()
		_, err := s.Scan(ctx, thzlab.ScanRequest{Out: run, Object: "digit:6", Mode: mode, WidthMM: 12})
		wantError(t, err, "stopped by the operator", "thzlab resume")
		target := s.Twin().Motors[0].CounterMM
		must(0, s.Close())
		if stopped := s.Twin().Motors[0].CounterMM; !errors.Is(err, context.Canceled) || mode == "fly" && stopped == target {
			t.Errorf("%s: the stage ran on to %.2f mm", mode, stopped)
		}
		partial := read(run)
		wantError(t, partial.RequirePower(run), "partial")

		// A power cut leaves half a record.
		file := must(os.OpenFile(partial.folder.Path(scan.JournalFile), os.O_APPEND|os.O_WRONLY, 0))
		must(file.WriteString(`0badc0de {"segment":5,"readi`))
		must(0, file.Close())
		must(thzlab.ResumeScan(t.Context(), run, thzlab.LabOptions{Config: config}))
		im := read(run)
		im.verify(t, config)
		readings, last := 0, int64(0)
		must(0, im.folder.Follow().Each(func(r scan.Record) error {
			for _, reading := range r.Readings {
				if readings++; reading.UnixNS <= last || reading.UnixNS > time.Now().UnixNano() {
					t.Errorf("%s: reading %d is stamped %d, after %d", mode, readings, reading.UnixNS, last)
				}
				last = reading.UnixNS
			}
			return nil
		}))
		if readings != 169 {
			t.Errorf("%s: %d readings for 169 points", mode, readings)
		}
	}
}

func TestResumeAfterTheAssemblyMoved(t *testing.T) {
	config := benchConfig("sim", 4)
	ctx, cancel := context.WithCancel(t.Context())
	s := openCalibrated(t, thzlab.LabOptions{Config: config, Progress: atPoint(80, cancel)})
	run := s.nextRun()
	_, err := s.Scan(ctx, thzlab.ScanRequest{Out: run, Object: "digit:6", WidthMM: 12})
	wantError(t, err, "80 of 169")
	must(0, s.Close())
	config.Twin.Stack.ShiftXMM = []float64{0, 0, 1.5}
	must(thzlab.ResumeScan(t.Context(), run, thzlab.LabOptions{Config: config}))
	read(run).verify(t, config) // all of it is of the moved stack
}

func TestUnattendedHomingNeedsAClearPath(t *testing.T) {
	for _, clear := range []bool{true, false} {
		config := benchConfig("sim", 1)
		config.Stages.PathClear = clear
		var s *session
		scanning := false
		options := thzlab.LabOptions{Config: config, Dir: t.TempDir()}
		options.Progress = atPoint(5, func() { scanning = true; s.injectAfter(0, sim.Fault{Kind: "stall-y", LostMM: 1}) })
		options.Operator = instruments.OperatorFunc(func(context.Context, instruments.Prompt) error {
			if scanning {
				return errors.New("nobody is there")
			}
			return nil
		})
		s = open(t, options)
		_, err := s.Scan(t.Context(), thzlab.ScanRequest{Out: s.nextRun(), Object: "digit:0", WidthMM: 4})
		if clear {
			must(0, err)
			continue
		}
		wantError(t, err, "nobody is there", "0 of 25 points")
		must(0, s.Close())
		// The controller still says that it is homed, but the next command knows better.
		if _, homed := open(t, options).Position(); homed {
			t.Error("the stall was forgotten")
		}
	}
}

func TestPause(t *testing.T) {
	config, pauser := benchConfig("sim", 5), new(scan.Pauser)
	var s *session
	var asked, held time.Duration
	var resumed atomic.Bool
	pause := atPoint(26, func() {
		asked = s.Twin().Elapsed() + 400*time.Millisecond
		s.Twin().At(asked, pauser.Pause)
	})
	s = openCalibrated(t, thzlab.LabOptions{Config: config, Pauser: pauser, Progress: func(p scan.Progress) {
		pause(p)
		if p.Event != nil && p.Event.Kind == scan.EventPause {
			held = s.Twin().Elapsed()
			time.AfterFunc(20*time.Millisecond, func() { resumed.Store(true); pauser.Resume() })
		} else if held != 0 && !resumed.Load() {
			t.Error("the scan went on during the pause")
		}
	}})
	im := s.scan(thzlab.ScanRequest{Object: "digit:2", Mode: "fly", WidthMM: 12})
	im.verify(t, config)
	if held < asked || held > asked+100*time.Millisecond || !slices.Contains(im.events(), "pause") {
		t.Errorf("asked to pause at %v, paused at %v", asked, held)
	}
}
