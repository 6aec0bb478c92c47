package benchtest

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/twin"
	"github.com/thzlab/thzlab/scan"
)

// careless is an operator who confirms some prompts without carrying them out.
type careless struct {
	*session
	asked   []string
	ignores func(instruments.Prompt) bool
	last    instruments.Prompt // mount that was carried out
	knobDB  float64
}

// openCareless undoes each ignored prompt after the twin has carried it out.
func openCareless(t *testing.T, config *thzlab.BenchConfig) *careless {
	c := &careless{ignores: func(instruments.Prompt) bool { return false }}
	c.session = openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true, Prompted: func(p instruments.Prompt, done bool) error {
		if !done {
			c.asked = append(c.asked, p.Text)
			return nil
		}
		switch ignored := c.ignores(p); {
		case ignored && p.Kind == instruments.PromptMount:
			return c.Twin().Ask(t.Context(), c.last)
		case ignored:
			return c.Twin().Ask(t.Context(), instruments.Prompt{Kind: instruments.PromptAttenuate, AttenuationDB: c.knobDB})
		case p.Kind == instruments.PromptMount:
			c.last, c.knobDB = p, p.AttenuationDB
		case p.Kind == instruments.PromptAttenuate:
			c.knobDB = p.AttenuationDB
		}
		return nil
	}})
	c.asked = nil
	return c
}

// ignore picks the prompts to ignore by their number, from 1, among those that match.
func (c *careless) ignore(matches func(instruments.Prompt) bool, numbers ...int) {
	n := 0
	c.asked, c.ignores = nil, func(p instruments.Prompt) bool {
		if !matches(p) {
			return false
		}
		n++
		return slices.Contains(numbers, n)
	}
}

func (c *careless) wasAsked(text string) bool {
	return slices.ContainsFunc(c.asked, func(asked string) bool { return strings.Contains(asked, text) })
}

func forOpenBeam(p instruments.Prompt) bool { return p.Mount.Object == instruments.OpenBeam }

func TestTheOpenBeamIsAskedForUntilTheStackIsOut(t *testing.T) {
	t.Parallel()
	slow(t)
	for name, change := range map[string]func(*thzlab.BenchConfig){
		"as calibrated": func(*thzlab.BenchConfig) {},
		// Neither speckle nor the calibration's level tells the stack from the open beam here.
		"a wide probe and a synthesizer": func(c *thzlab.BenchConfig) {
			c.Probe, c.Source = design.Probe{Kind: design.ProbeAperture, SizeMM: 8}, benchConfig("sim-sweep", 1).Source
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := benchConfig("sim", 2)
			config.LockIn.MonitorInput = 0
			change(config)
			c := openCareless(t, config)
			for _, direction := range directions {
				for _, ignored := range [][]int{{1}, {2}, {1, 2}, {2, 3}} {
					must(0, c.Mount(t.Context(), "digit:7", "forward", ""))
					c.ignore(forOpenBeam, ignored...)
					im := c.scan(thzlab.ScanRequest{Object: "digit:3", Direction: direction, Mode: "fly", WidthMM: 12})
					if _, power := im.agreement(im.truth(config, im.Raster)); !(math.Abs(power) < 0.03) {
						t.Errorf("%s, ignoring %v: the power is %+.0f%% off after %q", direction, ignored, 100*power, c.asked)
					}
					c.ignore(forOpenBeam)
				}
			}
			c.ignore(forOpenBeam, 1, 2, 3)
			must(0, c.Mount(t.Context(), "digit:7", "forward", ""))
			c.ignore(forOpenBeam, 2, 3, 4)
			run := c.nextRun()
			_, err := c.Scan(t.Context(), thzlab.ScanRequest{Out: run, Object: "digit:3", Mode: "fly", WidthMM: 12})
			wantError(t, err, "after 3 requests to take the assembly out", "169 of 169 points are kept")
			if must(c.Resume(t.Context(), run)); !c.wasAsked("Once more, as the readings are as with the assembly in") {
				t.Errorf("asked %q", c.asked)
			}
		})
	}
}

