// Package web serves the live page and its JSON API. Viewers only ever read snapshots, so neither their number
// nor their speed matters to whoever owns the bench.
package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/thzlab/thzlab/compare/runs"
)

const (
	// freshFor is how long one snapshot answers everyone who asks for it.
	freshFor = 200 * time.Millisecond
	// farewell is how long closing waits, so that a page that is open sees how the run ended.
	farewell = 1200 * time.Millisecond
	// maxRequestBytes is for a request's URL and headers. No body is ever used.
	maxRequestBytes = 16 << 10
)

// What a browser may load: for the page, and for a file from a run folder, which may have come from anywhere.
const (
	pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; " +
		"frame-ancestors 'none'; base-uri 'none'"
	filePolicy = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:"
)

// ErrNotFound is a Source's answer for a name that it has not listed.
var ErrNotFound = errors.New("there is no such run, scan or file; it may have been moved or deleted")

// Source is what the page shows. It is safe for concurrent use. An empty name is whatever is under way.
type Source interface {
	State(run, scan string) (any, error)
	Image(scan string) (any, error)
	Beside(scan, run string) (any, error)
	Runs(filter runs.Filter, limit int) (any, error)
	File(run, name string) ([]byte, error)
}

// Server is a page that is being served.
type Server struct {
	// URLs reach the page, token and all: one for each address of this computer on which it listens.
	URLs []string

	source  Source
	control *Control
	token   string
	names   []string // by which this server may be addressed, apart from IP addresses
	http    *http.Server

	changes  atomic.Int64 // counts the events that outdate every snapshot, such as a button
	viewedNS atomic.Int64 // when the state was last asked for
}

// Serve starts a server. An address without a host is on loopback, and an empty one takes a free port there.
// Without a Control, the page can only be looked at.
func Serve(address string, source Source, control *Control) (*Server, error) {
	if port := strings.TrimPrefix(address, ":"); !strings.Contains(port, ":") {
		address = "127.0.0.1:" + cmp.Or(port, "0")
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the page (%w); listen on a free address, such as 127.0.0.1:8080", err)
	}
	host, _, _ := net.SplitHostPort(address) // Listen has parsed it
	computer, _ := os.Hostname()
	s := &Server{source: source, control: control, token: strings.ToLower(rand.Text()), names: []string{"localhost", host}}
	bound := listener.Addr().(*net.TCPAddr)
	if !bound.IP.IsLoopback() {
		s.names = append(s.names, computer, computer+".local")
	}
	for _, ip := range reachable(bound.IP) {
		s.URLs = append(s.URLs, fmt.Sprintf("http://%s/?token=%s", &net.TCPAddr{IP: ip, Port: bound.Port}, s.token))
	}
	s.http = &http.Server{
		Handler: s.guard(s.routes()), MaxHeaderBytes: maxRequestBytes, ErrorLog: log.New(io.Discard, "", 0),
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: time.Minute,
	}
	go func() { _ = s.http.Serve(listener) }() // ends with Close
	return s, nil
}

func reachable(bound net.IP) []net.IP {
	if !bound.IsUnspecified() {
		return []net.IP{bound}
	}
	ips := []net.IP{net.IPv4(127, 0, 0, 1)}
	addresses, _ := net.InterfaceAddrs() // loopback still works without them
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() && network.IP.To4() != nil {
			ips = append(ips, network.IP)
		}
	}
	return ips
}

// Viewed reports whether anyone has asked for the state.
func (s *Server) Viewed() bool { return s.viewedNS.Load() != 0 }

// Close stops serving. If someone is watching, it first leaves them the time to look once more.
func (s *Server) Close() {
	s.changes.Add(1)
	if time.Since(time.Unix(0, s.viewedNS.Load())) < 2*farewell {
		time.Sleep(farewell)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_ = s.http.Shutdown(ctx) // a stalled viewer is cut off next
	s.http.Close()
}

// guard admits a request only with the token, under a name of this server, and not from another site's page.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", pagePolicy)
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		token := cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.URL.Query().Get("token"))
		switch origin := r.Header.Get("Origin"); {
		case !s.answersTo(r.Host):
			fail(w, r, http.StatusForbidden, errors.New("this server does not go by that name; use the URL that thzlab printed"))
		case origin != "" && origin != "http://"+r.Host:
			fail(w, r, http.StatusForbidden, errors.New("requests from other sites are refused"))
		case subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
			fail(w, r, http.StatusUnauthorized, errors.New("the token is missing or out of date; use the URL that thzlab printed"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// answersTo refuses any name that another site could have pointed at this computer. The port may be a tunnel's.
func (s *Server) answersTo(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	return host != "" && slices.ContainsFunc(s.names, func(name string) bool { return strings.EqualFold(name, host) })
}
