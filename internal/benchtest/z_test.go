package benchtest

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/sim"
	"github.com/thzlab/thzlab/scan"
)

// listener is an operator who notes the texts of one kind of prompt, and refuses them while told to.
type listener struct {
	kind   instruments.PromptKind
	heard  []string
	refuse bool
}

var errRefused = errors.New("refused")

func (l *listener) Ask(_ context.Context, p instruments.Prompt) error {
	if p.Kind != l.kind {
		return nil
	}
	if l.heard = append(l.heard, p.Text); l.refuse {
		return errRefused
	}
	return nil
}

func (l *listener) want(t *testing.T, texts ...string) {
	t.Helper()
	if !slices.Equal(l.heard, texts) {
		t.Errorf("the operator was asked %q, want %q", l.heard, texts)
	}
	l.heard = nil
}

// verifyZ also makes sure that the design's plane would not have passed.
func (im image) verifyZ(t *testing.T, config *thzlab.BenchConfig, zMM float64) {
	t.Helper()
	if im.folder.Header.ZMM != zMM {
		t.Errorf("the header has z = %g mm, want %g", im.folder.Header.ZMM, zMM)
	}
	im.verify(t, config)
	im.folder.Header.ZMM = 0
	if pcc, _ := im.agreement(im.truth(config, im.Raster)); zMM != 0 && pcc > 0.95 {
		t.Errorf("at z = %g mm the scan has a PCC of %.3f with the design's plane", zMM, pcc)
	}
}

func TestZByHand(t *testing.T) {
	const (
		beyond = "Move the probe along the beam until it is 6 mm beyond the design's output plane, further from the source (z = 6 mm). Do not move it sideways."
		short  = "Move the probe along the beam until it is 4 mm short of the design's output plane, nearer to the source (z = -4 mm). Do not move it sideways. " +
			"The probe will travel sideways at that distance, as far as its park position and home. Make sure that the holder is not in its way."
		back = "Move the probe along the beam back into the design's output plane (z = 0 mm). Do not move it sideways."
	)
	config, operator := benchConfig("sim", 1), &listener{kind: instruments.PromptPlace}
	s := openCalibrated(t, thzlab.LabOptions{Config: config, Operator: operator})
	request := thzlab.ScanRequest{Object: "digit:2", Mode: "fly", WidthMM: 15, ZMM: 6}
	s.scan(request).verifyZ(t, config, 6)
	s.scan(request).verifyZ(t, config, 6)
	operator.want(t, beyond)
	for _, zMM := range []float64{-100, 1001, math.NaN()} {
		_, err := s.Scan(t.Context(), thzlab.ScanRequest{Out: s.nextRun(), Object: "digit:2", ZMM: zMM})
		wantError(t, err, "z ")
	}
	wantError(t, s.MoveZ(t.Context(), -100, "forward"), "could touch the stack")

	// The command ends at a prompt, so the next cannot know where the probe is.
	request.Out, request.ZMM, request.Direction, operator.refuse = s.nextRun(), -4, "backward", true
	_, err := s.Scan(t.Context(), request)
	wantError(t, err, "refused", "thzlab resume")
	must(0, s.Close())
	operator.refuse = false
	options := thzlab.LabOptions{Config: config, Operator: operator, Dir: s.dir}
	must(thzlab.ResumeScan(t.Context(), request.Out, options))
	read(request.Out).verifyZ(t, config, -4)
	operator.want(t, short, short)

	for _, want := range [][]string{{back}, nil} {
		next := open(t, options)
		next.scanTo(s.nextRun(), thzlab.ScanRequest{Object: "digit:2", Mode: "fly", WidthMM: 15}).verifyZ(t, config, 0)
		operator.want(t, want...)
		must(0, next.Close())
	}
}

