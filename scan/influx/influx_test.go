package influx_test

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thzlab/thzlab/scan/influx"
	"github.com/thzlab/thzlab/scan/influx/influxtest"
)

func feedOf(points ...influx.Point) influx.Feed {
	return func(emit func(...influx.Point) error) error {
		for len(points) > 0 {
			if err := emit(points[0]); err != nil {
				return err
			}
			points = points[1:]
		}
		return nil
	}
}

func shipper(t *testing.T, config influx.Config) *influx.Shipper {
	s, err := influx.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func TestTextStaysText(t *testing.T) {
	server := influxtest.Start(t)
	texts := []string{`C:\objects\my digit,3.npy`, `ends with \`, "two\nlines value=1 1", `a="b", c`, "400 µm 数字", `\"`, "#first"}
	var points []influx.Point
	for i, text := range texts {
		tags, fields := influx.Tags{"object": text, "empty": ""}, influx.Fields{"text": text, "n": math.NaN()}
		points = append(points, influx.NewPoint("event", tags, fields, time.Now().UnixNano()-int64(i+1)*1e9))
	}
	if err := shipper(t, server.Config).Ship(t.Context(), feedOf(points...)); err != nil {
		t.Fatal(err)
	}
	held := map[any]any{}
	for _, row := range server.Field("event", "text") {
		held[row["_value"]] = row["object"]
	}
	for _, text := range texts {
		text = strings.ReplaceAll(text, "\n", " ")
		if want := strings.ReplaceAll(text, `\`, "/"); held[text] != want {
			t.Errorf("%q came back with the tag %q", text, held[text])
		}
	}
	server.Bucket = "missing"
	if err := shipper(t, server.Config).Ship(t.Context(), feedOf(points...)); err == nil || !strings.Contains(err.Error(), "create the bucket") {
		t.Errorf("a missing bucket gave %v", err)
	}
}

func TestTheTokenIsSentAndNeverShown(t *testing.T) {
	const token = "s3cret-t0ken"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "bad header:\n"+r.Header.Get("Authorization"), http.StatusUnauthorized)
	}))
	defer server.Close()
	config := influx.Config{Host: strings.TrimPrefix(server.URL, "http://"), Token: token, Bucket: "b"}
	err := shipper(t, config).Ship(t.Context(), feedOf(influx.Event(nil, "note", "", 1)))
	if err == nil || !strings.Contains(err.Error(), "bad header: Token ***; check that INFLUX_TOKEN") {
		t.Errorf("got %v", err)
	}
	for _, config := range []influx.Config{{Bucket: "b"}, {Host: "http://me:" + token + "@localhost", Bucket: "b"}, {Host: "ftp://" + token, Bucket: "b"},
		{Host: "localhost"}, {Host: "localhost", Bucket: "b", Token: token + "\n1"}} {
		if _, err := influx.New(config); err == nil || !strings.HasPrefix(err.Error(), "INFLUX_") || strings.Contains(err.Error(), token) {
			t.Errorf("%+v: got %v", config, err)
		}
	}
}

func TestFromEnvDropsQuotesAndSpaces(t *testing.T) {
	t.Setenv("INFLUX_BUCKET", `"my lab" `)
	if got := influx.FromEnv().Bucket; got != "my lab" {
		t.Errorf("got %q", got)
	}
}

func TestRefusedBatchesAreSentAgain(t *testing.T) {
	const total = 12_345
	requests, lines := 0, map[string]int{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests++; requests%2 == 0 {
			http.Error(w, "busy", http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body)
		for line := range strings.Lines(string(body)) {
			lines[line]++
		}
	}))
	defer server.Close()
	points := make([]influx.Point, total)
	for i := range points {
		points[i] = influx.Event(nil, "note", fmt.Sprint(i), int64(i+1))
	}
	s, feed, failures := shipper(t, influx.Config{Host: server.URL, Bucket: "b"}), feedOf(points...), 0
	for s.Ship(t.Context(), feed) != nil {
		failures++
	}
	for line, count := range lines {
		if count != 1 {
			t.Fatalf("%q arrived %d times", line, count)
		}
	}
	if len(lines) != total || failures == 0 {
		t.Errorf("%d of %d points arrived, after %d failures", len(lines), total, failures)
	}
}

func TestFinishingGivesUpOnASilentServer(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer server.Close()
	defer close(release)
	finish := shipper(t, influx.Config{Host: server.URL, Bucket: "b"}).Follow(feedOf(influx.Event(nil, "note", "", 1)), func(err error) { t.Error(err) })
	if err := finish(); err == nil || !strings.Contains(err.Error(), "has not kept up") {
		t.Errorf("got %v", err)
	}
}

// A server answers a partial write with 400 (InfluxDB 1) or 422 (InfluxDB 2), however often it is repeated.
func TestRefusedPointsKeepNoOthersBack(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusUnprocessableEntity} {
		var taken atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if taken.Add(int64(strings.Count(string(body), "fresh"))); strings.Contains(string(body), "ancient") {
				http.Error(w, "partial write: points beyond retention policy dropped=1", status)
			}
		}))
		defer server.Close()
		shipper, err := influx.New(influx.Config{Host: server.URL, Bucket: "b"})
		if err != nil {
			t.Fatal(err)
		}
		const fresh = 12_000
		next := 0
		err = shipper.Ship(t.Context(), func(emit func(...influx.Point) error) error {
			for measurement := "ancient"; next <= fresh; next, measurement = next+1, "fresh" {
				if err := emit(influx.NewPoint(measurement, nil, influx.Fields{"v": 1.0}, int64(next))); err != nil {
					return err
				}
			}
			return nil
		})
		if taken.Load() != fresh || err == nil || !strings.Contains(err.Error(), "partial write") {
			t.Errorf("status %d: the server took %d of %d points, and the error is %v", status, taken.Load(), fresh, err)
		}
	}
}
