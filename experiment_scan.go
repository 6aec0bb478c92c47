package thzlab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/script"
	"github.com/thzlab/thzlab/scan"
)

// scanRef names one of the experiment's scans: by its number, or by what scan returned.
type scanRef int

func (scanRef) Describe() string { return "a scan or its number" }

func (r *scanRef) UnmarshalJSON(data []byte) error {
	var value scanValue
	if json.Unmarshal(data, &value) == nil && value.Number > 0 {
		*r = scanRef(value.Number)
		return nil
	}
	return json.Unmarshal(data, (*int)(r))
}

// current is the number of the scan that counts for a reference.
func (e *experiment) current(ref scanRef) (int, error) {
	number := e.journal.Current(int(ref))
	if !slices.Contains(e.journal.CurrentScans(), number) {
		return 0, fmt.Errorf("there is no complete scan %d; the run has %v", ref, e.journal.CurrentScans())
	}
	return number, nil
}

type scanArgs struct {
	Object    string   `json:"object"`
	Direction string   `json:"direction,omitzero"`
	Mode      string   `json:"mode,omitzero"`
	Model     string   `json:"model,omitzero"`
	StepMM    *float64 `json:"step_mm,omitzero"`
	WidthMM   float64  `json:"width_mm,omitzero"`
	HeightMM  float64  `json:"height_mm,omitzero"`
	XMM       float64  `json:"x_mm,omitzero"`
	YMM       float64  `json:"y_mm,omitzero"`
	OneWay    bool     `json:"one_way,omitzero"`
	Volts     bool     `json:"uncalibrated,omitzero"`
	Redo      *scanRef `json:"redo,omitzero"`
}

// scanValue holds nothing that was measured, so that it stays true when the scan is redone.
type scanValue struct {
	Number       int     `json:"number"`
	Object       string  `json:"object"`
	Direction    string  `json:"direction"`
	FrequencyGHz float64 `json:"frequency_ghz"`
	Points       int     `json:"points"`
}

func (e *experiment) scan(ctx context.Context, a scanArgs) (v scanValue, err error) {
	if valueOr(a.StepMM, 1) == 0 {
		return v, errors.New("step_mm is 0; give a positive step")
	}
	replaces := 0
	if a.Redo != nil && (e.journal.Pending.Scan == 0 || e.journal.Current(int(*a.Redo)) != e.journal.Pending.Scan) {
		if replaces, err = e.current(*a.Redo); err != nil {
			return v, err
		}
	}
	if e.journal.Pending.Scan == 0 {
		if err := e.journal.Append(script.Record{Kind: script.KindScan, Scan: e.journal.Scans + 1}); err != nil {
			return v, err
		}
	}
	number := e.journal.Pending.Scan
	h, err := e.acquire(ctx, a, number)
	if err == nil && replaces != 0 {
		err = e.journal.Append(script.Record{Kind: script.KindReplaced, Scan: number, Replaces: replaces})
	}
	if err != nil {
		return v, err
	}
	if e.mounted(mountArgs{a.Object, a.Direction, a.Model}); h.OpenBeam {
		e.mounted(mountArgs{Object: instruments.OpenBeam})
	}
	return scanValue{number, a.Object, h.Direction, h.FrequencyGHz, h.Plan.Points()}, nil
}

// acquire starts, continues or merely finds a numbered scan.
func (e *experiment) acquire(ctx context.Context, a scanArgs, number int) (h scan.Header, err error) {
	dir := scan.Numbered(e.dir, number)
	if scan.IsFolder(dir) {
		_, err = e.lab.Resume(ctx, dir)
	} else {
		_, err = e.lab.Scan(ctx, ScanRequest{Out: dir, Run: e.header.Run, Number: number,
			Object: e.path(a.Object), Direction: a.Direction, Model: e.path(a.Model), Mode: a.Mode, OneWay: a.OneWay, Uncalibrated: a.Volts,
			Centre: instruments.Point{XMM: a.XMM, YMM: a.YMM}, WidthMM: a.WidthMM, HeightMM: a.HeightMM, StepMM: valueOr(a.StepMM, 1)})
	}
	if stopped, ok := errors.AsType[*scan.Stopped](err); ok { // it is the experiment that is to be resumed
		err = stopped.Unwrap()
	}
	if err != nil {
		return h, err
	}
	folder, err := scan.Open(dir)
	if err != nil {
		return h, err
	}
	return folder.Header, nil
}

func (e *experiment) checkRedo(numbers []int) error {
	for _, number := range numbers {
		if _, err := e.current(scanRef(number)); err != nil {
			return fmt.Errorf("cannot redo it, as %w", err)
		}
	}
	return nil
}

// redo finishes a redo that was interrupted, and takes some scans again, before the script goes on.
func (e *experiment) redo(ctx context.Context, numbers []int) error {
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
func (e *experiment) redoScan(ctx context.Context, number int) error {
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
		err = e.journal.Append(script.Record{Kind: script.KindRedo, Scan: e.journal.Scans + 1, Replaces: number})
	}
	if err != nil {
		return err
	}
	again := e.journal.Redo.Scan
	if _, err := e.acquire(ctx, a, again); err != nil {
		return err
	}
	e.notify(fmt.Sprintf("Scan %d now counts in place of scan %d, which is kept.", again, number))
	return e.journal.Append(script.Record{Kind: script.KindReplaced, Scan: again, Replaces: number})
}
