// Package watch follows runs from outside, through their journals: on the live page, and in InfluxDB.
package watch

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"golang.org/x/term"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/terminal"
	"github.com/thzlab/thzlab/internal/web"
	"github.com/thzlab/thzlab/scan"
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
	defer server.Close()
	for _, url := range server.URLs {
		w.Tell("Live page: " + url)
	}
	defer shipLive(w.Run, w.Influx, func(text string) { live.Say(text, true); w.Tell(text) })()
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

// attend puts the page between a job and whoever else attends it.
func attend(run string, o *thzlab.LabOptions, stop func()) (*web.Live, *web.Control) {
	given := *o
	o.Pauser = cmp.Or(o.Pauser, new(scan.Pauser))
	control := &web.Control{Pauser: o.Pauser, Stop: stop, Also: o.Operator}
	live := web.NewLive(run, control)
	if o.Operator == nil && term.IsTerminal(int(os.Stdin.Fd())) {
		control.Also = terminal.Operator()
	}
	o.Operator = instruments.OperatorFunc(func(ctx context.Context, prompt instruments.Prompt) error {
		if control.Also == nil && given.Notify != nil {
			given.Notify(prompt.Text + " (answer on the page)")
		}
		return control.Ask(ctx, prompt)
	})
	o.Notify = func(text string) {
		live.Say(text, false)
		if given.Notify != nil {
			given.Notify(text)
		}
	}
	o.Watch = func(folder *scan.Folder) func() {
		live.Scanning(folder.Dir)
		if given.Watch != nil {
			return given.Watch(folder)
		}
		return nil
	}
	return live, control
}
