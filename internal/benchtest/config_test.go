package benchtest

import (
	"os"
	"strings"
	"testing"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/configs"
)

func TestBadConfigsAreRefusedByName(t *testing.T) {
	good := string(must(configs.Benches.Read("sim-sweep")))
	for _, c := range [][3]string{
		{"speed_mm_s = 30.0", "speed_mm_s = 80", "stages.speed_mm_s is 80; use 0.01 to 50"},
		{"speed_mm_s = 30.0", "speed_mm_s = nan", "stages.speed_mm_s"},
		{"speed_mm_s = 30.0", "speed_mms = 30", `the nearest is "stages.speed_mm_s"`},
		{"park = ", "# park = ", "stages.park.x_mm is required"},
		{"forward = { x_mm = 50.0,", "forward = { x_mm = inf,", "origin.forward.x_mm is +Inf"},
		{`controller = "bsc20x"`, `controller = "kst101"`, "use bsc20x, bsc10x, lts"},
		{`port = "stages"`, `port = "gpib"`, "stages and lockin are both on gpib"},
		{"gpib_address = 19", "gpib_address = 8", "lockin and source.synthesizer are both on gpib"},
		{"time_constant_ms = 3.0", "time_constant_ms = 5", "no time_constant_ms of 5"},
		{"max_power_dbm = 12.0", "", "needs power_dbm, max_power_dbm"},
		{"power_dbm = 10.0", "power_dbm = 13", "source.synthesizer.power_dbm is 13"},
		{"attenuation_db = 10.0", "attenuation_db = 15", "use one of the markings"},
		{"[lockin]", "[[stages.keep_out]]\nmax_x_mm = 9\nmax_y_mm = 9\n[lockin]", "covers home or the park position"},
		{"[twin.stack]", "[[twin.faults]]\nkind = \"flood\"\n[twin.stack]", `no fault "flood"`},
		{"[twin.stack]", "[twin.detector]\nnoise = -1\n[twin.stack]", "twin.detector.noise is -1"},
	} {
		_, err := thzlab.ParseBench("my.toml", []byte(strings.Replace(good, c[0], c[1], 1)))
		wantError(t, err, "my.toml", c[2])
	}
}

// The paper's bench has no monitor, a slower profile and a point probe.
func TestRehearsingARealBench(t *testing.T) {
	dir := t.TempDir()
	s := openCalibrated(t, thzlab.LabOptions{Bench: "paper", Rehearse: true, Dir: dir})
	s.dir = t.TempDir()
	im := s.scan(thzlab.ScanRequest{Object: "digit:3", Mode: "fly", WidthMM: 12})
	if left := must(os.ReadDir(dir)); len(left) > 0 || im.Header.Fly.SpeedMMS != 10 || im.Drift != "open-beam" || !im.Header.Simulated || im.Status.Faults > 0 {
		t.Errorf("left %v in the lab; flew at %g mm/s, with drift by %s; events: %q", left, im.Header.Fly.SpeedMMS, im.Drift, im.events())
	}
}

func FuzzBenchConfig(f *testing.F) {
	for _, name := range configs.Benches.Names() {
		f.Add(must(configs.Benches.Read(name)))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if config, err := thzlab.ParseBench("fuzz", text); err == nil {
			if lab, err := thzlab.OpenLab(t.Context(), thzlab.LabOptions{Config: config, Rehearse: true}); err == nil {
				_, _ = lab.Read(t.Context())
				must(0, lab.Close())
			}
		}
	})
}
