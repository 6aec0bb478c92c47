package benchtest

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/sim"
	"github.com/thzlab/thzlab/scan"
)

// harmlessQuirks is every quirk that a scan has to live with.
var harmlessQuirks = []struct {
	name string
	add  func(*sim.Quirks)
}{
	{"hardware type 32", func(q *sim.Quirks) { q.HardwareType = 32 }},
	{"short status", func(q *sim.Quirks) { q.ShortStatus = true }},
	{"no end messages", func(q *sim.Quirks) { q.NoEndMessages = true }},
	{"bare end messages", func(q *sim.Quirks) { q.BareEndMessages = true }},
	{"end messages need the keep-alive", func(q *sim.Quirks) { q.NeedsAcknowledgement = true }},
	{"polls need the keep-alive", func(q *sim.Quirks) { q.MutesPolls = true }},
	{"refuses extras", func(q *sim.Quirks) { q.RefusesExtras = true }},
	{"rounds settings", func(q *sim.Quirks) { q.RoundsSettings = true }},
	{"zero addresses", func(q *sim.Quirks) { q.ZeroAddresses = true }},
	{"never enabled", func(q *sim.Quirks) { q.NeverEnabled = true }},
	{"jog bits", func(q *sim.Quirks) { q.JogBitsAtRest = true }},
	{"ends a few counts off", func(q *sim.Quirks) { q.EndsOffCounts, q.SettlingMS = 8, 600 }},
	{"false rest", func(q *sim.Quirks) { q.FalseRest = 0.05 }},
	{"status at 10 Hz", func(q *sim.Quirks) { q.StatusEveryMS = 100 }},
	{"late status", func(q *sim.Quirks) { q.StatusLateMS = 30 }},
	{"frozen while homing", func(q *sim.Quirks) { q.FrozenWhileHoming = true }},
	{"homing scatter", func(q *sim.Quirks) { q.HomingScatterS = 0.3 }},
	{"S-curve", func(q *sim.Quirks) { q.SCurve = true }},
	{"no trigger cable", func(q *sim.Quirks) { q.NoTriggerCable = true }},
	{"stale magnitude", func(q *sim.Quirks) { q.StaleMagnitude = true }},
	{"terminated binary", func(q *sim.Quirks) { q.TerminatedBinary = true }},
	{"padded replies", func(q *sim.Quirks) { q.PaddedReplies = true }},
	{"busy synthesizer", func(q *sim.Quirks) { q.SynthesizerBusyS = 0.7 }},
}

// randomQuirks draws each with a chance of a third.
func randomQuirks(random *rand.Rand) (quirks sim.Quirks) {
	for _, quirk := range harmlessQuirks {
		if random.IntN(3) == 0 {
			quirk.add(&quirks)
		}
	}
	return quirks
}

func rmsErrorDB(got, want *mat.Dense) float64 {
	var db mat.Dense
	db.Apply(func(y, x int, power float64) float64 { return 10 * math.Log10(power/want.At(y, x)) }, got)
	return mat.Norm(&db, 2) / math.Sqrt(float64(len(db.RawMatrix().Data)))
}

func TestNoQuirkCostsAFault(t *testing.T) {
	t.Parallel()
	slow(t)
	var all sim.Quirks
	scanWith := func(name string, quirks sim.Quirks) {
		t.Run(name, func(t *testing.T) {
			config := benchConfig("sim-sweep", 5)
			if config.Twin.Quirks = quirks; quirks.NoTriggerCable {
				config.Stages.TriggerMode = 0x8A
			}
			options := thzlab.LabOptions{Config: config, Rehearse: true, Notify: func(text string) {
				if strings.HasPrefix(text, "fault:") {
					t.Error(text)
				}
			}}
			s := openCalibrated(t, options)
			for _, request := range []thzlab.ScanRequest{{Mode: "step", WidthMM: 6}, {Mode: "fly", WidthMM: 36, HeightMM: 8}} {
				request.Object = "digit:5"
				im := s.scan(request)
				// Noise alone gives 0.22 dB.
				if db := rmsErrorDB(im.Power, im.truth(config, im.Raster)); !(db < 0.35) || im.Status.Faults > 0 {
					t.Errorf("%s: %.2f dB rms off; events: %q", request.Mode, db, im.events())
				}
			}
		})
	}
	for _, quirk := range harmlessQuirks {
		var one sim.Quirks
		quirk.add(&one)
		quirk.add(&all)
		scanWith(quirk.name, one)
	}
	scanWith("all at once", all)
}

