package benchtest

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/configs"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/internal/study"
	"github.com/thzlab/thzlab/scan"
)

// ownServer follows the table of calls and nothing else. Its stages are there at once, and its detector sees a sharp-edged bar.
type ownServer struct {
	mu    sync.Mutex
	at    map[string]float64
	calls map[string]int
	// spoil, if set, may replace a reply. An empty one is never sent.
	spoil func(call, reply string) string
}

func bar(xMM, yMM float64) float64 {
	if math.Abs(xMM-51) > 1.5 {
		return 0
	}
	return 0.004 + 0.0001*(yMM-50)
}

func (s *ownServer) answer(line []byte) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var r struct {
		Call, Axis string
		ToMM       float64 `json:"to_mm"`
	}
	must(0, json.Unmarshal(line, &r))
	s.calls[r.Call]++
	reply := "{}"
	switch r.Call {
	case "identify":
		reply = `{"identity": "our table", "firmware": 3}`
	case "home", "move":
		s.at[r.Axis] = r.ToMM
	case "status":
		reply = fmt.Sprintf(`{"position_mm": %g, "moving": false}`, s.at[r.Axis]-0.0004)
	case "read":
		reply = fmt.Sprintf(`{"volts": %g, "phase_deg": 0}`, bar(s.at["x"], s.at["y"]))
	}
	if s.spoil != nil {
		return s.spoil(r.Call, reply)
	}
	return reply
}

func (s *ownServer) count(call string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[call]
}

// start serves until the test ends, and returns options for a bench on that port.
func (s *ownServer) start(tb testing.TB) thzlab.LabOptions {
	s.at, s.calls = map[string]float64{"x": 17, "y": 3}, map[string]int{}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	tb.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			for lines := bufio.NewScanner(conn); lines.Scan(); {
				if reply := s.answer(lines.Bytes()); reply != "" {
					fmt.Fprintf(conn, "%s\r\n", reply)
				}
			}
			conn.Close()
		}
	}()
	return bridgeOptions(tb, "tcp://"+listener.Addr().String())
}

// bridgeOptions opens the built-in bench "bridge" on a port, with no filter to wait for.
func bridgeOptions(tb testing.TB, port string) thzlab.LabOptions {
	config := must(thzlab.LoadBench("bridge"))
	config.Stages.Port, config.LockIn.Port, config.LockIn.TimeConstantMS = port, port, 0.001
	agree := instruments.OperatorFunc(func(context.Context, instruments.Prompt) error { return nil })
	return thzlab.LabOptions{Config: config, Dir: tb.TempDir(), Operator: agree}
}

func TestAServerOfOnesOwn(t *testing.T) {
	t.Parallel()
	server := new(ownServer)
	options := server.start(t)
	s := open(t, options)
	im := s.scan(thzlab.ScanRequest{Object: "digit:1", WidthMM: 8, Mode: "fastest"})
	must(0, im.RequirePower("run"))
	for y, yMM := range im.YMM {
		for x, xMM := range im.XMM {
			if want := bar(50+xMM, 50+yMM); math.Abs(im.Power.At(y, x)-want) > 1e-12 || im.PhaseDeg.At(y, x) != 0 {
				t.Fatalf("(%g, %g) has a power of %g, want %g", xMM, yMM, im.Power.At(y, x), want)
			}
		}
	}
	// Nobody takes the bar out of the beam.
	if im.Status.Faults > 0 || im.Drift != "none" || !im.hasEvent("no drift reference") || im.Header.Simulated {
		t.Errorf("drift by %s; events: %q", im.Drift, im.events())
	}
	_, err := s.Scan(t.Context(), thzlab.ScanRequest{Out: s.nextRun(), Object: "digit:1", Mode: "fly"})
	wantError(t, err, "use step mode")
	wantError(t, s.Move(t.Context(), instruments.Point{XMM: 101}, ""), "outside its travel")

	// The next command trusts stages that are where they were left, and no others.
	for _, c := range []struct{ shiftMM, homings float64 }{{0, 2}, {-5, 4}} {
		must(0, s.Close())
		server.mu.Lock()
		server.at["x"] += c.shiftMM
		server.mu.Unlock()
		s = open(t, options)
		if must(0, s.Move(t.Context(), instruments.Point{XMM: 20, YMM: 20 - c.shiftMM}, "")); server.count("home") != int(c.homings) {
			t.Errorf("%+v: %d homings", c, server.count("home"))
		}
	}
}

func TestASilentOrLyingServerIsRefusedBeforeAnyMotion(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"identify", "", "no reply to the call identify"},
		{"identify", "HTTP/1.1 400 Bad Request", `answered identify with "HTTP/1.1 400`},
		{"status", `{"position": 3, "moving": false}`, `not with JSON like {"position_mm"`},
		{"status", `{"position_mm": "3", "moving": false}`, "answered status"},
		{"status", `{"error": "no such\naxis"}`, "the server's status failed"},
		{"read", `{"volts": NaN}`, "answered read"},
		{"read", `{"volts": null}`, "answered read"},
		{"read", `null`, "answered read"},
	} {
		t.Run(c[0]+c[1], func(t *testing.T) {
			t.Parallel()
			server := &ownServer{spoil: func(call, reply string) string { return map[bool]string{true: c[1], false: reply}[call == c[0]] }}
			_, err := thzlab.OpenLab(t.Context(), server.start(t))
			if wantError(t, err, "on tcp://127.0.0.1:", c[2]); server.count("home")+server.count("move") > 0 {
				t.Error("something moved")
			}
		})
	}
}

