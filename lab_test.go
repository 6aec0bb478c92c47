package thzlab_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/twin"
	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/scan"
)

// testLab is a lab folder on a twin, and what its operator has been asked and told.
type testLab struct {
	*testing.T
	dir    string
	config *thzlab.BenchConfig
	mounts []string
	notes  string
	scans  int
}

func newLab(t *testing.T, benchName string) *testLab {
	config, err := thzlab.LoadBench(benchName)
	if err != nil {
		t.Fatal(err)
	}
	config.Twin.Stack.Layers = design.Thin
	return &testLab{T: t, dir: t.TempDir(), config: config}
}

func (l *testLab) options() thzlab.LabOptions {
	l.mounts, l.notes = nil, ""
	return thzlab.LabOptions{
		Dir: l.dir, Config: l.config,
		Notify: func(text string) { l.notes += text + "\n" },
		Prompted: func(p instruments.Prompt, done bool) error {
			if done && p.Kind == instruments.PromptMount {
				l.mounts = append(l.mounts, p.Mount.Object)
			}
			return nil
		},
	}
}

// scan takes a scan of a digit into a new folder.
func (l *testLab) scan(o thzlab.LabOptions, request thzlab.ScanRequest) (*thzlab.ScanResult, error) {
	l.scans++
	request.Out, request.Object = scan.Numbered(l.dir, l.scans), "digit:3"
	return thzlab.WithLab(l.Context(), o, func(lab *thzlab.Lab) (*thzlab.ScanResult, error) { return lab.Scan(l.Context(), request) })
}

var small = thzlab.ScanRequest{WidthMM: 3}

// calibrate makes a calibration, and then changes its file.
func (l *testLab) calibrate(change func(*calibrate.Calibration)) *calibrate.Calibration {
	made, err := thzlab.WithLab(l.Context(), l.options(), func(lab *thzlab.Lab) (*thzlab.CalibrationResult, error) {
		return lab.Calibrate(l.Context(), nil)
	})
	if err == nil {
		change(made.Calibration)
		err = safefile.Replace(made.File, safefile.JSON(made.Calibration))
	}
	if err != nil {
		l.Fatal(err)
	}
	return made.Calibration
}

// stoppedScan starts a scan and stops it at its first point.
func (l *testLab) stoppedScan() string {
	ctx, stop := context.WithCancel(l.Context())
	defer stop()
	o, dir := l.options(), filepath.Join(l.dir, "stopped")
	o.Progress = func(p scan.Progress) {
		if p.Points > 0 {
			stop()
		}
	}
	_, err := thzlab.WithLab(ctx, o, func(lab *thzlab.Lab) (*thzlab.ScanResult, error) {
		return lab.Scan(ctx, thzlab.ScanRequest{Out: dir, Object: "digit:3", WidthMM: 5})
	})
	if !errors.Is(err, context.Canceled) {
		l.Fatal(err)
	}
	return dir
}

func TestAModelForAnotherFrequencyIsRefusedUnlessAskedFor(t *testing.T) {
	l := newLab(t, "sim-sweep")
	l.config.Source.FrequencyGHz = 360
	if _, err := l.scan(l.options(), small); !errors.Is(err, thzlab.ErrFrequency) || len(l.mounts) > 0 || scan.IsFolder(scan.Numbered(l.dir, 1)) {
		t.Errorf("got %v, after the mounts %v", err, l.mounts)
	}
	for _, askedGHz := range []float64{360, 380} {
		result, err := l.scan(l.options(), thzlab.ScanRequest{WidthMM: 3, FrequencyGHz: askedGHz})
		if err != nil {
			t.Fatal(err)
		}
		if folder, _ := scan.Open(result.Dir); folder.Header.FrequencyGHz != askedGHz {
			t.Errorf("asked for %g GHz, and got %g", askedGHz, folder.Header.FrequencyGHz)
		}
	}
	l.config.Source.FrequencyGHz = 396
	if _, err := l.scan(l.options(), small); err != nil {
		t.Errorf("1%% off the design gave %v", err)
	}
}

func TestAStaleCalibrationIsCheckedOnce(t *testing.T) {
	for years, age := range map[int]string{-7: " days old", 3: "in the future"} {
		l := newLab(t, "sim")
		l.calibrate(func(c *calibrate.Calibration) { c.Created = c.Created.AddDate(years, 0, 0) })
		for _, want := range [][]string{{instruments.OpenBeam, "digit:3"}, {"digit:3"}} {
			result, err := l.scan(l.options(), small)
			if err != nil || !slices.Equal(l.mounts, want) || !strings.Contains(l.notes, age) {
				t.Fatalf("got %v, with the mounts %v for %v, and the notes:\n%s", err, l.mounts, want, l.notes)
			}
			if math.Abs(*result.CalibrationAgeDays+365.25*float64(years)) > 2 {
				t.Errorf("%d years are given as %g days", -years, *result.CalibrationAgeDays)
			}
		}
	}
}

