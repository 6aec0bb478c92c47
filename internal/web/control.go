package web

import (
	"context"
	"errors"
	"strconv"
	"sync"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/scan"
)

// Control is the page's buttons. It is an instruments.Operator, and safe for concurrent use.
type Control struct {
	Pauser *scan.Pauser
	Stop   func()
	// Also, if set, is asked each prompt too, and whoever answers first counts.
	Also instruments.Operator

	mu       sync.Mutex
	asked    int
	pending  *Prompt
	answered chan struct{}
	last     *Answer
}

// Answer says who carried out a prompt.
type Answer struct {
	Prompt
	By string `json:"by"` // such as "at the terminal"
}

// Prompt is a request that waits for its button.
type Prompt struct {
	// ID must come back with the answer, so that a late or double click cannot answer the next prompt.
	ID   string `json:"id,omitempty"`
	Kind string `json:"kind,omitempty"`
	Text string `json:"text"`
}

// Ask returns once the prompt has been answered and the run is not paused.
func (c *Control) Ask(ctx context.Context, prompt instruments.Prompt) error {
	if err := c.await(ctx, prompt); err != nil {
		return err
	}
	return c.Pauser.Wait(ctx)
}

func (c *Control) await(ctx context.Context, prompt instruments.Prompt) error {
	answered := make(chan struct{})
	c.mu.Lock()
	c.asked++
	id := strconv.Itoa(c.asked)
	c.pending, c.answered = &Prompt{id, string(prompt.Kind), prompt.Text}, answered
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		c.pending = nil
		c.mu.Unlock()
	}()
	elsewhere := make(chan error, 1)
	if c.Also != nil {
		var asking sync.WaitGroup
		defer asking.Wait()
		ctx, withdraw := context.WithCancel(ctx)
		defer withdraw()
		asking.Go(func() { elsewhere <- c.Also.Ask(ctx, prompt) })
	}
	select {
	case <-answered:
		return nil
	case err := <-elsewhere:
		if err == nil {
			_ = c.answer(id, "at the terminal") // it fails only if the page was first after all
		}
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// prompts returns the prompt that is waiting and the last answer. Either may be nil.
func (c *Control) prompts() (*Prompt, *Answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending, c.last
}

// answer says that the prompt with this ID has been carried out.
func (c *Control) answer(id, by string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last != nil && c.last.ID == id {
		return errors.New("that prompt has already been answered " + c.last.By)
	}
	if c.pending == nil || c.pending.ID != id {
		return errors.New("that prompt is not waiting; give the id in the state's prompt as ?prompt=ID")
	}
	c.pending, c.last = nil, &Answer{*c.pending, by}
	close(c.answered)
	return nil
}
