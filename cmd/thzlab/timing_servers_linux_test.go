package main

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/thzlab/thzlab/internal/safefile"
	"github.com/thzlab/thzlab/scan/influx/influxtest"
)

// serverJobs are the commands that serve until they are stopped, the page's requests, and the commands that need a server.
func serverJobs() []timedJob {
	return []timedJob{
		{"sim-serve", "", "sim serve --lab served", "", timedLab.startUp},
		{"page-start", "copies", "page copies-20", "page copies-200", timedLab.startUp},
		{"page-assets", "", ". /app.js?", "", timedLab.firstRequest},
		{"page-state", "run", ". /api/state?run=one", ". /api/state?run=ten", timedLab.firstRequest},
		{"page-state-long-script", "run-long-script", "long /api/state?", "long10 /api/state?", timedLab.firstRequest},
		{"page-state-many", "copies", "copies-20 /api/state?", "copies-200 /api/state?", timedLab.firstRequest},
		{"page-image", "scan-step", ". /api/image?scan=step", ". /api/image?scan=step10", timedLab.firstRequest},
		{"page-report", "run", ". /api/report?run=one", ". /api/report?run=ten", timedLab.firstRequest},
		{"page-file", "run-through-focus", ". /api/file?run=focus&name=results/planes.npz", ". /api/file?run=focus10&name=results/planes.npz", timedLab.firstRequest},
		{"page-beside", "scan-fly", ". /api/beside?scan=fly&run=fly", ". /api/beside?scan=fly10&run=fly10", timedLab.firstRequest},
		{"page-runs-filtered", "copies", "copies-20 /api/runs?find=1&state=complete", "copies-200 /api/runs?find=1&state=complete", timedLab.firstRequest},
		{"page-runs", "copies", "copies-20 /api/runs?", "copies-200 /api/runs?", timedLab.firstRequest},
		{"page-runs-2000", "copies-2000", "copies-2000 /api/runs?limit=200", "", timedLab.firstRequest},
		{"page-answer", "", "/api/answer?prompt=1", "", timedLab.button},
		{"page-pause", "", "/api/pause?", "", timedLab.button},
		{"page-resume", "", "/api/resume?", "", timedLab.button},
		{"page-stop", "", "/api/stop?", "", timedLab.button},
		{"influx-sync", "run", "one", "ten", timedLab.influxSync},
		{"data-fetch", "", "mnist", "", timedLab.dataFetch},
	}
}

// serving is a command that has printed its first line.
type serving struct {
	cmd       *exec.Cmd
	firstLine string
}

func (l timedLab) serve(b *testing.B, args ...string) serving {
	cmd := exec.CommandContext(b.Context(), "thzlab", args...)
	output, err := cmd.StdoutPipe()
	cmd.Dir, cmd.Env, cmd.Stderr = l.dir, append(os.Environ(), l.env...), cmd.Stdout
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		b.Fatal(err)
	}
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil || strings.HasPrefix(line, "thzlab:") {
		b.Fatalf("thzlab %v: %s%v", args, line, err)
	}
	return serving{cmd, line}
}

// kill ends the server, and gives the cost of something that took a time.
func (s serving) kill(elapsed time.Duration) cost {
	_ = s.cmd.Process.Kill() // it may have ended
	_ = s.cmd.Wait()
	return costOf(elapsed, s.cmd.ProcessState)
}

// request takes a path that ends in a query, which may be empty.
func (s serving) request(b *testing.B, method, path string) (elapsed time.Duration, body []byte) {
	page := regexp.MustCompile(`(http://\S+)/\?(token=\S+)`).FindStringSubmatch(s.firstLine)
	request, err := http.NewRequest(method, page[1]+path+"&"+page[2], nil)
	if err != nil {
		b.Fatal(err)
	}
	start := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		b.Fatal(path, response.Status, err)
	}
	return time.Since(start), body
}

// startUp is the time until a command says where it can be reached.
func (l timedLab) startUp(b *testing.B, arguments string) cost {
	start := time.Now()
	server := l.serve(b, strings.Fields(arguments)...)
	return server.kill(time.Since(start))
}

// firstRequest asks a new page, which has read nothing yet, of a folder.
func (l timedLab) firstRequest(b *testing.B, folderAndPath string) cost {
	folder, path, _ := strings.Cut(folderAndPath, " ")
	page := l.serve(b, "page", folder)
	elapsed, _ := page.request(b, http.MethodGet, path)
	return page.kill(elapsed)
}

// button is pressed while a script waits at a prompt.
func (l timedLab) button(b *testing.B, path string) cost {
	l.write(b, "prompts.star", safefile.Bytes([]byte("prompt('first')\nprompt('second')")))
	page := l.serve(b, "run", "prompts.star", "--bench", "sim", "--lab", b.TempDir(), "--out", b.TempDir(), "--page")
	for state := []byte{}; !bytes.Contains(state, []byte(`"id":"1"`)); time.Sleep(10 * time.Millisecond) {
		_, state = page.request(b, http.MethodGet, "/api/state?")
	}
	elapsed, _ := page.request(b, http.MethodPost, path)
	return page.kill(elapsed)
}

// influxSync ships a run to an empty server on this computer.
func (l timedLab) influxSync(b *testing.B, run string) cost {
	server := influxtest.Start(b)
	env := slices.Concat(l.env, []string{
		"INFLUX_HOST=" + server.Host, "INFLUX_TOKEN=" + server.Token, "INFLUX_ORG=" + server.Org, "INFLUX_BUCKET=" + server.Bucket,
	})
	return timeCommand(b, l.dir, env, "influx", "sync", run)
}

// dataFetch downloads from a mirror on this computer, so it times the checking and not the network.
func (l timedLab) dataFetch(b *testing.B, name string) cost {
	data := os.Getenv("THZLAB_DATA")
	if data == "" {
		b.Skip("set THZLAB_DATA to a folder with MNIST")
	}
	mirror := httptest.NewServer(http.FileServer(http.Dir(data)))
	defer mirror.Close()
	return timeCommand(b, l.dir, l.env, "data", "fetch", name, "--url", mirror.URL, "--out", b.TempDir())
}
