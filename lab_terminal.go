package thzlab

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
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

// Terminal is the operator who reads standard error and answers on standard input.
func Terminal() instruments.Operator {
	return instruments.OperatorFunc(func(ctx context.Context, prompt instruments.Prompt) error {
		asked := time.Now()
		fmt.Fprintf(os.Stderr, "\n%s\a\nPress Enter when that is done, or type stop: ", prompt.Text)
		for {
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case line, open := <-terminalLines():
				switch answer := strings.ToLower(strings.TrimSpace(line.text)); {
				case !open:
					fmt.Fprintln(os.Stderr)
					return errors.New("a prompt needs an answer, but standard input has ended; run this in a terminal")
				case line.at.Before(asked) && term.IsTerminal(int(os.Stdin.Fd())):
					// An Enter pressed earlier must not start the stages.
				case answer == "" || answer == "y" || answer == "yes":
					return nil
				default:
					return errors.New("stopped at a prompt")
				}
			}
		}
	})
}
