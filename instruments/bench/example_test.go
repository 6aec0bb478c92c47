package bench_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/scan"
)

// slide stands in for a stage of your own. It is there as soon as it is sent.
type slide struct {
	name   string
	status instruments.AxisStatus
}

func (s *slide) Identity() string                                       { return s.name }
func (s *slide) Status(context.Context) (instruments.AxisStatus, error) { return s.status, nil }
func (s *slide) Halt(bool) error                                        { return nil }

func (s *slide) Home(context.Context) error {
	s.status = instruments.AxisStatus{Homed: true}
	return nil
}

func (s *slide) Start(_ context.Context, move instruments.Move) error {
	s.status.PositionMM = move.ToMM
	return nil
}

// diode stands in for a detector of your own. It sees a spot at (21, 20) mm.
type diode struct{ x, y *slide }

func (diode) Identity() string                                            { return "diode 7" }
func (diode) Configure(context.Context, instruments.LockInSettings) error { return nil }

func (d diode) Read(context.Context) (instruments.Sample, error) {
	return instruments.Sample{Volts: 0.6 - 0.05*math.Hypot(d.x.status.PositionMM-21, d.y.status.PositionMM-20)}, nil
}

func init() {
	slides := [2]*slide{{name: "slide x"}, {name: "slide y"}}
	bench.RegisterStages("slides", bench.StageDriver{
		Open: func(_ context.Context, _ *bench.Links, _ bench.Stages, axis bench.AxisIndex) (instruments.Axis, error) {
			return slides[axis], nil
		},
	})
	bench.RegisterLockIn("diode", bench.LockInDriver{
		Open: func(context.Context, *bench.Links, bench.LockIn) (instruments.LockIn, error) {
			return diode{slides[bench.X], slides[bench.Y]}, nil
		},
	})
}

const ownBench = `
stages = { driver = "slides", park = { x_mm = 1, y_mm = 1 } }
lockin = { driver = "diode", time_constant_ms = 0.01 }
scan = { open_beam = false }
origin = { forward = { x_mm = 20, y_mm = 20 }, backward = { x_mm = 20, y_mm = 20 } }
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A program adds its own stages and detector, and scans with them.
func Example_ownInstruments() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "lab"))
	defer os.RemoveAll(dir)
	agree := instruments.OperatorFunc(func(context.Context, instruments.Prompt) error { return nil })
	lab := must(thzlab.OpenLab(ctx, thzlab.LabOptions{Dir: dir, Config: must(thzlab.ParseBench("own", []byte(ownBench))), Operator: agree}))
	defer lab.Close()
	result := must(lab.Scan(ctx, thzlab.ScanRequest{Out: filepath.Join(dir, "run"), Object: instruments.OpenBeam, WidthMM: 4}))
	image := must(calibrate.Measure(must(scan.Open(result.Dir)), nil))
	fmt.Printf("%d points, %d faults; middle row %.2f V\n", result.Points, result.Faults, image.Volts.RawRowView(2))
	// Output: 25 points, 0 faults; middle row [0.45 0.50 0.55 0.60 0.55] V
}
