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

// scanner takes the numbered scans.
type scanner struct{ *rig }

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
	ZMM          float64  `json:"z_mm,omitzero"`
}

// scanValue holds nothing that was measured, so that it stays true when the scan is redone.
type scanValue struct {
	Number       int     `json:"number"`
	Object       string  `json:"object"`
	Direction    string  `json:"direction"`
	FrequencyGHz float64 `json:"frequency_ghz"`
	ZMM          float64 `json:"z_mm"`
	Points       int     `json:"points"`
}

func (s scanner) scan(ctx context.Context, a scanArgs) (v scanValue, err error) {
	request, err := s.request(a)
	if err != nil {
		return v, err
	}
	replaces, err := s.toReplace(a.Redo)
	if err != nil {
		return v, err
	}
	if s.journal.Pending.Scan == 0 {
		if err := s.journal.Append(logbook.Record{Kind: logbook.KindScan, Scan: s.journal.Scans + 1}); err != nil {
			return v, err
		}
	}
	number := s.journal.Pending.Scan
	h, err := s.acquire(ctx, request, number)
	if err == nil && replaces != 0 {
		err = s.journal.Append(logbook.Record{Kind: logbook.KindReplaced, Scan: number, Replaces: replaces})
	}
	if err != nil {
		return v, err
	}
	s.mounted(logbook.Mount{Object: a.Object, Direction: a.Direction, Model: a.Model}, h.ZMM)
	if h.OpenBeam { // its last reference reading
		s.mounted(logbook.Mount{Object: instruments.OpenBeam}, h.ZMM)
	}
	return scanValue{number, a.Object, h.Direction, h.FrequencyGHz, h.ZMM, h.Plan.Points()}, nil
}

// toReplace is the scan that the call under way replaces. It is 0 if there is none, or an earlier session got as far as replacing it.
func (s scanner) toReplace(redo *scanRef) (int, error) {
	own := s.journal.Pending.Scan
	if redo == nil || own != 0 && s.journal.Current(int(*redo)) == own {
		return 0, nil
	}
	return s.current(*redo)
}

// acquire starts, continues or merely finds a numbered scan.
func (s scanner) acquire(ctx context.Context, request thzlab.ScanRequest, number int) (h scan.Header, err error) {
	dir := scan.Numbered(s.dir, number)
	if scan.IsFolder(dir) {
		_, err = s.lab.Resume(ctx, dir)
	} else {
		request.Out, request.Run, request.Number = dir, s.header.Run, number
		if slices.ContainsFunc(s.journal.Calls, asksForFrequency) {
			request.FrequencyGHz = s.lab.FrequencyGHz()
		}
		_, err = s.lab.Scan(ctx, request)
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

// request says what to scan, and not yet into which folder.
func (f *folder) request(a scanArgs) (thzlab.ScanRequest, error) {
	if valueOr(a.StepMM, 1) == 0 {
		return thzlab.ScanRequest{}, errors.New("step_mm is 0; give a positive step")
	}
	return thzlab.ScanRequest{
		Object: f.path(a.Object), Direction: a.Direction, Model: f.path(a.Model), Mode: a.Mode, OneWay: a.OneWay, Uncalibrated: a.Uncalibrated,
		Centre: instruments.Point{XMM: a.XMM, YMM: a.YMM}, ZMM: a.ZMM, WidthMM: a.WidthMM, HeightMM: a.HeightMM, StepMM: valueOr(a.StepMM, 0),
	}, checkPaths(a.Object, a.Model)
}

func asksForFrequency(call logbook.Call) bool {
	var a sourceArgs
	return call.Name == "set_source" && json.Unmarshal(call.Args, &a) == nil && a.FrequencyGHz != nil
}

// redoScan repeats the call that made a scan, with the lock-in and the source as they were then.
func (s scanner) redoScan(ctx context.Context, number int) error {
	var a scanArgs
	for _, call := range s.journal.Calls {
		if s.journal.Current(call.Scan) == number {
			a = scanArgs{}
			if err := json.Unmarshal(call.Args, &a); err != nil {
				return err
			}
		}
	}
	request, err := s.request(a)
	if err != nil {
		return err
	}
	first, err := scan.Open(scan.Numbered(s.dir, number))
	if err == nil {
		err = s.lab.SetLockIn(ctx, first.Header.LockIn)
	}
	if err == nil {
		err = s.lab.SetSource(ctx, first.Header.FrequencyGHz, first.Header.SourceDBm)
	}
	if err == nil && s.journal.Redo == nil {
		err = s.journal.Append(logbook.Record{Kind: logbook.KindRedo, Scan: s.journal.Scans + 1, Replaces: number})
	}
	if err != nil {
		return err
	}
	again := s.journal.Redo.Scan
	if _, err := s.acquire(ctx, request, again); err != nil {
		return err
	}
	s.notify(fmt.Sprintf("Scan %d now counts in place of scan %d, which is kept.", again, number))
	return s.journal.Append(logbook.Record{Kind: logbook.KindReplaced, Scan: again, Replaces: number})
}
