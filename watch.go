package thzlab

import (
	"context"
	"fmt"
	"os"

	"github.com/thzlab/thzlab/internal/web"
	"github.com/thzlab/thzlab/scan/influx"
)

// WatchOptions says who follows a run from outside while it is acquired.
type WatchOptions struct {
	Run    string        // the run's folder, which need not exist yet
	Influx influx.Config // with no Host, nothing is shipped
	Page   bool
	Listen string // the page's address; empty is a free port on loopback
	// Tell gets the page's URLs and any trouble with InfluxDB, from any goroutine.
	Tell func(text string)
}

// Watched runs a job, such as a scan or a script, while its journals are shipped to InfluxDB and shown on the live page.
// The job must use the context and the options that it is given, through which the page answers, pauses and stops it.
// A rehearsal is neither shipped nor shown.
func Watched[T any](ctx context.Context, w WatchOptions, o LabOptions, job func(context.Context, LabOptions) (T, error)) (result T, err error) {
	if o.Rehearse {
		return job(ctx, o)
	}
	if w.Tell == nil {
		w.Tell = func(string) {}
	}
	if !w.Page {
		defer shipLive(w.Run, w.Influx, w.Tell)()
		return job(ctx, o)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	live := attend(w.Run, &o, stop)
	server, err := web.Serve(w.Listen, newPage(o.Dir, live), live.control)
	if err != nil {
		return result, err
	}
	defer server.Close()
	for _, url := range server.URLs {
		w.Tell("Live page: " + url)
	}
	defer shipLive(w.Run, w.Influx, func(text string) { live.say(text, true); w.Tell(text) })()
	result, err = job(ctx, o)
	live.end(err)
	return result, err
}

// ServePage shows the runs in a folder, and follows any that another process is acquiring, until the context ends.
// It passes the page's URLs to ready. Such a page has no buttons.
func ServePage(ctx context.Context, dir, listen string, ready func(urls []string) error) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a folder; give a lab folder or a run", dir)
	}
	server, err := web.Serve(listen, newPage(dir, nil), nil)
	if err != nil {
		return err
	}
	defer server.Close()
	if err := ready(server.URLs); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
