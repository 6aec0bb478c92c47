package scan

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
)

func TestSegmentsVisitEachPointOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width, step := rapid.Float64Range(0, 12).Draw(t, "width"), rapid.Float64Range(0.3, 3).Draw(t, "step")
		g, err := Centred(instruments.Point{XMM: 3, YMM: -1}, width, width/2, step)
		if span := g.StepMM * float64(g.Columns-1); err != nil || span < width-1e-6 || span >= width+step || math.Abs(g.XMM+span/2-3) > 1e-9 {
			t.Fatalf("got %+v, %v", g, err)
		}
		plan, seen := Plan{Mode: Step, Patches: []Grid{g}, OneWay: rapid.Bool().Draw(t, "one way")}, map[instruments.Point]bool{}
		last := g.At(0, 0)
		for _, s := range plan.Segments() {
			for nth := range g.Columns {
				p := s.At(nth)
				if !plan.OneWay && math.Hypot(p.XMM-last.XMM, p.YMM-last.YMM) > step+1e-9 {
					t.Fatalf("the snake jumps from %v to %v", last, p)
				}
				seen[p], last = true, p
			}
		}
		if len(seen) != plan.Points() {
			t.Fatalf("%d places for %d points", len(seen), plan.Points())
		}
	})
}

func TestChooseFly(t *testing.T) {
	for _, c := range []struct {
		speed, stepMM, chopHz float64
		fastestHz             float64
		want                  [3]float64 // mm/s, Hz, ms
	}{
		{30, 1, 1000, 256, [3]float64{30, 256, 1}},
		{10, 1, 1000, 256, [3]float64{10, 128, 3}},
		{30, 1, 1000, 128, [3]float64{19.2, 128, 1}},       // the link limits the rate, and so the speed
		{30, 1, 400, 256, [3]float64{0.1 / 0.006, 128, 3}}, // slow chopping limits the filter, and so the speed
	} {
		config := bench.DefaultConfig()
		config.Stages.SpeedMMS, config.LockIn.ChopHz = c.speed, c.chopHz
		buffer := instruments.Buffer{Samples: 16383, RatesHz: []float64{c.fastestHz / 4, c.fastestHz / 2, c.fastestHz}}
		can := bench.Abilities{Sweeps: true, TimeConstantsMS: []float64{0.3, 1, 3, 10}, Buffer: buffer}
		fly, err := chooseFly(config, can, Plan{Patches: []Grid{{StepMM: c.stepMM, Columns: 37, Rows: 1}}})
		if err != nil || math.Abs(fly.SpeedMMS-c.want[0]) > 1e-9 || fly.RateHz != c.want[1] || fly.TimeConstantMS != c.want[2] {
			t.Errorf("%+v: got %+v, %v", c, fly, err)
		}
	}
}

func TestCheckPathCountsTheOvershoot(t *testing.T) {
	stages := bench.DefaultConfig().Stages
	stages.Park = instruments.Point{}
	h := Header{Frame: instruments.Frame{XMM: 18, YMM: 50}, Plan: Plan{Mode: Step, Patches: []Grid{{-18, -18, 1, 37, 37}}}, Fly: FlySettings{BlurMM: 0.1}}
	if err := CheckPath(stages, h); err != nil {
		t.Error(err)
	}
	h.Plan.Mode = Fly
	if err := CheckPath(stages, h); err == nil || !strings.Contains(err.Error(), "x = -0.5 mm") {
		t.Errorf("got %v", err)
	}
	h.Frame.XMM, stages.KeepOut = 50, []bench.Box{{MinXMM: 40, MaxXMM: 41, MinYMM: 60, MaxYMM: 61}}
	if err := CheckPath(stages, h); err == nil || !strings.Contains(err.Error(), "keep-out") {
		t.Errorf("got %v", err)
	}
}

func TestImportedFoldersAndLists(t *testing.T) {
	run := t.TempDir()
	if _, err := List(run); err == nil || !strings.Contains(err.Error(), "is not a run") {
		t.Errorf("an empty folder gave %v", err)
	}
	table := Table{[]float64{0, 1}, []float64{-1, 2}, mat.NewDense(2, 2, []float64{1, 2, math.NaN(), 4})}
	create := func(n int) error {
		_, err := CreateImported(Numbered(run, n), Header{Import: &Import{Source: "a.csv"}}, table, nil)
		return err
	}
	if err := errors.Join(create(1000), create(2)); err != nil {
		t.Fatal(err)
	}
	if err := create(2); err == nil || !strings.Contains(err.Error(), "already exists") {
		t.Errorf("a second scan 2 gave %v", err)
	}
	folders, err := List(run)
	if err != nil || len(folders) != 2 || Number(folders[1].Dir) != 1000 {
		t.Fatalf("got %v, %v", folders, err)
	}
	back, err := folders[0].Imported()
	status, _ := folders[0].Status()
	if err != nil || back.Values.At(1, 1) != 4 || back.YMM[1] != 2 || !status.Complete || status.Points != 3 {
		t.Errorf("got %+v, %+v, %v", back, status, err)
	}
	if err := os.WriteFile(filepath.Join(folders[0].Dir, HeaderFile), []byte(`{"format": 3, "plan": 7}`), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := List(run); err == nil || !strings.Contains(err.Error(), "has format 3, and this thzlab reads up to 2") {
		t.Errorf("a newer format gave %v", err)
	}
}

func TestASharpEdgeIsDoubtedOnlyOnce(t *testing.T) {
	var record Record
	for column, volts := range []float64{30, 30, 0, 0, 30, 0} {
		record.Readings = append(record.Readings, Reading{Column: column, Sample: instruments.Sample{Volts: volts}})
	}
	var watch dropoutWatch
	for sweep, want := range []bool{true, true, false} {
		if _, got := watch.suspects(record, instruments.Response{VoltsPerDB: 1}); got != want {
			t.Errorf("sweep %d over two edges is doubted: %t", sweep+1, got)
		}
	}
}