// The source halves at any moment of two scans, on a bench whose config says nothing about drift.
func TestDriftHasAReferenceByDefault(t *testing.T) {
	t.Parallel()
	slow(t)
	for afterS := 20.0; afterS < 260; afterS += 17 {
		config := benchConfig("sim", 2)
		config.LockIn.MonitorInput = 0
		const startS = 2000
		config.Twin.Source.Steps = []twin.SourceStep{{AtS: startS + afterS, Factor: 0.5}}
		s := openCalibrated(t, thzlab.LabOptions{Config: config, Rehearse: true})
		must(0, s.Wait(t.Context(), instruments.Seconds(startS)-s.Twin().Elapsed()))
		forward := s.scan(thzlab.ScanRequest{Object: "digit:3", Mode: "fly", WidthMM: 12})
		backward := s.scan(thzlab.ScanRequest{Object: "digit:3", Mode: "fly", WidthMM: 12, Direction: "backward"})
		if off := ratioError(config, forward, backward); !(math.Abs(off) < 0.04) {
			t.Errorf("after %g s: the ratio is %+.0f%% off; events: %q, %q", afterS, 100*off, forward.events(), backward.events())
		}
	}
}

// lens is a model that focuses the light through a wide object to hundreds of times the open beam.
func lens(t *testing.T) (model, object string) {
	const features, focusMM, wavelengthMM, index = 80, 30.0, 0.75, 1.7
	d := must(design.Parse("lens", []byte(`
		name = "lens"
		task = "unidirectional-imager"
		wavelength_mm = 0.75
		sampling_mm = 0.25
		gaps_mm = [1, 30]
		layers = {count = 1, features = 80, feature_mm = 0.5, index = 1.7, relief_mm = 1.1}
		input = {pixels = 2, pixel_mm = 16, encoding = "amplitude"}
		output = {pixels = 2, pixel_mm = 16}`)))
	thickness := mat.NewDense(features, features, nil)
	thickness.Apply(func(y, x int, _ float64) float64 {
		detourMM := math.Hypot(focusMM, 0.5*math.Hypot(float64(x)-39.5, float64(y)-39.5)) - focusMM
		return (wavelengthMM - math.Mod(detourMM, wavelengthMM)) / (index - 1)
	}, thickness)
	model, object = filepath.Join(t.TempDir(), "lens.npz"), filepath.Join(t.TempDir(), "wide.csv")
	must(0, (&design.Model{Design: d, ThicknessMM: []*mat.Dense{thickness}}).Save(model))
	must(0, os.WriteFile(object, []byte("1,1\n1,1\n"), 0o666))
	return model, object
}