func TestAStaleCalibrationThatNoLongerHoldsIsRefused(t *testing.T) {
	l := newLab(t, "sim")
	l.config.LockIn.MonitorInput = 0
	l.calibrate(func(c *calibrate.Calibration) { c.Created = c.Created.AddDate(0, 0, -8) })
	l.config.Twin.Source.Steps = []twin.SourceStep{{AtS: 0, Factor: 0.5}}
	if _, err := l.scan(l.options(), small); err == nil || !regexp.MustCompile(`8 days old.* reads -(2\.[89]|3\.[0-2]) dB`).MatchString(err.Error()) {
		t.Errorf("got %v", err)
	}
}

func TestACalibrationFromTheFutureIsNotPreferred(t *testing.T) {
	l := newLab(t, "sim")
	l.calibrate(func(c *calibrate.Calibration) { c.Created = c.Created.AddDate(1, 0, 0) })
	fresh := l.calibrate(func(*calibrate.Calibration) {})
	if result, err := l.scan(l.options(), small); err != nil || result.Calibration != fresh.ID {
		t.Errorf("got %+v, %v; want calibration %s", result, err, fresh.ID)
	}
}

func TestARehearsalMeetsTheLabsCalibrationsAsTheRunDoes(t *testing.T) {
	l := newLab(t, "sim")
	l.calibrate(func(c *calibrate.Calibration) { c.Created = c.Created.AddDate(0, 0, -8) })
	for _, reserve := range []string{"high", l.config.LockIn.Reserve} {
		l.config.LockIn.Reserve = reserve
		var outcomes []string
		for _, rehearse := range []bool{true, false} {
			o := l.options()
			o.Rehearse = rehearse
			_, err := l.scan(o, small)
			outcomes = append(outcomes, fmt.Sprint(l.mounts, err))
			if errors.Is(err, thzlab.ErrCalibrationMismatch) != (reserve == "high") {
				t.Errorf("with reserve %s and rehearse %t: %v", reserve, rehearse, err)
			}
		}
		if outcomes[0] != outcomes[1] {
			t.Errorf("with reserve %s, the rehearsal and the run gave %q", reserve, outcomes)
		}
	}
}

func TestACentreIsHonouredOrRefused(t *testing.T) {
	l, off := newLab(t, "sim"), instruments.Point{XMM: 2}
	for _, request := range []thzlab.ScanRequest{
		{Model: "classifier", Centre: off},
		{Patches: []scan.Grid{{StepMM: 1, Columns: 2, Rows: 2}}, Centre: off},
	} {
		if _, err := l.scan(l.options(), request); err == nil || !strings.Contains(err.Error(), "centre") {
			t.Errorf("%+v gave %v", request, err)
		}
	}
	result, err := l.scan(l.options(), thzlab.ScanRequest{Model: "classifier", Centre: off, WidthMM: 2})
	if err != nil {
		t.Fatal(err)
	}
	if folder, _ := scan.Open(result.Dir); folder.Header.Plan.Patches[0].XMM != 1 {
		t.Errorf("a raster 2 mm wide about x = 2 mm is %+v", folder.Header.Plan.Patches)
	}
}

func TestARunKeepsTheConfigInUse(t *testing.T) {
	for _, name := range []string{"sim", "sim-rough", "sim-sweep"} {
		l := newLab(t, name)
		l.config.Stages.SpeedMMS = 7
		l.config.Stages.KeepOut = []bench.Box{bench.Around(instruments.Point{XMM: 80, YMM: 80}, instruments.Point{XMM: 90, YMM: 90})}
		dir := l.stoppedScan()
		kept, err := thzlab.LoadBench(filepath.Join(dir, scan.BenchFile))
		if err != nil {
			t.Fatal(err)
		}
		if kept.Name, kept.Text = l.config.Name, l.config.Text; !reflect.DeepEqual(kept, l.config) {
			t.Errorf("%s: the run keeps %+v, want %+v", name, kept, l.config)
		}
		if result, err := thzlab.ResumeScan(t.Context(), dir, thzlab.LabOptions{}); err != nil || !result.Complete {
			t.Errorf("%s: resuming gave %+v, %v", name, result, err)
		}
	}
}

func TestARunKeepsTheCommentsOfAnUnchangedConfig(t *testing.T) {
	l := newLab(t, "sim")
	l.config.Twin.Stack.Layers = "" // as the file has it
	if kept, _ := os.ReadFile(filepath.Join(l.stoppedScan(), scan.BenchFile)); !bytes.Equal(kept, l.config.Text) {
		t.Errorf("the run keeps:\n%s", kept)
	}
}

func TestARehearsalDoesNotResumeARun(t *testing.T) {
	dir := newLab(t, "sim").stoppedScan()
	before, _ := os.ReadFile(filepath.Join(dir, scan.JournalFile))
	_, err := thzlab.ResumeScan(t.Context(), dir, thzlab.LabOptions{Rehearse: true})
	if after, _ := os.ReadFile(filepath.Join(dir, scan.JournalFile)); err == nil || !bytes.Equal(before, after) {
		t.Errorf("got %v, and the journal has gone from %d to %d bytes", err, len(before), len(after))
	}
}
