package bench_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/sim"
)

func config() bench.Config {
	c := bench.DefaultConfig()
	c.Stages.Port, c.LockIn.Port, c.Stages.Park = "stages", "lockin", instruments.Point{XMM: 1, YMM: 1}
	c.Origin.Forward, c.Origin.Backward = instruments.Frame{XMM: 50, YMM: 50}, instruments.Frame{XMM: 50, YMM: 50}
	c.Scan.PatienceS = 5
	return c
}

var steadyInput = sim.Input{Volts: func(time.Duration) float64 { return 0.4 }, Aux: func(int, time.Duration) float64 { return 0 }}

func newRig(c bench.Config, quirks sim.Quirks) *sim.Rig {
	rig := sim.NewRig(sim.NewWorld(0, 1), c, sim.Timing{LatencyMS: 1, MoveLagMS: 1}, quirks, 1)
	rig.LockIn.Input = steadyInput
	return rig
}

func open(ctx context.Context, c bench.Config, rig *sim.Rig) (*bench.Bench, error) {
	agree := instruments.OperatorFunc(func(context.Context, instruments.Prompt) error { return nil })
	return bench.Open(ctx, c, bench.Options{Dial: rig.Dial, Clock: rig, Operator: agree})
}

func homeAndGo(to instruments.Point) bench.Job {
	return func(ctx context.Context, on bench.Session) error {
		return errors.Join(on.Stages.Home(ctx, true), on.Stages.MoveTo(ctx, to))
	}
}

func checkHome(ctx context.Context, on bench.Session) error {
	_, err := on.Stages.CheckHome(ctx)
	return err
}

// exercise opens a bench, homes, makes 60 moves both ways, checks where the stages truly are, and reads.
func exercise(t *testing.T, c bench.Config, rig *sim.Rig) error {
	b, err := open(t.Context(), c, rig)
	if err != nil {
		return err
	}
	defer b.Close()
	return b.Try(t.Context(), func(ctx context.Context, on bench.Session) error {
		if err := on.Stages.EnsureHomed(ctx); err != nil {
			return err
		}
		for i := range 60 {
			to := instruments.Point{XMM: 10 + 2*float64(i%3), YMM: 5 - float64(i%2)}
			if err := on.Stages.MoveTo(ctx, to); err != nil {
				return err
			}
			if x, y := rig.Motors[0].CarriageMM(rig.Elapsed()), rig.Motors[1].CarriageMM(rig.Elapsed()); math.Hypot(x-to.XMM, y-to.YMM) > 1e-4 {
				t.Fatalf("move %d to %v ended at (%g, %g)", i, to, x, y)
			}
		}
		sample, err := on.LockIn.Read(ctx)
		if err == nil && (math.Abs(sample.Volts-0.4) > 1e-3 || sample.Flags != 0) {
			t.Errorf("read %+v, want 0.4 V", sample)
		}
		return err
	})
}

