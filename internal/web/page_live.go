package web

import (
	"sync"
	"time"

	"github.com/thzlab/thzlab/internal/safefile"
)

// Live is the little that the page learns from the process that acquires, and not from journals.
// Its lock is the only one that the page shares with the bench, and is never held for longer than a copy takes.
type Live struct {
	dir     string // absolute
	control *Control

	mu   sync.Mutex
	news liveNews
}

// NewLive starts the record of a run that this process acquires.
func NewLive(run string, control *Control) *Live {
	return &Live{dir: safefile.Absolute(run), control: control}
}

type liveNews struct {
	messages []pageMessage
	scanDir  string // the latest to start, which may be part of finding the axis
	ended    bool
	err      error
}

func (l *Live) update(change func(*liveNews)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.news)
}

// Say adds a line to the page's messages.
func (l *Live) Say(text string, warning bool) {
	l.update(func(n *liveNews) { n.messages = keepLast(n.messages, pageMessage{time.Now(), text, warning}) })
}

// Scanning names the scan that has just started.
func (l *Live) Scanning(dir string) {
	l.update(func(n *liveNews) { n.scanDir = safefile.Absolute(dir) })
}

// End says that the job is over, and why if it failed.
func (l *Live) End(err error) { l.update(func(n *liveNews) { n.ended, n.err = true, err }) }

func (l *Live) latest() (news liveNews) {
	l.update(func(n *liveNews) { news = *n })
	return news
}
