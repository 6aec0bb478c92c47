package watch

import (
	"context"
	"encoding/json"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/calibrate"
	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/experiment"
	"github.com/thzlab/thzlab/instruments/sim"
	"github.com/thzlab/thzlab/internal/labtest"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/scan"
	"github.com/thzlab/thzlab/scan/influx"
	"github.com/thzlab/thzlab/scan/influx/influxtest"
)

// holdsExactly fails unless the server has one point for each reading of a run, with its time, value and tags.
func holdsExactly(t *testing.T, server *influxtest.Server, run string) (readings int) {
	t.Helper()
	folders, err := scan.List(run)
	if err != nil {
		t.Fatal(err)
	}
	held := map[int64]map[string]any{}
	rows := server.Field("reading", "volts")
	for _, row := range rows {
		held[row["_time"].(time.Time).UnixNano()] = row
	}
	for _, folder := range folders {
		err := folder.Follow().Each(func(record scan.Record) error {
			for _, r := range record.Readings {
				readings++
				if row := held[r.UnixNS]; row["_value"] != r.Volts || row["run"] != folder.Header.Run || row["object"] != folder.Header.Object ||
					row["scan"] != strconv.Itoa(folder.Header.Number) || row["direction"] != folder.Header.Direction || row["simulated"] != "true" {
					t.Fatalf("the reading %+v is held as %v", r, row)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if len(rows) != readings {
		t.Fatalf("the server has %d points for %d readings", len(rows), readings)
	}
	return readings
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited a minute for %s", what)
		}
	}
}

// The cases share a server, as one takes seconds to start. Each has an empty database.
func TestWithARealInfluxDB(t *testing.T) {
	t.Parallel()
	server := influxtest.Start(t)
	for _, c := range []struct {
		name string
		run  func(*testing.T, *influxtest.Server)
	}{
		{"a restart in mid-scan loses nothing", restartMidScan},
		{"sync ships the scores of compare", syncShipsScores},
		{"an old calibration keeps no readings back", oldCalibration},
		{"each query of the dashboard finds its data", dashboardFindsData},
		{"readings that a stall voided are marked", voidedReadings},
	} {
		server.Execute("DROP DATABASE " + server.Bucket + "; CREATE DATABASE " + server.Bucket)
		t.Run(c.name, func(t *testing.T) { c.run(t, server) })
	}
}

func restartMidScan(t *testing.T, server *influxtest.Server) {
	lab := t.TempDir()
	run, warnings := filepath.Join(lab, `my "run", 1`), make(chan string, 100)
	if filepath.Separator == '\\' {
		run = filepath.Join(lab, "my run, 1")
	}
	held := func(n int) func() bool { return func() bool { return len(server.Field("reading", "volts")) >= n } }
	stages := map[int]func(){
		300:  func() { eventually(t, "live points", held(300)); server.Kill() },
		700:  func() { t.Log(<-warnings); server.Restart() },
		1369: func() { eventually(t, "the backlog", held(1369)) },
	}
	options := thzlab.LabOptions{Dir: lab, Bench: "sim", Progress: func(p scan.Progress) {
		if stage := stages[p.Points]; stage != nil {
			delete(stages, p.Points)
			stage()
		}
	}}
	_, err := Run(t.Context(), Options{Run: run, Influx: server.Config, Tell: func(text string) { warnings <- text }}, options,
		func(ctx context.Context, o thzlab.LabOptions) (*thzlab.ScanResult, error) {
			return thzlab.WithLab(ctx, o, func(l *thzlab.Lab) (*thzlab.ScanResult, error) {
				return l.Scan(ctx, thzlab.ScanRequest{Out: run, Object: "digit:3"})
			})
		})
	if err != nil || len(stages) > 0 {
		t.Fatal(err, stages)
	}
	if readings := holdsExactly(t, server, run); readings != 1369 {
		t.Fatalf("%d readings", readings)
	}

	// Sync sends only what is missing, wherever the folder has been moved to.
	moved := filepath.Join(lab, "moved")
	if err := os.Rename(run, moved); err != nil {
		t.Fatal(err)
	}
	times := server.Field("reading", "volts")
	at := func(i int) string { return strconv.FormatInt(times[i]["_time"].(time.Time).UnixNano(), 10) }
	for _, c := range []struct {
		loss string
		want int
	}{{"", 0}, {"time >= " + at(1000), 369}, {"time = " + at(5), 1369}} {
		if c.loss != "" {
			server.Execute("DELETE FROM reading WHERE " + c.loss)
		}
		if r, err := SyncInflux(t.Context(), moved, server.Config); err != nil || r.Shipped != c.want {
			t.Errorf("after losing %q: got %+v, %v; want %d shipped", c.loss, r, err, c.want)
		}
		holdsExactly(t, server, moved)
	}
}

func TestInfluxNeverHoldsUpAScan(t *testing.T) {
	t.Parallel()
	asked, release := make(chan struct{}), make(chan struct{})
	tell := sync.OnceFunc(func() { close(asked) })
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { tell(); <-release }))
	defer silent.Close()
	defer close(release)
	broken := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer broken.Close()
	for _, config := range []influx.Config{
		{Host: silent.URL, Bucket: "b", Token: "s3cret"}, {Host: broken.URL, Bucket: "b", Token: "s3cret"}, {Host: silent.URL},
	} {
		l := labtest.New(t, "sim", "scan('digit:1', width_mm = 4)")
		l.Options.Progress = func(scan.Progress) { <-asked } // so the scan runs while a request hangs
		var told []string
		l.Must(Run(t.Context(), Options{Run: l.Path("run"), Influx: config, Tell: func(text string) { told = append(told, text) }}, l.Options,
			func(ctx context.Context, _ thzlab.LabOptions) (*experiment.Result, error) { return l.Run(ctx, nil) }))
		if len(told) == 0 || !strings.HasSuffix(told[len(told)-1], "thzlab influx sync "+l.Path("run")) {
			t.Errorf("%s: told %q", config.Host, told)
		}
		for path, content := range l.Files() {
			if strings.Contains(content, "s3cret") {
				t.Errorf("%s holds the token", path)
			}
		}
	}
}

func syncShipsScores(t *testing.T, server *influxtest.Server) {
	l := labtest.New(t, smallTwin(t), "calibrate()\nfor d in ['forward', 'backward']:\n  scan('digit:4', d, 'fly')")
	l.Must(l.Run(t.Context(), nil))
	c, err := runs.Compare(t.Context(), runs.Options{Runs: []string{l.Path("run/scan-002"), l.Path("run/scan-001")}, Out: l.Path("figures")})
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if _, err := SyncInflux(t.Context(), l.Path("run"), server.Config); err != nil {
			t.Fatal(err)
		}
	}
	want := map[any]any{"2": c.Images[0].PCCSimulation, "1": c.Images[1].PCCSimulation}
	scores, verdicts := server.Field("score", "pcc_simulation"), server.Field("verdict", "verdict")
	if len(scores) != 2 || len(verdicts) != 1 || verdicts[0]["_value"] != c.Verdict {
		t.Fatalf("the server has the scores %v and the verdicts %v", scores, verdicts)
	}
	for _, row := range scores {
		if row["_value"] != want[row["scan"]] {
			t.Errorf("got %v, want the scores %v", row, want)
		}
	}
}

