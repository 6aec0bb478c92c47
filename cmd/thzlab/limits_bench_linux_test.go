package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/thzlab/thzlab/configs"
)

func TestBenchLimits(t *testing.T) {
	sim, err := configs.Benches.Read("sim")
	if err != nil {
		t.Fatal(err)
	}
	benchWith := func(table string, times int) map[string]string {
		return map[string]string{"b.toml": string(sim) + strings.Repeat(table, times)}
	}
	planOf := func(patches, rows int) map[string]string {
		patch := fmt.Sprintf(`{"step_mm":1,"columns":1,"rows":%d}`, rows)
		header := `{"format":1,"lockin":{"slope_db":6,"time_constant_ms":1},"plan":{"mode":"step","patches":[%s]}}`
		return map[string]string{"run/scan.json": fmt.Sprintf(header, strings.Repeat(patch+",", patches-1)+patch), "run/journal.log": ""}
	}
	// A wire log in which a request gets ten megabytes, and no end of line.
	endless := func(port, request string) map[string]string {
		return map[string]string{"w": fmt.Sprintf("0 %q > %q\n0 %[1]q < %[3]q\n", port, request+"\n", strings.Repeat("a", 10<<20))}
	}
	const scan, gigabyte = "scan --bench sim --object digit:1 --out run ", 1000 << 20
	requireRefusals(t, []limitCase{
		{name: "points a side", command: scan + "--width-mm 1e300", want: "1 to 16384 points a side"},
		{name: "points in all", command: scan + "--step-mm 0.004", want: "at most 16777216 points"},
		{name: "an endless width", command: scan + "--width-mm Inf", want: "cannot scan"},
		{name: "a centre that is no number", command: scan + "--x-mm NaN", want: "finite"},
		{name: "a z", command: scan + "--z-mm 1e300", want: "1000"},
		{name: "a z that is no number", command: "move --bench sim-z --direction forward --x-mm 0 --y-mm 0 --z-mm NaN", want: "1000"},
		{name: "a frequency", command: scan + "--frequency-ghz 1e300", want: "1 to 10000"},
		{name: "a note", command: scan + "--note " + strings.Repeat("a", 10_001), want: "the limit is 10000"},
		{name: "a bridge's reply", files: endless("bridge", `{"call":"identify"}`), command: "read --bench sim-bridge --replay w", want: "without an end"},
		{name: "a fly row", command: scan + "--mode fly --step-mm 0.01 --height-mm 0.01", want: "overfills the lock-in's buffer"},
		{name: "patches", files: planOf(4097, 1), command: "resume run", want: "1 to 4096 patches"},
		{name: "rows", files: planOf(1024, 16384), command: "resume run", want: "at most 65536 rows"},
		{name: "a header", zeros: map[string]int64{"run/scan.json": gigabyte}, command: "resume run", want: "the limit is 1 MB"},
		{name: "a journal line", files: planOf(1, 1), zeros: map[string]int64{"run/journal.log": gigabyte}, command: "resume run", want: "damaged record"},
		{name: "a calibration", zeros: map[string]int64{"calibrations/c.json": gigabyte}, command: "read --bench sim", want: "the limit is 1 MB"},
		{name: "an alignment", zeros: map[string]int64{"alignments/a/alignment.json": gigabyte}, command: scan, want: "the limit is 1 MB"},
		{name: "a wire log", zeros: map[string]int64{"w": gigabyte}, command: "read --bench sim --replay w", want: "the limit is 128 MB"},
		{name: "a time in a wire log", files: map[string]string{"w": `NaN "p" < ""`}, command: "read --bench sim --replay w", want: "line 1 is not from a wire log"},
		{name: "keep-out regions", files: benchWith("[[stages.keep_out]]\n", 101), command: "read --bench b.toml", want: "the limit is 100"},
		{name: "faults", files: benchWith("[[twin.faults]]\n", 1001), command: "read --bench b.toml", want: "1000 entries"},
		{name: "attenuator steps", command: "calibrate --bench sim --steps-db 0" + strings.Repeat(",1", 16), want: "4 to 16"},
		{name: "directions", command: "align --bench sim --direction forward,forward,forward", want: "forward, backward or both"},
		{name: "readings", command: "read --bench sim --count 18446744073709551615", want: "at most 1000000"},
		{name: "a pace", command: "read --bench sim --speed 1e9", want: `0.1 to 1e\+06`},
		{name: "a pace that is no number", command: "read --bench sim --speed NaN", want: `0.1 to 1e\+06`},
		{name: "a served pace", command: "sim serve --speed 1001", want: "1 to 1000"},
		{name: "a place that is no number", command: "move --bench sim --x-mm NaN --y-mm 1", want: "outside its travel"},
	})
}
