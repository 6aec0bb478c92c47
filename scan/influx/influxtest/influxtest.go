// Package influxtest runs a real InfluxDB 1.8 on loopback, for tests.
package influxtest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	influxdb2 "github.com/influxdata/influxdb-client-go/v2"

	"github.com/thzlab/thzlab/scan/influx"
)

// Server is an influxd with one database, which keeps its data and its port when it is stopped and started.
type Server struct {
	influx.Config
	t          testing.TB
	configFile string
	process    *exec.Cmd
}

// Start runs a server until the test ends. It skips the test if influxd is not on the PATH.
func Start(t testing.TB) *Server {
	if _, err := exec.LookPath("influxd"); err != nil {
		t.Skip("influxd is not on the PATH; go install github.com/influxdata/influxdb/cmd/influxd@v1.8.10")
	}
	dir, address := t.TempDir(), FreeAddress(t)
	s := &Server{Config: influx.Config{Host: "http://" + address, Token: "tester:hunter2", Org: "lab", Bucket: "thz"}, t: t, configFile: filepath.Join(dir, "influxd.conf")}
	config := fmt.Sprintf(`reporting-disabled = true
bind-address = %q
[meta]
dir = %q
[data]
dir = %q
wal-dir = %q
[monitor]
store-enabled = false
[http]
bind-address = %q
flux-enabled = true
`, FreeAddress(t), filepath.Join(dir, "meta"), filepath.Join(dir, "data"), filepath.Join(dir, "wal"), address)
	s.check(os.WriteFile(s.configFile, []byte(config), 0o666))
	t.Cleanup(s.Kill)
	s.Restart()
	s.Execute("CREATE DATABASE " + s.Bucket)
	return s
}

// FreeAddress is a loopback address on which nothing listens.
func FreeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// Restart starts a server that has been killed, and waits until it answers.
func (s *Server) Restart() {
	s.process = exec.Command("influxd", "run", "-config", s.configFile)
	s.check(s.process.Start())
	client := influxdb2.NewClient(s.Host, "")
	defer client.Close()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if up, err := client.Ping(context.Background()); up {
			return
		} else if time.Now().After(deadline) {
			s.t.Fatalf("influxd does not answer: %v", err)
		}
	}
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
	return s.Query(fmt.Sprintf(`from(bucket: %q) |> range(start: -1d) |> filter(fn: (r) => r._measurement == %q and r._field == %q)`, s.Bucket, measurement, field))
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
