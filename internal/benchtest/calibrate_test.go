package benchtest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/twin"
	"github.com/thzlab/thzlab/internal/study"
)

// calibrateBy runs a calibration with an operator who gets some prompts wrong.
func calibrateBy(t *testing.T, draft *calibrate.Draft, slip func(*instruments.Prompt)) (asked []string, err error) {
	config := benchConfig("sim", 1)
	tw := must(twin.Open(twin.Options{Bench: config.Config, Settings: *config.Twin}))
	operator := instruments.OperatorFunc(func(ctx context.Context, p instruments.Prompt) error {
		asked = append(asked, p.Text)
		slip(&p)
		return tw.Ask(ctx, p)
	})
	b := must(bench.Open(t.Context(), config.Config, bench.Options{Dial: tw.Dial, Clock: tw, Operator: operator}))
	must(0, b.Do(t.Context(), func(ctx context.Context, on bench.Session) error { return on.Stages.Home(ctx, true) }))
	return asked, calibrate.Run(t.Context(), b, draft, nil, func() error { return nil })
}

func TestSlipsAtTheKnobAreNoticed(t *testing.T) {
	for _, c := range []struct {
		asked, done float64
		want        string
	}{{0, 10, "has not risen"}, {10, 0, "from what this setting gave"}, {30, 20, "was not turned"},
		{30, 10, "wrong way"}, {40, 50, "too far"}, {70, 60, "was not turned"}} {
		slipped := false
		asked, err := calibrateBy(t, new(calibrate.Draft), func(p *instruments.Prompt) {
			if p.Kind == instruments.PromptAttenuate && p.AttenuationDB == c.asked && !slipped {
				p.AttenuationDB, slipped = c.done, true
			}
		})
		if err != nil || len(asked) != 12 || !slices.ContainsFunc(asked, func(text string) bool { return strings.Contains(text, c.want) }) {
			t.Errorf("%g dB for %g: error %v after %q", c.done, c.asked, err, asked)
		}
	}
	_, err := calibrateBy(t, new(calibrate.Draft), func(p *instruments.Prompt) { p.Blocked = false })
	wantError(t, err, "after 3 requests", "not blocked")
}

func TestASaturatedDetectorIsNamed(t *testing.T) {
	for _, workingDB := range []float64{0, 10} {
		config := benchConfig("sim", 1)
		config.Twin.Detector.OpenBeamDB, config.Receiver.AttenuationDB = 100, workingDB
		_, err := open(t, thzlab.LabOptions{Config: config, Rehearse: true}).Calibrate(t.Context(), nil)
		if wantError(t, err, "the detector is saturated"); strings.Contains(err.Error(), "was not turned") {
			t.Errorf("at %g dB: %v", workingDB, err)
		}
	}
}

func TestTheDoctorDoesNotPassOverAMissingSignal(t *testing.T) {
	for _, name := range []string{"sim", "sim-grbl"} {
		for _, waistMM := range []float64{0, 2} { // the probe starts far from the axis, and so outside a narrow beam
			config := benchConfig(name, 1)
			config.Illumination.WaistMM = waistMM
			findings := must(thzlab.Doctor(t.Context(), thzlab.LabOptions{Config: config, Dir: t.TempDir()}, nil)).Findings
			signal := findings[slices.IndexFunc(findings, func(f bench.Finding) bool { return f.Part == "signal" })]
			if dark := waistMM != 0; !signal.Healthy || signal.Doubtful != dark || strings.HasPrefix(signal.Text, "none") != dark {
				t.Errorf("%s with a waist of %g mm: %+v", name, waistMM, signal)
			}
		}
	}
}

func TestAFailedFitIsNotResumed(t *testing.T) {
	draft := new(calibrate.Draft)
	_, err := calibrateBy(t, draft, func(p *instruments.Prompt) {
		if p.AttenuationDB == 30 {
			p.AttenuationDB = 34.5
		}
	})
	wantError(t, err, "the 30 dB step lies")
	if asked, err := calibrateBy(t, draft, func(*instruments.Prompt) {}); err != nil || len(asked) != 11 {
		t.Errorf("the next try gave %v after %q", err, asked)
	}
}

func TestTheLatestCalibrationIsUsedWhateverItsName(t *testing.T) {
	s := open(t, thzlab.LabOptions{Config: benchConfig("sim", 1)})
	old, latest := must(s.Calibrate(t.Context(), nil)), must(s.Calibrate(t.Context(), nil))
	folder := filepath.Dir(old.File)
	must(0, os.Rename(old.File, filepath.Join(folder, "old.json")))
	must(0, os.WriteFile(filepath.Join(folder, "._old.json"), []byte("\x00\x05\x16\x07"), 0o666)) // as macOS leaves them
	if got := s.scan(thzlab.ScanRequest{Object: "digit:1", WidthMM: 2}).Calibration.ID; got != latest.ID {
		t.Errorf("used %s; the latest is %s", got, latest.ID)
	}
}

func TestMeasuredStepsUndoAnAttenuatorError(t *testing.T) {
	config := benchConfig("sim", 1)
	config.Twin.Detector.AttenuatorError = 0.03
	s := open(t, thzlab.LabOptions{Config: config, Rehearse: true})
	spanDB := func(steps []float64) float64 { // of what is truly 30 dB
		cal, curve := must(s.Calibrate(t.Context(), steps)), config.Twin.Detector.Curve()
		high, _ := cal.Power(curve(1e5), 0)
		low, _ := cal.Power(curve(1e2), 0)
		return 10 * math.Log10(high/low)
	}
	if marked, measured := spanDB(nil), spanDB([]float64{0, 10.3, 20.6, 30.9, 41.2, 51.5, 61.8, 72.1}); math.Abs(marked-29.1) > 0.1 ||
		math.Abs(measured-30) > 0.1 {
		t.Errorf("30 dB reads as %.2f by the markings and %.2f by the measured steps", marked, measured)
	}
	_, err := s.Calibrate(t.Context(), []float64{0, 10, 50, 30})
	wantError(t, err, "20 dB marking")
}