// Failures that users of these instruments have reported. Every case also starts from the power-on state: near-zero homing speed,
// limit switches not set up, and the lock-in answering on GPIB. Replies in pieces and binary transfers are in package sr830,
// silent ports in package transport, and shifted rows in package benchtest.
func TestFieldFailures(t *testing.T) {
	twoUnits := func(c *bench.Config) {
		c.Stages.X.Port, c.Stages.X.Bay, c.Stages.Y.Port, c.Stages.Y.Bay = "x", 0, "y", 0
	}
	overGPIB := func(c *bench.Config) { c.LockIn.GPIBAddress = new(8) }
	cases := []struct {
		name    string
		wiring  func(*bench.Config) // of the rig and the host
		belief  func(*bench.Config) // of the host alone
		quirks  sim.Quirks
		earlier map[string]string // what another program sent, by port
		want    string            // in the error, if there is to be one
	}{
		{name: "settings live on the PC"},
		{name: "a rack addressed as a single unit", want: "at APT address 0x50; check the port and the bay settings, then power-cycle",
			belief: func(c *bench.Config) { c.Stages.X.Bay, c.Stages.Y.Bay, c.Stages.Y.Port = 0, 0, "elsewhere" }},
		{name: "a controller hung by the wrong addressing", earlier: map[string]string{"stages": "\x05\x00\x00\x00\x50\x01"}, want: "power-cycle"},
		{name: "status updates left running", earlier: map[string]string{"stages": "\x11\x00\x00\x00\x11\x01"}},
		{name: "homing at no speed", quirks: sim.Quirks{HomeStalls: true}, want: "homing did not find the switch"},
		{name: "homing towards the far end", quirks: sim.Quirks{HomesForward: true}, want: "runs away from the home switch"},
		{name: "jog bits set at rest", wiring: twoUnits, quirks: sim.Quirks{JogBitsAtRest: true, NoEndMessages: true}},
		{name: "a BSC201 called SCC201, replying from address 0", wiring: twoUnits, quirks: sim.Quirks{ZeroAddresses: true}},
		{name: "a BSC201 addressed by bay", wiring: twoUnits, belief: func(c *bench.Config) { c.Stages.X.Bay, c.Stages.Y.Bay = 1, 1 }},
		{name: "an unknown model", quirks: sim.Quirks{Model: "SCC001"}, want: "its units are unknown"},
		{name: "an unknown model vouched for", quirks: sim.Quirks{Model: "SCC001"}, belief: func(c *bench.Config) { c.Stages.AcceptModel = "SCC001" }},
		{name: "the older generation's units", wiring: func(c *bench.Config) { c.Stages.Controller = "bsc10x" }},
		{name: "the wrong generation's units", belief: func(c *bench.Config) { c.Stages.Controller = "bsc10x" }, want: `is a "BSC203"`},
		{name: "the wrong channel", belief: func(c *bench.Config) { c.Stages.Y.Bay = 3 }, want: "bay 3 of the BSC203 70000001 is empty"},
		{name: "short status blocks", quirks: sim.Quirks{ShortStatus: true}},
		{name: "move completed without data", quirks: sim.Quirks{BareEndMessages: true}},
		{name: "nothing after a move", quirks: sim.Quirks{NoEndMessages: true}},
		{name: "nothing after 50 moves", quirks: sim.Quirks{NeedsAcknowledgement: true}},
		{name: "the keep-alive", quirks: sim.Quirks{NeedsAcknowledgement: true}, belief: func(c *bench.Config) { c.Stages.Acknowledge = true }},
		{name: "a motherboard of type 32", quirks: sim.Quirks{HardwareType: 32}},
		{name: "a channel that never shows as enabled", quirks: sim.Quirks{NeverEnabled: true}},
		{name: "moves that end a few counts off", quirks: sim.Quirks{EndsOffCounts: 5, SettlingMS: 600}},
		{name: "the same without messages", quirks: sim.Quirks{EndsOffCounts: 5, SettlingMS: 600, NoEndMessages: true}},
		{name: "a counter that stands still while homing", quirks: sim.Quirks{FrozenWhileHoming: true}},
		{name: "rest reported in mid-move", quirks: sim.Quirks{FalseRest: 0.1}},
		{name: "no status without the keep-alive", quirks: sim.Quirks{MutesPolls: true}},
		{name: "positions that are out of date", quirks: sim.Quirks{StatusEveryMS: 100, NoEndMessages: true}},
		{name: "notices of unknown messages", quirks: sim.Quirks{RefusesExtras: true, MutesPolls: true}},
		{name: "settings that are rounded or not kept", quirks: sim.Quirks{RoundsSettings: true}},
		{name: "a NUL before each reply", wiring: overGPIB, quirks: sim.Quirks{PaddedReplies: true}},
		{name: "the ports exchanged", belief: func(c *bench.Config) { c.Stages.Port, c.LockIn.Port = "lockin", "stages" }, want: "stage x on lockin: no reply"},
		{name: "half a command and unread replies", earlier: map[string]string{"lockin": "OUTX 0;OUTP?1;OUTP?2\nSEN", "stages": "\x05\x00\x00\x00\x11\x01"}},
		{name: "an adapter that marks the end of replies", wiring: overGPIB},
		{name: "FAST mode left streaming", wiring: overGPIB, earlier: map[string]string{"lockin": "++auto 0\n++addr 8\nFAST 2;STRD\nSPTS?\n"}},
		{name: "the wrong GPIB address", wiring: overGPIB, belief: func(c *bench.Config) { c.LockIn.GPIBAddress = new(9) }, want: "its GPIB address"},
	}
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			c := config()
			if tc.wiring != nil {
				tc.wiring(&c)
			}
			rig := newRig(c, tc.quirks)
			if tc.belief != nil {
				tc.belief(&c)
			}
			for port, data := range tc.earlier {
				rig.Lines[port].Feed([]byte(data))
			}
			rig.Advance(time.Second)
			err := exercise(t, c, rig)
			if (err != nil) != (tc.want != "") || err != nil && !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got the error %v, want %q", err, tc.want)
			}
			if rig.Advance(rig.Elapsed() + time.Second); rig.Motors[0].Moving() || rig.Elapsed() > 4*time.Minute {
				t.Errorf("after %v, the stage is moving: %t", rig.Elapsed(), rig.Motors[0].Moving())
			}
		})
	}
}

