package web

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"strconv"
	"sync"
	"time"

	"github.com/thzlab/thzlab/compare"
	"github.com/thzlab/thzlab/compare/runs"
)

//go:embed assets
var assets embed.FS

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { s.asset(w, r, "index.html") })
	mux.HandleFunc("GET /{name}", func(w http.ResponseWriter, r *http.Request) { s.asset(w, r, r.PathValue("name")) })
	mux.HandleFunc("GET /api/state", s.snapshot(func(q url.Values) (any, error) {
		s.viewedNS.Store(time.Now().UnixNano())
		return s.source.State(q.Get("run"), q.Get("scan"))
	}))
	mux.HandleFunc("GET /api/image", s.snapshot(func(q url.Values) (any, error) { return s.source.Image(q.Get("scan")) }))
	mux.HandleFunc("GET /api/beside", s.snapshot(func(q url.Values) (any, error) { return s.source.Beside(q.Get("scan"), q.Get("run")) }))
	mux.HandleFunc("GET /api/runs", s.snapshot(s.runs))
	mux.HandleFunc("GET /api/report", func(w http.ResponseWriter, r *http.Request) { s.file(w, r, compare.ReportFile) })
	mux.HandleFunc("GET /api/file", func(w http.ResponseWriter, r *http.Request) { s.file(w, r, r.URL.Query().Get("name")) })
	mux.HandleFunc("POST /api/answer", s.command(func(r *http.Request) error { return s.control.answer(r.URL.Query().Get("prompt"), sender(r)) }))
	mux.HandleFunc("POST /api/pause", s.command(func(*http.Request) error { s.control.Pauser.Pause(); return nil }))
	mux.HandleFunc("POST /api/resume", s.command(func(*http.Request) error { s.control.Pauser.Resume(); return nil }))
	mux.HandleFunc("POST /api/stop", s.command(func(*http.Request) error { s.control.Stop(); return nil }))
	return mux
}

// The media types that a browser is given to show. Windows' own table of them cannot be trusted.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".png": "image/png",
}

const jsonType = "application/json; charset=utf-8"

func (s *Server) asset(w http.ResponseWriter, r *http.Request, name string) {
	content, err := assets.ReadFile("assets/" + name)
	if err != nil {
		fail(w, r, http.StatusNotFound, errors.New("there is no such page; use the URL that thzlab printed"))
		return
	}
	send(w, mediaTypes[path.Ext(name)], bytes.ReplaceAll(content, []byte("{{token}}"), []byte(s.token)))
}

func (s *Server) runs(q url.Values) (any, error) {
	limit, _ := strconv.Atoi(q.Get("limit")) // anything else is no limit
	return s.source.Runs(runs.Filter{
		Text: q.Get("find"), Sample: q.Get("sample"), Model: q.Get("model"), FrequencyGHz: q.Get("frequency_ghz"),
		State: q.Get("state"), Verdict: q.Get("verdict"), From: q.Get("from"), To: q.Get("to"),
	}, limit)
}

// snapshots are one route's recent answers, by query. Each route has its own, so that a slow one holds up no other.
type snapshots struct {
	mu      sync.Mutex
	bodies  map[string][]byte
	takenAt time.Time
	changes int64
}

func (s *Server) snapshot(take func(url.Values) (any, error)) http.HandlerFunc {
	recent := new(snapshots)
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := recent.answer(r.URL.Query(), s.changes.Load(), take)
		if err != nil {
			fail(w, r, http.StatusInternalServerError, err)
			return
		}
		send(w, jsonType, body)
	}
}

func (s *snapshots) answer(query url.Values, changes int64, take func(url.Values) (any, error)) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if changes != s.changes || time.Since(s.takenAt) > freshFor {
		s.bodies, s.changes = map[string][]byte{}, changes
	}
	key := query.Encode()
	if body, ok := s.bodies[key]; ok {
		return body, nil
	}
	value, err := take(query)
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	if len(s.bodies) == 0 {
		s.takenAt = time.Now()
	}
	s.bodies[key] = body
	return body, nil
}

// file shows a report or a picture, and offers anything else to be saved.
func (s *Server) file(w http.ResponseWriter, r *http.Request, name string) {
	content, err := s.source.File(r.URL.Query().Get("run"), name)
	if err != nil {
		fail(w, r, http.StatusInternalServerError, err)
		return
	}
	mediaType := mediaTypes[path.Ext(name)]
	if name != compare.ReportFile && path.Ext(name) != ".png" {
		mediaType = "application/octet-stream"
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}))
	} else {
		w.Header().Set("Content-Security-Policy", filePolicy)
	}
	send(w, mediaType, content)
}

func (s *Server) command(do func(*http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := errors.New("this page only watches; to control a run, start the run with its own page")
		if s.control != nil {
			err = do(r)
		}
		s.changes.Add(1)
		if err != nil {
			fail(w, r, http.StatusConflict, err)
			return
		}
		send(w, jsonType, []byte(`{"ok":true}`))
	}
}

// sender says where a request came from, to tell viewers apart.
func sender(r *http.Request) string {
	if from, err := netip.ParseAddrPort(r.RemoteAddr); err == nil && !from.Addr().IsLoopback() {
		return "on a page at " + from.Addr().Unmap().String()
	}
	return "on a page at the bench's computer"
}

func send(w http.ResponseWriter, mediaType string, body []byte) {
	w.Header().Set("Content-Type", mediaType)
	_, _ = w.Write(body) // a viewer may leave
}

// badRequest is a Source's error that the request is to blame for.
type badRequest struct{ error }

// fail answers a program with JSON, and a person who has followed a link with a sentence.
func fail(w http.ResponseWriter, r *http.Request, status int, err error) {
	if errors.Is(err, ErrNotFound) {
		status = http.StatusNotFound
	} else if errors.As(err, new(badRequest)) {
		status = http.StatusBadRequest
	}
	if r.Header.Get("Upgrade-Insecure-Requests") != "" { // which browsers send when they navigate, and programs do not
		http.Error(w, "thzlab: "+err.Error(), status)
		return
	}
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": err.Error()}) // a viewer may leave
}