// At its Rayleigh range, a Gaussian beam has half of its intensity on the axis.
func TestOpenBeamSpreadsWithZ(t *testing.T) {
	const waistMM = 4
	config := benchConfig("sim", 1)
	config.Illumination.WaistMM = waistMM
	s := openCalibrated(t, thzlab.LabOptions{Config: config})
	must(0, s.MoveZ(t.Context(), math.Pi*waistMM*waistMM*400/design.SpeedOfLight, "forward"))
	must(0, s.Move(t.Context(), instruments.Point{}, "forward"))
	if power := *must(s.Average(t.Context(), 200)).Power; math.Abs(power-0.5) > 0.02 {
		t.Errorf("the power on the axis is %.3f, want 0.5", power)
	}
}

func TestSourceTunedByHand(t *testing.T) {
	config, operator := benchConfig("sim", 1), &listener{kind: instruments.PromptTune}
	s := openCalibrated(t, thzlab.LabOptions{Config: config, Operator: operator})
	request := thzlab.ScanRequest{Object: "digit:1", Mode: "fly", WidthMM: 12, FrequencyGHz: 385}
	s.scan(request).verify(t, config)
	operator.want(t, "Tune the source and the receiver to 385 GHz.")
	wantError(t, s.SetSource(t.Context(), 0.5, nil), "the frequency in GHz is 0.5")
	must(0, s.Close())

	request.FrequencyGHz = 0
	open(t, thzlab.LabOptions{Config: config, Operator: operator, Dir: s.dir}).scanTo(s.nextRun(), request).verify(t, config)
	operator.want(t, "Tune the source and the receiver to 400 GHz.")

	// With a synthesizer, only a mixer's oscillator is left to the operator.
	for response, want := range map[instruments.ResponseKind][]string{instruments.Logarithmic: {"Tune the receiver to 390 GHz."}, instruments.Linear: nil} {
		config = benchConfig("sim-sweep", 1)
		config.Source.Oscillator, config.Receiver.Response = nil, response
		s = open(t, thzlab.LabOptions{Config: config, Operator: operator})
		before := must(s.Read(t.Context())).Volts
		must(0, s.SetSource(t.Context(), 390, nil))
		if after := must(s.Read(t.Context())).Volts; after < before/2 {
			t.Errorf("a %s receiver reads %g V after %g V", response, after, before)
		}
		operator.want(t, want...)
	}
}

// withZ gives a built-in twin a z stage of its own kind.
func withZ(name string, seed uint64) *thzlab.BenchConfig {
	c := benchConfig(name, seed)
	if c.Stages.Z != nil {
		return c
	}
	lowMM := c.Stages.X.MinMM
	c.Stages.Z = &bench.ZAxis{Axis: bench.Axis{MinMM: lowMM, MaxMM: lowMM + 60}, CountsUp: bench.AwayFromSource,
		ForwardPlaneMM: new(lowMM + 20), BackwardPlaneMM: new(lowMM + 23)}
	if c.Stages.X.Port != "" {
		c.Stages.Z.Port = "z"
	}
	return c
}

func TestAZStageOnEachDriver(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"sim-z", "sim-lts", "sim-grbl", "sim-bridge"} {
		t.Run(name, func(t *testing.T) {
			config, operator := withZ(name, 2), &listener{kind: instruments.PromptPlace}
			progress := func(scan.Progress) {}
			s := openCalibrated(t, thzlab.LabOptions{Config: config, Operator: operator, Progress: func(p scan.Progress) { progress(p) }})
			request := thzlab.ScanRequest{Object: "digit:2", Mode: "fastest", WidthMM: 10, ZMM: 7}
			progress = atPoint(30, func() { s.injectAfter(0.1, sim.Fault{Kind: "stage-power-cycle"}) })
			s.scan(request).verifyZ(t, config, 7)

			// The stall comes on the way to the next plane, so the landmark is itself out of place.
			request.ZMM, request.Direction = -6, "backward"
			must(0, s.MoveZ(t.Context(), 7, "forward"))
			s.stall("z", 3)
			im := s.scan(request)
			if im.verifyZ(t, config, -6); im.Status.Faults == 0 {
				t.Errorf("events: %q", im.events())
			}
			operator.want(t)

			// A new command goes back to the plane of the scan that it resumes.
			ctx, cancel := context.WithCancel(t.Context())
			request.Out, progress = s.nextRun(), atPoint(30, cancel)
			_, err := s.Scan(ctx, request)
			wantError(t, err, "stopped by the operator")
			must(0, errors.Join(s.MoveZ(t.Context(), 10, "forward"), s.Close()))
			must(thzlab.ResumeScan(t.Context(), request.Out, thzlab.LabOptions{Config: config}))
			read(request.Out).verifyZ(t, config, -6)
		})
	}
}

