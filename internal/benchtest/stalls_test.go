package benchtest

import (
	"context"
	"errors"
	"math"
	"sync"
	"testing"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/sim"
	"github.com/thzlab/thzlab/internal/study"
	"github.com/thzlab/thzlab/scan"
)

// atEvent returns a progress callback that does something at the first event of a kind.
func atEvent(kind scan.EventKind, do func()) func(scan.Progress) {
	once := sync.OnceFunc(do)
	return func(p scan.Progress) {
		if p.Event != nil && p.Event.Kind == kind {
			once()
		}
	}
}

func (s *session) stall(axis string, mm float64) {
	s.Twin().Inject(sim.Fault{Kind: "stall-" + axis, LostMM: mm})
}

// The landmark is itself out of place after such a stall, so only the home switches show it.
func TestAStallBeforeTheFirstLandmark(t *testing.T) {
	slow(t)
	for name, c := range map[string]struct {
		axis, mode, object string
		lostMM             float64
		change             func(*thzlab.BenchConfig)
	}{
		"a tenth of a mm":                     {"x", "fly", "digit:5", 0.1, nil},
		"step mode":                           {"y", "step", "digit:5", 1, nil},
		"an image without contrast":           {"y", "fly", instruments.OpenBeam, 1, nil},
		"home is outside the travel":          {"x", "fly", "digit:5", 0.5, func(c *thzlab.BenchConfig) { c.Stages.X.MinMM = 2 }},
		"a controller that sends no messages": {"x", "fly", "digit:5", 0.1, func(c *thzlab.BenchConfig) { c.Twin.Quirks.NoEndMessages = true }},
	} {
		t.Run(name, func(t *testing.T) {
			config := benchConfig("sim", 3)
			if config.Stages.PathClear = false; c.change != nil {
				c.change(config)
			}
			var s *session
			var offsets [2]float64
			stall := atEvent(scan.EventStart, func() { s.stall(c.axis, c.lostMM) })
			s = openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true, Progress: func(p scan.Progress) {
				if stall(p); p.Event == nil {
					offsets = [2]float64{s.Twin().Motors[0].OffsetMM, s.Twin().Motors[1].OffsetMM}
				}
			}})
			im := s.scan(thzlab.ScanRequest{Object: c.object, Mode: c.mode, WidthMM: 6})
			if math.Hypot(offsets[0], offsets[1]) > 1e-3 || !im.hasEvent("home switch") || im.Status.Faults != 1 {
				t.Errorf("the image is shifted by %.3f mm; events: %q", offsets, im.events())
			}
		})
	}
}

// Rows 3 to 8 are out by 1 mm, and the second stall leaves too little of that for the landmark to see.
func TestStallsThatAllButCancel(t *testing.T) {
	config := benchConfig("sim", 3)
	var s *session
	out, back := atPoint(2*13, func() { s.stall("x", 1) }), atPoint(9*13, func() { s.stall("x", 0.92) })
	s = openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true, Progress: func(p scan.Progress) { out(p); back(p) }})
	im := s.scan(thzlab.ScanRequest{Object: "digit:5", Mode: "fly", WidthMM: 12})
	if im.verify(t, config); !im.hasEvent("home switch") {
		t.Errorf("the journal has %q", im.events())
	}
}

// Homing undoes the lost steps, so the landmark would vouch for rows that were measured with them.
func TestHomingBetweenAStallAndTheResume(t *testing.T) {
	config := benchConfig("sim", 3)
	ctx, cancel := context.WithCancel(t.Context())
	var s *session
	stall, stop := atPoint(13, func() { s.stall("x", 1.5) }), atPoint(130, cancel)
	s = openCalibrated(t, thzlab.LabOptions{Config: config, Progress: func(p scan.Progress) { stall(p); stop(p) }})
	run := s.nextRun()
	_, err := s.Scan(ctx, thzlab.ScanRequest{Out: run, Object: "digit:5", Mode: "fly", WidthMM: 12})
	wantError(t, err, "130 of 169")
	must(0, s.Close())
	other := open(t, thzlab.LabOptions{Config: config, Dir: s.dir})
	must(0, errors.Join(other.Home(t.Context()), other.Close()))
	must(thzlab.ResumeScan(t.Context(), run, thzlab.LabOptions{Config: config}))
	read(run).verify(t, config)
}

func TestAStageThatAlwaysStallsStopsTheScan(t *testing.T) {
	var s *session
	s = open(t, thzlab.LabOptions{Config: benchConfig("sim", 3), Rehearse: true, Progress: func(p scan.Progress) {
		if e := p.Event; e != nil && (e.Kind == scan.EventStart || e.Kind == scan.EventRecovered) {
			s.injectAfter(1, sim.Fault{Kind: "stall-y", LostMM: 0.4})
		}
	}})
	_, err := s.Scan(t.Context(), thzlab.ScanRequest{Out: s.nextRun(), Object: "digit:5", Mode: "fly", WidthMM: 4})
	wantError(t, err, "stage y", "time after time", "lower their speed", "0 of 25 points")
}

