package watch

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/experiment"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/terminal"
	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/internal/web"
	"github.com/thzlab/thzlab/scan"
)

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
	o.Troubled = func(fault error, giveUpIn time.Duration) {
		live.Troubled(fault, instruments.Seconds(giveUpIn.Seconds()/cmp.Or(given.Speed, 1)))
		if given.Troubled != nil {
			given.Troubled(fault, giveUpIn)
		}
	}
	return live, control
}

// forecast rehearses a script as soon as it has begun, so that the page can say what is to come.
// A rehearsal that fails, or would still be taking the processor when the first scan could start, gives no forecast.
func forecast(run string, speed float64, live *web.Live) (abandon func()) {
	const lookEvery, longest = 100 * time.Millisecond, 30 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), longest)
	var rehearsing sync.WaitGroup
	rehearsing.Go(func() {
		for !logbook.IsExperiment(run) {
			if instruments.WallClock(1).Sleep(ctx, lookEvery) != nil {
				return
			}
		}
		rehearsed, err := experiment.Forecast(ctx, run)
		if err != nil {
			return
		}
		f := &web.Forecast{Speed: speed}
		for _, step := range rehearsed.Steps {
			f.Steps = append(f.Steps, web.Step(step))
		}
		for _, prompt := range rehearsed.Prompts {
			f.PromptsS = append(f.PromptsS, prompt.AtSeconds)
		}
		live.Expect(f)
	})
	return func() {
		cancel()
		rehearsing.Wait()
	}
}