func TestNoMoveEntersAKeepOutRegionOrLeavesTheTravel(t *testing.T) {
	c := config()
	region := bench.Box{MinXMM: 30, MaxXMM: 60, MinYMM: 20, MaxYMM: 45}
	c.Stages.KeepOut, c.Stages.X.MaxMM = []bench.Box{region}, 90
	reached := 0
	rapid.Check(t, func(t *rapid.T) {
		ctx, rig := context.Background(), newRig(c, sim.Quirks{})
		b, err := open(ctx, c, rig)
		if err == nil {
			err = b.Try(ctx, homeAndGo(instruments.Point{}))
		}
		if err != nil {
			t.Fatal(err)
		}
		var watch func()
		watch = func() {
			x, y := rig.Motors[0].CarriageMM(rig.Elapsed()), rig.Motors[1].CarriageMM(rig.Elapsed())
			if x < -1e-6 || x > 90.000001 || y < -1e-6 || y > 100.000001 || x > region.MinXMM && x < region.MaxXMM && y > region.MinYMM && y < region.MaxYMM {
				t.Fatalf("the probe is at (%g, %g)", x, y)
			}
			rig.At(rig.Elapsed()+50*time.Millisecond, watch)
		}
		watch()
		place := rapid.OneOf(rapid.Float64Range(-10, 110), rapid.Float64Range(15, 70), rapid.Just(math.NaN()))
		_ = b.Try(ctx, func(ctx context.Context, on bench.Session) error {
			for range 6 {
				if rapid.Bool().Draw(t, "one axis") {
					axis := bench.AxisIndex(rapid.IntRange(0, 1).Draw(t, "axis"))
					_, _ = on.Stages.Start(ctx, axis, place.Draw(t, "to"), instruments.Profile{SpeedMMS: 500, AccelerationMMS2: 500})
				} else if on.Stages.MoveTo(ctx, instruments.Point{XMM: place.Draw(t, "x"), YMM: place.Draw(t, "y")}) == nil {
					reached++
				}
			}
			return nil
		})
		rig.Advance(rig.Elapsed() + 15*time.Second)
	})
	if reached == 0 {
		t.Error("every move was refused")
	}
	if route, err := c.Stages.Route(instruments.Point{XMM: 10, YMM: 30}, instruments.Point{XMM: 50, YMM: 70}); err != nil || len(route) != 2 {
		t.Errorf("the way round the corner is %v, %v", route, err)
	}
}

func TestTheProbeIsParkedBeforeAMount(t *testing.T) {
	c := config()
	rig := newRig(c, sim.Quirks{})
	var kinds []instruments.PromptKind
	var at []float64
	operator := instruments.OperatorFunc(func(_ context.Context, p instruments.Prompt) error {
		kinds, at = append(kinds, p.Kind), append(at, rig.Motors[0].CarriageMM(rig.Elapsed()))
		return nil
	})
	b, err := bench.Open(t.Context(), c, bench.Options{Dial: rig.Dial, Clock: rig, Operator: operator})
	if err == nil {
		err = b.Ask(t.Context(), b.MountPrompt(instruments.Mount{Object: instruments.OpenBeam}))
	}
	// It was switched on at 27.3 mm.
	if err != nil || len(kinds) != 2 || kinds[0] != instruments.PromptConfirm || at[0] != 27.3 || math.Abs(at[1]-1) > 1e-6 {
		t.Errorf("asked %v at %v mm; %v", kinds, at, err)
	}
}

func TestTheHomeCheckAsksUnlessThePathIsClear(t *testing.T) {
	for _, tc := range []struct {
		parkMM    float64
		pathClear bool
		asks      bool
	}{{40, false, true}, {40, true, false}, {4, false, true}, {4, true, false}} {
		c, declined := config(), errors.New("declined")
		c.Stages.Park, c.Stages.PathClear = instruments.Point{XMM: tc.parkMM, YMM: tc.parkMM}, tc.pathClear
		rig := newRig(c, sim.Quirks{})
		decline := instruments.OperatorFunc(func(context.Context, instruments.Prompt) error { return declined })
		b, err := bench.Open(t.Context(), c, bench.Options{Dial: rig.Dial, Clock: rig, Operator: decline})
		if err == nil {
			err = b.Try(t.Context(), homeAndGo(instruments.Point{XMM: 60, YMM: 60}))
		}
		if err != nil {
			t.Fatal(err)
		}
		err = b.Try(t.Context(), checkHome)
		at := rig.Motors[0].CarriageMM(rig.Elapsed())
		if tc.asks && (!errors.Is(err, declined) || math.Abs(at-tc.parkMM) > 1e-4) || !tc.asks && (err != nil || at > 1e-4) {
			t.Errorf("%+v: ended at %g mm with %v", tc, at, err)
		}
	}
}

