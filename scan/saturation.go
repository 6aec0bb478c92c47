package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/thzlab/thzlab/instruments"
	"github.com/thzlab/thzlab/instruments/bench"
)

// A reading above the calibrated span is no value. The scan then has the attenuator turned up by one marking, and goes on.
// The rows so far are kept with the attenuation that they had, and the knob is turned back at the end.

// saturatedAt is the error of a reading at a place in design coordinates.
type saturatedAt instruments.Point

func (s saturatedAt) Error() string {
	return fmt.Sprintf("the detector saturates at (%.4g, %.4g) mm", s.XMM, s.YMM)
}

// flagSaturation flags all of a record's readings if any of its samples is saturated, and then returns that error.
func (r *run) flagSaturation(record Record) error {
	peak := slices.MaxFunc(record.Readings, func(a, b Reading) int { return cmp.Compare(a.Volts, b.Volts) })
	if record.Sweep != nil {
		peak.Volts = slices.Max(record.Sweep.Volts)
	}
	if peak.Flags != 0 || !r.response.Compressed(peak.Volts) {
		return nil
	}
	for i := range record.Readings {
		record.Readings[i].Flags |= instruments.AboveSpan
	}
	return saturatedAt(peak.Point)
}

// measureInSpan is measure, with more attenuation each time that the detector saturates.
func (r *run) measureInSpan(ctx context.Context) error {
	for {
		err := r.measure(ctx)
		at, saturated := errors.AsType[saturatedAt](err)
		if !saturated {
			return err
		}
		if err := r.attenuateMore(ctx, at); err != nil {
			return err
		}
	}
}

func (r *run) attenuateMore(ctx context.Context, at saturatedAt) error {
	extraDB := r.extraDB + bench.MarkingDB
	if r.AttenuationDB+extraDB > r.bench.Config().Receiver.MaxMarkingDB() {
		return fmt.Errorf("%w, and the attenuator has no more steps; lower the source's power or add a fixed attenuator, calibrate, and scan anew", at)
	}
	// The landmark cannot be compared across the change, so this is its last chance to vouch for rows.
	if len(r.measured(true)) > 0 {
		if err := r.check(ctx); err != nil && !errors.As(err, new(saturatedAt)) {
			return err
		}
	}
	repeated := slices.DeleteFunc(r.measured(false), func(i int) bool { return r.rows[i].checked && r.unfinished(i) != i })
	if err := r.doubt(repeated, "each row has one attenuation"); err != nil {
		return err
	}
	text := fmt.Sprintf("%v, so the scan goes on at %g dB of attenuation", at, r.AttenuationDB+extraDB)
	r.mustCheck, r.mismatch = true, nil
	return r.event(Event{Kind: EventAttenuate, Text: text, ExtraDB: extraDB})
}

// knob is what is known of the attenuator, which has no read-back. Its zero value is as a mount prompt leaves it.
type knob struct {
	extraDB float64 // as last seen in the readings
	turning bool    // the operator has been asked since
	// The place, in design coordinates, whose reading shows a turn, and that reading before it.
	witness instruments.Point
	beforeV float64
}

// turnKnob has the attenuator set to the working attenuation plus extraDB, unless it is there.
func (r *run) turnKnob(ctx context.Context, extraDB float64) (err error) {
	k := &r.knob
	if !k.turning {
		if k.extraDB == extraDB {
			return nil
		}
		if k.witness = r.Segments[0].At(0); r.brightest() >= 0 {
			k.witness = r.rows[r.brightest()].peakAt
		}
		if k.beforeV, err = r.readWitness(ctx); err != nil {
			return err
		}
	}
	prompt, why := bench.AttenuatePrompt(r.AttenuationDB+extraDB), ""
	request := prompt
	if extraDB > k.extraDB {
		request.Text = "The detector saturates. " + prompt.Text
	}
	k.turning = true
	for range instruments.MaxRequests {
		if err := r.ask(ctx, request.Again(why)); err != nil {
			return err
		}
		afterV, err := r.readWitness(ctx)
		if err != nil {
			return err
		}
		if why = r.doubtTurn(k.beforeV, afterV, extraDB-k.extraDB); why == "" {
			*k = knob{extraDB: extraDB}
			return nil
		}
	}
	return prompt.Unheeded(why)
}

// ask puts a prompt in mid-scan. The wait does not count as acquisition.
func (r *run) ask(ctx context.Context, prompt instruments.Prompt) error {
	if err := r.bench.Ask(ctx, prompt); err != nil {
		return err
	}
	if err := r.event(Event{Kind: EventPrompt, Text: prompt.Text}); err != nil {
		return err
	}
	return r.event(Event{Kind: EventStart})
}

func (r *run) readWitness(ctx context.Context) (float64, error) {
	const samples = 10
	if err := r.on.Stages.MoveTo(ctx, r.Frame.ToStage(r.knob.witness)); err != nil {
		return 0, err
	}
	level, err := r.on.LockIn.Average(ctx, samples)
	return level.Volts, err
}

// doubtTurn says why two readings do not show a turn by so many dB. Compression and the floor both make a turn look smaller.
func (r *run) doubtTurn(beforeV, afterV, turnDB float64) string {
	const lessDB, moreDB = 7, 5
	brightV, dimV := beforeV, afterV
	if turnDB < 0 {
		brightV, dimV = afterV, beforeV
	}
	dropDB, roomDB := r.levelDB(brightV)-r.levelDB(dimV), r.levelDB(brightV)-darkImageDB
	tooLittle := dropDB < min(math.Abs(turnDB), roomDB)-lessDB && !r.response.Compressed(brightV)
	if tooLittle || dropDB > math.Abs(turnDB)+moreDB {
		return fmt.Sprintf("the reading has changed by %.0f dB, not %.0f", math.Abs(dropDB), math.Abs(turnDB))
	}
	return ""
}