func TestZLimits(t *testing.T) {
	config, operator := withZ("sim-z", 1), &listener{kind: instruments.PromptConfirm}
	s := open(t, thzlab.LabOptions{Config: config, Operator: operator, Rehearse: true})
	_, err := s.Scan(t.Context(), thzlab.ScanRequest{Out: s.nextRun(), Object: "digit:2", ZMM: 70})
	wantError(t, err, "stage z = -10 mm is outside its travel")
	operator.want(t)
	for _, zMM := range []float64{-2, -8, -5} {
		must(0, s.MoveZ(t.Context(), zMM, "forward"))
	}
	if len(operator.heard) != 2 || !strings.Contains(operator.heard[0], "z first") || !strings.Contains(operator.heard[1], "8 mm short") {
		t.Errorf("the operator was asked %q", operator.heard)
	}

	// A rail stands between the park position and the axis, from 2 mm before the design's plane on.
	rail := bench.Box{MinXMM: 20, MaxXMM: 28, MinYMM: 0, MaxYMM: 100, MinZMM: 62, MaxZMM: 100}
	config.Stages.KeepOut = []bench.Box{rail}
	s = open(t, thzlab.LabOptions{Config: config, Rehearse: true})
	s.Twin().Tick = func() {
		motors, now := s.Twin().Motors, s.Twin().Elapsed()
		if x, z := motors[bench.X].PlaceMM(now), motors[bench.Z].PlaceMM(now); x > rail.MinXMM && x < rail.MaxXMM && z > rail.MinZMM {
			t.Fatalf("the probe is in the rail, at x = %.1f mm and z = %.1f mm", x, z)
		}
	}
	request := thzlab.ScanRequest{Object: "digit:2", WidthMM: 2, ZMM: -1}
	s.scan(request)
	request.Out, request.ZMM = s.nextRun(), -5
	_, err = s.Scan(t.Context(), request)
	wantError(t, err, "keep-out region")
	must(0, s.Move(t.Context(), instruments.Point{XMM: -25}, "forward"))
	wantError(t, s.MoveZ(t.Context(), -5, "forward"), "keep-out region", "move the probe aside")
	must(0, s.Move(t.Context(), instruments.Point{}, "forward"))
	must(0, s.MoveZ(t.Context(), -5, "forward"))
	wantError(t, s.Move(t.Context(), config.Stages.Park, ""), "keep-out region")

	for want, change := range map[string]func(*bench.Stages){
		"needs forward_plane_mm":   func(s *bench.Stages) { s.Z.BackwardPlaneMM = nil },
		"counts_up":                func(s *bench.Stages) { s.Z.CountsUp = "" },
		"forward_plane_mm is 120":  func(s *bench.Stages) { s.Z.ForwardPlaneMM = new(120.0) },
		"stages.z are the same":    func(s *bench.Stages) { s.Z.Bay = 2 },
		"but there is no z stage":  func(s *bench.Stages) { s.Z, s.HomeFirst, s.KeepOut = nil, "x", []bench.Box{rail} },
		"if there is a z stage, z": func(s *bench.Stages) { s.Z = nil },
	} {
		config := withZ("sim-z", 1)
		change(&config.Stages)
		wantError(t, config.Validate(), want)
	}
}
