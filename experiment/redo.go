package experiment

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/thzlab/thzlab/internal/logbook"
	"github.com/thzlab/thzlab/scan"
)

func (e *session) checkRedo(numbers []int) error {
	for _, number := range numbers {
		if _, err := e.current(scanRef(number)); err != nil {
			return fmt.Errorf("cannot redo it, as %w", err)
		}
	}
	return nil
}

// redo finishes a redo that was interrupted, and takes some scans again, before the script goes on.
func (e *session) redo(ctx context.Context, numbers []int) error {
	if begun := e.journal.Redo; begun != nil {
		numbers = slices.DeleteFunc(slices.Clone(numbers), func(n int) bool { return e.journal.Current(n) == begun.Replaces })
		numbers = slices.Insert(numbers, 0, begun.Replaces)
	}
	if len(numbers) == 0 {
		return nil
	}
	if err := e.program.Replay(ctx, &e.journal); err != nil {
		return err
	}
	if err := e.begin(ctx, true); err != nil {
		return err
	}
	for _, number := range numbers {
		if err := e.redoScan(ctx, e.journal.Current(number)); err != nil {
			return err
		}
	}
	return e.restoreSettings(ctx)
}

// redoScan repeats the call that made a scan, with the lock-in and the source as they were then.
func (e *session) redoScan(ctx context.Context, number int) error {
	var a scanArgs
	for _, call := range e.journal.Calls {
		if e.journal.Current(call.Scan) == number {
			a = scanArgs{}
			if err := json.Unmarshal(call.Args, &a); err != nil {
				return err
			}
		}
	}
	first, err := scan.Open(scan.Numbered(e.dir, number))
	if err == nil {
		err = e.lab.SetLockIn(ctx, first.Header.LockIn)
	}
	if err == nil {
		err = e.lab.SetSource(ctx, first.Header.FrequencyGHz, first.Header.SourceDBm)
	}
	if err == nil && e.journal.Redo == nil {
		err = e.journal.Append(logbook.Record{Kind: logbook.KindRedo, Scan: e.journal.Scans + 1, Replaces: number})
	}
	if err != nil {
		return err
	}
	again := e.journal.Redo.Scan
	if _, err := e.acquire(ctx, a, again); err != nil {
		return err
	}
	e.notify(fmt.Sprintf("Scan %d now counts in place of scan %d, which is kept.", again, number))
	return e.journal.Append(logbook.Record{Kind: logbook.KindReplaced, Scan: again, Replaces: number})
}