func oldCalibration(t *testing.T, server *influxtest.Server) {
	server.Execute("ALTER RETENTION POLICY autogen ON thz DURATION 30d")
	l := labtest.New(t, "sim", "calibrate()\nscan('digit:1', width_mm = 4)")
	l.Must(l.Run(t.Context(), nil))
	name := filepath.Join("run", "scan-001", scan.CalibrationFile)
	l.Write(name, regexp.MustCompile(`"created": "\d{4}`).ReplaceAllString(l.Files()[l.Path(name)], `"created": "2020`))
	if _, err := SyncInflux(t.Context(), l.Path("run"), server.Config); err != nil {
		t.Fatal(err)
	}
	holdsExactly(t, server, l.Path("run"))
}

func dashboardFindsData(t *testing.T, server *influxtest.Server) {
	l := labtest.New(t, smallTwin(t), "calibrate()\nread()\nfor d in ['forward', 'backward']:\n  scan('digit:4', d, 'fly')\nnote('looks \"fine\"')\ncompare()")
	l.Must(l.Run(t.Context(), nil))
	for range 2 {
		if _, err := SyncInflux(t.Context(), l.Path("run"), server.Config); err != nil {
			t.Fatal(err)
		}
	}
	holdsExactly(t, server, l.Path("run"))
	header, _ := logbook.ReadHeader(l.Path("run"))
	queries := dashboardQueries(t, server, header.Run)
	wanted := map[string]struct {
		rows   int // 0 is any number
		column string
		value  any // in one of the rows; nil is any
	}{
		"bucket": {1, "_value", server.Bucket + "/autogen"}, "run": {1, "_value", header.Run},
		"Detector (V)": {0, "object", "digit:4"}, "Power (fraction of the open beam)": {0, "direction", "backward"}, "Probe position (mm)": {0, "_field", "y_mm"},
		"Readings in each scan": {2, "readings", int64(144)}, "Scores": {2, "pcc_simulation", nil}, "Events": {0, "text", `looks "fine"`},
		"Verdicts of all runs": {1, "verdict", "pass"}, "Calibrations of all runs": {1, "volts_per_db", nil}, "Single readings (power)": {1, "_field", "power"},
	}
	for name, query := range queries {
		rows, want, found := server.Query(query), wanted[name], false
		for _, row := range rows {
			found = found || row[want.column] != nil && (want.value == nil || row[want.column] == want.value)
		}
		if !found || want.rows != 0 && len(rows) != want.rows {
			t.Errorf("%s: got %v, want %+v", name, rows, want)
		}
	}
}

