package experiment

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/thzlab/thzlab"
	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/internal/logbook"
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

// allCurrent gives the number of the scan that counts for each reference.
func (e *session) allCurrent(refs []scanRef) (numbers []int, err error) {
	complete := e.journal.CurrentScans()
	for _, ref := range refs {
		number := e.journal.Current(int(ref))
		if !slices.Contains(complete, number) {
			return nil, fmt.Errorf("there is no complete scan %d; the run has %v", ref, complete)
		}
		numbers = append(numbers, number)
	}
	return numbers, nil
}

func (e *session) current(ref scanRef) (int, error) {
	numbers, err := e.allCurrent([]scanRef{ref})
	if err != nil {
		return 0, err
	}
	return numbers[0], nil
}

type scanArgs struct {
	Object       string   `json:"object"`
	Direction    string   `json:"direction,omitzero"`
	Mode         string   `json:"mode,omitzero"`
	Model        string   `json:"model,omitzero"`
	StepMM       *float64 `json:"step_mm,omitzero"`
	WidthMM      float64  `json:"width_mm,omitzero"`
	HeightMM     float64  `json:"height_mm,omitzero"`
	XMM          float64  `json:"x_mm,omitzero"`
	YMM          float64  `json:"y_mm,omitzero"`
	OneWay       bool     `json:"one_way,omitzero"`
	Uncalibrated bool     `json:"uncalibrated,omitzero"`
	Redo         *scanRef `json:"redo,omitzero"`
}

// scanValue holds nothing that was measured, so that it stays true when the scan is redone.
type scanValue struct {
	Number       int     `json:"number"`
	Object       string  `json:"object"`
	Direction    string  `json:"direction"`
	FrequencyGHz float64 `json:"frequency_ghz"`
	Points       int     `json:"points"`
}

func (e *session) scan(ctx context.Context, a scanArgs) (v scanValue, err error) {
	if valueOr(a.StepMM, 1) == 0 {
		return v, errors.New("step_mm is 0; give a positive step")
	}
	if err := checkPaths(a.Object, a.Model); err != nil {
		return v, err
	}
	replaces, err := e.toReplace(a.Redo)
	if err != nil {
		return v, err
	}
	if e.journal.Pending.Scan == 0 {
		if err := e.journal.Append(logbook.Record{Kind: logbook.KindScan, Scan: e.journal.Scans + 1}); err != nil {
			return v, err
		}
	}
	number := e.journal.Pending.Scan
	h, err := e.acquire(ctx, a, number)
	if err == nil && replaces != 0 {
		err = e.journal.Append(logbook.Record{Kind: logbook.KindReplaced, Scan: number, Replaces: replaces})
	}
	if err != nil {
		return v, err
	}
	e.mounted(logbook.Mount{Object: a.Object, Direction: a.Direction, Model: a.Model})
	if h.OpenBeam { // its last reference reading
		e.mounted(logbook.Mount{Object: instruments.OpenBeam})
	}
	return scanValue{number, a.Object, h.Direction, h.FrequencyGHz, h.Plan.Points()}, nil
}

// toReplace is the scan that the call under way replaces. It is 0 if there is none, or an earlier session got as far as replacing it.
func (e *session) toReplace(redo *scanRef) (int, error) {
	own := e.journal.Pending.Scan
	if redo == nil || own != 0 && e.journal.Current(int(*redo)) == own {
		return 0, nil
	}
	return e.current(*redo)
}

// acquire starts, continues or merely finds a numbered scan.
func (e *session) acquire(ctx context.Context, a scanArgs, number int) (h scan.Header, err error) {
	dir := scan.Numbered(e.dir, number)
	if scan.IsFolder(dir) {
		_, err = e.lab.Resume(ctx, dir)
	} else {
		_, err = e.lab.Scan(ctx, e.request(a, number))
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

func (e *session) request(a scanArgs, number int) thzlab.ScanRequest {
	request := thzlab.ScanRequest{
		Out: scan.Numbered(e.dir, number), Run: e.header.Run, Number: number,
		Object: e.path(a.Object), Direction: a.Direction, Model: e.path(a.Model),
		Mode: a.Mode, OneWay: a.OneWay, Uncalibrated: a.Uncalibrated,
		Centre: instruments.Point{XMM: a.XMM, YMM: a.YMM}, WidthMM: a.WidthMM, HeightMM: a.HeightMM, StepMM: valueOr(a.StepMM, 0),
	}
	if slices.ContainsFunc(e.journal.Calls, asksForFrequency) {
		request.FrequencyGHz = e.lab.FrequencyGHz()
	}
	return request
}

func asksForFrequency(call logbook.Call) bool {
	var a sourceArgs
	return call.Name == "set_source" && json.Unmarshal(call.Args, &a) == nil && a.FrequencyGHz != nil
}