func TestSlowChopping(t *testing.T) {
	config := benchConfig("sim", 2)
	config.LockIn.ChopHz = 20
	s := openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true})
	for _, mode := range []string{"step", "fly"} {
		im := s.scan(thzlab.ScanRequest{Object: "digit:5", Mode: mode, WidthMM: 12})
		if im.verify(t, config); !im.Header.LockIn.Synchronous || im.Status.Faults > 0 {
			t.Errorf("%s: scanned with %+v; events: %q", mode, im.Header.LockIn, im.events())
		}
	}
	// The synchronous filter does not act here.
	config.LockIn.ChopHz, config.LockIn.TimeConstantMS = 220, 1
	wantError(t, config.Validate(), "ripple", "raise time_constant_ms")
}

// watchMotion fails the test if a stage sets off while held says that none may.
func (s *session) watchMotion(held func() bool) {
	var was [2]bool
	s.Twin().Tick = func() {
		for i, motor := range s.Twin().Motors {
			if motor.Moving() && !was[i] && held() {
				s.t.Errorf("stage %d set off at %v", i, s.Twin().Elapsed())
			}
			was[i] = motor.Moving()
		}
	}
}

func TestNothingMovesWhileARecoveryIsPaused(t *testing.T) {
	config, pauser := benchConfig("sim", 5), new(scan.Pauser)
	var s *session
	fail := atPoint(26, func() {
		s.injectAfter(0.1, sim.Fault{Kind: "stage-cable", ForS: 10})
		s.injectAfter(0.2, sim.Fault{Kind: "stage-power-cycle"})
		s.Twin().At(s.Twin().Elapsed()+5*time.Second, pauser.Pause)
	})
	resume := atEvent(scan.EventPause, func() {
		must(0, s.Wait(t.Context(), time.Hour)) // which is no loss of patience
		pauser.Resume()
	})
	s = openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true, Pauser: pauser, Progress: func(p scan.Progress) { fail(p); resume(p) }})
	s.watchMotion(pauser.Paused)
	im := s.scan(thzlab.ScanRequest{Object: "digit:2", Mode: "fly", WidthMM: 12})
	if im.verify(t, config); !im.hasEvent("pause") {
		t.Errorf("the journal has %q", im.events())
	}
}

func TestAPauseHoldsAnyMove(t *testing.T) {
	pauser := new(scan.Pauser)
	s := open(t, thzlab.LabOptions{Config: benchConfig("sim", 1), Rehearse: true, Pauser: pauser})
	s.watchMotion(pauser.Paused)
	pauser.Pause()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := s.Move(ctx, instruments.Point{XMM: 9, YMM: 9}, ""); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the move ended with %v", err)
	}
}

func TestARefusedSourceSettingIsForgotten(t *testing.T) {
	config := benchConfig("sim-sweep", 1)
	config.Source.Oscillator.MaxGHz, config.Source.Synthesizer.MaxGHz = 30, 30 // more than the synthesizers have
	s := open(t, thzlab.LabOptions{Config: config})
	before := must(s.Read(t.Context()))
	wantError(t, s.SetSource(t.Context(), 800, nil), "refuses")
	if after := must(s.Read(t.Context())); s.FrequencyGHz() != 400 || math.Abs(after.Volts-before.Volts) > 0.02 {
		t.Errorf("at %g GHz it reads %.3f V, after %.3f V", s.FrequencyGHz(), after.Volts, before.Volts)
	}
}

func TestAClosedLabStaysClosed(t *testing.T) {
	s := open(t, thzlab.LabOptions{Config: benchConfig("sim-sweep", 1)})
	must(s.Read(t.Context()))
	must(0, s.Close())
	_, err := s.Read(t.Context())
	if wantError(t, err, "closed"); s.Twin().Synthesizer.State.On {
		t.Error("the source is on")
	}
}