// The probe slips in mid-scan, and slips back on the way home, so that only the landmark can tell. A moved assembly looks the same.
// A short fly scan has its first row as its landmark, and one that also reads the open beam has a ring.
func TestASlipThatTheHomeSwitchesCannotSee(t *testing.T) {
	slow(t)
	for _, landmark := range study.Size([]string{"row"}, []string{"row", "ring"}) {
		for _, slipMM := range study.Size([]float64{0, 0.5}, []float64{0, 0.1, 0.2, 0.3, 0.5}) {
			caught, all := 0, seeds(4, 24)
			for _, seed := range all {
				config := benchConfig("sim", seed)
				config.Scan.OpenBeam = new(landmark == "ring")
				var s *session
				ctx, stop := context.WithCancel(t.Context())
				slip := atPoint(37*3, func() { s.Twin().Motors[seed%2].OffsetMM += slipMM * float64(int(seed/2%2)*2-1) })
				s = open(t, thzlab.LabOptions{Config: config, Rehearse: true, Progress: func(p scan.Progress) {
					switch slip(p); {
					case p.Event == nil:
					case p.Event.Kind == scan.EventFault:
						caught++
						stop()
					case p.Event.Kind == scan.EventCheck && p.Points == p.Total:
						stop()
					}
				}})
				request := thzlab.ScanRequest{Out: s.nextRun(), Object: digit(seed), Direction: directions[seed/4%2], Mode: "fly", HeightMM: study.Size(4.0, 36)}
				_, err := s.Scan(ctx, request)
				if wantError(t, err, "stopped by the operator"); read(request.Out).Header.Fly.Rowmark != (landmark == "row") {
					t.Errorf("the landmark is no %s", landmark)
				}
			}
			t.Logf("a %s sees %d of %d slips of %g mm", landmark, caught, len(all), slipMM)
			if slipMM == 0 && caught > 0 || slipMM >= 0.5 && caught < len(all) {
				t.Fail()
			}
		}
	}
}

// A short fly scan goes home by its first row, where it checks its position and measures its lag.
func TestAFlyScanOnSimTakes92Seconds(t *testing.T) {
	slow(t)
	var seconds spread
	for _, seed := range seeds(1, 20) {
		config := must(thzlab.LoadBench("sim"))
		config.Twin.Seed, config.Twin.Stack.Layers = seed, study.Size(design.Thin, design.Solid)
		s := openCalibrated(t, thzlab.LabOptions{Config: config})
		for _, direction := range directions {
			im := s.scan(thzlab.ScanRequest{Object: digit(seed), Direction: direction, Mode: "fly"})
			im.verify(t, config)
			seconds.add(im.Status.BenchSeconds)
		}
	}
	seconds.within(t, "fly scan (bench s)", 82, 92)
}

// A scan whose only landmark is its first row is stopped, and finds the stack as it was or moved.
func TestResumingByTheFirstRow(t *testing.T) {
	for _, c := range []struct {
		stopAt    func(scan.Progress) bool
		shiftMM   float64
		wantDoubt bool
	}{
		{func(p scan.Progress) bool { return p.Points >= 2*21 }, 0, false},
		{func(p scan.Progress) bool { return p.Points >= 2*21 }, 1.5, true},
		{func(p scan.Progress) bool { return p.Points == p.Total && p.Event != nil }, 1.5, true}, // vouched for, but not yet home
	} {
		config := benchConfig("sim", 4)
		ctx, cancel := context.WithCancel(t.Context())
		s := openCalibrated(t, thzlab.LabOptions{Config: config, Progress: func(p scan.Progress) {
			if c.stopAt(p) {
				cancel()
			}
		}})
		run := s.nextRun()
		_, err := s.Scan(ctx, thzlab.ScanRequest{Out: run, Object: "digit:6", Mode: "fly", WidthMM: 20, HeightMM: 6})
		wantError(t, err, "stopped by the operator")
		if must(0, s.Close()); c.shiftMM != 0 {
			config.Twin.Stack.ShiftXMM = []float64{0, 0, c.shiftMM}
		}
		must(thzlab.ResumeScan(t.Context(), run, thzlab.LabOptions{Config: config}))
		im := read(run)
		db := rmsErrorDB(im.Power, im.truth(config, im.Raster))
		if !(db < 0.35) || !im.Header.Fly.Rowmark || im.hasEvent("first row has changed") != c.wantDoubt {
			t.Errorf("moved by %g mm: %.2f dB rms off; events: %q", c.shiftMM, db, im.events())
		}
	}
}
