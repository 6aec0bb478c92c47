package experiment

import (
	"context"
	"errors"
	"strings"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/internal/logbook"
)

type textArgs struct {
	Text string `json:"text"`
}

func (a textArgs) check() error {
	if strings.TrimSpace(a.Text) == "" {
		return errors.New("the text is empty; say something")
	}
	return bench.Within("the length of the text", float64(len(a.Text)), 1, maxTextBytes)
}

func (e *session) prompt(ctx context.Context, a textArgs) (*nothing, error) {
	if err := a.check(); err != nil || e.journal.Pending.Answered {
		return nil, err
	}
	return nil, e.lab.Confirm(ctx, a.Text)
}

func (e *session) note(_ context.Context, a textArgs) (*nothing, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	e.notify(a.Text)
	return nil, e.journal.Append(logbook.Record{Kind: logbook.KindNote, Text: a.Text})
}

func (e *session) notify(text string) {
	if e.options.Notify != nil {
		e.options.Notify(text)
	}
}

// prompted journals a prompt when it is asked, and when it has been carried out.
func (e *session) prompted(prompt instruments.Prompt, done bool) error {
	if done {
		return e.journal.Append(logbook.Record{Kind: logbook.KindPrompt, Text: prompt.Text})
	}
	err := e.journal.Append(logbook.Record{Kind: logbook.KindAsk, Text: prompt.Text})
	timed := TimedPrompt{AtSeconds: e.journal.BenchSeconds, Text: prompt.Text}
	if e.journal.Pending != nil {
		timed.Line = e.journal.Pending.Line
	}
	e.prompts = append(e.prompts, timed)
	return err
}
