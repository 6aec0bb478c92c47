package web

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thzlab/thzlab/compare/runs"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

type fakeSource struct{ states atomic.Int64 }

func (f *fakeSource) State(_, _ string) (any, error)     { return f.states.Add(1), nil }
func (f *fakeSource) Image(string) (any, error)          { return nil, ErrNotFound }
func (f *fakeSource) Beside(_, _ string) (any, error)    { return nil, ErrNotFound }
func (f *fakeSource) Runs(runs.Filter, int) (any, error) { return nil, nil }
func (f *fakeSource) File(_, _ string) ([]byte, error)   { return []byte("<p>report"), nil }

func (c *Control) waiting() *Prompt {
	pending, _ := c.prompts()
	return pending
}

type client struct {
	t           *testing.T
	host, token string
}

func serve(t *testing.T, source Source, control *Control) client {
	server, err := Serve("", source, control)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.http.Close() })
	address, _ := url.Parse(server.URLs[0])
	if len(server.URLs) != 1 || address.Hostname() != "127.0.0.1" {
		t.Fatalf("the default is %v, want loopback alone", server.URLs)
	}
	return client{t, address.Host, address.Query().Get("token")}
}

// do sends a request with the token, unless the headers, given in pairs, say otherwise.
func (c client) do(method, path string, headers ...string) (status int, header http.Header, body string) {
	request, _ := http.NewRequest(method, "http://"+c.host+path, nil)
	request.Header.Set("Authorization", "Bearer "+c.token)
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, reply.Header, string(text)
}

func TestEveryRouteIsGuarded(t *testing.T) {
	stopped := false
	control := &Control{Pauser: new(scan.Pauser), Stop: func() { stopped = true }}
	c := serve(t, new(fakeSource), control)
	for _, route := range []string{"GET /", "GET /app.js", "GET /style.css", "GET /api/state", "GET /api/image", "GET /api/runs", "GET /api/report",
		"GET /api/file", "GET /api/beside", "POST /api/answer", "POST /api/resume", "POST /api/pause", "POST /api/stop"} {
		method, path, _ := strings.Cut(route, " ")
		for _, bad := range [][]string{{"Authorization", ""}, {"Authorization", "Bearer wrong"}, {"Host", "elsewhere.example"},
			{"Origin", "http://elsewhere.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"}} {
			if status, _, body := c.do(method, path, bad...); status != http.StatusUnauthorized && status != http.StatusForbidden || strings.Contains(body, c.token) {
				t.Errorf("%s with %v: got %d %s", route, bad, status, body)
			}
		}
	}
	if status, _, _ := c.do("GET", "/api/stop"); status != http.StatusMethodNotAllowed || stopped || control.Pauser.Paused() {
		t.Errorf("a refused request had an effect, or GET /api/stop gave %d", status)
	}
	for _, good := range [][]string{{"Authorization", ""}, {"Host", "localhost:9"}, {"Origin", "http://" + c.host}} {
		if status, _, body := c.do("GET", "/?token="+c.token, good...); status != http.StatusOK || !strings.Contains(body, "app.js?token="+c.token) {
			t.Errorf("with %v: got %d", good, status)
		}
	}
	if _, header, _ := c.do("GET", "/api/report"); !strings.HasPrefix(header.Get("Content-Security-Policy"), "sandbox;") {
		t.Error("a report is not sandboxed")
	}
	if status, _, _ := c.do("GET", "/api/image?scan=other"); status != http.StatusNotFound {
		t.Errorf("an unknown scan gave %d", status)
	}
}

func TestAHugeRequestIsRefused(t *testing.T) {
	huge := "/api/state?run=" + strings.Repeat("a", 2*maxRequestBytes)
	if status, _, _ := serve(t, new(fakeSource), nil).do("GET", huge); status != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("got %d", status)
	}
}

func TestAPageWithoutControlOnlyWatches(t *testing.T) {
	if status, _, body := serve(t, new(fakeSource), nil).do("POST", "/api/stop"); status != http.StatusConflict || !strings.Contains(body, "only watches") {
		t.Errorf("got %d %s", status, body)
	}
}

func TestViewersShareSnapshots(t *testing.T) {
	source := new(fakeSource)
	c, start := serve(t, source, nil), time.Now()
	for range 200 {
		c.do("GET", "/api/state")
	}
	if most := int64(time.Since(start)/freshFor) + 1; source.states.Load() > most {
		t.Errorf("the state was taken %d times, want at most %d", source.states.Load(), most)
	}
}

func TestAnAnswerCountsOnce(t *testing.T) {
	control := &Control{Pauser: new(scan.Pauser)}
	c, done := serve(t, new(fakeSource), control), make(chan error)
	go func() {
		for range 2 {
			done <- control.Ask(t.Context(), instruments.Prompt{Text: "Mount it."})
		}
	}()
	pending := func() string {
		for control.waiting() == nil {
			time.Sleep(time.Millisecond)
		}
		return control.waiting().ID
	}
	first := pending()
	if status, _, _ := c.do("POST", "/api/answer?prompt="+first); status != http.StatusOK || <-done != nil {
		t.Fatalf("the answer gave %d", status)
	}
	second := pending()
	if status, _, _ := c.do("POST", "/api/answer?prompt="+first); status != http.StatusConflict || control.waiting() == nil {
		t.Fatalf("a second click gave %d", status)
	}
	c.do("POST", "/api/pause")
	c.do("POST", "/api/answer?prompt="+second)
	select {
	case err := <-done:
		t.Fatal("the run went on during a pause:", err)
	case <-time.After(50 * time.Millisecond):
	}
	if c.do("POST", "/api/resume"); <-done != nil {
		t.Error("the prompt failed")
	}
}

func TestTheTerminalMayAnswerFirst(t *testing.T) {
	refusal := errors.New("stopped at a prompt")
	control := &Control{Also: instruments.OperatorFunc(func(context.Context, instruments.Prompt) error { return refusal })}
	if err := control.Ask(t.Context(), instruments.Prompt{}); !errors.Is(err, refusal) || control.waiting() != nil {
		t.Errorf("got %v with %v still pending", err, control.waiting())
	}
}
