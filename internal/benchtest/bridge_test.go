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
	"strings"
	"sync"
	"testing"
	"time"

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

// start serves until the test ends, and returns options for the built-in bench "bridge" on that port.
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
	config := must(thzlab.LoadBench("bridge"))
	config.Stages.Port, config.LockIn.TimeConstantMS = "tcp://"+listener.Addr().String(), 0.001
	config.LockIn.Port = config.Stages.Port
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

// The shipped server runs in another process, and reaches a served twin through PyMeasure.
func TestTheShippedBridge(t *testing.T) {
	python := needPyMeasure(t)
	config := detectorBench(instruments.Linear, 0.5, 1)
	config.Stages.Driver, config.LockIn.MonitorInput = bench.Bridge, 0
	ports := serve(t, thzlab.ServeOptions{Config: config, Speed: 30})
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "bridge.py"), configs.BridgeServer, 0o666))
	cmd := exec.CommandContext(t.Context(), python, "-B", "testdata/filled_bridge.py", ports.LockIn, ports.Stages)
	cmd.Env, cmd.Stderr = append(os.Environ(), "PYTHONPATH="+dir), os.Stderr
	stdout := must(cmd.StdoutPipe())
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	port := strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n')))

	client := must(thzlab.LoadBench(ports.Bench))
	client.Stages.Port, client.LockIn.Port, client.LockIn.Driver = port, port, bench.Bridge
	s := openCalibrated(t, thzlab.LabOptions{Config: client})
	im := s.scan(thzlab.ScanRequest{Object: "digit:7", WidthMM: study.Size(10.0, 36)})
	pcc, power := im.verify(t, config)
	if t.Logf("PCC %.4f, power %+.2f%%", pcc, 100*power); im.Drift != "open-beam" || !im.Header.Simulated {
		t.Errorf("drift by %s; events: %q", im.Drift, im.events())
	}
}

// BenchmarkBridge times whole points of a step scan, with a server that takes no time.
func BenchmarkBridge(b *testing.B) {
	options := (&ownServer{spoil: func(call, reply string) string {
		return map[bool]string{true: `{"volts": 0.004}`, false: reply}[call == "read"]
	}}).start(b)
	var first, last time.Time
	options.Config.Scan.OpenBeam, options.Progress = new(false), func(p scan.Progress) {
		if p.Event == nil {
			if last = time.Now(); p.Points == 1 {
				first = last
			}
		}
	}
	lab := must(thzlab.OpenLab(b.Context(), options))
	defer lab.Close()
	var took time.Duration
	for b.Loop() {
		must(lab.Scan(b.Context(), thzlab.ScanRequest{Out: filepath.Join(b.TempDir(), "run"), Object: "digit:3", WidthMM: 36}))
		took += last.Sub(first)
	}
	b.ReportMetric(took.Seconds()*1000/float64(b.N)/(37*37-1), "ms/point")
}
