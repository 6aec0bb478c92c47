package thzlab

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
	"github.com/thzlab/thzlab/instruments/terminal"
	"github.com/thzlab/thzlab/instruments/twin"
	"github.com/thzlab/thzlab/scan"
)

func (l *Lab) ask(ctx context.Context, prompt instruments.Prompt) error {
	if l.options.Prompted == nil {
		return l.askHands(ctx, prompt)
	}
	if err := l.options.Prompted(prompt, false); err != nil {
		return err
	}
	if err := l.askHands(ctx, prompt); err != nil {
		return err
	}
	return l.options.Prompted(prompt, true)
}

// askHands passes a prompt to whoever carries it out.
func (l *Lab) askHands(ctx context.Context, prompt instruments.Prompt) error {
	hands := l.options.Operator
	if hands != nil {
		if err := hands.Ask(ctx, prompt); err != nil {
			return err
		}
	}
	var standIn instruments.Operator
	switch {
	case l.options.Replay != "":
		return nil
	case l.twin != nil:
		standIn = l.twin
	case l.config.Served != nil:
		standIn = twin.RemoteOperator(l.config.Served.Operator)
	case hands == nil:
		return terminal.Operator().Ask(ctx, prompt)
	default:
		return nil
	}
	if hands == nil {
		l.notify("%s (done by the twin)", prompt.Text)
	}
	return standIn.Ask(ctx, prompt)
}

// Confirm asks the operator to do something and say when it is done.
func (l *Lab) Confirm(ctx context.Context, text string) error {
	return l.ask(ctx, instruments.Prompt{Kind: instruments.PromptConfirm, Text: text})
}

// Mount has an object and its stack mounted as for a scan, unless they already are.
func (l *Lab) Mount(ctx context.Context, object, direction, model string) error {
	parts, mount, err := l.config.partsFor(ScanRequest{Object: object, Direction: direction, Model: model})
	if err != nil {
		return err
	}
	files, err := parts.Files()
	if err != nil {
		return err
	}
	mount.ModelFile, mount.ObjectFile, mount.Thin = files[scan.ModelFile], files[scan.ObjectFile], l.thin
	_, err = l.mount(ctx, mount)
	return err
}

// mount returns the text of its prompt, or nothing if there was no need to ask. It leaves the source on.
func (l *Lab) mount(ctx context.Context, m instruments.Mount) (text string, err error) {
	switch m.Object {
	case instruments.OpenBeam:
		m = instruments.Mount{Object: m.Object}
	case instruments.AlignmentTarget:
		m.Target = l.config.target()
	}
	key := fmt.Sprintf("%q %s %t %x %x", m.Object, m.Direction, m.Thin, sha256.Sum256(m.ModelFile), sha256.Sum256(m.ObjectFile))
	if key != l.mounted {
		l.mounted = ""
		prompt := l.bench.MountPrompt(m)
		if err := l.bench.Ask(ctx, prompt); err != nil {
			return "", err
		}
		l.mounted, l.stack, text = key, m, prompt.Text
	}
	return text, l.bench.Do(ctx, func(ctx context.Context, on bench.Session) error {
		if err := on.Stages.EnsureHomed(ctx); err != nil {
			return err
		}
		return on.Source.Drive(ctx)
	})
}

// Mounted reports whether the operator has mounted something in this session, with no fault since.
func (l *Lab) Mounted() bool { return l.mounted != "" }
