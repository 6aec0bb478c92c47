package thzlab

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/web"
	"github.com/thzlab/thzlab/scan"
)

// liveRun is the little that the page learns from the process that acquires, and not from journals.
// Its lock is the only one that the page shares with the bench, and is never held for longer than a copy takes.
type liveRun struct {
	dir     string // absolute
	control *web.Control

	mu   sync.Mutex
	news liveNews
}

type liveNews struct {
	messages []pageMessage
	scanDir  string // the latest to start, which may be part of finding the axis
	ended    bool
	err      error
}

func (l *liveRun) update(change func(*liveNews)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.news)
}

func (l *liveRun) say(text string, warning bool) {
	l.update(func(n *liveNews) { n.messages = keepLast(n.messages, pageMessage{time.Now(), text, warning}) })
}

func (l *liveRun) scanning(dir string) { l.update(func(n *liveNews) { n.scanDir = absolute(dir) }) }
func (l *liveRun) end(err error)       { l.update(func(n *liveNews) { n.ended, n.err = true, err }) }

func (l *liveRun) latest() (news liveNews) {
	l.update(func(n *liveNews) { news = *n })
	return news
}

// attend puts the page between a job and whoever else attends it.
func attend(run string, o *LabOptions, stop func()) *liveRun {
	given := *o
	o.Pauser = cmp.Or(o.Pauser, new(scan.Pauser))
	live := &liveRun{dir: absolute(run), control: &web.Control{Pauser: o.Pauser, Stop: stop, Also: o.Operator}}
	if o.Operator == nil && term.IsTerminal(int(os.Stdin.Fd())) {
		live.control.Also = Terminal()
	}
	o.Operator = instruments.OperatorFunc(func(ctx context.Context, prompt instruments.Prompt) error {
		if live.control.Also == nil && given.Notify != nil {
			given.Notify(prompt.Text + " (answer on the page)")
		}
		return live.control.Ask(ctx, prompt)
	})
	o.Notify = func(text string) {
		live.say(text, false)
		if given.Notify != nil {
			given.Notify(text)
		}
	}
	o.Watch = func(folder *scan.Folder) func() {
		live.scanning(folder.Dir)
		if given.Watch != nil {
			return given.Watch(folder)
		}
		return nil
	}
	return live
}