// Whatever the link's delays and the scatter of homing, no stall is reported where there was none.
func TestCheckHome(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ctx, c := context.Background(), config()
		c.Stages.HomeSpeedMMS = 5
		latencyMS := rapid.SampledFrom([]float64{1, 8, 60}).Draw(t, "latency")
		quirks := sim.SeenQuirks()
		quirks.HomingScatterS, quirks.FrozenWhileHoming = rapid.SampledFrom([]float64{0, 0.1, 0.3, 1}).Draw(t, "scatter"), rapid.Bool().Draw(t, "frozen")
		lostMM := rapid.OneOf(rapid.Just(0.0), rapid.Float64Range(0.1, 0.5), rapid.Float64Range(0.5, 5)).Draw(t, "lost")
		axis, sign := rapid.IntRange(0, 1).Draw(t, "axis"), rapid.SampledFrom([]float64{-1, 1}).Draw(t, "sign")
		rig := sim.NewRig(sim.NewWorld(0, rapid.Uint64().Draw(t, "seed")), c, sim.Timing{LatencyMS: latencyMS, MoveLagMS: 1}, quirks, 1)
		rig.LockIn.Input = steadyInput
		b, err := open(ctx, c, rig)
		if err == nil {
			err = b.Try(ctx, homeAndGo(instruments.Point{XMM: 30, YMM: 30}))
		}
		if err != nil {
			t.Fatal(err)
		}
		rig.Motors[axis].OffsetMM += sign * lostMM
		err = b.Try(ctx, checkHome)
		// Each homing is timed to within three polls of both axes, at 0.2 mm/s.
		pollS, scatterMM := (6*latencyMS+12)/1000, 0.2*quirks.HomingScatterS
		certain := lostMM > scatterMM+max(c.Stages.HomeToleranceMM, scatterMM)+0.2*6*pollS
		if lostMM == 0 && err != nil || certain && !errors.Is(err, instruments.ErrPosition) {
			t.Fatalf("got %v", err)
		}
	})
}

func TestAStageThatRunsTheWrongWayIsHalted(t *testing.T) {
	for _, to := range []instruments.Point{{XMM: 80, YMM: 50}, {XMM: 49, YMM: 50}, {XMM: 50, YMM: 10}} {
		c := config()
		c.Stages.Profile = instruments.Profile{SpeedMMS: 30, AccelerationMMS2: 30}
		rig := newRig(c, sim.Quirks{RunsAway: true})
		rig.Restore([]sim.MotorState{{CounterMM: 50, Homed: true}, {CounterMM: 50, Homed: true}})
		b, err := open(t.Context(), c, rig)
		if err == nil {
			err = b.Do(t.Context(), func(ctx context.Context, on bench.Session) error { return on.Stages.MoveTo(ctx, to) })
		}
		rig.Advance(rig.Elapsed() + 5*time.Second)
		ranMM := math.Hypot(rig.Motors[0].CounterMM-50, rig.Motors[1].CounterMM-50)
		if _, homed := b.Place(); err == nil || !strings.Contains(err.Error(), "halted at") || ranMM > 0.7 || homed {
			t.Errorf("sent to %v, it ran %.2f mm the other way, and is trusted: %t; %v", to, ranMM, homed, err)
		}
	}
}

func TestThePlaceAfterACancelledMoveIsReadBack(t *testing.T) {
	c := config()
	rig := newRig(c, sim.Quirks{StatusEveryMS: 100})
	b, err := open(t.Context(), c, rig)
	if err == nil {
		err = b.Try(t.Context(), homeAndGo(instruments.Point{}))
	}
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	rig.At(rig.Elapsed()+3*time.Second, cancel)
	err = b.Do(ctx, func(ctx context.Context, on bench.Session) error {
		return on.Stages.MoveTo(ctx, instruments.Point{XMM: 90})
	})
	at, homed := b.Place()
	if truth := rig.Motors[0].CarriageMM(rig.Elapsed() + time.Minute); !errors.Is(err, context.Canceled) || !homed ||
		math.Abs(at.XMM-truth) > 0.001 || truth > 40 {
		t.Errorf("the stage is at %.3f mm, and said to be at %v; %v", truth, at, err)
	}
}

func TestASessionEndsWithItsJob(t *testing.T) {
	c := config()
	b, err := open(t.Context(), c, newRig(c, sim.Quirks{}))
	var kept bench.Session
	if err == nil {
		err = b.Try(t.Context(), func(_ context.Context, on bench.Session) error { kept = on; return nil })
	}
	defer func() {
		if recover() == nil {
			t.Errorf("the lock-in was read outside a job; %v", err)
		}
	}()
	_, err = kept.LockIn.Read(t.Context())
}