func TestTheDoctorTriesEachCallThatMovesNothing(t *testing.T) {
	server := &ownServer{spoil: func(call, reply string) string {
		return map[bool]string{true: `{"error": "fill in Instruments.halt"}`, false: reply}[call == "halt"]
	}}
	checkup := must(thzlab.Doctor(t.Context(), server.start(t), nil))
	var failed []string
	for _, finding := range checkup.Findings {
		if !finding.Healthy {
			failed = append(failed, finding.Part)
		}
	}
	if fmt.Sprint(failed) != "[halt x halt y]" || server.count("read") == 0 || server.count("home")+server.count("move") > 0 {
		t.Errorf("found %+v", checkup.Findings)
	}
}

func TestStagesThatOnlyClaimToMove(t *testing.T) {
	slow(t)
	t.Parallel()
	server := &ownServer{spoil: func(call, reply string) string {
		return map[bool]string{true: `{"position_mm": 0, "moving": false}`, false: reply}[call == "status"]
	}}
	err := open(t, server.start(t)).Move(t.Context(), instruments.Point{XMM: 20}, "")
	wantError(t, err, "stopped at 0.000 mm on its way to 20.000 mm", "3 times in a row")
}

func TestCancellingHaltsABridgedStage(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	server := &ownServer{spoil: func(call, reply string) string {
		if call == "move" {
			cancel()
		}
		return reply
	}}
	err := open(t, server.start(t)).Move(ctx, instruments.Point{XMM: 20}, "")
	if !errors.Is(err, context.Canceled) || server.count("halt") == 0 {
		t.Errorf("%d halts after %v", server.count("halt"), err)
	}
}

// startBridge runs a filled-in copy of the shipped server in another process until the test ends, and returns its port.
func startBridge(t *testing.T, script string, args ...string) string {
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "bridge.py"), configs.BridgeServer, 0o666))
	cmd := exec.CommandContext(t.Context(), needPyMeasure(t), append([]string{"-B", filepath.Join("testdata", script)}, args...)...)
	var complaints strings.Builder
	cmd.Env, cmd.Stderr = append(os.Environ(), "PYTHONPATH="+dir), &complaints
	stdout := must(cmd.StdoutPipe())
	must(0, cmd.Start())
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() { // the test's context has killed it
			t.Logf("the server's last words: %s", complaints.String()[max(complaints.Len()-2000, 0):])
		}
	})
	return strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n')))
}

// bridgedTwin is a twin for behindTheShippedBridge, with an SR830 and a linear detector.
func bridgedTwin(seed uint64) *thzlab.BenchConfig {
	config := detectorBench(instruments.Linear, 0.05, seed)
	config.Stages.Driver, config.LockIn.MonitorInput = bench.Bridge, 0
	return config
}

// behindTheShippedBridge serves a twin, and returns a config that reaches it through the shipped server and PyMeasure.
func behindTheShippedBridge(t *testing.T, twin *thzlab.BenchConfig) *thzlab.BenchConfig {
	needPyMeasure(t)
	ports := serve(t, thzlab.ServeOptions{Config: twin, Speed: 30})
	port, client := startBridge(t, "filled_bridge.py", ports.LockIn, ports.Stages), must(thzlab.LoadBench(ports.Bench))
	client.Stages.Port, client.LockIn.Port, client.LockIn.Driver = port, port, bench.Bridge
	return client
}

func TestTheShippedBridge(t *testing.T) {
	t.Parallel()
	config := bridgedTwin(1)
	s := openCalibrated(t, thzlab.LabOptions{Config: behindTheShippedBridge(t, config)})
	im := s.scan(thzlab.ScanRequest{Object: "digit:7", WidthMM: study.Size(10.0, 36)})
	pcc, power := im.verify(t, config)
	if t.Logf("PCC %.4f, power %+.2f%%", pcc, 100*power); im.Drift != "open-beam" || !im.Header.Simulated {
		t.Errorf("drift by %s; events: %q", im.Drift, im.events())
	}
}

// The time is that of a whole point of a step scan, with its journal, when the instruments take none. It needs a quiet machine.
func TestTheShippedBridgeAddsUnderAMillisecond(t *testing.T) {
	study.Only(t)
	options := bridgeOptions(t, startBridge(t, "instant_bridge.py"))
	var pointsMS []float64
	last := time.Now()
	options.Config.Scan.OpenBeam, options.Progress = new(false), func(p scan.Progress) {
		if p.Event == nil {
			pointsMS = append(pointsMS, time.Since(last).Seconds()*1000)
		}
		last = time.Now()
	}
	open(t, options).scan(thzlab.ScanRequest{Object: "digit:3", WidthMM: 36})
	slices.Sort(pointsMS)
	meanMS := stat.Mean(pointsMS, nil)
	if t.Logf("a point takes %.2f ms on average, and %.2f ms as the median", meanMS, pointsMS[len(pointsMS)/2]); meanMS >= 1 {
		t.Fail()
	}
}