// dashboardQueries gives each query by its title or name, with its variables filled in as Grafana does.
func dashboardQueries(t *testing.T, server *influxtest.Server, run string) map[string]string {
	var dashboard struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Panels []struct {
			Title   string
			Targets []struct{ Query string }
		}
	}
	if err := json.Unmarshal([]byte(influx.Dashboard), &dashboard); err != nil {
		t.Fatal(err)
	}
	fill := strings.NewReplacer("${bucket}", server.Bucket, "${run:doublequote}", strconv.Quote(run),
		"v.timeRangeStart", "-1h", "v.timeRangeStop", "now()", "v.windowPeriod", "1m").Replace
	queries := map[string]string{}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries[variable.Name] = fill(variable.Query)
		}
	}
	for _, panel := range dashboard.Panels {
		queries[panel.Title] = fill(panel.Targets[0].Query)
	}
	return queries
}

func voidedReadings(t *testing.T, server *influxtest.Server) {
	config, err := thzlab.LoadBench("sim")
	if err != nil {
		t.Fatal(err)
	}
	lab := t.TempDir()
	run := filepath.Join(lab, "run")
	config.Twin.Faults = []sim.Fault{{Kind: "stall-x", AtS: 300, LostMM: 2}}
	request := thzlab.ScanRequest{Out: run, Object: "digit:3"}
	scanned, err := watched(t, Options{Run: run, Influx: server.Config}, thzlab.LabOptions{Dir: lab, Config: config}, request)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := SyncInflux(t.Context(), run, server.Config); err != nil { // in case the live shipping ran out of time
		t.Fatal(err)
	}
	voided := map[any]bool{}
	for _, row := range server.Field("reading", "voided") {
		voided[row["_time"]] = row["_value"] == true
	}
	var counting []float64
	for _, row := range server.Field("reading", "volts") {
		if !voided[row["_time"]] {
			counting = append(counting, row["_value"].(float64))
		}
	}
	folder, _ := scan.Open(run)
	m, err := calibrate.Measure(folder, nil)
	if err != nil {
		t.Fatal(err)
	}
	want := slices.Sorted(slices.Values(m.Volts.RawMatrix().Data))
	if slices.Sort(counting); len(voided) == 0 || !slices.Equal(counting, want) {
		t.Fatalf("%d readings are voided and %d count, which are not the %d of the image", len(voided), len(counting), scanned.Points)
	}
	oneWindow := strings.ReplaceAll(dashboardQueries(t, server, folder.Header.Run)["Detector (V)"], "every: 1m", "every: 10000w")
	if rows := server.Query(oneWindow); len(rows) != 1 || math.Abs(rows[0]["_value"].(float64)-stat.Mean(want, nil)) > 1e-9 {
		t.Errorf("the dashboard shows %v, want the mean %g of the readings that count", rows, stat.Mean(want, nil))
	}
}

func watched(t testing.TB, w Options, o thzlab.LabOptions, request thzlab.ScanRequest) (*thzlab.ScanResult, error) {
	return Run(t.Context(), w, o, func(ctx context.Context, o thzlab.LabOptions) (*thzlab.ScanResult, error) {
		return thzlab.WithLab(ctx, o, func(l *thzlab.Lab) (*thzlab.ScanResult, error) { return l.Scan(ctx, request) })
	})
}
