// Package influxtest runs a real InfluxDB 1.8 on loopback, for tests.
package influxtest

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	influxdb2 "github.com/influxdata/influxdb-client-go/v2"

	"github.com/thzlab/thzlab/scan/influx"
)

// Server is an influxd with one database, which keeps its data and its port when it is stopped and started.
type Server struct {
	influx.Config
	t       testing.TB
	dir     string
	process *exec.Cmd
}

const configText = `reporting-disabled = true
bind-address = "127.0.0.1:0"
[meta]
dir = "meta"
[data]
dir = "data"
wal-dir = "wal"
[monitor]
store-enabled = false
[http]
bind-address = %q
flux-enabled = true
log-enabled = false
`

// Start runs a server until the test ends. It skips the test if influxd is not on the PATH.
func Start(t testing.TB) *Server {
	if _, err := exec.LookPath("influxd"); err != nil {
		t.Skip("influxd is not on the PATH; go install github.com/influxdata/influxdb/cmd/influxd@v1.8.10")
	}
	s := &Server{Config: influx.Config{Host: "http://127.0.0.1:0", Token: "tester:hunter2", Org: "lab", Bucket: "thz"}, t: t, dir: t.TempDir()}
	t.Cleanup(s.Kill)
	s.Restart()
	s.Execute("CREATE DATABASE " + s.Bucket)
	return s
}

// Restart starts a server that has been killed, and waits until it is ready. The server's own log gives the port:
// one that was picked for it could be taken meanwhile, and a ping would then reach another test's server.
func (s *Server) Restart() {
	s.t.Helper()
	config := fmt.Sprintf(configText, strings.TrimPrefix(s.Host, "http://"))
	s.check(os.WriteFile(filepath.Join(s.dir, "influxd.conf"), []byte(config), 0o666))
	s.process = exec.Command("influxd", "run", "-config", "influxd.conf")
	s.process.Dir = s.dir
	log, err := s.process.StderrPipe()
	s.check(err)
	s.check(s.process.Start())
	listening := regexp.MustCompile(`Listening on HTTP.* addr=(\S+)`)
	var last string
	for lines := bufio.NewScanner(log); lines.Scan(); {
		last = lines.Text()
		if address := listening.FindStringSubmatch(last); address != nil {
			s.Host = "http://" + address[1]
		} else if strings.Contains(last, "Listening for signals") { // every service has opened
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return
		}
	}
	s.t.Fatalf("influxd ended with: %s", last)
}

// Kill ends the server without warning.
func (s *Server) Kill() {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait() // reports the kill
	}
	s.process = nil
}

// Execute runs an InfluxQL statement.
func (s *Server) Execute(statement string) {
	s.t.Helper()
	reply, err := http.PostForm(s.Host+"/query", url.Values{"db": {s.Bucket}, "q": {statement}})
	s.check(err)
	defer reply.Body.Close()
	if body, _ := io.ReadAll(reply.Body); reply.StatusCode != http.StatusOK || bytes.Contains(body, []byte(`"error"`)) {
		s.t.Fatalf("%s: %s %s", statement, reply.Status, body)
	}
}

// Query returns the rows of a Flux query.
func (s *Server) Query(flux string) (rows []map[string]any) {
	s.t.Helper()
	client := influxdb2.NewClient(s.Host, s.Token)
	defer client.Close()
	result, err := client.QueryAPI(s.Org).Query(context.Background(), flux)
	if err != nil {
		s.t.Fatalf("%v in:\n%s", err, flux)
	}
	defer result.Close()
	for result.Next() {
		rows = append(rows, result.Record().Values())
	}
	s.check(result.Err())
	return rows
}

// Field returns every value that the server holds of one field, with its time and tags.
func (s *Server) Field(measurement, field string) []map[string]any {
	s.t.Helper()
	const query = `from(bucket: %q) |> range(start: -1d) |> filter(fn: (r) => r._measurement == %q and r._field == %q)`
	return s.Query(fmt.Sprintf(query, s.Bucket, measurement, field))
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
