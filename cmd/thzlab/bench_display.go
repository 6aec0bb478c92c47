package main

import (
	"fmt"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

// scanDisplay shows progress and events on stderr.
type scanDisplay struct {
	bar      *progressbar.ProgressBar
	left     time.Duration
	terminal bool
	noted    time.Time
	fault    string // under way
	faultAt  int    // points
}

func (d *scanDisplay) note(text string) {
	if d.bar != nil {
		_ = d.bar.Clear()
		d.bar = nil
	}
	d.noted = time.Now()
	fmt.Fprintln(screen(), text)
}

func (d *scanDisplay) progress(p scan.Progress) {
	if e := p.Event; e != nil {
		switch e.Kind {
		case scan.EventFault:
			if e.Text != d.fault { // one that lasts is told once
				d.note(fmt.Sprintf("fault: %s; trying again", e.Text))
			}
			d.fault, d.faultAt = e.Text, p.Points
		case scan.EventWarning:
			d.note("warning: " + e.Text)
		case scan.EventDoubt, scan.EventAttenuate:
			d.faultAt = p.Points
			d.note(e.Text)
		case scan.EventComplete, scan.EventStop:
			d.note(fmt.Sprintf("%d of %d points", p.Points, p.Total))
		}
		return
	}
	if d.fault != "" && p.Points > d.faultAt {
		d.fault = ""
		d.note("recovered")
	}
	left := instruments.Seconds(p.LeftS).Round(time.Second)
	if !d.terminal { // a log file gets whole lines, and few of them
		if time.Since(d.noted) > 10*time.Second {
			d.note(fmt.Sprintf("%d of %d points, %s left", p.Points, p.Total, left))
		}
		return
	}
	if d.bar == nil {
		d.bar, d.left = newProgressBar(p.Total, ""), -1
		progressbar.OptionSetPredictTime(false)(d.bar) // the scan's own estimate is better
	}
	if left != d.left {
		d.left = left
		d.bar.Describe(fmt.Sprintf("%s of bench time left", left))
	}
	_ = d.bar.Set(p.Points) // it fails only if stderr does
}
