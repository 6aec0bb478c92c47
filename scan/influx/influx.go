// Package influx ships journals to InfluxDB. Every point carries its journalled time and tags that never change,
// so shipping it again overwrites it: catching up needs no bookkeeping and leaves no duplicates.
package influx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"unicode"

	influxdb2 "github.com/influxdata/influxdb-client-go/v2"
	api "github.com/influxdata/influxdb-client-go/v2/api/http"
)

const (
	batchPoints     = 5000
	requestTimeoutS = 20
	maxReasonRunes  = 200
)

// Config says where points go.
type Config struct{ Host, Token, Org, Bucket string }

// FromEnv reads INFLUX_HOST, INFLUX_TOKEN, INFLUX_ORG and INFLUX_BUCKET. Without a host there is no server.
func FromEnv() Config {
	// In Windows' cmd.exe, set NAME="value" keeps the quotes.
	get := func(name string) string { return strings.Trim(strings.TrimSpace(os.Getenv("INFLUX_"+name)), `"`) }
	return Config{get("HOST"), get("TOKEN"), get("ORG"), get("BUCKET")}
}

// Shipper sends points to one bucket. It belongs to one goroutine.
type Shipper struct {
	config  Config
	client  influxdb2.Client
	pending []Point // taken from a feed, and not yet answered by the server
	refused error   // why the server first turned points down for good
}

// New checks a config. It sends nothing.
func New(c Config) (*Shipper, error) {
	if c.Host != "" && !strings.Contains(c.Host, "://") {
		c.Host = "http://" + c.Host
	}
	// The messages quote nothing, in case the token has been put in the wrong place.
	switch address, err := url.Parse(c.Host); {
	case err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New("INFLUX_HOST names no server; set it to a URL such as http://localhost:8086")
	case address.User != nil || address.RawQuery != "":
		return nil, errors.New("INFLUX_HOST holds a password or a query; give only the server there, and the secret in INFLUX_TOKEN")
	case c.Bucket == "":
		return nil, errors.New("INFLUX_BUCKET is not set; set it to the bucket or, for InfluxDB 1.8, the database")
	case strings.ContainsFunc(c.Token, unicode.IsControl):
		return nil, errors.New("INFLUX_TOKEN holds a line break or another control character; copy it again")
	}
	options := influxdb2.DefaultOptions().SetHTTPRequestTimeout(requestTimeoutS)
	return &Shipper{config: c, client: influxdb2.NewClientWithOptions(c.Host, c.Token, options)}, nil
}

// Close frees the connections.
func (s *Shipper) Close() { s.client.Close() }

// Host is the server's URL.
func (s *Shipper) Host() string { return s.config.Host }

// Feed passes emit the points that are new since its last call. If emit fails it has taken none of them,
// and the next call offers them again.
type Feed func(emit func(...Point) error) error

// Ship sends all that a feed has. After an error, the next call goes on where this one ended.
// Points that the server refuses keep no others back, and are not sent again; every call from then on reports the refusal.
func (s *Shipper) Ship(ctx context.Context, feed Feed) (outage error) {
	unreadable := feed(func(points ...Point) error {
		if len(s.pending) >= batchPoints {
			if outage = s.flush(ctx); outage != nil {
				return outage
			}
		}
		s.pending = append(s.pending, points...)
		return nil
	})
	if outage == nil {
		outage = s.flush(ctx)
	}
	return cmp.Or(outage, unreadable, s.refused)
}

func (s *Shipper) flush(ctx context.Context) error {
	if len(s.pending) == 0 {
		return nil
	}
	err := s.client.WriteAPIBlocking(s.config.Org, s.config.Bucket).WritePoint(ctx, s.pending...)
	if isRefusal(err) {
		s.refused = cmp.Or(s.refused, s.explain(err))
	} else if err != nil {
		return s.explain(err)
	}
	s.pending = s.pending[:0]
	return nil
}

// isRefusal reports whether the server has taken what it ever will of a batch, as when some points are older than the bucket keeps.
func isRefusal(err error) bool {
	reply, ok := errors.AsType[*api.Error](err)
	return ok && (reply.StatusCode == http.StatusBadRequest || reply.StatusCode == http.StatusUnprocessableEntity)
}

// explain makes one line of a failed request. It wraps nothing, as a server's reply may quote the token.
func (s *Shipper) explain(err error) error {
	remedy := "check INFLUX_HOST, and that the server is running"
	if reply, ok := errors.AsType[*api.Error](err); ok {
		switch status := reply.StatusCode; {
		case status == http.StatusUnauthorized || status == http.StatusForbidden:
			remedy = "check that INFLUX_TOKEN may write to the bucket"
		case status == http.StatusNotFound:
			remedy = "create the bucket, or correct INFLUX_BUCKET and INFLUX_ORG"
		case isRefusal(err):
			remedy = "those points are left out, so check INFLUX_ORG, and that the bucket keeps data for as long as the run is old"
		}
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	reason := err.Error()
	if s.config.Token != "" {
		reason = strings.ReplaceAll(reason, s.config.Token, "***")
	}
	return fmt.Errorf("InfluxDB at %s: %.*s; %s", s.config.Host, maxReasonRunes, strings.Join(strings.Fields(reason), " "), remedy)
}
