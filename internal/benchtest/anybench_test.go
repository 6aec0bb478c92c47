package benchtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/design"
	"github.com/thzlab/thzlab/internal/study"
	"github.com/thzlab/thzlab/scan"
)

// anyBench is a lab with other instruments than the paper's, used through the command line.
type anyBench struct {
	*testing.T
	program, name, dir string
	twin               *thzlab.BenchConfig
}

const shippedBridge = "bridge.py"

// The whole job is done on a gantry with an SR860, on two LTS300 with an SR830, and through the shipped bridge in another process.
func TestAnyBench(t *testing.T) {
	study.Only(t)
	program := filepath.Join(t.TempDir(), "thzlab.exe")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "../../cmd/thzlab").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, name := range []string{"sim-grbl", "sim-lts", shippedBridge} {
		for part, test := range map[string]func(anyBench){
			"good": anyBench.passesAGoodStack, "misplaced": anyBench.findsAMisplacedLayer, "killed": anyBench.resumesAfterKills, "faults": anyBench.survivesFaults,
		} {
			t.Run(name+"/"+part, func(t *testing.T) {
				b := anyBench{t, program, name, t.TempDir(), bridgedTwin(400001)}
				if name != shippedBridge {
					b.twin = benchConfig(name, 400001)
				}
				test(b)
			})
		}
	}
}

// connect writes bench.toml for the twin as it is now set.
func (b anyBench) connect() {
	config := b.twin
	if b.name == shippedBridge {
		config = behindTheShippedBridge(b.T, b.twin)
	}
	must(0, os.WriteFile(filepath.Join(b.dir, "bench.toml"), must(config.Encode()), 0o666))
}

// command runs the program, and decodes its JSON into result if it gets that far.
func (b anyBench) command(ctx context.Context, result any, args ...string) error {
	cmd := exec.CommandContext(ctx, b.program, append(args, "--json")...)
	var complaints strings.Builder
	cmd.Dir, cmd.Stderr = b.dir, &complaints
	output, err := cmd.Output()
	const failedVerdict = 1
	if err != nil && (ctx.Err() != nil || cmd.ProcessState.ExitCode() != failedVerdict) {
		return fmt.Errorf("thzlab %s: %w: %s", args[0], err, complaints.String()[max(complaints.Len()-2000, 0):])
	}
	return json.Unmarshal(output, result)
}

func (b anyBench) must(result any, args ...string) {
	if err := b.command(b.Context(), result, args...); err != nil {
		b.Fatal(err)
	}
}

// validate runs validate-imager on a printed stack of solid layers, whose axis is not where the config says.
func (b anyBench) validate(objects ...string) (verdict string) {
	b.twin.Model, b.twin.Twin.Stack.Layers = "imager-print", design.Solid
	b.twin.Twin.Axis.ErrorMM, b.twin.Twin.Axis.ErrorDeg = 3, 1
	b.connect()
	args := []string{"run", "validate-imager", "--bench", "bench.toml", "--out", "run"}
	if objects != nil {
		args = append(args, "--set", "objects="+strings.Join(objects, ","))
	}
	var result struct {
		Verdict      string
		Scans        int
		BenchSeconds float64 `json:"bench_seconds"`
	}
	b.must(&result, args...)
	b.Logf("%s, after %d scans and %.0f minutes of bench time", result.Verdict, result.Scans, result.BenchSeconds/60)
	return result.Verdict
}

func (b anyBench) passesAGoodStack() {
	var objects []string
	if b.name == shippedBridge { // it runs by the wall clock
		objects = []string{"digit:2", "digit:7"}
	}
	if b.validate(objects...) != "pass" {
		b.Fail()
	}
}

func (b anyBench) findsAMisplacedLayer() {
	const layer, shiftMM = 1, 1.5
	stack := &b.twin.Twin.Stack
	stack.Tolerance, stack.ShiftXMM = 0, make([]float64, must(design.LoadModel("imager-print")).Design.Layers.Count)
	stack.ShiftXMM[layer] = shiftMM
	verdict := b.validate("digit:2", "digit:7")
	var found struct {
		Explained bool
		ShiftXMM  []float64 `json:"shift_x_mm"`
		ShiftYMM  []float64 `json:"shift_y_mm"`
	}
	b.must(&found, "diagnose", "run")
	worstMM := 0.0
	for i, want := range stack.ShiftXMM {
		if found.Explained {
			worstMM = max(worstMM, math.Hypot(found.ShiftXMM[i]-want, found.ShiftYMM[i]))
		}
	}
	if b.Logf("%+v; no layer is more than %.2f mm from the truth", found, worstMM); verdict != "fail" || !found.Explained || worstMM > 0.2 {
		b.Fail()
	}
}

// scanUntilDone takes scans, resuming each until it is complete, for as long as more says so. attempt runs one command.
func (b anyBench) scanUntilDone(more func() bool, attempt func(args ...string) error) {
	const maxAttempts = 200
	b.connect()
	b.must(new(any), "calibrate", "--bench", "bench.toml")
	var pccs, powers spread
	attempts, faults := 0, 0
	for n := uint64(0); more(); n++ {
		run := filepath.Join(b.dir, fmt.Sprint("run", n))
		for err := errors.ErrUnsupported; err != nil; {
			if attempts++; attempts > maxAttempts {
				b.Fatal(err)
			}
			if scan.IsFolder(run) {
				err = attempt("resume", run)
			} else {
				err = attempt("scan", "--bench", "bench.toml", "--object", digit(n), "--direction", directions[n%2], "--mode", "fastest", "--width-mm", "16", "--out", run)
			}
		}
		im := read(run)
		pcc, power := im.verify(b.T, b.twin)
		pccs.add(pcc)
		powers.add(100 * power)
		faults += im.Status.Faults
	}
	b.Logf("%d scans in %d commands, with %d faults journalled; PCC %v, power %v %%", pccs.n, attempts, faults, pccs, powers)
}

func (b anyBench) resumesAfterKills() {
	const quota = 25
	kills, random, longest, pace := 0, rand.New(rand.NewPCG(1, 2)), time.Second, []string{"--speed", "100"}
	if b.name == shippedBridge {
		longest, pace = 8*time.Second, nil
	}
	b.scanUntilDone(func() bool { return kills < quota }, func(args ...string) error {
		after := time.Duration(random.Int64N(int64(longest)))
		if kills >= quota {
			after = 10 * time.Minute
		}
		ctx, cancel := context.WithTimeout(b.Context(), after)
		defer cancel()
		err := b.command(ctx, new(any), append(args, pace...)...)
		if err != nil && (ctx.Err() == nil || kills >= quota) {
			b.Fatal(err)
		} else if err != nil {
			kills++
		}
		return err
	})
	b.Logf("%d kills", kills)
}

func (b anyBench) survivesFaults() {
	scans := 12
	b.twin.Twin.FaultsPerHour = 30
	b.scanUntilDone(func() bool { scans--; return scans >= 0 }, func(args ...string) error {
		err := b.command(b.Context(), new(any), args...)
		if err == nil {
			return nil
		}
		// A command does not even start on a bench that has a fault at that moment.
		if atStart := !strings.Contains(err.Error(), "thzlab resume"); !atStart && !givenUp.MatchString(err.Error()) {
			b.Fatal(err)
		}
		b.Log(err)
		return err
	})
}