func TestCalibrationIsTiedToItsConditions(t *testing.T) {
	config := benchConfig("sim", 1)
	s := open(t, thzlab.LabOptions{Config: config})
	request := thzlab.ScanRequest{Object: "digit:1", WidthMM: 2}
	early := s.scan(request)
	wantError(t, early.RequirePower("early"), "without a calibration")
	cal := must(s.Calibrate(t.Context(), nil))
	if later := must(calibrate.Measure(early.folder, cal.Calibration)); later.Power == nil || later.Volts.At(1, 1) != early.Volts.At(1, 1) {
		t.Error("a later calibration does not turn the same volts into power")
	}
	settings := s.LockIn()
	settings.TimeConstantMS = 10
	must(0, s.SetLockIn(t.Context(), settings))
	if s.scan(request).Power == nil {
		t.Error("another time constant lost the calibration")
	}
	settings.Reserve = "high"
	must(0, s.SetLockIn(t.Context(), settings))
	request.Out = s.nextRun()
	_, err := s.Scan(t.Context(), request)
	wantError(t, err, "reserve normal, not high", "calibrate again")
	request.Uncalibrated = true
	_, err = calibrate.Measure(s.scan(request).folder, cal.Calibration)
	wantError(t, err, "reserve normal, not high")
}

func TestCalibrationAndAlignmentResume(t *testing.T) {
	slow(t)
	var asked []string
	failAt := 6
	options := thzlab.LabOptions{Config: benchConfig("sim", 1), Dir: t.TempDir()}
	options.Operator = instruments.OperatorFunc(func(_ context.Context, p instruments.Prompt) error {
		if asked = append(asked, p.Text); len(asked) == failAt {
			return errors.New("interrupted")
		}
		return nil
	})
	work := filepath.Join(options.Dir, "work")
	job := func(l *thzlab.Lab) (*thzlab.CalibrationResult, error) { return l.CalibrateIn(t.Context(), work, nil) }
	_, err := thzlab.WithLab(t.Context(), options, job)
	wantError(t, err, "interrupted")
	asked, failAt = nil, 0
	first := must(thzlab.WithLab(t.Context(), options, job))
	if len(asked) != 9 || !strings.Contains(asked[1], "to 10 dB") {
		t.Errorf("went on with %q", asked)
	}
	asked = nil
	if again := must(thzlab.WithLab(t.Context(), options, job)); again.File != first.File || asked != nil {
		t.Errorf("a finished calibration asked %q and gave %s, not %s", asked, again.File, first.File)
	}

	ctx, cancel := context.WithCancel(t.Context())
	options.Progress = atPoint(500, cancel)
	s := open(t, options)
	_, err = s.FindAxisIn(ctx, work, "backward")
	wantError(t, err, "ended early")
	axis := must(s.FindAxisIn(t.Context(), work, "backward"))
	asked = nil
	if again := must(s.FindAxisIn(t.Context(), work, "backward")); again.File != axis.File || again.Axis != axis.Axis || asked != nil ||
		math.Abs(axis.Frame.XMM-51.5) > 0.1 {
		t.Errorf("found %+v, then %+v after %q", axis, again, asked)
	}
}

// Long waves and a wide probe blur the smallest target's holes into each other.
func TestTheTargetSuitsTheWavelengthAndTheProbe(t *testing.T) {
	t.Parallel()
	horn := design.Probe{Kind: design.ProbeMode, SizeMM: 4}
	cases := []struct {
		ghz   float64
		probe design.Probe
	}{
		{140, horn}, {100, design.Probe{}}, {400, design.Probe{Kind: design.ProbeAperture, SizeMM: 8}},
		{100, horn}, {75, horn}, {140, design.Probe{Kind: design.ProbeMode, SizeMM: 6}},
	}
	for i, c := range cases[:study.Size(1, len(cases))] {
		config := benchConfig("sim", uint64(i+1))
		config.Source.FrequencyGHz, config.Probe, config.Twin.Axis = c.ghz, c.probe, twin.Axis{ErrorMM: 5, ErrorDeg: 2, MirrorY: i%2 == 0}
		operator := &listener{kind: instruments.PromptMount}
		s := open(t, thzlab.LabOptions{Config: config, Operator: operator})
		got, want := must(s.FindAxis(t.Context(), "forward")).Frame, s.Twin().TrueFrame("forward")
		offMM, offDeg := math.Hypot(got.XMM-want.XMM, got.YMM-want.YMM), math.Abs(got.RotationDeg-want.RotationDeg)
		printed := thzlab.AlignmentTargetFor(config)(0.75).HoleMM
		if t.Logf("%v: holes of %g mm, %.3f mm and %.2f degrees off", c, printed, offMM, offDeg); offMM > 0.15 || offDeg > 0.5 || got.MirrorY != want.MirrorY {
			t.Errorf("%v: found %+v, want %+v", c, got, want)
		}
		if !strings.Contains(operator.heard[0], fmt.Sprintf("holes are %g mm wide", printed)) {
			t.Errorf("holes of %g mm are printed, and the prompt is %q", printed, operator.heard[0])
		}
	}
	config := benchConfig("sim", 3)
	config.Source.FrequencyGHz, config.Probe, config.Origin.TargetHoleMM = 140, horn, 4
	_, err := open(t, thzlab.LabOptions{Config: config}).FindAxis(t.Context(), "forward")
	wantError(t, err, "three separate holes of 4 mm")
}
