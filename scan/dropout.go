package scan

import (
	"context"
	"errors"
	"math"

	"github.com/thzlab/thzlab/instruments"
)

// sourceFault fails if the source was out, or may have been, during some readings.
func (r *run) sourceFault(ctx context.Context, record Record) error {
	if r.LockIn.MonitorInput != 0 {
		return r.bench.Config().LockIn.MonitorFault(record.Readings[0].MonitorV, r.monitorV)
	}
	bright, suspect := r.dropout.suspects(record, r.response)
	if !suspect {
		return nil
	}
	if record.Sweep == nil {
		if edge, err := r.isEdge(ctx, bright, record.Readings[0].Point); err != nil || edge {
			return err
		}
	}
	r.mustCheck = true
	if r.rows[r.dropout.segment].next > 0 {
		if err := r.doubt([]int{r.dropout.segment}, "the source may have begun to drop out"); err != nil {
			return err
		}
	}
	return instruments.Fault(instruments.ErrSignal, "the signal fell to the floor at once, so the source may have dropped out")
}

// isEdge reads the dark place again, between two readings of the bright one. If all three are as before, the light is like that.
func (r *run) isEdge(ctx context.Context, bright sighting, dark instruments.Point) (bool, error) {
	for _, was := range []sighting{bright, {place: dark}, bright} {
		if err := r.on.Stages.MoveTo(ctx, r.Frame.ToStage(was.place)); err != nil {
			return false, err
		}
		now, err := r.on.LockIn.Read(ctx)
		if err != nil || now.Flags != 0 || math.Abs(r.levelDB(now.Volts)-was.levelDB) > darkDB {
			return false, err
		}
	}
	return true, nil
}

// refuseDarkness keeps a source that was off from passing for a stack that blocks everything. An image that is dark twice is
// believed if the open beam vouches for the source before and after, or if the detector's floor is only an estimate.
func (r *run) refuseDarkness() error {
	if r.LockIn.MonitorInput != 0 || r.levelDB(r.rows[r.brightest()].peakV) > darkImageDB {
		return nil
	}
	believable := r.OpenBeam || r.Response.Proportional()
	if believable && r.wasDark {
		return r.event(Event{Kind: EventWarning, Text: "the whole image is at the detector's floor"})
	}
	if err := r.doubt(r.measured(false), "nothing shows that the source was on"); err != nil {
		return err
	}
	if r.wasDark = true; believable {
		return instruments.Fault(instruments.ErrSignal, "the whole image is at the floor, so the source may have been off")
	}
	return errors.New("the whole image is at the floor, so the source may be off (if it is on, check receiver.response, or leave out scan.open_beam)")
}

// sighting is a level at a place in design coordinates.
type sighting struct {
	levelDB float64
	place   instruments.Point
}

// dropoutWatch stands in for a monitor: diffraction makes no edges so sharp that a bright reading is followed by none.
// If there is such an edge after all, it shows again in the same place, and is then believed.
type dropoutWatch struct {
	recent  [2]sighting
	segment int             // of the last of those, which the start of a drop-out may have dimmed
	seen    map[[2]int]bool // the segments and columns that have been doubted
}

// suspects also returns the bright reading.
func (w *dropoutWatch) suspects(record Record, response instruments.Response) (bright sighting, suspect bool) {
	for _, reading := range record.Readings {
		now := sighting{response.LevelDB(reading.Volts), reading.Point}
		if bright = w.recent[0]; w.recent[1].levelDB > bright.levelDB {
			bright = w.recent[1]
		}
		if now.levelDB >= darkDB || bright.levelDB <= brightDB {
			w.recent, w.segment = [2]sighting{now, w.recent[0]}, record.Segment
			continue
		}
		w.recent = [2]sighting{}
		if w.seen[[2]int{record.Segment, reading.Column}] {
			continue
		}
		if w.seen == nil {
			w.seen = map[[2]int]bool{}
		}
		for column := reading.Column - 1; column <= reading.Column+1; column++ {
			w.seen[[2]int{record.Segment, column}] = true
		}
		return bright, true
	}
	return sighting{}, false
}
