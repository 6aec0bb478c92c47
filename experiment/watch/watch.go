// Package watch follows runs from outside, through their journals: on the live page, and in InfluxDB.
package watch

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/internal/web"
	"github.com/thzlab/thzlab/scan/influx"
)

// Options says who follows a run from outside while it is acquired.
type Options struct {
	Run    string        // the run's folder, which need not exist yet
	Influx influx.Config // with no Host, nothing is shipped
	Page   bool
	Listen string // the page's address; empty is a free port on loopback
	// Tell gets the page's URLs and any trouble with InfluxDB, from any goroutine.
	Tell func(text string)
	// Keep, if set, is handed the page when the job has ended, and the page is served until close is called.
	// It is not called if the job was stopped on purpose, or failed before anyone had looked.
	Keep func(close func())
}

// Run runs a job, such as a scan or a script, while its journals are shipped to InfluxDB and shown on the live page.
// The job must use the context and the options that it is given, through which the page answers, pauses and stops it.
// A rehearsal is neither shipped nor shown.
func Run[T any](ctx context.Context, w Options, o thzlab.LabOptions, job func(context.Context, thzlab.LabOptions) (T, error)) (result T, err error) {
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
	live, control := attend(w.Run, &o, stop)
	server, err := web.Serve(w.Listen, web.NewPage(o.Dir, live), control)
	if err != nil {
		return result, err
	}
	defer func() {
		if w.Keep != nil && ctx.Err() == nil && (err == nil || server.Viewed()) {
			w.Keep(server.Close)
		} else {
			server.Close()
		}
	}()
	for _, url := range server.URLs {
		w.Tell("Live page: " + url)
	}
	defer shipLive(w.Run, w.Influx, func(text string) { live.Say(text, true); w.Tell(text) })()
	defer forecast(w.Run, cmp.Or(o.Speed, 1), live)()
	result, err = job(ctx, o)
	live.End(err)
	return result, err
}

// ServePage shows the runs in a folder, and follows any that another process is acquiring, until the context ends.
// It passes the page's URLs to ready. Such a page has no buttons.
func ServePage(ctx context.Context, dir, listen string, ready func(urls []string) error) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a folder; give a lab folder or a run", dir)
	}
	server, err := web.Serve(listen, web.NewPage(dir, nil), nil)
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
