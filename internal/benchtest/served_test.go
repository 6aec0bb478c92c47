package benchtest

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/twin"
	"github.com/thzlab/thzlab/internal/study"
)

// serve runs a twin until the test ends.
func serve(t *testing.T, o thzlab.ServeOptions) thzlab.ServedPorts {
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan thzlab.ServedPorts, 1), make(chan error, 1)
	go func() {
		ended <- thzlab.ServeTwin(ctx, o, func(ports thzlab.ServedPorts) error { ready <- ports; return nil })
	}()
	select {
	case ports := <-ready:
		t.Cleanup(func() { cancel(); must(0, <-ended) })
		return ports
	case err := <-ended:
		cancel()
		t.Fatal(err)
		return thzlab.ServedPorts{}
	}
}

func TestTheServedPortsRefuseAndHoldBack(t *testing.T) {
	ports := serve(t, thzlab.ServeOptions{Config: benchConfig("sim", 1), TCP: true, Speed: 1})
	operator := twin.RemoteOperator(ports.Operator)
	wantError(t, operator.Ask(t.Context(), instruments.Prompt{Kind: "atenuate"}), "no prompt of the kind")
	wantError(t, operator.Ask(t.Context(), instruments.Prompt{Kind: instruments.PromptAttenuate, AttenuationDB: -1e300}), "0 to 200")

	// At 19200 baud this takes hours, and the twin must not keep it in memory meanwhile.
	conn := must(net.Dial("tcp", strings.TrimPrefix(ports.LockIn, "tcp://")))
	defer conn.Close()
	must(0, conn.SetWriteDeadline(time.Now().Add(500*time.Millisecond)))
	if n, err := conn.Write(make([]byte, 32<<20)); err == nil {
		t.Errorf("the lock-in's port took %d bytes at once", n)
	}
}

func TestServedScanMatchesInProcess(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"bugst", "tarm", "tcp"} {
		t.Run(way, func(t *testing.T) {
			if way == "tarm" && runtime.GOOS == "darwin" {
				t.Skip("needs cgo")
			}
			t.Parallel()
			config, request := benchConfig("sim", 1), thzlab.ScanRequest{Object: "digit:7", WidthMM: study.Size(10.0, 36)}
			if way == "tcp" {
				config = benchConfig("sim-sweep", 1)
			}
			local := openCalibrated(t, thzlab.LabOptions{Config: config})
			want := local.scan(request)
			client := must(thzlab.LoadBench(serve(t, thzlab.ServeOptions{Config: config, TCP: way == "tcp", Speed: 50}).Bench))
			if way == "tarm" {
				client.SerialLibrary = way
			}
			got := open(t, thzlab.LabOptions{Config: client, Dir: local.dir}).scanTo(filepath.Join(local.dir, "served"), request)
			pcc, power := got.agreement(want.Power)
			if t.Logf("PCC %.4f, power %+.2f%%", pcc, 100*power); pcc < 0.995 || math.Abs(power) > 0.03 || !got.Header.Simulated || client.Twin != nil {
				t.Errorf("the served scan differs, or is not marked as simulated: %q", got.events())
			}
		})
	}
}

func needPyMeasure(t *testing.T) (python string) {
	if python = os.Getenv("THZLAB_PYTHON"); python == "" || runtime.GOOS == "windows" {
		t.Skip("needs ptys, and THZLAB_PYTHON set to a Python with PyMeasure and pyserial")
	}
	return python
}

func TestPyMeasureTalksToTheTwin(t *testing.T) {
	python := needPyMeasure(t)
	ports := serve(t, thzlab.ServeOptions{Config: benchConfig("sim", 1), Speed: 1})
	cmd := exec.CommandContext(t.Context(), python, "testdata/pymeasure_client.py", ports.LockIn)
	cmd.Stderr = os.Stderr
	var got struct {
		ID                      string
		Seconds, Magnitude, Aux float64
		XY, Buffer              []float64
	}
	must(0, json.Unmarshal(must(cmd.Output()), &got))
	// The open beam is 58 dB above the floor, less 0.6 dB of compression.
	volts := append(got.Buffer, got.Magnitude, math.Hypot(got.XY[0], got.XY[1]))
	for _, v := range volts {
		if math.Abs(v-57.4*0.01107) > 0.01 {
			t.Errorf("read %g V", v)
		}
	}
	if !strings.Contains(got.ID, "SR830") || got.Seconds != 0.01 || math.Abs(got.Aux-1) > 0.02 || len(got.Buffer) < 5 {
		t.Errorf("got %+v", got)
	}
}

func TestAWireLogReplays(t *testing.T) {
	log := filepath.Join(t.TempDir(), "wire.log")
	config, request := benchConfig("sim", 1), thzlab.ScanRequest{Object: "digit:7", WidthMM: 2}
	earlier := open(t, thzlab.LabOptions{Config: config})
	must(0, errors.Join(earlier.Home(t.Context()), earlier.Close()))
	recording := open(t, thzlab.LabOptions{Config: config, WireLog: log, Dir: earlier.dir})
	want := recording.scan(request)
	must(0, recording.Close())
	replay := open(t, thzlab.LabOptions{Config: config, Replay: log})
	if got := replay.scan(request); replay.Close() != nil || got.Volts.At(2, 1) != want.Volts.At(2, 1) {
		t.Errorf("the replay read %g V, not %g V", got.Volts.At(2, 1), want.Volts.At(2, 1))
	}
	config.LockIn.SlopeDB = 12
	_, err := thzlab.OpenLab(t.Context(), thzlab.LabOptions{Config: config, Replay: log})
	if err == nil || !strings.Contains(err.Error(), "departs from the wire log at line") {
		t.Errorf("other settings gave %v", err)
	}
}
