package experiment

import (
	"context"

	"github.com/thzlab/thzlab/internal/logbook"
)

// desk makes the calls that need no bench, only what has been measured.
type desk struct {
	*folder
	notify    func(text string)
	rehearsal bool
	judged    judgement
	outputs   map[string][]int // the scans in each file of results, or nil for a figure, by its name in lower case
}

func (d *desk) note(_ context.Context, a textArgs) (*nothing, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	d.notify(a.Text)
	return nil, d.journal.Append(logbook.Record{Kind: logbook.KindNote, Text: a.Text})
}