func TestAFocusThatSaturatesGetsMoreAttenuation(t *testing.T) {
	slow(t)
	config := benchConfig("sim", 1)
	config.Twin.Stack, config.Twin.Detector.Noise = twin.Stack{}, 0.01 // so that one point, the peak, can be judged
	model, object := lens(t)
	c := openCareless(t, config)
	isTurn := func(p instruments.Prompt) bool { return p.Kind == instruments.PromptAttenuate }
	for _, mode := range []string{"step", "fly"} {
		// With the raster about the focus, the first landmark already saturates.
		for _, centre := range []instruments.Point{{}, {XMM: 3, YMM: -3}} {
			c.ignore(isTurn, 1)
			im := c.scan(thzlab.ScanRequest{Model: model, Object: object, Mode: mode, Centre: centre, WidthMM: 10, StepMM: 0.5})
			want := im.truth(config, im.Raster)
			must(0, im.RequirePower("focus"))
			if peak, power := mat.Max(im.Power)/mat.Max(want), mat.Sum(im.Power)/mat.Sum(want); mat.Max(want) < 200 ||
				math.Abs(peak-1) > 0.1 || math.Abs(power-1) > 0.05 {
				t.Errorf("%s about %v: the peak is %.2f of the true %.0f, and the power %.2f", mode, centre, peak, mat.Max(want), power)
			}
			if !c.wasAsked("The detector saturates. Turn the attenuator to 20 dB") || !c.wasAsked("Once more") ||
				c.knobDB != 10 || !im.hasEvent("so the scan goes on at 20 dB") || len(im.Status.Warnings) > 0 {
				t.Errorf("%s about %v: left at %g dB after %q, with the warnings %q", mode, centre, c.knobDB, c.asked, im.Status.Warnings)
			}
		}
	}
	must(0, c.Move(t.Context(), instruments.Point{}, "forward"))
	if reading := must(c.Read(t.Context())); reading.Power != nil || reading.Problem != "saturated" {
		t.Errorf("the focus reads %+v", reading)
	}

	// Without a calibration the scan cannot know, so it is the calibration that is applied later that refuses.
	raw := c.scan(thzlab.ScanRequest{Model: model, Object: object, WidthMM: 4, Uncalibrated: true})
	late := must(calibrate.Measure(raw.folder, must(c.Calibrate(t.Context(), nil)).Calibration))
	if wantError(t, late.RequirePower("raw"), "saturated the detector"); !math.IsNaN(late.Power.At(2, 2)) {
		t.Errorf("the focus passes as %g", late.Power.At(2, 2))
	}
}

func TestASaturatedScanResumesWithItsAttenuation(t *testing.T) {
	config := benchConfig("sim", 1)
	config.Twin.Stack = twin.Stack{}
	model, object := lens(t)
	refuse := true
	s := openCalibrated(t, thzlab.LabOptions{Config: config, Operator: instruments.OperatorFunc(func(_ context.Context, p instruments.Prompt) error {
		if refuse && strings.Contains(p.Text, "saturates. Turn the attenuator to 30") {
			return errors.New("declined")
		}
		return nil
	})})
	run := s.nextRun()
	_, err := s.Scan(t.Context(), thzlab.ScanRequest{Out: run, Model: model, Object: object, Centre: instruments.Point{XMM: 3, YMM: -3}, WidthMM: 8})
	wantError(t, err, "declined")
	refuse = false
	must(s.Resume(t.Context(), run))
	im := read(run)
	if point, _ := errorsDB(im.Power, im.truth(config, im.Raster)); !(point < 1.5) {
		t.Errorf("a point is %.1f dB off; events: %q", point, im.events())
	}
}

func TestAFolderThatIsLostInMidScan(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a folder with an open file cannot be removed there")
	}
	var early []byte
	for want, lose := range map[string]func(run string) error{
		"nothing of it is left": os.RemoveAll,
		"where it was moved to": func(run string) error { return os.Rename(run, run+"-moved") },
		"it now holds 12 of them": func(run string) error {
			return errors.Join(os.Rename(run, run+"-old"), os.CopyFS(run, os.DirFS(run+"-old")))
		},
		"it now holds 3 of them":       func(run string) error { return os.WriteFile(filepath.Join(run, scan.JournalFile), early, 0o666) },
		"its calibration.json is gone": func(run string) error { return os.Remove(filepath.Join(run, scan.CalibrationFile)) },
	} {
		run := filepath.Join(t.TempDir(), "run")
		copyIt := atPoint(3, func() { early = must(os.ReadFile(filepath.Join(run, scan.JournalFile))) })
		loseIt := atPoint(12, func() { must(0, lose(run)) })
		s := openCalibrated(t, thzlab.LabOptions{Config: benchConfig("sim", 1), Rehearse: true, Progress: func(p scan.Progress) { copyIt(p); loseIt(p) }})
		_, err := s.Scan(t.Context(), thzlab.ScanRequest{Out: run, Object: "digit:3", WidthMM: 4})
		wantError(t, err, "deleted, moved or replaced", want)
	}
}
