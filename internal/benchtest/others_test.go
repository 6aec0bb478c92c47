package benchtest

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/instruments/bench"
)

// A new command finds the stages as the last one left them, which for a gantry means reset.
func TestResumingOnOtherBenches(t *testing.T) {
	slow(t)
	for name := range otherTwins {
		t.Run(name, func(t *testing.T) {
			config := benchConfig(name, 4)
			ctx, cancel := context.WithCancel(t.Context())
			s := openCalibrated(t, thzlab.LabOptions{Config: config, Progress: atPoint(70, cancel)})
			run := s.nextRun()
			_, err := s.Scan(ctx, thzlab.ScanRequest{Out: run, Object: "digit:6", Mode: "fastest", WidthMM: 12})
			wantError(t, err, "stopped by the operator")
			must(0, s.Close())
			must(thzlab.ResumeScan(t.Context(), run, thzlab.LabOptions{Config: config}))
			im := read(run)
			if im.verify(t, config); im.Status.Faults > 0 {
				t.Errorf("events: %q", im.events())
			}
		})
	}
}

func TestTheWrongModelIsNamed(t *testing.T) {
	config := benchConfig("sim-lts", 1)
	config.Twin.Quirks.Model = "KDC101"
	_, err := thzlab.OpenLab(t.Context(), thzlab.LabOptions{Config: config, Rehearse: true})
	wantError(t, err, `is a "KDC101", not one of LTS150`)

	config = benchConfig("sim-grbl", 1)
	s := open(t, thzlab.LabOptions{Config: config, Rehearse: true})
	config.LockIn.Driver, config.LockIn.Baud = bench.SR830, 0
	_, err = bench.Open(t.Context(), config.Config, bench.Options{Dial: s.Twin().Dial, Clock: s.Twin()})
	wantError(t, err, `"SR860"`, `lockin.driver = "sr860"`)
}

// PyMeasure decodes the settings that thzlab has sent, so the driver and the simulator do not merely share a slip.
func TestPyMeasureReadsTheSR860(t *testing.T) {
	python := needPyMeasure(t)
	config := benchConfig("sim-grbl", 1)
	config.LockIn.SensitivityV, config.LockIn.Reserve = 0.1, "low-noise"
	ports := serve(t, thzlab.ServeOptions{Config: config, Speed: 5})
	s := open(t, thzlab.LabOptions{Bench: ports.Bench})
	must(s.Read(t.Context()))
	must(0, s.Close())
	cmd := exec.CommandContext(t.Context(), python, "testdata/pymeasure_sr860.py", ports.LockIn)
	cmd.Stderr = os.Stderr
	var got struct {
		ID                  string
		Seconds, Slope, Aux float64
		Words               []string
		Volts               []float64
	}
	must(0, json.Unmarshal(must(cmd.Output()), &got))
	for _, volts := range got.Volts {
		if math.Abs(volts/config.Twin.Detector.OpenBeamV-1) > 0.15 {
			t.Errorf("read %g V", volts)
		}
	}
	if !strings.Contains(got.ID, "SR860") || got.Seconds != 0.01 || got.Slope != 3 || math.Abs(got.Aux-1) > 0.02 ||
		fmt.Sprint(got.Words) != "[EXT POS AC 300M On]" {
		t.Errorf("got %+v", got)
	}
}
