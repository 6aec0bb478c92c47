// Package terminal puts prompts to the person who started the program.
package terminal

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/thzlab/thzlab/instruments"
)

// typed is a line from standard input.
type typed struct {
	text string
	at   time.Time
}

// terminalLines starts the one reader of standard input, which cannot be interrupted and so outlives any prompt.
var terminalLines = sync.OnceValue(func() <-chan typed {
	lines := make(chan typed, 64)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(os.Stdin); scanner.Scan(); {
			lines <- typed{scanner.Text(), time.Now()}
		}
	}()
	return lines
})

// Operator reads standard error and answers on standard input.
func Operator() instruments.Operator {
	return instruments.OperatorFunc(func(ctx context.Context, prompt instruments.Prompt) error {
		fmt.Fprintf(os.Stderr, "\n%s\a\n", prompt.Text)
		return awaitAnswer(ctx, terminalLines(), os.Stderr, term.IsTerminal(int(os.Stdin.Fd())))
	})
}

// awaitAnswer asks again after a slip of the fingers, as stopping would throw a calibration away.
// From a person, it takes no line that was typed before the question: an earlier Enter must not start the stages.
func awaitAnswer(ctx context.Context, lines <-chan typed, screen io.Writer, person bool) error {
	const question = "Press Enter when that is done, or type stop: "
	asked := time.Now()
	fmt.Fprint(screen, question)
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case line, open := <-lines:
			switch answer := strings.ToLower(strings.TrimSpace(line.text)); {
			case !open:
				fmt.Fprintln(screen)
				return inputEnded(ctx)
			case person && line.at.Before(asked):
			case slices.Contains([]string{"", "y", "yes"}, answer):
				return nil
			case !person || slices.Contains([]string{"stop", "n", "no", "q"}, answer):
				return errors.New("stopped at a prompt")
			default:
				fmt.Fprint(screen, question)
			}
		}
	}
}

// inputEnded waits a moment for a Ctrl-C, which on Windows ends a read before its signal arrives.
func inputEnded(ctx context.Context) error {
	return cmp.Or(instruments.WallClock(1).Sleep(ctx, 100*time.Millisecond),
		errors.New("a prompt needs an answer, but standard input has ended; run this in a terminal"))
}

// AwaitEnter returns at the next line from standard input, at its end, or when the context ends.
func AwaitEnter(ctx context.Context) {
	for asked := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case line, open := <-terminalLines():
			if !open || line.at.After(asked) {
				return
			}
		}
	}
}
