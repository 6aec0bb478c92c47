package calibrate

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/internal/journal"
	"github.com/thzlab/thzlab/scan"
)

// chopped is what a lock-in reads of a detector with a floor of 1 and a source that leaks when off.
func chopped(power, leak float64) float64 { return 0.01125 * toDB((power+1)/(leak*power+1)) }

func stepsOf(topDB, leak float64) *Calibration {
	c := &Calibration{Blocked: bench.Average{NoiseV: 0.002}}
	for db := 0.0; db <= 70; db += 10 {
		c.Steps = append(c.Steps, Step{db, db, bench.Average{Volts: chopped(fromDB(topDB-db), leak), NoiseV: 0.002}})
	}
	return c
}

func TestFitIsRightAndMonotone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		topDB, leak := rapid.Float64Range(45, 75).Draw(t, "top"), fromDB(-rapid.Float64Range(65, 100).Draw(t, "extinction"))
		c := stepsOf(topDB, leak)
		if err := c.Fit(); err != nil {
			t.Fatal(err)
		}
		db := rapid.Float64Range(5, min(topDB, toDB(2/leak))).Draw(t, "level")
		if power, _ := c.Power(chopped(fromDB(db), leak), 20); math.Abs(toDB(power)-(db-topDB+20)) > 0.1 {
			t.Fatalf("%g dB reads as %g dB", db-topDB+20, toDB(power))
		}
		last := 0.0
		for volts := -0.01; volts < 1.1; volts += 0.003 {
			power, flags := c.Power(volts, 0)
			if flags == instruments.AboveSpan && math.IsNaN(power) && volts > c.Steps[1].Volts {
				continue
			}
			if !(power >= last) || volts < 0.02 && flags != instruments.BelowSpan || volts > c.Steps[0].Volts+0.01 {
				t.Fatalf("%g V gives %g after %g, flagged %q", volts, power, last, flags)
			}
			last = power
		}
	})
}

func TestFitRefusesWhatIsNoDetector(t *testing.T) {
	if err := stepsOf(8, 0).Fit(); err == nil || !strings.Contains(err.Error(), "read above the blocked beam") {
		t.Errorf("a weak signal gave %v", err)
	}
	c := stepsOf(68, 0)
	c.Steps[3].Volts += 0.06
	if err := c.Fit(); err == nil || !strings.Contains(err.Error(), "the 30 dB step lies") {
		t.Errorf("a bad step gave %v", err)
	}
}

// A run of format 1 must stay readable. This one is a fly scan of 5 x 5 points that recovered from a fault.
func TestFixture(t *testing.T) {
	folder, err := scan.Open("testdata/run")
	if err != nil {
		t.Fatal(err)
	}
	m, err := Measure(folder, nil)
	if err != nil || m.RequirePower("run") != nil || m.Status.Faults == 0 || m.Drift != "monitor" {
		t.Fatalf("got %+v, %v", m, err)
	}
	// It is of the open beam, which is the unit of power.
	for _, power := range m.Power.RawMatrix().Data {
		if math.Abs(power-1) > 0.2 {
			t.Errorf("got a power of %g", power)
		}
	}
	data, _ := folder.File(scan.CalibrationFile)
	newer := bytes.Replace(data, []byte(`"format": 1`), []byte(`"format": 2`), 1)
	if _, err := Decode("c", newer); err == nil || !strings.Contains(err.Error(), "update thzlab") {
		t.Errorf("a newer calibration gave %v", err)
	}
}

// The fuzzer's records get valid checksums, so that it reaches the code behind them.
func FuzzMeasure(f *testing.F) {
	file := func(name string) []byte {
		data, _ := os.ReadFile(filepath.Join("testdata/run", name))
		return data
	}
	var records []byte
	for line := range bytes.Lines(file(scan.JournalFile)) {
		records = append(records, line[9:]...)
	}
	f.Add(file(scan.HeaderFile), file(scan.CalibrationFile), records)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, header, calibration, records []byte) {
		var lines []byte
		for record := range bytes.Lines(records) {
			line, _ := journal.Line(json.RawMessage(record))
			lines = append(lines, line...)
		}
		write := func(name string, data []byte) error { return os.WriteFile(filepath.Join(dir, name), data, 0o666) }
		if err := errors.Join(write(scan.HeaderFile, header), write(scan.CalibrationFile, calibration), write(scan.JournalFile, lines)); err != nil {
			t.Fatal(err)
		}
		if folder, err := scan.Open(dir); err == nil && folder.Header.Plan.Points() < 1e4 {
			if m, err := Measure(folder, nil); err == nil && m.Status.Points > m.Status.Total {
				t.Errorf("got %+v", m.Status)
			}
		}
	})
}

func BenchmarkImportedMillion(b *testing.B) {
	axis, values := floats.Span(make([]float64, 1000), -18, 18), mat.NewDense(1000, 1000, nil)
	values.Apply(func(y, x int, _ float64) float64 { return 2 + math.Sin(float64(x*y)) }, values)
	for b.Loop() {
		folder, err := scan.CreateImported(b.TempDir(), scan.Header{Import: &scan.Import{}}, scan.Table{XMM: axis, YMM: axis, Values: values}, nil)
		if err == nil {
			_, err = Measure(folder, nil)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
